"""Climbs the ladder of every alert, and sends what is due.

Each replica sweeps its copy of the alerts several times a second. The store decides which of them
gets to act, and while it is down each acts alone.
"""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable, Mapping
from datetime import datetime
from time import monotonic

from gateway.alerts.alert import Alert
from gateway.alerts.changes import Change, Dispatched
from gateway.alerts.deliveries import CLAIM, Channel, Delivery
from gateway.alerts.desk import AlertDesk
from gateway.alerts.ladder import Circumstances, group_leader, next_move
from gateway.alerts.notifiers import Notifier, Parcel
from gateway.alerts.plans import Plans
from gateway.alerts.reports import briefing
from gateway.alerts.screens import Screens
from gateway.alerts.standby import Standby
from gateway.background import Background
from memory.basics import new_id, now
from memory.errors import Unavailable

log = logging.getLogger(__name__)

_MOST_TENDED = 32  # alerts at once
_MOST_SENDING = 32  # on each channel, so that one that hangs holds up no other
_SEND_SECONDS = CLAIM.total_seconds() - 5


class Escalation:
    def __init__(
        self,
        desk: AlertDesk,
        plans: Plans,
        standby: Standby,
        screens: Screens,
        notifiers: Mapping[Channel, Notifier],
        language: str,
    ) -> None:
        self._desk, self._plans, self._screens = desk, plans, screens
        self._notifiers, self._language = notifiers, language
        self._standby = standby
        self.channels = frozenset(notifiers)
        self.clock: Callable[[], datetime] = now
        self.swept_at = monotonic()
        self._name = new_id("replica")
        self._tasks, self._sending = Background(), Counter[Channel]()
        self._tended: set[str] = set()
        self._room = asyncio.Semaphore(_MOST_TENDED)

    @property
    def gaps(self) -> list[str]:
        return list(self._plans.current.gaps(self.channels))

    async def sweep(self) -> None:
        if held := self._desk.held():
            untaken = any(alert.state == "open" for alert in held)
            screen = untaken and await self._screens.any_connected()
            plan = self._plans.current
            at = Circumstances(self.clock(), plan, self.channels, screen, self._language)
            grouped = any(alert.group for alert in held)
            leader = group_leader(self._desk.group(), at.now) if grouped else None
            for alert in (each for each in held if each.id not in self._tended):
                follows = alert.group and alert.state == "open" and alert is not leader
                move = self._briefing(alert) or (None if follows else next_move(alert, at))
                if move or self._due(alert):
                    self._tended.add(alert.id)
                    self._tasks.start(self._tend(alert.id, move))
        self.swept_at = monotonic()

    def see_alert(self, alert: Alert, before: Alert | None) -> None:
        """An erased alert has no record to hold a delivery, so its incidents get one attempt."""
        if before and not alert.about:
            incidents = {e.address: e for e in before.deliveries if e.channel == "pagerduty"}
            for each in incidents.values():
                ending = each.model_copy(update={"purpose": "resolved"})
                self._tasks.start(self._attempt(Parcel(alert, ending)))

    async def close(self) -> None:
        """An alert may have been raised since the last sweep, and there may be no other replica."""
        await self.sweep()
        await self._tasks.finish(3)
        await self._tasks.stop()

    def _briefing(self, alert: Alert) -> Change | None:
        if alert.state == "resolved" or not alert.caller.id:
            return None
        person = self._standby.changed_since(alert.caller.id, alert.details_at)
        return briefing(person) if person else None

    async def _tend(self, alert_id: str, move: Change | None) -> None:
        try:
            async with self._room:
                if move:
                    await self._desk.change(alert_id, move)
                if (alert := self._desk.known(alert_id)) and (due := self._due(alert)):
                    await self._claim(alert, due)
        finally:
            self._tended.discard(alert_id)

    def _due(self, alert: Alert) -> list[Delivery]:
        if alert.due_at is None or alert.due_at > (moment := self.clock()):
            return []
        due = (each for each in alert.deliveries if each.due_at and each.due_at <= moment)
        return [each for each in due if self._sending[each.channel] < _MOST_SENDING]

    async def _claim(self, alert: Alert, due: list[Delivery]) -> None:
        claims = [each.claimed(self._name, self.clock()) for each in due]
        claimed = await self._desk.change(alert.id, Dispatched(deliveries=claims))
        if claimed is None:
            return
        others = (each for each in self._desk.group() if each.id != alert.id) if alert.group else ()
        more = sum(each.state == "open" for each in others)
        for delivery in claims:
            if delivery in claimed.deliveries:
                self._sending[delivery.channel] += 1
                self._tasks.start(self._send(Parcel(claimed, delivery, more)))

    async def _send(self, parcel: Parcel) -> None:
        delivery, alert_id = parcel.delivery, parcel.alert.id
        try:
            outcome = await self._attempt(parcel)
            if outcome.state == "failed":
                log.error("A %s about %s failed. The alert says why.", delivery.channel, alert_id)
            await self._desk.change(alert_id, Dispatched(deliveries=[outcome]))
        finally:
            self._sending[delivery.channel] -= 1

    async def _attempt(self, parcel: Parcel) -> Delivery:
        delivery = parcel.delivery
        try:
            if delivery.channel not in self._notifiers:
                raise Unavailable(f"No {delivery.channel} notifier is set up on this replica.")
            async with asyncio.timeout(_SEND_SECONDS):
                await self._notifiers[delivery.channel](parcel)
        except Unavailable as error:
            return delivery.failed(str(error), self.clock(), lasting=error.lasting)
        except TimeoutError:
            return delivery.failed("It timed out.", self.clock(), lasting=False)
        except Exception:
            log.exception("The %s notifier failed", delivery.channel)
            return delivery.failed("Kinline failed. Its log says why.", self.clock(), lasting=False)
        return delivery.ended("sent")
