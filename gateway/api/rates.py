"""How often anybody may ask. Each process counts for itself, so it holds with the store down."""

from collections import Counter
from contextlib import suppress
from ipaddress import ip_address
from math import ceil, inf
from time import monotonic

from aiohttp import web

from gateway.settings import Settings
from memory.errors import TooFast

WRONG_KEYS = 600  # a minute, from one address
VISITORS, VISITORS_IN_ALL = 20, 600  # new ones a minute: from one address, and from all
_MOST_COUNTED = 100_000


class Allowance:
    """So many a minute for each asker, and perhaps so many for all of them together."""

    def __init__(self, of: str, each: int, in_all: float = inf) -> None:
        self._of, self._each, self._in_all = of, each, in_all
        self._since, self._taken, self._total = -inf, Counter[str](), 0

    def take(self, asker: str, now: float | None = None) -> None:
        now = monotonic() if now is None else now
        if now - self._since >= 60 or len(self._taken) >= _MOST_COUNTED:
            self._since, self._taken, self._total = now, Counter(), 0
        if self._taken[asker] >= self._each or self._total >= self._in_all:
            wait = ceil(self._since + 60 - now)
            raise TooFast(f"Too many {self._of}. Try again in {wait} s.", retry_after=wait)
        self._taken[asker] += 1
        self._total += 1


class Rates:
    def __init__(self, settings: Settings) -> None:
        self.requests = Allowance("requests", settings.requests_per_minute)
        self.messages = Allowance("messages", settings.messages_per_minute)
        self.wrong_keys = Allowance("wrong keys", WRONG_KEYS)
        self.visitors = Allowance("new visitors", VISITORS, VISITORS_IN_ALL)


RATES = web.AppKey("rates", Rates)


def address_of(request: web.Request) -> str:
    """Only a proxy on our own network is believed, and only about the last hop."""
    peer = request.remote or ""
    forwarded = ",".join(request.headers.getall("X-Forwarded-For", ())).rpartition(",")[2]
    with suppress(ValueError):
        if ip_address(peer).is_private:
            return str(ip_address(forwarded.strip()))
    return peer
