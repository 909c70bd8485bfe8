"""Reading requests and writing responses, the same way on every route."""

from collections.abc import Awaitable, Callable

from aiohttp import web
from pydantic_core import to_json

from gateway.records.records import Records
from gateway.service import Gateway
from gateway.staff.accounts import Account
from gateway.staff.audit import Entry

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

CALLER = "/v1/caller/{phone:[^/]*}"
GATEWAY = web.AppKey("gateway", Gateway)
ACCOUNT = web.RequestKey("account", Account)
AUDITED = web.RequestKey("audited", Entry)


def gateway_of(request: web.Request) -> Gateway:
    return request.app[GATEWAY]


def records_of(request: web.Request) -> Records:
    return gateway_of(request).records


def name_of(request: web.Request, given: str | None) -> str:
    return request[ACCOUNT].acting_as(given)


def audit_about(request: web.Request, caller_id: str | None) -> None:
    """For a route that shows or changes something of theirs without looking them up."""
    request[AUDITED].about += [caller_id] if caller_id else []


def respond(body: object, status: int = 200) -> web.Response:
    return web.Response(body=to_json(body), status=status, content_type="application/json")
