"""Screening by the rules in the language packs. Every pack reads every text: callers mix languages.

Slips are mended and idioms struck out. Each sign that is left counts in full, unless one of the
pack's doubts fits the words round it. A long text is read in overlapping stretches, so the time
taken grows in step with its length, and no one search keeps other threads waiting.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

from memory.text import fold
from personas.crisis.kinds import Case, Kind
from personas.crisis.screening import Grade, Screening
from personas.crisis.stretches import stretches
from personas.languages import packs
from personas.pack import Crisis, Doubt

_REACH = 160  # characters either side of a sign that a doubt can see
_STRETCH = 4000


@dataclass(frozen=True)
class Sign:
    kind: Kind
    grade: Grade
    pattern: re.Pattern[str]


@dataclass(frozen=True)
class Sighting:
    sign: Sign
    context: str  # before«sign»after, with a clause to a line
    doubts: Sequence[Doubt]  # those that fit

    @property
    def grade(self) -> Grade:
        return min([self.sign.grade, *(Grade[doubt.leaves.upper()] for doubt in self.doubts)])


@dataclass(frozen=True)
class Rules:
    own: Mapping[str, Sequence[Sign]] = field(default_factory=dict)  # the operator's, by language

    def screen(self, text: str) -> Screening:
        grades: dict[Kind, Grade] = {}
        for seen in self.sightings(text):
            if seen.grade > grades.get(seen.sign.kind, Grade.NONE):
                grades[seen.sign.kind] = seen.grade
        return Screening(grades)

    def screen_after(self, previous: str, text: str) -> Screening:
        """What shows only when text is joined to the words before, as in "I can't ... breathe"."""
        # Recognisers end each fragment with a full stop, finished or not.
        start = re.sub(r"\W+$", "", previous[-_REACH:])
        joined = self.screen(f"{start} {text[:_REACH]}") if start else Screening()
        return joined - self.screen(start) if joined else joined

    def sightings(self, text: str) -> Iterator[Sighting]:
        for stretch, first, last in stretches(fold(text), _STRETCH, 3 * _REACH):
            # A sign too near a cut is left to the next stretch, which has its whole context.
            inside = range(
                0 if first else _REACH, 2 * _STRETCH if last else len(stretch) - 2 * _REACH
            )
            for code, pack in packs().items():
                if pack.understanding.script.search(stretch):
                    rules = pack.crisis
                    yield from _sight(rules, _signs(code), _mended(rules, stretch), inside)
                    yield from _sight(rules, self.own.get(code, ()), stretch, inside)


def screen(text: str) -> Screening:
    """By the packs' rules alone."""
    return Rules().screen(text)


def lone_complaint(text: str) -> Kind | None:
    """The kind of a bodily complaint that is all that the words say, such as "I feel dizzy"."""
    if len(text) > _REACH:
        return None
    folded = fold(text)
    complaints = (each for pack in packs().values() for each in pack.crisis.lone.items())
    return next((kind for kind, whole in complaints if whole.fullmatch(folded)), None)


def case_of(kind: Kind, text: str) -> Case | None:
    """Which sort of that kind the words tell of, if it is one that needs words of its own."""
    folded = fold(text[-_STRETCH:])
    for pack in packs().values():
        if cases := pack.crisis.cases.get(kind):
            mended = _mended(pack.crisis, folded)
            if found := next((name for name, cue in cases.items() if cue.search(mended)), None):
                return found
    return None


@cache
def _signs(language: str) -> list[Sign]:
    return [
        Sign(kind, Grade[grade.upper()], pattern)
        for kind, patterns in packs()[language].crisis.signs.items()
        for grade, pattern in patterns.items()
    ]


def _mended(rules: Crisis, text: str) -> str:
    for meant, heard in rules.slips.items():
        text = heard.sub(meant, text)
    return rules.idioms.sub(lambda idiom: "_" * len(idiom[0]), text)


def _sight(rules: Crisis, signs: Iterable[Sign], text: str, inside: range) -> Iterator[Sighting]:
    for sign in (each for each in signs if each.pattern.search(text)):
        found = (each for each in sign.pattern.finditer(text) if each.start() in inside)
        for context in dict.fromkeys(_in_context(rules, each) for each in found):
            yield Sighting(sign, context, [d for d in rules.doubts if d.fits(sign.kind, context)])


def _in_context(rules: Crisis, found: re.Match[str]) -> str:
    text, (start, end) = found.string, found.span()
    sides = text[max(start - _REACH, 0) : start], text[end : end + _REACH]
    before, after = (rules.new_clause.sub(r"\n\g<0>", side) for side in sides)
    return f"{before}«{found[0]}»{after}"
