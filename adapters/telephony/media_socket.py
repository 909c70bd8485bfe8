"""The WebSocket under a carrier's line: JSON frames, and perhaps raw audio between them."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import orjson
from aiohttp import WSMsgType, web

from adapters.sockets import REFUSED, close_within, next_payload, send_within
from memory.errors import Refused

log = logging.getLogger(__name__)

Frame = dict[str, Any]

KEYS = frozenset("0123456789*#")
_START_SECONDS = 5
_SEND_SECONDS = 5
_UNREADABLE = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


class _Lenience:
    """Entered for every frame, where a generator's context manager would cost too much."""

    _warned = False

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> bool:
        if not isinstance(error, _UNREADABLE):
            return False
        if not self._warned:
            log.warning("Dropping frames that cannot be read on a media stream")
        self._warned = True
        return True


class MediaSocket:
    def __init__(self, socket: web.WebSocketResponse, named_by: str) -> None:
        self.response, self._named_by = socket, named_by
        self._lenience = _Lenience()

    async def receive(self) -> Frame | bytes | None:
        """The next frame that names an event, or binary one. None once there will be no more."""
        while isinstance(payload := await next_payload(self.response), str):
            with self.reading():
                frame: Frame = orjson.loads(payload)
                if frame[self._named_by]:
                    return frame
        return payload

    async def frames(self) -> AsyncIterator[Frame]:
        while (frame := await self.receive()) is not None:
            if isinstance(frame, dict):
                yield frame

    async def wait_for(self, event: str) -> Frame:
        """The frame that starts a stream. Raises Refused if it does not come."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_START_SECONDS):
                async for frame in self.frames():
                    if frame[self._named_by] == event:
                        return frame
        raise Refused("The stream did not start.")

    def reading(self) -> _Lenience:
        """Drops a frame that turns out not to have the shape that the block expects."""
        return self._lenience

    async def send(self, frame: Frame | bytes) -> None:
        if isinstance(frame, bytes):
            await send_within(_SEND_SECONDS, self.response, frame, WSMsgType.BINARY)
        else:
            await send_within(_SEND_SECONDS, self.response, orjson.dumps(frame), WSMsgType.TEXT)

    async def close(self) -> None:
        await close_within(_SEND_SECONDS, self.response)


@asynccontextmanager
async def accept_media(
    request: web.Request, *protocols: str, named_by: str = "event", heartbeat: float | None = None
) -> AsyncIterator[MediaSocket]:
    """If the block raises Refused, that is logged and the socket is closed."""
    socket = web.WebSocketResponse(
        max_msg_size=2**20, compress=False, timeout=1, protocols=protocols, heartbeat=heartbeat
    )
    await socket.prepare(request)
    try:
        yield MediaSocket(socket, named_by)
    except Refused as error:
        log.warning("Refused a media stream: %s", error)
        await close_within(_SEND_SECONDS, socket, REFUSED)
