"""The day that a sentence speaks of. Only plain wordings count, since a wrong date misleads."""

from datetime import date, timedelta

from memory.text import fold
from personas.languages import Calendar, Pack

_FURTHEST = 99  # days or weeks


def day_named(sentence: str, said_on: date, pack: Pack) -> date | None:
    calendar, folded = pack.remembering.calendar, fold(sentence)
    if calendar.habit.search(folded):
        return None
    days = _by_name(folded, calendar) or _by_count(folded, calendar)
    if days is None:
        days = _by_weekday(folded, said_on, calendar)
    return None if days is None else said_on + timedelta(days)


def without_day(sentence: str, pack: Pack) -> str:
    """For saying it back later, when "tomorrow" would be wrong."""
    return pack.remembering.calendar.spoken.sub("", sentence).strip()


def _by_name(folded: str, calendar: Calendar) -> int | None:
    return next((days for days, name in calendar.days.items() if name.search(folded)), None)


def _by_count(folded: str, calendar: Calendar) -> int | None:
    for unit, pattern in calendar.counted.items():
        if found := pattern.search(folded):
            number = found["number"]
            count = int(number[:3]) if number.isdecimal() else calendar.numbers.get(number)
            return count * unit if count and count <= _FURTHEST else None
    return None


def _by_weekday(folded: str, said_on: date, calendar: Calendar) -> int | None:
    for weekday, name in enumerate(calendar.weekdays):
        if found := name.search(folded):
            before, days = folded[: found.start()], weekday - said_on.weekday()
            weeks = {1: calendar.next_week, -1: calendar.last_week, 0: calendar.this_week}
            for shift, sign in weeks.items():
                if sign.search(before):
                    return days + 7 * shift
            return -(-days % 7 or 7) if calendar.past.search(folded) else days % 7 or 7
    return None
