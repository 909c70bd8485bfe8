"""Whole keys as plain JSON values, by commands that every Redis and Valkey has."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

from gateway.backup.keys import SAVED, Type, kind_of
from memory.errors import StoreDown
from memory.store import Store, Write

Keys = dict[str, Any]  # a hash or sorted set is an object, and a stream a list of [id, fields]

_PAGE = 1000
_COMMANDS_AT_ONCE, _ITEMS_AT_ONCE = 500, 100
_READERS: dict[Type, tuple[str, *tuple[str | int, ...]]] = {
    "string": ("GET",),
    "hash": ("HGETALL",),
    "list": ("LRANGE", 0, -1),
    "set": ("SMEMBERS",),
    "zset": ("ZRANGE", 0, -1, "WITHSCORES"),
    "stream": ("XRANGE", "-", "+"),
}


class Keyspace(Store):
    async def run_many(self, commands: Iterable[Write]) -> list[Any]:
        """The client can swallow a cancellation, and Ctrl-C would then stop nothing."""
        if (task := asyncio.current_task()) and task.cancelling():
            raise asyncio.CancelledError
        return await super().run_many(commands)

    async def scan(self, pattern: str) -> AsyncIterator[list[str]]:
        """Every key that is there throughout comes at least once."""
        for server in await self._servers():
            cursor = None
            while cursor != 0:
                command = "SCAN", cursor or 0, "MATCH", pattern, "COUNT", _PAGE
                cursor, keys = await self.run(*command, **server)
                if isinstance(cursor, dict):  # a cluster's, by node
                    (cursor,) = cursor.values()
                yield keys

    async def pages(self, key: str) -> AsyncIterator[Any]:
        """The value of a key that may be too large to read at once."""
        if SAVED[key] == "stream":
            start = "-"
            while entries := await self.run("XRANGE", key, start, "+", "COUNT", _PAGE):
                yield entries
                start = f"({entries[-1][0]}"
        elif SAVED[key] == "zset":
            cursor = None
            while cursor != 0:
                cursor, scores = await self.run("ZSCAN", key, cursor or 0, "COUNT", _PAGE)
                yield dict(scores)
        else:
            yield plain(key, await self.run(*reading(key)))

    async def write(self, writes: Iterable[Write]) -> None:
        waiting = iter(writes)
        while batch := list(islice(waiting, _COMMANDS_AT_ONCE)):
            await self.run_many(batch)

    async def run_ids(self) -> set[str]:
        """They change with a restart or a failover. A hosted store may keep them to itself."""
        ids = set()
        for server in await self._servers():
            with suppress(StoreDown):
                ids.add(str((await self.run("INFO", "server", **server)).get("run_id")))
        return ids

    async def has_listeners(self, channel: str) -> bool:
        for server in await self._servers():
            if (await self.run("PUBSUB NUMSUB", channel, **server))[0][1]:
                return True
        return False


def reading(key: str) -> Write:
    command, *arguments = _READERS[_type_of(key)]
    return command, key, *arguments


def plain(key: str, answer: Any) -> Any:
    """From the answer to `reading`."""
    if _type_of(key) == "zset":
        return dict(zip(answer[::2], map(float, answer[1::2]), strict=True))
    return sorted(answer) if _type_of(key) == "set" else answer


def writing(key: str, value: Any, target: str | None = None) -> Iterator[Write]:
    """Adds to whatever is there, except that a string which is there stays."""
    target = target or key
    match _type_of(key):
        case "string":
            yield "SET", target, value, "NX"
        case "stream":
            for entry_id, fields in value:
                arguments: list[str] = [entry_id, *chain(*fields.items())]
                yield "XADD", target, *arguments
        case "hash":
            yield from _adding("HSET", target, value.items())
        case "zset":
            yield from _adding("ZADD", target, ((score, each) for each, score in value.items()))
        case "list":
            yield from _adding("RPUSH", target, zip(value))
        case "set":
            yield from _adding("SADD", target, zip(value))


def _adding(command: str, key: str, items: Iterable[tuple[Any, ...]]) -> Iterator[Write]:
    waiting = iter(items)
    while batch := list(islice(waiting, _ITEMS_AT_ONCE)):
        yield command, key, *chain(*batch)


def _type_of(key: str) -> Type:
    return SAVED[kind_of(key) or key]
