"""Checks the times and dates in an enrolment, and fills in the time zone that they need."""

from datetime import time

from gateway.outreach.permission import Hours, is_within, written
from memory.basics import now
from memory.callers import Caller, Enrolment
from memory.errors import BadInput
from memory.phones import zone_of


def complete_schedule(
    new: Enrolment, caller: Caller | None, phone: str | None, hours: Hours
) -> None:
    times = {"call_time": new.call_time, "family_note.at": new.family_note and new.family_note.at}
    for field, at in times.items():
        if at and not is_within(hours, time.fromisoformat(at)):
            raise BadInput(f"{field}: {at} is outside calling hours ({written(hours)})")

    active = "status" in new.model_fields_set and new.status == "active"
    if active and new.away_until and new.away_until > now().date():
        raise BadInput("away_until: their status is active, so change that or leave this out")

    for field, day in {"away_from": new.away_from, "away_until": new.away_until}.items():
        is_new = day != getattr(caller, field, None)
        stale = field == "away_until" and "status" not in new.model_fields_set
        if day and is_new and ((day - now().date()).days > 366 or (stale and day < now().date())):
            raise BadInput(f"{field}: {day} is not within the coming year")

    def will_be(field: str) -> object:
        return getattr(new if field in new.model_fields_set or not caller else caller, field)

    if (will_be("call_time") or will_be("remind_by")) and not will_be("timezone"):
        if not (zone := zone_of(phone)):
            raise BadInput("timezone: a schedule needs one, and the number does not tell it")
        new.timezone = zone
