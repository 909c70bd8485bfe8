"""Memories, and search."""

from aiohttp import web

from gateway.api.requests import CALLER, body_of, handle_of, query_of, records_of, respond
from gateway.records.shapes import MemoryFilter, Page, Query
from memory.memories import NewMemory

MEMORY = CALLER + "/memories/{name:[^/]+}"

routes = web.RouteTableDef()


@routes.post(CALLER + "/memories")
async def save_memory(request: web.Request) -> web.Response:
    who, new = handle_of(request), await body_of(request, NewMemory)
    return respond(await records_of(request).remembered.save(who, new))


@routes.get(CALLER + "/memories")
async def list_memories(request: web.Request) -> web.Response:
    who, wanted = handle_of(request), query_of(request, MemoryFilter)
    return respond(await records_of(request).remembered.page(who, wanted))


@routes.get(MEMORY)
async def recall_memory(request: web.Request) -> web.Response:
    who, name = handle_of(request), request.match_info["name"]
    return respond(await records_of(request).remembered.get(who, name))


@routes.post(MEMORY + "/retire")
async def retire_memory(request: web.Request) -> web.Response:
    who, name = handle_of(request), request.match_info["name"]
    return respond(await records_of(request).remembered.retire(who, name))


@routes.delete(MEMORY)
async def forget_memory(request: web.Request) -> web.Response:
    who, name = handle_of(request), request.match_info["name"]
    return respond(await records_of(request).remembered.forget(who, name))


@routes.get(CALLER + "/digest")
async def digest(request: web.Request) -> web.Response:
    who, page = handle_of(request), query_of(request, Page)
    return respond(await records_of(request).remembered.digest(who, page))


@routes.get(CALLER + "/search")
async def search(request: web.Request) -> web.Response:
    who, query = handle_of(request), query_of(request, Query)
    return respond(await records_of(request).remembered.search(who, query))
