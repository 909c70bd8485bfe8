"""What every carrier's adapter offers, and what the gateway offers it in return."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Protocol

from aiohttp import web

from memory.call_log import Direction
from memory.calls import Status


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


@dataclass(frozen=True)
class Ring:
    """A call that the carrier wants to connect."""

    carrier: str
    carrier_call_id: str
    direction: Direction
    number: str  # the person's, as the carrier sent it
    call_id: str | None  # ours, if we placed the call


@dataclass(frozen=True)
class Declined:
    """Words for the carrier to say in its own voice before it hangs up."""

    words: str


class Switchboard(Protocol):
    def admit(self, ring: Ring) -> str | Declined:
        """A token that the media connection must present."""
        ...

    async def connect(self, token: str, carrier_call_id: str, line: Line) -> None:
        """Hold the conversation. Raises Refused for a bad token."""
        ...

    async def report(self, ring: Ring, status: Status) -> None: ...


class Carrier(Protocol):
    name: str

    def routes(self, switchboard: Switchboard) -> list[web.RouteDef]:
        """These are open to the world, so each must check the carrier's signature."""
        ...

    def check_can_dial(self) -> None:
        """Raises Unavailable, naming the settings that are missing."""
        ...

    async def dial(self, call_id: str, number: str, extension: str | None) -> str:
        """Returns the carrier's id for the call, or raises CarrierFailed."""
        ...

    async def hang_up(self, carrier_call_id: str, *, answered: bool) -> None:
        """A call that has already ended counts as success."""
        ...
