"""Placing, following and ending calls."""

from typing import Any

from aiohttp import web

from gateway.api import answers
from gateway.api.operations import Operation
from gateway.api.requests import ACCOUNT, audit_about, gateway_of
from gateway.outreach.dialler import CallRequest
from gateway.records.call_record import read_call
from gateway.service import Gateway
from memory.errors import Forbidden

routes = web.RouteTableDef()


@routes.post("/v1/calls")
@Operation("Place a call", answers.Receipt, {"to": "+12025550123", "urgent": True}, status=202)
async def place_call(
    request: web.Request, body: CallRequest, idempotency_key: str | None
) -> object:
    return (await gateway_of(request).dialler.place(body, idempotency_key)).receipt


@routes.get("/v1/calls/{id}")
@Operation("Follow a call, with its transcript so far", answers.CallState)
async def get_call(request: web.Request) -> object:
    gateway, call_id = gateway_of(request), request.match_info["id"]
    call = await _describe(gateway, call_id)
    audit_about(request, call["caller_id"])
    if request[ACCOUNT].role != "responder":
        return call
    # The roll call gives them the id of everybody's check-in, so knowing one proves nothing.
    alerts = gateway.records.desk.gravest_first()
    if not any(call_id in (alert.call_id, *alert.call_ids) for alert in alerts):
        raise Forbidden("A responder may read only the calls of an unresolved alert.")
    return call | {"prompt_context": None}


@routes.post("/v1/calls/{id}/end")
@Operation("End a call", answers.CallState)
async def end_call(request: web.Request) -> object:
    gateway = gateway_of(request)
    await gateway.dialler.end(request.match_info["id"])
    return await _describe(gateway, request.match_info["id"])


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
