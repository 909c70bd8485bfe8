"""Callers: their details, key facts, numbers and log, and their data as a whole."""

import asyncio

from aiohttp import web
from pydantic import BaseModel
from pydantic_core import to_json

from gateway.api import answers
from gateway.api.operations import Operation
from gateway.api.requests import CALLER, records_of
from gateway.records.custody import Export
from gateway.records.shapes import (
    AsOf,
    CallEnd,
    CallerQuery,
    Limit,
    NewCaller,
    NewHandle,
    NewNumber,
    Page,
)
from memory.callers import Enrolment, Handle

LARGEST_EXPORT = 256 * 2**20

_MAY = {
    "display_name": "May",
    "timezone": "America/New_York",
    "key_facts": [{"label": "allergy", "content": "Penicillin"}],
    "emergency_contacts": [{"name": "Susan", "phone": "+12025550145"}],
    "medications": [{"name": "Amlodipine", "dose": "5 mg", "times": ["08:30"]}],
}
_CALL = {
    "summary": "She talked about her roses.",
    "transcript": [{"role": "caller", "text": "The roses are out."}],
}

routes = web.RouteTableDef()


class _Sharing(BaseModel):
    shared: bool = False


class _Listing(CallerQuery):
    limit: Limit = 100


@routes.get(CALLER)
@Operation("Read a caller, with the context for a prompt", answers.FoundCaller)
async def get_caller(request: web.Request, who: Handle) -> object:
    return await records_of(request).profiles.get(who)


@routes.post(CALLER)
@Operation("Enrol a caller, or amend their details", answers.Profile, _MAY)
async def amend_caller(request: web.Request, who: Handle, body: Enrolment) -> object:
    return await records_of(request).profiles.enrol(who, body)


@routes.delete(CALLER)
@Operation("Erase a caller, and all that is held on them", answers.Erasure)
async def erase_caller(request: web.Request, who: Handle) -> object:
    return await records_of(request).custody.erase(who)


@routes.post("/v1/callers")
@Operation("Add a person, even on a shared line", answers.Profile, {"phone": "+12025550177"})
async def add_caller(request: web.Request, body: NewCaller) -> object:
    return await records_of(request).profiles.add(body)


@routes.get("/v1/callers")
@Operation("List callers", answers.CallerList)
async def list_callers(request: web.Request, query: _Listing) -> object:
    return await records_of(request).profiles.page(query)


@routes.get(CALLER + "/facts")
@Operation("List key facts and medicines, now or as they were", answers.Facts)
async def list_facts(request: web.Request, who: Handle, query: AsOf) -> object:
    return await records_of(request).profiles.facts(who, query)


@routes.delete(CALLER + "/facts/{id}")
@Operation("Retire a key fact", answers.Profile)
async def retire_fact(request: web.Request, who: Handle) -> object:
    return await records_of(request).profiles.retire_fact(who, request.match_info["id"])


@routes.put(CALLER + "/phone")
@Operation("Replace a caller's main number", answers.Profile, {"phone": "+12025550125"})
async def change_number(request: web.Request, who: Handle, body: NewNumber) -> object:
    return await records_of(request).profiles.change_number(who, body)


@routes.post(CALLER + "/handles")
@Operation("Add a number or a chat identity", answers.Profile, {"phone": "+12025550124"})
async def link_handle(request: web.Request, who: Handle, body: NewHandle) -> object:
    return await records_of(request).profiles.link(who, body)


@routes.delete(CALLER + "/handles/{handle:.+}")
@Operation("Remove a number or a chat identity", answers.Profile)
async def unlink_handle(request: web.Request, who: Handle) -> object:
    return await records_of(request).profiles.unlink(who, request.match_info["handle"])


@routes.get(CALLER + "/calls")
@Operation("List a caller's calls, newest first", answers.CallLog)
async def list_calls(request: web.Request, who: Handle, query: Page) -> object:
    return await records_of(request).reported_calls.page(who, query)


@routes.post(CALLER + "/call-end")
@Operation("Log a call that was held elsewhere", answers.Logged, _CALL)
async def end_of_call(request: web.Request, who: Handle, body: CallEnd) -> object:
    return await records_of(request).reported_calls.log(who, body)


@routes.get(CALLER + "/export")
@Operation("Export all that is held on a caller", Export)
async def export_caller(request: web.Request, who: Handle) -> web.Response:
    export = await records_of(request).custody.export(who)
    return web.Response(
        body=await asyncio.to_thread(to_json, export), content_type="application/json"
    )


@routes.post("/v1/callers/restore")
@Operation("Restore a caller from an export", answers.Profile, largest=LARGEST_EXPORT)
async def restore_caller(request: web.Request, query: _Sharing, body: Export) -> object:
    return await records_of(request).custody.restore(body, shared=query.shared)
