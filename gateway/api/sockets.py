"""What the chat and on-call sockets share: JSON frames, the hello, and errors."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from typing import Any, Literal, TypeVar

from aiohttp import WSCloseCode, web
from pydantic import BaseModel, TypeAdapter, ValidationError

from adapters.sockets import REFUSED, close_within, next_payload
from gateway.validation import bad_input
from memory.errors import BadInput, KinlineError, Refused

Frame = TypeVar("Frame")
Holder = TypeVar("Holder")

SOCKETS = web.AppKey("sockets", set["JsonSocket"])

LARGEST_FRAME = 2**20
HELLO_SECONDS = 10
_SEND_SECONDS = 10


class Hello(BaseModel):
    type: Literal["hello"]
    token: str


Opening = TypeVar("Opening", bound=Hello)


class JsonSocket:
    def __init__(self, request: web.Request, socket: web.WebSocketResponse) -> None:
        self._request, self._socket = request, socket
        self.count_message: Callable[[], None] = lambda: None  # raises TooFast

    async def hello(self, check: Callable[[str], Holder]) -> Holder | None:
        """What `check` makes of the first frame's token, or None once the socket is refused."""
        return await self.hello_as(Hello, lambda hello: check(hello.token))

    async def hello_as(
        self, shape: type[Opening], check: Callable[[Opening], Holder]
    ) -> Holder | None:
        """For a hello that holds more than a token."""
        try:
            async with asyncio.timeout(HELLO_SECONDS):
                holder = check(shape.model_validate(await self._receive()))
        except (TimeoutError, EOFError, ValidationError, BadInput, Refused):
            await self.close(REFUSED, "The first frame must be a hello with a valid token.")
            return None
        await self.send("ready")
        return holder

    async def receive(self, shape: TypeAdapter[Frame]) -> Frame | None:
        """The next good frame, or None at the end. A bad one is answered with an error."""
        while True:
            try:
                return shape.validate_python(await self._receive())
            except ValidationError as error:
                await self.send_error(bad_input(error))
            except BadInput as error:
                await self.send_error(error)
            except EOFError:
                return None

    async def send(self, kind: str, **fields: Any) -> bool:
        """Whether it was sent. A peer that has stopped reading is cut off."""
        return await self.send_frame(json.dumps({"type": kind, **fields}, ensure_ascii=False))

    async def send_frame(self, frame: str) -> bool:
        try:
            async with asyncio.timeout(_SEND_SECONDS):
                await self._socket.send_str(frame)
        except ConnectionError:
            return False
        except TimeoutError:
            self.cut_off()
            return False
        return True

    async def send_error(self, error: KinlineError, **fields: Any) -> None:
        await self.send("error", error=str(error), code=error.code, **error.details | fields)

    async def close(self, code: int = WSCloseCode.OK, reason: str = "") -> None:
        await close_within(_SEND_SECONDS, self._socket, code, reason)

    def cut_off(self) -> None:
        if transport := self._request.transport:
            transport.abort()

    async def _receive(self) -> Any:
        if (payload := await next_payload(self._socket)) is None:
            raise EOFError
        try:
            # Half an emoji, as a browser can send, must not cost the words round it.
            mended = json.dumps(json.loads(payload), ensure_ascii=False).encode(errors="replace")
            return json.loads(mended)
        except (ValueError, RecursionError) as error:
            raise BadInput("A frame must be JSON text.", code="bad_json") from error


async def serve_socket(
    request: web.Request, talk: Callable[[JsonSocket], Awaitable[None]], ping_seconds: float = 30
) -> web.WebSocketResponse:
    response = web.WebSocketResponse(
        heartbeat=ping_seconds, max_msg_size=LARGEST_FRAME, compress=False, timeout=1
    )
    await response.prepare(request)
    socket = JsonSocket(request, response)
    request.app[SOCKETS].add(socket)
    try:
        await talk(socket)
    finally:
        request.app[SOCKETS].discard(socket)
        await socket.close()
    return response


async def close_sockets(app: web.Application) -> None:
    await asyncio.gather(*(socket.close(WSCloseCode.GOING_AWAY) for socket in app[SOCKETS]))
