"""The web application. A route needs the key unless it is listed as checking something itself."""

import logging

from aiohttp import web

from gateway.api import (
    alerts,
    callers,
    calls,
    chat,
    documents,
    escalation,
    health,
    memories,
    oncall,
)
from gateway.api.agents import serve_agents
from gateway.api.requests import GATEWAY, KEY_HOLDER, Handler, gateway_of, respond
from gateway.api.sockets import SOCKETS, close_sockets
from gateway.service import Gateway
from memory import errors

log = logging.getLogger(__name__)

LARGEST_BODY = 4 * 2**20
KEYLESS = web.AppKey("keyless", set[web.AbstractRoute])

_STATUS_BY_CODE = {"bad_json": 400, "bad_signature": 403, "carrier_failed": 502}
_STATUS_BY_KIND = {
    errors.BadInput: 422,
    errors.Refused: 401,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.Unavailable: 503,
    errors.SetupNeeded: 501,
}
_HTTP_ERRORS = {
    404: "There is no such route. They are listed in docs/api.md.",
    405: "This route does not take that method.",
    413: f"The body is over {LARGEST_BODY // 2**20} MiB "
    f"(a restore may have {callers.LARGEST_EXPORT // 2**20}).",
}


def make_app(gateway: Gateway) -> web.Application:
    app = web.Application(middlewares=[_explain_errors, _require_key], client_max_size=LARGEST_BODY)
    app[GATEWAY], app[SOCKETS] = gateway, set()
    app.on_shutdown.append(close_sockets)

    app.add_routes(health.routes)
    app.add_routes([web.get("/v1/chat", chat.socket), web.get("/v1/oncall", oncall.socket)])
    for carrier in gateway.carriers.values():
        app.add_routes(carrier.routes(gateway.switchboard))
        if carrier.pager:
            app.add_routes(carrier.pager.routes(gateway.answers))
    app[KEYLESS] = set(app.router.routes())

    for module in (callers, documents, memories, calls, alerts, escalation, chat):
        app.add_routes(module.routes)
    serve_agents(app)
    return app


@web.middleware
async def _require_key(request: web.Request, handler: Handler) -> web.StreamResponse:
    found = request.match_info
    if found.http_exception is None and found.route not in request.app[KEYLESS]:
        scheme, _, key = request.headers.get("Authorization", "").partition(" ")
        given = key.strip() if scheme.lower() == "bearer" else ""
        request[KEY_HOLDER] = gateway_of(request).keys.holder(given)
    return await handler(request)


@web.middleware
async def _explain_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except errors.KinlineError as error:
        by_kind = (status for kind, status in _STATUS_BY_KIND.items() if isinstance(error, kind))
        status = _STATUS_BY_CODE.get(error.code) or next(by_kind, 500)
        response = respond({"error": str(error), "code": error.code, **error.details}, status)
        if status == 401:
            response.headers["WWW-Authenticate"] = "Bearer"
        return response
    except web.HTTPError as error:
        code = error.reason.lower().replace(" ", "_")
        return respond(
            {"error": _HTTP_ERRORS.get(error.status, error.text), "code": code}, error.status
        )
    except (web.RequestPayloadError, ConnectionError):
        return respond({"error": "The body could not be read.", "code": "bad_request"}, 400)
    except Exception:
        resource = request.match_info.route.resource
        log.exception("%s %s failed", request.method, resource.canonical if resource else "")
        return respond({"error": "Kinline has failed. Its log says why.", "code": "internal"}, 500)
