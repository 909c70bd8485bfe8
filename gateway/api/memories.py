"""Memories, and search."""

from aiohttp import web

from gateway.api import answers
from gateway.api.operations import Operation
from gateway.api.requests import CALLER, records_of
from gateway.records.shapes import MemoryFilter, Page, Query
from memory.callers import Handle
from memory.memories import Memory, NewMemory

MEMORY = CALLER + "/memories/{name:[^/]+}"

routes = web.RouteTableDef()


@routes.post(CALLER + "/memories")
@Operation("Save a memory", Memory, {"content": "Her cat is called Mochi", "key": "pet"})
async def save_memory(request: web.Request, who: Handle, body: NewMemory) -> object:
    return await records_of(request).remembered.save(who, body)


@routes.get(CALLER + "/memories")
@Operation("List memories, the most important first", answers.MemoryList)
async def list_memories(request: web.Request, who: Handle, query: MemoryFilter) -> object:
    return await records_of(request).remembered.page(who, query)


@routes.get(MEMORY)
@Operation("Read a memory", Memory)
async def recall_memory(request: web.Request, who: Handle) -> object:
    return await records_of(request).remembered.get(who, request.match_info["name"])


@routes.post(MEMORY + "/retire")
@Operation("Retire a memory, which stays in the history", Memory)
async def retire_memory(request: web.Request, who: Handle) -> object:
    return await records_of(request).remembered.retire(who, request.match_info["name"])


@routes.delete(MEMORY)
@Operation("Forget a memory, in every version", answers.Forgotten)
async def forget_memory(request: web.Request, who: Handle) -> object:
    return await records_of(request).remembered.forget(who, request.match_info["name"])


@routes.get(CALLER + "/digest")
@Operation("Put the most important memories into words for a prompt", answers.Digest)
async def digest(request: web.Request, who: Handle, query: Page) -> object:
    return await records_of(request).remembered.digest(who, query)


@routes.get(CALLER + "/search")
@Operation("Search a caller's turns, memories, facts and notes", answers.Results)
async def search(request: web.Request, who: Handle, query: Query) -> object:
    return await records_of(request).remembered.search(who, query)
