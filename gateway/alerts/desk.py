"""Raises and changes alerts, and holds this replica's copy of them.

What the store has reaches the desk by publication, and a regular check mends whatever was missed.
Changes that are still in the spool are laid over that, so the desk works on with the store down.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import dropwhile
from weakref import WeakValueDictionary

from gateway.alerts.alert import Alert, Line, Report
from gateway.alerts.book import CHANNEL, AlertBook
from gateway.alerts.changes import Acknowledged, Change, Reported, Resolved, apply
from gateway.alerts.copies import Copies
from gateway.journal import WRITE_SECONDS, Journal
from memory.basics import new_id, now
from memory.errors import Conflict, NotFound, StoreDown
from memory.store import Store, within

_REFRESH_SECONDS, _RECOVERY_SECONDS = 1, 2
_DECIDING_SECONDS = 2  # a store that is only slow must still pick one taker, or one sender
_SETTLED_KEPT = 1000  # so that a late message cannot bring one back

Watcher = Callable[[Alert, Alert | None], None]  # the alert, and how it stood before


class AlertDesk:
    def __init__(
        self, store: Store, book: AlertBook, journal: Journal, copies: Copies, *, webhook: bool
    ) -> None:
        self._copies = copies
        self._store, self._book, self._journal, self._webhook = store, book, journal, webhook
        self._stored: dict[str, Alert] = {}
        self._spooled: dict[str, list[Change]] = {}
        self._held: dict[str, Alert] = {}
        self._settled: dict[str, Alert] = {}
        self._lines_noted: deque[datetime] = deque(maxlen=_SETTLED_KEPT)
        self._watchers: set[Watcher] = set()
        self._raising: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def report(self, report: Report) -> str | None:
        """Store or spool a report, then show it. Returns the id of the alert that it is in."""
        async with self._raising.setdefault(report.about, asyncio.Lock()):
            theirs = self.unresolved_about(report.about)
            if not theirs and report.only_words and not report.words:
                return None  # news of the line, and the alert has been resolved meanwhile
            alert_id = theirs.id if theirs else await self._id_for(report.about)
            self._lines_noted += [report.line.at] if report.line else []
            change = Reported(report=report.model_copy(update={"webhook": self._webhook}))
            await self._write(alert_id, change, WRITE_SECONDS)
            return alert_id

    async def change(self, alert_id: str, change: Change) -> Alert | None:
        """The alert as it then stands."""
        seconds = WRITE_SECONDS if self._journal.is_spooling else _DECIDING_SECONDS
        return await self._write(alert_id, change, seconds)

    async def acknowledge(self, alert_id: str, by: str) -> Alert:
        alert = await self._decide(alert_id, lambda at: Acknowledged(by=by, at=at))
        if alert.state == "resolved":
            raise Conflict("This alert has been resolved.", code="already_resolved")
        if (owner := alert.acknowledged_by) != by:
            raise Conflict(
                f"{owner} has taken this alert.", code="already_taken", acknowledged_by=owner
            )
        return alert

    async def resolve(
        self, alert_id: str, outcome: str, by: str, danger_at: datetime | None = None
    ) -> Alert:
        """`danger_at` is as they saw it, so that a danger they have not seen is not closed."""
        if (
            danger_at
            and (self.known(alert_id) or await self.get(alert_id)).climb.danger_at > danger_at
        ):
            raise Conflict("This alert has just been opened again. Look at it.", code="reopened")
        alert = await self._decide(alert_id, lambda at: Resolved(by=by, at=at, outcome=outcome))
        if (alert.outcome, alert.resolved_by) != (outcome, by):
            raise Conflict(f"{alert.resolved_by} has resolved this alert.", code="already_resolved")
        return alert

    async def erase(self, subjects: Collection[str]) -> int:
        ours = [each for each in self._held.values() if each.about in subjects]
        alerts = {each.id: each for each in [*await self._book.about(subjects), *ours]}
        for alert in alerts.values():
            self._receive(await self._book.erase(alert))
            await self._copies.remove(alert.id)
        await self._book.unfile(subjects)
        return len(alerts)

    async def get(self, alert_id: str) -> Alert:
        """From the store, unless that is down and the alert is known here."""
        try:
            async with within(_REFRESH_SECONDS):
                for stored in await self._book.read([alert_id]):
                    self._receive(stored)
        except StoreDown:
            if not self.known(alert_id):
                raise
        if (alert := self.known(alert_id)) and alert.about:
            return alert
        raise NotFound("No alert has that id.")

    def noted_here(self, line: Line) -> bool:
        return line.at in self._lines_noted

    def known(self, alert_id: str) -> Alert | None:
        return self._held.get(alert_id) or self._settled.get(alert_id)

    def held(self) -> list[Alert]:
        """Those with something left to do, the gravest first."""
        return sorted(self._held.values(), key=lambda alert: alert.urgency)

    def gravest_first(self) -> list[Alert]:
        """Those that are unresolved."""
        return [alert for alert in self.held() if alert.state != "resolved"]

    def recent(self) -> list[Alert]:
        return [*self._held.values(), *self._settled.values()]

    def group(self) -> list[Alert]:
        return [alert for alert in self.recent() if alert.group]

    def unresolved_about(self, subject: str) -> Alert | None:
        theirs = (a for a in self._held.values() if subject in (a.about, a.raised_under))
        return next((alert for alert in theirs if alert.state != "resolved"), None)

    async def unresolved(self) -> list[Alert]:
        """The gravest first. Never fails: with the store down, these are the ones known here."""
        with suppress(StoreDown):
            async with within(_REFRESH_SECONDS):
                await self.refresh()
        return self.gravest_first()

    @contextmanager
    def watch(self, watcher: Watcher) -> Iterator[None]:
        self._watchers.add(watcher)
        try:
            yield
        finally:
            self._watchers.discard(watcher)

    async def recover(self) -> None:
        """At start-up, take up what the store has, and what never reached it."""
        try:
            async with within(_RECOVERY_SECONDS):
                await self.refresh()
        except StoreDown:
            for copy in await self._copies.read():
                self._receive(copy)
        for alert_id, change in await self._journal.spooled_alert_changes():
            self._lay_over(alert_id, change)

    async def keep_copies(self) -> None:
        await self._copies.keep(
            {id_: self._stored[id_] for id_ in self._held if id_ in self._stored}
        )

    async def refresh(self) -> None:
        ours, copies = dict(self._held), dict(self._stored)
        ids = await self._book.unsettled_ids() | ours.keys()
        stored = {alert.id: alert for alert in await self._book.read(ids)}
        for alert_id, alert in ours.items():
            copy = copies.get(alert_id)
            if alert_id not in stored and await self._book.was_erased(alert):
                stored[alert_id] = alert.erased(now())
            # The store can lose its latest writes in a failover, or not have had them yet.
            elif alert_id not in stored:
                stored[alert_id] = await self._book.restore(copy or alert, replacing=bool(copy))
            elif copy and copy.revision > stored[alert_id].revision:
                stored[alert_id] = await self._book.restore(copy)
        for alert in stored.values():
            self._receive(alert)

    async def listen(self) -> None:
        await self._store.listen(
            CHANNEL, lambda text: self._receive(Alert.model_validate_json(text))
        )

    async def _id_for(self, subject: str) -> str:
        """Another replica may be raising one about the same person at this very moment."""
        fresh = new_id("alert")
        with suppress(StoreDown):
            async with within(WRITE_SECONDS):
                return await self._book.reserve(subject, fresh)
        return fresh

    async def _decide(
        self, alert_id: str, make: Callable[[datetime], Acknowledged | Resolved]
    ) -> Alert:
        known = self._held.get(alert_id) or await self.get(alert_id)
        change = make(max(now(), known.climb.opened_at))  # another replica's clock may be ahead
        alert = await self._write(alert_id, change, _DECIDING_SECONDS)
        if alert and alert.state != "resolved" and change.at < alert.climb.opened_at:
            raise Conflict("This alert has just been opened again. Look at it.", code="reopened")
        return alert or known

    async def _write(self, alert_id: str, change: Change, seconds: float) -> Alert | None:
        known, seen = self.known(alert_id), self._stored.get(alert_id)
        if stored := await self._journal.write_alert(alert_id, change, known, seen, seconds):
            self._receive(stored)
        else:
            self._lay_over(alert_id, change)
        return self.known(alert_id)

    def _lay_over(self, alert_id: str, change: Change) -> None:
        known = self.known(alert_id)
        if known and not known.about:  # erased
            return
        alert = apply(known, alert_id, change)
        if alert and alert is not known:
            self._spooled.setdefault(alert_id, []).append(change)
            self._show(alert)

    def _receive(self, stored: Alert) -> None:
        copy = self._stored.get(stored.id)
        if copy and (copy.outranks(stored) or _is_same(copy, stored)):
            return
        self._stored[stored.id] = alert = stored
        spooled = self._spooled.pop(stored.id, []) if stored.about else []
        if spooled := list(dropwhile(lambda each: each.applied_to(stored) is stored, spooled)):
            self._spooled[stored.id] = spooled
        for change in spooled:
            alert = change.applied_to(alert)
        self._show(alert)

    def _show(self, alert: Alert) -> None:
        before = self._held.pop(alert.id, None) or self._settled.pop(alert.id, None)
        (self._settled if alert.settled else self._held)[alert.id] = alert
        if len(self._settled) > _SETTLED_KEPT:
            oldest = next(iter(self._settled))
            for table in (self._settled, self._stored, self._spooled):
                table.pop(oldest, None)
        only_looked_up = before is None and alert.settled and alert.about
        if not (only_looked_up or (before and _is_same(before, alert))):
            for watcher in self._watchers:
                watcher(alert, before)


def _is_same(one: Alert, other: Alert) -> bool:
    if one.revision != other.revision:
        return False
    one.stamp = other.stamp  # the store's, which a published copy lacks
    return one == other
