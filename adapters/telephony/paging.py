"""Texts and calls to responders, in the carrier's own voice, so that they need no speech engine.

`page` is our name for one text or call. The carrier gives it back with whatever comes of it.
"""

from dataclasses import dataclass
from typing import Protocol

from aiohttp import web


@dataclass(frozen=True)
class Script:
    """Words to say. Then the call waits for a key, joins a room, or else ends."""

    words: str
    language: str
    takes_key: bool = False
    room: str | None = None


class Answers(Protocol):
    async def pressed(self, page: str, key: str) -> Script: ...

    async def texted(self, number: str, words: str) -> str | None:
        """The reply, if there is to be one."""
        ...

    async def reported(self, page: str, failure: str | None) -> None:
        """A text has arrived or a call has been picked up, unless there is a failure."""
        ...

    async def parted(self, page: str) -> None:
        """A caller who was handed over has left the room."""
        ...


class Pager(Protocol):
    """Each method raises CarrierFailed."""

    def routes(self, answers: Answers) -> list[web.RouteDef]: ...

    async def text(self, page: str, number: str, words: str) -> None: ...

    async def ring(self, page: str, number: str, extension: str | None, script: Script) -> None: ...

    async def hand_over(self, page: str, carrier_call_id: str, script: Script) -> bool:
        """Move a live call into the script's room. False if the call has ended."""
        ...
