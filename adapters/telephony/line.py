"""A live call's media, whichever carrier brings it: audio, or text if it does the speech."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True, slots=True)
class Audio:
    mulaw: bytes


@dataclass(frozen=True, slots=True)
class Mark:
    """Sent after audio, and returned once that audio has played."""

    name: str


@dataclass(frozen=True, slots=True)
class Clear:
    """Drop all queued audio. Carriers differ on whether its marks come back."""


@dataclass(frozen=True, slots=True)
class Key:
    digit: str


class Line(Protocol):
    """A live call's media connection."""

    def events(self) -> AsyncIterator[Audio | Mark | Key]:
        """Ends when the call does, however it does. Frames that cannot be read are dropped."""
        ...

    async def send(self, order: Audio | Mark | Clear) -> None:
        """Does nothing once the line is dead."""
        ...

    async def close(self) -> None: ...


@dataclass(frozen=True, slots=True)
class Words:
    """The caller's phrase so far. Until it is final, each one replaces the last."""

    text: str
    final: bool


@dataclass(frozen=True, slots=True)
class Interrupted:
    """The caller has cut in, and the carrier has dropped the rest of the reply."""

    after: str  # the words that it had played


@dataclass(frozen=True, slots=True)
class Sentence:
    text: str
    language: str
    speed: float
    insistent: bool = False  # the caller cannot interrupt it


@dataclass(frozen=True, slots=True)
class EndOfReply:
    pass


class TextLine(Protocol):
    """As `Line`, for a carrier that does the speech. A reply stops any before it."""

    def speaks(self, language: str) -> bool: ...

    def events(self) -> AsyncIterator[Words | Interrupted | Key]: ...

    async def send(self, order: Sentence | EndOfReply) -> None: ...

    async def close(self) -> None: ...
