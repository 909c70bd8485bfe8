"""Models run in processes of their own, where they cannot stall or crash the gateway.

Each message on a worker's pipes is two lengths, a JSON header and a binary body. A worker exits
when its input closes, so none outlives a gateway that was killed. Once it has loaded it prints
nothing, since a library or a traceback might quote what was said.
"""

import asyncio
import json
import logging
import os
import signal
import struct
import sys
from collections.abc import Callable
from contextlib import suppress
from traceback import extract_tb
from typing import Any, Self

from adapters.speech.engines import AT_ONCE
from memory.errors import SpeechFailed

log = logging.getLogger(__name__)

Message = tuple[dict[str, Any], bytes]

_LENGTHS = struct.Struct("!II")
_LOAD_SECONDS = 120
_ANSWER_SECONDS = 30


class Workers:
    """Some copies of one module's `serve` loop. One that dies or hangs is replaced."""

    def __init__(self, module: str, setup: dict[str, Any], count: int) -> None:
        self._all = [_Worker(module, setup) for _ in range(count)]
        self._idle: list[_Worker] = []
        self._waiting: dict[asyncio.Future[_Worker], float] = {}  # each has a deadline of its own
        self._busy: set[asyncio.Task[Message]] = set()

    async def __aenter__(self) -> Self:
        for worker in self._all:
            await worker.start()
            self._idle.append(worker)
        return self

    async def __aexit__(self, *_: object) -> None:
        for task in self._busy:
            task.cancel()
        for worker in self._all:
            await worker.stop()

    async def ask(self, header: dict[str, Any], body: bytes = b"", due: float = AT_ONCE) -> Message:
        """When all are busy, whichever is due first goes next."""
        worker = self._idle.pop() if self._idle else await self._queue(due)

        def release(task: asyncio.Task[Message]) -> None:
            self._busy.discard(task)
            self._hand_on(worker)
            if not task.cancelled():
                task.exception()  # whoever asked may have gone

        # An exchange runs to its end even if we are cancelled, or the next would get its answer.
        task = asyncio.create_task(worker.ask(header, body))
        self._busy.add(task)
        task.add_done_callback(release)
        return await asyncio.shield(task)

    async def _queue(self, due: float) -> "_Worker":
        turn = asyncio.get_running_loop().create_future()
        self._waiting[turn] = due
        try:
            worker: _Worker = await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self._hand_on(turn.result())
            raise
        finally:
            del self._waiting[turn]
        return worker

    def _hand_on(self, worker: "_Worker") -> None:
        if waiting := [turn for turn in self._waiting if not turn.done()]:
            min(waiting, key=self._waiting.__getitem__).set_result(worker)
        else:
            self._idle.append(worker)


class _Worker:
    def __init__(self, module: str, setup: dict[str, Any]) -> None:
        self._module, self._setup = module, setup
        self._process: asyncio.subprocess.Process | None = None

    async def start(self) -> None:
        self._process = process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", self._module),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        )
        try:
            await self._exchange(self._setup, b"", _LOAD_SECONDS)
        except SpeechFailed:
            assert process.stderr
            printed = (await process.stderr.read()).decode(errors="replace").strip()
            log.error("The %s worker did not load. %s", self._module, printed[-2000:])
            raise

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
        if failure := (reply := json.loads(answer)).get("failure"):
            await self.stop()
            raise SpeechFailed(f"The {self._module} worker failed with {failure}.")
        return reply, result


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
            for output in (1, 2):
                os.dup2(os.open(os.devnull, os.O_WRONLY), output)
            answers.write(_pack({}, b""))
        else:
            try:
                answers.write(_pack(*handle(json.loads(header), body)))
            except Exception as error:  # noqa: BLE001 - the gateway reports it, and replaces us
                frame = extract_tb(error.__traceback__)[-1]
                failure = f"{type(error).__name__} at {frame.filename}:{frame.lineno}"
                answers.write(_pack({"failure": failure}, b""))
        answers.flush()


def _pack(header: dict[str, Any], body: bytes) -> bytes:
    encoded = json.dumps(header).encode()
    return _LENGTHS.pack(len(encoded), len(body)) + encoded + body
