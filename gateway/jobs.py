"""Durable jobs. This is the only module that knows of pydocket.

A job's one argument is an id, since arguments are pickled. It may run more than once.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import timedelta

import redis
from docket import Docket, ExponentialRetry, Worker

from memory.basics import new_id
from memory.errors import StoreDown
from memory.store import COMMAND_SECONDS, within

Job = Callable[[str], Awaitable[None]]

WRAP_UP = "wrap_up"

_REDELIVERY = timedelta(seconds=15)  # how soon another worker takes over from a dead one
_READ_SECONDS = 5
_RETRY = ExponentialRetry(attempts=5)


def _not_an_outage(record: logging.LogRecord) -> bool:
    error = record.exc_info[1] if record.exc_info else None
    return not isinstance(error, redis.ConnectionError | redis.TimeoutError)


# The journal reports an outage once. pydocket would warn every second, and add tracebacks.
logging.getLogger("docket").setLevel(logging.ERROR)
logging.getLogger("docket.worker").addFilter(_not_an_outage)


class Jobs:
    def __init__(self, url: str) -> None:
        if "socket_timeout=" not in url:  # or it would wait for ever on a primary that has hung
            url += f"{'&' if '?' in url else '?'}socket_timeout={_READ_SECONDS}"
        self._docket = Docket("kinline:jobs", url, execution_ttl=timedelta(0))
        self._connected = asyncio.Event()

    def register(self, name: str, job: Job) -> None:
        async def run(subject: str, retry: ExponentialRetry = _RETRY) -> None:
            await job(subject)

        self._docket.register(run, [name])

    async def add(self, name: str, subject: str) -> None:
        """Does nothing if the same job is already waiting or running."""
        async with within(COMMAND_SECONDS):
            await self._connected.wait()
            await self._docket.add(name, key=f"{name}:{subject}")(subject)

    async def finish(self, seconds: float) -> None:
        """Give waiting jobs a moment before stopping. Any that are left run after the restart."""
        with suppress(StoreDown):
            async with within(seconds):
                while self._connected.is_set() and await self._any_due():  # noqa: ASYNC110
                    await asyncio.sleep(0.05)

    async def _any_due(self) -> bool:
        jobs = await self._docket.snapshot()
        return bool(jobs.running) or any(job.when <= jobs.taken for job in jobs.future)

    async def work(self) -> None:
        worker = Worker(
            self._docket,
            name=new_id("worker"),
            redelivery_timeout=_REDELIVERY,
            reconnection_delay=timedelta(seconds=1),
            schedule_automatic_tasks=False,
        )
        async with within(None), self._docket, worker:
            self._connected.set()
            try:
                await worker.run_forever()
            finally:
                self._connected.clear()
