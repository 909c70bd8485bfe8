"""Takes updates by webhook if there is a secret to check them by, and otherwise by polling."""

import hmac
import logging
from functools import partial

import aiohttp
from aiohttp import web

from adapters.chat.messenger import Inbox, Incoming
from adapters.chat.splitting import split
from adapters.chat.telegram.api import POLL_SECONDS, BotApi, TelegramSettings, read_json
from adapters.chat.telegram.updates import KINDS, NAME, read_update
from memory.errors import BadInput, CarrierFailed, Refused, Unavailable

log = logging.getLogger(__name__)

_ROUTE = "/telegram/updates"
_SECRET_HEADER = "X-Telegram-Bot-Api-Secret-Token"
_LONGEST = 4096


class Telegram:
    name = NAME
    takes_cards = True

    def __init__(
        self, settings: TelegramSettings, public_url: str, http: aiohttp.ClientSession
    ) -> None:
        self._api, self._url = BotApi(settings, http), public_url + _ROUTE
        self._secret = settings.webhook_secret.get_secret_value() if settings.webhook_secret else ""
        self._offset: int | None = None
        self.needs_tending = True
        self.webhooks = {"Kinline sets this itself": self._url} if self._secret else {}

    def routes(self, inbox: Inbox) -> list[web.RouteDef]:
        return [web.post(_ROUTE, partial(self._receive, inbox))] if self._secret else []

    async def tend(self, inbox: Inbox) -> None:
        if not self._secret:
            return await self._poll(inbox)
        await self._api.call(
            "setWebhook", url=self._url, secret_token=self._secret, allowed_updates=KINDS
        )
        self.needs_tending = False
        return None

    async def reply(self, to: Incoming, text: str, card_button: str | None = None) -> None:
        """With no parse mode, so that whatever it quotes stays text."""
        buttons = [[{"text": card_button, "request_contact": True}]]
        keyboard = {"keyboard": buttons, "one_time_keyboard": True, "resize_keyboard": True}
        markup = keyboard if card_button else {"remove_keyboard": True} if to.card else None
        for part in split(text, _LONGEST):
            await self._api.call(
                "sendMessage", chat_id=int(to.address), text=part, reply_markup=markup
            )

    async def fetch_voice(self, voice: str) -> bytes:
        return await self._api.fetch(voice)

    async def _receive(self, inbox: Inbox, request: web.Request) -> web.Response:
        given = request.headers.get(_SECRET_HEADER, "").encode(errors="replace")
        if not hmac.compare_digest(given, self._secret.encode()):
            log.warning("Bad Telegram secret for %r. Check TELEGRAM__WEBHOOK_SECRET.", self._url)
            raise Refused("The Telegram secret is missing or wrong.", code="bad_signature")
        try:
            update = read_json(await request.read())
        except ValueError as error:
            raise BadInput(f"The body is not JSON: {error}", code="bad_json") from error
        await self._deliver(inbox, update)
        return web.Response()

    async def _poll(self, inbox: Inbox) -> None:
        """An offset makes Telegram drop all before it, so it passes only what has been stored."""
        updates = await self._api.call(
            "getUpdates", offset=self._offset, timeout=POLL_SECONDS, allowed_updates=KINDS
        )
        try:
            ids = [int(each["update_id"]) for each in updates]
        except (TypeError, KeyError, ValueError, OverflowError):
            raise CarrierFailed("Telegram's answer is not a list of updates.") from None
        refusal, self._offset = None, None  # it has done its work, and ids may start afresh
        for update_id, update in zip(ids, updates, strict=True):
            try:
                await self._deliver(inbox, update)
            except Unavailable as error:  # which must not hold up other senders
                refusal = error
            except Exception:  # it would be fetched again for ever, ahead of everybody's
                log.exception("An update from Telegram failed, and is passed over")
            if not refusal:
                self._offset = update_id + 1
        if refusal:
            raise CarrierFailed(f"A message is left with Telegram for now. {refusal}")

    async def _deliver(self, inbox: Inbox, update: object) -> None:
        if message := read_update(update, self._api.bot_id):
            await inbox.deliver(message)
