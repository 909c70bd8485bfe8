"""The Redis connection, and the one way that records change: compare and set.

A record is JSON in a hash, beside a revision that every write replaces. Keys that change together
share a hash tag, so the same code runs on one server, behind Sentinel and on a cluster.
"""

import asyncio
import random
import secrets
from asyncio import timeout
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar
from time import monotonic
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from redis.asyncio import RedisCluster
from redis.exceptions import RedisClusterException, RedisError

from memory.basics import Record
from memory.batches import Batcher
from memory.connecting import MOST_AT_ONCE, connect
from memory.errors import StoreDown

Shape = TypeVar("Shape", bound=Record)
Write = tuple[str, str, *tuple[str | float, ...]]  # command, key, arguments

COMMAND_SECONDS = 3
_QUIET_SECONDS = 2
CHANGE_SECONDS = 30  # forgetting reads a person's whole history

# KEYS[1] is the record. Each further key has one write in ARGV: its length, command and arguments.
_COMPARE_AND_SET = """
if (redis.call('HGET', KEYS[1], 'revision') or '') ~= ARGV[1] then return 0 end
local at = 2
for i = 2, #KEYS do
    local length = tonumber(ARGV[at])
    redis.call(ARGV[at + 1], KEYS[i], unpack(ARGV, at + 2, at + length))
    at = at + length + 1
end
return 1
"""
BATCH = 200
_batcher: ContextVar[Batcher | None] = ContextVar("batcher", default=None)


class Store:
    def __init__(self, url: str) -> None:
        self.url = url
        self._redis = connect(url)
        self.steady_since = monotonic()  # as far as this process has seen
        self._room = asyncio.Semaphore(MOST_AT_ONCE)
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def close(self) -> None:
        await self._redis.aclose()

    async def run(self, *command: str | float, **parsing: Any) -> Any:
        if (batcher := _batcher.get()) and not parsing:
            return await batcher.run(command)
        with self._noting_failure():
            async with within(COMMAND_SECONDS), self._room:
                return await self._redis.execute_command(*command, **parsing)

    async def about_servers(self) -> list[dict[str, object]]:
        """What each primary says of itself."""
        return [await self.run("INFO", **server) for server in await self._servers()]

    @contextmanager
    def batching(self) -> Iterator[None]:
        """For tasks started inside, which then fail together. A cluster cannot batch scripts."""
        single = not isinstance(self._redis, RedisCluster)
        token = _batcher.set(Batcher(self.run_many) if single else None)
        try:
            yield
        finally:
            _batcher.reset(token)

    async def read(self, key: str, shape: type[Shape]) -> Shape | None:
        return shape.unpack(await self.run("HGETALL", key))

    async def read_many(self, keys: Iterable[str], shape: type[Shape]) -> list[Shape]:
        """Those that exist, in order."""
        waiting, found = list(keys), list[Shape | None]()
        for start in range(0, len(waiting), BATCH):
            batch = (("HGETALL", key) for key in waiting[start : start + BATCH])
            found += map(shape.unpack, await self.run_many(batch))
        return [record for record in found if record]

    async def run_many(self, commands: Iterable[Write]) -> list[Any]:
        """In one round trip, and no transaction."""
        with self._noting_failure():
            async with (
                within(COMMAND_SECONDS),
                self._room,
                self._redis.pipeline(transaction=False) as batch,
            ):
                for command in commands:
                    batch.execute_command(*command)
                return list(await batch.execute())

    async def change(
        self,
        key: str,
        shape: type[Shape],
        decide: Callable[[Shape | None, list[Write]], Awaitable[Shape]],
    ) -> Shape:
        """Replace a record with what `decide` makes of it, along with the writes that it adds.

        If another process gets there first, `decide` is asked again, so it must be repeatable.
        """
        async with within(CHANGE_SECONDS), self._locks.setdefault(key, asyncio.Lock()):
            while True:
                stored = await self.run("HGETALL", key)
                writes: list[Write] = []
                record = await decide(shape.unpack(stored), writes)
                revision = stored.pop("revision", "")
                writes = _field_writes(key, stored, record.pack()) + writes
                if not writes:
                    return record
                record.stamp = secrets.token_hex(8)
                writes.insert(0, ("HSET", key, "revision", record.stamp))
                if await self._commit(key, revision, writes):
                    return record
                await asyncio.sleep(random.uniform(0, 0.01))

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except StoreDown:
            self.steady_since = monotonic()
            raise

    async def _servers(self) -> list[dict[str, Any]]:
        """How to address each server that holds keys."""
        if not isinstance(self._redis, RedisCluster):
            return [{}]
        await self.run("PING")  # which finds the nodes
        return [{"target_nodes": node} for node in self._redis.get_primaries()]

    async def _commit(self, key: str, revision: str, writes: list[Write]) -> bool:
        keys = [key]
        arguments: list[str | float] = [revision]
        for command, target, *rest in writes:
            keys.append(target)
            arguments += [len(rest) + 1, command, *rest]
        return bool(await self.run("EVAL", _COMPARE_AND_SET, len(keys), *keys, *arguments))

    async def publish(self, channel: str, message: str) -> None:
        await self.run("PUBLISH", channel, message)

    async def listen(
        self,
        channel: str,
        receive: Callable[[str], object],
        subscribed: Callable[[], None] = lambda: None,
    ) -> None:
        """Pass on each message until the connection fails. Those sent meanwhile are missed."""
        async with self._redis.pubsub() as subscription:
            async with within(COMMAND_SECONDS):
                await subscription.subscribe(channel)
            while True:
                async with within(2 * COMMAND_SECONDS):
                    message = await subscription.get_message(timeout=_QUIET_SECONDS)
                    if message is None:  # a server that has vanished is quiet too
                        await subscription.ping()
                        while message is None:
                            message = await subscription.get_message(timeout=COMMAND_SECONDS)
                if message["type"] == "message":
                    receive(message["data"])
                elif message["type"] == "subscribe":
                    subscribed()


def _field_writes(key: str, old: dict[str, str], new: dict[str, str]) -> list[Write]:
    writes: list[Write] = [("HDEL", key, name) for name in old.keys() - new.keys()]
    return writes + [("HSET", key, name, new[name]) for name in new if new[name] != old.get(name)]


@asynccontextmanager
async def within(seconds: float | None) -> AsyncIterator[None]:
    """Give work on the store a deadline, and one error for every way in which it can fail."""
    try:
        async with timeout(seconds):
            yield
    except TimeoutError as error:
        raise StoreDown("The store did not answer in time. Try again shortly.") from error
    except (RedisError, RedisClusterException, OSError) as error:
        raise StoreDown(f"The store cannot be used. Try again shortly. ({error})") from error
