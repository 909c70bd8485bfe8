"""Reading a WebSocket to its very end."""

from aiohttp import WSMsgType, web


async def next_payload(socket: web.WebSocketResponse) -> str | bytes | None:
    """The next data frame, or None once there will be no more."""
    while True:
        try:
            message = await socket.receive()
        except ConnectionError:
            continue  # answering a ping on a dead connection; last words may be queued behind it
        return message.data if message.type in (WSMsgType.TEXT, WSMsgType.BINARY) else None
