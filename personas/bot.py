"""The seam between the pipeline and whatever replies. docs/bots.md says which parts are public."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Protocol

from memory import basics
from memory.call import Errand
from memory.call_log import Channel, Turn
from memory.memories import NewMemory
from memory.person import Person
from memory.search.passages import Passage
from personas.doses import Dose
from personas.languages import pack_for
from personas.pack import Pack
from personas.persona import Persona

Recall = Callable[[str], Awaitable[list[Passage]]]


async def nothing_recalled(_: str) -> list[Passage]:
    return []


@dataclass(frozen=True)
class Scene:
    """A conversation so far. With no turns, it is time for the greeting."""

    channel: Channel
    language: str
    country: str
    turns: tuple[Turn, ...] = ()
    person: Person | None = None
    call_id: str = ""
    prompt_context: str = ""
    context_missing: bool = False  # the store is down, so a known caller may look like a stranger
    anonymous: bool = False  # nothing will be remembered
    shared_line: bool = False  # nor will it here, since we cannot tell who is speaking
    unverified: bool = False  # nor here, until we know who it is. Their record is held back
    purpose: str | None = None
    errand: Errand | None = None
    persona: Persona = field(default_factory=Persona)
    aliases: Mapping[str, list[str]] = field(default_factory=dict)  # those for every caller
    recall: Recall = nothing_recalled  # what is held on this caller that bears on some words

    @property
    def text(self) -> str | None:
        """What the caller has just said."""
        return self.turns[-1].text if self.turns and self.turns[-1].role == "caller" else None

    @property
    def caller_id(self) -> str | None:
        return self.person.caller.id if self.person else None

    @property
    def caller_name(self) -> str | None:
        return self.person.name if self.person else None

    @property
    def pack(self) -> Pack:
        return pack_for(self.language, self.persona.name, care=self.persona.care)

    @property
    def can_remember(self) -> bool:
        return not (self.anonymous or self.shared_line or self.unverified)

    @property
    def now(self) -> datetime:
        """On the caller's clock."""
        return self.person.caller.local(basics.now()) if self.person else basics.now().astimezone()


def our_last_turn(scene: Scene) -> Turn | None:
    return next((turn for turn in reversed(scene.turns) if turn.role == "assistant"), None)


def our_last_words(scene: Scene) -> str:
    return turn.text if (turn := our_last_turn(scene)) else ""


@dataclass(frozen=True)
class HangUp:
    """End the call once the reply has been heard. Ignored during a crisis, and in a chat."""


@dataclass(frozen=True)
class Transfer:
    """Put the call through to a number once the reply has been heard. Ignored where HangUp is."""

    to: str


@dataclass(frozen=True)
class Move:
    """Names a part of the reply. If the caller hears that part, the name is kept on the turn."""

    name: str
    text: str
    waits: bool = False  # for the caller, so that nothing may follow it
    worn: bool = False  # they have heard these words twice before
    doses: tuple[Dose, ...] = ()  # that it asks about


Piece = str | HangUp | Transfer | Move | NewMemory


class Bot(Protocol):
    def reply(self, scene: Scene) -> AsyncIterator[Piece]:
        """Stream the answer to the scene's last turn, in pieces of any size.

        It must have no side effects: a reply may be prepared early and then dropped.
        """
        ...
