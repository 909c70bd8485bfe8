"""The roll call and doses as staff see them, and what staff may add."""

from collections import Counter
from datetime import date, datetime, timedelta
from typing import Any, Self

from pydantic import BaseModel, model_validator

from gateway.alerts.alert import OUTAGE
from gateway.outreach.agenda import Conditions
from gateway.outreach.entries import DoseAnswered, InTouch
from gateway.outreach.roll_call import excuse
from gateway.records.records import Records
from memory import filed_days
from memory.basics import Input, Name, now
from memory.callers import GONE, Handle, TimeOfDay
from memory.diary import CheckIn, Day, DoseRecord, DoseReport, State
from memory.dossier import Dossier
from memory.errors import BadInput, Conflict, NotFound
from memory.person import Card
from personas.doses import EARLY, doses_between, doses_due, record_of

_ORDER: tuple[State, ...] = ("unaccounted", "waiting", "away", "confirmed")
_LONGEST_PERIOD, _USUAL_PERIOD = timedelta(days=365), timedelta(days=29)
_CAN_BE_REPORTED = timedelta(days=1)


class RollQuery(BaseModel):
    day: date | None = None  # today, on each person's own clock
    state: State | None = None


class Period(BaseModel):
    start: date | None = None
    end: date | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if any(day and not 1970 < day.year < 9999 for day in (self.start, self.end)):
            raise ValueError("the year is out of range")
        return self

    def days(self, today: date) -> tuple[date, date]:
        """Both count. With neither given, it is the last 30 days."""
        end = self.end or today
        start = self.start or end - _USUAL_PERIOD
        if not timedelta() <= end - start <= _LONGEST_PERIOD:
            raise BadInput("start: it must be on or before the end, and within a year of it")
        return start, end


class Vouching(Input):
    by: Name | None = None


class NewDoseReport(Vouching):
    time: TimeOfDay
    name: Name | None = None  # every medicine at that time, if left out
    report: DoseReport


async def roll_call(records: Records, query: RollQuery) -> dict[str, Any]:
    settings, rows, unscheduled = records.settings, [], 0
    at = Conditions(now(), settings.calling_hours, settings.dial_countries)
    alerts = {alert.about: alert for alert in await records.desk.unresolved()}
    if outage := alerts.get(OUTAGE):
        alerts = {str(each.id): outage for each in outage.to_ring} | alerts
    async for cards in records.people.cards():
        filed = query.day and await filed_days.between(records.store, cards, query.day, query.day)
        for card, days in zip(cards, filed or [[]] * len(cards), strict=True):
            caller = card.caller
            unscheduled += bool(caller.phone) and not (caller.call_time or caller.status in GONE)
            day = query.day or caller.local(at.now).date()
            if check_in := _check_in(card, next(iter(days), None), day, at):
                alert = alerts.get(caller.id)
                rows.append(_row(card, day, check_in) | {"alert_id": alert and alert.id})
    rows.sort(key=lambda row: (_ORDER.index(row["state"]), row["due_at"], row["name"] or ""))
    counts = Counter(row["state"] for row in rows)
    return {
        "counts": {state: counts[state] for state in _ORDER},
        "without_call_time": unscheduled,
        "people": [row for row in rows if query.state in (None, row["state"])],
    }


async def vouch(records: Records, who: Handle, by: str) -> dict[str, Any]:
    async def edit(dossier: Dossier) -> dict[str, Any]:
        card, moment = dossier.person, now()
        if not card.caller.is_on_roll:
            raise Conflict("This caller is not on the roll call.", code="not_on_the_roll")
        await InTouch(proof="vouched", at=moment, by=by)(dossier)
        for day in reversed(card.diary.days):
            if day.check_in and day.check_in.state == "confirmed":
                return _row(card, day.date, day.check_in)
        raise Conflict("It is too early in their day for that to count.", code="too_early")

    return await records.people.edit(who, edit)


async def days_of(records: Records, who: Handle, period: Period) -> dict[str, Any]:
    person = await records.people.get(who)
    span = period.days(person.caller.local(now()).date())
    (days,) = await filed_days.between(records.store, [person], *span)
    return {"days": days[::-1]}


async def due_doses(records: Records, who: Handle | None) -> dict[str, Any]:
    moment = now()
    if who:
        return {"doses": _due(await records.people.get(who), moment)}
    doses = [
        dose async for cards in records.people.cards() for c in cards for dose in _due(c, moment)
    ]
    return {"doses": sorted(doses, key=lambda dose: dose["due_at"])}


async def report_dose(records: Records, who: Handle, new: NewDoseReport) -> dict[str, Any]:
    """Of the latest dose at that time of day."""

    async def edit(dossier: Dossier) -> list[DoseRecord]:
        card, moment = dossier.person, now()
        span = moment - _CAN_BE_REPORTED + EARLY, moment + EARLY
        doses = [
            dose
            for dose in doses_between(card.caller, card.caller.medications, *span)
            if dose.time == new.time and new.name in (None, dose.medication.name)
        ]
        if not doses:
            raise NotFound(f"No such dose has been due at {new.time} in the last day.")
        await DoseAnswered(answers=[(d, new.report) for d in doses], at=moment, by=new.by)(dossier)
        return [record_of(card, dose) for dose in doses]

    return {"doses": await records.people.edit(who, edit)}


def _check_in(card: Card, filed: Day | None, day: date, at: Conditions) -> CheckIn | None:
    """What is recorded for that day, or else what is expected of it."""
    caller, recorded = card.caller, filed or card.diary.find(day)
    is_today = day == caller.local(at.now).date()
    if is_today and not caller.is_on_roll:
        return None
    if recorded and recorded.check_in:
        return recorded.check_in
    if not is_today:
        return None
    due_at = caller.moment(day, str(caller.call_time))
    if due_at < (card.diary.on_roll_since or due_at):  # their first call is tomorrow
        due_at = caller.moment(day + timedelta(days=1), str(caller.call_time))
    expected = excuse(caller, day, at) or CheckIn(due_at=due_at)
    return expected.model_copy(update={"due_at": due_at, "settled_at": None})


def _row(card: Card, day: date, check_in: CheckIn) -> dict[str, Any]:
    caller = card.caller
    who = {"caller_id": caller.id, "name": caller.display_name}
    who |= {"phone": caller.phone, "extension": caller.extension}
    return who | {"date": day, "timezone": caller.timezone} | dict(check_in)


def _due(card: Card, moment: datetime) -> list[dict[str, Any]]:
    """The card is only a copy, so adding records to it stores nothing."""
    caller = card.caller
    if caller.status in GONE or caller.is_absent_on(caller.local(moment).date()):
        return []
    whose = {"caller_id": caller.id, "display_name": caller.display_name}
    return [whose | dict(record_of(card, dose)) for dose in doses_due(caller, moment)]
