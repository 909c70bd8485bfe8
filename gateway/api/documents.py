"""Persona documents and their versions."""

from aiohttp import web
from pydantic_core import to_json

from gateway.api.requests import CALLER, body_of, handle_of, query_of, records_of, respond
from gateway.records.shapes import Page, PersonaUpdate, Reading, Rollback, Span

DOCUMENT = CALLER + "/persona/{document}"

routes = web.RouteTableDef()


@routes.put(CALLER + "/persona")
async def update_persona(request: web.Request) -> web.Response:
    who, update = handle_of(request), await body_of(request, PersonaUpdate)
    return respond(await records_of(request).versions.update(who, update, "api"))


@routes.get(DOCUMENT)
async def read_document(request: web.Request) -> web.Response:
    who, name = handle_of(request), request.match_info["document"]
    return respond(await records_of(request).versions.read(who, name, query_of(request, Reading)))


@routes.get(DOCUMENT + "/versions")
async def list_versions(request: web.Request) -> web.StreamResponse:
    """Streamed, since each version is a whole document and a page of them can be very large."""
    who, page = handle_of(request), query_of(request, Page, limit=50)
    versions = await records_of(request).versions.page(who, request.match_info["document"], page)
    response = web.StreamResponse(headers={"Content-Type": "application/json"})
    await response.prepare(request)
    await response.write(b'{"limit":%d,"offset":%d,"versions":[' % (page.limit, page.offset))
    for index, version in enumerate(versions):
        await response.write(b"," * bool(index) + to_json(version))
    await response.write_eof(b"]}")
    return response


@routes.get(DOCUMENT + "/diff")
async def diff_versions(request: web.Request) -> web.Response:
    who, name = handle_of(request), request.match_info["document"]
    return respond(await records_of(request).versions.diff(who, name, query_of(request, Span)))


@routes.post(DOCUMENT + "/rollback")
async def roll_back(request: web.Request) -> web.Response:
    who, to = handle_of(request), await body_of(request, Rollback)
    name = request.match_info["document"]
    return respond(await records_of(request).versions.roll_back(who, name, to))
