"""The shape of a pack's talk.toml, where the fields are explained."""

from pydantic import Field

from memory.basics import Input
from personas.patterns import Pattern

Wordings = list[str]


class Signs(Input):
    sense: Pattern
    okay: Pattern
    agree: Pattern
    refuse: Pattern
    private: Pattern
    denial: Pattern
    tag: Pattern
    unsure: Pattern
    so_so: Pattern
    better: Pattern
    eased: Pattern
    no_better: Pattern
    slept: Pattern
    slept_ill: Pattern
    of_sleep: Pattern
    food: Pattern
    eaten: Pattern
    of_meals: Pattern
    not_taken: Pattern
    nothing_more: Pattern
    that_is_all: Pattern
    idle: Pattern
    intends: Pattern
    events: Pattern
    appointment: Pattern


class Subject(Input):
    name: str
    when: Pattern
    say: Wordings = Field(min_length=1)
    ask: Wordings = []
    later: Wordings = []
    trouble: bool = False
    waits: bool = False  # for them to speak next


class Samples(Input):
    crisis: str
    questions: dict[str, str]
    remarks: list[str]


class Script(Input):
    name: str  # in English, for a model
    addressed: str
    parts_of_day: dict[int, str]  # by the hour at which each begins
    meals: dict[int, str]
    weekdays: list[str]
    nearby_days: dict[int, str]  # by how long ago
    date: str
    time: str
    hour: str
    dose: str
    appointment: str
    routine_topics: list[str]
    lines: dict[str, Wordings]
    registers: dict[str, dict[str, Wordings]]
    signs: Signs
    replies: list[Subject]
    subjects: list[Subject]
    risks: list[Subject]
    samples: Samples
