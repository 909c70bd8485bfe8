"""The record of one call or chat. calls.py stores it."""

from typing import Literal

from memory.basics import Record, Timestamp
from memory.call_log import Channel, Direction
from memory.callers import Handle

Status = Literal[
    "queued", "ringing", "in-progress", "completed", "busy", "no-answer", "failed", "canceled"
]

AnsweredBy = Literal["person", "voicemail", "screening", "silent", "someone_else"]
Errand = Literal["check_in", "reminder"]

TRIAL = "browser"  # the carrier of a call that staff make to try Kinline out
UNDER_WAY: tuple[Status, ...] = ("queued", "ringing", "in-progress")


class Call(Record):
    id: str
    channel: Channel
    direction: Direction
    who: Handle
    status: Status
    created_at: Timestamp
    answered_at: Timestamp | None = None
    ended_at: Timestamp | None = None
    carrier: str | None = None
    carrier_call_id: str | None = None
    purpose: str | None = None
    greeting: str | None = None
    errand: Errand | None = None  # if the scheduler placed it
    by_text: bool = False  # which a phone can send by itself, so it shows nobody to be there
    answered_by: AnsweredBy | None = None
    machine_suspected: bool = False  # by the carrier, which is wrong about one time in ten
    prompt_context: str = ""
    context_missing: bool = False  # the store was down, so it went ahead without
    error: str | None = None
    request: str | None = None  # a digest of the request that placed it
    summary: str | None = None  # only where there is no caller's log to hold it
    wait_learnt_ms: int = 0  # how much longer, or shorter, their pauses showed the wait should be
    late_turns: int = 0  # that came from a spool, so that a wrap-up under way can tell
    wrapped_up: bool = False

    @property
    def over(self) -> bool:
        return self.status not in UNDER_WAY

    @property
    def can_ring_back(self) -> bool:
        return self.channel == "voice" and bool(self.who.phone)

    @property
    def duration_seconds(self) -> int | None:
        if self.answered_at and self.ended_at:
            return round((self.ended_at - self.answered_at).total_seconds())
        return None

    @property
    def receipt(self) -> dict[str, str]:
        return {"call_id": self.id, "status": self.status, "direction": self.direction}

    def suspect_a_machine(self) -> None:
        self.machine_suspected = True

    def advance(self, status: Status) -> None:
        """Reports come late and out of order, so a status never moves backwards."""
        if self.over:
            return
        if status not in UNDER_WAY or UNDER_WAY.index(status) > UNDER_WAY.index(self.status):
            self.status = status
