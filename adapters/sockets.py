"""Reading a WebSocket to its very end, and closing it."""

import asyncio
from contextlib import suppress

from aiohttp import WSCloseCode, WSMsgType, web

REFUSED = 4401  # the close code for a missing or bad token


async def next_payload(socket: web.WebSocketResponse) -> str | bytes | None:
    """The next data frame, or None once there will be no more."""
    while True:
        try:
            message = await socket.receive()
        except ConnectionError:
            continue  # answering a ping on a dead connection; last words may be queued behind it
        return message.data if message.type in (WSMsgType.TEXT, WSMsgType.BINARY) else None


async def send_within(
    seconds: float, socket: web.WebSocketResponse, frame: bytes, kind: WSMsgType
) -> None:
    """A frame that cannot be sent is dropped. Whoever reads the socket learns that it has ended."""
    with suppress(ConnectionError, TimeoutError):
        async with asyncio.timeout(seconds):
            await socket.send_frame(frame, kind)


async def close_within(
    seconds: float, socket: web.WebSocketResponse, code: int = WSCloseCode.OK, reason: str = ""
) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await socket.close(code=code, message=reason.encode())
