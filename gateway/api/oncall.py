"""The on-call socket."""

import asyncio
from functools import partial
from typing import Annotated, Literal

from aiohttp import web
from pydantic import Field, TypeAdapter

from adapters.sockets import REFUSED
from gateway.alerts.screens import HEARTBEAT_SECONDS
from gateway.api.access import socket_account, until_revoked
from gateway.api.alerts import Acknowledgement, Resolution
from gateway.api.requests import gateway_of
from gateway.api.sockets import JsonSocket, serve_socket
from gateway.background import Background
from gateway.records.records import Records
from gateway.service import Gateway
from gateway.staff.accounts import Account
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
    return await serve_socket(request, partial(_admit, request), HEARTBEAT_SECONDS)


async def _admit(request: web.Request, socket: JsonSocket) -> None:
    async def close_when_revoked(token: str) -> None:
        await until_revoked(request, token)
        await socket.close(REFUSED, "This account or session has ended.")

    if admitted := await socket.hello(lambda token: (token, socket_account(request, token))):
        (token, account), tasks = admitted, Background()
        tasks.start(close_when_revoked(token))
        try:
            await _watch(gateway_of(request), socket, account)
        finally:
            await tasks.stop()


async def _act(records: Records, account: Account, frame: _Ack | _Resolve) -> None:
    by, action = account.acting_as(frame.by), f"POST /v1/alerts/{{id}}/{frame.type}"
    with records.audit.watching(account.name, action, changes=True) as entry:
        if isinstance(frame, _Resolve):
            alert = await records.desk.resolve(frame.id, frame.outcome, by, frame.danger_at)
        else:
            alert = await records.desk.acknowledge(frame.id, by)
        entry.about = [alert.caller.id] if alert.caller.id else []


async def _watch(gateway: Gateway, socket: JsonSocket, account: Account) -> None:
    gateway.records.audit.note(account.name, "GET /v1/oncall", changes=False)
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
                    await _act(gateway.records, account, frame)
                except KinlineError as error:
                    await socket.send_error(error, id=frame.id)
    finally:
        await tasks.stop()
