"""The Python API. Arguments and results are those of the HTTP routes, as plain dicts and lists."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any

from pydantic_core import to_jsonable_python

from gateway.encoding import equip
from gateway.records.custody import Export
from gateway.records.records import Records, open_records
from gateway.records.shapes import LONGEST_QUERY, CallEnd, MemoryFilter, Page, PersonaUpdate, Query
from gateway.settings import load_settings
from gateway.validation import from_fields, given
from memory.callers import Enrolment, Handle
from memory.errors import BadInput, BadNumber, UnknownCaller
from memory.memories import NewMemory

Json = dict[str, Any]

_PYTHON = "python"


class Memory:
    """Every caller's memory. `caller` is a number in any spelling, an id, or `user:NAME`."""

    def __init__(self, records: Records) -> None:
        self._records = records

    async def get_caller(self, caller: str) -> Json | None:
        """Their details, key facts, documents, last calls and `prompt_context`. None if unknown."""
        try:
            return _plain(await self._records.profiles.get(self._who(caller)))
        except UnknownCaller:
            return None

    async def enrol(self, caller: str, **details: Any) -> Json:
        """Create or amend a caller. What is left out stays as it was, and key facts add."""
        enrolment = from_fields(Enrolment, details)
        return _plain(await self._records.profiles.enrol(self._who(caller), enrolment))

    async def log_call(self, caller: str, summary: str | None = None, **details: Any) -> Json:
        """Log a call, with a summary or a transcript or both. Returns its entry."""
        end = from_fields(CallEnd, given(summary=summary) | details)
        return _plain((await self._records.reported_calls.log(self._who(caller), end))["call"])

    async def update_documents(self, caller: str, **documents: Json) -> Json:
        """Merge changes into `soul`, `identity` or `memory`."""
        update = from_fields(PersonaUpdate, {"documents": documents})
        return _plain(await self._records.versions.update(self._who(caller), update, _PYTHON))

    async def remember(self, caller: str, content: str, **details: Any) -> Json:
        """Save a memory. One that has the same `key` is retired."""
        new = from_fields(NewMemory, {"content": content, "source": {"by": _PYTHON}} | details)
        return _plain(await self._records.remembered.save(self._who(caller), new))

    async def recall(self, caller: str, key: str) -> Json:
        """The memory with a key or id."""
        key = words_of(key, "key")
        return _plain(await self._records.remembered.get(self._who(caller), key))

    async def memories(self, caller: str, **filters: Any) -> list[Json]:
        """The most important first. Filters are `tag`, `history`, `as_of`, `limit` and `offset`."""
        wanted = from_fields(_StrictFilter, filters)
        found = await self._records.remembered.page(self._who(caller), wanted)
        return list(_plain(found)["memories"])

    async def digest(self, caller: str, limit: int = 10) -> str:
        """The most important memories, a line each, for a prompt."""
        page = from_fields(Page, {"limit": limit})
        return str((await self._records.remembered.digest(self._who(caller), page))["context"])

    async def search(
        self, caller: str, query: str, *, limit: int = 10, kind: str | Sequence[str] | None = None
    ) -> list[Json]:
        """What bears on a question, best first."""
        wanted = from_fields(
            Query, given(q=words_of(query, "query", LONGEST_QUERY), limit=limit, kind=kind)
        )
        found = await self._records.remembered.search(self._who(caller), wanted)
        return list(_plain(found)["results"])

    async def forget(self, caller: str, key: str) -> None:
        """Take a memory, by key or id, out of everything that holds it. This cannot be undone."""
        await self._records.remembered.forget(self._who(caller), words_of(key, "key"))

    async def export(self, caller: str) -> Json:
        """All that is held on a person."""
        export = await self._records.custody.export(self._who(caller))
        return await asyncio.to_thread(_plain, export)

    async def restore(self, export: Json, *, shared: bool = False) -> Json:
        """Put back a person from their export."""
        if not (isinstance(export, Mapping) and all(isinstance(key, str) for key in export)):
            raise BadInput("export: it must be the dict that `export` returned")
        if not isinstance(shared, bool):
            raise BadInput("shared: it must be True or False")
        checked = await asyncio.to_thread(from_fields, Export, export)
        return _plain(await self._records.custody.restore(checked, shared=shared))

    async def erase(self, caller: str) -> None:
        """Remove a person, with their calls and alerts. This cannot be undone."""
        await self._records.custody.erase(self._who(caller))

    def _who(self, caller: str) -> Handle:
        return who_is(caller, self._records)


class _StrictFilter(MemoryFilter, extra="forbid"):
    pass


@asynccontextmanager
async def open_memory(**settings: Any) -> AsyncIterator[Memory]:
    """Open the data that `kinline serve` uses, whether or not it is running.

    Any setting can be given by name, such as `data_dir`, and wins over the environment.
    """
    chosen = await asyncio.to_thread(load_settings, **settings)
    async with open_records(chosen) as records:
        await equip(records)
        yield Memory(records)


def who_is(caller: str, records: Records) -> Handle:
    try:
        return records.who(caller)
    except BadNumber as error:
        raise type(error)(f"caller: {error}", code=error.code, **error.details) from None


def words_of(text: object, argument: str = "text", longest: int | None = None) -> str:
    if not (isinstance(text, str) and text.strip()):
        raise BadInput(f"{argument}: it must be some words")
    if longest and len(text) > longest:
        raise BadInput(f"{argument}: it can have at most {longest:,} characters")
    return text.strip().encode(errors="replace").decode()


def _plain(result: object) -> Json:
    return dict(to_jsonable_python(result))
