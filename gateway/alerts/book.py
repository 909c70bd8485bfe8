"""Alerts in the store. They share one hash tag, so that each changes together with the indexes.

kinline:{alerts}:alert:ID       the Alert record
kinline:{alerts}:unresolved     a set of ids
kinline:{alerts}:untold         ids of resolved alerts that still have deliveries to make
kinline:{alerts}:all            every id, by time of creation
kinline:{alerts}:about:SUBJECT  ids of the alerts about one person, address or anonymous call
kinline:{alerts}:unnoted        changes that a caller's `prompt_context` has yet to show
"""

from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import datetime

from gateway.alerts.alert import ABSENCE, CALLS, Alert
from gateway.alerts.changes import Change, apply, attributed
from gateway.alerts.emergency_memory import remember_emergency
from memory.basics import now
from memory.callers import Handle
from memory.dossier import Dossier
from memory.errors import NotFound, StoreDown, UnknownCaller
from memory.people import People
from memory.person import Person
from memory.store import Write, within

CHANNEL = "kinline:alerts"
UNRESOLVED, ALL = "kinline:{alerts}:unresolved", "kinline:{alerts}:all"
_UNTOLD, UNNOTED = "kinline:{alerts}:untold", "kinline:{alerts}:unnoted"
_NOTING_SECONDS = 0.1
# An id with no record yet is passed over by readers, and taken by the subject's next report.
_RESERVE = """
local theirs = redis.call('SINTER', KEYS[1], KEYS[2])[1]
if theirs then return theirs end
redis.call('SADD', KEYS[1], ARGV[1])
redis.call('SADD', KEYS[2], ARGV[1])
return ARGV[1]
"""


class _Behind(Exception):
    """The store has less than it was once seen to have."""


class AlertBook:
    def __init__(self, people: People) -> None:
        self._people, self._store = people, people.store

    async def reserve(self, subject: str, fresh_id: str) -> str:
        """The id of the subject's unresolved alert, which is the fresh one if they have none."""
        keys = about_key(subject), UNRESOLVED
        return str(await self._store.run("EVAL", _RESERVE, len(keys), *keys, fresh_id))

    async def apply(self, alert_id: str, change: Change, seen: Alert | None = None) -> Alert | None:
        """None if there is no such alert. `seen` is put back first if a failover has lost it."""

        def changed(stored: Alert | None) -> Alert | None:
            if seen and seen.about and seen.revision > (stored.revision if stored else 0):
                raise _Behind(seen)
            return apply(stored, alert_id, change)

        try:
            return await self._change(alert_id, changed)
        except NotFound:
            return None
        except _Behind as behind:
            if not await self.was_erased(*behind.args):
                await self.restore(*behind.args)
            return await self.apply(alert_id, change)

    async def restore(self, copy: Alert, *, replacing: bool = True) -> Alert:
        def newer(stored: Alert | None) -> Alert:
            keep = stored and (stored.revision >= copy.revision or not replacing)
            return stored if stored and keep else copy

        return await self._change(copy.id, newer)

    async def attribute(self, call_id: str, subject: str, person: Person) -> None:
        """Alerts that a call raised under a number are about this person, now that we know.

        On a shared line, one that other calls have added to may be about somebody else too.
        """
        shared = len(await self._people.at(subject)) > 1
        for alert in await self.about([subject]):
            if alert.call_ids == [call_id] or (call_id in alert.call_ids and not shared):
                with suppress(NotFound):
                    await self._change(
                        alert.id, lambda a: a and attributed(a, person, now(), shared=shared)
                    )

    async def unsettled_ids(self) -> set[str]:
        return set(await self._store.run("SUNION", UNRESOLVED, _UNTOLD))

    async def page(self, limit: int, offset: int) -> list[Alert]:
        """Of all alerts, newest first."""
        return await self.read(await self._store.run("ZREVRANGE", ALL, offset, offset + limit - 1))

    async def between(self, start: datetime, end: datetime) -> list[Alert]:
        span = start.timestamp(), f"({end.timestamp()}"
        return await self.read(await self._store.run("ZRANGEBYSCORE", ALL, *span))

    async def about(self, subjects: Collection[str]) -> list[Alert]:
        """Oldest first."""
        ids = [i for each in subjects for i in await self._store.run("SMEMBERS", about_key(each))]
        return sorted(await self.read(ids), key=lambda alert: alert.created_at)

    async def read(self, ids: Collection[str]) -> list[Alert]:
        return await self._store.read_many(map(_key, ids), Alert)

    async def was_erased(self, alert: Alert) -> bool:
        return await self._people.tombstones.predates(Handle.at(alert.about), alert.created_at)

    async def erase(self, alert: Alert) -> Alert:
        """Returns a blank to stand in for it, which every screen is sent."""
        await self._store.run("DEL", _key(alert.id))
        await self._store.run("ZREM", ALL, alert.id)
        for index in (UNRESOLVED, _UNTOLD, about_key(alert.about)):
            await self._store.run("SREM", index, alert.id)
        blank = alert.erased(now())
        await self._store.publish(CHANNEL, blank.model_dump_json())
        return blank

    async def unfile(self, subjects: Collection[str]) -> None:
        """After an erasure, for any id that was reserved and never used."""
        for subject in subjects:
            await self._store.run("DEL", about_key(subject))

    async def note(self, caller_id: str, *changed: str) -> None:
        """Bring a caller's `prompt_context` up to date, and their memory of these alerts."""

        async def edit(dossier: Dossier) -> None:
            for alert in await self.read(changed):
                await remember_emergency(alert, dossier)
            alerts = await self.read(
                await self._store.run("SINTER", about_key(caller_id), UNRESOLVED)
            )
            alerts.sort(key=lambda alert: alert.urgency)
            dossier.person.open_alerts = [each.for_a_bot for each in alerts if each.for_a_bot]
            dossier.person.in_question = {
                label: at
                for each in alerts
                for label, at in each.reviews.items()
                if label not in (CALLS, ABSENCE)
            }
            dossier.touch()

        with suppress(UnknownCaller):
            await self._people.edit(Handle(id=caller_id), edit)

    async def sweep(self) -> None:
        for change in await self._store.run("SMEMBERS", UNNOTED):
            await self._note_change(change)

    async def _note_change(self, change: str) -> None:
        await self.note(*change.split()[:2])
        await self._store.run("SREM", UNNOTED, change)

    async def _change(self, alert_id: str, change: Callable[[Alert | None], Alert | None]) -> Alert:
        unnoted: list[str] = []
        changed = False

        async def decide(stored: Alert | None, writes: list[Write]) -> Alert:
            nonlocal changed
            if (alert := change(stored)) is None:
                raise NotFound("No alert has that id.")
            unnoted.clear()
            if changed := alert is not stored:
                writes += _filing(alert, stored)
            before = _noted(stored) if stored else None
            if alert.caller.id and before != _noted(alert):
                unnoted.append(f"{alert.caller.id} {alert_id} {alert.revision}")
                writes.append(("SADD", UNNOTED, *unnoted))
            return alert

        alert = await self._store.change(_key(alert_id), Alert, decide)
        if changed:
            await self._store.publish(CHANNEL, alert.model_dump_json())
        for each in unnoted:
            with suppress(StoreDown):  # the alert is safe, and the sweep will see to this
                async with within(_NOTING_SECONDS):
                    await self._note_change(each)
        return alert


def _noted(alert: Alert) -> object:
    """What the caller's own record shows of it."""
    return alert.about, alert.for_a_bot, alert.state != "resolved" and alert.reviews


def _filing(alert: Alert, stored: Alert | None) -> list[Write]:
    resolved = alert.state == "resolved"
    writes: list[Write] = [
        ("SREM" if resolved else "SADD", UNRESOLVED, alert.id),
        ("SADD" if resolved and not alert.settled else "SREM", _UNTOLD, alert.id),
    ]
    if stored is None or stored.about != alert.about:
        writes += [
            ("ZADD", ALL, alert.created_at.timestamp(), alert.id),
            *([("SREM", about_key(stored.about), alert.id)] if stored else []),
            ("SADD", about_key(alert.about), alert.id),
        ]
    return writes


def _key(alert_id: str) -> str:
    return f"kinline:{{alerts}}:alert:{alert_id}"


def about_key(subject: str) -> str:
    return f"kinline:{{alerts}}:about:{subject}"
