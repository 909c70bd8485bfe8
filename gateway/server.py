"""Listens on the configured address and serves the gateway there."""

import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from aiohttp import web

from gateway.api.app import make_app
from gateway.conversation.sound import RECOGNITION_SECONDS
from gateway.service import Gateway, open_gateway
from gateway.settings import Settings
from memory.errors import SetupNeeded
from personas.bot import Bot


@dataclass(frozen=True)
class Server:
    url: str
    gateway: Gateway


@asynccontextmanager
async def serving(
    settings: Settings, bot: Bot | None = None, *, speaks: bool = True
) -> AsyncIterator[Server]:
    with _bind(settings) as listener:
        url = local_url(settings.host, listener.getsockname()[1])
        async with open_gateway(
            settings, settings.public_url or url, bot, speaks=speaks
        ) as gateway:
            # No access log: paths hold phone numbers.
            runner = web.AppRunner(make_app(gateway), access_log=None, shutdown_timeout=2)
            await runner.setup()
            try:
                await web.SockSite(runner, listener, backlog=1024).start()
                yield Server(url, gateway)
            finally:
                for site in runner.sites:
                    await site.stop()
                await gateway.conversations.end_all(RECOGNITION_SECONDS + 5)
                await runner.cleanup()


def public_url_of(settings: Settings) -> str:
    return settings.public_url or local_url(settings.host, settings.port)


def local_url(host: str, port: int) -> str:
    """Where this machine can reach a gateway that listens on that address."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _bind(settings: Settings) -> socket.socket:
    """Done first, so that a port in use is found before anything slow. It listens once ready."""
    listener = socket.socket(socket.AF_INET6 if ":" in settings.host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((settings.host, settings.port))
    except OSError as error:
        listener.close()
        raise SetupNeeded(
            f"Cannot listen on {settings.host}:{settings.port}: {error.strerror}. "
            "Set KINLINE_HOST or KINLINE_PORT."
        ) from error
    return listener
