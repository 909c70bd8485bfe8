"""A reply that has been worked out, and may yet be dropped."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass, replace

from gateway.conversation.replier import Replier
from memory.memories import NewMemory
from memory.text import join, most_of
from personas.bot import HangUp, Move, Piece, Scene, Transfer
from personas.dialogue import Decision, Heard
from personas.doorstep import Door
from personas.persona import Persona

Pieces = AsyncGenerator[str | HangUp | Transfer]


@dataclass(frozen=True)
class Draft:
    heard: Heard | None
    decision: Decision
    language: str
    persona: Persona
    pieces: Pieces
    asides: list[Move | NewMemory]  # gathered as the pieces are read, and kept once they are said
    door: Door | None
    of_a_dose: bool = False  # they are answering a question about one
    grave_news: bool = False  # of them, from somebody else

    @property
    def is_about_safety(self) -> bool:
        watch = self.decision.watch
        return bool(watch.crisis or watch.asking or self.decision.denied)

    def prefaced(self, words: str) -> "Draft":
        return replace(self, pieces=_after(words, self.pieces))


def make_draft(
    heard: Heard | None, decision: Decision, scene: Scene, replier: Replier, door: Door | None
) -> Draft:
    """The replier is asked only if the decision has no words of its own."""
    persona = decision.request.applied_to(scene.persona) if decision.request else scene.persona
    asides: list[Move | NewMemory] = []
    reply = _set_words(decision) if decision.words else replier.reply(scene)
    return Draft(heard, decision, scene.language, persona, _sorted(reply, asides), asides, door)


def moves_heard(asides: list[Move | NewMemory], text: str, *, interrupted: bool) -> list[Move]:
    moves = (each for each in asides if isinstance(each, Move))
    return [move for move in moves if not interrupted or most_of(move.text) in text]


async def _set_words(decision: Decision) -> AsyncGenerator[Piece]:
    yield decision.words or ""
    if decision.hang_up:
        yield HangUp()


async def _after(words: str, pieces: Pieces) -> Pieces:
    first = True
    async with aclosing(pieces):
        async for piece in pieces:
            if first and isinstance(piece, str):
                first = False
                yield join([words, piece]) + piece[len(piece.rstrip()) :]
            else:
                yield piece


async def _sorted(pieces: AsyncGenerator[Piece], asides: list[Move | NewMemory]) -> Pieces:
    async with aclosing(pieces):
        async for piece in pieces:
            if isinstance(piece, Move | NewMemory):
                asides.append(piece)
            else:
                yield piece
