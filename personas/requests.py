"""What a caller may ask of the call itself, whichever bot they are talking to."""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Literal

from memory.basics import FORGOTTEN
from memory.text import fold, join, most_of
from personas import dates
from personas.bot import Scene, our_last_words
from personas.facts import answers
from personas.languages import pack_of, packs
from personas.listening import yes_or_no
from personas.pack import Phrase
from personas.persona import A_STEP_SLOWER, FASTEST, SLOWEST, Persona
from personas.talk.lines import Lines

_PACE: tuple[Phrase, ...] = ("slower", "faster")
_LONGEST_AWAY = timedelta(days=60)  # that they can arrange for themselves


@dataclass(frozen=True)
class Request:
    words: str
    speed: float = 1  # times what it was
    stop_calling: Literal["asked", "confirmed", "withdrawn"] | None = None
    away_until: date | None = None

    def applied_to(self, persona: Persona) -> Persona:
        was = persona.speech_speed
        speed = min(max(round(was * self.speed, 2), min(SLOWEST, was)), max(FASTEST, was))
        return persona.model_copy(update={"speech_speed": speed})


def granted(text: str, key: bool | None, scene: Scene) -> Request | None:
    """`key` is a yes or no from the keypad."""
    pack, folded = scene.pack, fold(text)
    signs = pack_of(text, pack).understanding
    if signs.slower.search(folded):
        return Request(join([pack.say("slower"), _to_say_again(scene)]), A_STEP_SLOWER)
    if signs.faster.search(folded):
        return Request(pack.say("faster"), 1 / A_STEP_SLOWER)
    if signs.say_again.search(folded) and (words := _to_say_again(scene)):
        return Request(words)
    stop = bool(signs.stop_calling.search(folded))
    stop = stop and not signs.requests["for_review"].search(folded)  # "not before nine"
    if _is_confirming(scene):
        return _take_answer(stop or (_wants_to_stop(text, scene) if key is None else key), scene)
    if stop and scene.anonymous:
        return Request(pack.say("cannot_stop"))
    if stop:
        return Request(pack.say("confirm_stop"), stop_calling="asked")
    return (
        _going_away(text, key, scene) if scene.person and scene.person.caller.is_on_roll else None
    )


def _going_away(text: str, key: bool | None, scene: Scene) -> Request | None:
    """The day is read back, and only a yes to that stops the calls."""
    say, spoken = scene.pack.programme.say, Lines(scene).date
    if day := _day_back(text, scene):
        return Request(say("confirm_away", day=spoken(day)))
    before, ours = ([""] * 2 + [turn.text for turn in scene.turns[:-1]])[-2:]
    day = _day_back(before, scene)
    if not (day and most_of(say("confirm_away", day=spoken(day))) in ours):
        return None
    if _agrees_to_a_pause(text, scene) if key is None else key:
        return Request(say("will_be_away", day=spoken(day)), away_until=day)
    return Request(say("not_away"))


def _agrees_to_a_pause(text: str, scene: Scene) -> bool:
    """ "Maybe" is a yes to a safety question, and must not be one here."""
    pack, folded = pack_of(text, scene.pack), fold(text)
    doubts = (pack.understanding.keep_calling, pack.programme.later_on)
    return bool(yes_or_no(text, pack)) and not any(each.search(folded) for each in doubts)


def _day_back(text: str, scene: Scene) -> date | None:
    """Only of a journey that starts by tomorrow, since the calls stop at once."""
    pack, folded, today = pack_of(text, scene.pack), fold(text), scene.now.date()
    if not (found := pack.programme.going_away.search(folded)):
        return None
    leaving = folded[: found.end()]
    start = dates.day_named(leaving, today, pack)
    if start > today + timedelta(days=1) if start else pack.programme.later_on.search(leaving):
        return None
    day = dates.day_ahead(folded[found.end() :], today, pack)
    return day if day and today < day <= today + _LONGEST_AWAY else None


def _take_answer(yes: bool | None, scene: Scene) -> Request | None:
    """With neither, staff have the request already, and the talk goes on."""
    if yes:
        phrase: Phrase = "will_ask_to_stop" if scene.shared_line else "will_stop"
        return Request(scene.pack.say(phrase), stop_calling="confirmed")
    return None if yes is None else Request(scene.pack.say("will_go_on"), stop_calling="withdrawn")


def _wants_to_stop(text: str, scene: Scene) -> bool | None:
    pack, folded = pack_of(text, scene.pack), fold(text)
    if pack.understanding.keep_calling.search(folded):
        return False
    if pack.understanding.stop_indeed.search(folded):
        return True
    return False if yes_or_no(text, pack) is False else None


def _is_confirming(scene: Scene) -> bool:
    ours = our_last_words(scene)
    return any(most_of(pack.say("confirm_stop")) in ours for pack in packs().values())


def _to_say_again(scene: Scene) -> str:
    """Of a reply that was cut short only a part is kept, so key facts are looked up afresh."""
    turns = scene.turns[:-1]
    if not turns or turns[-1].role != "assistant" or FORGOTTEN in turns[-1].text:
        return ""
    if turns[-1].interrupted:
        asked = replace(scene, turns=turns[:-1])
        return (asked.text and answers.answer(asked.text, asked)) or ""
    words = turns[-1].text
    for phrase in _PACE:
        words = words.removeprefix(scene.pack.say(phrase)).strip()
    return words
