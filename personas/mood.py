"""How a conversation moves a caller's mood. It is a rough guide to tone, and no assessment."""

from collections.abc import Sequence
from functools import lru_cache

from memory.basics import shorten
from memory.call_log import Turn
from memory.mood import CRISIS, mood_after
from personas.bot import Scene
from personas.languages import pack_of, packs
from personas.pack import Pack
from personas.talk.remark import Remark

LOW = -0.4

_PLEASED, _TROUBLED = 0.6, -0.3
_HEAVIER = {"loss": -0.8, "missing": -0.5, "lonely": -0.5, "low": -0.5}
_TURNS_THAT_COUNT, _LONGEST = 24, 400


def mood_now(scene: Scene) -> float:
    before = scene.person.mood if scene.person else None
    return mood_after(_feelings(scene.turns[-_TURNS_THAT_COUNT:], scene.pack), before or 0) or 0


def mood_of_call(turns: Sequence[Turn], pack: Pack) -> float:
    """Halfway between its lowest point and its end, since good news does not cancel a trouble."""
    feelings = _feelings(turns, pack)
    if CRISIS in feelings:
        return CRISIS
    end, lowest = mood_after(feelings) or 0, min(feelings, default=0)
    return round((end + lowest) / 2, 2) if lowest < 0 else end


def _feelings(turns: Sequence[Turn], pack: Pack) -> list[float]:
    return [felt for turn in turns if turn.role == "caller" and (felt := _feeling(turn, pack))]


def _feeling(turn: Turn, pack: Pack) -> float:
    if turn.level == "emergency":
        return CRISIS
    felt = _in_the_words(shorten(turn.text, _LONGEST), pack.code)
    return min(felt, 0) if turn.kinds else felt


@lru_cache(2048)  # every reply looks back over the turns before it
def _in_the_words(text: str, language: str) -> float:
    remark = Remark(text, pack_of(text, packs()[language]))
    if remark.trouble:
        return _HEAVIER.get(remark.trouble.subject.name, _TROUBLED)
    return {1: _PLEASED, 0: 0, -1: _TROUBLED}[remark.feeling]
