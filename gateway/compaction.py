"""Rewrites the private store's append-only file, which would otherwise keep what was deleted."""

import asyncio
import logging
import secrets
from typing import Any

from memory.errors import StoreDown
from memory.store import Store, within

log = logging.getLogger(__name__)

_FAILED = "The store could not rewrite its file. Is the disk full?"
_DUE = "kinline:compaction-due"
_REWRITE_SECONDS = 120
_DELETE_IF_SAME = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end"


class Compaction:
    def __init__(self, store: Store, *, private: bool) -> None:
        """A server of the operator's own is left to the operator."""
        self._store, self._private = store, private
        self._one_at_a_time = asyncio.Lock()

    async def request(self) -> None:
        """The request is stored, so it outlasts this process."""
        if self._private:
            await self._store.run("SET", _DUE, secrets.token_hex(8))

    async def run_if_due(self) -> None:
        if not self._private:
            return
        async with within(_REWRITE_SECONDS), self._one_at_a_time:
            if request := await self._store.run("GET", _DUE):
                await self._at_rest()  # a rewrite under way may have begun before the deletion
                await self._store.run("BGREWRITEAOF")
                if (await self._at_rest())["aof_last_bgrewrite_status"] != "ok":
                    log.error(_FAILED)  # since all else works, nothing else would say so
                    raise StoreDown(_FAILED)
                await self._store.run("EVAL", _DELETE_IF_SAME, 1, _DUE, request)

    async def _at_rest(self) -> dict[str, Any]:
        while True:
            state: dict[str, Any] = await self._store.run("INFO", "persistence")
            if not (state["aof_rewrite_in_progress"] or state["aof_rewrite_scheduled"]):
                return state
            await asyncio.sleep(0.02)
