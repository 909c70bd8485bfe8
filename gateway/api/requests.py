"""Reading requests and writing responses, the same way on every route."""

from collections.abc import Awaitable, Callable

from aiohttp import web
from pydantic_core import to_json

from gateway.records.records import Records
from gateway.service import Gateway
from gateway.validation import Shape, from_fields, from_json
from memory.callers import Handle

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

CALLER = "/v1/caller/{phone:[^/]*}"
GATEWAY = web.AppKey("gateway", Gateway)
KEY_HOLDER = web.RequestKey("key_holder", str)


def gateway_of(request: web.Request) -> Gateway:
    return request.app[GATEWAY]


def records_of(request: web.Request) -> Records:
    return gateway_of(request).records


def handle_of(request: web.Request) -> Handle:
    return records_of(request).who(request.match_info["phone"])


async def body_of(request: web.Request, shape: type[Shape]) -> Shape:
    return from_json(shape, await request.read() or b"{}")


def query_of(request: web.Request, shape: type[Shape], **defaults: object) -> Shape:
    """A parameter with no value counts as left out."""
    return from_fields(shape, defaults | {name: v for name, v in request.query.items() if v})


def respond(body: object, status: int = 200) -> web.Response:
    return web.Response(body=to_json(body), status=status, content_type="application/json")
