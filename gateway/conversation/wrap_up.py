"""After a conversation: log it, then update the caller's documents and memories.

Each step has one effect however often it runs, so a job that dies between them simply runs again.
"""

import asyncio
from contextlib import suppress

from gateway.alerts.book import AlertBook
from gateway.alerts.desk import AlertDesk
from gateway.alerts.dropped_lines import report_abandoned
from gateway.events import Events
from gateway.jobs import WRAP_UP, Jobs
from gateway.settings import Settings
from memory import history, logbook, shelf
from memory.call_log import LoggedCall, Notes, Turn
from memory.callers import Enrolment, Handle
from memory.calls import Call, Calls
from memory.dossier import Dossier
from memory.errors import Conflict, Erased, KinlineError, NotFound, SharedNumber, UnknownCaller
from memory.people import People
from memory.person import Person
from personas.languages import language_of
from personas.reflection import Reflection

_SWEEP_BATCH = 200


class _Outdated(Exception):
    """The turns have been redacted, or moved to the log, since they were read."""


class WrapUp:
    def __init__(
        self,
        settings: Settings,
        people: People,
        calls: Calls,
        alerts: AlertBook,
        desk: AlertDesk,
        jobs: Jobs,
        events: Events,
    ) -> None:
        self._settings, self._people, self._calls = settings, people, calls
        self._alerts, self._desk, self._jobs, self._events = alerts, desk, jobs, events
        jobs.register(WRAP_UP, self.run)

    async def sweep(self) -> None:
        """Pick up calls whose job was lost, whose process died, or that never connected."""
        for call_id in await self._calls.due(_SWEEP_BATCH):
            await self._jobs.add(WRAP_UP, call_id)

    async def run(self, call_id: str) -> None:
        while (call := await self._calls.find(call_id)) and not call.wrapped_up:
            try:
                return await self._wrap_up(call)
            except _Outdated:
                continue
            except UnknownCaller:  # they have been erased
                return await self._calls.erase(call)
        return await self._calls.forget_due(call_id)

    async def log_report(self, who: Handle, report: LoggedCall) -> tuple[Person, LoggedCall]:
        """Log what a client says of a call. If the call is ours, what we have of it is attached."""
        while call := await self._calls.find(report.id):
            if refusal := await self.refusal(who, report):
                raise refusal
            person = await self._claim(call, who)
            turns = await self._calls.turns(call.id)
            entry = report if call.wrapped_up and call.answered_at and not turns else None
            with suppress(_Outdated):
                entry = entry or _entry(call, turns).amended(report)
                return await self._log_then_update(person.caller.handle, entry, turns)
        return await self._log_then_update(who, report)

    async def refusal(self, who: Handle, report: LoggedCall) -> KinlineError | None:
        """Why a report that names a call of ours cannot be logged, if it cannot."""
        if report.call_id != report.id:
            return None
        call, person = await self._calls.find(report.id), await self._people.find(who)
        if call is None:
            logged = person and await logbook.entry(Dossier(self._people.store, person), report.id)
            if not logged and await self._people.tombstones.erased_at(who):
                return NotFound(
                    "call_id: that call has been erased, with its caller", code="erased"
                )
            return None
        theirs = [person.caller.id, *person.caller.addresses] if person else [who.subject]
        if call.who.subject not in (None, *theirs):
            return Conflict("call_id: that call was with somebody else", code="wrong_caller")
        return None

    async def _claim(self, call: Call, who: Handle) -> Person:
        """A call from a shared or withheld number becomes theirs."""
        person = await self._people.enrol(who, Enrolment())
        if not call.who.id:
            await self._alerts.attribute(call.id, call.who.subject or call.id, person)
            await self._calls.attribute(call, person.caller.reached_at(call.who))
        return person

    async def _wrap_up(self, stored: Call) -> None:
        call, logged = stored.model_copy(), False
        call.advance("completed" if call.answered_at else "failed")
        if call.answered_at:
            turns = await self._calls.turns(call.id)
            if not call.ended_at:
                known = await self._people.find(call.who) if call.who.id else None
                await report_abandoned(self._desk, call, turns, known, self._settings.region)
            if subject := call.who.subject:
                with suppress(SharedNumber):
                    person, _ = await self._log_then_update(call.who, _entry(call, turns), turns)
                    if not call.who.id:
                        await self._alerts.attribute(call.id, subject, person)
                    call.who, logged = person.caller.reached_at(call.who), True
            call.summary = None if logged else (await self._reflect(turns, None)).summary
        if call.answered_at or not stored.over:  # or else the journal has told of it
            await self._events.call_ended(call.id)
        # A call that never said it had ended keeps its turns, in case more are in some spool.
        await self._calls.close(stored, call, turns_logged=logged and bool(call.ended_at))

    async def _log_then_update(
        self, who: Handle, entry: LoggedCall, our_turns: list[Turn] | None = None
    ) -> tuple[Person, LoggedCall]:
        """An entry with a transcript is reflected on, and gets our summary if it has none."""
        turns, reflection = entry.transcript or [], None
        if turns or not entry.summary:
            reflection = await self._reflect(turns, await self._people.find(who))
            entry.summary = entry.summary or reflection.summary
            noted = reflection.notes.model_dump(exclude_unset=True)
            entry.metadata = entry.metadata.model_copy(update=noted)

        async def log(dossier: Dossier) -> tuple[Person, LoggedCall]:
            if our_turns is not None:
                await self._check_unchanged(entry.id, our_turns)
            return dossier.person, await logbook.add(dossier, entry)

        async def update(dossier: Dossier) -> tuple[Person, LoggedCall]:
            logged = await logbook.entry(dossier, entry.id) or entry
            # A call taken for dead may go on, and end again.
            if await dossier.is_first(f"{entry.id}:{len(turns)}"):
                current = reflection if logged.transcript == turns else None
                await self._update(dossier, logged, current)
            return dossier.person, logged

        person, logged = await self._people.edit(who, log, create=True)
        return (
            await self._people.edit(person.caller.handle, update)
            if reflection
            else (person, logged)
        )

    async def _update(
        self, dossier: Dossier, call: LoggedCall, reflection: Reflection | None
    ) -> None:
        person = dossier.person
        reflection = reflection or await self._reflect(call.transcript or [], person)
        history.update(
            dossier, reflection.changes(person, call.started_at, call.summary), f"call:{call.id}"
        )
        if noticed := await asyncio.to_thread(
            list, reflection.memories(person, call.id, call.started_at)
        ):
            async with shelf.changing(dossier) as memories:
                for memory, said_at in noticed[: memories.room]:
                    memories.save(memory, said_at)

    async def _check_unchanged(self, call_id: str, turns: list[Turn]) -> None:
        """Erasure and forgetting change the call before the person, so this catches both."""
        if await self._calls.find(call_id) is None:
            raise Erased
        if (await self._calls.turns(call_id))[: len(turns)] != turns:
            raise _Outdated

    async def _reflect(self, turns: list[Turn], person: Person | None) -> Reflection:
        def reflect() -> Reflection:
            words = " ".join(turn.text for turn in turns if turn.role == "caller")
            stored = person.caller.language if person else None
            return Reflection(turns, person, stored or language_of(words, self._settings.language))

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
