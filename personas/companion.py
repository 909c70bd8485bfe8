"""The offline companion: a short check-in, from written lines and what is remembered.

It keeps no state. Each part of a reply is a named move, and the names are kept on the turns that
the caller heard, so a question that they talked over is asked again.
"""

from collections.abc import AsyncIterator, Iterator
from dataclasses import replace

from memory.text import ends_in_a_question, fold, join
from personas import recollection
from personas.bot import HangUp, Move, Piece, Scene
from personas.languages import pack_of
from personas.talk import agenda
from personas.talk.lines import DOORSTEP, Lines
from personas.talk.reactions import react
from personas.talk.remark import Remark

_TURNING_POINTS = ("confided", "no_better", "cannot_answer", "reply", "will_remember")


class OfflineCompanion:
    name = "offline companion"

    async def reply(self, scene: Scene) -> AsyncIterator[Piece]:
        say = Lines(scene)
        if not scene.turns:
            moves = [*_greeting(say), *agenda.next_moves(say)]
        elif scene.text is None:
            moves = agenda.of_its_own_accord(say)
        elif is_leaving(scene.text, say):
            moves = parting(scene.text, say)
        else:
            moves = await _answer(scene.text, say)
        for piece in spoken(moves):
            yield piece


def spoken(moves: list[Move]) -> Iterator[Piece]:
    yield from moves
    yield join([move.text for move in moves])
    if moves[-1].name == "goodbye":
        yield HangUp()


def is_leaving(text: str, say: Lines) -> bool:
    remark = Remark(text, pack_of(text, say.scene.pack))
    finished = say.asked == "more" and remark.has(remark.signs.nothing_more)
    finished = finished and remark.has(remark.signs.refuse, remark.signs.that_is_all)
    return finished or remark.has(remark.pack.understanding.goodbye)


def parting(text: str, say: Lines) -> list[Move]:
    sorry = Remark(text, pack_of(text, say.scene.pack)).trouble and say("sorry")
    reminder = agenda.dose_to_mention(say, "dose_reminder")
    return [move for move in (sorry, reminder, say("farewell"), say("goodbye")) if move]


def afterword(scene: Scene, said: str, *, leaving: bool) -> list[Move]:
    """A dose that is due, to follow another bot's reply unless that has asked something itself."""
    dose = agenda.dose_to_mention(Lines(scene), "dose_reminder" if leaving else "dose")
    return [dose] if dose and (leaving or not ends_in_a_question(said)) else []


def fixed_answer(text: str, scene: Scene) -> str | None:
    """To a question about what it is, or what it can do for them."""
    folded, requests = fold(text), pack_of(text, scene.pack).understanding.requests
    return next((scene.pack.say(name) for name in requests if requests[name].search(folded)), None)


def _greeting(say: Lines) -> Iterator[Move]:
    scene = say.scene
    yield say("hello")
    yield say("disclosure")
    if not scene.person:
        yield Move("introduction", scene.pack.say("introduction"))
    if not (scene.person or scene.anonymous):
        yield Move("keeps_notes", scene.pack.say("keeps_notes"))


async def _answer(text: str, say: Lines) -> list[Move]:
    if fixed := fixed_answer(text, say.scene):
        return [Move("fixed", fixed)]
    moves = await recollection.answer(text, say) or react(text, say)
    if say.asked == DOORSTEP and not Remark(text, pack_of(text, say.scene.pack)).feeling:
        moves = [say("welcome")]
    if [move.name for move in moves] == ["cannot_answer"]:
        moves = await recollection.look_up(text, say) or moves
    if moves and moves[-1].waits:
        return moves
    say.count_in(moves)
    following = agenda.next_moves(say)
    ample = moves and not moves[-1].worn and moves[-1].name not in ("noted", "glad")
    if ample and following[0].name == say.asked == "more":
        return moves  # they are in full flow, and need no asking
    turning = moves and moves[-1].name.partition(".")[0] in _TURNING_POINTS
    if turning and following[0].name in ("sleep", "meal", "plans"):
        question = following[0].text
        bridged = say("by_the_way", question=question[0].lower() + question[1:])
        return [*moves, replace(bridged, text=""), replace(following[0], text=bridged.text)]
    return [*moves, *following]
