"""The day that a sentence speaks of. Only plain wordings count, since a wrong date misleads."""

from contextlib import suppress
from datetime import date, timedelta

from memory.text import fold
from personas.pack import Calendar, Pack

_FURTHEST = 99  # days or weeks


def day_named(sentence: str, said_on: date, pack: Pack) -> date | None:
    calendar, folded = pack.remembering.calendar, fold(sentence)
    if calendar.habit.search(folded) or calendar.unclear.search(folded):
        return None
    if ahead := calendar.still_to_come.search(folded):
        folded = folded[ahead.start() :]  # what came before is how they heard of it
    days = _by_name(folded, calendar) or _by_count(folded, calendar)
    if days is None and (day := _by_month(folded, said_on, calendar)):
        return day
    if days is None:
        days = _by_weekday(folded, said_on, calendar)
    if days is None and calendar.weekend.search(folded) and not _is_past(folded, calendar):
        days = 6 - said_on.weekday()
    return None if days is None else said_on + timedelta(days)


def day_ahead(sentence: str, said_on: date, pack: Pack) -> date | None:
    """The day of something that has yet to happen, which may be later today."""
    calendar, folded = pack.remembering.calendar, fold(sentence)
    if calendar.called_off.search(folded):
        return None
    if day := day_named(sentence, said_on, pack):
        return day if day > said_on else None
    today = calendar.later_today.search(folded) and pack.talk.signs.events.search(folded)
    return said_on if today and not _is_past(folded, calendar) else None


def names_a_day(sentence: str, pack: Pack) -> bool:
    return without_day(sentence, pack) != sentence.strip()


def without_day(sentence: str, pack: Pack) -> str:
    """For saying it back later, when "tomorrow" would be wrong."""
    calendar = pack.remembering.calendar
    return calendar.spoken.sub(calendar.in_its_place, sentence).strip()


def _is_past(folded: str, calendar: Calendar) -> bool:
    return bool(calendar.past.search(folded)) and not calendar.still_to_come.search(folded)


def _by_name(folded: str, calendar: Calendar) -> int | None:
    return next((days for days, name in calendar.days.items() if name.search(folded)), None)


def _by_count(folded: str, calendar: Calendar) -> int | None:
    for unit, pattern in calendar.counted.items():
        if found := pattern.search(folded):
            number = found["number"]
            count = int(number[:3]) if number.isdecimal() else calendar.numbers.get(number)
            return count * unit if count and count <= _FURTHEST else None
    return None


def _by_month(folded: str, said_on: date, calendar: Calendar) -> date | None:
    """The next such date, or the last if the sentence is about the past."""
    for month, name in enumerate(calendar.months, 1):
        if found := calendar.day_of_month.search(name.sub("@", folded)):
            number, days = found["number"], []
            day = int(number[:3]) if number.isdecimal() else calendar.numbers.get(number, 0)
            for year in range(said_on.year - 1, said_on.year + 2):
                with suppress(ValueError):
                    days.append(date(year, month, day))
            if _is_past(folded, calendar):
                return max((each for each in days if each <= said_on), default=None)
            return min((each for each in days if each >= said_on), default=None)
    return None


def _by_weekday(folded: str, said_on: date, calendar: Calendar) -> int | None:
    for weekday, name in enumerate(calendar.weekdays):
        if found := name.search(folded):
            before, days = folded[: found.start()], weekday - said_on.weekday()
            weeks = {1: calendar.next_week, -1: calendar.last_week, 0: calendar.this_week}
            for shift, sign in weeks.items():
                if sign.search(before):
                    return days + 7 * shift
            if calendar.a_week_on.search(before):
                return days % 7 + 7
            return -(-days % 7 or 7) if _is_past(folded, calendar) else days % 7 or 7
    return None
