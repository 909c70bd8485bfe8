"""The versions of a caller's documents in the store."""

import asyncio
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import cast

from memory import documents
from memory.basics import now
from memory.documents import Content, DocType, StoredVersion, Version
from memory.dossier import Dossier, Part
from memory.errors import BadInput, NotFound


def update(dossier: Dossier, changes: Mapping[DocType, Content], source: str) -> list[DocType]:
    """Merge changes into the documents, and say which got a new version."""
    merged = {
        doc_type: documents.merge(doc_type, dossier.person.content(doc_type), change)
        for doc_type, change in changes.items()
    }
    return [doc_type for doc_type, new in merged.items() if _set(dossier, doc_type, new, source)]


async def roll_back(dossier: Dossier, doc_type: DocType, number: int) -> bool:
    """Make an old version's content the newest version. Says whether that changed anything."""
    old = await version(dossier, doc_type, number)
    return _set(dossier, doc_type, old.content, f"rollback:{number}")


async def page(dossier: Dossier, doc_type: DocType, limit: int, offset: int = 0) -> list[Version]:
    """Newest first."""
    newest = dossier.person.versions.get(doc_type, 0) - offset
    if newest < 1:
        return []
    oldest = max(newest - limit + 1, 1)
    first = await _entry(dossier, doc_type, oldest)
    entries = await dossier.read("LRANGE", part(doc_type), first.checkpoint - 1, newest - 1)
    rebuilt = (each for each in documents.replay(_parsed(entries)) if each.version >= oldest)
    return (await asyncio.to_thread(list, rebuilt))[::-1]


async def version(dossier: Dossier, doc_type: DocType, number: int) -> Version:
    newest = dossier.person.versions.get(doc_type, 0)
    if not 1 <= number <= newest:
        held = f"Its newest is {newest}." if newest else "It has none yet."
        raise NotFound(f"{doc_type} has no version {number}. {held}", code="unknown_version")
    return (await page(dossier, doc_type, 1, newest - number))[0]


async def as_of(dossier: Dossier, doc_type: DocType, moment: datetime) -> Version:
    low, high = 0, dossier.person.versions.get(doc_type, 0)
    while low < high:
        middle = (low + high + 1) // 2
        if (await _entry(dossier, doc_type, middle)).created_at <= moment:
            low = middle
        else:
            high = middle - 1
    if not low:
        raise NotFound(f"{doc_type} had no version at that time.", code="unknown_version")
    return await version(dossier, doc_type, low)


async def stored(dossier: Dossier, doc_type: DocType) -> list[StoredVersion]:
    """All of it, up to the version that the person was read at."""
    newest = dossier.person.versions.get(doc_type, 0)
    entries = await dossier.read("LRANGE", part(doc_type), 0, newest - 1) if newest else []
    return await asyncio.to_thread(list, _parsed(entries))


def part(doc_type: DocType) -> Part:
    return cast(Part, f"versions:{doc_type}")


def _set(dossier: Dossier, doc_type: DocType, content: Content, source: str) -> bool:
    person = dossier.person
    if documents.same(content, person.content(doc_type)):
        return False
    if documents.size(content) > documents.LARGEST:
        raise BadInput(f"documents.{doc_type}: it would be over {documents.LARGEST // 2**20} MiB")
    document, entry = documents.revise(person.documents.get(doc_type), content, source, now())
    person.documents[doc_type] = document
    dossier.write("RPUSH", part(doc_type), entry.model_dump_json())
    return True


async def _entry(dossier: Dossier, doc_type: DocType, number: int) -> StoredVersion:
    if entry := await dossier.read("LINDEX", part(doc_type), number - 1):
        return StoredVersion.model_validate_json(entry)
    raise NotFound("This caller has just been erased.")


def _parsed(entries: list[str]) -> Iterator[StoredVersion]:
    return map(StoredVersion.model_validate_json, entries)
