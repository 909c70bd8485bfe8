"""The caller's side of the month. She answers what she is asked, and then brings up her news."""

from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

from gateway.toml_files import read_as
from memory.basics import Input
from memory.call_log import Turn
from memory.callers import Enrolment
from memory.text import ends_in_a_question

_ANSWERED_WITH = {
    **dict.fromkeys(("how", "after_topic"), "how"),
    **dict.fromkeys(("ask", "ask_more", "tell_me_more"), "more"),
    **dict.fromkeys(
        ("later", "after_crisis", "after_alert", "after_event", "after_plan", "after_funeral"),
        "after",
    ),
    "before_plan": "yes",
    **{name: name for name in ("sleep", "meal", "dose", "plans")},
}


class Question(Input):
    text: str
    label: str


class Day(Input):
    how: str = ""
    sleep: str = ""
    meal: str = ""
    dose: str = ""
    plans: str = ""
    after: str = ""
    more: str = ""
    says: list[str] = []
    ask: Question | None = None
    crisis: str = ""


class Life(Input):
    caller: Enrolment
    region: str
    yes: str
    reassurance: str
    vague: list[str]
    partings: list[str]
    answers: dict[str, str]  # by a question's text, or a part of it
    days: list[Day]


def life_in(language: str) -> Life:
    return read_as(Life, Path(__file__).parent / f"{language}.toml")


class Actor:
    def __init__(self, life: Life) -> None:
        self._life = life
        self._vague, self._partings = cycle(life.vague), cycle(life.partings)

    def lines(self, day: Day, heard: list[Turn]) -> Iterator[str]:
        """`heard` is the conversation, which grows between one line and the next."""
        unsaid = day.model_dump() | {"yes": self._life.yes}
        news = [*day.says, *([day.ask.text] if day.ask else [])]
        while True:
            ours = heard[-1]
            if len(heard) > 1 and heard[-2].asked:
                yield self._life.reassurance
            elif answer := self._answer(
                ours, unsaid, heard[-2].text in day.says if len(heard) > 1 else False
            ):
                yield answer
            elif news:
                yield news.pop(0)
            else:
                yield next(self._partings)
                return

    def _answer(self, ours: Turn, unsaid: dict[str, str], on_her_news: bool) -> str | None:
        move = ours.moves[-1].partition(".")[0] if ours.moves else "more"
        if move == "more" or not ends_in_a_question(ours.text):
            return None
        written = (answer for words, answer in self._life.answers.items() if words in ours.text)
        field = _ANSWERED_WITH.get(move, "")
        field = "" if field == "more" and not on_her_news else field
        return next(written, None) or unsaid.pop(field, None) or next(self._vague)
