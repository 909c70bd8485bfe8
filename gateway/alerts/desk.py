"""Raises alerts and keeps this replica's screens up to date.

The desk holds a copy of every unresolved alert. Changes reach it by publication, and a regular
check against the store mends any that were missed. With the store down, screens see the copy.
"""

import asyncio
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from weakref import WeakValueDictionary

from gateway.alerts.alert import Alert, Report, with_report
from gateway.alerts.book import CHANNEL, AlertBook
from gateway.journal import AlertReported, Journal
from memory.basics import new_id, now
from memory.errors import StoreDown
from memory.store import Store, within

_REFRESH_SECONDS = 1
_RESOLVED_KEPT = 1000  # so that a late message cannot bring one back

Screen = Callable[[Alert], None]


class AlertDesk:
    def __init__(self, store: Store, book: AlertBook, journal: Journal) -> None:
        self._store, self._book, self._journal = store, book, journal
        self._unresolved: dict[str, Alert] = {}
        self._resolved: dict[str, Alert] = {}
        self._screens: set[Screen] = set()
        self._raising: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def report(self, report: Report) -> str | None:
        """Store or spool a report, then show it. Returns the id of the alert that it is in."""
        async with self._raising.setdefault(report.about, asyncio.Lock()):
            theirs = self.unresolved_about(report.about)
            if not theirs and report.only_words and not report.words:
                return None  # news of the line, and the alert has been resolved meanwhile
            alert_id = theirs.id if theirs else new_id("alert")
            await self._journal.write(alert_id, AlertReported(report=report))
            self._show_report(alert_id, report)
            return alert_id

    async def acknowledge(self, alert_id: str, by: str) -> Alert:
        return self._show(await self._book.change(alert_id, lambda a: a.acknowledged(by, now())))

    async def resolve(self, alert_id: str, outcome: str, by: str) -> Alert:
        return self._show(
            await self._book.change(alert_id, lambda a: a.resolved(outcome, by, now()))
        )

    async def erase(self, subjects: Collection[str]) -> int:
        ours = [each for each in self._unresolved.values() if each.about in subjects]
        alerts = {each.id: each for each in [*await self._book.about(subjects), *ours]}
        for alert in alerts.values():
            self._show(await self._book.erase(alert))
        return len(alerts)

    def unresolved_about(self, subject: str) -> Alert | None:
        return next(
            (
                each
                for each in self._unresolved.values()
                if subject in (each.about, each.raised_under)
            ),
            None,
        )

    def held(self) -> list[Alert]:
        """The unresolved alerts that this replica knows of."""
        return list(self._unresolved.values())

    def known(self, alert_id: str) -> Alert | None:
        return self._unresolved.get(alert_id) or self._resolved.get(alert_id)

    async def unresolved(self) -> list[Alert]:
        """The gravest first. Never fails: with the store down, these are the ones known here."""
        with suppress(StoreDown):
            async with within(_REFRESH_SECONDS):
                await self.refresh()
        return self._gravest_first()

    @contextmanager
    def watch(self, screen: Screen) -> Iterator[None]:
        """Call `screen` with each unresolved alert, and then with every change."""
        for alert in self._gravest_first():
            screen(alert)
        with self.watch_changes(screen):
            yield

    @contextmanager
    def watch_changes(self, screen: Screen) -> Iterator[None]:
        self._screens.add(screen)
        try:
            yield
        finally:
            self._screens.discard(screen)

    async def recover(self) -> None:
        """At start-up, show the alerts that never reached the store."""
        await self.unresolved()
        for alert_id, report in await self._journal.spooled_reports():
            self._show_report(alert_id, report)

    async def refresh(self) -> None:
        ids = await self._book.unresolved_ids() | self._unresolved.keys()
        ours = dict(self._unresolved)
        stored = {alert.id: alert for alert in await self._book.read(ids)}
        for alert_id, alert in ours.items():
            if alert_id not in stored and await self._book.was_erased(alert):
                stored[alert_id] = alert.erased(now())
            # The store can lose its latest writes in a failover, or not have had them yet.
            elif alert_id not in stored or stored[alert_id].revision < alert.revision:
                stored[alert_id] = await self._book.restore(alert)
        for alert in stored.values():
            self._show(alert)

    async def listen(self) -> None:
        def receive(message: str) -> None:
            self._show(Alert.model_validate_json(message))

        await self._store.listen(CHANNEL, receive)

    def _gravest_first(self) -> list[Alert]:
        return sorted(self._unresolved.values(), key=lambda alert: alert.urgency)

    def _show_report(self, alert_id: str, report: Report) -> None:
        self._show(with_report(self.known(alert_id), alert_id, report))

    def _show(self, alert: Alert) -> Alert:
        known = self.known(alert.id)
        if known and (known.outranks(alert) or alert.model_dump() == known.model_dump()):
            return alert
        self._unresolved.pop(alert.id, None)
        self._resolved.pop(alert.id, None)
        (self._resolved if alert.state == "resolved" else self._unresolved)[alert.id] = alert
        if len(self._resolved) > _RESOLVED_KEPT:
            del self._resolved[next(iter(self._resolved))]
        for screen in self._screens:
            screen(alert)
        return alert
