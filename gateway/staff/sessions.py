"""Who is asking, by their key or by a browser's cookie. None of it needs the store to be up."""

import hmac
import secrets
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from gateway.keys import TOKEN_SECONDS, Keys
from gateway.staff.accounts import ADMIN, Account, Accounts, digest
from memory.basics import now
from memory.errors import Refused, StoreDown
from memory.store import Store, within

_ADMIN = Account(id=ADMIN, name=ADMIN, role="admin")
_STORE_SECONDS = 0.5


@dataclass(frozen=True)
class Session:
    account: Account
    id: str  # which a page must repeat, to show that it is one of ours


class Sessions:
    def __init__(self, keys: Keys, accounts: Accounts, store: Store) -> None:
        self._keys, self._accounts, self._store = keys, accounts, store
        self._used_links: set[str] = set()

    def by_key(self, key: str) -> Account:
        if hmac.compare_digest(digest(key), digest(self._keys.admin_key)):
            return _ADMIN
        if account := self._accounts.with_key(key):
            return account
        raise Refused("The key is missing or wrong. Send it as Authorization: Bearer KEY.")

    def by_cookie(self, cookie: str) -> Session:
        claims = self._keys.verify("session", cookie)
        if claims["session"] in self._accounts.current.signed_out:
            raise Refused("You have signed out.")
        return Session(self._account(claims["account"]), claims["session"])

    def link(self, base_url: str, account: Account = _ADMIN) -> str:
        """The token is in the fragment, so that neither a log nor a link preview can use it up."""
        claims = {"account": self._mark(account), "link": secrets.token_hex(8)}
        return f"{base_url}/#sign-in={self._keys.sign('link', claims)}"

    async def by_link(self, token: str) -> Account:
        claims = self._keys.verify("link", token)
        await self.catch_up()
        account, link = self._account(claims["account"]), claims["link"]
        first = link not in self._used_links
        self._used_links.add(link)
        with suppress(StoreDown):  # then only this replica can tell
            async with within(_STORE_SECONDS):
                key, seconds = f"kinline:used-link:{link}", TOKEN_SECONDS["link"]
                first &= bool(await self._store.run("SET", key, 1, "NX", "EX", seconds))
        if not first:
            raise Refused("That link has been used. Ask for a new one.")
        return account

    def begin(self, account: Account) -> Session:
        return Session(account, secrets.token_urlsafe(16))

    def cookie(self, session: Session) -> str:
        claims = {"account": self._mark(session.account), "session": session.id}
        return self._keys.sign("session", claims)

    async def end(self, session: Session) -> None:
        until = now() + timedelta(seconds=TOKEN_SECONDS["session"])
        with suppress(StoreDown):  # the browser drops its cookie all the same
            await self._accounts.sign_out(session.id, until)

    async def catch_up(self) -> None:
        """For an account that another replica has only just made."""
        with suppress(StoreDown):
            async with within(_STORE_SECONDS):
                await self._accounts.refresh()

    def _mark(self, account: Account) -> str:
        """A new admin key ends the sessions of the old."""
        return self._keys.fingerprint if account.id == ADMIN else account.id

    def _account(self, mark: str) -> Account:
        if account := _ADMIN if mark == self._keys.fingerprint else self._accounts.find(mark):
            return account
        raise Refused("That account has been revoked.")
