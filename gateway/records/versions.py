"""A caller's persona documents, and their history."""

from typing import Any

from gateway.records.shapes import Page, PersonaUpdate, Reading, Rollback, Span
from memory import documents, history
from memory.callers import Handle
from memory.documents import DOC_TYPES, DocType, Version
from memory.dossier import Dossier
from memory.errors import NotFound
from memory.people import People
from memory.person import Person


class Versions:
    def __init__(self, people: People) -> None:
        self._people = people

    async def update(self, who: Handle, update: PersonaUpdate, source: str) -> dict[str, Any]:
        changes = {doc_type: change for doc_type, change in update.documents.items() if change}

        async def edit(dossier: Dossier) -> dict[str, Any]:
            updated = history.update(dossier, changes, source)
            return _outcome(dossier.person, updated)

        return await self._people.edit(who, edit, create=True)

    async def roll_back(self, who: Handle, name: str, to: Rollback) -> dict[str, Any]:
        doc_type = _doc_type(name)

        async def edit(dossier: Dossier) -> dict[str, Any]:
            changed = await history.roll_back(dossier, doc_type, to.version)
            return _outcome(dossier.person, [doc_type] if changed else [])

        return await self._people.edit(who, edit)

    async def page(self, who: Handle, name: str, page: Page) -> list[Version]:
        doc_type = _doc_type(name)
        return await history.page(await self._people.open(who), doc_type, page.limit, page.offset)

    async def read(self, who: Handle, name: str, reading: Reading) -> Version:
        doc_type, dossier = _doc_type(name), await self._people.open(who)
        if reading.as_of:
            return await history.as_of(dossier, doc_type, reading.as_of)
        newest = dossier.person.versions.get(doc_type, 1)
        return await history.version(dossier, doc_type, reading.version or newest)

    async def diff(self, who: Handle, name: str, span: Span) -> dict[str, Any]:
        doc_type, dossier = _doc_type(name), await self._people.open(who)
        new = span.new or dossier.person.versions.get(doc_type, 1)
        old = new - 1 if span.old is None else span.old
        after = (await history.version(dossier, doc_type, new)).content
        before = (await history.version(dossier, doc_type, old)).content if old else {}
        return {"from": old, "to": new, "changes": list(documents.compare(before, after))}


def current_document(person: Person, doc_type: DocType) -> dict[str, Any] | None:
    if not (document := person.documents.get(doc_type)):
        return None
    return {
        "id": f"{person.caller.id}.{doc_type}.{document.version}",
        "caller_id": person.caller.id,
        "doc_type": doc_type,
        "content": document.content,
        "version": document.version,
        "created_at": document.created_at,
    }


def _outcome(person: Person, updated: list[DocType]) -> dict[str, Any]:
    return {"caller_id": person.caller.id, "document_versions": person.versions, "updated": updated}


def _doc_type(name: str) -> DocType:
    for doc_type in DOC_TYPES:
        if doc_type == name:
            return doc_type
    raise NotFound(f"There is no such document. Use one of {', '.join(DOC_TYPES)}.")
