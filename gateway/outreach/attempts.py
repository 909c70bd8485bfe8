"""When to ring again, and what became of a call."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from memory.call import Call
from memory.callers import Handle
from memory.diary import Attempt, Outcome

APART = timedelta(minutes=10)
_MOST = 3  # and one more, straight after a silent pickup
_RINGS_OUT = timedelta(minutes=3)  # with no word from the carrier


class Step(NamedTuple):
    at: datetime
    ring: bool  # or else give up


def next_step(attempts: Sequence[Attempt], due_at: datetime) -> Step | None:
    """None while a call is under way."""
    if not attempts:
        return Step(due_at, ring=True)
    last = attempts[-1]
    if last.outcome is None:
        return None
    if any(each.outcome == "silent" for each in attempts[:-1]):
        return Step(last.at, ring=False)
    if last.outcome == "silent":  # they may have knocked the phone off the hook
        return Step(last.at, ring=True)
    return Step(last.at + APART, ring=len(attempts) < _MOST)


def next_number(attempts: Sequence[Attempt], numbers: Sequence[Handle]) -> Handle:
    addresses = [each.address for each in numbers]
    if not attempts or (last := attempts[-1]).number not in addresses:
        return numbers[0]
    return numbers[(addresses.index(last.number) + (last.outcome != "silent")) % len(numbers)]


def outcome_of(attempt: Attempt, call: Call | None, now: datetime) -> Outcome | None:
    """None if it is too soon to say. Once there is media, only the conversation can say."""
    if call and call.answered_at:
        if not (call.ended_at or call.wrapped_up):
            return None
        if call.answered_by == "silent" and call.machine_suspected:
            return "voicemail"  # one whose words we could not make out
        return "confirmed" if call.answered_by == "person" else call.answered_by or "our_failure"
    if call and call.over:
        return "no_answer" if call.status in ("busy", "no-answer", "canceled") else "our_failure"
    if now - attempt.at < _RINGS_OUT:
        return None
    return "no_answer" if call and call.status == "ringing" else "our_failure"
