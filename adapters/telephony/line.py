"""A live call's media, whichever carrier brings it."""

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
