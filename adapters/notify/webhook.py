"""Signed webhooks, as standardwebhooks.com describes them."""

import base64
import hmac
import time
from datetime import datetime

import aiohttp
from pydantic_core import to_json

from adapters.notify.http import request
from memory.errors import NotifierFailed

_SHORTEST_KEY = 24  # bytes
_GONE = 410


def signing_key(secret: str) -> bytes:
    try:
        key = base64.b64decode(secret.removeprefix("whsec_"), validate=True)
    except ValueError:
        key = b""
    if len(key) < _SHORTEST_KEY:
        raise ValueError("make one with: echo whsec_$(openssl rand -base64 32)")
    return key


class Webhook:
    def __init__(self, http: aiohttp.ClientSession, url: str, secret: str) -> None:
        self._http, self._url, self._key = http, url, signing_key(secret)

    async def send(self, event_id: str, event: str, at: datetime, data: object) -> None:
        """Every attempt at one event has the same id."""
        body, sent_at = to_json({"type": event, "timestamp": at, "data": data}), int(time.time())
        digest = hmac.digest(self._key, f"{event_id}.{sent_at}.".encode() + body, "sha256")
        headers = {
            "content-type": "application/json",
            "webhook-id": event_id,
            "webhook-timestamp": str(sent_at),
            "webhook-signature": f"v1,{base64.b64encode(digest).decode()}",
        }
        status = await request(self._http, "POST", self._url, data=body, headers=headers)
        if status >= 300:
            raise NotifierFailed(f"The webhook answered {status}.", lasting=status == _GONE)
