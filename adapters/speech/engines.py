"""What the gateway needs from speech engines. They raise SpeechFailed; it sets the deadlines."""

from collections.abc import AsyncIterator
from typing import Protocol

from adapters.speech.audio import Samples

FRAME_SAMPLES = 256  # 32 ms
# `due` is when a result is needed, on the monotonic clock. A queue serves the earliest first.
AT_ONCE = 0.0


class Detector(Protocol):
    name: str
    state_size: int

    def score(self, frames: Samples, states: Samples) -> tuple[Samples, Samples]:
        """For one frame from each of many calls: the chance that it is speech, and the new state.

        A call's state starts as zeros. This blocks, so it is run in a thread.
        """
        ...


class Recogniser(Protocol):
    name: str

    async def recognise(
        self, audio: bytes, language: str, *, sure: bool, due: float = AT_ONCE
    ) -> str:
        """The words in the audio, if any. Unless we are `sure`, the language is a guess."""
        ...


class Voice(Protocol):
    name: str

    def speaks(self, language: str) -> bool: ...

    def speak(
        self,
        sentence: str,
        language: str,
        *,
        voice: str | None = None,
        speed: float = 1,
        due: float = AT_ONCE,
    ) -> AsyncIterator[bytes]:
        """Telephone audio, in pieces that are never empty. Each language has a default voice."""
        ...
