"""What every carrier's adapter offers, and what the gateway offers it in return."""

from dataclasses import dataclass
from typing import Protocol

from aiohttp import web

from adapters.telephony.line import Line
from adapters.telephony.paging import Pager
from memory.call_log import Direction
from memory.calls import Status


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
    pager: Pager | None  # if it is set up to text and ring responders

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
