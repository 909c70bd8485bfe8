"""Whose turn it is, from speech probabilities alone. Time is counted in frames.

A short pause ends a fragment, which is recognised and screened at once. A long one ends the turn.
"""

from collections import deque
from dataclasses import dataclass, field
from time import monotonic

from adapters.speech.audio import RATE
from adapters.speech.engines import FRAME_SAMPLES

_FRAME_MS = 1000 * FRAME_SAMPLES // RATE
_STARTS_ABOVE, _GOES_ON_ABOVE = 0.4, 0.3
_FRAMES_TO_START = 2  # a short "no" has only four
_LEAD_IN_FRAMES = 320 // _FRAME_MS  # speech begins before the detector is sure of it
SHORT_PAUSE_MS, _SHORTEST_PAUSE_MS = 416, 192
_TO_PREPARE_MS = 608  # a reply. A wait that would not leave this long has its fragments cut sooner
_CUT_AT_A_BREATH_FRAMES, _CUT_ANYWHERE_FRAMES = 8000 // _FRAME_MS, 15_000 // _FRAME_MS


@dataclass(frozen=True)
class SpeechStarted:
    quiet_ms: int  # before it


@dataclass(frozen=True)
class Fragment:
    audio: bytes = b""
    text: str = ""  # if the carrier has recognised it


@dataclass(frozen=True)
class TurnEnded:
    waited_ms: int
    at: float = field(default_factory=monotonic, compare=False)


Event = SpeechStarted | Fragment | TurnEnded


class TurnTaker:
    def __init__(self, pause_ms: int = 0) -> None:
        self.pause_ms = pause_ms
        self._lead_in: deque[bytes] = deque(maxlen=_LEAD_IN_FRAMES)
        self._fragment: list[bytes] = []
        self._fragment_has_speech = False
        self._voiced_frames = self._quiet_frames = 0
        self.speaking = False
        self.in_turn = self._closed = False

    @property
    def _pause_frames(self) -> int:
        return round(self.pause_ms / _FRAME_MS)

    @property
    def _short_pause_frames(self) -> int:
        ms = min(max(self.pause_ms - _TO_PREPARE_MS, _SHORTEST_PAUSE_MS), SHORT_PAUSE_MS)
        return min(ms // _FRAME_MS, self._pause_frames)

    def push(self, frame: bytes, probability: float) -> list[Event]:
        return self._go_on(frame, probability) if self.speaking else self._wait(frame, probability)

    def flush(self) -> list[Event]:
        """The line has dropped. Whatever was being said is the last fragment."""
        if not self.speaking and self._voiced_frames:
            self._fragment, self._fragment_has_speech = list(self._lead_in), True
        self.speaking = self.in_turn = False
        self._closed = True
        return self._cut()

    def reopen(self) -> None:
        self.in_turn = not self._closed

    def _wait(self, frame: bytes, probability: float) -> list[Event]:
        self._lead_in.append(frame)
        self._voiced_frames = self._voiced_frames + 1 if probability > _STARTS_ABOVE else 0
        self._quiet_frames += 1
        if self._voiced_frames >= _FRAMES_TO_START:
            self._fragment, self._fragment_has_speech = list(self._lead_in), True
            self._lead_in.clear()
            quiet_ms = (self._quiet_frames - self._voiced_frames) * _FRAME_MS
            self._voiced_frames = self._quiet_frames = 0
            self.speaking = self.in_turn = True
            return [SpeechStarted(quiet_ms)]
        return [] if self._voiced_frames else self._end_turn_if_due()

    def _go_on(self, frame: bytes, probability: float) -> list[Event]:
        self._fragment.append(frame)
        voiced = probability > _GOES_ON_ABOVE
        self._fragment_has_speech |= voiced
        self._quiet_frames = 0 if voiced else self._quiet_frames + 1
        if self._quiet_frames and self._quiet_frames >= self._short_pause_frames:
            self.speaking = False
            return self._cut() + self._end_turn_if_due()
        longest = _CUT_AT_A_BREATH_FRAMES if self._quiet_frames > 1 else _CUT_ANYWHERE_FRAMES
        return self._cut() if len(self._fragment) >= longest else []

    def _cut(self) -> list[Event]:
        audio, has_speech = b"".join(self._fragment), self._fragment_has_speech
        self._fragment, self._fragment_has_speech = [], False
        return [Fragment(audio)] if has_speech else []

    def _end_turn_if_due(self) -> list[Event]:
        if self.in_turn and self._quiet_frames >= self._pause_frames:
            self.in_turn = False
            return [TurnEnded(self.pause_ms)]
        return []
