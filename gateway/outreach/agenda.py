"""What the programme's rules are given, and what they hand back."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime

from gateway.outreach.permission import Hours, is_within, may_reach
from memory.call import Errand
from memory.callers import Caller, Handle
from memory.diary import Attempt, Day, DoseRecord

HINDRANCES = ("opted_out", "no_consent", "no_timezone", "no_number", "country_not_allowed")


@dataclass(frozen=True)
class Conditions:
    now: datetime
    hours: Hours
    countries: Collection[str]  # none means all

    def allows(self, caller: Caller, moment: datetime) -> bool:
        return is_within(self.hours, caller.local(moment).time())

    def numbers(self, caller: Caller) -> list[Handle]:
        return [each for each in caller.numbers if self.reaches(str(each.phone))]

    def reaches(self, number: str) -> bool:
        return may_reach(number, self.countries)

    def hindrance(self, caller: Caller) -> str | None:
        """Why they cannot be rung or texted on a schedule, if they cannot."""
        met = (
            not caller.do_not_call,
            caller.consent,
            caller.timezone,
            caller.phone,
            self.numbers(caller),
        )
        return next((name for name, it in zip(HINDRANCES, met, strict=True) if not it), None)


@dataclass(frozen=True)
class Want:
    """A reason to ring now."""

    errand: Errand
    due_at: datetime
    attempts: list[Attempt]  # the diary's own list, to which the call is added


@dataclass
class Agenda:
    wants: list[Want] = field(default_factory=list)
    texts: list[DoseRecord] = field(default_factory=list)  # to remind them of
    note: Day | None = None  # to tell their family of
    wakes: list[datetime] = field(default_factory=list)
