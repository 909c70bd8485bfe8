"""Callers, their key facts and their persona documents."""

from typing import Any

from aiohttp import web

from gateway.api.requests import Page, body_of, gateway_of, handle_of, query_of, respond
from memory.basics import Input, Name
from memory.callers import Contact, Enrolment, Handle
from memory.documents import DOC_TYPES, Changes, DocType
from memory.errors import BadInput, BadNumber, NotFound
from memory.person import RECENT_CALLS, Person
from memory.phones import read_phone
from personas.languages import language_code

CALLER = "/v1/caller/{phone:[^/]*}"

routes = web.RouteTableDef()


class NewCaller(Enrolment):
    phone: Name


class PersonaUpdate(Input):
    documents: dict[DocType, Changes | None]


@routes.get(CALLER)
async def get_caller(request: web.Request) -> web.Response:
    people = gateway_of(request).people
    person = await people.get(handle_of(request))
    return respond(
        {
            "found": True,
            **_profile(person),
            "persona": {doc_type: _document(person, doc_type) for doc_type in DOC_TYPES},
            "prompt_context": person.prompt_context,
            "recent_calls": await people.calls(person.caller.id, RECENT_CALLS),
            "mood": person.mood,
        }
    )


@routes.post(CALLER)
async def amend_caller(request: web.Request) -> web.Response:
    gateway, handle = gateway_of(request), handle_of(request)
    enrolment = await body_of(request, Enrolment)
    _normalise(enrolment, gateway.settings.region)
    return respond(_profile(await gateway.people.enrol(handle, enrolment)))


@routes.post("/v1/callers")
async def add_caller(request: web.Request) -> web.Response:
    gateway, new = gateway_of(request), await body_of(request, NewCaller)
    phone = read_phone(new.phone, gateway.settings.region)
    _normalise(new, gateway.settings.region)
    handle = Handle(phone=phone.e164, extension=phone.extension)
    return respond(_profile(await gateway.people.add(handle, new)))


@routes.get("/v1/callers")
async def list_callers(request: web.Request) -> web.Response:
    page = query_of(request, Page, limit=100)
    people = await gateway_of(request).people.page(page.limit, page.offset)
    return respond({"callers": [person.caller for person in people], **dict(page)})


@routes.delete(CALLER + "/facts/{id}")
async def retire_fact(request: web.Request) -> web.Response:
    people = gateway_of(request).people
    return respond(_profile(await people.retire_fact(handle_of(request), request.match_info["id"])))


@routes.put(CALLER + "/persona")
async def update_persona(request: web.Request) -> web.Response:
    handle, update = handle_of(request), await body_of(request, PersonaUpdate)
    changes = {doc_type: change for doc_type, change in update.documents.items() if change}
    people = gateway_of(request).people
    person, updated = await people.update_documents(handle, lambda _: changes, source="api")
    return respond(
        {"caller_id": person.caller.id, "document_versions": person.versions, "updated": updated}
    )


@routes.get(CALLER + "/persona/{doc_type}/versions")
async def list_versions(request: web.Request) -> web.Response:
    people, page = gateway_of(request).people, query_of(request, Page, limit=50)
    doc_type = next((each for each in DOC_TYPES if each == request.match_info["doc_type"]), None)
    if doc_type is None:
        raise NotFound(f"There is no such document. Use one of {', '.join(DOC_TYPES)}.")
    person = await people.get(handle_of(request))
    versions = await people.versions(person, doc_type, page.limit, page.offset)
    return respond({"versions": versions, **dict(page)})


def _normalise(enrolment: Enrolment, region: str) -> None:
    if enrolment.language:
        try:
            enrolment.language = language_code(enrolment.language)
        except ValueError as error:
            raise BadInput(f"language: {error}") from None
    for index, contact in enumerate(contacts := enrolment.emergency_contacts):
        try:
            phone = read_phone(contact.phone, region)
        except BadNumber as error:
            raise BadNumber(f"emergency_contacts.{index}.phone: {error}") from None
        extension = phone.extension or contact.extension
        contacts[index] = Contact(name=contact.name, phone=phone.e164, extension=extension)


def _profile(person: Person) -> dict[str, Any]:
    return {"caller": person.caller, "key_facts": person.key_facts}


def _document(person: Person, doc_type: DocType) -> dict[str, Any] | None:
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
