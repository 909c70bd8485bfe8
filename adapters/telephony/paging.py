"""Texts and calls to responders, in the carrier's own voice, so that they need no speech engine.

`page` is our name for one text or call. The carrier gives it back with whatever comes of it.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Protocol

from aiohttp import web

Texted = Callable[[str, str], Awaitable[str | None]]  # a number and its words give any reply


@dataclass(frozen=True)
class Script:
    """Words to say. Then the call waits for a key, joins a room, or else ends."""

    words: str
    language: str
    takes_key: bool = False
    room: str | None = None  # named by the carrier's id for the caller's call


class Answers(Protocol):
    async def pressed(self, page: str, key: str) -> Script: ...

    async def reported(self, page: str, failure: str | None) -> None:
        """A text has arrived or a call has been picked up, unless there is a failure.

        For a phone that rang, that is `busy`, `no-answer` or `canceled`.
        """
        ...

    async def parted(self, page: str) -> None:
        """A caller who was handed over has left the room."""
        ...


class Pager(Protocol):
    """Each method raises CarrierFailed, with `lasting` or `unsent` if nothing was sent."""

    def routes(self, answers: Answers, texted: Texted) -> list[web.RouteDef]: ...

    async def text(self, page: str, number: str, words: str) -> None: ...

    async def ring(self, page: str, number: str, extension: str | None, script: Script) -> None: ...

    async def hand_over(self, page: str, carrier_call_id: str, script: Script) -> bool:
        """Move a live call into the script's room. False if the call has ended."""
        ...
