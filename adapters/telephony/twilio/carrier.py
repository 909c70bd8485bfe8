"""Conversations over Twilio: its voice webhooks, and placing and ending calls."""

import re
from functools import partial
from typing import get_args
from xml.etree.ElementTree import Element, SubElement, tostring

import aiohttp
from aiohttp import web

from adapters.telephony.carrier import Ring, Switchboard, check_settings
from adapters.telephony.media_socket import accept_media
from adapters.telephony.paging import Pager
from adapters.telephony.twilio.account import Account, TwilioSettings, add_speech, respond
from adapters.telephony.twilio.pager import TwilioPager
from adapters.telephony.twilio.relay import Relay, add_relay
from adapters.telephony.twilio.stream import MediaStream
from memory.call import Status
from memory.errors import BadInput, CarrierFailed

_STATUSES: dict[str, Status] = {"initiated": "queued", **{name: name for name in get_args(Status)}}
_HEARTBEAT_SECONDS = 30
_LONGEST_HELLO_MS = 5000  # Twilio's own 2,400 would take a slow speaker for a machine


class Twilio:
    name = "twilio"

    def __init__(
        self, settings: TwilioSettings, public_url: str, http: aiohttp.ClientSession
    ) -> None:
        self._settings, self._account = settings, Account(settings, public_url, http)
        self._public_url = public_url
        self._socket_url = re.sub("^http", "ws", public_url)
        self.needs_speech = settings.mode == "stream"
        can_page = settings.account_sid and settings.from_number
        self.pager: Pager | None = TwilioPager(self._account) if can_page else None
        self.webhooks = {
            "A call comes in": f"{public_url}/twilio/voice",
            "Call status changes": f"{public_url}/twilio/status",
        }

    def routes(self, switchboard: Switchboard) -> list[web.RouteDef]:
        return [
            web.post("/twilio/voice", partial(self._voice, switchboard)),
            web.post("/twilio/status", partial(self._status, switchboard)),
            web.post("/twilio/machine", partial(self._machine, switchboard)),
            web.get("/twilio/stream", partial(self._stream, switchboard)),
            web.get("/twilio/relay", partial(self._relay, switchboard)),
        ]

    def check_can_dial(self) -> None:
        check_settings(self.name, self._settings, "account_sid", "from_number")

    async def dial(self, call_id: str, number: str, extension: str | None) -> str:
        form = [
            ("Url", f"{self._public_url}/twilio/voice?call={call_id}"),
            ("StatusCallback", f"{self._public_url}/twilio/status?call={call_id}"),
            *(
                ("StatusCallbackEvent", e)
                for e in ("initiated", "ringing", "answered", "completed")
            ),
        ]
        if self._settings.machine_detection:
            form += [
                ("MachineDetection", "Enable"),
                ("MachineDetectionSpeechThreshold", str(_LONGEST_HELLO_MS)),
                ("AsyncAmd", "true"),
                ("AsyncAmdStatusCallback", f"{self._public_url}/twilio/machine?call={call_id}"),
            ]
        return await self._account.call(number, extension, form)

    async def hang_up(self, carrier_call_id: str, *, answered: bool) -> None:
        if not self._settings.account_sid:
            return  # closing the stream leads to the <Hangup/> in our TwiML
        status = "completed" if answered else "canceled"
        await self._account.update_call(carrier_call_id, [("Status", status)])

    async def transfer(self, carrier_call_id: str, number: str) -> None:
        if not self._settings.account_sid:
            raise CarrierFailed("To transfer calls, set KINLINE_TWILIO__ACCOUNT_SID.")
        twiml = Element("Response")
        SubElement(twiml, "Dial").text = number
        await self._account.update_call(carrier_call_id, [("Twiml", tostring(twiml, "unicode"))])

    async def _voice(self, switchboard: Switchboard, request: web.Request) -> web.Response:
        admission = switchboard.admit(self._ring(request, await self._account.signed_form(request)))
        twiml = Element("Response")
        if admission.token:
            media = self._add_media(SubElement(twiml, "Connect"), admission.fallback.language)
            SubElement(media, "Parameter", name="token", value=admission.token)
        # What follows runs when the stream closes. Without the API, that is also how we hang up.
        if self._settings.account_sid or not admission.token:
            fallback = admission.fallback
            add_speech(twiml, fallback.words, fallback.language)
            if fallback.forward_to:
                SubElement(twiml, "Dial").text = fallback.forward_to
        SubElement(twiml, "Hangup")
        return respond(twiml)

    def _add_media(self, connect: Element, language: str) -> Element:
        url = f"{self._socket_url}/twilio/{self._settings.mode}"
        if self.needs_speech:
            return SubElement(connect, "Stream", url=url)
        relay = add_relay(connect, url, self._settings.relay, language)
        SubElement(relay, "Parameter", name="language", value=language)
        return relay

    async def _status(self, switchboard: Switchboard, request: web.Request) -> web.Response:
        form = await self._account.signed_form(request)
        if status := _STATUSES.get(form.get("CallStatus", "")):
            await switchboard.report(self._ring(request, form), status)
        return web.Response()

    async def _machine(self, switchboard: Switchboard, request: web.Request) -> web.Response:
        form = await self._account.signed_form(request)
        if form.get("AnsweredBy", "").startswith(("machine", "fax")):
            await switchboard.suspect_a_machine(self._ring(request, form))
        return web.Response()

    async def _stream(self, switchboard: Switchboard, request: web.Request) -> web.StreamResponse:
        self._account.check(request, self._socket_url, [])
        async with accept_media(request) as socket:
            line = MediaStream(socket)
            await switchboard.connect(*await line.start(), line)
        return socket.response

    async def _relay(self, switchboard: Switchboard, request: web.Request) -> web.StreamResponse:
        self._account.check(request, self._socket_url, [])
        async with accept_media(request, named_by="type", heartbeat=_HEARTBEAT_SECONDS) as socket:
            line = Relay(socket, self._settings.relay)
            await switchboard.relay(*await line.start(), line)
        return socket.response

    def _ring(self, request: web.Request, form: dict[str, str]) -> Ring:
        if not form.get("CallSid"):
            raise BadInput("The webhook has no CallSid.")
        call_id = request.query.get("call")
        if call_id or form.get("Direction", "").startswith("outbound"):
            return Ring(self.name, form["CallSid"], "outbound", form.get("To", ""), call_id)
        return Ring(self.name, form["CallSid"], "inbound", form.get("From", ""), None)
