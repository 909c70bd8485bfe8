"""Who the scheduler must look at, and when, so that it never has to look at everybody.

    kinline:wakes  ids, by `Diary.wake_at`

Anybody may bring a time forward. Only the scheduler puts one off, and only if nobody has touched it
since it was claimed. So a change that comes while it is looking is looked at again.
"""

from datetime import datetime, timedelta
from typing import NamedTuple

from memory.store import Store

WAKES = "kinline:wakes"
_CLAIM = timedelta(seconds=30)  # then another replica takes over
_TAKE = """
local ids = redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', ARGV[1], 'LIMIT', 0, ARGV[3])
for _, id in ipairs(ids) do redis.call('ZADD', KEYS[1], ARGV[2], id) end
return ids
"""
_PUT_OFF = """
if tonumber(redis.call('ZSCORE', KEYS[1], ARGV[1]) or 0) ~= tonumber(ARGV[2]) then return end
if ARGV[3] == '' then return redis.call('ZREM', KEYS[1], ARGV[1]) end
redis.call('ZADD', KEYS[1], ARGV[3], ARGV[1])
"""


class Claim(NamedTuple):
    caller_id: str
    until: float


class Wakes:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def bring_forward(self, times: dict[str, datetime]) -> None:
        if times:
            scores = (part for each, at in times.items() for part in (at.timestamp(), each))
            await self._store.run("ZADD", WAKES, "LT", *scores)

    async def claim(self, now: datetime, most: int) -> list[Claim]:
        until = (now + _CLAIM).timestamp()
        ids = await self._store.run("EVAL", _TAKE, 1, WAKES, now.timestamp(), until, most)
        return [Claim(each, until) for each in ids]

    async def put_off(self, claim: Claim, until: datetime | None) -> None:
        await self._store.run(
            "EVAL", _PUT_OFF, 1, WAKES, *claim, until.timestamp() if until else ""
        )

    async def remove(self, caller_id: str) -> None:
        await self._store.run("ZREM", WAKES, caller_id)
