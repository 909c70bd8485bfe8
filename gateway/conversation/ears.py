"""Voice detection for every live call, in one batch a frame. Alone, each would cost far more."""

import asyncio
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import numpy as np

from adapters.speech import audio
from adapters.speech.engines import FRAME_SAMPLES, Detector

_TICK_SECONDS = 0.031  # just under a frame, so that a backlog drains
_STALLED_SECONDS = 0.5
_MOST_WAITING = 2 * audio.RATE
_CATCH_UP_SECONDS = 3

OnFrame = Callable[[bytes, float], None]


class Ear:
    """Takes one call's audio in pieces of any size, and hands back whole frames with a score."""

    def __init__(self, on_frame: OnFrame, state_size: int) -> None:
        self.on_frame = on_frame
        self.state = np.zeros(state_size, np.float32)
        self.waiting = bytearray()
        self.caught_up = asyncio.Event()
        self.fed_at = time.monotonic()

    async def feed(self, mulaw: bytes) -> None:
        self.waiting += mulaw
        self.fed_at = time.monotonic()
        if len(self.waiting) > _MOST_WAITING:
            await self._catch_up()

    async def finish(self) -> None:
        self.waiting += audio.SILENCE * (-len(self.waiting) % FRAME_SAMPLES)
        await self._catch_up()

    def take_frame(self) -> bytes:
        frame = bytes(self.waiting[:FRAME_SAMPLES])
        del self.waiting[:FRAME_SAMPLES]
        return frame

    async def _catch_up(self) -> None:
        self.caught_up.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(_CATCH_UP_SECONDS):
                await self.caught_up.wait()
        while len(self.waiting) >= FRAME_SAMPLES:  # the detector is stuck, and this may be speech
            self.on_frame(self.take_frame(), 1.0)


class Ears:
    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self._ears: set[Ear] = set()
        self._wanted = asyncio.Event()

    @contextmanager
    def open(self, on_frame: OnFrame) -> Iterator[Ear]:
        ear = Ear(on_frame, self._detector.state_size)
        self._ears.add(ear)
        self._wanted.set()
        try:
            yield ear
        finally:
            self._ears.discard(ear)
            if not self._ears:
                self._wanted.clear()

    async def run(self) -> None:
        with ThreadPoolExecutor(1, "voice-detection") as thread:
            while await self._wanted.wait():
                started = time.monotonic()
                for ear in self._ears:
                    # Some carriers send nothing during silence, and a turn must still end.
                    if started - ear.fed_at > _STALLED_SECONDS:
                        ear.waiting += audio.SILENCE * (FRAME_SAMPLES - len(ear.waiting))
                await self._score(thread)
                behind = any(len(ear.waiting) >= 2 * FRAME_SAMPLES for ear in self._ears)
                await asyncio.sleep(0 if behind else started + _TICK_SECONDS - time.monotonic())

    async def _score(self, thread: ThreadPoolExecutor) -> None:
        if ready := [ear for ear in self._ears if len(ear.waiting) >= FRAME_SAMPLES]:
            frames = [ear.take_frame() for ear in ready]
            samples = audio.decode(b"".join(frames)).reshape(len(ready), FRAME_SAMPLES)
            scores, states = await asyncio.get_running_loop().run_in_executor(
                thread, self._detector.score, samples, np.stack([ear.state for ear in ready])
            )
            for ear, frame, score, state in zip(
                ready, frames, scores.tolist(), states, strict=True
            ):
                ear.state = state
                if ear in self._ears:
                    ear.on_frame(frame, score)
        for ear in self._ears:
            if len(ear.waiting) < FRAME_SAMPLES:
                ear.caught_up.set()
