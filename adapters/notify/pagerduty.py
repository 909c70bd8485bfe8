"""PagerDuty's Events API v2."""

from typing import Literal

import aiohttp

from adapters.notify.http import request
from memory.basics import shorten
from memory.errors import NotifierFailed


class PagerDuty:
    """A key names an incident, so a retry joins it and a new key pages anew."""

    def __init__(self, http: aiohttp.ClientSession, url: str, routing_key: str) -> None:
        self._http, self._url, self._routing_key = http, url, routing_key

    async def trigger(self, key: str, summary: str, details: str, *, urgent: bool) -> None:
        payload = {
            "summary": shorten(summary, 1024),
            "source": "Kinline",
            "severity": "critical" if urgent else "warning",
            "custom_details": {"alert": details},
        }
        await self._send(event_action="trigger", dedup_key=key, payload=payload)

    async def follow_up(self, key: str, action: Literal["acknowledge", "resolve"]) -> None:
        await self._send(event_action=action, dedup_key=key)

    async def _send(self, **event: object) -> None:
        body = {"routing_key": self._routing_key, **event}
        status = await request(self._http, "POST", self._url, json=body)
        if status >= 300:
            raise NotifierFailed(f"PagerDuty answered {status}.", lasting=status == 400)
