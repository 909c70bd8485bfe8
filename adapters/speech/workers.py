"""Models run in processes of their own, where they cannot stall or crash the gateway.

Each message on a worker's pipes is two lengths, a JSON header and a binary body. A worker exits
when its input closes, so none outlives a gateway that was killed.
"""

import asyncio
import json
import os
import signal
import struct
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

from memory.errors import SpeechFailed

Message = tuple[dict[str, Any], bytes]

_LENGTHS = struct.Struct("!II")
_LOAD_SECONDS = 120
_ANSWER_SECONDS = 30


class Workers:
    """Some copies of one module's `serve` loop. One that dies or hangs is replaced."""

    def __init__(self, module: str, setup: dict[str, Any], count: int) -> None:
        self._all = [_Worker(module, setup) for _ in range(count)]
        self._idle: asyncio.Queue[_Worker] = asyncio.Queue(count)
        self._busy: set[asyncio.Task[Message]] = set()

    async def __aenter__(self) -> Self:
        for worker in self._all:
            await worker.start()
            self._idle.put_nowait(worker)
        return self

    async def __aexit__(self, *_: object) -> None:
        for task in self._busy:
            task.cancel()
        for worker in self._all:
            await worker.stop()

    async def ask(self, header: dict[str, Any], body: bytes = b"") -> Message:
        worker = await self._idle.get()

        def release(task: asyncio.Task[Message]) -> None:
            self._busy.discard(task)
            self._idle.put_nowait(worker)
            if not task.cancelled():
                task.exception()  # whoever asked may have gone

        # An exchange runs to its end even if we are cancelled, or the next would get its answer.
        task = asyncio.create_task(worker.ask(header, body))
        self._busy.add(task)
        task.add_done_callback(release)
        return await asyncio.shield(task)


class _Worker:
    def __init__(self, module: str, setup: dict[str, Any]) -> None:
        self._module, self._setup = module, setup
        self._process: asyncio.subprocess.Process | None = None

    async def start(self) -> None:
        self._process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", self._module),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        )
        await self._exchange(self._setup, b"", _LOAD_SECONDS)

    async def stop(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()

    async def ask(self, header: dict[str, Any], body: bytes) -> Message:
        if self._process is None or self._process.returncode is not None:
            await self.start()
        return await self._exchange(header, body, _ANSWER_SECONDS)

    async def _exchange(self, header: dict[str, Any], body: bytes, seconds: float) -> Message:
        assert self._process and self._process.stdin and self._process.stdout
        requests, answers = self._process.stdin, self._process.stdout
        try:
            async with asyncio.timeout(seconds):
                requests.write(_pack(header, body))
                await requests.drain()
                lengths = _LENGTHS.unpack(await answers.readexactly(_LENGTHS.size))
                answer, result = [await answers.readexactly(length) for length in lengths]
        except (TimeoutError, OSError, RuntimeError, asyncio.IncompleteReadError) as error:
            await self.stop()
            raise SpeechFailed(f"The {self._module} worker has died or hung.") from error
        return json.loads(answer), result


def serve(load: Callable[[dict[str, Any]], Callable[[dict[str, Any], bytes], Message]]) -> None:
    """A worker's main loop. The first message is for `load`, which returns the handler."""
    # Ctrl-C and service managers signal the whole group, and last words must still be recognised.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)
    os.nice(5)  # the gateway's audio comes first
    requests, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must stay out of the pipe
    handle = None
    while lengths := requests.read(_LENGTHS.size):
        header, body = (requests.read(length) for length in _LENGTHS.unpack(lengths))
        if handle is None:
            handle = load(json.loads(header))
            answers.write(_pack({}, b""))
        else:
            answers.write(_pack(*handle(json.loads(header), body)))
        answers.flush()


def _pack(header: dict[str, Any], body: bytes) -> bytes:
    encoded = json.dumps(header).encode()
    return _LENGTHS.pack(len(encoded), len(body)) + encoded + body
