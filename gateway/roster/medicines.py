"""Reads one medicine from a cell. A wrong reading would remind somebody of a wrong dose."""

import re
from functools import cache
from itertools import groupby

from gateway.roster.cells import TIME, clock_time, day
from gateway.roster.vocabulary import meaning, words
from memory.callers import DAYS, Medication

_LONGEST = 1000  # characters
_WHEN = "\0"  # stands where a time or a weekday has been read
_PERIOD = re.compile(
    r"(?i)(?:\band |[(（,，] ?)?\b(?P<bound>from|until|to) (?P<day>\d{4}-\d\d-\d\d)[)）]?"
)
_AMOUNT = re.compile(r"(?<![A-Za-z\d])\d|[一两半][片粒颗]")
_BEFORE = r"\b(?:at|and|on|every)\b|[@,，、&和()（）\s]|每"
_BETWEEN = r"\b(?:daily|weekly|once a week|then|again|only|morning)\b|[./+及]|每[天日]"
_SCHEDULE = re.compile(rf"(?i)(?:{_BEFORE})*+\0(?:(?:{_BETWEEN}|{_BEFORE})*+\0)*")
_ANOTHER_MEDICINE = re.compile(
    r"(?i)\0\s*[,，、]\s*(?!(take|wait|stay|with|for|max)\b|每次|饭[前后])[^\W\d][^\0]*\d"
)

# Each of these would change the meaning of a time or a day that has been read.
_LOOSE_TIME = re.compile(
    r"(?i)(\bat|@) ?\d|\d:\d|[\d一两二三四五六七八九十]点|o.?clock|\b0\d[03]0\b"
    r"|\b\d\d? ?(and|or|to|[-&]) ?\0|([早中]|between ?)\0"
)
_LATE = re.compile(r"(?i)night|evening|bedtime|afternoon|\d ?pm|[夜晚]|睡前|下午")
_LONG_GAP = re.compile(
    r"(?i)\b(alt|alternat\w+|qod|fortnight\w*|bi-?weekly|month\w*|m/?w/?f|m-f|(48|72) hours)\b"
    r"|\bevery (other|second|third|\w+ (days|weeks))\b|隔[天日周]|每[\d两二三四]+[天日周]"
    r"|(周|星期)[一二三四五六日天]([、,，至到]?[一二三四五六日]|[次片粒])|礼拜|每月|工作日"
)
_WEEKLY = re.compile(r"(?i)(?<!for \d )(week|\bwk)|周|星期")
_EXCEPTION = re.compile(
    r"(?i)\b(except|excl\w*|skip|hold|omit|(?<!do )not|no|off|but|first|last|start\w*|from|until)\b"
    r"|\bdo not (take|give)|除(?![湿痰])|停|不[吃服用]"
)


def medication(text: str) -> Medication:
    """Such as "amlodipine 5 mg at 8am and 8:30pm on Mon, Thu until 2027-03-04"."""
    if len(text) > _LONGEST:
        raise ValueError("a medicine is too long; write a semicolon between medicines")
    period = {each["bound"].lower(): day(each["day"]) for each in _PERIOD.finditer(text)}
    text = _PERIOD.sub(" ", text.replace("：", ":"))
    times = list(TIME.finditer(text))
    weekdays = list(_weekdays().finditer(text))
    days = {name for each in weekdays for name in _days_in(each)}
    rest = _weekdays().sub(_WHEN, TIME.sub(_WHEN, text))
    if _is_a_time_unclear(text, times, rest):
        raise ValueError("a time is not clear; write 08:00 or 8am, and a gap as every 6 hours")
    qualified = _EXCEPTION.search(rest) if days else _WEEKLY.search(rest)
    if (times or days) and (qualified or _LONG_GAP.search(text) or _mingle(times, weekdays)):
        raise ValueError("its days are not clear; write those on which it is taken, as Mon, Thu")
    name, dose = _name_and_dose(rest)
    return Medication(
        name=name,
        dose=dose,
        times=sorted(set(map(clock_time, times))),
        days=[each for each in DAYS if each in days],
        start=period.get("from"),
        end=period.get("until") or period.get("to"),
    )


def _is_a_time_unclear(text: str, times: list[re.Match[str]], rest: str) -> bool:
    """Such as "9:00 at night", or 6h, which may be a time or a gap."""
    bare = [each for each in times if each["hour"] and not (each["half"] or each["part"])]
    early = [each["hour"] for each in bare if int(each["hour"]) < 12]
    is_24_hour = len(early) < len(bare)
    in_hours = any(each[0].lower().endswith("h") for each in times)
    return bool(
        in_hours or _LOOSE_TIME.search(rest) or (early and not is_24_hour and _LATE.search(text))
    )


def _mingle(times: list[re.Match[str]], days: list[re.Match[str]]) -> bool:
    """ "Mon 8am, Thu 6pm" is two doses a week, and not four."""
    return len(list(groupby(each.re for each in sorted(times + days, key=re.Match.start)))) > 2


def _name_and_dose(text: str) -> tuple[str, str | None]:
    before, *after = _SCHEDULE.split(text)
    if len(after) > 1 or _ANOTHER_MEDICINE.search(text):
        raise ValueError("write its times and days together, with a semicolon between medicines")
    before, rest = " ".join(before.split()), " ".join("".join(after).lstrip(" ,，、:)）").split())
    if before and not _AMOUNT.search(before):
        return before.strip(" ,，"), rest or None
    text = f"{before} {rest}".strip()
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
