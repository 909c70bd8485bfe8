"""Lets one replica at a time poll a provider, under the lease `kinline:tending:NAME`."""

import asyncio
import logging
from contextlib import suppress

from adapters.chat.messenger import Inbox, Messenger
from gateway.messaging.mailboxes import STORE_SECONDS
from memory.basics import new_id
from memory.errors import CarrierFailed, StoreDown
from memory.store import Store, within

log = logging.getLogger(__name__)

_LEASE_MS = 20_000  # longer than a poll may take
_PAUSE_SECONDS = 1
# Takes or renews it for ARGV[2] ms, unless it is another's.
_HOLD = """
if (redis.call('GET', KEYS[1]) or ARGV[1]) ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
return 1
"""


class Tending:
    def __init__(self, messenger: Messenger, inbox: Inbox, store: Store) -> None:
        self._messenger, self._inbox, self._store = messenger, inbox, store
        self._replica, self._failure = new_id("replica"), ""

    async def take_a_turn(self) -> None:
        if not (self._messenger.needs_tending and await self._hold(_LEASE_MS)):
            return await asyncio.sleep(_PAUSE_SECONDS)
        try:
            await self._messenger.tend(self._inbox)
            self._failure = ""
        except CarrierFailed as error:
            if str(error) != self._failure:
                log.error("%s Trying again.", error.for_log)
            self._failure = str(error)
            await asyncio.sleep(_PAUSE_SECONDS)
        return None

    async def close(self) -> None:
        if self._messenger.needs_tending:
            await self._hold(1)

    async def _hold(self, ms: int) -> bool:
        """With the store down every replica polls, since a message left unread is not screened."""
        key = f"kinline:tending:{self._messenger.name}"
        with suppress(StoreDown):
            async with within(STORE_SECONDS):
                return bool(await self._store.run("EVAL", _HOLD, 1, key, self._replica, ms))
        return True
