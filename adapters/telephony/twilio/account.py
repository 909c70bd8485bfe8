"""A Twilio account: its REST API, and the check on what it sends to us."""

import logging
import re
from collections.abc import Container
from typing import Any, Literal
from urllib.parse import parse_qsl, quote
from xml.etree.ElementTree import Element, SubElement, tostring

import aiohttp
from aiohttp import web
from pydantic import BaseModel, SecretStr

from adapters.telephony import rest
from adapters.telephony.twilio import signature
from adapters.telephony.twilio.relay import RelaySettings
from memory.errors import CarrierFailed, Refused

log = logging.getLogger(__name__)

Fields = list[tuple[str, str]]

_ALREADY_ENDED = (20404, 21220)
_VOICES = {"zh": {"voice": "Polly.Zhiyu", "language": "cmn-CN"}}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class TwilioSettings(BaseModel):
    account_sid: str | None = None
    auth_token: SecretStr | None = None
    shared_key: SecretStr | None = None
    from_number: str | None = None
    machine_detection: bool = False
    mode: Literal["stream", "relay"] = "stream"
    relay: RelaySettings = RelaySettings()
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
        url, shared = base + request.raw_path, self.settings.shared_key
        shared_key = shared.get_secret_value() if shared else None
        if not signature.is_signed(request.headers, self._auth_token, shared_key, url, form):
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
        # Ending a call rings nobody, and if it fails the fallback rings whoever is on call.
        retry = rest.IF_BUSY_OR_BROKEN if "Status" in dict(form) else rest.IF_BUSY
        try:
            await self._post(f"Calls/{quote(sid, safe='')}.json", form, retry)
        except CarrierFailed as error:
            if error.details.get("twilio_code") in _ALREADY_ENDED:
                return False
            raise
        return True

    async def text(self, number: str, form: Fields, sender: str | None = None) -> None:
        await self._post("Messages.json", self._to(number, sender) + form)

    @property
    def headers(self) -> dict[str, str]:
        sid = self.settings.account_sid or ""
        return {"Authorization": aiohttp.encode_basic_auth(sid, self._auth_token)}

    def _to(self, number: str, sender: str | None = None) -> Fields:
        return [("To", number), ("From", sender or self.settings.from_number or "")]

    async def _post(
        self, resource: str, form: Fields, retry: Container[int] = rest.IF_BUSY
    ) -> dict[str, Any]:
        sid = self.settings.account_sid or ""
        url = f"{self.settings.api_url.rstrip('/')}/2010-04-01/Accounts/{sid}/{resource}"
        status, answer = await rest.request(
            self._http, "Twilio", "POST", url, retry, data=form, headers=self.headers
        )
        if status >= 300:
            reason = f"Twilio answered {status}: {answer.get('message', 'no reason given')}"
            code = answer.get("code")
            for_log = rest.answered("Twilio", status, code)
            raise CarrierFailed(reason, lasting=status < 500, for_log=for_log, twilio_code=code)
        return answer


def add_text(parent: Element, verb: str, words: str, attributes: dict[str, str]) -> None:
    SubElement(parent, verb, attributes).text = _NOT_XML.sub("", words)


def add_speech(parent: Element, words: str, language: str, **attributes: str) -> None:
    add_text(parent, "Say", words, _VOICES.get(language, {}) | attributes)


def respond(twiml: Element) -> web.Response:
    return web.Response(text=tostring(twiml, "unicode"), content_type="text/xml")
