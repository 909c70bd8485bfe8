"""Named accounts, under `kinline:staff`. Each has a key, of which only a digest is kept."""

import hashlib
import secrets
from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from gateway.mirror import Mirror
from memory.basics import Input, Name, Timestamp, new_id, now
from memory.errors import BadInput, NotFound
from memory.store import Store
from memory.text import wording

Role = Literal["admin", "coordinator", "responder", "integration"]

ADMIN = "admin"  # the name and the id of whoever has the admin key
_MOST = 1000


class NewAccount(Input):
    name: Name
    role: Role


class Account(NewAccount):
    id: str
    created_at: Timestamp | None = None

    def acting_as(self, given: str | None) -> str:
        """People act in their own names. A program, or the admin key, may say for whom it acts."""
        return (given if self.role == "integration" or self.id == ADMIN else None) or self.name


class _Book(BaseModel):
    accounts: dict[str, Account] = {}  # by the digest of the key
    signed_out: dict[str, Timestamp] = {}  # sessions, until they would have expired


class Accounts(Mirror[_Book]):
    def __init__(self, store: Store, copy: Path) -> None:
        super().__init__(store, "kinline:staff", copy, _Book)

    def listed(self) -> list[Account]:
        return sorted(self.current.accounts.values(), key=lambda each: wording(each.name))

    def find(self, id_or_name: str) -> Account | None:
        known = self.current.accounts.values()
        return next((each for each in known if id_or_name in (each.id, each.name)), None)

    def with_key(self, key: str) -> Account | None:
        return self.current.accounts.get(digest(key))

    async def get(self, id_or_name: str) -> Account:
        await self.refresh()
        if account := self.find(id_or_name):
            return account
        raise NotFound("No account has that name or id.")

    async def add(self, new: NewAccount) -> tuple[Account, str]:
        """Returns the key too, which cannot be had again."""
        account = Account(**dict(new), id=new_id("staff"), created_at=now())
        key = f"kl_{secrets.token_urlsafe(32)}"

        def edit(book: _Book) -> _Book:
            taken = {ADMIN, "kinline", *(wording(each.name) for each in book.accounts.values())}
            if wording(new.name) in taken:  # an alert's taker is known by name
                raise BadInput(f"name: {new.name!r} is taken, so add a surname")
            if len(book.accounts) >= _MOST:
                raise BadInput(f"name: there can be {_MOST:,} accounts, so revoke some first")
            book.accounts[digest(key)] = account
            return book

        await self.change(edit)
        return account, key

    async def revoke(self, id_or_name: str) -> Account:
        account = await self.get(id_or_name)

        def edit(book: _Book) -> _Book:
            book.accounts = {key: each for key, each in book.accounts.items() if each != account}
            return book

        await self.change(edit)
        return account

    async def sign_out(self, session: str, until: datetime) -> None:
        def edit(book: _Book) -> _Book:
            unexpired = {each: at for each, at in book.signed_out.items() if at > now()}
            book.signed_out = unexpired | {session: until}
            return book

        await self.change(edit)


def digest(key: str) -> str:
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()
