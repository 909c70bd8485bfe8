"""The escalation plan over HTTP."""

from contextlib import suppress

from aiohttp import web

from gateway.alerts.alert import LEVELS
from gateway.alerts.plan import NewPlan
from gateway.api import answers
from gateway.api.operations import Operation
from gateway.api.requests import gateway_of, records_of
from gateway.service import Gateway
from memory.basics import now
from memory.errors import StoreDown
from memory.store import within

routes = web.RouteTableDef()


_PLAN = {
    "timezone": "America/New_York",
    "responders": [{"name": "Ana", "phone": "+12025550111"}],
    "rota": [{"on_call": "Ana"}],
}


@routes.get("/v1/escalation")
@Operation("Read the escalation plan, and who is on call", answers.PlanInForce)
async def get_plan(request: web.Request) -> object:
    with suppress(StoreDown):  # the copy is what alerts are following meanwhile
        async with within(1):
            await records_of(request).plans.refresh()
    return _describe(gateway_of(request))


@routes.put("/v1/escalation")
@Operation("Replace the escalation plan", answers.PlanInForce, _PLAN)
async def put_plan(request: web.Request, body: NewPlan) -> object:
    await records_of(request).plans.save(body)
    return _describe(gateway_of(request))


def _describe(gateway: Gateway) -> object:
    plan = gateway.records.plans.current
    shift = plan.shift_at(plan.local(now()))
    return {
        "plan": plan.model_dump(exclude_none=True),
        "default_ladders": {level: plan.ladder(None, level) for level in reversed(LEVELS)},
        "on_call": shift and shift.on_call,
        "backup": shift and shift.backup,
        "warnings": gateway.escalation.gaps,
    }
