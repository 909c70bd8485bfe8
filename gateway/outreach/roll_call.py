"""The roll call: each day, each person ends as confirmed, away or unaccounted for."""

from datetime import date, datetime, timedelta

from gateway.outreach.agenda import HINDRANCES, Agenda, Conditions, Want
from gateway.outreach.attempts import next_step
from memory.basics import stable_id
from memory.callers import ABSENT, Caller
from memory.diary import Attempt, CheckIn, Notice, Proof
from memory.person import Card

DAY_BEGINS = "05:00"  # a word in the small hours says nothing of how they got through the night
_OVERNIGHT = timedelta(minutes=30)  # how late a call may be, and still be made on the next day
_DAY = timedelta(days=1)


def advance(card: Card, since: datetime, at: Conditions, agenda: Agenda) -> None:
    """`since` is when it was last advanced."""
    caller, diary = card.caller, card.diary
    today = caller.local(at.now).date()
    if caller.is_on_roll:
        agenda.wakes.append(_open_days(card, caller.local(since).date(), at.now))
    for day in diary.days:
        if (check_in := day.check_in) and (check_in.state == "waiting" or day.date == today):
            _reconsider(card, check_in, day.date, at)
            if check_in.state == "waiting":
                _chase(card, check_in, day.date, at, agenda)
    if caller.status in ("away", "hospital", "deceased") and not _is_home(caller, today):
        _stand_down(card, caller.status, None, at.now)


def confirm(card: Card, proof: Proof, at: datetime, by: str | None) -> None:
    caller, diary = card.caller, card.diary
    if not (caller.is_on_roll and caller.call_time):
        return
    today = caller.local(at).date()
    if begun := at >= caller.moment(today, min(DAY_BEGINS, caller.call_time)):
        day = diary.day(today)
        day.check_in = day.check_in or CheckIn(due_at=caller.moment(today, caller.call_time))
    current = today if begun else today - _DAY
    for day in diary.days:
        check_in = day.check_in if day.date <= today else None
        unsettled = ("waiting", "away", "unaccounted") if day.date == current else ("waiting",)
        if check_in and check_in.state in unsettled:
            check_in.settle("confirmed", proof, at)
            check_in.vouched_by = by
    if not _has_been_missed_since(card, at):  # a spooled proof may come hours late
        _stand_down(card, proof, by, at)


def excuse(caller: Caller, day: date, at: Conditions) -> CheckIn | None:
    """The day's check-in, if they are not to be rung at all."""
    check_in = CheckIn(due_at=at.now)
    if caller.is_absent_on(day) or not caller.is_on_roll:
        check_in.settle("away", caller.status if caller.status != "active" else "paused", at.now)
    elif reason := at.hindrance(caller):
        check_in.settle("unaccounted", reason, at.now)
    return None if check_in.state == "waiting" else check_in


def raise_alarm(
    card: Card, attempts: list[Attempt], reason: str | None, day: str = "", *, missed: bool = False
) -> None:
    """Once, though the same calls were made for a check-in and for several doses."""
    diary, last = card.diary, day if missed else attempts[-1].call_id
    notice = Notice(
        id=stable_id("report", f"{card.caller.id} {last} {diary.status_since}"),
        kind="not_rung" if missed else "unreached",
        attempts=attempts,
        reason=reason,
    )
    if notice.id not in diary.chasing:
        diary.owed.append(notice)
        diary.chasing = [*diary.chasing[-99:], notice.id]


def _open_days(card: Card, day: date, now: datetime) -> datetime:
    """Returns when the next is due."""
    caller, diary = card.caller, card.diary
    while (due_at := caller.moment(day, str(caller.call_time))) <= now:
        if due_at >= (diary.on_roll_since or due_at) and not diary.day(day).check_in:
            diary.day(day).check_in = CheckIn(due_at=due_at)
        day += _DAY
    return due_at


def _reconsider(card: Card, check_in: CheckIn, day: date, at: Conditions) -> None:
    """Staff may have changed their record since."""
    excused = excuse(card.caller, day, at)
    if check_in.state == "confirmed":
        return
    if excused and (check_in.state == "waiting" or excused.reason in ("away", "hospital")):
        if (check_in.state, check_in.reason) != (excused.state, excused.reason):
            check_in.settle(excused.state, excused.reason, at.now)
    elif (
        not excused and check_in.reason in (*ABSENT, *HINDRANCES) and at.allows(card.caller, at.now)
    ):
        check_in.settle("waiting", None, None)


def _chase(card: Card, check_in: CheckIn, day: date, at: Conditions, agenda: Agenda) -> None:
    caller, attempts = card.caller, check_in.attempts
    if not (step := next_step(attempts, check_in.due_at)):
        return None
    if step.at > at.now:
        return agenda.wakes.append(step.at)
    if not (step.ring and (at.allows(caller, step.at) or not attempts)):
        return _give_up(card, check_in, day, at.now, missed=False)
    stale = day != caller.local(at.now).date() and at.now - step.at > _OVERNIGHT
    if at.allows(caller, at.now) and not stale:
        return agenda.wants.append(Want("check_in", step.at, attempts))
    silent = any(each.outcome == "silent" for each in attempts)  # which is news of them, not of us
    return _give_up(card, check_in, day, at.now, missed=not silent)


def _give_up(card: Card, check_in: CheckIn, day: date, now: datetime, *, missed: bool) -> None:
    """`missed` means that we were down, or had no line free, until it was too late to ring."""
    outcomes = [each.outcome for each in check_in.attempts]
    reason = "our_failure" if missed else "silent" if "silent" in outcomes else outcomes[-1]
    check_in.settle("unaccounted", reason, now)
    raise_alarm(card, check_in.attempts, reason, str(day), missed=missed)


def _stand_down(card: Card, reason: str, by: str | None, at: datetime) -> None:
    diary = card.diary
    if diary.chasing:
        found = stable_id("report", f"{diary.chasing[-1]} {at}")
        diary.owed = [each for each in diary.owed if each.id not in diary.chasing]
        diary.owed.append(
            Notice(id=found, kind="found", reason=reason, by=by, ends=diary.chasing, at=at)
        )
        diary.chasing = []


def _has_been_missed_since(card: Card, moment: datetime) -> bool:
    diary = card.diary
    days = (each.due_at for each in diary.check_ins if each.state == "unaccounted")
    calls = (each.at for dose in diary.doses for each in dose.attempts if each.outcome == "silent")
    return any(each > moment for each in (*days, *calls))


def _is_home(caller: Caller, today: date) -> bool:
    return caller.status != "deceased" and not caller.is_absent_on(today)
