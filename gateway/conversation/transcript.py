"""One conversation's turns, stored as they come and mended when some must be forgotten."""

import asyncio
from collections.abc import Callable

from gateway.journal import CallSaved, Journal, TurnAdded
from memory.basics import FORGOTTEN, shorten
from memory.call import Call
from memory.call_log import Turn
from memory.forgetting import scrub_record
from memory.redaction import Redaction

_LONG_TEXT = 2000  # characters


class Transcript:
    def __init__(self, call: Call, journal: Journal) -> None:
        self._call, self._journal = call, journal
        self._turns: list[Turn] = []
        self._redacting = asyncio.Lock()
        self._known_until = 0  # turns before this are not put in doubt again

    @property
    def for_a_bot(self) -> tuple[Turn, ...]:
        return tuple(map(brief_turn, self._turns))

    async def add(self, turn: Turn) -> None:
        self._turns.append(turn)
        added = TurnAdded(index=len(self._turns) - 1, turn=turn)
        await self._journal.write_about(self._call, added)

    def change_speaker(self, *, doubt_the_last: bool) -> None:
        """What the last speaker said may turn out not to have been the caller's."""
        if doubt_the_last:
            for turn in self._turns[self._known_until :]:
                turn.overheard = turn.role == "caller" and not turn.kinds
        self._known_until = len(self._turns)

    async def redact(self, redaction: Redaction) -> None:
        async with self._redacting:
            await asyncio.to_thread(scrub_record, self._call, list(self._turns), redaction)

    def blank(self) -> None:
        for turn in self._turns:
            turn.text = FORGOTTEN

    async def save(self, mend: Callable[[list[Turn]], None], **ending: object) -> None:
        """The call is copied only once any redaction of it is over."""
        async with self._redacting:
            mend(self._turns)
            ended = self._call.model_copy(update=ending)
        await self._journal.write_about(ended, CallSaved(call=ended, turns=self._turns))


def brief(text: str) -> str:
    """As much of it as a bot or a rule of dialogue is given."""
    return shorten(text, _LONG_TEXT)


def brief_turn(turn: Turn) -> Turn:
    return turn.model_copy(update={"text": brief(turn.text)})
