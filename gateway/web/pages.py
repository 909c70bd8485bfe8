"""Serves the pages. They hold no data, which they fetch from the API like any other client."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from aiohttp import web

from gateway.web.widget import serve_widget

STATIC = Path(__file__).parent / "static"

_FILES = {"/": "console.html", "/oncall": "oncall.html", "/me": "me.html"}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'none'; base-uri 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


def serve_pages(app: web.Application) -> None:
    app.add_routes([web.get(path, serving(name)) for path, name in _FILES.items()])
    app.add_routes([web.get("/widget.js", serve_widget)])
    app.add_routes([web.static("/static", STATIC)])
    app.on_response_prepare.append(_add_headers)


def serving(name: str) -> Callable[[web.Request], Awaitable[web.StreamResponse]]:
    async def serve(_: web.Request) -> web.StreamResponse:
        return web.FileResponse(STATIC / name)

    return serve


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    """A file is checked before it is used again, and nobody's data is ever kept by a browser."""
    is_file = isinstance(response, web.FileResponse)
    response.headers.setdefault("Cache-Control", "no-cache" if is_file else "no-store")
    response.headers.update(_HEADERS)
