"""A Telnyx account: its commands, and the check on what it sends to us."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Container
from typing import Any
from urllib.parse import quote
from weakref import WeakValueDictionary

import aiohttp
from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import BaseModel, SecretStr, field_validator

from adapters.telephony import rest
from adapters.telephony.telnyx import signature
from adapters.telephony.telnyx.events import Event, Recent, Shape, read_event
from memory.basics import new_id, stable_id
from memory.errors import CarrierFailed, Refused

log = logging.getLogger(__name__)

_ALREADY_ENDED = "90018"
_VOICES = {"en": "AWS.Polly.Joanna", "zh": "AWS.Polly.Zhiyu"}


class TelnyxSettings(BaseModel):
    api_key: SecretStr | None = None
    public_key: str | None = None
    connection_id: str | None = None
    from_number: str | None = None
    machine_detection: bool = False
    api_url: str = "https://api.telnyx.com/v2"

    @field_validator("public_key")
    @classmethod
    def _check_key(cls, key: str | None) -> str | None:
        if key:
            signature.read_key(key)
        return key

    @field_validator("connection_id", mode="before")
    @classmethod
    def _as_text(cls, value: object) -> object:
        """It is all digits, so it is easily written without quotes."""
        return str(value) if isinstance(value, int) else value


class Account:
    def __init__(
        self, settings: TelnyxSettings, public_url: str, http: aiohttp.ClientSession
    ) -> None:
        assert settings.api_key and settings.public_key
        self._settings, self.public_url, self._http = settings, public_url, http
        self._headers = {"Authorization": f"Bearer {settings.api_key.get_secret_value().strip()}"}
        self._public_key = signature.read_key(settings.public_key)
        self._taken = Recent()
        self._taking: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def webhook(
        self,
        shape: type[Event[Shape]],
        take: Callable[[Event[Shape], web.Request], Awaitable[None]],
    ) -> Handler:
        """Checks the signature, and has each event taken once.

        Telnyx repeats an event whose answer is slow. The repeat waits for the first try, since a
        200 would be the end of the event even if that try then failed.
        """

        async def handle(request: web.Request) -> web.Response:
            if not (event := read_event(await self._signed_body(request), shape)):
                log.warning("Ignoring a Telnyx event that does not belong at %s", request.path)
                return web.Response()
            async with self._taking.setdefault(event.id, asyncio.Lock()):
                if event.id not in self._taken:
                    try:
                        await take(event, request)
                    except CarrierFailed as error:
                        log.error(
                            "Could not act on Telnyx's %r. %s", event.event_type, error.for_log
                        )
                        raise
                    self._taken.add(event.id)
            return web.Response()

        return handle

    async def dial(self, number: str, extension: str | None, **body: Any) -> str:
        """Returns the call's control id."""
        body |= self._to(number) | {"connection_id": self._settings.connection_id}
        if extension:
            body["send_digits_on_answer"] = f"wwww{extension}"
        match await self._post("calls", body, rest.IF_BUSY):
            case {"data": {"call_control_id": str(control_id)}}:
                return control_id
        raise CarrierFailed("Telnyx's answer has no call control id.")

    async def text(self, number: str, words: str, cause: str | None = None, **body: Any) -> None:
        """Telnyx sends only one for the same `cause`."""
        once = {"Idempotency-Key": stable_id("text", cause)} if cause else {}
        await self._post("messages", body | self._to(number) | {"text": words}, rest.IF_BUSY, once)

    async def speak(
        self,
        control_id: str,
        cause: str,
        words: str,
        language: str,
        action: str = "speak",
        **body: Any,
    ) -> bool:
        """As plain text, so that nothing a caller said can pass for SSML."""
        body |= {"payload": words, "payload_type": "text"}
        voice = _VOICES.get(language, _VOICES["en"])
        return await self.command(control_id, action, cause, voice=voice, **body)

    async def hang_up(self, control_id: str) -> None:
        await self.command(control_id, "hangup", new_id("hangup"))

    async def stop_stream(self, control_id: str) -> None:
        """Of a caller who is being put through, which goes ahead even if this fails."""
        try:
            await self.command(control_id, "streaming_stop", new_id("stop"))
        except CarrierFailed as error:
            log.warning(
                "Could not stop the stream of a call that is put through. %s", error.for_log
            )

    async def command(self, control_id: str, action: str, cause: str, **body: Any) -> bool:
        """False if the call has ended. For 60 s, Telnyx obeys only once for the same `cause`."""
        body["command_id"] = stable_id("command", f"{control_id} {action} {cause}")
        retry = rest.IF_BUSY if action == "transfer" else rest.IF_BUSY_OR_BROKEN
        try:
            await self._post(f"calls/{quote(control_id, safe='')}/actions/{action}", body, retry)
        except CarrierFailed as error:
            if error.details.get("telnyx_code") == _ALREADY_ENDED:
                return False
            raise
        return True

    async def _signed_body(self, request: web.Request) -> bytes:
        body = await request.read()
        if not signature.is_signed(request.headers, self._public_key, body, time.time()):
            url = self.public_url + request.path
            log.warning("Bad Telnyx signature for %r. Check the public key and the clock.", url)
            raise Refused("The Telnyx signature is missing, wrong or old.", code="bad_signature")
        return body

    def _to(self, number: str) -> dict[str, Any]:
        return {"from": self._settings.from_number, "to": number}

    async def _post(
        self,
        path: str,
        body: dict[str, Any],
        retry: Container[int],
        headers: dict[str, str] | None = None,
    ) -> dict[str, Any]:
        url = f"{self._settings.api_url.rstrip('/')}/{path}"
        headers = self._headers | (headers or {})
        status, answer = await rest.request(
            self._http, "Telnyx", "POST", url, retry, json=body, headers=headers
        )
        if status < 300:
            return answer
        errors = answer.get("errors")
        error = errors[0] if isinstance(errors, list) and errors else None
        error = error if isinstance(error, dict) else {}
        # Not its detail, which may quote a stream token back to us.
        reason = f"Telnyx answered {status}: {error.get('title', 'no reason given')}"
        code = str(error.get("code"))
        for_log = rest.answered("Telnyx", status, code)
        raise CarrierFailed(reason, lasting=status < 500, for_log=for_log, telnyx_code=code)
