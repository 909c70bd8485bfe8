"""Aliases for key-fact labels, and how the companion stands with a caller."""

from aiohttp import web

from gateway import coaching
from gateway.api import answers
from gateway.api.operations import Operation
from gateway.api.requests import CALLER, gateway_of, records_of
from gateway.records.shapes import SomeAliases
from memory.callers import Handle

routes = web.RouteTableDef()


_ALIASES = {"aliases": {"medication": ["my little helpers"]}}


@routes.get(CALLER + "/snapshot")
@Operation("Show how the companion stands with a caller")
async def get_snapshot(request: web.Request, who: Handle) -> object:
    return await coaching.snapshot(gateway_of(request), who)


@routes.post(CALLER + "/feedback")
@Operation("Give feedback on one of the companion's moves", answers.Moves)
async def give_feedback(request: web.Request, who: Handle, body: coaching.NewFeedback) -> object:
    return await coaching.give_feedback(gateway_of(request), who, body)


@routes.get("/v1/aliases")
@Operation("List the aliases that hold for every caller", SomeAliases)
async def list_aliases(request: web.Request) -> object:
    return {"aliases": await records_of(request).aliases.read()}


@routes.post("/v1/aliases")
@Operation("Add aliases for every caller", SomeAliases, _ALIASES)
async def add_aliases(request: web.Request, body: SomeAliases) -> object:
    held = records_of(request).aliases
    await held.add(body.aliases)
    return {"aliases": await held.read()}


@routes.delete("/v1/aliases")
@Operation("Remove aliases for every caller", SomeAliases, _ALIASES)
async def remove_aliases(request: web.Request, body: SomeAliases) -> object:
    held = records_of(request).aliases
    await held.remove(body.aliases)
    return {"aliases": await held.read()}
