"""An alert, and a report that raises or adds to one. changes.py has the ways that it changes."""

from datetime import datetime
from typing import Any, Literal, Self, get_args

from pydantic import BaseModel, Field

from gateway.alerts.deliveries import Delivery, Event, Recipient
from memory.basics import Record, Timestamp, new_id, now, shorten, unset
from memory.callers import Contact, Handle
from memory.person import OpenAlert
from personas.crisis.kinds import Case, Kind
from personas.crisis.words import Danger
from personas.dialogue import AlertState
from personas.languages import DEFAULT_LANGUAGE

AlertLevel = Literal["concern", "welfare", "emergency"]
LineState = Literal["dropped", "restored", "lost", "transferred"]  # a dropped one is being rung

LEVELS: tuple[AlertLevel, ...] = get_args(AlertLevel)  # the mildest first
# Reviews of a wish not to be called, and of a long absence. Any other is of some key facts.
CALLS, ABSENCE = "calls", "absence"
OUTAGE = "outage"  # what an alert is about when the check-in calls themselves are failing
_LONGEST_CAUSE = 500


class AlertCaller(BaseModel):
    id: str | None
    phone: str | None
    display_name: str | None
    extension: str | None = Field(default=None, exclude_if=unset)

    @property
    def number(self) -> str:
        return f"{self.phone} x{self.extension}" if self.extension else self.phone or ""


class Line(BaseModel):
    """What became of a conversation that broke off."""

    state: LineState
    who: Handle
    at: Timestamp
    question: Danger | None = None  # that they have yet to answer
    page: str | None = None  # the responder's call that they were put through to

    @property
    def pending(self) -> bool:
        return self.state == "dropped" or self.question is not None


class Leg(BaseModel):
    """A phone call, as its carrier knows it."""

    carrier: str
    id: str


class Moment(BaseModel):
    at: Timestamp
    event: Event
    by: str | None = Field(default=None, exclude_if=unset)
    detail: str | None = Field(default=None, exclude_if=unset)


class Situation(BaseModel):
    level: AlertLevel
    kinds: list[Kind]
    emergency_kinds: list[Kind]  # the others are only concerns
    cases: dict[Kind, Case] = {}
    reviews: dict[str, Timestamp] = {}  # what the caller has asked staff to look at, and when
    words: str
    caller: AlertCaller
    call_id: str | None  # None if it was raised by hand
    about: str  # a person has one unresolved alert, and so does an anonymous conversation
    country: str
    emergency_contacts: list[Contact]
    snapshot: dict[str, Any]
    created_at: Timestamp
    line: Line | None = None
    leg: Leg | None = None
    ladder: str | None = None
    details_at: Timestamp | None = None  # when the caller's record, as shown here, was last changed
    group: Literal["anonymous"] | None = None
    to_ring: list[AlertCaller] = []  # by hand, in an outage
    test: bool = False
    webhook: bool = False  # one is set up, and must be told of each event

    @property
    def situation(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in Situation.model_fields}

    @property
    def language(self) -> str:
        """The caller's."""
        return str(self.snapshot.get("language", DEFAULT_LANGUAGE))


class Report(Situation):
    """One moment that staff must hear of."""

    id: str = Field(default_factory=lambda: new_id("report"))
    by: str | None = None  # whoever raised it by hand
    only_words: bool = False  # more from somebody in crisis, and no new danger
    insistent: bool = False  # they have called for help anew, whoever has taken the alert

    def without_person(self) -> "Report":
        """For somebody who needs help after their record has been erased."""
        caller = self.caller.model_copy(update={"id": None, "display_name": None})
        about = self.caller.phone or self.call_id or self.id
        blank = {"caller": caller, "about": about, "emergency_contacts": [], "snapshot": {}}
        return self.model_copy(update=blank | {"line": None})


class Climb(BaseModel):
    """Progress up the ladder since the alert was last opened. Every deadline follows from this."""

    opened_at: Timestamp
    since: Timestamp  # the ladder's clock, which a new danger in an untaken alert does not reset
    danger_at: Timestamp  # of the latest danger. A lapse opens the alert with none
    lapsed_by: str | None = None
    cause: str = ""  # the words that opened it
    steps: list[int] = []  # that have been taken
    repeats: int = 0
    climbed_at: Timestamp | None = None

    @classmethod
    def starting(cls, at: datetime, cause: str = "") -> Self:
        return cls(opened_at=at, since=at, danger_at=at, cause=shorten(cause, _LONGEST_CAUSE))


class Alert(Situation, Record):
    id: str
    state: AlertState = "open"
    updated_at: Timestamp  # paging does not count
    acknowledged_by: str | None = None
    acknowledged_at: Timestamp | None = None
    resolved_by: str | None = None
    outcome: str | None = None
    revision: int = 1
    report_ids: list[str]
    call_ids: list[str] = []
    drops: int = 0  # of the line
    raised_under: str | None = None  # the number, before we knew that it was this person's alone
    climb: Climb = Field(default_factory=lambda its: Climb.starting(its.get("created_at", now())))
    timeline: list[Moment] = []
    deliveries: list[Delivery] = []
    due_at: Timestamp | None = None  # of the next delivery

    @property
    def settled(self) -> bool:
        """Nothing is left to do."""
        return self.state == "resolved" and self.due_at is None

    @property
    def urgency(self) -> tuple[int, bool, datetime]:
        """Sorts the gravest first, then those outside any group, and then the oldest."""
        return -LEVELS.index(self.level), bool(self.group), self.created_at

    @property
    def hidden(self) -> bool:
        """From family and from any bot, since the abuser may be one or be listening."""
        return Kind.ABUSE in self.kinds

    @property
    def has_concerns(self) -> bool:
        """Which are for staff alone."""
        return bool(set(self.kinds) - set(self.emergency_kinds) or self.reviews)

    @property
    def family(self) -> list[Contact]:
        """The contacts who may be told."""
        return [] if self.hidden else [c for c in self.emergency_contacts if not c.do_not_notify]

    def may_know(self, recipient: Recipient) -> bool:
        return not recipient.family or any(c.phone == recipient.address for c in self.family)

    @property
    def for_a_bot(self) -> OpenAlert | None:
        if self.state == "resolved" or self.hidden:
            return None
        return OpenAlert(level=self.level, kinds=list(self.kinds), created_at=self.created_at)

    def outranks(self, other: "Alert") -> bool:
        """The blank left by an erasure gives way, since the person may be restored."""
        return self.revision > other.revision and bool(self.about)

    def follow_up(self, *, id: str, line: Line, unanswered: list[Kind], words: str) -> Report:
        """A report from outside any conversation."""
        news = {"line": line, "words": words, "created_at": now()}
        if unanswered:
            news |= {"level": "emergency", "kinds": unanswered, "emergency_kinds": unanswered}
        return Report(**self.situation | news, id=id, only_words=not unanswered)

    def concerns(self) -> Report | None:
        """Those of its kinds that are only concerns, as a report of their own."""
        kinds = [kind for kind in self.kinds if kind not in self.emergency_kinds]
        alone = {"level": "concern", "kinds": kinds, "emergency_kinds": [], "cases": {}}
        fresh = {"line": None, "leg": None, "created_at": now()}
        any_left = self.has_concerns and self.level != "concern"
        return Report(**self.situation | alone | fresh) if any_left else None

    def erased(self, now: datetime) -> Self:
        """A blank to stand in for it on screens."""
        nothing = ("kinds", "emergency_kinds", "emergency_contacts", "timeline", "deliveries")
        blank: dict[str, object] = {
            "state": "resolved",
            "outcome": "The caller's record was erased.",
            "resolved_by": "Kinline",
            "caller": AlertCaller(id=None, phone=None, display_name=None),
            "climb": Climb.starting(now),
            "updated_at": now,
            "revision": self.revision + 1,
            **dict.fromkeys(("words", "about", "raised_under"), ""),
            **dict.fromkeys(("line", "leg", "due_at")),
            **{name: [] for name in nothing},
            **{name: {} for name in ("snapshot", "cases", "reviews")},
        }
        return self.model_copy(update=blank)
