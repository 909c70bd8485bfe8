"""Finds the days that a text names: "in May 2023", "4月27号", "last week"."""

import re
from calendar import monthrange
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, timedelta
from functools import partial
from typing import NamedTuple

from memory.search.languages import LANGUAGES, Language

_UNITS = ("day", "week", "month", "year")


class Period(NamedTuple):
    first: date
    last: date


_Reader = Callable[[re.Match[str], date], Period]


def take_periods(folded: str, today: date) -> tuple[list[Period], str]:
    """The periods that a text names, and what is left of it without them."""
    periods = []
    for pattern, read in _RULES:
        for match in pattern.finditer(folded):
            with suppress(ValueError, OverflowError):  # there is no such day
                periods.append(read(match, today))
        folded = pattern.sub("\n", folded)
    return periods, folded


def _read_date(language: Language, match: re.Match[str], today: date) -> Period:
    parts = {name: text for name, text in match.groupdict().items() if text}
    if "unit" in parts:
        unit = _UNITS[_number(parts["unit"], language.units) - 1]
        return _ago(_number(parts["count"], language.numbers), unit, today)
    month = _number(parts.get("month") or parts.get("month_number", "0"), language.months)
    day = _number(parts.get("day", "0"), language.numbers)
    # With no year, it is the last time that the date came round.
    year = int(parts.get("year", today.year - ((month, day) > (today.month, today.day))))
    return _period(year, month, day)


def _read_phrase(count: int, unit: str, _: re.Match[str], today: date) -> Period:
    return _ago(count, unit, today)


def _number(text: str, names: list[str]) -> int:
    if text.isdecimal():
        return int(text)
    return next(number for number, name in enumerate(names, 1) if re.fullmatch(name, text))


def _ago(count: int, unit: str, today: date) -> Period:
    if unit == "day":
        return Period(today - timedelta(count), today - timedelta(count))
    if unit == "week":
        monday = today - timedelta(today.weekday(), weeks=count)
        return Period(monday, monday + timedelta(6))
    if unit == "month":
        years, month = divmod(today.month - 1 - count, 12)
        return _period(today.year + years, month + 1)
    return _period(today.year - count)


def _period(year: int, month: int = 0, day: int = 0) -> Period:
    last_month = month or 12
    last_day = day or monthrange(year, last_month)[1]
    return Period(date(year, month or 1, day or 1), date(year, last_month, last_day))


def _rules(language: Language) -> Iterator[tuple[re.Pattern[str], _Reader]]:
    number = "|".join([r"(?<!\d)\d\d?(?!\d)", *reversed(language.numbers)])  # longest first
    parts = {
        "year": r"(?:19|20)\d\d",
        "month": "|".join(language.months),
        "month_number": r"1[0-2]|0?[1-9]",
        "day": number,
        "count": number,
        "unit": "|".join(language.units),
    }
    groups = {name: f"(?P<{name}>{pattern})" for name, pattern in parts.items()}
    for pattern in language.dates:
        yield re.compile(pattern.format_map(groups)), partial(_read_date, language)
    for pattern, (count, unit) in language.ago.items():
        yield re.compile(pattern), partial(_read_phrase, count, unit)


_RULES = [rule for language in LANGUAGES for rule in _rules(language)]
