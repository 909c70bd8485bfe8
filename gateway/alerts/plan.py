"""The escalation plan: who the responders are, who is on call when, and the ladders."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Annotated, Literal, Self, get_args
from zoneinfo import ZoneInfo

from pydantic import Field, StrictInt, model_validator

from gateway.alerts.alert import AlertLevel
from gateway.alerts.deliveries import Channel
from memory.basics import Input, Name
from memory.callers import DAYS, Day, Mailbox, TimeOfDay, Zone
from personas.languages import Language

Role = Literal["on_call", "backup", "staff", "contacts", "everyone", "pagerduty"]
Way = Literal["call", "sms", "email"]
Seconds = Annotated[StrictInt, Field(ge=0, le=86_400)]

DEFAULT_LADDER = "default"


class Responder(Input):
    name: Name
    phone: Name | None = None
    extension: Name | None = None
    email: Mailbox | None = None
    language: Language | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not (self.phone or self.email):
            raise ValueError(f"{self.name} needs a phone or an email")
        if self.name in get_args(Role):
            raise ValueError(f"{self.name} is the name of a role, so use another")
        return self


class Hours(Input):
    """They may run past midnight. Equal times mean a whole day."""

    start: TimeOfDay = "00:00"
    end: TimeOfDay = "00:00"

    def begun_on(self, local: datetime) -> Day | None:
        """The day on which they began, if this moment is within them."""
        time, overnight = f"{local:%H:%M}", self.end <= self.start
        if self.start <= time and (overnight or time < self.end):
            return DAYS[local.weekday()]
        return DAYS[local.weekday() - 1] if overnight and time < self.end else None


class Shift(Hours):
    days: list[Day] = Field(default=list(DAYS), min_length=1)
    on_call: Name
    backup: Name | None = None


class Step(Input):
    after_seconds: Seconds
    to: list[Name] = Field(min_length=1, max_length=100)  # roles, and responders by name
    by: list[Way] = Field(default=list(get_args(Way)), min_length=1)
    at_once_without: Literal["screen", "rota", "contacts"] | None = None


class Ladder(Input):
    steps: list[Step] = Field(min_length=1, max_length=20)
    repeat_seconds: Annotated[Seconds, Field(ge=10)] = 300  # the last step, until somebody takes it

    @model_validator(mode="after")
    def _check(self) -> Self:
        times = [step.after_seconds for step in self.steps]
        if times != sorted(times):
            raise ValueError("after_seconds counts from the alert, so it cannot fall")
        return self


_USUAL: dict[AlertLevel, Ladder] = {
    "emergency": Ladder(
        steps=[
            Step(after_seconds=60, to=["on_call", "pagerduty"], at_once_without="screen"),
            Step(after_seconds=180, to=["backup", "contacts"], at_once_without="rota"),
            Step(after_seconds=300, to=["everyone"]),
        ]
    ),
    "welfare": Ladder(
        steps=[
            Step(after_seconds=0, to=["contacts"]),
            Step(after_seconds=600, to=["contacts"]),
            Step(after_seconds=1200, to=["on_call", "pagerduty"], at_once_without="contacts"),
            Step(after_seconds=1800, to=["on_call", "backup"]),
            Step(after_seconds=2400, to=["everyone"]),
        ]
    ),
    "concern": Ladder(
        steps=[
            Step(after_seconds=4 * 3600, to=["on_call", "pagerduty"], by=["sms", "email"]),
            Step(after_seconds=5 * 3600, to=["on_call", "backup"]),
        ],
        repeat_seconds=2 * 3600,
    ),
}


class Plan(Input):
    timezone: Zone | None = None
    responders: list[Responder] = Field(default=[], max_length=50)
    rota: list[Shift] = Field(default=[], max_length=200)  # the first shift that fits counts
    ladders: dict[Name, dict[AlertLevel, Ladder]] = Field(default={}, max_length=1000)
    resolve_within_seconds: Annotated[Seconds, Field(ge=10)] = 900
    daytime: Hours = Hours(start="08:00", end="20:00")

    @model_validator(mode="after")
    def _check(self) -> Self:
        names = [each.name for each in self.responders]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f"responders: there are two called {twice}")
        if self.rota and not self.timezone:
            raise ValueError("timezone: a rota needs one, such as America/New_York")
        for field, name, roles in self._mentions():
            if name not in (known := [*names, *roles]):
                raise ValueError(f"{field}: there is no {name!r}; use one of {', '.join(known)}")
        return self

    def ladder(self, name: str | None, level: AlertLevel) -> Ladder:
        """Whatever a ladder leaves out comes from the default, and that from the usual ones."""
        own, default = (self.ladders.get(each or "", {}) for each in (name, DEFAULT_LADDER))
        return own.get(level) or default.get(level) or _USUAL[level]

    def local(self, moment: datetime) -> datetime:
        return moment.astimezone(ZoneInfo(self.timezone) if self.timezone else None)

    def shift_at(self, local: datetime) -> Shift | None:
        return next((shift for shift in self.rota if shift.begun_on(local) in shift.days), None)

    def gaps(self, channels: frozenset[Channel]) -> Iterator[str]:
        """What could leave an alert with nobody to take it."""
        if not (self.responders or "pagerduty" in channels):
            yield "There are no responders, so alerts reach only screens and callers' own contacts."
        elif self.responders and (uncovered := self._first_uncovered()):
            yield f"Nobody is on call on {uncovered:%A at %H:%M}, so all responders are paged then."
        if "call" not in channels:
            yield "No carrier is set up, so nobody can be rung or texted about an alert."
        if "email" not in channels and any(each.email for each in self.responders):
            yield "No mail server is set up, so nobody can be e-mailed about an alert."

    def _first_uncovered(self) -> datetime | None:
        """A gap starts where the week does, or where a shift ends."""
        monday = datetime.fromisoformat("2024-01-01")
        ends = sorted({"00:00", *(shift.end for shift in self.rota)})
        days = (monday + timedelta(number) for number in range(len(DAYS)))
        moments = (datetime.fromisoformat(f"{day:%Y-%m-%d} {end}") for day in days for end in ends)
        return next((moment for moment in moments if not self.shift_at(moment)), None)

    def _mentions(self) -> Iterator[tuple[str, str, tuple[str, ...]]]:
        """Each name that is used, with its field and the roles that may stand there."""
        for index, shift in enumerate(self.rota):
            for field in ("on_call", "backup"):
                if name := getattr(shift, field):
                    yield f"rota.{index}.{field}", name, ()
        for ladder, levels in self.ladders.items():
            for level, its in levels.items():
                for index, step in enumerate(its.steps):
                    for name in step.to:
                        yield f"ladders.{ladder}.{level}.steps.{index}.to", name, get_args(Role)


class NewPlan(Plan):
    """An empty file or body must not pass for a wish to page nobody."""

    responders: list[Responder] = Field(max_length=50)
