"""Reads one cell. Each function raises ValueError, saying what to write instead."""

import re
import unicodedata
from contextlib import suppress
from datetime import date
from functools import cache
from time import strptime
from zoneinfo import available_timezones

from gateway.roster.vocabulary import meaning, words
from memory.text import normalised
from personas.languages import language_code

_LONGEST = 21_000  # characters, which is more than any field takes
_HALF = r"(?P<half>[ap])\.? ?m\b\.?"
_PART_OF_DAY = r"(?P<part>凌晨|早上|早晨|上午|中午|下午|傍晚|晚上|早|晚)"
TIME = re.compile(
    rf"{_PART_OF_DAY}? ?(?<![\d.:])(?P<hour>\d\d?)"
    rf"(?: ?[点时h](?![a-z])(?:(?P<after>\d\d?)分?|(?P<thirty>半)|整|钟)?"
    r"|:(?P<minute>\d\d)(?::00)?(?!\d)"
    rf"|(?:\.(?P<dotted>\d\d))?(?= ?[ap]\.? ?m\b))(?: ?{_HALF})?"
    r"|\b(?P<noon>(?:12 ?)?noon|midday)\b",
    re.IGNORECASE | re.ASCII,
)


def is_blank(text: str) -> bool:
    return text.lower() in words("blank")["words"]


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text[:_LONGEST]).strip().strip("\u200b\ufeff").strip()


def items(text: str) -> list[str]:
    return [each.strip() for each in re.split(r"[;；\n]", text) if each.strip()]


def time_of_day(text: str) -> str:
    text = normalised(text)
    if re.fullmatch(r"0[.,]\d+", text):  # a fraction of a day, as a spreadsheet keeps times
        minutes = round(float(text.replace(",", ".")) * 24 * 60)
        return f"{minutes // 60 % 24:02}:{minutes % 60:02}"
    text = re.sub(r"\A(\d\d?)\.(\d\d)\Z", r"\1:\2", text)
    if not (found := TIME.fullmatch(text)):
        raise ValueError("it is not clearly a time of day; write it as 09:00 or 9am")
    return clock_time(found)


def day(text: str) -> date:
    """3/4/2027 is refused, since it is March in one country and April in the next."""
    numbers = [int(each) for each in re.findall(r"\d{1,9}", normalised(text))]
    readings = set()
    if len(numbers) == 3 and re.fullmatch(r"[\d年月日/. -]+", normalised(text)):
        a, b, c = numbers
        for year, month, number in [(a, b, c), (c, a, b), (c, b, a)]:
            with suppress(ValueError, OverflowError):
                readings |= {date(year, month, number)} if 1990 < year < 2200 else set()
    for spelt in ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"):
        with suppress(ValueError):
            readings.add(date(*strptime(re.sub("[-,. ]+", " ", text), spelt)[:3]))
    if len(readings) != 1:
        raise ValueError("it is not clearly a date; write it as 2027-03-04")
    return readings.pop()


def consent(text: str) -> bool | date:
    if answer := meaning("yes_or_no", text):
        return answer == "yes"
    with suppress(ValueError):
        return day(text)
    raise ValueError("write yes, no, or the day on which they agreed, as 2027-03-04")


def language(text: str) -> str:
    return meaning("languages", text) or language_code(text)


def remind_by(text: str) -> str | None:
    if found := meaning("reminders", text):
        return None if found == "none" else found
    raise ValueError("use call, text or none")


def status(text: str) -> str:
    if found := meaning("statuses", text):
        return found
    raise ValueError(f"use one of {', '.join(words('statuses'))}")


def zone(text: str) -> str:
    if found := meaning("zones", text) or _zones().get(text.lower().replace(" ", "_")):
        return found
    raise ValueError("it is not clearly one time zone; use a name such as America/New_York")


def clock_time(found: re.Match[str]) -> str:
    if found["noon"]:
        return "12:00"
    hour, half, part = int(found["hour"]), (found["half"] or "").lower(), found["part"] or ""
    minute = (
        30 if found["thirty"] else int(found["minute"] or found["after"] or found["dotted"] or 0)
    )
    late = half == "p" or part in ("下午", "傍晚", "晚上", "晚") or (part == "中午" and hour < 3)
    if (
        minute > 59
        or hour > 23
        or (half and not 1 <= hour <= 12)
        or ("晚" in part and (hour == 12 or hour < 4))
    ):
        raise ValueError(f"{found[0].strip()!r} is not a time of day")
    if half or part == "凌晨" or (late and hour < 12):
        hour = hour % 12 + 12 * late
    return f"{hour:02}:{minute:02}"


@cache
def _zones() -> dict[str, str]:
    """By full name and by city. GMT and the like are left out, as they miss the clock changes."""
    names = sorted(each for each in available_timezones() if "/" in each and "Etc/" not in each)
    cities = {name.rpartition("/")[2].lower(): name for name in names if not name.startswith("US/")}
    return cities | {name.lower(): name for name in [*names, "UTC"]}
