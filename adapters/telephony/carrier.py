"""What every carrier's adapter offers, and what the gateway offers it in return."""

from dataclasses import dataclass
from typing import Protocol

from aiohttp import web

from adapters.telephony.line import Line, TextLine
from adapters.telephony.paging import Pager
from memory.call import Status
from memory.call_log import Direction
from memory.errors import Unavailable


@dataclass(frozen=True)
class Ring:
    """A call that the carrier wants to connect."""

    carrier: str
    carrier_call_id: str
    direction: Direction
    number: str  # the person's, as the carrier sent it
    call_id: str | None  # ours, if we placed the call


@dataclass(frozen=True)
class Fallback:
    """What the carrier does by itself if we cannot hold the call: say this, and then forward it."""

    words: str
    language: str
    forward_to: str | None


@dataclass(frozen=True)
class Admission:
    token: str | None  # that the media connection must present. None if we cannot take calls
    fallback: Fallback


class Switchboard(Protocol):
    def admit(self, ring: Ring) -> Admission:
        """A caller who is turned away goes on the worklist."""
        ...

    def fallback(self, ring: Ring) -> Fallback: ...

    async def connect(self, token: str, carrier_call_id: str, line: Line) -> None:
        """Hold the conversation. Raises Refused for a bad token."""
        ...

    async def relay(self, token: str, carrier_call_id: str, line: TextLine) -> None:
        """As `connect`, for a carrier that does the speech."""
        ...

    async def report(self, ring: Ring, status: Status) -> None: ...

    async def suspect_a_machine(self, ring: Ring) -> None: ...


class Carrier(Protocol):
    name: str
    needs_speech: bool  # our own engines
    pager: Pager | None  # if it is set up to text and ring responders
    webhooks: dict[str, str]  # the URLs to give the provider, each under its name for the place

    def routes(self, switchboard: Switchboard) -> list[web.RouteDef]:
        """These are open to the world, so each must check the carrier's signature or secret."""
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

    async def transfer(self, carrier_call_id: str, number: str) -> None:
        """Joins the caller to that number, which closes our line. Raises CarrierFailed."""
        ...


def check_settings(carrier: str, settings: object, *needed_to_dial: str) -> None:
    if missing := [name for name in needed_to_dial if not getattr(settings, name)]:
        names = " and ".join(f"KINLINE_{carrier}__{name}".upper() for name in missing)
        raise Unavailable(f"To place calls, set {names}.", code="no_carrier")
