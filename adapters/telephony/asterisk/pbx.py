"""The PBX: its REST interface, and the check on what it sends to us. One secret serves both."""

import hmac
import logging
from collections.abc import Container
from typing import Any
from urllib.parse import quote

import aiohttp
from aiohttp import web
from pydantic import BaseModel, SecretStr

from adapters.telephony import rest
from memory.errors import CarrierFailed, Refused

log = logging.getLogger(__name__)

USER = "kinline"


class AsteriskSettings(BaseModel):
    secret: SecretStr | None = None
    ari_url: str | None = None
    from_number: str | None = None


class Pbx:
    def __init__(
        self, settings: AsteriskSettings, public_url: str, http: aiohttp.ClientSession
    ) -> None:
        assert settings.secret and settings.ari_url
        self._ari_url, self._public_url, self._http = settings.ari_url.rstrip("/"), public_url, http
        self._authorization = aiohttp.encode_basic_auth(USER, settings.secret.get_secret_value())

    def check(self, request: web.Request) -> None:
        given = request.headers.get("Authorization", "").encode(errors="replace")
        if not hmac.compare_digest(given, self._authorization.encode()):
            url = self._public_url + request.path
            log.warning("Bad Asterisk secret for %r. Check the user name and password.", url)
            raise Refused("The Asterisk secret is missing or wrong.", code="bad_signature")

    async def originate(self, query: dict[str, str], variables: dict[str, str]) -> None:
        """A 409 means that a channel with this id is ringing already."""
        body = {"variables": variables}
        await self._ask("POST", "channels", rest.IF_BUSY, 409, params=query, json=body)

    async def hang_up(self, channel_id: str) -> None:
        path = f"channels/{quote(channel_id, safe='')}"
        await self._ask("DELETE", path, rest.IF_BUSY_OR_BROKEN, 404)

    async def set_global(self, name: str, value: str) -> None:
        query = {"variable": name, "value": value}
        await self._ask("POST", "asterisk/variable", rest.IF_BUSY_OR_BROKEN, None, params=query)

    async def _ask(
        self, method: str, path: str, retry: Container[int], harmless: int | None, **options: Any
    ) -> None:
        url, headers = f"{self._ari_url}/{path}", {"Authorization": self._authorization}
        status, answer = await rest.request(
            self._http, "Asterisk", method, url, retry, headers=headers, **options
        )
        if status >= 300 and status != harmless:
            reason = answer.get("message") or answer.get("error") or "no reason given"
            raise CarrierFailed(
                f"Asterisk answered {status}: {reason}", for_log=rest.answered("Asterisk", status)
            )
