"""Placing, following and ending calls."""

from typing import Any

from aiohttp import web

from gateway.api.requests import body_of, gateway_of, respond
from gateway.outreach.dialler import CallRequest
from gateway.records.call_record import read_call
from gateway.service import Gateway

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
    records = gateway.records
    call, summary, transcript = await read_call(records.calls, records.people, call_id)
    return {
        "call_id": call.id,
        "caller_id": call.who.id,
        "to" if call.direction == "outbound" else "from": call.who.phone,
        "started_at": call.answered_at,
        "duration_seconds": call.duration_seconds,
        **call.model_dump(exclude={"id", "who", "answered_at", "request", "late_turns"}),
        "summary": summary,
        "transcript": transcript,
    }
