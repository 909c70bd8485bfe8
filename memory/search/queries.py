"""Reads from a query what it is about, and whose words and which days it asks for."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date

from memory.search.dates import Period, take_periods
from memory.search.languages import Detail, cue, details
from memory.search.terms import plain, terms

_FIRST_PERSON, _ASSISTANT_SAID = cue("first_person"), cue("assistant_said")


@dataclass(frozen=True, slots=True)
class Query:
    terms: list[str]
    date_terms: set[str]  # those of the terms that only name a date
    name_terms: set[str]  # or only a speaker
    periods: list[Period]
    speakers: list[str]  # in the order in which it names them
    role: str | None
    asks: Detail
    is_blank: bool  # nothing but punctuation or emoji


def read_query(text: str, today: date, speakers: Collection[str]) -> Query:
    folded = plain(text)
    periods, undated = take_periods(folded, today)
    named, topic = _take_speakers(undated, speakers)
    found, without_dates = terms(folded), set(terms(undated))
    return Query(
        terms=list(dict.fromkeys(found)),
        date_terms=set(found) - without_dates,
        name_terms=without_dates.difference(terms(topic)),
        periods=periods,
        speakers=named,
        role=_role(folded),
        asks=details("asks", folded),
        is_blank=not folded,
    )


def _take_speakers(folded: str, speakers: Collection[str]) -> tuple[list[str], str]:
    """People seldom say their own names, so a name tells whose turn to find, not what it holds."""
    names = {part: each for each in sorted(speakers) for part in plain(each).split() if terms(part)}
    if not names:
        return [], folded
    choices = "|".join(sorted(names, key=len, reverse=True))
    pattern = re.compile(rf"(?<![a-z\d])(?:{choices})(?![a-z\d])")
    named = dict.fromkeys(names[part] for part in pattern.findall(folded))
    return list(named), pattern.sub("\n", folded)


def _role(folded: str) -> str | None:
    if _ASSISTANT_SAID.search(folded):
        return "assistant"
    return "caller" if _FIRST_PERSON.search(folded) else None
