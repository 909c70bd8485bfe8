"""The ladder: given an alert and the time, what must be done about it now."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from gateway.alerts.alert import Alert
from gateway.alerts.changes import Climbed, Lapsed
from gateway.alerts.deliveries import Channel, Delivery, Recipient
from gateway.alerts.plan import Plan, Responder, Shift, Step, Way
from memory.basics import stable_id
from memory.callers import Contact

_GROUP_RESTS = timedelta(minutes=5)
_LAST_RESORT = Step(after_seconds=0, to=["staff", "pagerduty"])  # if a last step reaches nobody


@dataclass(frozen=True)
class Circumstances:
    now: datetime
    plan: Plan
    channels: frozenset[Channel]  # that are set up
    screen: bool  # whether one is connected, to any replica
    language: str  # of responders who have none of their own

    @cached_property
    def shift(self) -> Shift | None:
        return self.plan.shift_at(self.plan.local(self.now))

    @cached_property
    def daytime(self) -> bool:
        return self.plan.daytime.begun_on(self.plan.local(self.now)) is not None


def next_move(alert: Alert, at: Circumstances) -> Climbed | Lapsed | None:
    if alert.state == "acknowledged":
        return _lapse(alert, at)
    if alert.state == "resolved" or (alert.level == "concern" and not at.daytime):
        return None
    ladder, climb = at.plan.ladder(alert.ladder, alert.level), alert.climb
    left = {n: step for n, step in enumerate(ladder.steps) if n not in climb.steps}
    if due := {n: step for n, step in left.items() if _is_due(step, alert, at)}:
        return _climb(alert, at, due, climb.repeats)
    if left or alert.test or not climb.climbed_at:
        return None
    if (at.now - climb.climbed_at).total_seconds() >= ladder.repeat_seconds:
        return _climb(alert, at, {len(ladder.steps) - 1: ladder.steps[-1]}, climb.repeats + 1)
    return None


def group_leader(group: list[Alert], now: datetime) -> Alert | None:
    """The one open alert that climbs for a whole group. When it is taken, the next waits."""
    leader = min((a for a in group if a.state == "open"), key=lambda a: a.urgency, default=None)
    if leader is None or leader.climb.steps:
        return leader
    peers = (each.climb.climbed_at for each in group if each.level == leader.level)
    return None if any(at and now - at < _GROUP_RESTS for at in peers) else leader


def reach(responder: Responder, ways: Iterable[Way], language: str) -> Iterator[Recipient]:
    for way in ways:
        if address := responder.email if way == "email" else responder.phone:
            yield Recipient(
                channel=way,
                to=responder.name,
                address=address,
                extension=responder.extension if way == "call" else None,
                language=responder.language or language,
            )


def _lapse(alert: Alert, at: Circumstances) -> Lapsed | None:
    if alert.level == "concern" or alert.test or not alert.acknowledged_at:
        return None
    due = alert.acknowledged_at + timedelta(seconds=at.plan.resolve_within_seconds)
    return Lapsed(acknowledged_at=alert.acknowledged_at, at=due) if due <= at.now else None


def _is_due(step: Step, alert: Alert, at: Circumstances) -> bool:
    match step.at_once_without:
        case "screen" if not at.screen:
            return True
        case "rota" if not at.shift:
            return True
        case "contacts" if not (alert.family and "call" in at.channels):
            return True
    return (at.now - alert.climb.since).total_seconds() >= step.after_seconds


def _climb(alert: Alert, at: Circumstances, steps: dict[int, Step], repeats: int) -> Climbed:
    when = max(at.now, alert.climb.opened_at)  # another replica's clock may be ahead
    pages = _pages(alert, at, steps, repeats, when)
    last = len(at.plan.ladder(alert.ladder, alert.level).steps) - 1
    if last in steps and not pages:
        pages = _pages(alert, at, {last: _LAST_RESORT}, repeats, when)
    opened_at = alert.climb.opened_at
    return Climbed(opened_at=opened_at, at=when, steps=list(steps), repeats=repeats, pages=pages)


def _pages(
    alert: Alert, at: Circumstances, steps: dict[int, Step], repeats: int, when: datetime
) -> list[Delivery]:
    """Steps that fall due together page each person once."""
    pages: dict[str, Delivery] = {}
    for number, step in steps.items():
        for to in (each for name in step.to for each in _recipients(name, step, alert, at)):
            where = f"{to.channel} {to.address} {to.extension}"
            source = f"{alert.id} {alert.climb.opened_at} {number} {repeats} {where}"
            if to.channel in at.channels:
                pages.setdefault(
                    where, Delivery.new(stable_id("delivery", source), "page", to, when)
                )
    return list(pages.values())


def _recipients(name: str, step: Step, alert: Alert, at: Circumstances) -> Iterator[Recipient]:
    for responder in _staff(name, alert, at):
        yield from reach(responder, step.by, at.language)
    if name in ("pagerduty", "everyone"):
        # PagerDuty pages nobody about an incident that has been taken, so each opening has its own.
        incident = f"{alert.id}-{alert.climb.opened_at:%Y%m%d%H%M%S%f}"
        yield Recipient(channel="pagerduty", to="PagerDuty", address=incident, language=at.language)
    if name in ("contacts", "everyone"):
        everybody: list[Responder | Contact] = [*at.plan.responders, *alert.family]
        for contact in alert.family:
            relative = Responder.model_construct(**contact.model_dump())
            if any(e.name == contact.name and e.phone != contact.phone for e in everybody):
                relative.name += f" ({contact.phone[-4:]})"  # a taker is known by name
            for to in reach(relative, step.by, alert.language):
                yield to.model_copy(update={"family": True})


def _staff(role_or_name: str, alert: Alert, at: Circumstances) -> list[Responder]:
    """A responder who is also one of their contacts hears of abuse only if there is no other."""
    related = {contact.phone for contact in alert.emergency_contacts if alert.hidden}
    staff = [each for each in at.plan.responders if each.phone not in related] or at.plan.responders
    name = role_or_name
    if at.shift and role_or_name in ("on_call", "backup"):
        name = getattr(at.shift, role_or_name)
    named = [responder for responder in staff if responder.name == name]
    stand_ins = staff if role_or_name in ("staff", "everyone", "on_call") else []
    return named or stand_ins
