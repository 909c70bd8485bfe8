"""Conversations over Twilio: its voice webhooks, and placing and ending calls."""

import logging
import re
from functools import partial
from typing import get_args
from xml.etree.ElementTree import Element, SubElement

import aiohttp
from aiohttp import web

from adapters.sockets import REFUSED
from adapters.telephony.carrier import Declined, Ring, Switchboard
from adapters.telephony.paging import Pager
from adapters.telephony.twilio.account import Account, TwilioSettings, respond
from adapters.telephony.twilio.pager import TwilioPager
from adapters.telephony.twilio.stream import MediaStream
from memory.calls import Status
from memory.errors import BadInput, Refused, Unavailable

log = logging.getLogger(__name__)

_STATUSES: dict[str, Status] = {"initiated": "queued", **{name: name for name in get_args(Status)}}


class Twilio:
    name = "twilio"

    def __init__(
        self, settings: TwilioSettings, public_url: str, http: aiohttp.ClientSession
    ) -> None:
        self._settings, self._account = settings, Account(settings, public_url, http)
        self._public_url = public_url
        self._socket_url = re.sub("^http", "ws", public_url)
        can_page = settings.account_sid and settings.from_number
        self.pager: Pager | None = TwilioPager(self._account) if can_page else None

    def routes(self, switchboard: Switchboard) -> list[web.RouteDef]:
        return [
            web.post("/twilio/voice", partial(self._voice, switchboard)),
            web.post("/twilio/status", partial(self._status, switchboard)),
            web.get("/twilio/stream", partial(self._stream, switchboard)),
        ]

    def check_can_dial(self) -> None:
        missing = [
            name for name in ("account_sid", "from_number") if not getattr(self._settings, name)
        ]
        if missing:
            names = " and ".join(f"KINLINE_TWILIO__{name.upper()}" for name in missing)
            raise Unavailable(f"To place calls, set {names}.", code="no_carrier")

    async def dial(self, call_id: str, number: str, extension: str | None) -> str:
        form = [
            ("Url", f"{self._public_url}/twilio/voice?call={call_id}"),
            ("StatusCallback", f"{self._public_url}/twilio/status?call={call_id}"),
            *(
                ("StatusCallbackEvent", e)
                for e in ("initiated", "ringing", "answered", "completed")
            ),
        ]
        return await self._account.call(number, extension, form)

    async def hang_up(self, carrier_call_id: str, *, answered: bool) -> None:
        if not self._settings.account_sid:
            return  # closing the stream leads to the <Hangup/> in our TwiML
        status = "completed" if answered else "canceled"
        await self._account.update_call(carrier_call_id, [("Status", status)])

    async def _voice(self, switchboard: Switchboard, request: web.Request) -> web.Response:
        admission = switchboard.admit(self._ring(request, await self._account.signed_form(request)))
        twiml = Element("Response")
        if isinstance(admission, Declined):
            SubElement(twiml, "Say").text = admission.words
        else:
            url = f"{self._socket_url}/twilio/stream"
            stream = SubElement(SubElement(twiml, "Connect"), "Stream", url=url)
            SubElement(stream, "Parameter", name="token", value=admission)
        SubElement(twiml, "Hangup")
        return respond(twiml)

    async def _status(self, switchboard: Switchboard, request: web.Request) -> web.Response:
        form = await self._account.signed_form(request)
        if status := _STATUSES.get(form.get("CallStatus", "")):
            await switchboard.report(self._ring(request, form), status)
        return web.Response()

    async def _stream(self, switchboard: Switchboard, request: web.Request) -> web.StreamResponse:
        self._account.check(request, self._socket_url, [])
        socket = web.WebSocketResponse(max_msg_size=2**20, compress=False, timeout=1)
        await socket.prepare(request)
        line = MediaStream(socket)
        try:
            await switchboard.connect(*await line.start(), line)
        except Refused as error:
            log.warning("Refused a media stream: %s", error)
            await socket.close(code=REFUSED)
        return socket

    def _ring(self, request: web.Request, form: dict[str, str]) -> Ring:
        if not form.get("CallSid"):
            raise BadInput("The webhook has no CallSid.")
        call_id = request.query.get("call")
        if call_id or form.get("Direction", "").startswith("outbound"):
            return Ring(self.name, form["CallSid"], "outbound", form.get("To", ""), call_id)
        return Ring(self.name, form["CallSid"], "inbound", form.get("From", ""), None)
