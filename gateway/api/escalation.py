"""The escalation plan over HTTP."""

from contextlib import suppress

from aiohttp import web

from gateway.alerts.alert import LEVELS
from gateway.alerts.plan import NewPlan
from gateway.api.requests import body_of, gateway_of, records_of, respond
from gateway.service import Gateway
from memory.basics import now
from memory.errors import StoreDown
from memory.store import within

routes = web.RouteTableDef()


@routes.get("/v1/escalation")
async def get_plan(request: web.Request) -> web.Response:
    with suppress(StoreDown):  # the copy is what alerts are following meanwhile
        async with within(1):
            await records_of(request).plans.refresh()
    return _describe(gateway_of(request))


@routes.put("/v1/escalation")
async def put_plan(request: web.Request) -> web.Response:
    await records_of(request).plans.save(await body_of(request, NewPlan))
    return _describe(gateway_of(request))


def _describe(gateway: Gateway) -> web.Response:
    plan = gateway.records.plans.current
    shift = plan.shift_at(plan.local(now()))
    return respond(
        {
            "plan": plan.model_dump(exclude_none=True),
            "default_ladders": {level: plan.ladder(None, level) for level in reversed(LEVELS)},
            "on_call": shift and shift.on_call,
            "backup": shift and shift.backup,
            "warnings": gateway.escalation.gaps,
        }
    )
