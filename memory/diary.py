"""One person's part in the programme, day by day: their check-in, and each of their doses."""

import datetime as dt
from collections.abc import Iterator
from typing import Literal

from pydantic import BaseModel

from memory.basics import Timestamp
from memory.callers import TimeOfDay

Outcome = Literal[
    "confirmed", "no_answer", "voicemail", "screening", "silent", "someone_else", "our_failure"
]
State = Literal["waiting", "confirmed", "away", "unaccounted"]
Proof = Literal["answered", "called_in", "chat", "text", "vouched"]
DoseReport = Literal["taken", "taking_now", "not_taken", "does_not_remember", "unknown"]
Reminder = Literal["none", "due", "heard", "sent", "unheard", "dropped", "withheld"]


class Attempt(BaseModel):
    """Stored before it is dialled."""

    call_id: str
    at: Timestamp
    number: str
    outcome: Outcome | None = None  # until the call is over


class CheckIn(BaseModel):
    due_at: Timestamp
    state: State = "waiting"
    reason: str | None = None  # why they are away or unaccounted for, or what confirmed them
    settled_at: Timestamp | None = None
    vouched_by: str | None = None
    attempts: list[Attempt] = []

    def settle(self, state: State, reason: str | None, at: dt.datetime | None) -> None:
        self.state, self.reason, self.settled_at = state, reason, at


class DoseRecord(BaseModel):
    name: str
    dose: str | None
    time: TimeOfDay
    due_at: Timestamp
    report: DoseReport = "unknown"  # what they said, which is all that anybody knows
    reported_at: Timestamp | None = None
    reported_by: str | None = None  # if not by the caller
    twice: bool = False
    reminder: Reminder = "none"
    attempts: list[Attempt] = []


class Day(BaseModel):
    date: dt.date
    check_in: CheckIn | None = None
    doses: list[DoseRecord] = []
    family_told: bool = False


class Notice(BaseModel):
    """What the alert desk must be told. It is kept until it has been."""

    id: str
    kind: Literal["unreached", "not_rung", "found", "review"]
    attempts: list[Attempt] = []
    reason: str | None = None
    by: str | None = None
    ends: list[str] = []  # the notices that a `found` puts an end to
    at: Timestamp | None = None  # when they were found


class Diary(BaseModel):
    days: list[Day] = []  # the latest few, oldest first. The rest are filed
    on_roll_since: Timestamp | None = None
    status_since: Timestamp | None = None
    reviewed_at: Timestamp | None = None
    seen_until: Timestamp | None = None  # the scheduler has recorded all that fell due by then
    wake_at: Timestamp | None = None  # when it must next look
    owed: list[Notice] = []
    chasing: list[str] = []  # notices that they are unaccounted for, until they are found

    def find(self, date: dt.date) -> Day | None:
        return next((day for day in self.days if day.date == date), None)

    def day(self, date: dt.date) -> Day:
        if not (day := self.find(date)):
            self.days = sorted([*self.days, day := Day(date=date)], key=lambda each: each.date)
        return day

    @property
    def check_ins(self) -> list[CheckIn]:
        return [day.check_in for day in self.days if day.check_in]

    @property
    def doses(self) -> list[DoseRecord]:
        return [dose for day in self.days for dose in day.doses]

    def attempts_under_way(self) -> Iterator[Attempt]:
        """One call may be listed under a check-in and several doses."""
        lists = [each.attempts for each in self.check_ins] + [each.attempts for each in self.doses]
        return (each for attempts in lists for each in attempts if each.outcome is None)
