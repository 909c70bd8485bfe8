"""The on-call socket."""

import asyncio
from functools import partial
from typing import Annotated, Literal

from aiohttp import web
from pydantic import Field, TypeAdapter

from gateway.alerts.screens import HEARTBEAT_SECONDS
from gateway.api.alerts import Acknowledgement, Resolution
from gateway.api.requests import gateway_of
from gateway.api.sockets import JsonSocket, serve_socket
from gateway.background import Background
from gateway.service import Gateway
from memory.basics import Name
from memory.errors import KinlineError


class _Ack(Acknowledgement):
    type: Literal["ack"]
    id: Name


class _Resolve(Resolution):
    type: Literal["resolve"]
    id: Name


_FRAMES = TypeAdapter[_Ack | _Resolve](Annotated[_Ack | _Resolve, Field(discriminator="type")])
_MOST_WAITING = 10_000


async def socket(request: web.Request) -> web.WebSocketResponse:
    return await serve_socket(request, partial(_watch, gateway_of(request)), HEARTBEAT_SECONDS)


async def _watch(gateway: Gateway, socket: JsonSocket) -> None:
    holder, desk = await socket.hello(gateway.keys.holder), gateway.records.desk
    if holder is None:
        return
    outbox: asyncio.Queue[str] = asyncio.Queue(_MOST_WAITING)

    def show(frame: str) -> None:
        try:
            outbox.put_nowait(frame)
        except asyncio.QueueFull:
            socket.cut_off()  # it catches up on reconnecting, and delays nobody meanwhile

    async def send_alerts() -> None:
        while True:
            await socket.send_frame(await outbox.get())

    tasks = Background()
    tasks.start(send_alerts())
    try:
        async with gateway.screens.connect(show):
            while frame := await socket.receive(_FRAMES):
                try:
                    if isinstance(frame, _Resolve):
                        await desk.resolve(frame.id, frame.outcome, frame.by or holder)
                    else:
                        await desk.acknowledge(frame.id, frame.by or holder)
                except KinlineError as error:
                    await socket.send_error(error, id=frame.id)
    finally:
        await tasks.stop()
