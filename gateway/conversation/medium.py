"""How a call is heard and spoken: as sound by our own engines, or as text by the carrier's."""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractContextManager
from typing import Protocol

from adapters.telephony.line import Audio, Interrupted, Key, Mark, Words
from gateway.conversation.drafts import Draft
from gateway.conversation.speaker import Speaker
from gateway.conversation.turn_taking import Event, Fragment

LineEvent = Audio | Mark | Key | Words | Interrupted
Take = Callable[[Event], None]


class Turns(Protocol):
    pause_ms: int  # the wait that ends this turn
    speaking: bool
    in_turn: bool

    def reopen(self) -> None:
        """The turn that has just ended is to run on to a longer wait."""
        ...


class Medium(Protocol):
    @property
    def turns(self) -> Turns: ...

    @property
    def is_dead(self) -> bool:
        """The line is open, but nothing has come down it for too long."""
        ...

    def speaks(self, language: str) -> bool: ...

    def listening(self, take: Take) -> AbstractContextManager[None]: ...

    def events(self) -> AsyncIterator[LineEvent]: ...

    async def feed(self, event: LineEvent) -> None: ...

    async def finish(self) -> None:
        """The line has closed. Whatever was being said is the last fragment."""
        ...

    async def words_in(
        self, fragment: Fragment, language: str, *, sure: bool, urgent: bool
    ) -> str | None:
        """None if the recogniser failed, which is not the same as hearing no words."""
        ...

    def speaker(self, draft: Draft) -> Speaker: ...

    async def close(self) -> None: ...
