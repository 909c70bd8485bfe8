"""`GET /openapi.json`, made from the route table and the shapes that the handlers take."""

import asyncio
import re
from collections.abc import Iterator
from typing import Any, get_args

from aiohttp import web
from pydantic import TypeAdapter, ValidationError
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode
from pydantic_core import to_json

from gateway import __version__
from gateway.api.access import CSRF_HEADER, KEYLESS, cookie_name, roles_for
from gateway.api.answers import Error
from gateway.api.operations import IDEMPOTENCY_KEY, JSON, OPERATIONS, Operation
from memory.documents import DocType

Json = dict[str, Any]

_ABOUT = (
    "Kinline phones and chats with people who live alone, remembers them, and gets a human when "
    "something is wrong. The sockets `/v1/chat` and `/v1/oncall`, `POST /mcp` and the carriers' "
    "webhooks are not described here: see docs/api.md."
)
_TEXT: Json = {"type": "string", "minLength": 1}
_SEGMENTS: dict[str, Json] = {
    "phone": {
        "description": "Any spelling of a number, a caller's id, or `user:NAME`",
        "example": "+12025550123",
    },
    "handle": {"description": "A number, or `user:NAME`", "example": "+12025550124"},
    "document": {"schema": {"type": "string", "enum": get_args(DocType)}, "example": "identity"},
    "name": {"description": "A memory's key or an account's name, or the id of either"},
}
_ERROR = {"$ref": "#/components/responses/Error"}


def serve_openapi(app: web.Application) -> None:
    document, making = b"", asyncio.Lock()

    async def serve(request: web.Request) -> web.Response:
        nonlocal document
        async with making:
            document = document or await asyncio.to_thread(_write, app, cookie_name(request))
        return web.Response(body=document, content_type=JSON)

    app.router.add_get("/openapi.json", serve)


def _write(app: web.Application, cookie: str) -> bytes:
    described = [
        (route, OPERATIONS[route.handler])
        for route in app.router.routes()
        if route.handler in OPERATIONS and route.method != "HEAD"
    ]
    shapes = _Shapes([operation for _, operation in described])
    paths: dict[str, Json] = {}
    for route, operation in described:
        assert route.resource
        path, keyed = route.resource.canonical, route not in app[KEYLESS]
        paths.setdefault(path, {})[route.method.lower()] = {
            **_name(operation, path),
            **_access(operation, route.method, path, keyed=keyed),
            "parameters": list(_parameters(operation, path)),
            **_body(operation, shapes),
            "responses": {str(operation.status): _answer(operation, shapes), "default": _ERROR},
        }
    error = {"description": "An error", "content": {JSON: {"schema": shapes.given(Error)}}}
    return to_json(
        {
            "openapi": "3.1.0",
            "info": {"title": "Kinline", "version": __version__, "description": _ABOUT},
            "paths": paths,
            "components": {
                "schemas": shapes.definitions,
                "responses": {"Error": error},
                "securitySchemes": _credentials(cookie),
            },
        }
    )


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False  # it would only repeat the field's name


class _Shapes:
    """Made all at once, so that a model which several routes use is defined once."""

    def __init__(self, operations: list[Operation]) -> None:
        wanted: list[tuple[Any, JsonSchemaMode]] = [(Error, "serialization")]
        wanted += [(each.takes.get("body"), "validation") for each in operations]
        wanted += [(each.answer, "serialization") for each in operations]
        self._references, found = TypeAdapter.json_schemas(
            [(shape, mode, TypeAdapter(shape)) for shape, mode in wanted if shape],
            ref_template="#/components/schemas/{model}",
            schema_generator=_Untitled,
        )
        self.definitions: Json = found["$defs"]

    def taken(self, shape: Any) -> Json:
        return self._references[shape, "validation"]

    def given(self, shape: Any) -> Json:
        return self._references[shape, "serialization"]


def _name(operation: Operation, path: str) -> Json:
    """Only health is served at two paths, and an id must be unique."""
    name = f"unversioned_{operation.name}" if path == "/health" else operation.name
    return {"operationId": name, "summary": operation.summary, "tags": [operation.topic]}


def _access(operation: Operation, method: str, path: str, *, keyed: bool) -> Json:
    if keyed:
        roles = ", ".join(roles_for(f"{method} {path}"))
        return {"security": [{"key": []}], "description": f"Roles: {roles}."}
    needs = [operation.credential] if operation.credential else []
    needs_proof = operation.credential == "session" and method != "GET"
    wanted = {name: list[str]() for name in [*needs, *["csrf_token"] * needs_proof]}
    return {"security": [wanted] if wanted else []}


def _parameters(operation: Operation, path: str) -> Iterator[Json]:
    for name in re.findall(r"{(\w+)}", path):
        segment = {"name": name, "in": "path", "required": True, "schema": _TEXT}
        yield segment | _SEGMENTS.get(name, {})
    if query := operation.takes.get("query"):
        whole = query.model_json_schema(schema_generator=_Untitled)
        for name, schema in whole["properties"].items():
            required = name in whole.get("required", ())
            parameter = {"name": name, "in": "query", "required": required, "explode": False}
            yield parameter | {"allowEmptyValue": not required, "schema": _without_null(schema)}
    if "idempotency_key" in operation.takes:
        yield {"name": IDEMPOTENCY_KEY, "in": "header", "schema": {"type": "string"}}


def _without_null(schema: Json) -> Json:
    """A query string has no null. The parameter is left out instead."""
    if "anyOf" not in schema:
        return schema
    (kind,) = (each for each in schema["anyOf"] if each != {"type": "null"})
    return {name: v for name, v in schema.items() if name not in ("anyOf", "default")} | dict(kind)


def _body(operation: Operation, shapes: _Shapes) -> Json:
    if not (shape := operation.takes.get("body")):
        return {}
    media = "application/octet-stream" if shape is bytes else JSON
    content: Json = {"schema": shapes.taken(shape)}
    if operation.example is not None:
        content["example"] = operation.example
    return {"requestBody": {"required": not _may_be_empty(shape), "content": {media: content}}}


def _may_be_empty(shape: Any) -> bool:
    try:
        TypeAdapter(shape).validate_json("{}")
    except ValidationError:
        return False
    return True


def _answer(operation: Operation, shapes: _Shapes) -> Json:
    schema = shapes.given(operation.answer) if operation.answer else {"type": "object"}
    content = {each: {"schema": schema} if each == JSON else {} for each in operation.media}
    return {"description": "Success", "content": content}


def _credentials(cookie: str) -> Json:
    bearer = {"type": "http", "scheme": "bearer"}
    return {
        "key": bearer | {"description": "The admin key, or an account's"},
        "chat_token": bearer | {"description": "From POST /v1/chat/tokens"},
        "session": {"type": "apiKey", "in": "cookie", "name": cookie},
        "csrf_token": {"type": "apiKey", "in": "header", "name": CSRF_HEADER},
    }
