"""The ways in which an alert changes.

Each change is data, so that it can be spooled, shown at once and stored later. Applied a second
time, or too late to matter, it returns the very alert that it was given.
"""

from datetime import datetime, timedelta
from functools import partial
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, Field

from gateway.alerts.alert import LEVELS, Alert, AlertCaller, Climb, Moment, Report
from gateway.alerts.deliveries import Delivery, Recipient, merged
from memory.basics import Timestamp, stable_id
from memory.callers import Contact
from memory.person import Person

Entry = TypeVar("Entry")

_WORDS_KEPT = 10_000  # characters at each end; the transcript has the rest
_ENTRIES_KEPT = 150  # at each end of the timeline and the deliveries
_TICK = timedelta(microseconds=1)
_DETAILS = ("details_at", "emergency_contacts", "ladder")
_WEBHOOK = Recipient(channel="webhook", to="webhook")


class Reported(BaseModel):
    type: Literal["alert_reported"] = "alert_reported"
    report: Report

    def applied_to(self, alert: Alert) -> Alert:
        """Add a report's words. Any new danger opens the alert again, even if it had been taken."""
        report = self.report
        if report.id in alert.report_ids:
            return alert
        changes, moments = _additions(alert, report), []
        if _is_new_danger(alert, report):
            level = max(alert.level, report.level, key=LEVELS.index)
            cause = report.words if report.level == level else alert.climb.cause
            climb = Climb.starting(max(report.created_at, alert.climb.opened_at + _TICK), cause)
            if alert.state == "open" and level == alert.level:
                climb.since = alert.climb.since
            changes |= _reopening(climb) | {
                "level": level,
                "kinds": list(dict.fromkeys(alert.kinds + report.kinds)),
                "emergency_kinds": list(
                    dict.fromkeys(alert.emergency_kinds + report.emergency_kinds)
                ),
                "cases": alert.cases | report.cases,
                "drops": 0 if report.emergency_kinds else alert.drops,
            }
            if report.call_id:
                changes |= {"call_id": report.call_id, "leg": report.leg}
            moments.append(_opening("reopened", report))
        if (line := report.line) and not _is_ours_leaving(alert, report):
            drops = changes.get("drops", alert.drops) + (line.state == "dropped")
            changes |= {"line": line, "drops": drops}
            if line.state == "restored":
                changes |= {"call_id": report.call_id, "leg": report.leg}
            moments.append(Moment(at=line.at, event="line", by=report.by, detail=line.state))
        elif report.emergency_kinds and report.call_id not in (None, *alert.call_ids):
            changes["line"] = None  # a new conversation has overtaken it
        return _changed(alert, *moments, updated_at=report.created_at, **changes)


class Acknowledged(BaseModel):
    type: Literal["alert_acknowledged"] = "alert_acknowledged"
    by: str
    at: Timestamp

    def applied_to(self, alert: Alert) -> Alert:
        if alert.state != "open" or self.at < alert.climb.opened_at:
            return alert
        return _changed(
            alert,
            Moment(at=self.at, event="acknowledged", by=self.by),
            state="acknowledged",
            acknowledged_by=self.by,
            acknowledged_at=self.at,
            updated_at=self.at,
        )


class Resolved(BaseModel):
    type: Literal["alert_resolved"] = "alert_resolved"
    by: str
    at: Timestamp
    outcome: str

    def applied_to(self, alert: Alert) -> Alert:
        if alert.state == "resolved" or self.at < alert.climb.danger_at:
            return alert
        return _changed(
            alert,
            Moment(at=self.at, event="resolved", by=self.by),
            state="resolved",
            resolved_by=self.by,
            outcome=self.outcome,
            updated_at=self.at,
        )


class Lapsed(BaseModel):
    """It was taken, and has not been resolved in time."""

    type: Literal["alert_lapsed"] = "alert_lapsed"
    acknowledged_at: Timestamp
    at: Timestamp

    def applied_to(self, alert: Alert) -> Alert:
        if alert.state != "acknowledged" or alert.acknowledged_at != self.acknowledged_at:
            return alert
        climb = Climb.starting(self.at, alert.climb.cause)
        climb.danger_at, climb.lapsed_by = alert.climb.danger_at, alert.acknowledged_by
        detail = f"{alert.acknowledged_by} has not resolved it"
        return _changed(
            alert,
            Moment(at=self.at, event="reopened", detail=detail),
            **_reopening(climb),
        )


class Climbed(BaseModel):
    type: Literal["alert_climbed"] = "alert_climbed"
    opened_at: Timestamp
    at: Timestamp
    steps: list[int]
    repeats: int
    pages: list[Delivery]

    def applied_to(self, alert: Alert) -> Alert:
        climb = alert.climb
        taken = set(self.steps) <= set(climb.steps) and self.repeats <= climb.repeats
        if taken or alert.state != "open" or self.opened_at != climb.opened_at:
            return alert
        progress = {
            "steps": sorted({*climb.steps, *self.steps}),
            "repeats": max(climb.repeats, self.repeats),
            "climbed_at": self.at,
        }
        names = ", ".join(dict.fromkeys(page.to for page in self.pages))
        moment = Moment(at=self.at, event="escalated", detail=names or "there is nobody to page")
        return _changed(
            alert,
            *([moment] if names or not self.repeats else []),
            climb=climb.model_copy(update=progress),
            deliveries=merged(alert.deliveries, self.pages),
        )


class Dispatched(BaseModel):
    """Deliveries are wanted, have been claimed, or have come to something."""

    type: Literal["alert_dispatched"] = "alert_dispatched"
    deliveries: list[Delivery]

    def applied_to(self, alert: Alert) -> Alert:
        deliveries = merged(alert.deliveries, self.deliveries)
        return alert if deliveries is alert.deliveries else _changed(alert, deliveries=deliveries)


class Briefed(BaseModel):
    """Staff have changed the caller's record."""

    type: Literal["alert_briefed"] = "alert_briefed"
    details_at: Timestamp
    emergency_contacts: list[Contact]
    ladder: str | None
    record: dict[str, Any]

    def applied_to(self, alert: Alert) -> Alert:
        if alert.details_at and alert.details_at >= self.details_at:
            return alert
        details = {name: getattr(self, name) for name in _DETAILS}
        return _changed(alert, snapshot=alert.snapshot | self.record, **details)


class Unlisted(BaseModel):
    """Somebody need not be rung by hand after all."""

    type: Literal["alert_unlisted"] = "alert_unlisted"
    caller_id: str

    def applied_to(self, alert: Alert) -> Alert:
        rest = [each for each in alert.to_ring if each.id != self.caller_id]
        return alert if rest == alert.to_ring else _changed(alert, to_ring=rest)


class Eased(BaseModel):
    """They have been found. What is left of a welfare alert is for the worklist."""

    type: Literal["alert_eased"] = "alert_eased"
    at: Timestamp

    def applied_to(self, alert: Alert) -> Alert:
        if alert.level != "welfare" or alert.state == "resolved" or self.at < alert.climb.danger_at:
            return alert
        climb = Climb.starting(self.at)
        with_family = any(e.family and e.to == alert.acknowledged_by for e in alert.deliveries)
        eased = partial(_changed, alert, level="concern", updated_at=self.at)
        if with_family and alert.has_concerns:
            return eased(
                Moment(at=self.at, event="reopened", detail="concern"), **_reopening(climb)
            )
        return eased(climb=climb)


Change = Annotated[
    Reported | Acknowledged | Resolved | Lapsed | Climbed | Dispatched | Briefed | Unlisted | Eased,
    Field(discriminator="type"),
]


def apply(alert: Alert | None, alert_id: str, change: Change) -> Alert | None:
    """Only a report makes an alert where there is none."""
    if alert:
        return change.applied_to(alert)
    if not isinstance(change, Reported):
        return None
    report, at = change.report, change.report.created_at
    alert = Alert(
        **report.situation,
        id=alert_id,
        revision=0,
        updated_at=at,
        report_ids=[report.id],
        call_ids=[report.call_id] if report.call_id else [],
        drops=int(bool(report.line and report.line.state == "dropped")),
        climb=Climb.starting(at, report.words),
    )
    return _changed(alert, _opening("opened", report))


def attributed(alert: Alert, person: Person, now: datetime, *, shared: bool) -> Alert:
    who = person.caller
    at = alert.caller if alert.caller.phone else who
    return _changed(
        alert,
        about=who.id,
        raised_under=None if shared else alert.about,
        caller=AlertCaller(
            id=who.id, phone=at.phone, extension=at.extension, display_name=person.name
        ),
        emergency_contacts=who.emergency_contacts,
        ladder=who.ladder,
        updated_at=now,
    )


def _additions(alert: Alert, report: Report) -> dict[str, Any]:
    words = f"{alert.words}\n{report.words}" if report.words else alert.words
    if len(words) > 2 * _WORDS_KEPT:
        words = f"{words[:_WORDS_KEPT]} … {words[-_WORDS_KEPT:]}"
    changes: dict[str, Any] = {
        "words": words,
        "report_ids": [*alert.report_ids, report.id],
        "call_ids": list(dict.fromkeys(filter(None, [*alert.call_ids, report.call_id]))),
        "snapshot": alert.snapshot | report.snapshot,
        "group": alert.group and report.group,
        "reviews": alert.reviews | report.reviews,
        "to_ring": list({each.id: each for each in alert.to_ring + report.to_ring}.values()),
    }
    if alert.details_at and report.details_at and report.details_at < alert.details_at:
        # A conversation keeps the record that it began with.
        turns = {k: v for k, v in report.snapshot.items() if k == "last_turns"}
        changes["snapshot"] = alert.snapshot | turns
    elif report.caller.id:
        changes |= {name: getattr(report, name) for name in ("caller", *_DETAILS)}
        changes["ladder"] = report.ladder or alert.ladder  # which may have been chosen by hand
    return changes


def _is_new_danger(alert: Alert, report: Report) -> bool:
    return not report.only_words and (
        alert.state == "resolved"
        or report.call_id != alert.call_id
        or LEVELS.index(report.level) > LEVELS.index(alert.level)
        or not set(report.kinds) <= set(alert.kinds)
        or not set(report.emergency_kinds) <= set(alert.emergency_kinds)
        or not report.cases.items() <= alert.cases.items()
        or (bool(report.to_ring) and alert.state == "acknowledged")
        or (report.insistent and alert.state == "acknowledged")
    )


def _is_ours_leaving(alert: Alert, report: Report) -> bool:
    """To its conversation, a call that has been put through seems to have dropped."""
    transferred = alert.line and alert.line.state == "transferred"
    return bool(transferred and report.call_id == alert.call_id and not report.by)


def _opening(event: Literal["opened", "reopened"], report: Report) -> Moment:
    detail = " ".join([report.level, *report.kinds])
    return Moment(at=report.created_at, event=event, by=report.by, detail=detail)


def _reopening(climb: Climb) -> dict[str, Any]:
    nobodys = dict.fromkeys(("acknowledged_by", "acknowledged_at", "resolved_by", "outcome"))
    return nobodys | {"state": "open", "climb": climb}


def _changed(alert: Alert, *moments: Moment, **changes: Any) -> Alert:
    alert = alert.model_copy(update=changes | {"revision": alert.revision + 1})
    news = [delivery for moment in moments for delivery in _telling(alert, moment)]
    deliveries = [
        each.ended("canceled") if each.due_at and _is_outdated(each, alert) else each
        for each in merged(alert.deliveries, news)
    ]
    alert.timeline, alert.deliveries = _ends([*alert.timeline, *moments]), _ends(deliveries)
    alert.due_at = min((each.due_at for each in alert.deliveries if each.due_at), default=None)
    return alert


def _telling(alert: Alert, moment: Moment) -> list[Delivery]:
    """The webhook hears of every event, and PagerDuty of what ends its incidents."""
    told = {_WEBHOOK: moment.at} if alert.webhook else {}
    if moment.event in ("acknowledged", "resolved"):
        for each in (e for e in alert.deliveries if e.channel == "pagerduty"):
            to = Recipient(channel="pagerduty", to=each.to, address=each.address)
            told.setdefault(to, moment.at)
            if each.purpose == "page" and each.state == "sending" and each.due_at:
                told[to] = max(told[to], each.due_at)  # so as not to overtake the trigger
    source = f"{alert.id} {moment.event} {moment.at}"
    return [
        Delivery.new(stable_id("delivery", f"{source} {to.address}"), moment.event, to, at)
        for to, at in told.items()
    ]


def _is_outdated(delivery: Delivery, alert: Alert) -> bool:
    if not alert.may_know(delivery):
        return True
    if delivery.purpose == "page":
        return alert.state != "open" or delivery.created_at < alert.climb.opened_at
    return delivery.purpose == "put_through" and alert.state == "resolved"


def _ends(entries: list[Entry]) -> list[Entry]:
    """An alert that nobody takes repeats for ever, and its record must not grow for ever."""
    if len(entries) <= 2 * _ENTRIES_KEPT:
        return entries
    return entries[:_ENTRIES_KEPT] + entries[-_ENTRIES_KEPT:]
