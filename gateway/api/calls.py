"""Placing, following and ending calls."""

from typing import Any

from aiohttp import web

from gateway.api.requests import body_of, gateway_of, respond
from gateway.outreach.dialler import CallRequest
from gateway.service import Gateway
from memory import logbook

routes = web.RouteTableDef()


@routes.post("/v1/calls")
async def place_call(request: web.Request) -> web.Response:
    wanted, key = await body_of(request, CallRequest), request.headers.get("Idempotency-Key")
    call = await gateway_of(request).dialler.place(wanted, key)
    return respond(call.receipt, 202)


@routes.get("/v1/calls/{id}")
async def get_call(request: web.Request) -> web.Response:
    return respond(await _describe(gateway_of(request), request.match_info["id"]))


@routes.post("/v1/calls/{id}/end")
async def end_call(request: web.Request) -> web.Response:
    gateway = gateway_of(request)
    await gateway.dialler.end(request.match_info["id"])
    return respond(await _describe(gateway, request.match_info["id"]))


async def _describe(gateway: Gateway, call_id: str) -> dict[str, Any]:
    turns = await gateway.records.calls.turns(call_id)  # first, since wrap-up moves them to the log
    call = await gateway.records.calls.get(call_id)
    logged = None
    if call.wrapped_up and call.who.id:
        logged = await logbook.entry(await gateway.records.people.open(call.who), call.id)
    return {
        "call_id": call.id,
        "caller_id": call.who.id,
        "to" if call.direction == "outbound" else "from": call.who.phone,
        "started_at": call.answered_at,
        "duration_seconds": call.duration_seconds,
        **call.model_dump(exclude={"id", "who", "answered_at", "request", "late_turns"}),
        "summary": logged.summary if logged else call.summary,
        "transcript": logged.transcript if logged else turns,
    }
