"""After a conversation: log it, then update the caller's documents.

Each step has one effect however often it runs, so a job that dies between them simply runs again.
"""

import asyncio
from contextlib import suppress

from gateway.jobs import Jobs
from memory.call_log import LoggedCall, Notes, Turn
from memory.callers import Handle
from memory.calls import Call, Calls
from memory.errors import SharedNumber
from memory.people import People
from memory.person import Person
from personas.languages import language_of
from personas.reflection import Reflection

WRAP_UP = "wrap_up"
_SWEEP_BATCH = 200


class WrapUp:
    def __init__(self, people: People, calls: Calls, jobs: Jobs, language: str) -> None:
        self._people, self._calls, self._jobs, self._language = people, calls, jobs, language
        jobs.register(WRAP_UP, self.run)

    async def sweep(self) -> None:
        """Pick up calls whose job was lost, whose process died, or that never connected."""
        for call_id in await self._calls.due(_SWEEP_BATCH):
            await self._jobs.add(WRAP_UP, call_id)

    async def run(self, call_id: str) -> None:
        stored = await self._calls.find(call_id)
        if stored is None or stored.wrapped_up:
            return await self._calls.forget_due(call_id)
        call, logged = stored.model_copy(), False
        call.advance("completed" if call.answered_at else "failed")
        if call.answered_at:
            turns = await self._calls.turns(call_id)
            if not call.who.anonymous:
                with suppress(SharedNumber):
                    person, _ = await self.log_then_update(call.who, _entry(call, turns))
                    call.who, logged = person.caller.handle, True
            if not logged:
                call.summary = (await self._reflect(turns, None)).summary
        # A call that never said it had ended keeps its turns, in case more are in some spool.
        return await self._calls.close(stored, call, turns_logged=logged and bool(call.ended_at))

    async def log_then_update(self, who: Handle, entry: LoggedCall) -> tuple[Person, LoggedCall]:
        """An entry with a transcript is reflected on, and gets our summary if it has none."""
        if not (turns := entry.transcript) and entry.summary:
            return await self._people.log_call(who, entry)
        reflection = await self._reflect(turns or [], await self._people.find(who))
        entry.summary = entry.summary or reflection.summary
        entry.metadata = entry.metadata.model_copy(
            update=reflection.notes.model_dump(exclude_unset=True)
        )
        person, entry = await self._people.log_call(who, entry)
        person, _ = await self._people.update_documents(
            person.caller.handle,
            lambda current: reflection.changes(current, entry.started_at, entry.summary),
            source=f"call:{entry.id}",
            once=f"{entry.id}:{len(turns or [])}",  # a call taken for dead may go on, and end again
        )
        return person, entry

    async def _reflect(self, turns: list[Turn], person: Person | None) -> Reflection:
        def reflect() -> Reflection:
            words = " ".join(turn.text for turn in turns if turn.role == "caller")
            stored = person.caller.language if person else None
            return Reflection(turns, person, stored or language_of(words, self._language))

        return await asyncio.to_thread(reflect)


def _entry(call: Call, turns: list[Turn]) -> LoggedCall:
    last_sign_of_life = call.ended_at or (turns[-1].at if turns else call.answered_at)
    return LoggedCall(
        id=call.id,
        call_id=call.id,
        conversation_id=call.carrier_call_id,
        direction=call.direction,
        started_at=call.answered_at or call.created_at,
        duration_seconds=call.model_copy(update={"ended_at": last_sign_of_life}).duration_seconds,
        purpose=call.purpose,
        summary="",
        transcript=turns,
        metadata=Notes(channel=call.channel, context_missing=call.context_missing),
    )
