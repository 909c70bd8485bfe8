"""SMS and WhatsApp through Twilio. They share one webhook."""

import logging
from datetime import timedelta
from functools import partial
from xml.etree.ElementTree import Element

import aiohttp
from aiohttp import web

from adapters.chat.files import download
from adapters.chat.messenger import Inbox, Incoming
from adapters.chat.splitting import split
from adapters.telephony.twilio.account import Account, TwilioSettings, add_text, respond
from memory.basics import new_id, now
from memory.errors import BadNumber, CarrierFailed
from memory.phones import read_phone

log = logging.getLogger(__name__)

_ROUTE = "/twilio/sms"
_WHATSAPP = "whatsapp:"
_WHATSAPP_WINDOW = timedelta(hours=24)  # after their last message, only templates get through
_LONGEST = 1600
_MOST_MEDIA = 10


class TwilioMessenger:
    """An address is their end and ours, since a reply must come from the number they wrote to."""

    name = "twilio"
    takes_cards = needs_tending = False

    def __init__(
        self, settings: TwilioSettings, public_url: str, http: aiohttp.ClientSession
    ) -> None:
        self._account, self._http = Account(settings, public_url, http), http
        self.webhooks = {"A message comes in": public_url + _ROUTE}

    def routes(self, inbox: Inbox) -> list[web.RouteDef]:
        return [web.post(_ROUTE, partial(self._receive, inbox))]

    async def tend(self, inbox: Inbox) -> None:
        """Twilio calls us, so there is nothing to ask it."""

    async def reply(self, to: Incoming, text: str, card_button: str | None = None) -> None:
        theirs, _, ours = to.address.partition(" ")
        if theirs.startswith(_WHATSAPP) and now() - to.at >= _WHATSAPP_WINDOW:
            raise CarrierFailed("WhatsApp takes no reply after 24 hours.", lasting=True)
        for part in split(text, _LONGEST):
            await self._account.text(theirs, [("Body", part)], sender=ours)

    async def fetch_voice(self, voice: str) -> bytes:
        if not voice.startswith(f"{self._account.settings.api_url.rstrip('/')}/"):
            raise CarrierFailed("A voice note is not at Twilio, so it gets no credentials.")
        return await download(self._http, "Twilio", voice, self._account.headers)

    async def _receive(self, inbox: Inbox, request: web.Request) -> web.Response:
        form, twiml = await self._account.signed_form(request), Element("Response")
        if (message := self._read(form)) and (reply := await inbox.deliver(message)):
            add_text(twiml, "Message", reply, {})
        return respond(twiml)

    def _read(self, form: dict[str, str]) -> Incoming | None:
        theirs, sid = form.get("From", ""), form.get("MessageSid") or new_id("text")
        if "MessageStatus" in form and "Body" not in form:
            log.info("Twilio's report on %s is not a message, and is ignored", sid)
            return None
        try:
            number = read_phone(theirs.removeprefix(_WHATSAPP), None).e164
        except BadNumber:
            number = None
            if not theirs.startswith(_WHATSAPP):  # where a person may keep their number private
                log.info("Text %s is from a short code or a name, and is ignored", sid)
                return None
        # An account can have opt-out words of its own.
        text = "STOP" if form.get("OptOutType") == "STOP" else form.get("Body", "")
        kinds = (form.get(f"MediaContentType{n}", "") for n in range(_MOST_MEDIA))
        sounds = (n for n, kind in enumerate(kinds) if kind.startswith("audio/"))
        voice = next((form.get(f"MediaUrl{n}") for n in sounds), None)
        return Incoming(self.name, sid, f"{theirs} {form.get('To', '')}", text, number, voice)
