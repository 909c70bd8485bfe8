"""The far end of a simulated call, on any carrier: a media socket, and audio in real time."""

import asyncio
import itertools
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from time import monotonic
from typing import Any

from websockets import ConnectionClosed
from websockets.asyncio.client import ClientConnection, connect

from adapters.speech import audio
from adapters.telephony.framing import FRAME_BYTES

_FRAME_SECONDS = FRAME_BYTES / audio.RATE
_PATIENCE_SECONDS, _ON_TIME_SECONDS = 60, 0.1


class SimulatedPhone(ABC):
    def __init__(self) -> None:
        self.returns_marks = self.returns_cleared_marks = True
        self.said, self.played = bytearray(), bytearray()  # the two sides, in step
        self.clears = 0
        self.echo: tuple[float, float] | None = None  # a speakerphone's delay in seconds, and gain
        self.ended, self.ended_by_gateway = asyncio.Event(), False
        self._socket: ClientConnection | None = None
        self._to_say, self._to_play = bytearray(), bytearray()
        self._marks: deque[tuple[int, str]] = deque()  # due once this much audio has been played
        self._played_bytes = 0
        self._sound_at = self._said_at = self._quiet_seconds = 0.0
        self._tasks: list[asyncio.Task[None]] = []

    async def say(self, mulaw: bytes) -> None:
        self._to_say += mulaw
        await self.until(lambda: not self._to_say)
        self._said_at = monotonic()

    async def press(self, digit: str) -> None:
        await self._send_key(digit)
        self._said_at = monotonic()

    async def listen(self, quiet_seconds: float = 1.0) -> None:
        """Wait for the gateway to speak, and then to stay quiet for a while."""
        await self.until(
            lambda: self._said_at < self._sound_at and self._quiet_seconds >= quiet_seconds
        )

    async def until(self, condition: Callable[[], object]) -> None:
        """Wait for something to be so, or for the call to end."""
        async with asyncio.timeout(_PATIENCE_SECONDS):
            while not (condition() or self.ended.is_set()):  # noqa: ASYNC110 - once a frame
                await asyncio.sleep(_FRAME_SECONDS)

    async def drop(self) -> None:
        """The connection breaks, with no stop frame and no callback."""
        self.ended.set()
        if self._socket:
            self._socket.transport.abort()
        await asyncio.gather(*self._tasks)

    async def send_raw(self, frame: str | bytes) -> None:
        if self._socket:
            with suppress(ConnectionClosed):
                await self._socket.send(frame)

    def recording(self) -> bytes:
        """Both sides of the call, as a WAV file."""
        return audio.to_wav(audio.decode(bytes(self.said)) + audio.decode(bytes(self.played)))

    @abstractmethod
    async def _send_audio(self, number: int, mulaw: bytes) -> None: ...

    @abstractmethod
    async def _send_mark(self, name: str) -> None: ...

    @abstractmethod
    async def _send_key(self, digit: str) -> None: ...

    @abstractmethod
    def _obey(self, message: str | bytes) -> None: ...

    async def _connect(self, url: str, headers: dict[str, str], **options: Any) -> None:
        self._socket = await connect(
            url, additional_headers=headers, proxy=None, compression=None, **options
        )

    def _start_clock(self) -> None:
        self._tasks = [asyncio.create_task(self._receive()), asyncio.create_task(self._tick())]

    def _queue_mark(self, name: str) -> None:
        self._marks.append((self._played_bytes + len(self._to_play), name))

    def _clear(self) -> None:
        self.clears += 1
        self._to_play.clear()
        self._marks = deque((0, name) for _, name in self._marks if self.returns_cleared_marks)

    async def _receive(self) -> None:
        assert self._socket
        with suppress(ConnectionClosed):
            async for message in self._socket:
                self._obey(message)
        self.ended.set()

    async def _tick(self) -> None:
        started = monotonic()
        for number in itertools.count(1):
            due = started + number * _FRAME_SECONDS
            await asyncio.sleep(due - monotonic())
            if self.ended.is_set():
                return
            if self._to_play:
                self._sound_at, self._quiet_seconds = monotonic(), 0
                self._played_bytes += min(len(self._to_play), FRAME_BYTES)
            elif monotonic() - due < _ON_TIME_SECONDS:  # a stall of this machine is not a silence
                self._quiet_seconds += _FRAME_SECONDS
            self.played += _take_frame(self._to_play)
            self.said += (frame := self._with_echo(_take_frame(self._to_say)))
            await self._send_audio(number, frame)
            while self.returns_marks and self._marks and self._marks[0][0] <= self._played_bytes:
                await self._send_mark(self._marks.popleft()[1])

    def _with_echo(self, frame: bytes) -> bytes:
        if not self.echo:
            return frame
        delay, gain = self.echo
        earlier = self.played[: -round(delay * audio.RATE)][-FRAME_BYTES:]
        echo = audio.decode(bytes(earlier).rjust(FRAME_BYTES, audio.SILENCE)) * gain
        return audio.encode(audio.decode(frame) + echo)


def _take_frame(queue: bytearray) -> bytes:
    frame = bytes(queue[:FRAME_BYTES]).ljust(FRAME_BYTES, audio.SILENCE)
    del queue[:FRAME_BYTES]
    return frame
