"""A caller's memories, and search."""

from dataclasses import asdict
from typing import Any

from gateway.records.forgetter import Forgetter
from gateway.records.shapes import MemoryFilter, Page, Query
from gateway.validation import given
from memory import logbook, shelf
from memory.basics import now
from memory.callers import Handle
from memory.calls import Calls
from memory.context import digest
from memory.dossier import Dossier
from memory.errors import BadInput
from memory.memories import Memory, NewMemory, Source
from memory.people import People
from memory.redaction import Redaction
from memory.search.finder import Finder
from personas import noticing
from personas.languages import DEFAULT_LANGUAGE, language_of, packs


class Remembered:
    def __init__(self, people: People, calls: Calls, finder: Finder, forgetter: Forgetter) -> None:
        self._people, self._calls, self._finder, self._forgetter = people, calls, finder, forgetter

    async def save(self, who: Handle, new: NewMemory) -> Memory:
        pack = packs()[language_of(new.content, DEFAULT_LANGUAGE)]

        async def edit(dossier: Dossier) -> Memory:
            await self._check_source(dossier, new.source)
            if "do_not_mention" not in new.model_fields_set:
                new.do_not_mention = noticing.dead(
                    new.content, dossier.person, pack, own_words=False
                )
            async with shelf.changing(dossier) as memories:
                return memories.save(new, now())

        return await self._people.edit(who, edit, create=True)

    async def get(self, who: Handle, name: str) -> Memory:
        return (await shelf.read(await self._people.open(who))).get(name)

    async def page(self, who: Handle, wanted: MemoryFilter) -> dict[str, Any]:
        memories = await shelf.read(await self._people.open(who))
        found = [
            memory
            for memory in memories.listed(retired=wanted.history or bool(wanted.as_of))
            if (not wanted.as_of or memory.held_at(wanted.as_of))
            and (not wanted.tag or memory.has_tag(wanted.tag))
        ]
        shown = found[wanted.offset : wanted.offset + wanted.limit]
        return {
            "memories": shown,
            "total": len(found),
            "limit": wanted.limit,
            "offset": wanted.offset,
        }

    async def digest(self, who: Handle, page: Page) -> dict[str, Any]:
        memories = (await self.page(who, MemoryFilter(**dict(page))))["memories"]
        return {"context": digest(memories), "memories": memories}

    async def retire(self, who: Handle, name: str) -> Memory:
        async def edit(dossier: Dossier) -> Memory:
            async with shelf.changing(dossier) as memories:
                memories.retire(memory := memories.get(name), now())
                return memory

        return await self._people.edit(who, edit)

    async def forget(self, who: Handle, name: str) -> dict[str, Any]:
        dossier = await self._people.open(who)
        memories = (await shelf.read(dossier)).named(name)
        redaction = Redaction(
            words=[memory.content for memory in memories],
            sources=[memory.source for memory in memories],
            memory_ids=[memory.id for memory in memories],
        )
        await self._forgetter.forget(dossier.person.caller.handle, redaction)
        return {"forgotten": redaction.memory_ids}

    async def search(self, who: Handle, query: Query) -> dict[str, Any]:
        dossier = await self._people.open(who)
        found = await self._finder.search(
            dossier, query.q, query.limit, query.kind, parts_of_words=True
        )
        return {
            "results": [given(**asdict(passage) | {"by": None}) for passage in found],
            "unencoded": self._finder.unread(dossier.person.caller.id),
        }

    async def _check_source(self, dossier: Dossier, source: Source) -> None:
        """Forgetting the memory will redact the turn that it cites."""
        if source.call_id is None:
            if source.turn is not None:
                raise BadInput("source.call_id: it is needed with source.turn")
            return
        call = await self._calls.find(source.call_id)
        theirs = call is not None and call.who.id == dossier.person.caller.id
        live = await self._calls.turns(source.call_id) if theirs else []
        logged = await logbook.entry(dossier, source.call_id)
        if not (theirs or logged):
            raise BadInput("source.call_id: this caller has no call with that id")
        count = max(len(live), len(logged.transcript or []) if logged else 0)
        if source.turn is not None and source.turn >= count:
            raise BadInput(f"source.turn: that call has {count} turns, counted from 0")
