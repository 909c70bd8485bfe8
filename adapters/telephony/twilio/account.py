"""A Twilio account: its REST API, and the check on what it sends to us."""

import asyncio
import logging
from typing import Any
from urllib.parse import parse_qsl, quote
from xml.etree.ElementTree import Element, tostring

import aiohttp
from aiohttp import web
from pydantic import BaseModel, SecretStr

from adapters.telephony.twilio import signature
from memory.errors import CarrierFailed, Refused

log = logging.getLogger(__name__)

Fields = list[tuple[str, str]]

_ALREADY_ENDED = (20404, 21220)
_TIMEOUT = aiohttp.ClientTimeout(total=10)
_BUSY_WAIT_SECONDS = (0.5, 1, 2)


class TwilioSettings(BaseModel):
    account_sid: str | None = None
    auth_token: SecretStr | None = None
    from_number: str | None = None
    api_url: str = "https://api.twilio.com"


class Account:
    def __init__(
        self, settings: TwilioSettings, public_url: str, http: aiohttp.ClientSession
    ) -> None:
        assert settings.auth_token
        self.settings, self.public_url, self._http = settings, public_url, http
        self._auth_token = settings.auth_token.get_secret_value()

    async def signed_form(self, request: web.Request) -> dict[str, str]:
        body = (await request.read()).decode(errors="replace")
        fields = parse_qsl(body, keep_blank_values=True)
        self.check(request, self.public_url, fields)
        return dict(fields)

    def check(self, request: web.Request, base: str, form: signature.Form) -> None:
        """The URL comes from our settings, since anyone can send a Host or X-Forwarded header."""
        url = base + request.raw_path
        if not signature.is_signed(
            request.headers.get(signature.HEADER, ""), self._auth_token, url, form
        ):
            log.warning("Bad Twilio signature for %r. Check PUBLIC_URL and the auth token.", url)
            raise Refused("The Twilio signature is missing or wrong.", code="bad_signature")

    async def call(self, number: str, extension: str | None, form: Fields) -> str:
        """Returns the call's SID."""
        digits = [("SendDigits", f"wwww{extension}")] if extension else []
        answer = await self._post("Calls.json", self._to(number) + form + digits)
        if not isinstance(sid := answer.get("sid"), str):
            raise CarrierFailed("Twilio's answer has no call SID.")
        return sid

    async def update_call(self, sid: str, form: Fields) -> bool:
        """False if the call has ended."""
        try:
            await self._post(f"Calls/{quote(sid, safe='')}.json", form)
        except CarrierFailed as error:
            if error.details.get("twilio_code") in _ALREADY_ENDED:
                return False
            raise
        return True

    async def text(self, number: str, form: Fields) -> None:
        await self._post("Messages.json", self._to(number) + form)

    def _to(self, number: str) -> Fields:
        return [("To", number), ("From", self.settings.from_number or "")]

    async def _post(self, resource: str, form: Fields) -> dict[str, Any]:
        """Only a 429 is retried. After any other failure the phone may be ringing already."""
        status, answer = await self._send(resource, form)
        for wait in _BUSY_WAIT_SECONDS:
            if status == 429:
                await asyncio.sleep(wait)
                status, answer = await self._send(resource, form)
        if status >= 300:
            reason = f"Twilio answered {status}: {answer.get('message', 'no reason given')}"
            lasting = status < 500 and status != 429
            raise CarrierFailed(reason, lasting=lasting, twilio_code=answer.get("code"))
        return answer

    async def _send(self, resource: str, form: Fields) -> tuple[int, dict[str, Any]]:
        sid = self.settings.account_sid or ""
        url = f"{self.settings.api_url.rstrip('/')}/2010-04-01/Accounts/{sid}/{resource}"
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


def respond(twiml: Element) -> web.Response:
    return web.Response(text=tostring(twiml, "unicode"), content_type="text/xml")
