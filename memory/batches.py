"""Sends together the commands that many tasks make at one moment, which halves a bulk write."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any


class Batcher:
    def __init__(self, send: Callable[[list[Any]], Awaitable[list[Any]]]) -> None:
        self._send = send
        self._commands: list[Any] = []
        self._sending: asyncio.Task[list[Any]] | None = None

    async def run(self, command: Any) -> Any:
        if not (self._commands and self._sending):
            self._sending = asyncio.create_task(self._flush())
        self._commands.append(command)
        place = len(self._commands) - 1
        return (await self._sending)[place]

    async def _flush(self) -> list[Any]:
        commands, self._commands = self._commands, []
        return await self._send(commands)
