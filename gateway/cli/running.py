"""Runs a command's coroutine, and finds the gateway that it talks to."""

import asyncio
import getpass
import signal
from collections.abc import Awaitable, Coroutine
from contextlib import suppress
from typing import Annotated, Any, TypeVar

import typer
import uvloop

from gateway.cli.client import Client
from gateway.keys import admin_key
from gateway.server import local_url
from gateway.settings import Settings, load_settings
from memory.errors import KinlineError

Result = TypeVar("Result")

GatewayUrl = Annotated[str | None, typer.Option("--url", help="A gateway on another machine.")]


def local_client(settings: Settings) -> Client:
    return Client(local_url(settings.host, settings.port), admin_key(settings))


def client_for(url: str | None) -> Client:
    if url and not url.startswith(("http://", "https://")):
        raise typer.BadParameter("it must start with http:// or https://", param_hint="--url")
    settings = load_settings()
    return Client(url.rstrip("/"), admin_key(settings)) if url else local_client(settings)


def user_name() -> str:
    try:
        return getpass.getuser()
    except (OSError, KeyError):  # a container's user may have no name
        return "somebody"


def finish(work: Awaitable[Result], if_interrupted: str = "Interrupted.") -> Result:
    """For a command that has an end, and must not seem to have succeeded without reaching it."""
    results: list[Result] = []

    async def command() -> None:
        results.append(await work)

    run(command())
    if not results:
        raise KinlineError(if_interrupted, code="interrupted")
    return results[0]


def run(command: Coroutine[Any, Any, None]) -> None:
    """Run until done or signalled. A second signal does not wait for the clean-up."""

    async def stoppable() -> None:
        loop, task = asyncio.get_running_loop(), asyncio.create_task(command)
        stops = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

        def stop() -> None:
            task.cancel()
            for each in stops:
                signal.signal(each, signal.SIG_DFL)

        for each in stops:
            if signal.getsignal(each) is not signal.SIG_IGN or each is signal.SIGINT:  # nohup
                loop.add_signal_handler(each, stop)
        with suppress(asyncio.CancelledError):
            await task

    uvloop.run(stoppable())
