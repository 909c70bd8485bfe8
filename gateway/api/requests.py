"""Reading requests and writing responses, the same way on every route."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from aiohttp import web
from pydantic import BaseModel, Field, ValidationError
from pydantic_core import to_json

from gateway.service import Gateway
from memory.callers import Handle
from memory.errors import BadInput

Shape = TypeVar("Shape", bound=BaseModel)
Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

GATEWAY = web.AppKey("gateway", Gateway)
KEY_HOLDER = web.RequestKey("key_holder", str)

_MOST_PROBLEMS = 5


class Page(BaseModel):
    limit: int = Field(default=10, ge=1, le=1000)
    offset: int = Field(default=0, ge=0, le=10**9)


def gateway_of(request: web.Request) -> Gateway:
    return request.app[GATEWAY]


def handle_of(request: web.Request) -> Handle:
    return Handle.read(request.match_info["phone"], gateway_of(request).settings.region)


async def body_of(request: web.Request, shape: type[Shape]) -> Shape:
    try:
        return shape.model_validate_json(await request.read() or b"{}")
    except ValidationError as error:
        raise bad_input(error) from None


def query_of(request: web.Request, shape: type[Shape], **defaults: object) -> Shape:
    try:
        return shape.model_validate(defaults | dict(request.query))
    except ValidationError as error:
        raise bad_input(error) from None


def bad_input(error: ValidationError) -> BadInput:
    problems = error.errors(include_url=False)[:_MOST_PROBLEMS]
    described = [
        f"{'.'.join(map(str, problem['loc'])) or 'body'}: {_reason(problem)}"
        for problem in problems
    ]
    code = "bad_json" if problems[0]["type"] == "json_invalid" else None
    return BadInput("; ".join(described), code=code)


def respond(body: object, status: int = 200) -> web.Response:
    return web.Response(body=to_json(body), status=status, content_type="application/json")


def _reason(problem: Any) -> str:
    if problem["type"] == "extra_forbidden":
        return "there is no such field"
    if problem["type"] == "union_tag_not_found":
        return "it has no type"
    if problem["type"] == "union_tag_invalid":
        return f"its type must be one of {problem['ctx']['expected_tags']}"
    return str(problem["msg"]).removeprefix("Value error, ")
