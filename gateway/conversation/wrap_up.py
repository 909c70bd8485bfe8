"""After a conversation: log it, then update the caller's documents and memories.

Each step has one effect however often it runs, so a job that dies between them simply runs again.
"""

import asyncio
import logging
from contextlib import suppress
from datetime import datetime

from gateway.alerts.book import AlertBook
from gateway.alerts.desk import AlertDesk
from gateway.alerts.dropped_lines import report_abandoned
from gateway.cast import Cast
from gateway.events import Events
from gateway.jobs import WRAP_UP, Jobs
from gateway.settings import Settings
from memory import history, logbook, shelf
from memory.call import AnsweredBy, Call
from memory.call_log import LoggedCall, Notes, Turn
from memory.callers import Enrolment, Handle
from memory.calls import Calls
from memory.dossier import Dossier
from memory.errors import (
    Conflict,
    Erased,
    KinlineError,
    ModelFailed,
    NotFound,
    SharedNumber,
    UnknownCaller,
)
from memory.people import People
from memory.person import Person
from personas.language_model import LanguageModel
from personas.languages import language_of
from personas.noticing import beside
from personas.reflection import Reflection

log = logging.getLogger(__name__)

_SWEEP_BATCH = 200
_MODEL_SECONDS = 12  # the log waits this long, and a job that takes 15 is given to another worker
_UNREACHED: dict[AnsweredBy | None, str] = {
    "voicemail": "Reached voicemail.",
    "screening": "Reached a call screener.",
    "someone_else": "Spoke with somebody else.",
}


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
        cast: Cast,
    ) -> None:
        self._settings, self._people, self._calls, self._cast = settings, people, calls, cast
        self._alerts, self._desk, self._jobs, self._events = alerts, desk, jobs, events
        self.model: LanguageModel | None = None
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
        return await self._calls.drop_from_sweep(call_id)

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
                language, region = self._cast.language_for(known), self._settings.region
                await report_abandoned(self._desk, call, turns, known, language, region)
            if subject := call.who.subject:
                with suppress(SharedNumber):
                    person, _ = await self._log_then_update(
                        call.who, _entry(call, turns), turns, self.model
                    )
                    if not call.who.id:
                        await self._alerts.attribute(call.id, subject, person)
                    call.who, logged = person.caller.reached_at(call.who), True
            call.summary = (
                None if logged else (await self._reflect(turns, None, call.created_at)).summary
            )
        if call.answered_at or not stored.over:  # or else the journal has told of it
            await self._events.call_ended(call.id)
        # A call that never said it had ended keeps its turns, in case more are in some spool.
        await self._calls.close(stored, call, turns_logged=logged and bool(call.ended_at))

    async def _log_then_update(
        self,
        who: Handle,
        entry: LoggedCall,
        our_turns: list[Turn] | None = None,
        model: LanguageModel | None = None,
    ) -> tuple[Person, LoggedCall]:
        """An entry with a transcript is reflected on, and gets our summary if it has none."""
        turns, reflection = entry.transcript or [], None
        if turns or not entry.summary:
            reflection = await self._reflect(turns, await self._people.find(who), entry.started_at)
            if model:
                await _deepen(reflection, model)
            entry.summary = entry.summary or reflection.summary
            noted = reflection.notes.model_dump(exclude_unset=True)
            entry.metadata = entry.metadata.model_copy(update=noted)

        async def add(dossier: Dossier) -> tuple[Person, LoggedCall]:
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

        person, logged = await self._people.edit(who, add, create=True)
        return (
            await self._people.edit(person.caller.handle, update)
            if reflection
            else (person, logged)
        )

    async def _update(
        self, dossier: Dossier, call: LoggedCall, reflection: Reflection | None
    ) -> None:
        person = dossier.person
        reflection = reflection or await self._reflect(
            call.transcript or [], person, call.started_at
        )
        person.rapport.note(call.transcript or [], call.started_at)
        person.rapport.wait_learnt_ms += call.metadata.wait_learnt_ms
        history.update(
            dossier, reflection.changes(person, call.started_at, call.summary), f"call:{call.id}"
        )
        if noticed := await asyncio.to_thread(
            list, reflection.memories(person, call.id, call.started_at)
        ):
            async with shelf.changing(dossier) as memories:
                for memory, said_at in noticed[: memories.room]:
                    memories.save(beside(memory, memories), said_at)

    async def _check_unchanged(self, call_id: str, turns: list[Turn]) -> None:
        """Erasure and forgetting change the call before the person, so this catches both."""
        if await self._calls.find(call_id) is None:
            raise Erased
        if (await self._calls.turns(call_id))[: len(turns)] != turns:
            raise _Outdated

    async def _reflect(self, turns: list[Turn], person: Person | None, at: datetime) -> Reflection:
        def reflect() -> Reflection:
            words = " ".join(turn.text for turn in turns if turn.role == "caller")
            stored = person.caller.language if person else None
            return Reflection(
                turns, person, stored or language_of(words, self._settings.language), at
            )

        return await asyncio.to_thread(reflect)


async def _deepen(reflection: Reflection, model: LanguageModel) -> None:
    try:
        async with asyncio.timeout(_MODEL_SECONDS):
            await reflection.deepen(model)
    except (ModelFailed, TimeoutError) as error:
        log.warning("Reflecting by the rules alone. %s", str(error) or "The model took too long.")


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
        summary=_UNREACHED.get(call.answered_by, "") if all(map(_says_nothing, turns)) else "",
        transcript=turns,
        metadata=Notes(
            channel=call.channel,
            context_missing=call.context_missing,
            wait_learnt_ms=call.wait_learnt_ms if call.answered_by in (None, "person") else 0,
        ),
    )


def _says_nothing(turn: Turn) -> bool:
    return turn.role == "assistant" or turn.overheard
