"""All that this package holds on one person, in a form that can be read and put back."""

import asyncio
from typing import Self

from pydantic import model_validator

from memory import documents, filed_days, history, logbook, shelf
from memory.basics import Input, Timestamp, is_id, now
from memory.call import Call
from memory.call_log import LoggedCall, Turn
from memory.callers import Caller, Handle, KeyFact
from memory.calls import Calls
from memory.diary import Day, Diary
from memory.documents import Changes, DocType, Document, StoredVersion
from memory.dossier import Dossier
from memory.errors import BadNumber, Conflict
from memory.memories import Memories, Memory
from memory.people import People
from memory.person import PastMedications, Person
from memory.phones import read_phone
from memory.rapport import Rapport


class DocumentHistory(Input):
    content: Changes
    history: list[StoredVersion]

    @model_validator(mode="after")
    def _check(self) -> Self:
        checkpoint = 1
        for number, entry in enumerate(self.history, 1):
            if entry.version != number or entry.checkpoint not in (checkpoint, number):
                raise ValueError(f"version {number} of its history is missing or out of place")
            checkpoint = entry.checkpoint
        if not (self.history and documents.same(documents.latest(self.history), self.content)):
            raise ValueError("its history does not lead to its content")
        return self

    def document(self) -> Document:
        newest = self.history[-1]
        patches = [entry.patch for entry in self.history[newest.checkpoint :]]
        return Document(
            content=self.content,
            patched_bytes=sum(map(documents.size, patches)),
            **newest.model_dump(include={"version", "created_at", "checkpoint"}),
        )


class ArchivedCall(Input):
    """A call as it was placed or answered. Its turns are here only until it is logged."""

    call: Call
    turns: list[Turn]


class Archive(Input):
    exported_at: Timestamp
    caller: Caller
    key_facts: list[KeyFact]
    past_medications: list[PastMedications]
    memories: list[Memory]
    documents: dict[DocType, DocumentHistory]
    calls: list[LoggedCall]
    call_records: list[ArchivedCall]
    applied: list[str]
    rapport: Rapport = Rapport()
    diary: Diary = Diary()
    filed_days: list[Day] = []

    @model_validator(mode="after")
    def _check(self) -> Self:
        """It may have been edited, and ids and numbers become keys."""
        caller = self.caller
        if not (is_id("person", caller.id) and caller.addresses):
            raise ValueError("caller must have the id and the number that it was exported with")
        for phone in filter(None, (Handle.at(each).phone for each in caller.addresses)):
            try:
                if read_phone(phone, None).e164 != phone:
                    raise ValueError(f"caller: write {phone!r} as E.164, such as +12025550123")
            except BadNumber as error:
                raise ValueError(f"caller: {error}") from None
        for index, record in enumerate(self.call_records):
            if record.call.who.subject not in (caller.id, *caller.addresses):
                raise ValueError(f"call_records.{index} is somebody else's call")
        ids = [call.id for call in self.calls] + [each.call.id for each in self.call_records]
        if not all(is_id("call", each) for each in ids):
            raise ValueError("calls must have the ids that they were exported with")
        return self


async def export(dossier: Dossier, calls: Calls, subjects: list[str], at: Timestamp) -> Archive:
    person, histories = dossier.person, {}
    for doc_type, document in person.documents.items():
        entries = await history.stored(dossier, doc_type)
        histories[doc_type] = DocumentHistory.model_construct(
            content=document.content, history=entries
        )
    records = [
        ArchivedCall(call=call, turns=await calls.turns(call.id))
        for call in await calls.about(subjects)
    ]
    return Archive.model_construct(
        exported_at=at,
        caller=person.caller,
        key_facts=person.all_facts,
        past_medications=person.past_medications,
        memories=(await shelf.read(dossier)).listed(retired=True),
        documents=histories,
        calls=await logbook.page(dossier),
        call_records=records,
        applied=sorted(await dossier.read("SMEMBERS", "applied")),
        rapport=person.rapport,
        diary=person.diary,
        filed_days=await filed_days.every(dossier),
    )


async def make_room(people: People, caller: Caller, *, shared: bool) -> None:
    """Check that a person can be restored, and lift any erasure of them."""
    if await people.find(Handle(id=caller.id)):
        raise Conflict(f"{caller.id} is here already. Erase them first.", code="already_exists")
    for address in caller.addresses:
        await people.check_free(address, shared=shared)
    await people.tombstones.lift([caller.id])


async def restore(people: People, calls: Calls, archive: Archive) -> Person:
    """The person comes last and whole, so a restore that fails can simply be run again."""
    person = Person(
        caller=archive.caller,
        all_facts=archive.key_facts,
        past_medications=archive.past_medications,
        rapport=archive.rapport,
        diary=taken_up(archive.caller, archive.diary),
        documents={doc_type: each.document() for doc_type, each in archive.documents.items()},
    )
    for record in archive.call_records:
        await calls.restore(record.call, record.turns)

    def fill(dossier: Dossier) -> Person:
        for doc_type, document in archive.documents.items():
            for entry in document.history:
                dossier.write("RPUSH", history.part(doc_type), entry.model_dump_json())
        for call in reversed(archive.calls):
            logbook.put(dossier, call)
            dossier.person.note_call(call)
        filed_days.file(dossier, archive.filed_days)
        for update in archive.applied:
            dossier.write("SADD", "applied", update)
        memories = Memories(archive.memories)
        memories.changed.update(memories.by_id)
        shelf.put(dossier, memories)
        return dossier.person

    return await people.insert(person, lambda dossier: asyncio.to_thread(fill, dossier))


def taken_up(caller: Caller, diary: Diary) -> Diary:
    """The days between an export or a backup and its restore were not ours to account for."""
    if not (diary.wake_at or caller.is_scheduled):
        return diary
    diary, at = diary.model_copy(deep=True), now()
    diary.on_roll_since = diary.seen_until = diary.wake_at = at
    for day in (each for each in diary.days if each.date < caller.local(at).date()):
        if day.check_in and day.check_in.state == "waiting":  # how it ended is not known
            day.check_in.settle("unaccounted", "our_failure", at)
    return diary
