"""Whether somebody may be rung. It is asked at the moment of dialling."""

from collections.abc import Collection
from datetime import datetime, time

from memory.basics import now
from memory.callers import Caller, Enrolment
from memory.errors import BadInput, Conflict
from memory.phones import country_of, zone_of

Hours = tuple[time, time]


def check_country(number: str, allowed: Collection[str]) -> None:
    """With none listed, every country is allowed."""
    if allowed and country_of(number) not in allowed:
        raise Conflict(
            f"{number} is not in {', '.join(allowed)}, the countries that may be dialled.",
            code="country_not_allowed",
        )


def check_willing(caller: Caller) -> None:
    if caller.status in ("withdrawn", "deceased"):
        raise Conflict(f"This caller's status is {caller.status}.", code=caller.status)
    if caller.do_not_call:
        raise Conflict(
            "This caller has asked not to be called. If they agree, clear do_not_call.",
            code="opted_out",
        )


def check_calling_hours(caller: Caller, hours: Hours, moment: datetime) -> None:
    """They bind only those whose time zone is known."""
    local = caller.local(moment).time()
    if caller.timezone and not is_within(hours, local):
        raise Conflict(
            f"It is {local:%H:%M} for this caller, outside calling hours ({_written(hours)}). "
            "Call later, or set urgent.",
            code="outside_calling_hours",
        )


def check_schedule(new: Enrolment, caller: Caller | None, phone: str | None, hours: Hours) -> None:
    """A schedule needs a time zone, so one is filled in if their number tells it."""
    times = {"call_time": new.call_time, "family_note.at": new.family_note and new.family_note.at}
    for field, at in times.items():
        if at and not is_within(hours, time.fromisoformat(at)):
            raise BadInput(f"{field}: {at} is outside calling hours ({_written(hours)})")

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


def is_within(hours: Hours, local: time) -> bool:
    """Equal times mean the whole day."""
    start, end = hours
    return start <= local < end if start < end else local >= start or local < end


def _written(hours: Hours) -> str:
    return "-".join(f"{each:%H:%M}" for each in hours)
