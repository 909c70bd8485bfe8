"""The roll call, doses and reports."""

from aiohttp import web

from gateway.api import answers
from gateway.api.operations import Operation
from gateway.api.requests import (
    CALLER,
    name_of,
    records_of,
)
from gateway.outreach import roll
from gateway.outreach.reports import report
from memory.callers import Handle

routes = web.RouteTableDef()


@routes.get("/v1/roll-call")
@Operation("Show who has been reached, the unaccounted for first", answers.RollCall)
async def get_roll_call(request: web.Request, query: roll.RollQuery) -> object:
    return await roll.roll_call(records_of(request), query)


@routes.post(CALLER + "/vouch")
@Operation("Vouch that a caller is well today", answers.Row)
async def vouch(request: web.Request, who: Handle, body: roll.Vouching) -> object:
    return await roll.vouch(records_of(request), who, name_of(request, body.by))


@routes.get(CALLER + "/days")
@Operation("List a caller's check-ins and doses, by day", answers.Days)
async def list_days(request: web.Request, who: Handle, query: roll.Period) -> object:
    return await roll.days_of(records_of(request), who, query)


@routes.get("/v1/doses")
@Operation("List everybody's doses that are due now", answers.DueDoses)
async def list_all_due_doses(request: web.Request) -> object:
    return await roll.due_doses(records_of(request), None)


@routes.get(CALLER + "/doses")
@Operation("List a caller's doses that are due now", answers.DueDoses)
async def list_due_doses(request: web.Request, who: Handle) -> object:
    return await roll.due_doses(records_of(request), who)


@routes.post(CALLER + "/doses")
@Operation("Report on a dose of the last day", answers.Doses, {"time": "08:30", "report": "taken"})
async def report_dose(request: web.Request, who: Handle, body: roll.NewDoseReport) -> object:
    body.by = name_of(request, body.by)
    return await roll.report_dose(records_of(request), who, body)


@routes.get("/v1/report")
@Operation("Report on the programme over a period")
async def get_report(request: web.Request, query: roll.Period) -> object:
    return await report(records_of(request), query)
