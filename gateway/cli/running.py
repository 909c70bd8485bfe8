"""Runs a command's coroutine."""

import asyncio
import signal
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

import uvloop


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
