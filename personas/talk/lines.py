"""Chooses the wording of each move, and knows which moves have been made."""

import random
from collections import Counter
from datetime import date, time, timedelta
from functools import cached_property

from memory.rapport import Rapport, Style
from memory.text import ends_in_a_question
from personas.bot import Move, Scene
from personas.doses import Answer
from personas.mood import LOW, mood_now
from personas.talk.remark import Mention
from personas.talk.script import Wordings

DOORSTEP = "doorstep"  # the move that asks who is speaking
_AFTER_A_DOSE: dict[Answer, str] = {
    "taken": "took_dose",
    "taking_now": "taking_dose",
    "not_taken": "missed_dose",
    "does_not_remember": "unsure_of_dose",
}


class Lines:
    def __init__(self, scene: Scene) -> None:
        self.scene, self.script, self.now = scene, scene.pack.talk, scene.now
        self.rapport = scene.person.rapport if scene.person else Rapport()
        self._made = Counter(move for turn in scene.turns for move in turn.moves)

    @cached_property
    def is_low(self) -> bool:
        return mood_now(self.scene) <= LOW

    @cached_property
    def _lines(self) -> dict[str, Wordings]:
        persona = self.scene.persona
        registers = {persona.formality, persona.tone, "" if persona.care else "without_care"}
        registers |= {"gentle"} if self.is_low and persona.care else set()
        chosen = dict(self.script.lines)
        for name, lines in self.script.registers.items():
            chosen |= lines if name in registers else {}
        return chosen

    def __call__(self, name: str, /, **slots: object) -> Move:
        return self.one_of(name, self._lines[name], **slots)

    def one_of(self, name: str, wordings: Wordings, /, **slots: object) -> Move:
        """The wording that this caller has gone longest without hearing."""
        text = wordings[self.count(name) % len(wordings)].format(**self._usual_slots() | slots)
        worn = self.count(name) >= 2 * len(wordings)
        return Move(name, text, waits=ends_in_a_question(text), worn=worn)

    def about(self, mention: Mention, kind: str, wordings: Wordings) -> Move:
        return self.one_of(f"{kind}.{mention.subject.name}", wordings, **mention.slots)

    def about_a_dose(self, answer: Answer) -> Move:
        """None of these tells them to take it."""
        return self(_AFTER_A_DOSE.get(answer, "noted"))

    def unprompted(self, name: str) -> Move:
        """In a wording that keeps off whatever must not be brought up with them."""
        person, wordings = self.scene.person, self._lines[name]
        allowed = [each for each in wordings if not person or person.may_bring_up(each)]
        return self.one_of(name, allowed or wordings)

    def count_in(self, moves: list[Move]) -> None:
        """Those of the reply that is being put together."""
        self._made.update(move.name for move in moves)

    def count(self, name: str) -> int:
        """In every conversation with them."""
        return self.rapport.made.get(name, 0) + self._made[name]

    def made(self, *names: str) -> int:
        """In this conversation. A name stands for all the moves that begin with it and a dot."""
        return sum(n for move, n in self._made.items() if {move, move.split(".")[0]} & set(names))

    def lately(self, name: str, within: timedelta) -> bool:
        return bool(self.made(name)) or self.rapport.lately(name, self.now, within)

    @property
    def asked(self) -> str:
        """The move that they are answering, if it was the last thing that they heard."""
        ours = [turn for turn in self.scene.turns if turn.role == "assistant"]
        for turn in reversed(ours):
            if not (turn.text in ours[-1].text or turn is ours[-1]):
                break  # unless it has only been said again
            if turn.moves:
                return turn.moves[-1]
        return ""

    def favoured(self, *styles: Style, rather_than_none: float) -> Style | None:
        """By the weights that feedback has left. It is the same whenever this reply is drafted."""
        draw = random.Random(f"{self.scene.caller_id} {self.count('hello')} {self._made.total()}")
        weights = [*map(self.rapport.weight, styles), 1 / rather_than_none]
        return draw.choices([*styles, None], weights)[0]

    def date(self, day: date) -> str:
        return self.script.date.format(day=day, weekday=self.script.weekdays[day.weekday()])

    def time(self, at: time) -> str:
        wording = self.script.time if at.minute else self.script.hour
        return wording.format(at=at, hour=at.hour % 12 or 12)

    def _usual_slots(self) -> dict[str, object]:
        script, now, person = self.script, self.now, self.scene.person
        name = person and person.familiar_name
        return {
            "bot": self.scene.persona.name,
            "you": script.addressed.format(name=name) if name else "",
            "good_day": _at_hour(script.parts_of_day, now.hour),
            "meal": _at_hour(script.meals, now.hour),
            "weekday": script.weekdays[now.weekday()],
            "date": self.date(now.date()),
            "time": self.time(now.time()),
        }


def _at_hour(names: dict[int, str], hour: int) -> str:
    return names[max((start for start in names if start <= hour), default=max(names))]
