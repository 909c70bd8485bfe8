"""Persona documents and their versions."""

from aiohttp import web
from pydantic_core import to_json

from gateway.api import answers
from gateway.api.operations import Operation
from gateway.api.requests import CALLER, records_of
from gateway.records.shapes import Limit, Page, PersonaUpdate, Reading, Rollback, Span
from memory.callers import Handle
from memory.documents import Version

DOCUMENT = CALLER + "/persona/{document}"

routes = web.RouteTableDef()


class _Versions(Page):
    limit: Limit = 50


@routes.put(CALLER + "/persona")
@Operation(
    "Merge changes into a caller's documents",
    answers.Updated,
    {"documents": {"identity": {"likes": ["tea"]}}},
)
async def update_persona(request: web.Request, who: Handle, body: PersonaUpdate) -> object:
    return await records_of(request).versions.update(who, body, "api")


@routes.get(DOCUMENT)
@Operation("Read one version of a document, by default the newest", Version)
async def read_document(request: web.Request, who: Handle, query: Reading) -> object:
    return await records_of(request).versions.read(who, request.match_info["document"], query)


@routes.get(DOCUMENT + "/versions")
@Operation("List a document's versions, newest first", answers.VersionList)
async def list_versions(request: web.Request, who: Handle, query: _Versions) -> web.StreamResponse:
    """Streamed, since each version is a whole document and a page of them can be very large."""
    versions = await records_of(request).versions.page(who, request.match_info["document"], query)
    response = web.StreamResponse(headers={"Content-Type": "application/json"})
    await response.prepare(request)
    await response.write(b'{"limit":%d,"offset":%d,"versions":[' % (query.limit, query.offset))
    for index, version in enumerate(versions):
        await response.write(b"," * bool(index) + to_json(version))
    await response.write_eof(b"]}")
    return response


@routes.get(DOCUMENT + "/diff")
@Operation("Compare two versions of a document", answers.Diff)
async def diff_versions(request: web.Request, who: Handle, query: Span) -> object:
    return await records_of(request).versions.diff(who, request.match_info["document"], query)


@routes.post(DOCUMENT + "/rollback")
@Operation("Make an earlier version the newest", answers.Updated, {"version": 1})
async def roll_back(request: web.Request, who: Handle, body: Rollback) -> object:
    return await records_of(request).versions.roll_back(who, request.match_info["document"], body)
