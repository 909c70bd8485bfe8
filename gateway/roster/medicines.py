"""Reads one medicine from a cell. A wrong reading would remind somebody of a wrong dose."""

import re
from functools import cache

from gateway.roster.cells import TIME, clock_time, day
from gateway.roster.vocabulary import meaning, words
from memory.callers import DAYS, Medication

_WHEN = "\0"  # stands where a time or a weekday has been read
_PERIOD = re.compile(r"(?i)\b(?P<bound>from|until) (?P<day>\d{4}-\d\d-\d\d)")
_AMOUNT = re.compile(r"(?<![A-Za-z\d])\d|[一两半][片粒颗]")
_LINK = r"\b(?:at|and|on|every|daily)\b|[@,，、&/和()（）\s]|每天|每日|每"
_SCHEDULE = re.compile(rf"(?i)(?:\b(?:at|and|on)\b|[@,，、&和()（）\s]|每)*+\0(?:(?:{_LINK})*+\0)*")
_LOOSE_TIME = re.compile(r"(?i)(\bat|@) ?\d|\d:\d|[\d一两二三四五六七八九十]点|o.?clock")
_HOURS = re.compile(r"(?i)\d ?h(?![a-z\d])")
_ANOTHER_MEDICINE = re.compile(r"\0\s*[,，、]\s*[^\W\d][^\0]*\d")
_EXCEPTION = re.compile(r"(?i)\b(except|not|other|alternate|fortnight\w*|month\w*)\b|[除隔]|每月")
_WEEKLY = re.compile(r"(?i)\bweek(ly|days?|ends?)\b|\b(a|per|every|each)( \d)? weeks?\b|每周")


def medication(text: str) -> Medication:
    """Such as "amlodipine 5 mg at 8am and 8:30pm on Mon, Thu until 2027-03-04"."""
    if _HOURS.search(text):
        raise ValueError("h is not clear; write a time as 08:00, and a gap as every 6 hours")
    period = {each["bound"].lower(): day(each["day"]) for each in _PERIOD.finditer(text)}
    text = _PERIOD.sub(" ", text.replace("：", ":"))
    times = {clock_time(each) for each in TIME.finditer(text)}
    days = {name for each in _weekdays().finditer(text) for name in _days_in(each)}
    name, dose = _name_and_dose(_weekdays().sub(_WHEN, TIME.sub(_WHEN, text)))
    rest = f"{name} {dose or ''}"
    if ((times or days) and _EXCEPTION.search(rest)) or (
        times and not days and _WEEKLY.search(rest)
    ):
        raise ValueError("its days are not clear; write those on which it is taken, as Mon, Thu")
    return Medication(
        name=name,
        dose=dose,
        times=sorted(times),
        days=[each for each in DAYS if each in days],
        start=period.get("from"),
        end=period.get("until"),
    )


def _name_and_dose(text: str) -> tuple[str, str | None]:
    before, *after = _SCHEDULE.split(text)
    if len(after) > 1 or _ANOTHER_MEDICINE.search(text):
        raise ValueError("write its times and days together, with a semicolon between medicines")
    text = " ".join([*before.split(), *"".join(after).lstrip(" ,，、)）").split()])
    if _LOOSE_TIME.search(text):
        raise ValueError("a time is not clear; write it as 08:00 or 8am")
    amount = _AMOUNT.search(text)
    name, dose = (text[: amount.start()], text[amount.start() :]) if amount else (text, "")
    if not (name.strip() or dose):
        raise ValueError("a medicine has no name; put a semicolon only between medicines")
    return name.strip(" ,，") or dose, (name.strip() and dose) or None


def _days_in(found: re.Match[str]) -> list[str]:
    """One weekday, or a range such as Fri-Mon."""
    ends = (meaning("days", each) for each in (found["first"], found["last"] or found["first"]))
    first, last = map(list[str | None](DAYS).index, ends)
    return [DAYS[(first + step) % 7] for step in range((last - first) % 7 + 1)]


@cache
def _weekdays() -> re.Pattern[str]:
    known = (word for name, its in words("days").items() for word in (name, *its))
    names = "|".join(sorted(known, key=len, reverse=True))
    through = r" ?(?:[-–~至到]|to|through) ?"
    return re.compile(
        rf"(?i)(?<![a-z])(?P<first>{names})s?(?:{through}(?P<last>{names})s?)?(?![a-z])"
    )
