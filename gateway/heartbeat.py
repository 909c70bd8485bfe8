"""Pings a monitor while all is well, so that its silence is the alarm."""

import logging
from time import monotonic

import aiohttp

from adapters.notify.http import request
from gateway.alerts.escalation import Escalation
from gateway.records.records import Records
from memory.errors import NotifierFailed

log = logging.getLogger(__name__)

BEAT_SECONDS = 60
_STALLED_SECONDS = 30


class Heartbeat:
    def __init__(
        self, http: aiohttp.ClientSession, url: str, records: Records, escalation: Escalation
    ) -> None:
        self._http, self._url, self._records, self._escalation = http, url, records, escalation

    async def beat(self) -> None:
        await self._records.store.run("PING")
        stalled = monotonic() - self._escalation.swept_at > _STALLED_SECONDS
        if stalled or "rules" in self._records.screener.failing:
            return
        try:
            if (status := await request(self._http, "GET", self._url)) >= 300:
                raise NotifierFailed(f"It answered {status}.")
        except NotifierFailed as error:
            log.warning("The heartbeat did not reach its monitor. %s", error)
