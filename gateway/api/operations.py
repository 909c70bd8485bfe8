"""What each route takes and gives. A handler's parameters are both its input and its description.

After the request, a handler may ask for any of these, which are read in the order that it asks:

    who: Handle                    the caller that {phone} stands for
    query: SomeShape               the query string
    body: SomeShape                the JSON body, or `bytes` for a file
    idempotency_key: str | None    that header

It returns what is to be sent as JSON, or else a whole response.
"""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from inspect import signature
from typing import Any, Literal

from aiohttp import web

from gateway.api.requests import Handler, records_of, respond
from gateway.validation import from_fields, from_json

Credential = Literal["session", "chat_token"]
Work = Callable[..., Awaitable[object]]

IDEMPOTENCY_KEY = "Idempotency-Key"
JSON = "application/json"


@dataclass
class Operation:
    summary: str
    answer: Any = None  # its shape, which the tests hold real answers to
    example: object = None  # of the body
    status: int = 200
    media: tuple[str, ...] = (JSON,)  # of the answer
    largest: int | None = None  # body, in bytes, if it may be over the usual limit
    credential: Credential | None = None  # that a route with no key checks for itself
    check: Callable[[web.Request], object] | None = None  # runs before anything is read

    def __call__(self, work: Work) -> Handler:
        self.name, self.topic = work.__name__, work.__module__.rpartition(".")[2]
        _, *wanted = signature(work).parameters.values()
        self.takes: dict[str, Any] = {each.name: each.annotation for each in wanted}

        async def handle(request: web.Request) -> web.StreamResponse:
            if self.check:
                self.check(request)
            given = {name: await self._read(request, name) for name in self.takes}
            answer = await work(request, **given)
            if isinstance(answer, web.StreamResponse):
                return answer
            return respond(answer, self.status)

        OPERATIONS[handle] = self
        return handle

    async def _read(self, request: web.Request, name: str) -> object:
        match name:
            case "who":
                return records_of(request).who(request.match_info["phone"])
            case "query":  # a parameter with no value counts as left out
                return from_fields(self.takes[name], {k: v for k, v in request.query.items() if v})
            case "body":
                return await self._read_body(request, self.takes[name])
            case "idempotency_key":
                return request.headers.get(IDEMPOTENCY_KEY)
        raise TypeError(f"{self.name} asks for {name}, which no request has")

    async def _read_body(self, request: web.Request, shape: Any) -> object:
        if not self.largest:
            return from_json(shape, await request.read() or b"{}")
        raw = await request.clone(client_max_size=self.largest).read()
        return raw if shape is bytes else await asyncio.to_thread(from_json, shape, raw)


OPERATIONS: dict[Handler, Operation] = {}
