"""Alerts and screening over HTTP."""

from typing import Literal

from aiohttp import web

from gateway.alerts.alert import Alert
from gateway.alerts.by_hand import NewAlert, raise_by_hand
from gateway.alerts.ladder import reach
from gateway.alerts.messages import public
from gateway.alerts.plan import Responder
from gateway.api import answers
from gateway.api.operations import Operation
from gateway.api.requests import (
    ACCOUNT,
    audit_about,
    gateway_of,
    name_of,
    records_of,
)
from gateway.records.shapes import Limit, Page
from memory.basics import Input, Name, Text, Timestamp
from memory.errors import BadInput, Forbidden, Unavailable
from memory.phones import read_field

routes = web.RouteTableDef()


class Acknowledgement(Input):
    by: Name | None = None


class Resolution(Acknowledgement):
    outcome: Text
    danger_at: Timestamp | None = None


class PutThrough(Acknowledgement):
    phone: Name | None = None


class AlertQuery(Page):
    limit: Limit = 100
    state: Literal["unresolved", "all"] = "unresolved"


class ScreeningRequest(Input):
    text: str
    language: Name | None = None  # every pack's rules run whatever this says


@routes.get("/v1/alerts")
@Operation("List alerts, by default all that are unresolved", answers.AlertList)
async def list_alerts(request: web.Request, query: AlertQuery) -> object:
    records = records_of(request)
    if query.state == "all":
        if request[ACCOUNT].role == "responder":
            raise Forbidden("A responder may list only unresolved alerts.")
        alerts = await records.alerts.page(query.limit, query.offset)
    else:
        alerts = await records.desk.unresolved()  # never paged, so that none can be overlooked
    return {"alerts": [_shown(request, alert) for alert in alerts]}


@routes.post("/v1/alerts")
@Operation(
    "Raise an alert",
    answers.ShownAlert,
    {"caller": "+12025550123", "kinds": ["fall"], "words": "Found on the floor"},
)
async def raise_alert(request: web.Request, body: NewAlert, idempotency_key: str | None) -> object:
    body.by = name_of(request, body.by)
    return _shown(request, await raise_by_hand(records_of(request), body, idempotency_key))


@routes.get("/v1/alerts/{id}")
@Operation("Read an alert", answers.ShownAlert)
async def get_alert(request: web.Request) -> object:
    alert = await records_of(request).desk.get(request.match_info["id"])
    if alert.state == "resolved" and request[ACCOUNT].role == "responder":
        raise Forbidden("A responder may read only unresolved alerts.")
    return _shown(request, alert)


@routes.post("/v1/alerts/{id}/ack")
@Operation("Take an alert", answers.ShownAlert, {"by": "Ana"})
async def acknowledge(request: web.Request, body: Acknowledgement) -> object:
    by = name_of(request, body.by)
    return _shown(request, await records_of(request).desk.acknowledge(request.match_info["id"], by))


@routes.post("/v1/alerts/{id}/resolve")
@Operation("Resolve an alert", answers.ShownAlert, {"outcome": "Her daughter is with her"})
async def resolve(request: web.Request, body: Resolution) -> object:
    desk, by = records_of(request).desk, name_of(request, body.by)
    return _shown(
        request, await desk.resolve(request.match_info["id"], body.outcome, by, body.danger_at)
    )


@routes.post("/v1/alerts/{id}/put-through")
@Operation(
    "Ring a responder, to put the caller through", answers.ShownAlert, {"by": "Ana"}, status=202
)
async def put_through(request: web.Request, body: PutThrough) -> object:
    gateway = gateway_of(request)
    alert = await gateway.records.desk.get(request.match_info["id"])
    by = name_of(request, body.by or alert.acknowledged_by)
    audit_about(request, alert.caller.id)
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
    return public(await gateway.answers.ring_to_put_through(alert, to))


@routes.post("/v1/screen")
@Operation("Screen some words, with no side effect", answers.Screened, {"text": "I have fallen"})
async def screen_text(request: web.Request, body: ScreeningRequest) -> object:
    records = records_of(request)
    found = await records.screen(body.text)
    if not found.emergencies:
        found |= await records.screener.by_model(body.text)
    return {"level": found.level, "kinds": found.kinds}


def _shown(request: web.Request, alert: Alert) -> object:
    audit_about(request, alert.caller.id)
    return public(alert)
