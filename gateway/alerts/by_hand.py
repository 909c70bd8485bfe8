"""Alerts that staff or another system raise, and tests of the ladder."""

from typing import Self

from pydantic import AliasChoices, Field, model_validator

from gateway.alerts.alert import Alert, AlertLevel
from gateway.alerts.reports import report_outside_a_call
from gateway.records.records import Records
from memory.basics import Input, Name, Text, new_id, stable_id
from memory.callers import Handle
from memory.errors import StoreDown, UnknownCaller
from memory.person import Person
from memory.phones import country_of
from memory.store import within
from personas.bot import Scene
from personas.crisis.kinds import Kind
from personas.crisis.screening import Grade, Screening, emergency

_LOOK_UP_SECONDS = 1


class NewAlert(Input):
    caller: Name | None = Field(default=None, validation_alias=AliasChoices("caller", "phone"))
    level: AlertLevel = "emergency"
    kinds: list[Kind] = []
    words: Text
    by: Name | None = None
    test: bool = False
    ladder: Name | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.test and self.caller:
            raise ValueError("a test has no caller, so that no family is frightened")
        return self


async def raise_by_hand(records: Records, new: NewAlert, idempotency_key: str | None) -> Alert:
    records.plans.check_ladder(new.ladder)
    who = records.who(new.caller) if new.caller else Handle()
    person, settings = await _find(records, who), records.settings
    who = person.caller.reached_at(who) if person else who
    country = country_of(who.phone) or settings.region
    scene = Scene("voice", records.cast.language_for(person), country, person=person)
    found = Screening(dict.fromkeys(new.kinds, Grade.CONCERN))
    if new.level == "emergency":
        found = emergency(*new.kinds or [Kind.HELP])

    report_id = stable_id("report", idempotency_key) if idempotency_key else new_id("report")
    if earlier := next((a for a in records.desk.recent() if report_id in a.report_ids), None):
        return earlier
    report = report_outside_a_call(report_id, who, scene, found, new.words, new.level)
    report.by, report.test = new.by, new.test
    report.ladder, report.insistent = new.ladder or report.ladder, True
    alert = records.desk.known(await records.desk.report(report) or "")
    assert alert
    return alert


async def _find(records: Records, who: Handle) -> Person | None:
    try:
        async with within(_LOOK_UP_SECONDS):
            person = await records.people.find(who)
    except StoreDown:
        return records.standby.find(who)
    if who.id and not person:
        raise UnknownCaller
    return person
