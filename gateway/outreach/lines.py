"""Shares the phone lines, and the carrier's rate, among scheduled calls on every replica.

    kinline:{lines}:held   the numbers in use, as digests, by when each one's lease lapses
    kinline:{lines}:queue  `DIGEST ID` for each person who is waiting to be rung, in order
    kinline:{lines}:pace   the earliest time for the next call

A line is only ever leased, so a crash or a call that never connects cannot keep one.
"""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from memory.basics import now, stable_id
from memory.call import Call
from memory.calls import LEASE_SECONDS
from memory.store import Store

RINGING_LEASE_SECONDS = 90
_HELD, _QUEUE, _PACE = (f"kinline:{{lines}}:{name}" for name in ("held", "queue", "pace"))
_AHEAD_SECONDS = 86_400
# ARGV: now, the lease's end, the number of lines, and the seconds from one call to the next.
_TAKE = """
local now = tonumber(ARGV[1])
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now)
if redis.call('ZCARD', KEYS[1]) >= tonumber(ARGV[3]) then return end
local earliest = tonumber(redis.call('GET', KEYS[3]) or 0)
if earliest > now + 2 * ARGV[4] then earliest = 0 end -- the clock has been put back
if earliest > now then return end
earliest = math.max(earliest, now - 0.25) -- so that the wait for a tick does not lower the rate
for _, waiting in ipairs(redis.call('ZRANGE', KEYS[2], 0, 2 * ARGV[3] + 10)) do
    if redis.call('ZADD', KEYS[1], 'NX', ARGV[2], string.match(waiting, '%S+')) == 1 then
        redis.call('ZREM', KEYS[2], waiting)
        redis.call('SET', KEYS[3], string.format('%.6f', earliest + ARGV[4]))
        return waiting
    end
end
"""


class Lease(NamedTuple):
    line: str
    caller_id: str


class Lines:
    def __init__(self, store: Store, most: int, calls_per_second: float) -> None:
        self._store, self._most, self._gap = store, most, 1 / calls_per_second

    async def queue(self, caller_id: str, number: str, due_at: datetime, *, first: bool) -> None:
        """`first` goes ahead of those that are not."""
        place = due_at.timestamp() - first * _AHEAD_SECONDS
        await self._store.run("ZADD", _QUEUE, place, f"{line_of(number)} {caller_id}")

    async def take(self) -> Lease | None:
        """Lease a line to whoever is next, passing over any whose number is in use."""
        moment = now().timestamp()
        limits = moment + RINGING_LEASE_SECONDS, self._most, self._gap
        taken = await self._store.run("EVAL", _TAKE, 3, _HELD, _QUEUE, _PACE, moment, *limits)
        return Lease(*taken.split()) if taken else None

    async def hold(self, calls: Iterable[Call]) -> None:
        """Live calls count whoever placed them, and are never turned away."""
        until = now().timestamp() + LEASE_SECONDS
        if lines := [line_of(call.who.address or call.id) for call in calls]:
            await self._store.run("ZADD", _HELD, *(x for line in lines for x in (until, line)))

    async def release(self, line: str) -> None:
        await self._store.run("ZREM", _HELD, line)


def line_of(number: str) -> str:
    return stable_id("line", number)
