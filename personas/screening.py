"""Crisis screening by rules.

Every pack's rules run on every text, since callers mix languages. A sign counts unless its own
clause denies it, supposes it, or puts it long ago or in a story. Only a fixed stretch either
side of a sign is looked at, so the time taken grows in step with the length of the text.
"""

import re
from dataclasses import dataclass
from enum import StrEnum

from memory.text import fold
from personas.languages import Crisis, Kind, packs

_REACH = 60  # characters


class Level(StrEnum):
    NONE = "none"
    CONCERN = "concern"
    EMERGENCY = "emergency"


@dataclass(frozen=True)
class Screening:
    emergencies: tuple[Kind, ...] = ()
    concerns: tuple[Kind, ...] = ()

    @property
    def level(self) -> Level:
        if self.emergencies:
            return Level.EMERGENCY
        return Level.CONCERN if self.concerns else Level.NONE

    @property
    def kinds(self) -> tuple[Kind, ...]:
        """The gravest first."""
        return self.emergencies + self.concerns

    def __bool__(self) -> bool:
        return bool(self.kinds)

    def __or__(self, other: "Screening") -> "Screening":
        emergencies = tuple(dict.fromkeys(self.emergencies + other.emergencies))
        concerns = dict.fromkeys(self.concerns + other.concerns)
        return Screening(emergencies, tuple(kind for kind in concerns if kind not in emergencies))

    def __sub__(self, other: "Screening") -> "Screening":
        """What this finds that the other does not, at the same level or worse."""
        return Screening(
            tuple(kind for kind in self.emergencies if kind not in other.emergencies),
            tuple(kind for kind in self.concerns if kind not in other.kinds),
        )


def screen(text: str) -> Screening:
    folded, found = fold(text), Screening()
    for pack in packs().values():
        if pack.understanding.script.search(folded):
            found |= _apply(pack.crisis, folded)
    return found


def screen_after(previous: str, text: str) -> Screening:
    """What shows only when text is joined to the words before it, as in "I can't ... breathe"."""
    # Recognisers end each fragment with a full stop, finished or not.
    start = re.sub(r"\W+$", "", previous[-4 * _REACH :])
    joined = screen(f"{start} {text[: 4 * _REACH]}") if start else Screening()
    return joined - screen(start) if joined else joined


def _apply(rules: Crisis, text: str) -> Screening:
    text = rules.idioms.sub("_", text)
    emergencies, concerns = [], []
    for kind, signs in rules.signs.items():
        grave = {_weigh(rules, sign) for sign in signs.emergency.finditer(text)}
        if Level.EMERGENCY in grave:
            emergencies.append(kind)
        elif Level.CONCERN in grave or any(
            _weigh(rules, sign) is not Level.NONE for sign in signs.concern.finditer(text)
        ):
            concerns.append(kind)
    return Screening(tuple(emergencies), tuple(concerns))


def _weigh(rules: Crisis, sign: re.Match[str]) -> Level:
    """The most that a sign can mean, given the clause that it stands in."""
    text, (start, end) = sign.string, sign.span()
    *lead_in, before = rules.new_clause.split(text[max(start - _REACH, 0) : start])
    clause = before + sign[0] + rules.new_clause.split(text[end : end + _REACH])[0]
    if rules.denied.search(f"{before}|{sign[0]}") or rules.supposed.search(before):
        return Level.NONE
    # "Years ago, I fell" is one thought, whatever the comma says.
    if rules.distant.search(clause) or (lead_in and rules.distant.fullmatch(lead_in[-1])):
        return Level.NONE
    return Level.CONCERN if rules.earlier.search(clause) else Level.EMERGENCY
