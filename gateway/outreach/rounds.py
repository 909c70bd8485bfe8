"""All that the programme does for one person. State and the time go in, and an agenda comes out."""

from collections.abc import Mapping
from datetime import datetime, timedelta

from gateway.outreach import reminders, roll_call
from gateway.outreach.agenda import Agenda, Conditions
from gateway.outreach.attempts import APART, next_number, outcome_of
from memory.basics import stable_id
from memory.call import Call
from memory.callers import ABSENT, Enrolment, Handle
from memory.diary import Attempt, Notice
from memory.person import Person

_FURTHEST_BACK = timedelta(days=31)  # that days are accounted for, after a long stop
_WHILE_RINGING = timedelta(minutes=1)  # in case the end of a call is never reported
_REVIEW_AFTER = timedelta(days=7)
_NOTE_LAPSES = timedelta(hours=2)


def settle_attempts(person: Person, calls: Mapping[str, Call], now: datetime) -> list[Attempt]:
    """Returns those that have just come to something."""
    settled = {}
    for attempt in list(person.diary.attempts_under_way()):
        call = calls.get(attempt.call_id)
        attempt.outcome = outcome_of(attempt, call, now)
        if attempt.outcome:
            settled[attempt.call_id] = attempt
        if attempt.outcome == "confirmed":  # whether or not the conversation could say so itself
            roll_call.confirm(person, "answered", (call and call.answered_at) or now, None)
    return list(settled.values())


def advance(person: Person, at: Conditions) -> Agenda:
    """It changes the diary, and sets when it must next be called."""
    diary, agenda = person.diary, Agenda()
    since = max(min(diary.seen_until or at.now, at.now), at.now - _FURTHEST_BACK)
    roll_call.advance(person, since, at, agenda)
    reminders.advance(person, since, at, agenda)
    _mind_absence(person, at.now, agenda)
    _mind_family(person, at, agenda)
    if any(diary.attempts_under_way()):
        agenda.wants = []
        agenda.wakes.append(at.now + _WHILE_RINGING)
    if agenda.wants or diary.owed:  # in case the queue or the desk loses it
        agenda.wakes.append(at.now + (_WHILE_RINGING if diary.owed else APART))
    diary.seen_until = at.now if person.caller.is_scheduled else None
    diary.wake_at = min(agenda.wakes, default=None)
    return agenda


def number_to_ring(person: Person, agenda: Agenda, at: Conditions) -> Handle:
    return next_number(agenda.wants[0].attempts, at.numbers(person.caller))


def note_attempt(person: Person, agenda: Agenda, call: Call) -> None:
    """One call serves every reason that there is to ring."""
    for want in agenda.wants:
        want.attempts.append(
            Attempt(call_id=call.id, at=call.created_at, number=str(call.who.address))
        )
    person.diary.wake_at = min([*agenda.wakes, call.created_at + _WHILE_RINGING])


def _mind_absence(person: Person, now: datetime, agenda: Agenda) -> None:
    caller, diary = person.caller, person.diary
    if caller.status not in ABSENT:
        return
    if caller.away_until:
        if (back := caller.moment(caller.away_until, "00:00")) > now:
            agenda.wakes.append(back)
        else:
            person.enrol(Enrolment(status="active"), now)
            return
    open_ended = caller.status == "away" and not caller.away_until
    if caller.is_scheduled and (caller.status == "hospital" or open_ended):
        known = max(
            filter(None, [diary.status_since, diary.reviewed_at]), default=caller.created_at
        )
        if now - known >= _REVIEW_AFTER:
            diary.reviewed_at = known = now
            review = stable_id("report", f"{caller.id} review {now}")
            diary.owed.append(Notice(id=review, kind="review", reason=caller.status))
        agenda.wakes.append(known + _REVIEW_AFTER)


def _mind_family(person: Person, at: Conditions, agenda: Agenda) -> None:
    caller, note = person.caller, person.caller.family_note
    if not (note and caller.is_on_roll) or at.hindrance(caller):
        return None
    today = caller.local(at.now).date()
    due_at, day = caller.moment(today, note.at), person.diary.find(today)
    if due_at > at.now:
        return agenda.wakes.append(due_at)
    agenda.wakes.append(caller.moment(today + timedelta(days=1), note.at))
    settled_at = day.check_in.settled_at if day and day.check_in else None
    if day and settled_at and not (day.family_told or caller.is_absent_on(today)):
        day.family_told = True
        timely = at.now - max(due_at, settled_at) < _NOTE_LAPSES and at.allows(caller, at.now)
        agenda.note = day if timely else None
    return None
