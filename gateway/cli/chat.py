"""`kinline chat`: type to the companion as a caller would."""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import aiohttp
from websockets import ConnectionClosed

from gateway.background import Background
from gateway.cli.chat_commands import obey
from gateway.cli.client import Client, Socket
from gateway.cli.running import local_client
from gateway.cli.terminal import show, show_reply, typed_lines
from gateway.server import serving
from gateway.settings import Settings


async def chat(settings: Settings, who: dict[str, str]) -> None:
    async with _running_gateway(settings) as client:
        if sys.stdin.isatty():
            show("Type `commands` for a list of them, or `quit` to end.", "dim")
        await converse(client, who)


async def converse(client: Client, who: dict[str, str]) -> None:
    async with client.chat(**who) as socket:
        answered, tasks = asyncio.Event(), Background()
        tasks.start(_show_replies(socket, answered))
        caller = who.get("phone") or f"user:{who['user_id']}"
        try:
            async for line in typed_lines():
                await answered.wait()
                if line == "quit":
                    break
                if await obey(line, client, caller):
                    _prompt()
                    continue
                answered.clear()
                await (socket.send("nudge") if line == "act" else socket.send("message", text=line))
            await answered.wait()
            await socket.send("end")
            await socket.connection.wait_closed()  # it closes once the chat has been stored
        except ConnectionClosed:
            show("The chat had ended, so that was not sent. Start it again to go on.", "bold red")
        finally:
            await tasks.stop()
            show()  # the cursor may be on a prompt


async def _show_replies(socket: Socket, answered: asyncio.Event) -> None:
    """Some come unprompted, such as the news that an alert has been taken."""
    with suppress(ConnectionClosed):
        while frame := await socket.receive():
            if frame["type"] == "reply":
                show_reply(frame["text"])
                _prompt()
            if frame["type"] == "error":
                show(frame["error"], "bold red")
            if frame["type"] != "delta":
                answered.set()
    answered.set()


def _prompt() -> None:
    if sys.stdin.isatty():
        show(f"{'you':>10}  ", "bold", end="")


@asynccontextmanager
async def _running_gateway(settings: Settings) -> AsyncIterator[Client]:
    """The gateway that these settings describe, or one of our own on the same data."""
    client = local_client(settings)
    try:
        running = "screening" in await client.request("GET", "/health")
    except (aiohttp.ClientError, TimeoutError, ValueError, LookupError):
        running = False
    if running:
        yield client
        return
    own = settings.model_copy(update={"host": "127.0.0.1", "port": 0, "encoder": False})
    async with serving(own, speaks=False) as server:
        yield Client(server.url, client.key)
