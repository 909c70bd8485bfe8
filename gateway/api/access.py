"""Who may use which route. A route that is not named here is for admins alone."""

import asyncio
import hmac
from contextlib import suppress
from urllib.parse import urlsplit

from aiohttp import web

from gateway.api.rates import RATES, address_of
from gateway.api.requests import ACCOUNT, AUDITED, Handler, gateway_of
from gateway.staff.accounts import Account, Role
from gateway.staff.sessions import Session
from memory.errors import Forbidden, Refused

KEYLESS = web.AppKey("keyless", set[web.AbstractRoute])
CSRF_HEADER = "X-CSRF-Token"

_CALLER = "/v1/caller/{phone}"
_OPEN_TO: dict[tuple[Role, ...], set[str]] = {
    ("admin", "coordinator", "integration", "responder"): {
        "GET /v1/alerts", "POST /v1/alerts", "GET /v1/alerts/{id}", "POST /v1/alerts/{id}/ack",
        "POST /v1/alerts/{id}/resolve", "POST /v1/alerts/{id}/put-through", "GET /v1/calls/{id}",
        "GET /v1/roll-call", f"POST {_CALLER}/vouch", "GET /v1/escalation",
    },
    ("admin", "coordinator", "integration"): {
        f"GET {_CALLER}", f"POST {_CALLER}", f"DELETE {_CALLER}", f"GET {_CALLER}/export",
        "GET /v1/callers", "POST /v1/callers", "POST /v1/callers/restore",
        "GET /v1/roster", "POST /v1/roster",
        f"GET {_CALLER}/facts", f"DELETE {_CALLER}/facts/{{id}}", f"PUT {_CALLER}/phone",
        f"POST {_CALLER}/handles", f"DELETE {_CALLER}/handles/{{handle}}",
        f"GET {_CALLER}/calls", f"POST {_CALLER}/call-end", f"PUT {_CALLER}/persona",
        f"GET {_CALLER}/persona/{{document}}", f"GET {_CALLER}/persona/{{document}}/versions",
        f"GET {_CALLER}/persona/{{document}}/diff", f"POST {_CALLER}/persona/{{document}}/rollback",
        f"GET {_CALLER}/memories", f"POST {_CALLER}/memories", f"GET {_CALLER}/memories/{{name}}",
        f"DELETE {_CALLER}/memories/{{name}}", f"POST {_CALLER}/memories/{{name}}/retire",
        f"GET {_CALLER}/digest", f"GET {_CALLER}/search",
        f"GET {_CALLER}/snapshot", f"POST {_CALLER}/feedback",
        "GET /v1/aliases", "POST /v1/aliases", "DELETE /v1/aliases",
        f"GET {_CALLER}/days", f"GET {_CALLER}/doses", f"POST {_CALLER}/doses", "GET /v1/doses",
        "POST /v1/calls", "POST /v1/calls/{id}/end", "POST /v1/chat/tokens", "POST /v1/screen",
        "GET /v1/report", "GET /metrics",
    },
    ("admin", "coordinator"): {"PUT /v1/escalation"},
    ("admin", "integration"): {"POST /mcp"},
}  # fmt: skip
_ABOUT_NOBODY = (
    "GET /v1/escalation",
    "POST /v1/screen",
    "GET /v1/aliases",
    "GET /v1/staff",
    "GET /metrics",
)
# No rate limit stands between somebody's words and screening, or between an alert and its taker.
_NEVER_RATIONED = (
    "GET /v1/alerts", "POST /v1/alerts", "GET /v1/alerts/{id}", "POST /v1/alerts/{id}/ack",
    "POST /v1/alerts/{id}/resolve", "POST /v1/alerts/{id}/put-through", "POST /v1/screen",
    "POST /v1/calls", "GET /v1/calls/{id}", "POST /v1/chat/tokens", f"POST {_CALLER}/call-end",
    "POST /mcp",
)  # fmt: skip


@web.middleware
async def check_access(request: web.Request, handler: Handler) -> web.StreamResponse:
    found = request.match_info
    if found.http_exception or found.route in request.app[KEYLESS] or not found.route.resource:
        return await handler(request)
    account = request[ACCOUNT] = await _account_of(request)
    reads = request.method in ("GET", "HEAD")
    action = f"{'GET' if reads else request.method} {found.route.resource.canonical}"
    allowed = account.role in roles_for(action)
    if not (allowed and action in _NEVER_RATIONED):
        request.app[RATES].requests.take(account.id)
    if allowed and action in _ABOUT_NOBODY:
        return await handler(request)
    audit = gateway_of(request).records.audit
    with audit.watching(account.name, action, changes=not reads) as request[AUDITED]:
        if not allowed:
            raise Forbidden(f"The role {account.role} may not do this. Ask an admin.")
        return await handler(request)


def roles_for(action: str) -> tuple[Role, ...]:
    return next((roles for roles, actions in _OPEN_TO.items() if action in actions), ("admin",))


def session_of(request: web.Request, proof: str | None) -> Session:
    """`proof` is the session's id, which another site cannot read. None asks for no proof."""
    if not (cookie := request.cookies.get(cookie_name(request))):
        raise Refused("Sign in first.")
    session = gateway_of(request).sessions.by_cookie(cookie)
    check_origin(request)
    if proof is not None and not hmac.compare_digest(
        proof.encode(errors="replace"), session.id.encode()
    ):
        raise Forbidden("This page is out of date. Load it again.", code="bad_csrf_token")
    return session


async def account_with(request: web.Request, key: str) -> Account:
    """A right key always passes, so nobody can lock staff out by sending wrong ones."""
    sessions = gateway_of(request).sessions
    try:
        return sessions.by_key(key)
    except Refused:
        if not key:
            raise
        request.app[RATES].wrong_keys.take(address_of(request))
        await sessions.catch_up()
        return sessions.by_key(key)


def socket_account(request: web.Request, token: str) -> Account:
    """A hello has a key, or else the id of the session whose cookie came with the handshake."""
    try:
        return gateway_of(request).sessions.by_key(token)
    except Refused:
        return session_of(request, token).account


async def until_revoked(request: web.Request, token: str) -> None:
    with suppress(Refused):
        while socket_account(request, token):  # noqa: ASYNC110 - a session expires by the clock
            await asyncio.sleep(1)


def cookie_name(request: web.Request) -> str:
    """A browser shares cookies between ports, so two gateways on one host need two names."""
    return f"kinline_{gateway_of(request).keys.installation}"


def check_origin(request: web.Request) -> None:
    ours = request.host, urlsplit(gateway_of(request).public_url).netloc
    if (origin := request.headers.get("Origin")) and origin.partition("://")[2] not in ours:
        raise Forbidden(
            "That came from another site. Behind a proxy, set KINLINE_PUBLIC_URL.",
            code="bad_origin",
        )


async def _account_of(request: web.Request) -> Account:
    scheme, _, key = request.headers.get("Authorization", "").partition(" ")
    if not scheme and cookie_name(request) in request.cookies:
        reads = request.method in ("GET", "HEAD")
        return session_of(request, None if reads else request.headers.get(CSRF_HEADER, "")).account
    return await account_with(request, key.strip() if scheme.lower() == "bearer" else "")
