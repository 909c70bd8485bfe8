"""Applies a redaction to everything in the store that holds a caller's words.

It can be run again after a failure: the person's own record, which holds the memory that asked for
it, changes last, whole or not at all. Staff's details and key facts are never touched.
"""

import asyncio
from collections.abc import Iterable

from memory import documents, history, logbook, shelf
from memory.call import Call
from memory.call_log import LoggedCall, Turn
from memory.calls import Calls
from memory.documents import DocType
from memory.dossier import Dossier
from memory.people import People
from memory.person import Person
from memory.redaction import Redaction, Traces


async def forget(people: People, calls: Calls, person: Person, redaction: Redaction) -> Person:
    # Calls under way come first. One that is logged meanwhile is then either clean or caught below.
    records = await calls.about(await people.subjects(person))
    for call in records:
        if not (call.wrapped_up and call.ended_at):
            await forget_in_call(calls, call.id, redaction)
    log = _LogReader(redaction)
    await log.catch_up(Dossier(people.store, person))
    traces = frozenset[str]().union(*log.traces.values())
    for call in await asyncio.to_thread(_touched, records, redaction, traces):
        await forget_in_call(calls, call.id, redaction, traces)

    async def edit(dossier: Dossier) -> Person:
        await log.catch_up(dossier)
        for entry in log.redacted.values():
            logbook.put(dossier, entry)
            if any(entry.id == recent.id for recent in dossier.person.last_calls):
                dossier.person.note_call(entry)
        for doc_type in dossier.person.documents:
            await _forget_in_document(dossier, doc_type, redaction, log.traces)
        async with shelf.changing(dossier) as memories:
            covered = (m for m in memories.by_id.values() if redaction.covers(m, log.traces))
            for memory in await asyncio.to_thread(list, covered):
                memories.forget(memory, keep_bounds=bool(redaction.topic))
        dossier.person.rapport.forget_subjects()
        dossier.touch()  # a wrap-up under way must look at its turns again
        return dossier.person

    return await people.edit(person.caller.handle, edit)


async def forget_in_call(
    calls: Calls, call_id: str, redaction: Redaction, traces: Traces = frozenset()
) -> None:
    await calls.rewrite(call_id, lambda call, turns: scrub_record(call, turns, redaction, traces))


def scrub_record(
    call: Call, turns: list[Turn], redaction: Redaction, traces: Traces = frozenset()
) -> None:
    """Redact a call and its turns in place."""
    traces |= redaction.scrub_turns(call.id, turns)
    call.prompt_context = redaction.scrub_context(call.prompt_context, traces)
    for name in ("purpose", "greeting", "summary"):
        if text := getattr(call, name):
            setattr(call, name, redaction.scrub(text))


class _LogReader:
    """Reads the whole log before the edit begins, and during it only what has changed since."""

    def __init__(self, redaction: Redaction) -> None:
        self._redaction = redaction
        self._stamps: dict[str, str] = {}
        self.redacted: dict[str, LoggedCall] = {}
        self.traces: dict[str, Traces] = {}

    async def catch_up(self, dossier: Dossier) -> None:
        stamps = await dossier.read("HGETALL", "stamps")
        unread = [name for name, stamp in stamps.items() if self._stamps.get(name) != stamp]
        async for calls in logbook.batches(dossier, unread):
            await asyncio.to_thread(self._read, calls)
        self._stamps = stamps

    def _read(self, calls: list[LoggedCall]) -> None:
        for call in calls:
            before = call.model_dump_json()
            self.redacted.pop(call.id, None)
            if traces := self._redaction.scrub_call(call):
                self.traces[call.id] = traces
            if call.model_dump_json() != before:
                self.redacted[call.id] = call


def _touched(calls: Iterable[Call], redaction: Redaction, traces: Traces) -> list[Call]:
    def is_touched(call: Call) -> bool:
        scrub_record(scrubbed := call.model_copy(), [], redaction, traces)
        return scrubbed != call

    return list(filter(is_touched, calls))


async def _forget_in_document(
    dossier: Dossier, doc_type: DocType, redaction: Redaction, traces: dict[str, Traces]
) -> None:
    before = await history.stored(dossier, doc_type)
    after = await asyncio.to_thread(redaction.scrub_history, before, traces)
    for old, new in zip(before, after, strict=True):
        if new != old:
            dossier.write("LSET", history.part(doc_type), new.version - 1, new.model_dump_json())
    if after != before:
        content = await asyncio.to_thread(documents.latest, after)
        dossier.person.documents[doc_type].content = content
