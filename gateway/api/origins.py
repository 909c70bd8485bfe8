"""Which sites' pages may chat."""

from aiohttp import web

from gateway.api.access import check_origin
from gateway.api.requests import gateway_of
from memory.errors import Forbidden


def check_chat_origin(request: web.Request) -> None:
    """Our own pages and the listed sites pass. So does a program, which names no origin."""
    if request.headers.get("Origin") in gateway_of(request).settings.widget.origins:
        return
    try:
        check_origin(request)
    except Forbidden:
        raise Forbidden(
            "That site may not chat here. Add it to KINLINE_WIDGET__ORIGINS.", code="bad_origin"
        ) from None
