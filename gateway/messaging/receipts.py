"""Gives a message one effect, however often and wherever it is delivered.

    kinline:receipt:KEY  `taking` while a replica is at work on it, and then `taken`

`taking` lapses, so the provider's next try gets through if that replica dies.
"""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from weakref import WeakValueDictionary

from gateway.messaging.mailboxes import STORE_SECONDS
from memory.errors import StoreDown
from memory.store import Store, within

_TAKING_SECONDS = 10  # Twilio waits 15 for an answer
_KEPT_SECONDS = 2 * 86_400  # Telegram keeps trying for one day
_MOST_REMEMBERED = 2000


class Receipts:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._taken: deque[str] = deque(maxlen=_MOST_REMEMBERED)  # for when the store is down
        self._taking: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    @asynccontextmanager
    async def once(self, message_key: str) -> AsyncIterator[bool]:
        """Whether the message is new. It counts as taken once the block has ended well."""
        key = f"kinline:receipt:{message_key}"
        async with self._taking.setdefault(key, asyncio.Lock()):
            if key in self._taken or not await self._claim(key):
                yield False
                return
            try:
                yield True
            except Exception:
                await self._try("DEL", key)
                raise
            self._taken.append(key)
            await self._try("SET", key, "taken", "EX", _KEPT_SECONDS)

    async def _claim(self, key: str) -> bool:
        """A repeat waits to see the first delivery stored, since its answer acknowledges both."""
        claim = ("SET", key, "taking", "NX", "GET", "EX", _TAKING_SECONDS)
        for _ in range(_TAKING_SECONDS * 10):
            if (state := await self._try(*claim)) != "taking":
                return state is None
            await asyncio.sleep(0.1)
        return True

    async def _try(self, *command: str | int) -> object:
        with suppress(StoreDown):
            async with within(STORE_SECONDS):
                return await self._store.run(*command, get="GET" in command)
        return None
