"""Takes our own voice out of what a caller's phone sends back.

An adaptive filter would need seconds to converge, and costs as much on a line with no echo. This
looks at a frame only if it is loud while we are speaking. It finds the stretch of our audio that
the last 128 ms most resemble, and fits a short filter to it. What is left over is the caller's.
"""

from collections import deque

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from adapters.speech import audio
from adapters.speech.audio import RATE, Samples

_WINDOW, _SPAN = 1024, 8192  # samples of theirs, and of ours to look for them in
_EARLY = 0.06  # seconds; the two clocks agree only so far. The rest of the span is the delay
_TAPS_BEFORE, _TAPS = 8, 32
_LEAST_LIKENESS = 0.3  # a correlation
_LOUDEST_ECHO = 0.3  # of the power that we sent: 5 dB down
_MOST_LEFT = 0.12  # of the echo's power. More than this is somebody speaking
_ABOVE_USUAL, _LEARNS = 4, 0.1  # so is this many times what the line's echo usually leaves
_FRAMES_TO_BE_SURE = 6  # that the line echoes, before any of the caller's own speech is altered
_FIRST_LOOKS, _THEN_EVERY = 3, 8  # frames of one sound, on a line that is not known to echo


class Echo:
    def __init__(self) -> None:
        self._played: deque[tuple[int, bytes]] = deque()  # each with its start, in samples
        self._ends_at = 0
        self._recent = audio.SILENCE * _WINDOW
        self._echoed_frames = self._unmatched_frames = 0
        self._usually_left = _MOST_LEFT

    def play(self, mulaw: bytes, now: float) -> None:
        start = max(self._ends_at, round(now * RATE))
        self._played.append((start, mulaw))
        self._ends_at = start + len(mulaw)
        while self._played[0][0] + len(self._played[0][1]) < now * RATE - 2 * _SPAN:
            self._played.popleft()

    def clear(self, now: float) -> None:
        end = self._ends_at = min(self._ends_at, round((now + _EARLY) * RATE))
        self._played = deque((at, sound[: end - at]) for at, sound in self._played if at < end)

    def remove_from(self, frame: bytes, heard_at: float, *, loud: bool, at_rest: bool) -> bytes:
        """Every frame must come through here, in order. A line is at rest between sounds."""
        self._recent = self._recent[len(frame) :] + frame
        end = round((heard_at + _EARLY) * RATE)
        self._unmatched_frames = 0 if at_rest else self._unmatched_frames + loud
        if not loud or self._ends_at < end - _SPAN or not self._is_worth_a_look:
            return frame
        theirs = audio.decode(self._recent)
        echo = _fit(audio.decode(self._ours(end - _SPAN)), theirs)
        if echo is None:
            return frame
        left = (theirs - echo)[-len(frame) :]
        share = _power(left) / max(_power(echo), _power(echo[-len(frame) :]), 1e-12)
        if share < _MOST_LEFT:
            self._echoed_frames, self._unmatched_frames = self._echoed_frames + 1, 0
            if self._is_only_echo(share):
                return audio.SILENCE * len(frame)
        return audio.encode(left) if self._echoed_frames >= _FRAMES_TO_BE_SURE else frame

    def _is_only_echo(self, share_left: float) -> bool:
        """The better the echo cancels, the fainter the voice that can be told from it."""
        times_usual = share_left / self._usually_left
        self._usually_left *= min(max(times_usual, 0.01), _ABOVE_USUAL) ** _LEARNS
        return times_usual < _ABOVE_USUAL

    @property
    def _is_worth_a_look(self) -> bool:
        """An echo shows as soon as it begins, and the search is the dearest thing in a call."""
        echoes, unmatched = self._echoed_frames >= _FRAMES_TO_BE_SURE, self._unmatched_frames
        return echoes or unmatched <= _FIRST_LOOKS or unmatched % _THEN_EVERY == 0

    def _ours(self, start: int) -> bytes:
        span = bytearray(audio.SILENCE * _SPAN)
        for at, sound in self._played:
            place = max(at - start, 0)
            part = sound[max(start - at, 0) :][: max(_SPAN - place, 0)]
            span[place : place + len(part)] = part
        return bytes(span)


def _fit(ours: Samples, theirs: Samples) -> Samples | None:
    """The part of their audio that is a quieter copy of some of ours, if there is one."""
    places = slice(_TAPS, _SPAN - _WINDOW - _TAPS)
    products = np.fft.irfft(np.fft.rfft(ours) * np.fft.rfft(theirs, _SPAN).conj())[places]
    running = np.cumsum(ours * ours, dtype=np.float64)
    energies, energy = (running[_WINDOW:] - running[:-_WINDOW])[places], float(theirs @ theirs)
    likeness = np.abs(products) / np.sqrt((energies + 1e-6) * (energy + 1e-6))
    likeness[products * products > _LOUDEST_ECHO * energies * energies] = 0
    best = int(likeness.argmax())
    if likeness[best] < _LEAST_LIKENESS:
        return None
    first = places.start + best + _TAPS_BEFORE - _TAPS + 1
    shifted = np.ascontiguousarray(sliding_window_view(ours[first:], _WINDOW)[:_TAPS])
    gram = shifted @ shifted.T + np.eye(_TAPS, dtype=np.float32) * np.float32(1e-3 * energies[best])
    return np.asarray(np.linalg.solve(gram, shifted @ theirs) @ shifted, np.float32)


def _power(samples: Samples) -> float:
    return float(samples @ samples) / len(samples)
