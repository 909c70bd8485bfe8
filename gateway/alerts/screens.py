"""The on-call screens of this replica, and whether any replica has one.

kinline:screens  replicas that have a screen, by when they must say so again
"""

import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from pydantic_core import to_json

from gateway.alerts.alert import Alert
from gateway.alerts.desk import AlertDesk
from gateway.alerts.messages import progress, public
from memory.basics import new_id, now
from memory.errors import StoreDown
from memory.store import Store, within

Send = Callable[[str], None]  # must never wait

HEARTBEAT_SECONDS, ANNOUNCE_SECONDS = 10, 2
_KEY = "kinline:screens"
_STORE_SECONDS = 0.5


class Screens:
    def __init__(self, store: Store, desk: AlertDesk) -> None:
        self._store, self._desk, self._name = store, desk, new_id("replica")
        self._screens: set[Send] = set()
        self._announced = False

    @asynccontextmanager
    async def connect(self, send: Send) -> AsyncIterator[None]:
        """Send each unresolved alert, and then every change."""
        for alert in self._desk.gravest_first():
            send(_frame("alert", alert=public(alert)))
        self._screens.add(send)
        try:
            if len(self._screens) == 1:
                await self.announce()
            yield
        finally:
            self._screens.discard(send)
            if not self._screens:
                await self.announce()

    def show(self, alert: Alert, before: Alert | None) -> None:
        """A frame is made once, however many screens there are."""
        if not self._screens:
            return
        if before and _gist(before) == _gist(alert):
            self._send(_frame("paging", id=alert.id, **progress(alert)))
        else:
            self._send(_frame("alert", alert=public(alert)))

    async def beat(self) -> None:
        self._send(_frame("heartbeat", at=now()))

    async def announce(self) -> None:
        with suppress(StoreDown):
            async with within(_STORE_SECONDS):
                if self._screens:
                    self._announced = True
                    await self._store.run(
                        "ZADD", _KEY, time.time() + 3 * ANNOUNCE_SECONDS, self._name
                    )
                    await self._store.run("ZREMRANGEBYSCORE", _KEY, 0, time.time())
                elif self._announced:
                    self._announced = False
                    await self._store.run("ZREM", _KEY, self._name)

    async def any_connected(self) -> bool:
        """With the store down, only our own count, since no other would see a new alert."""
        if self._screens:
            return True
        with suppress(StoreDown):
            async with within(_STORE_SECONDS):
                return bool(await self._store.run("ZCOUNT", _KEY, time.time(), "+inf"))
        return False

    def _send(self, frame: str) -> None:
        for send in self._screens:
            send(frame)


def _gist(alert: Alert) -> tuple[object, ...]:
    counts = len(alert.report_ids), len(alert.to_ring)
    return alert.state, alert.about, alert.updated_at, alert.details_at, counts


def _frame(kind: str, **fields: object) -> str:
    return to_json({"type": kind, **fields}).decode()
