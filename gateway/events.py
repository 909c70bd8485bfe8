"""Tells the webhook of calls, turns and documents. An alert keeps its own deliveries.

    kinline:{events}:due       each event's name, by the time of its next attempt
    kinline:{events}:attempts  how many each has had

A name holds only ids. What is sent is read at the time, so nothing forgotten or erased goes out.
"""

import asyncio
import logging
import time
from datetime import datetime
from typing import Any

from adapters.notify.webhook import Webhook
from gateway.records.call_record import read_call
from gateway.settings import WebhookSettings
from memory import history
from memory.basics import now, stable_id
from memory.callers import Handle
from memory.calls import Calls
from memory.confidential import without_codes
from memory.documents import DocType
from memory.dossier import Dossier
from memory.errors import NotFound, NotifierFailed
from memory.people import People

log = logging.getLogger(__name__)

_DUE, _ATTEMPTS = "kinline:{events}:due", "kinline:{events}:attempts"
_RETRY_SECONDS = (1, 5, 30, 300, 1800, 7200, 28_800)
_CLAIM_SECONDS, _AT_ONCE = 30, 50
_MOST_WAITING = 1_000_000
_ADD = """
if redis.call('ZCARD', KEYS[1]) >= tonumber(ARGV[3]) then return 0 end
redis.call('ZADD', KEYS[1], 'NX', ARGV[1], ARGV[2])
return 1
"""
_CLAIM = """
local claimed = {}
for _, name in ipairs(redis.call('ZRANGEBYSCORE', KEYS[1], 0, ARGV[1], 'LIMIT', 0, ARGV[3])) do
    redis.call('ZADD', KEYS[1], ARGV[2], name)
    table.insert(claimed, {name, redis.call('HINCRBY', KEYS[2], name, 1)})
end
return claimed
"""


class _NotYet(Exception):
    """An event is queued before the write that it tells of, which may yet fail."""


class Events:
    def __init__(self, settings: WebhookSettings, people: People, calls: Calls) -> None:
        self._settings, self._people, self._calls = settings, people, calls
        self._store = people.store
        if settings.url:
            people.on_version = self._version_added

    async def call_started(self, call_id: str) -> None:
        await self._add(f"call.started {call_id}")

    async def call_ended(self, call_id: str) -> None:
        await self._add(f"call.ended {call_id}")

    async def turn_added(self, call_id: str, index: int) -> None:
        if self._settings.turns:
            await self._add(f"call.turn {call_id} {index}")

    async def send_due(self, webhook: Webhook) -> None:
        while True:
            times = time.time(), time.time() + _CLAIM_SECONDS
            claimed = await self._store.run("EVAL", _CLAIM, 2, _DUE, _ATTEMPTS, *times, _AT_ONCE)
            await asyncio.gather(*(self._attempt(webhook, *each) for each in claimed))
            if len(claimed) < _AT_ONCE:
                return

    async def _version_added(self, caller_id: str, doc_type: DocType, version: int) -> None:
        await self._add(f"persona.updated {caller_id} {doc_type} {version}")

    async def _add(self, name: str) -> None:
        if self._settings.url and not await self._store.run(
            "EVAL", _ADD, 1, _DUE, time.time(), name, _MOST_WAITING
        ):
            log.error("The webhook is %d events behind, so one was dropped", _MOST_WAITING)

    async def _attempt(self, webhook: Webhook, name: str, attempts: int) -> None:
        event, *about = name.split()
        try:
            read = self._version if event == "persona.updated" else self._call
            await webhook.send(stable_id("event", name), event, *await read(event, *about))
        except NotFound:
            pass  # erased
        except (NotifierFailed, _NotYet) as error:
            lasting = isinstance(error, NotifierFailed) and error.lasting
            if not lasting and attempts <= len(_RETRY_SECONDS):
                again = time.time() + _RETRY_SECONDS[attempts - 1]
                await self._store.run("ZADD", _DUE, "XX", again, name)
                return
            log.error("The webhook was never told of a %s. %s", event, error)
        await self._store.run("ZREM", _DUE, name)
        await self._store.run("HDEL", _ATTEMPTS, name)

    async def _version(self, _: str, *about: Any) -> tuple[datetime, dict[str, Any]]:
        caller_id, doc_type, number = about
        person = await self._people.find(who := Handle(id=caller_id))
        if not (person and person.versions.get(doc_type, 0) >= int(number)):
            raise NotFound("erased") if await self._people.tombstones.erased_at(who) else _NotYet
        version = await history.version(Dossier(self._store, person), doc_type, int(number))
        told = {"doc_type": doc_type, "version": version.version, "source": version.source}
        return version.created_at, {"caller_id": caller_id, "phone": person.caller.phone, **told}

    async def _call(self, event: str, *about: Any) -> tuple[datetime, dict[str, Any]]:
        call, summary, turns = await read_call(self._calls, self._people, about[0])
        data = {
            "call_id": call.id,
            "caller_id": call.who.id,
            "phone": call.who.phone,
            "user_id": call.who.user_id,
            **call.model_dump(include={"channel", "direction", "status"}),
        }
        if event == "call.started":
            return call.answered_at or call.created_at, data
        if event == "call.turn":
            if not turns or (index := int(about[1])) >= len(turns):
                raise NotFound("expired")
            turn = turns[index].model_copy(update={"text": without_codes(turns[index].text)})
            return turn.at or now(), data | {"index": index, "turn": turn}
        if call.answered_at and not call.wrapped_up:
            raise _NotYet
        ended = {
            "duration_seconds": call.duration_seconds,
            "summary": summary and without_codes(summary),
        }
        return call.ended_at or now(), data | ended
