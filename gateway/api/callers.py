"""Callers: their details, key facts, numbers and log, and their data as a whole."""

import asyncio

from aiohttp import web
from pydantic import BaseModel
from pydantic_core import to_json

from gateway.api.requests import CALLER, body_of, handle_of, query_of, records_of, respond
from gateway.records.custody import Export
from gateway.records.shapes import AsOf, CallEnd, NewCaller, NewHandle, NewNumber, Page
from gateway.validation import from_json
from memory.callers import Enrolment

LARGEST_EXPORT = 256 * 2**20

routes = web.RouteTableDef()


class _Sharing(BaseModel):
    shared: bool = False


@routes.get(CALLER)
async def get_caller(request: web.Request) -> web.Response:
    return respond(await records_of(request).profiles.get(handle_of(request)))


@routes.post(CALLER)
async def amend_caller(request: web.Request) -> web.Response:
    who, enrolment = handle_of(request), await body_of(request, Enrolment)
    return respond(await records_of(request).profiles.enrol(who, enrolment))


@routes.delete(CALLER)
async def erase_caller(request: web.Request) -> web.Response:
    return respond(await records_of(request).custody.erase(handle_of(request)))


@routes.post("/v1/callers")
async def add_caller(request: web.Request) -> web.Response:
    return respond(await records_of(request).profiles.add(await body_of(request, NewCaller)))


@routes.get("/v1/callers")
async def list_callers(request: web.Request) -> web.Response:
    return respond(await records_of(request).profiles.page(query_of(request, Page, limit=100)))


@routes.get(CALLER + "/facts")
async def list_facts(request: web.Request) -> web.Response:
    who, when = handle_of(request), query_of(request, AsOf)
    return respond(await records_of(request).profiles.facts(who, when))


@routes.delete(CALLER + "/facts/{id}")
async def retire_fact(request: web.Request) -> web.Response:
    who, fact_id = handle_of(request), request.match_info["id"]
    return respond(await records_of(request).profiles.retire_fact(who, fact_id))


@routes.put(CALLER + "/phone")
async def change_number(request: web.Request) -> web.Response:
    who, new = handle_of(request), await body_of(request, NewNumber)
    return respond(await records_of(request).profiles.change_number(who, new))


@routes.post(CALLER + "/handles")
async def link_handle(request: web.Request) -> web.Response:
    who, new = handle_of(request), await body_of(request, NewHandle)
    return respond(await records_of(request).profiles.link(who, new))


@routes.delete(CALLER + "/handles/{handle:.+}")
async def unlink_handle(request: web.Request) -> web.Response:
    who, typed = handle_of(request), request.match_info["handle"]
    return respond(await records_of(request).profiles.unlink(who, typed))


@routes.get(CALLER + "/calls")
async def list_calls(request: web.Request) -> web.Response:
    who, page = handle_of(request), query_of(request, Page)
    return respond(await records_of(request).reported_calls.page(who, page))


@routes.post(CALLER + "/call-end")
async def end_of_call(request: web.Request) -> web.Response:
    who, end = handle_of(request), await body_of(request, CallEnd)
    return respond(await records_of(request).reported_calls.log(who, end))


@routes.get(CALLER + "/export")
async def export_caller(request: web.Request) -> web.Response:
    export = await records_of(request).custody.export(handle_of(request))
    return web.Response(
        body=await asyncio.to_thread(to_json, export), content_type="application/json"
    )


@routes.post("/v1/callers/restore")
async def restore_caller(request: web.Request) -> web.Response:
    shared = query_of(request, _Sharing).shared
    body = await request.clone(client_max_size=LARGEST_EXPORT).read()
    export = await asyncio.to_thread(from_json, Export, body)
    return respond(await records_of(request).custody.restore(export, shared=shared))
