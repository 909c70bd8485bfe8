"""Gets a reply out of any bot. Whatever it does, the caller is never left with silence."""

import asyncio
import logging
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing

from memory.errors import BadNumber, KinlineError
from memory.phones import read_phone
from memory.text import join
from personas.bot import Bot, HangUp, Move, Piece, Scene, Transfer
from personas.companion import OfflineCompanion, afterword, parting, spoken
from personas.model.companion import ModelCompanion
from personas.talk.lines import Lines

log = logging.getLogger(__name__)

_WAITS_FOR_WORDS = 2  # since a model's first sentence comes some time after its first token
_LONGEST_REPLY = 20_000  # characters


class Replier:
    def __init__(self, bot: Bot, seconds: float) -> None:
        """`seconds` is for each piece of a reply, the first among them."""
        self._bot, self._seconds = bot, seconds
        self.name: str = getattr(bot, "name", "your own bot")
        self.is_ours = isinstance(bot, OfflineCompanion | ModelCompanion)
        self.failing = False  # its last reply went wrong

    async def reply(self, scene: Scene) -> AsyncGenerator[Piece]:
        text, ending, dosed = "", None, False
        async with aclosing(self._from_the_bot(scene)) as pieces:
            async for piece in pieces:
                if isinstance(piece, HangUp | Transfer):
                    ending = piece
                elif piece and (text or not isinstance(piece, str) or piece.strip()):
                    text += piece if isinstance(piece, str) else ""
                    dosed |= isinstance(piece, Move) and bool(piece.doses)
                    yield piece
        if isinstance(ending, Transfer):
            rest = _putting_through(ending, scene, after=text)
        elif text:
            rest = [] if dosed else _reminding(scene, after=text, leaving=bool(ending))
            rest += [ending] if ending else []
        elif ending:
            rest = list(spoken(parting(scene.text or "", Lines(scene))))
        else:
            rest = [piece async for piece in OfflineCompanion().reply(scene)]
        for piece in rest:
            yield piece

    async def _from_the_bot(self, scene: Scene) -> AsyncGenerator[Piece]:
        clock, length, pieces = asyncio.get_running_loop().time, 0, None
        last_words_at = clock()
        try:
            pieces = aiter(self._bot.reply(scene))
            while length < _LONGEST_REPLY:
                deadline = min(clock(), last_words_at + self._seconds * (_WAITS_FOR_WORDS - 1))
                if (piece := await _next(pieces, deadline + self._seconds)) is None:
                    break
                yield piece
                if isinstance(piece, str) and piece.strip():
                    length, last_words_at = length + len(piece), clock()
        except Exception as error:
            self.failing = True
            foreseen = isinstance(error, KinlineError | TimeoutError)
            reason = str(error) or "It took too long."
            log.error("The bot failed in call %s. %s", scene.call_id, reason, exc_info=not foreseen)
        else:
            self.failing = False
        finally:
            if isinstance(pieces, AsyncGenerator):
                await pieces.aclose()


async def _next(pieces: AsyncIterator[Piece], deadline: float) -> Piece | None:
    async with asyncio.timeout_at(deadline):  # Python 3.11's wait_for can swallow a cancellation
        await asyncio.sleep(0)  # a bot that never waits must not hold up everybody else
        return await anext(pieces, None)


def _reminding(scene: Scene, *, after: str, leaving: bool) -> list[Piece]:
    """Whoever has asked for reminders gets them from any bot."""
    if not (scene.person and scene.person.caller.remind_by):
        return []
    return [
        piece
        for dose in afterword(scene, after, leaving=leaving)
        for piece in (dose, join([after, dose.text]).removeprefix(after.strip()))
    ]


def _putting_through(transfer: Transfer, scene: Scene, *, after: str) -> list[Piece]:
    try:
        number = read_phone(str(transfer.to), scene.country).e164
    except BadNumber as error:
        log.error("The bot's transfer in call %s is to no number. %s", scene.call_id, error)
        number = None
    if number is None or scene.channel != "voice":
        return [join([after, scene.pack.say("cannot_transfer")]).removeprefix(after.strip())]
    return ["" if after else scene.pack.say("transferring"), Transfer(number)]
