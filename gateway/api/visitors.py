"""Identities for visitors who are not signed in. We choose each one, and sign it."""

import secrets
from contextlib import suppress

from aiohttp import web

from gateway.api import answers
from gateway.api.operations import Operation
from gateway.api.origins import check_chat_origin
from gateway.api.rates import RATES, address_of
from gateway.api.requests import gateway_of, records_of, respond
from gateway.keys import TOKEN_SECONDS, Keys
from memory.basics import Input, shorten
from memory.errors import Forbidden, Refused, TooFast

_LONGEST_SCREENED = 20_000  # characters, which is all that the widget's box holds


class Returning(Input):
    visitor: str | None = None
    text: str = ""  # what they are waiting to send


_ORIGIN = web.RequestKey("origin", str)  # once it is known to be allowed


def serve_visitors(app: web.Application) -> None:
    app.add_routes([web.post("/v1/chat/visitors", admit_visitor)])
    app.on_response_prepare.append(_let_the_page_read)


async def _let_the_page_read(request: web.Request, response: web.StreamResponse) -> None:
    """Refusals too, so that it can say why."""
    if origin := request.get(_ORIGIN):
        response.headers.update({"Access-Control-Allow-Origin": origin, "Vary": "Origin"})


def _check_page(request: web.Request) -> None:
    if not (origin := request.headers.get("Origin")):
        raise Forbidden("This is for browsers. A server uses /v1/chat/tokens.", code="bad_origin")
    check_chat_origin(request)
    request[_ORIGIN] = origin
    if not gateway_of(request).settings.widget.anonymous:
        raise Forbidden(
            "Visitors must be signed in. To change that, set KINLINE_WIDGET__ANONYMOUS."
        )


@Operation("Admit an anonymous visitor, from an allowed Origin", answers.Visitor, check=_check_page)
async def admit_visitor(request: web.Request, body: Returning) -> web.Response:
    gateway = gateway_of(request)
    if not (known := _recognise(gateway.keys, body.visitor)):
        await _ration(request, body.text)
    who = known or {"user_id": f"visitor:{secrets.token_hex(16)}"}
    visitor, token = gateway.keys.sign("visitor", who), gateway.keys.sign("chat", who)
    return respond({"visitor": visitor, "token": token, "expires_in": TOKEN_SECONDS["chat"]})


async def _ration(request: web.Request, text: str) -> None:
    """Whoever may be in danger is let in regardless."""
    try:
        request.app[RATES].visitors.take(address_of(request))
    except TooFast:
        words = shorten(text, _LONGEST_SCREENED)
        if not (words and await records_of(request).screen(words)):
            raise


def _recognise(keys: Keys, visitor: str | None) -> dict[str, str] | None:
    with suppress(Refused):
        return keys.verify("visitor", visitor or "")
    return None
