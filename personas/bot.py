"""The seam between the pipeline and whatever replies."""

from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field
from typing import Protocol

from memory.call_log import Channel, Turn
from memory.person import Person
from memory.search.passages import Passage
from personas.languages import Pack, packs
from personas.persona import Persona

Recall = Callable[[str], Awaitable[list[Passage]]]


async def _nothing(_: str) -> list[Passage]:
    return []


@dataclass(frozen=True)
class Scene:
    """A conversation so far. With no turns, it is time for the greeting."""

    channel: Channel
    language: str
    country: str
    turns: tuple[Turn, ...] = ()
    person: Person | None = None
    prompt_context: str = ""
    context_missing: bool = False  # the store is down, so a known caller may look like a stranger
    anonymous: bool = False  # nothing will be remembered
    shared_line: bool = False  # nor will it here, since we cannot tell who is speaking
    purpose: str | None = None
    persona: Persona = field(default_factory=Persona)
    recall: Recall = _nothing  # what is held on this caller that bears on some words

    @property
    def pack(self) -> Pack:
        return packs()[self.language]


@dataclass(frozen=True)
class HangUp:
    """End the call once the reply has been heard. Ignored during a crisis."""


class Bot(Protocol):
    name: str

    def reply(self, scene: Scene) -> AsyncIterator[str | HangUp]:
        """Stream the answer to the scene's last turn, in pieces of any size.

        It must have no side effects: a reply may be prepared early and then dropped.
        """
        ...
