"""Alerts in the store. They share one hash tag, so that each changes together with the indexes.

kinline:{alerts}:alert:ID    the Alert record
kinline:{alerts}:unresolved  a set of ids
kinline:{alerts}:all         every id, by time of creation
"""

from collections.abc import Callable

from gateway.alerts.alert import Alert, Report, with_report
from memory.errors import NotFound
from memory.store import Store, Write

CHANNEL = "kinline:alerts"
_UNRESOLVED, _ALL = "kinline:{alerts}:unresolved", "kinline:{alerts}:all"


class AlertBook:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def report(self, alert_id: str, report: Report) -> Alert:
        return await self._change(alert_id, lambda alert: with_report(alert, alert_id, report))

    async def restore(self, copy: Alert) -> Alert:
        def newer(stored: Alert | None) -> Alert:
            return stored if stored and stored.revision >= copy.revision else copy

        return await self._change(copy.id, newer)

    async def change(self, alert_id: str, change: Callable[[Alert], Alert]) -> Alert:
        def existing(alert: Alert | None) -> Alert:
            if alert is None:
                raise NotFound("No alert has that id.")
            return change(alert)

        return await self._change(alert_id, existing)

    async def unresolved_ids(self) -> set[str]:
        return set(await self._store.run("SMEMBERS", _UNRESOLVED))

    async def page(self, limit: int, offset: int) -> list[Alert]:
        """Of all alerts, newest first."""
        return await self.read(await self._store.run("ZREVRANGE", _ALL, offset, offset + limit - 1))

    async def read(self, ids: list[str]) -> list[Alert]:
        found = [await self._store.read(_key(alert_id), Alert) for alert_id in ids]
        return [alert for alert in found if alert]

    async def _change(self, alert_id: str, change: Callable[[Alert | None], Alert]) -> Alert:
        async def decide(stored: Alert | None, writes: list[Write]) -> Alert:
            alert = change(stored)
            writes += [
                ("SREM" if alert.state == "resolved" else "SADD", _UNRESOLVED, alert_id),
                ("ZADD", _ALL, alert.created_at.timestamp(), alert_id),
            ]
            return alert

        alert = await self._store.change(_key(alert_id), Alert, decide)
        await self._store.publish(CHANNEL, alert.model_dump_json())
        return alert


def _key(alert_id: str) -> str:
    return f"kinline:{{alerts}}:alert:{alert_id}"
