"""A caller's log in the store."""

from collections.abc import AsyncIterator, Sequence
from datetime import datetime

from memory.call_log import LoggedCall
from memory.dossier import Dossier

_BATCH = 50


async def add(dossier: Dossier, call: LoggedCall) -> LoggedCall:
    """Add a call, or amend the entry that has its id."""
    earlier = await entry(dossier, call.id)
    logged = (earlier.amended(call) if earlier else call).model_copy()
    logged.caller_id = dossier.person.caller.id
    dossier.person.note_call(logged)
    put(dossier, logged)
    return logged


def put(dossier: Dossier, call: LoggedCall) -> None:
    dossier.write("HSET", "calls", call.id, call.model_dump_json())
    dossier.write("ZADD", "call-order", call.started_at.timestamp(), call.id)
    if call.transcript:
        dossier.write("ZADD", "transcribed", call.started_at.timestamp(), call.id)
    else:
        dossier.write("ZREM", "transcribed", call.id)
    dossier.restamp(call.id)


async def entry(dossier: Dossier, entry_id: str) -> LoggedCall | None:
    stored = await dossier.read("HGET", "calls", entry_id)
    return LoggedCall.model_validate_json(stored) if stored else None


async def ids(dossier: Dossier, limit: int | None = None, offset: int = 0) -> list[str]:
    """Newest first."""
    last = offset + limit - 1 if limit else -1
    return list(await dossier.read("ZREVRANGE", "call-order", offset, last))


async def page(dossier: Dossier, limit: int | None = None, offset: int = 0) -> list[LoggedCall]:
    wanted = await ids(dossier, limit, offset)
    return [call async for calls in batches(dossier, wanted) for call in calls]


async def batches(dossier: Dossier, wanted: Sequence[str]) -> AsyncIterator[list[LoggedCall]]:
    """A few at a time, so that years of calls hold up neither the store nor the event loop."""
    for start in range(0, len(wanted), _BATCH):
        stored = await dossier.read("HMGET", "calls", *wanted[start : start + _BATCH])
        yield [LoggedCall.model_validate_json(each) for each in stored if each]


async def any_expired(dossier: Dossier, before: datetime) -> bool:
    return bool(await dossier.read("ZCOUNT", "transcribed", 0, before.timestamp()))


async def expire(dossier: Dossier, before: datetime) -> int:
    """Drop some of the transcripts that are older than this, and say how many."""
    old = await dossier.read(
        "ZRANGEBYSCORE", "transcribed", 0, before.timestamp(), "LIMIT", 0, _BATCH
    )
    async for calls in batches(dossier, old):
        for call in calls:
            put(dossier, call.model_copy(update={"transcript": None}))
    return len(old)
