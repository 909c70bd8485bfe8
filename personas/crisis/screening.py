"""What screening makes of some words. Findings only ever add up, so no layer can undo another."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum

from memory.call_log import Turn
from memory.person import Person
from personas.crisis.kinds import Kind
from personas.listening import is_worse


class Level(StrEnum):
    NONE = "none"
    CONCERN = "concern"
    EMERGENCY = "emergency"


class Grade(IntEnum):
    """A level, and what it rests on."""

    NONE = 0
    GUESS = 1  # a concern that only a model suspects
    CONCERN = 2
    SYMPTOM = 3  # an emergency, unless it is this caller's usual complaint
    EMERGENCY = 4


# People deny these and mean them, so staff look even at a guess.
_ALWAYS_REVIEWED = (Kind.SELF_HARM, Kind.ABUSE)


@dataclass(frozen=True)
class Screening:
    grades: Mapping[Kind, Grade] = field(default_factory=dict)

    def grade(self, kind: Kind) -> Grade:
        return self.grades.get(kind, Grade.NONE)

    @property
    def kinds(self) -> tuple[Kind, ...]:
        """The gravest first."""
        return tuple(sorted(filter(self.grade, self.grades), key=self.grade, reverse=True))

    @property
    def emergencies(self) -> tuple[Kind, ...]:
        return tuple(kind for kind in self.kinds if self.grade(kind) >= Grade.SYMPTOM)

    @property
    def concerns(self) -> tuple[Kind, ...]:
        return tuple(kind for kind in self.kinds if self.grade(kind) < Grade.SYMPTOM)

    @property
    def level(self) -> Level:
        if self.emergencies:
            return Level.EMERGENCY
        return Level.CONCERN if self else Level.NONE

    @property
    def beyond_guesses(self) -> "Screening":
        return Screening({k: grade for k, grade in self.grades.items() if grade > Grade.GUESS})

    @property
    def for_staff(self) -> "Screening":
        """What staff hear of, whatever the caller answers."""
        return self.beyond_guesses | Screening(
            {kind: self.grade(kind) for kind in _ALWAYS_REVIEWED}
        )

    def __bool__(self) -> bool:
        return any(self.grades.values())

    def __or__(self, other: "Screening") -> "Screening":
        kinds = self.kinds + other.kinds
        return Screening({kind: max(self.grade(kind), other.grade(kind)) for kind in kinds})

    def __sub__(self, other: "Screening") -> "Screening":
        """What this finds graver than the other does."""
        return Screening({k: grade for k, grade in self.grades.items() if grade > other.grade(k)})


def emergency(*kinds: Kind) -> Screening:
    return Screening(dict.fromkeys(kinds, Grade.EMERGENCY))


def as_usual_for(person: Person | None, text: str, found: Screening) -> Screening:
    """A chronic complaint is asked about, unless it is worse or comes with anything else."""
    usual = [each.kind for each in person.caller.chronic_complaints] if person else []
    match found.beyond_guesses.kinds:
        case [kind] if kind in usual and found.grade(kind) is Grade.SYMPTOM and not is_worse(text):
            return Screening({**found.grades, kind: Grade.CONCERN})
    return found


def mark(turn: Turn, found: Screening) -> Turn:
    turn.level, turn.kinds = found.level.value if found else None, tuple(map(str, found.kinds))
    return turn
