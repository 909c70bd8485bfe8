"""The Redis connection, and the one way that records change: compare and set.

A record is JSON in a hash, beside a revision that every write replaces. Keys that change together
share a hash tag, so the same code runs on one server, behind Sentinel and on a cluster.
"""

import asyncio
import random
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from typing import Any, TypeVar
from urllib.parse import unquote, urlsplit
from weakref import WeakValueDictionary

from redis.asyncio import BlockingConnectionPool, Redis, RedisCluster, Sentinel
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import RedisClusterException, RedisError

from memory.basics import Record
from memory.errors import StoreDown

Shape = TypeVar("Shape", bound=Record)
Write = tuple[str, str, *tuple[str | float, ...]]  # command, key, arguments

SCHEMES = ("redis", "rediss", "unix", "redis+sentinel", "redis+cluster")
COMMAND_SECONDS = 3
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
_BATCH = 200


class Store:
    def __init__(self, url: str) -> None:
        self.url = url
        self._redis = _connect(url)
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def close(self) -> None:
        await self._redis.aclose()

    async def run(self, *command: str | float, **parsing: Any) -> Any:
        async with within(COMMAND_SECONDS):
            return await self._redis.execute_command(*command, **parsing)

    async def read(self, key: str, shape: type[Shape]) -> Shape | None:
        return shape.unpack(await self.run("HGETALL", key))

    async def read_many(self, keys: Iterable[str], shape: type[Shape]) -> list[Shape]:
        """Those that exist, in order."""
        waiting, found = list(keys), []
        for start in range(0, len(waiting), _BATCH):
            async with within(COMMAND_SECONDS), self._redis.pipeline(transaction=False) as batch:
                for key in waiting[start : start + _BATCH]:
                    batch.hgetall(key)
                found += [shape.unpack(fields) for fields in await batch.execute()]
        return [record for record in found if record]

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
        receive: Callable[[str], None],
        subscribed: Callable[[], None] = lambda: None,
    ) -> None:
        """Pass on each message until the connection fails. Those sent meanwhile are missed."""
        async with self._redis.pubsub() as subscription:
            async with within(COMMAND_SECONDS):
                await subscription.subscribe(channel)
            while True:
                async with within(2 * COMMAND_SECONDS):
                    message = await subscription.get_message(timeout=COMMAND_SECONDS)
                if message and message["type"] == "message":
                    receive(message["data"])
                elif message and message["type"] == "subscribe":
                    subscribed()


def _field_writes(key: str, old: dict[str, str], new: dict[str, str]) -> list[Write]:
    writes: list[Write] = [("HDEL", key, name) for name in old.keys() - new.keys()]
    return writes + [("HSET", key, name, new[name]) for name in new if new[name] != old.get(name)]


@asynccontextmanager
async def within(seconds: float | None) -> AsyncIterator[None]:
    """Give work on the store a deadline, and one error for every way in which it can fail."""
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError as error:
        raise StoreDown("The store did not answer in time. Try again shortly.") from error
    except (RedisError, RedisClusterException, OSError) as error:
        raise StoreDown(f"The store cannot be used. Try again shortly. ({error})") from error


def _connect(url: str) -> Any:
    # One immediate retry replaces a pooled connection that a restart has left dead.
    options: dict[str, Any] = {
        "decode_responses": True,
        "protocol": 2,
        "retry": Retry(NoBackoff(), 1),
    }
    parts = urlsplit(url)
    if parts.scheme == "redis+cluster":
        return RedisCluster.from_url(url.replace("+cluster", "", 1), **options)
    if parts.scheme == "redis+sentinel":
        hosts = [urlsplit(f"//{host}") for host in parts.netloc.rpartition("@")[2].split(",")]
        service, _, database = parts.path.strip("/").partition("/")
        sentinel = Sentinel([(host.hostname or "", host.port or 26379) for host in hosts])
        return sentinel.master_for(
            service,
            db=int(database or 0),
            username=unquote(parts.username or "") or None,
            password=unquote(parts.password or "") or None,
            **options,
        )
    return Redis.from_pool(BlockingConnectionPool.from_url(url, max_connections=64, **options))
