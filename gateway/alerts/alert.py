"""An alert, and the ways in which it changes. Each change returns a new one."""

from datetime import datetime
from typing import Any, Literal, Self, get_args

from pydantic import BaseModel, Field

from memory.basics import Record, Timestamp, new_id, now
from memory.callers import Contact, Handle
from memory.errors import Conflict
from memory.person import OpenAlert, Person
from personas.countries import services
from personas.crisis.words import Danger
from personas.dialogue import AlertState
from personas.languages import Case, Kind

AlertLevel = Literal["concern", "welfare", "emergency"]
LineState = Literal["dropped", "restored", "lost"]  # only a dropped one is being rung back

_LEVELS: tuple[AlertLevel, ...] = get_args(AlertLevel)  # the mildest first
_WORDS_KEPT = 10_000  # characters at each end; the transcript has the rest
_ACTIONS: dict[AlertLevel, str] = {
    "concern": "Ring them today and ask how they are.",
    "welfare": "Ring them, then their contacts. If nobody can reach them, arrange a visit.",
    "emergency": "Speak to them now. If they need care or cannot be reached, call {ambulance}.",
}
_ABUSE_WARNING = "Talk to them alone, and do not contact family. If they are unsafe, call {police}."


class AlertCaller(BaseModel):
    id: str | None
    phone: str | None
    display_name: str | None


class Line(BaseModel):
    """What became of a conversation that broke off."""

    state: LineState
    who: Handle
    at: Timestamp
    question: Danger | None = None  # that they have yet to answer

    @property
    def pending(self) -> bool:
        return self.state == "dropped" or self.question is not None


class Situation(BaseModel):
    level: AlertLevel
    kinds: list[Kind]
    emergency_kinds: list[Kind]  # the others are only concerns
    cases: dict[Kind, Case] = {}
    words: str
    caller: AlertCaller
    call_id: str
    about: str  # a person has one unresolved alert, and so does an anonymous conversation
    country: str
    emergency_contacts: list[Contact]
    snapshot: dict[str, Any]
    created_at: Timestamp
    line: Line | None = None


class Report(Situation):
    """One moment in a conversation that staff must hear of."""

    id: str = Field(default_factory=lambda: new_id("report"))
    only_words: bool = False  # more from somebody in crisis, and no new danger
    insistent: bool = False  # they have called for help anew, whoever has taken the alert

    def without_person(self) -> "Report":
        """For somebody who needs help after their record has been erased."""
        caller = AlertCaller(id=None, phone=self.caller.phone, display_name=None)
        about = self.caller.phone or self.call_id
        blank = {"caller": caller, "about": about, "emergency_contacts": [], "snapshot": {}}
        return self.model_copy(update=blank | {"line": None})


class Alert(Situation, Record):
    id: str
    state: AlertState = "open"
    updated_at: Timestamp
    acknowledged_by: str | None = None
    acknowledged_at: Timestamp | None = None
    resolved_by: str | None = None
    outcome: str | None = None
    revision: int = 1
    report_ids: list[str]
    call_ids: list[str] = []
    drops: int = 0  # of the line
    raised_under: str | None = None  # the number, before we knew that it was this person's alone

    @property
    def urgency(self) -> tuple[int, datetime]:
        """Sorts the gravest first, and then the oldest."""
        return -_LEVELS.index(self.level), self.created_at

    @property
    def for_a_bot(self) -> OpenAlert | None:
        """A bot never hears of abuse, since the abuser may be listening."""
        if self.state == "resolved" or Kind.ABUSE in self.kinds:
            return None
        return OpenAlert(level=self.level, kinds=list(self.kinds), created_at=self.created_at)

    def outranks(self, other: "Alert") -> bool:
        """The blank left by an erasure gives way, since the person may be restored."""
        return self.revision > other.revision and bool(self.about)

    def public(self) -> dict[str, Any]:
        inner = {
            "about",
            "emergency_kinds",
            "report_ids",
            "call_ids",
            "raised_under",
            "drops",
            "cases",
        }
        return self.model_dump(mode="json", exclude=inner) | {
            "line": self.line and self.line.state,
            "suggested_action": self._suggested_action(),
        }

    def follow_up(self, *, id: str, line: Line, unanswered: list[Kind], words: str) -> Report:
        """A report from outside any conversation."""
        situation = {name: getattr(self, name) for name in Situation.model_fields}
        news = {"line": line, "words": words, "created_at": now()}
        if unanswered:
            news |= {"level": "emergency", "kinds": unanswered, "emergency_kinds": unanswered}
        return Report(**situation | news, id=id, only_words=not unanswered)

    def _suggested_action(self) -> str:
        local = services(self.country)
        action = _ACTIONS[self.level].format(ambulance=local.ambulance or "the emergency services")
        if Kind.ABUSE in self.kinds:
            return f"{_ABUSE_WARNING.format(police=local.police or 'the police')} {action}"
        return action

    def acknowledged(self, by: str, now: datetime) -> Self:
        if self.state == "open":
            return self._changed(now, state="acknowledged", acknowledged_by=by, acknowledged_at=now)
        if self.state == "resolved":
            raise Conflict("This alert has been resolved.", code="already_resolved")
        if self.acknowledged_by != by:
            raise Conflict(f"{self.acknowledged_by} has taken this alert.", code="already_taken")
        return self

    def resolved(self, outcome: str, by: str, now: datetime) -> Self:
        if self.state != "resolved":
            return self._changed(now, state="resolved", outcome=outcome, resolved_by=by)
        if (self.outcome, self.resolved_by) != (outcome, by):
            raise Conflict(f"{self.resolved_by} has resolved this alert.", code="already_resolved")
        return self

    def attributed(self, person: Person, now: datetime, *, shared: bool) -> Self:
        who = person.caller
        caller = AlertCaller(
            id=who.id, phone=self.caller.phone or who.phone, display_name=person.name
        )
        return self._changed(
            now,
            about=who.id,
            raised_under=None if shared else self.about,
            caller=caller,
            emergency_contacts=who.emergency_contacts,
        )

    def erased(self, now: datetime) -> Self:
        return self._changed(
            now,
            state="resolved",
            outcome="The caller's record was erased.",
            resolved_by="Kinline",
            caller=AlertCaller(id=None, phone=None, display_name=None),
            **dict.fromkeys(("words", "about", "raised_under"), ""),
            line=None,
            **{name: [] for name in ("kinds", "emergency_kinds", "emergency_contacts")},
            snapshot={},
            cases={},
        )

    def _changed(self, now: datetime, **changes: Any) -> Self:
        return self.model_copy(update=changes | {"updated_at": now, "revision": self.revision + 1})


def with_report(alert: Alert | None, alert_id: str, report: Report) -> Alert:
    """Add a report's words. Any new danger opens the alert again, even if it had been taken."""
    if alert is None:
        situation = {name: getattr(report, name) for name in Situation.model_fields}
        return Alert(
            **situation,
            id=alert_id,
            updated_at=report.created_at,
            report_ids=[report.id],
            call_ids=[report.call_id],
            drops=int(bool(report.line and report.line.state == "dropped")),
        )
    if report.id in alert.report_ids:
        return alert
    words = f"{alert.words}\n{report.words}" if report.words else alert.words
    if len(words) > 2 * _WORDS_KEPT:
        words = f"{words[:_WORDS_KEPT]} … {words[-_WORDS_KEPT:]}"
    changes: dict[str, Any] = {
        "words": words,
        "report_ids": [*alert.report_ids, report.id],
        "call_ids": list(dict.fromkeys([*alert.call_ids, report.call_id])),
        "snapshot": alert.snapshot | report.snapshot,
    }
    if report.emergency_kinds and _is_new_danger(alert, report):
        changes["drops"] = 0
    if line := report.line:
        drops = changes.get("drops", alert.drops) + (line.state == "dropped")
        changes |= {"line": line, "drops": drops}
        changes |= {"call_id": report.call_id} if line.state == "restored" else {}
    elif alert.line and report.emergency_kinds and report.call_id not in alert.call_ids:
        changes["line"] = None  # a new conversation has overtaken it
    if report.caller.id:
        changes |= {"caller": report.caller, "emergency_contacts": report.emergency_contacts}
    if _is_new_danger(alert, report):
        changes |= {
            "state": "open",
            "acknowledged_by": None,
            "acknowledged_at": None,
            "call_id": report.call_id,
            "level": max(alert.level, report.level, key=_LEVELS.index),
            "kinds": list(dict.fromkeys(alert.kinds + report.kinds)),
            "emergency_kinds": list(dict.fromkeys(alert.emergency_kinds + report.emergency_kinds)),
            "cases": alert.cases | report.cases,
        }
    return alert._changed(report.created_at, **changes)


def _is_new_danger(alert: Alert, report: Report) -> bool:
    return not report.only_words and (
        alert.state == "resolved"
        or report.call_id != alert.call_id
        or _LEVELS.index(report.level) > _LEVELS.index(alert.level)
        or not set(report.kinds) <= set(alert.kinds)
        or not set(report.emergency_kinds) <= set(alert.emergency_kinds)
        or not report.cases.items() <= alert.cases.items()
        or (report.insistent and alert.state == "acknowledged")
    )
