"""Whether somebody may be rung. It is asked at the moment of dialling."""

from collections.abc import Collection
from datetime import datetime, time

from memory.callers import Caller
from memory.errors import Conflict
from memory.phones import country_of

Hours = tuple[time, time]


def may_reach(number: str, countries: Collection[str]) -> bool:
    """With none listed, every country is allowed."""
    return not countries or country_of(number) in countries


def check_country(number: str, allowed: Collection[str]) -> None:
    if not may_reach(number, allowed):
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
            f"It is {local:%H:%M} for this caller, outside calling hours ({written(hours)}). "
            "Call later, or set urgent.",
            code="outside_calling_hours",
        )


def is_within(hours: Hours, local: time) -> bool:
    """Equal times mean the whole day."""
    start, end = hours
    return start <= local < end if start < end else local >= start or local < end


def written(hours: Hours) -> str:
    return "-".join(f"{each:%H:%M}" for each in hours)
