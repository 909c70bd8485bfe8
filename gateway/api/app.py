"""The web application. A route needs a key unless it is listed as checking something itself."""

import logging

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.log import server_logger

from gateway.api import (
    alerts,
    callers,
    calls,
    chat,
    companion,
    documents,
    escalation,
    health,
    me,
    memories,
    metrics,
    oncall,
    programme,
    roster,
    session,
    staff,
    try_call,
    visitors,
)
from gateway.api.access import KEYLESS, check_access
from gateway.api.agents import serve_agents
from gateway.api.chat_windows import keep_windows
from gateway.api.openapi import serve_openapi
from gateway.api.rates import RATES, Rates
from gateway.api.requests import GATEWAY, Handler, respond
from gateway.api.slow_bodies import refuse_slow_bodies
from gateway.api.sockets import SOCKETS, close_sockets
from gateway.plugins import blaming
from gateway.roster.sheets import LARGEST as LARGEST_ROSTER
from gateway.service import Gateway
from gateway.web.pages import serve_pages
from memory import errors

log = logging.getLogger(__name__)

LARGEST_BODY = 4 * 2**20
IDLE_SECONDS = 150  # until a request's headers are whole. A proxy's own wait should be shorter
_LONGEST_LINE = 2**15  # the longest search, at 12 bytes a character once it is percent-encoded

_STATUS_BY_CODE = {"bad_json": 400, "bad_signature": 403, "carrier_failed": 502}
_STATUS_BY_KIND = {
    errors.BadInput: 422,
    errors.Forbidden: 403,
    errors.Refused: 401,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.TooFast: 429,
    errors.Unavailable: 503,
    errors.SetupNeeded: 501,
}
_HTTP_ERRORS = {
    404: "There is no such route. They are listed in /openapi.json and docs/api.md.",
    405: "This route does not take that method.",
    408: "The body has stopped arriving.",
    413: f"The body is over {LARGEST_BODY // 2**20} MiB "
    f"(a roster may have {LARGEST_ROSTER // 2**20}, "
    f"and a restore {callers.LARGEST_EXPORT // 2**20}).",
}


def make_app(gateway: Gateway) -> web.Application:
    app = web.Application(
        middlewares=[_explain_errors, check_access, refuse_slow_bodies],
        client_max_size=LARGEST_BODY,
        handler_args={"max_line_size": _LONGEST_LINE, "keepalive_timeout": IDLE_SECONDS},
    )
    app[GATEWAY], app[SOCKETS], app[RATES] = gateway, set(), Rates(gateway.settings)
    app.on_shutdown.append(close_sockets)
    keep_windows(app)
    server_logger.addFilter(_is_our_fault)

    serve_pages(app)
    serve_openapi(app)
    app.add_routes([*health.routes, *session.routes, *me.routes])
    app.add_routes([web.get("/v1/try-call", try_call.socket)])
    app.add_routes([web.get("/v1/chat", chat.socket), web.get("/v1/oncall", oncall.socket)])
    visitors.serve_visitors(app)
    for carrier in gateway.carriers.values():
        with blaming(carrier.name, gateway.settings):
            app.add_routes(carrier.routes(gateway.switchboard))
            if carrier.pager:
                app.add_routes(carrier.pager.routes(gateway.answers, gateway.texts.received))
    for messenger in gateway.inbox.messengers.values():
        with blaming(messenger.name, gateway.settings):
            app.add_routes(messenger.routes(gateway.inbox))
    app[KEYLESS] = set(app.router.routes())

    for module in (
        callers,
        documents,
        memories,
        calls,
        alerts,
        escalation,
        chat,
        companion,
        roster,
        programme,
        staff,
        metrics,
    ):
        app.add_routes(module.routes)
    serve_agents(app)
    return app


def _is_our_fault(record: logging.LogRecord) -> bool:
    """aiohttp logs the line of a request that it cannot parse, which may hold a key or a number."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))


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
        if status == 429:
            response.headers["Retry-After"] = str(error.details["retry_after"])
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
