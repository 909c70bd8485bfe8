"""Serves the chat widget as one classic script, so that a site needs one tag and no CORS."""

from hashlib import sha256
from pathlib import Path

from aiohttp import web

# They share one scope, and run in this order.
_PARTS = ("words", "look", "storage", "token", "transcript", "line", "view", "controls")
_FRAME = """(() => {
"use strict";

const tag = document.currentScript;
const gateway = new URL(".", tag.src);

%s})();
"""
_SCRIPT = _FRAME % "\n".join(
    Path(__file__).with_name(f"{name}.js").read_text("utf-8") for name in _PARTS
)
_VERSION = sha256(_SCRIPT.encode()).hexdigest()[:16]


async def serve_widget(request: web.Request) -> web.Response:
    headers = {"Cache-Control": "no-cache", "ETag": f'W/"{_VERSION}"', "Vary": "Accept-Encoding"}
    if any(each.value == _VERSION for each in request.if_none_match or ()):
        return web.Response(status=304, headers=headers)
    # With no charset, a script is read in the encoding of the page that loads it.
    response = web.Response(
        text=_SCRIPT, content_type="text/javascript", charset="utf-8", headers=headers
    )
    response.enable_compression()
    return response
