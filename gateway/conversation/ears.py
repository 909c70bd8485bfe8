"""Voice detection for every live call, in one batch a frame. Alone, each would cost far more.

Our own echo is taken out first, and a line that has stayed quiet is not put to the detector at all.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from adapters.speech import audio
from adapters.speech.echo import Echo
from adapters.speech.engines import FRAME_SAMPLES, Detector

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.031  # just under a frame, so that a backlog drains
_MOST_ROUNDS = 6
_STALLED_SECONDS = 0.5
_MOST_WAITING = 2 * audio.RATE
_CATCH_UP_SECONDS = 3
# In dB below full scale. A whisper must pass, however noisy the line is.
_ALWAYS_QUIET, _NEVER_QUIET = -66, -45
_ABOVE_FLOOR, _FLOOR_RISES = 5, 0.1  # the latter in a frame
_FRAMES_TO_SETTLE = 8  # the detector sees this many after a sound, so that it rests on silence

OnFrame = Callable[[bytes, float], None]


class Ear:
    """Takes one call's audio in pieces of any size, and hands back whole frames with a score."""

    def __init__(self, on_frame: OnFrame, state_size: int) -> None:
        self.on_frame = on_frame
        self.state = np.zeros(state_size, np.float32)
        self.waiting = bytearray()
        self.caught_up = asyncio.Event()
        self.fed_at = time.monotonic()
        self.echo = Echo()
        self._quiet_frames = 0
        self._floor = float(_ALWAYS_QUIET)

    async def feed(self, mulaw: bytes) -> None:
        self.waiting += mulaw
        self.fed_at = time.monotonic()
        if len(self.waiting) > _MOST_WAITING:
            await self._catch_up()

    async def finish(self) -> None:
        self.waiting += audio.SILENCE * (-len(self.waiting) % FRAME_SAMPLES)
        await self._catch_up()

    @property
    def at_rest(self) -> bool:
        return self._quiet_frames > _FRAMES_TO_SETTLE

    def take_frame(self) -> bytes:
        frame = bytes(self.waiting[:FRAME_SAMPLES])
        del self.waiting[:FRAME_SAMPLES]
        return frame

    def clean(self, frame: bytes, level: float) -> bytes:
        """For the frame just taken."""
        self._floor = max(min(level, self._floor + _FLOOR_RISES), _ALWAYS_QUIET - _ABOVE_FLOOR)
        loud = level > min(self._floor + _ABOVE_FLOOR, _NEVER_QUIET)
        self._quiet_frames = 0 if loud else self._quiet_frames + 1
        heard_at = self.fed_at - len(self.waiting) / audio.RATE
        return self.echo.remove_from(frame, heard_at, loud=loud, at_rest=self.at_rest)

    async def _catch_up(self) -> None:
        self.caught_up.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(_CATCH_UP_SECONDS):
                await self.caught_up.wait()
        while len(self.waiting) >= FRAME_SAMPLES:  # the detector is stuck, and this may be speech
            self.on_frame(self.take_frame(), 1.0)


@dataclass(slots=True)
class _Frame:
    ear: Ear
    mulaw: bytes
    needs_score: bool
    score: float = 0


class Ears:
    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self._ears: set[Ear] = set()
        self._wanted = asyncio.Event()
        self._failing = False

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
        """A backlog goes to the thread in one trip, since on a busy loop each trip is slow."""
        rounds = list(islice(iter(self._take_round, []), _MOST_ROUNDS))
        if wanted := [some for each in rounds if (some := [f for f in each if f.needs_score])]:
            await asyncio.get_running_loop().run_in_executor(thread, self._detect, wanted)
        for frame in chain.from_iterable(rounds):
            if frame.ear in self._ears:
                frame.ear.on_frame(frame.mulaw, frame.score)
        for ear in self._ears:
            if len(ear.waiting) < FRAME_SAMPLES:
                ear.caught_up.set()

    def _take_round(self) -> list[_Frame]:
        """The next frame of each call that has one."""
        if not (ready := [ear for ear in self._ears if len(ear.waiting) >= FRAME_SAMPLES]):
            return []
        raw = [ear.take_frame() for ear in ready]
        levels = audio.levels(_stack(raw)).tolist()
        return [
            _Frame(ear, ear.clean(frame, level), not ear.at_rest)
            for ear, frame, level in zip(ready, raw, levels, strict=True)
        ]

    def _detect(self, rounds: list[list[_Frame]]) -> None:
        for frames in rounds:
            states = np.array([frame.ear.state for frame in frames])
            samples = _stack([frame.mulaw for frame in frames])
            try:
                scores, after = self._detector.score(samples, states)
                self._failing = False
            except Exception:
                if not self._failing:
                    log.exception("The voice detector failed, so any sound is taken for speech")
                scores, after, self._failing = np.ones(len(frames), np.float32), states, True
            for frame, score, state in zip(frames, scores.tolist(), after, strict=True):
                frame.score, frame.ear.state = score, state.copy()  # not a view of the whole batch


def _stack(frames: list[bytes]) -> audio.Samples:
    return audio.decode(b"".join(frames)).reshape(len(frames), FRAME_SAMPLES)
