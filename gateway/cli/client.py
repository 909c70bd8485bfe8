"""The gateway's own API and sockets, as any other program would use them."""

import asyncio
import json
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

import aiohttp
from websockets import ConnectionClosed
from websockets.asyncio.client import ClientConnection, connect

from adapters.sockets import REFUSED
from memory.errors import KinlineError, Refused

_ANSWER_SECONDS = 30
_PING_SECONDS = 5  # so that a screen soon learns that it has gone stale


@dataclass(frozen=True)
class Socket:
    connection: ClientConnection

    async def send(self, kind: str, **fields: Any) -> None:
        await self.connection.send(json.dumps({"type": kind, **fields}))

    async def receive(self) -> dict[str, Any]:
        return dict(json.loads(await self.connection.recv()))

    async def next(self, kind: str) -> dict[str, Any]:
        async with asyncio.timeout(_ANSWER_SECONDS):
            while (frame := await self.receive())["type"] != kind:
                if frame["type"] == "error":
                    raise KinlineError(frame["error"], code=frame["code"])
            return frame

    async def reply(self) -> str:
        return str((await self.next("reply"))["text"])

    async def ask(self, text: str) -> str:
        await self.send("message", text=text)
        return await self.reply()


@dataclass(frozen=True)
class Client:
    url: str
    key: str = field(repr=False)

    async def request(self, method: str, path: str, body: object = None) -> Any:
        async with aiohttp.request(
            method,
            self.url + path,
            json=body,
            headers={"Authorization": f"Bearer {self.key}"},
            timeout=aiohttp.ClientTimeout(total=_ANSWER_SECONDS),
        ) as response:
            answer = await response.json()
        if response.status >= 400:
            raise KinlineError(answer["error"], code=answer["code"])
        return answer

    async def caller(self, phone: str) -> Any:
        return await self.request("GET", caller_path(phone))

    @asynccontextmanager
    async def chat(self, **who: str) -> AsyncIterator[Socket]:
        token = (await self.request("POST", "/v1/chat/tokens", who))["token"]
        async with self.socket("/v1/chat", token) as socket:
            yield socket

    @asynccontextmanager
    async def socket(self, path: str, token: str) -> AsyncIterator[Socket]:
        url = re.sub("^http", "ws", self.url) + path
        async with connect(
            url, proxy=None, max_size=None, ping_interval=_PING_SECONDS, ping_timeout=_PING_SECONDS
        ) as connection:
            socket = Socket(connection)
            await socket.send("hello", token=token)
            try:
                await socket.next("ready")
            except ConnectionClosed as closed:
                if closed.rcvd and closed.rcvd.code == REFUSED:
                    raise Refused("The gateway refused the key. Check KINLINE_API_KEY.") from None
                raise
            yield socket


def caller_path(phone: str) -> str:
    return f"/v1/caller/{quote(phone, safe='')}"
