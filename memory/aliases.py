"""Other words for the labels of key facts, for every caller.

kinline:aliases  a set of JSON pairs, each a label and a phrase
"""

import json

from memory.callers import Aliases
from memory.errors import BadInput
from memory.store import Store

_KEY = "kinline:aliases"
_MOST = 2000


class SharedAliases:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.last_read: dict[str, list[str]] = {}  # which serves while the store is down

    async def read(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for label, phrase in sorted(map(json.loads, await self._store.run("SMEMBERS", _KEY))):
            found.setdefault(label, []).append(phrase)
        self.last_read = found
        return found

    async def add(self, aliases: Aliases) -> None:
        pairs = _pairs(aliases)
        if len({*_pairs(await self.read()), *pairs}) > _MOST:
            raise BadInput(f"aliases: there can be {_MOST:,}. Remove some first.")
        if pairs:
            await self._store.run("SADD", _KEY, *pairs)

    async def remove(self, aliases: Aliases) -> None:
        if pairs := _pairs(aliases):
            await self._store.run("SREM", _KEY, *pairs)


def _pairs(aliases: Aliases) -> list[str]:
    return [json.dumps([label, phrase]) for label in aliases for phrase in aliases[label]]
