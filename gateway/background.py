"""Tasks that run beside requests. None fails unnoticed, and none outlives its owner."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from time import monotonic
from typing import Any, TypeVar

from memory.errors import StoreDown

log = logging.getLogger(__name__)

Result = TypeVar("Result")

_CLEAN_UP_SECONDS = 5


class Background:
    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[Any]] = set()

    def __len__(self) -> int:
        return len(self._tasks)

    def start(self, work: Coroutine[Any, Any, Result]) -> asyncio.Task[Result]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._finished)
        return task

    def repeat(self, duty: Callable[[], Awaitable[object]], pause_seconds: float) -> None:
        """Run a duty again each time it returns or fails."""

        async def forever() -> None:
            while True:
                try:
                    await duty()
                except StoreDown:
                    pass  # the journal logs an outage once, and /health shows it
                except Exception:
                    log.exception("A background duty failed, and will be run again")
                await asyncio.sleep(pause_seconds)

        self.start(forever())

    def persist(self, duty: Callable[[], Awaitable[object]], pause_seconds: float) -> None:
        """Run a duty once, as soon as the store allows."""

        async def until_done() -> None:
            while True:
                with suppress(StoreDown):
                    await duty()
                    return
                await asyncio.sleep(pause_seconds)

        self.start(until_done())

    async def finish(self, seconds: float) -> None:
        """Waits also for any that are started meanwhile."""
        deadline = monotonic() + seconds
        while self._tasks and (left := deadline - monotonic()) > 0:
            await asyncio.wait(self._tasks, timeout=left)

    async def stop(self) -> None:
        for _ in range(2):  # a library may swallow a cancellation
            for task in self._tasks:
                task.cancel()
            await self.finish(_CLEAN_UP_SECONDS / 2)

    def _finished(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and task.exception():
            log.error("A background task failed", exc_info=task.exception())
