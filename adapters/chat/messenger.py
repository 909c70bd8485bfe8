"""What every chat channel's adapter offers, and what the gateway offers it in return."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Protocol

from aiohttp import web

from memory.basics import now, stable_id
from memory.callers import Handle


@dataclass(frozen=True)
class Incoming:
    """One message from a person. With nothing in it, it was a picture or the like."""

    messenger: str  # its `name`
    id: str  # the provider's, and the same if it is delivered again
    address: str  # where replies go
    text: str = ""
    number: str | None = None  # the sender's own, if the provider vouches for it
    voice: str | None = None  # what `fetch_voice` needs
    card: str | None = None  # the number on a contact card, if that is the sender's own
    greets: bool = False  # they have opened the chat, and said nothing yet
    language: str | None = None  # of their app
    at: datetime = field(default_factory=now)

    @property
    def key(self) -> str:
        return stable_id("message", f"{self.messenger}:{self.id}")

    @property
    def sender(self) -> str:
        """A number or a chat identity, as a person's record would list it."""
        return self.number or str(Handle(user_id=f"{self.messenger}:{self.address}").address)


class Inbox(Protocol):
    async def deliver(self, message: Incoming) -> str | None:
        """Returns once it is stored. Only then may the provider be told that it has arrived.

        A message with a `number` may get its reply at once. Raises Unavailable if it is not taken.
        """
        ...


class Messenger(Protocol):
    name: str
    webhooks: dict[str, str]  # the URLs that the provider must have, each under a label
    takes_cards: bool  # so a sender can prove a number
    needs_tending: bool

    def routes(self, inbox: Inbox) -> list[web.RouteDef]:
        """These are open to the world, so each must check the provider's signature or secret."""
        ...

    async def tend(self, inbox: Inbox) -> None:
        """One round of polling or the like, on one replica at a time. Raises CarrierFailed."""
        ...

    async def reply(self, to: Incoming, text: str, card_button: str | None = None) -> None:
        """In as many parts as it takes, with a button that sends a card. Raises CarrierFailed."""
        ...

    async def fetch_voice(self, voice: str) -> bytes:
        """A sound file. Raises CarrierFailed."""
        ...
