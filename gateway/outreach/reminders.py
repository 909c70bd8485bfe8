"""Gives each dose a record as it falls due, and reminds those who have asked to be."""

from datetime import datetime, timedelta

from gateway.outreach.agenda import Agenda, Conditions, Want
from gateway.outreach.attempts import next_step
from gateway.outreach.roll_call import raise_alarm
from memory.diary import DoseRecord, Reminder
from memory.person import Person
from personas.doses import LATE, doses_between, find_record, record_of
from personas.facts.record import MEDICATION, is_in_question

_LATE_AT_NIGHT = timedelta(minutes=30)  # they agreed to be rung at that time, and not hours after
_LOOK_AHEAD = timedelta(days=1)


def advance(person: Person, since: datetime, at: Conditions, agenda: Agenda) -> None:
    caller = person.caller
    if caller.is_scheduled:
        _open_doses(person, max(since, person.diary.status_since or since), at.now)
    for record in (each for each in person.diary.doses if each.reminder == "due"):
        record.reminder = _remind(person, record, at, agenda)
    if caller.is_scheduled and caller.remind_by:  # other doses are recorded at the daily check-in
        horizon = at.now + _LOOK_AHEAD
        ahead = doses_between(caller, caller.medications, at.now, horizon)
        agenda.wakes += [horizon, *(each.due_at for each in ahead if each.due_at > at.now)]


def _open_doses(person: Person, since: datetime, now: datetime) -> None:
    caller = person.caller
    lately = [m for past in person.past_medications if past.until > since for m in past.medications]
    for dose in doses_between(caller, [*lately, *caller.medications], since, now):
        listed = dose.medication in person.medications_at(dose.due_at)
        if listed and not caller.is_absent_on(caller.local(dose.due_at).date()):
            record_of(person, dose)


def _remind(person: Person, record: DoseRecord, at: Conditions, agenda: Agenda) -> Reminder:
    caller = person.caller
    if not (step := next_step(record.attempts, record.due_at)):
        return "due"
    if not _is_wanted(person, record, at):
        return "none"
    if is_in_question(MEDICATION, person):
        return "withheld"
    outcomes = [each.outcome for each in record.attempts]
    latest = LATE if at.allows(caller, at.now) else _LATE_AT_NIGHT
    if not step.ring or at.now - record.due_at > latest:
        if "silent" in outcomes and outcomes[-1] != "confirmed":
            raise_alarm(person, record.attempts, "silent")
        return "unheard" if record.attempts else "dropped"
    if step.at > at.now:
        agenda.wakes.append(step.at)
    elif caller.remind_by == "text":
        agenda.texts.append(record)
        return "sent"
    else:
        agenda.wants.append(Want("reminder", step.at, record.attempts))
    return "due"


def _is_wanted(person: Person, record: DoseRecord, at: Conditions) -> bool:
    caller = person.caller
    if not (caller.remind_by and caller.is_scheduled) or at.hindrance(caller):
        return False
    listed = doses_between(caller, caller.medications, record.due_at, record.due_at)
    here = not caller.is_absent_on(caller.local(at.now).date())
    return here and any(find_record(person, dose) is record for dose in listed)
