"""Twilio's webhooks and its Calls API."""

import asyncio
import logging
import re
from functools import partial
from typing import Any, cast, get_args
from urllib.parse import parse_qsl, quote
from xml.etree.ElementTree import Element, SubElement, tostring

import aiohttp
from aiohttp import web
from pydantic import BaseModel, SecretStr

from adapters.sockets import REFUSED
from adapters.telephony.carrier import Declined, Ring, Switchboard
from adapters.telephony.twilio import signature
from adapters.telephony.twilio.stream import MediaStream
from memory.calls import Status
from memory.errors import BadInput, CarrierFailed, Refused, Unavailable

log = logging.getLogger(__name__)

_STATUSES: dict[str, Status] = {"initiated": "queued", **{name: name for name in get_args(Status)}}
_ALREADY_ENDED = (20404, 21220)
_TIMEOUT = aiohttp.ClientTimeout(total=10)
_BUSY_WAIT_SECONDS = (0.5, 1, 2)


class TwilioSettings(BaseModel):
    account_sid: str | None = None
    auth_token: SecretStr | None = None
    from_number: str | None = None
    api_url: str = "https://api.twilio.com"


class Twilio:
    name = "twilio"

    def __init__(
        self, settings: TwilioSettings, public_url: str, http: aiohttp.ClientSession
    ) -> None:
        assert settings.auth_token
        self._settings, self._http = settings, http
        self._auth_token = settings.auth_token.get_secret_value()
        self._public_url = public_url
        self._socket_url = re.sub("^http", "ws", public_url)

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
            ("To", number),
            ("From", self._settings.from_number or ""),
            ("Url", f"{self._public_url}/twilio/voice?call={call_id}"),
            ("StatusCallback", f"{self._public_url}/twilio/status?call={call_id}"),
            *(
                ("StatusCallbackEvent", e)
                for e in ("initiated", "ringing", "answered", "completed")
            ),
            *([("SendDigits", f"wwww{extension}")] if extension else []),
        ]
        answer = await self._post("Calls.json", form)
        if not isinstance(answer.get("sid"), str):
            raise CarrierFailed("Twilio's answer has no call SID.")
        return cast(str, answer["sid"])

    async def hang_up(self, carrier_call_id: str, *, answered: bool) -> None:
        if not self._settings.account_sid:
            return  # closing the stream leads to the <Hangup/> in our TwiML
        form = [("Status", "completed" if answered else "canceled")]
        try:
            await self._post(f"Calls/{quote(carrier_call_id, safe='')}.json", form)
        except CarrierFailed as error:
            if error.details.get("twilio_code") not in _ALREADY_ENDED:
                raise

    async def _voice(self, switchboard: Switchboard, request: web.Request) -> web.Response:
        admission = switchboard.admit(self._ring(request, await self._signed_form(request)))
        twiml = Element("Response")
        if isinstance(admission, Declined):
            SubElement(twiml, "Say").text = admission.words
        else:
            url = f"{self._socket_url}/twilio/stream"
            stream = SubElement(SubElement(twiml, "Connect"), "Stream", url=url)
            SubElement(stream, "Parameter", name="token", value=admission)
        SubElement(twiml, "Hangup")
        return web.Response(text=tostring(twiml, "unicode"), content_type="text/xml")

    async def _status(self, switchboard: Switchboard, request: web.Request) -> web.Response:
        form = await self._signed_form(request)
        if status := _STATUSES.get(form.get("CallStatus", "")):
            await switchboard.report(self._ring(request, form), status)
        return web.Response()

    async def _stream(self, switchboard: Switchboard, request: web.Request) -> web.StreamResponse:
        self._check(request, self._socket_url, [])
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

    async def _signed_form(self, request: web.Request) -> dict[str, str]:
        body = (await request.read()).decode(errors="replace")
        fields = parse_qsl(body, keep_blank_values=True)
        self._check(request, self._public_url, fields)
        return dict(fields)

    def _check(self, request: web.Request, base: str, form: signature.Form) -> None:
        """The URL comes from our settings, since anyone can send a Host or X-Forwarded header."""
        url = base + request.raw_path
        if not signature.is_signed(
            request.headers.get(signature.HEADER, ""), self._auth_token, url, form
        ):
            log.warning("Bad Twilio signature for %r. Check PUBLIC_URL and the auth token.", url)
            raise Refused("The Twilio signature is missing or wrong.", code="bad_signature")

    async def _post(self, resource: str, form: list[tuple[str, str]]) -> dict[str, Any]:
        """Only a 429 is retried. After any other failure the phone may be ringing already."""
        status, answer = await self._send(resource, form)
        for wait in _BUSY_WAIT_SECONDS:
            if status == 429:
                await asyncio.sleep(wait)
                status, answer = await self._send(resource, form)
        if status >= 300:
            reason = f"Twilio answered {status}: {answer.get('message', 'no reason given')}"
            raise CarrierFailed(reason, twilio_code=answer.get("code"))
        return answer

    async def _send(self, resource: str, form: list[tuple[str, str]]) -> tuple[int, dict[str, Any]]:
        sid = self._settings.account_sid or ""
        url = f"{self._settings.api_url.rstrip('/')}/2010-04-01/Accounts/{sid}/{resource}"
        headers = {"Authorization": aiohttp.encode_basic_auth(sid, self._auth_token)}
        try:
            async with self._http.post(
                url, data=form, headers=headers, timeout=_TIMEOUT
            ) as response:
                try:
                    answer = await response.json(content_type=None)
                except ValueError:
                    answer = None
                return response.status, answer if isinstance(answer, dict) else {}
        except (aiohttp.ClientError, TimeoutError) as error:
            raise CarrierFailed(
                f"Twilio could not be reached: {str(error) or 'timed out'}"
            ) from error
