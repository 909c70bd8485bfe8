"""Alerts and screening over HTTP."""

from typing import Literal

from aiohttp import web

from gateway.api.requests import KEY_HOLDER, body_of, gateway_of, query_of, respond
from gateway.records.shapes import Page
from memory.basics import Input, Name, Text

routes = web.RouteTableDef()


class Acknowledgement(Input):
    by: Name | None = None


class Resolution(Acknowledgement):
    outcome: Text


class AlertQuery(Page):
    state: Literal["unresolved", "all"] = "unresolved"


class ScreeningRequest(Input):
    text: str
    language: Name | None = None  # every pack's rules run whatever this says


@routes.get("/v1/alerts")
async def list_alerts(request: web.Request) -> web.Response:
    gateway, query = gateway_of(request), query_of(request, AlertQuery, limit=100)
    if query.state == "all":
        alerts = await gateway.records.alerts.page(query.limit, query.offset)
    else:
        alerts = (
            await gateway.records.desk.unresolved()
        )  # never paged, so that none can be overlooked
    return respond({"alerts": [alert.public() for alert in alerts]})


@routes.post("/v1/alerts/{id}/ack")
async def acknowledge(request: web.Request) -> web.Response:
    by = (await body_of(request, Acknowledgement)).by or request[KEY_HOLDER]
    alert = await gateway_of(request).records.desk.acknowledge(request.match_info["id"], by)
    return respond(alert.public())


@routes.post("/v1/alerts/{id}/resolve")
async def resolve(request: web.Request) -> web.Response:
    body, desk = await body_of(request, Resolution), gateway_of(request).records.desk
    alert = await desk.resolve(
        request.match_info["id"], body.outcome, body.by or request[KEY_HOLDER]
    )
    return respond(alert.public())


@routes.post("/v1/screen")
async def screen_text(request: web.Request) -> web.Response:
    records, text = gateway_of(request).records, (await body_of(request, ScreeningRequest)).text
    found = await records.screener.screen(text, records.cast.default.caution_coefficient)
    if not found.emergencies:
        found |= await records.screener.by_model(text)
    return respond({"level": found.level, "kinds": found.kinds})
