"""Sends a text or a call by whichever carrier will take it.

An alert's page moves on after any failure, since two are better than none. Any other text moves on
only if it surely was not sent.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence

from adapters.telephony.carrier import Carrier
from adapters.telephony.paging import Pager
from memory.errors import CarrierFailed

log = logging.getLogger(__name__)

PATIENCE_SECONDS = 5  # with a carrier that has another behind it

_STOP_CODES = {"twilio_code": "21610", "telnyx_code": "40300"}  # they have texted STOP
_RANG = ("busy", "no-answer", "canceled")

Send = Callable[[str, Pager], Awaitable[None]]  # given the carrier's name


class Pagers:
    def __init__(self, carriers: Mapping[str, Carrier]) -> None:
        self._pagers = {name: each.pager for name, each in carriers.items() if each.pager}

    def __bool__(self) -> bool:
        return bool(self._pagers)

    def other_than(self, names: Collection[str]) -> list[str]:
        return [name for name in self._pagers if name not in names]

    async def at_least_once(self, order: Sequence[str], send: Send) -> None:
        """Raises CarrierFailed, with every carrier's reason."""
        failures = []
        for name in order:
            try:
                async with asyncio.timeout(None if name == order[-1] else PATIENCE_SECONDS):
                    return await send(name, self._pagers[name])
            except CarrierFailed as error:
                if _is_stopped(error):
                    raise
                failures.append(error)
            except TimeoutError:
                failures.append(CarrierFailed(f"{name} did not answer in time."))
            except Exception:  # a fault in one adapter must not keep a page from the others
                log.exception("The %s pager failed", name)
                failures.append(CarrierFailed(f"The {name} pager failed. The log says why."))
            if name != order[-1]:
                log.warning("A page did not go by %s, so the next carrier is tried.", name)
        raise _all_of(failures)

    async def text_at_most_once(self, number: str, words: str) -> None:
        """Raises CarrierFailed, after which it may have been sent all the same."""
        failures = []
        for pager in self._pagers.values():
            try:
                return await pager.text("", number, words)
            except CarrierFailed as error:
                if _is_stopped(error) or not error.unsent:
                    raise
                failures.append(error)
        raise _all_of(failures)


def another_carrier_may_help(failure: str) -> bool:
    """Of a page that a carrier took, and then reported on."""
    return failure not in _RANG and set(failure.split()).isdisjoint(_STOP_CODES.values())


def _is_stopped(error: CarrierFailed) -> bool:
    """Texting from another number would get round their refusal."""
    return any(str(error.details.get(name)) == code for name, code in _STOP_CODES.items())


def _all_of(failures: list[CarrierFailed]) -> CarrierFailed:
    reasons = "; ".join(map(str, failures)) or "No carrier is set up."
    lasting = bool(failures) and all(each.lasting for each in failures)
    return CarrierFailed(reasons, lasting=lasting, for_log=" ".join(e.for_log for e in failures))
