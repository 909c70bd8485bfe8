"""Alerts and screening over HTTP."""

from typing import Literal

from aiohttp import web

from gateway.alerts.by_hand import NewAlert, raise_by_hand
from gateway.alerts.ladder import reach
from gateway.alerts.messages import public
from gateway.alerts.plan import Responder
from gateway.api.requests import KEY_HOLDER, body_of, gateway_of, query_of, records_of, respond
from gateway.records.shapes import Page
from memory.basics import Input, Name, Text
from memory.errors import BadInput, Unavailable
from memory.phones import read_field

routes = web.RouteTableDef()


class Acknowledgement(Input):
    by: Name | None = None


class Resolution(Acknowledgement):
    outcome: Text


class PutThrough(Acknowledgement):
    phone: Name | None = None


class AlertQuery(Page):
    state: Literal["unresolved", "all"] = "unresolved"


class ScreeningRequest(Input):
    text: str
    language: Name | None = None  # every pack's rules run whatever this says


@routes.get("/v1/alerts")
async def list_alerts(request: web.Request) -> web.Response:
    records, query = records_of(request), query_of(request, AlertQuery, limit=100)
    if query.state == "all":
        alerts = await records.alerts.page(query.limit, query.offset)
    else:
        alerts = await records.desk.unresolved()  # never paged, so that none can be overlooked
    return respond({"alerts": list(map(public, alerts))})


@routes.post("/v1/alerts")
async def raise_alert(request: web.Request) -> web.Response:
    new = await body_of(request, NewAlert)
    new.by, key = new.by or request[KEY_HOLDER], request.headers.get("Idempotency-Key")
    return respond(public(await raise_by_hand(records_of(request), new, key)))


@routes.get("/v1/alerts/{id}")
async def get_alert(request: web.Request) -> web.Response:
    return respond(public(await records_of(request).desk.get(request.match_info["id"])))


@routes.post("/v1/alerts/{id}/ack")
async def acknowledge(request: web.Request) -> web.Response:
    by = (await body_of(request, Acknowledgement)).by or request[KEY_HOLDER]
    return respond(public(await records_of(request).desk.acknowledge(request.match_info["id"], by)))


@routes.post("/v1/alerts/{id}/resolve")
async def resolve(request: web.Request) -> web.Response:
    body, desk = await body_of(request, Resolution), records_of(request).desk
    by = body.by or request[KEY_HOLDER]
    return respond(public(await desk.resolve(request.match_info["id"], body.outcome, by)))


@routes.post("/v1/alerts/{id}/put-through")
async def put_through(request: web.Request) -> web.Response:
    gateway, body = gateway_of(request), await body_of(request, PutThrough)
    alert = await gateway.records.desk.get(request.match_info["id"])
    by = body.by or alert.acknowledged_by or request[KEY_HOLDER]
    responder = next((r for r in gateway.records.plans.current.responders if r.name == by), None)
    if body.phone:
        number = read_field(body.phone, gateway.settings.region, "phone")
        responder = Responder.model_construct(
            name=by, phone=number.e164, extension=number.extension
        )
    if not (responder and responder.phone):
        raise BadInput(f"phone: give one, since {by} is not a responder who has one")
    if "call" not in gateway.escalation.channels:
        raise Unavailable("No carrier is set up to place calls.", code="no_carrier")
    (to,) = reach(responder, ["call"], gateway.settings.language)
    return respond(public(await gateway.answers.ring_to_put_through(alert, to)), 202)


@routes.post("/v1/screen")
async def screen_text(request: web.Request) -> web.Response:
    records, text = gateway_of(request).records, (await body_of(request, ScreeningRequest)).text
    found = await records.screener.screen(text, records.cast.default.caution_coefficient)
    if not found.emergencies:
        found |= await records.screener.by_model(text)
    return respond({"level": found.level, "kinds": found.kinds})
