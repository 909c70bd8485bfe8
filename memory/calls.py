"""Calls and chats from the moment they are placed or answered until they are wrapped up.

    kinline:call:{ID}        the Call record
    kinline:call:{ID}:turns  its turns by index, until they move to the caller's log
    kinline:call:{ID}:stream set for a day once its media has connected
    kinline:open-calls       calls not yet wrapped up, by the time when that falls due
    kinline:calls-of:SUBJECT ids of the calls with one person, or one address while they are unknown
    kinline:worded-calls     wrapped-up calls that still hold a context or turns, by creation
    kinline:referrals        digests of the calls in which a crisis line's number was given, by when

A live call keeps putting its time off. If its process dies, the time comes and it is wrapped up.
"""

import time
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import datetime

from memory.basics import stable_id
from memory.call import Call, Status
from memory.call_log import Turn
from memory.callers import Handle
from memory.errors import NotFound
from memory.store import Store, Write

LEASE_SECONDS = 45
RINGING_SECONDS = 15 * 60  # a carrier may hold a call in its queue for minutes before it rings
OPEN_CALLS, WORDED_CALLS = "kinline:open-calls", "kinline:worded-calls"
_REFERRALS = "kinline:referrals"


class Calls:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def find(self, call_id: str) -> Call | None:
        return await self._store.read(_key(call_id), Call)

    async def get(self, call_id: str) -> Call:
        return _existing(await self.find(call_id))

    async def read(self, ids: Collection[str]) -> list[Call]:
        return await self._store.read_many(map(_key, ids), Call)

    async def turns(self, call_id: str) -> list[Turn]:
        stored = await self._store.run("HGETALL", _turns(call_id))
        return [Turn.model_validate_json(stored[index]) for index in sorted(stored, key=int)]

    async def create(self, call: Call) -> Call:
        """Store a call about to be dialled. If its id is taken, return the call that has it."""

        async def decide(stored: Call | None, _: list[Write]) -> Call:
            return stored or call

        await self._file(call)
        await self._store.run("ZADD", OPEN_CALLS, "NX", time.time() + RINGING_SECONDS, call.id)
        return await self._store.change(_key(call.id), Call, decide)

    async def report(
        self, call_id: str, status: Status, carrier_call_id: str | None, error: str | None = None
    ) -> Call:
        """Take in what the carrier says of a call."""

        async def decide(stored: Call | None, _: list[Write]) -> Call:
            call = _existing(stored)
            call.advance(status)
            call.carrier_call_id = call.carrier_call_id or carrier_call_id
            call.error = call.error or error
            return call

        return await self._store.change(_key(call_id), Call, decide)

    async def save(self, call: Call, turns: list[Turn]) -> None:
        """Store a conversation's own view of its call, when it starts and when it ends.

        It outranks earlier reports: a call that we took to have failed may ring all the same.
        """

        async def decide(stored: Call | None, writes: list[Write]) -> Call:
            writes += [_turn_write(call.id, index, turn) for index, turn in enumerate(turns)]
            if stored is None:
                return call
            if call.who.id and not stored.who.id:
                await self._unfile(stored)  # from under a number that is somebody else's too
            # A conversation that began while the store was down knows less than the record does.
            known = call.model_dump(exclude_defaults=True, exclude={"created_at", "who"})
            if stored.prompt_context:  # something may have been forgotten from it meanwhile
                known.pop("prompt_context", None)
            who = stored.who if stored.who.id else call.who
            return stored.model_copy(update=known | {"who": who, "wrapped_up": False})

        await self._file(call)
        await self.keep_open([call.id], LEASE_SECONDS)
        await self._store.change(_key(call.id), Call, decide)

    async def claim_stream(self, call_id: str, claimant: str) -> bool:
        """Whether this is the first to claim the call's media. A retry gets the same answer."""
        key = _stream(call_id)
        holder = await self._store.run("SET", key, claimant, "NX", "GET", "EX", 86_400, get=True)
        return holder in (None, claimant)

    async def add_turn(self, call_id: str, index: int, turn: Turn) -> None:
        await self._store.run(*_turn_write(call_id, index, turn))

    async def reopen(self, call_id: str) -> None:
        """A turn has come late. If the call was taken for dead, it must be wrapped up again."""

        async def decide(stored: Call | None, _: list[Write]) -> Call:
            call = _existing(stored)
            if not call.ended_at:
                call.late_turns, call.wrapped_up = call.late_turns + 1, False
            return call

        if (call := await self.find(call_id)) and not call.ended_at:
            await self._store.change(_key(call_id), Call, decide)
            await self.keep_open([call_id], LEASE_SECONDS)

    async def keep_open(self, call_ids: Collection[str], seconds: float) -> None:
        if call_ids:
            due = time.time() + seconds
            await self._store.run(
                "ZADD", OPEN_CALLS, *(x for each in call_ids for x in (due, each))
            )

    async def due(self, limit: int) -> list[str]:
        ids = await self._store.run("ZRANGEBYSCORE", OPEN_CALLS, 0, time.time(), "LIMIT", 0, limit)
        return list(ids)

    async def close(self, read: Call, wrapped: Call, *, turns_logged: bool) -> None:
        """Mark a call as wrapped up, unless it has ended or gained turns since it was read."""

        async def decide(stored: Call | None, writes: list[Write]) -> Call:
            call = _existing(stored)
            if (call.ended_at, call.late_turns) != (read.ended_at, read.late_turns):
                return call
            if turns_logged:
                writes.append(("DEL", _turns(read.id)))
            learnt = {name: getattr(wrapped, name) for name in ("who", "status", "summary")}
            return call.model_copy(update=learnt | {"wrapped_up": True})

        await self._file(wrapped)
        await self._store.run("ZADD", WORDED_CALLS, read.created_at.timestamp(), read.id)
        try:
            if (await self._store.change(_key(read.id), Call, decide)).wrapped_up:
                await self.drop_from_sweep(read.id)
        except NotFound:  # erased meanwhile
            await self.erase(wrapped)
        if read.who.subject != wrapped.who.subject:
            await self._unfile(read)

    async def attribute(self, call: Call, who: Handle) -> None:
        """Say whose a call was. One that is over is wrapped up again, into their log."""

        def edit(stored: Call, _: list[Turn]) -> None:
            stored.who, stored.wrapped_up, stored.late_turns = who, False, stored.late_turns + 1

        await self._file(call.model_copy(update={"who": who}))
        await self.rewrite(call.id, edit)
        if call.wrapped_up:
            await self.keep_open([call.id], 0)
        await self._unfile(call)

    async def about(self, subjects: Collection[str]) -> list[Call]:
        """Oldest first."""
        ids = {i for each in subjects for i in await self._store.run("SMEMBERS", calls_key(each))}
        return sorted(await self.read(ids), key=lambda call: call.created_at)

    async def rewrite(self, call_id: str, edit: Callable[[Call, list[Turn]], None]) -> None:
        """Store whatever `edit` changes in a call and its turns. Turns may not be moved."""

        async def decide(stored: Call | None, writes: list[Write]) -> Call:
            call, before = _existing(stored), await self._store.run("HGETALL", _turns(call_id))
            places = sorted(before, key=int)
            turns = [Turn.model_validate_json(before[place]) for place in places]
            edit(call, turns)
            for place, turn in zip(places, turns, strict=True):
                if turn.model_dump_json() != before[place]:
                    writes.append(_turn_write(call_id, int(place), turn))
            return call

        with suppress(NotFound):
            await self._store.change(_key(call_id), Call, decide)

    async def expire(self, before: datetime) -> int:
        """Drop the context and any turns of calls that are older than this, and say how many."""

        async def decide(stored: Call | None, writes: list[Write]) -> Call:
            call = _existing(stored)
            writes.append(("DEL", _turns(call.id)))
            return call.model_copy(update={"prompt_context": ""})

        old = await self._store.run("ZRANGEBYSCORE", WORDED_CALLS, 0, before.timestamp())
        for call_id in old:
            with suppress(NotFound):
                await self._store.change(_key(call_id), Call, decide)
            await self._store.run("ZREM", WORDED_CALLS, call_id)
        return len(old)

    async def restore(self, call: Call, turns: list[Turn]) -> None:
        async def decide(stored: Call | None, writes: list[Write]) -> Call:
            if stored is None:
                writes += [_turn_write(call.id, index, turn) for index, turn in enumerate(turns)]
            return stored or call

        await self._file(call)
        await self._store.run("ZADD", WORDED_CALLS, call.created_at.timestamp(), call.id)
        if not call.wrapped_up:
            await self.keep_open([call.id], LEASE_SECONDS)
        await self._store.change(_key(call.id), Call, decide)

    async def erase(self, call: Call) -> None:
        await self._store.run("DEL", _key(call.id), _turns(call.id), _stream(call.id))
        await self._store.run("ZREM", WORDED_CALLS, call.id)
        await self.drop_from_sweep(call.id)
        await self._unfile(call)

    async def erase_about(self, subjects: Collection[str]) -> int:
        for call in (calls := await self.about(subjects)):
            await self.erase(call)
        for subject in subjects:
            await self._store.run("DEL", calls_key(subject))
        return len(calls)

    async def note_referral(self, call_id: str, at: datetime) -> None:
        """It names nobody, so that the count can outlast an erasure."""
        await self._store.run("ZADD", _REFERRALS, "NX", at.timestamp(), stable_id("call", call_id))

    async def referrals(self, start: datetime, end: datetime) -> int:
        return int(await self._store.run("ZCOUNT", _REFERRALS, start.timestamp(), end.timestamp()))

    async def drop_from_sweep(self, call_id: str) -> None:
        await self._store.run("ZREM", OPEN_CALLS, call_id)

    async def _file(self, call: Call) -> None:
        """Done before the record is written, so that erasure can find every one."""
        if call.who.subject:
            await self._store.run("SADD", calls_key(call.who.subject), call.id)

    async def _unfile(self, call: Call) -> None:
        if call.who.subject:
            await self._store.run("SREM", calls_key(call.who.subject), call.id)


def _existing(call: Call | None) -> Call:
    if call is None:
        raise NotFound("No call has that id.")
    return call


def _key(call_id: str) -> str:
    return f"kinline:call:{{{call_id}}}"


def _turns(call_id: str) -> str:
    return f"{_key(call_id)}:turns"


def _stream(call_id: str) -> str:
    return f"{_key(call_id)}:stream"


def calls_key(subject: str) -> str:
    return f"kinline:calls-of:{subject}"


def _turn_write(call_id: str, index: int, turn: Turn) -> Write:
    return ("HSET", _turns(call_id), index, turn.model_dump_json())
