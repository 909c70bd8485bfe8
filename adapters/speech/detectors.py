"""Voice detection, for many calls in one batch."""

from pathlib import Path

import numpy as np

from adapters.runtime import onnx_session
from adapters.speech.audio import RATE, Samples, levels


class Silero:
    name = "silero"
    _CONTEXT, _HIDDEN = 32, 128
    state_size = _CONTEXT + 2 * _HIDDEN

    def __init__(self, model: Path) -> None:
        self._session = onnx_session(model)
        self._rate = np.array(RATE, np.int64)

    def score(self, frames: Samples, states: Samples) -> tuple[Samples, Samples]:
        context, hidden = states[:, : self._CONTEXT], states[:, self._CONTEXT :]
        inputs = {
            "input": np.hstack([context, frames]),
            "state": np.stack(np.hsplit(hidden, 2)),
            "sr": self._rate,
        }
        chances, hidden = self._session.run(None, inputs)
        return chances[:, 0], np.hstack([frames[:, -self._CONTEXT :], *hidden])


class Loudness:
    """For use with speech servers where no model is installed. It takes any noise for speech."""

    name = "loudness"
    state_size = 1  # the line's noise floor, in dB above _QUIET_LINE_DB
    _QUIET_LINE_DB = -58
    _SPEECH_ABOVE_FLOOR_DB = 12
    _FLOOR_RISE_DB = 0.05  # a frame

    def score(self, frames: Samples, states: Samples) -> tuple[Samples, Samples]:
        level = levels(frames) - self._QUIET_LINE_DB
        floor = np.clip(level, 0, states[:, 0] + self._FLOOR_RISE_DB)
        return (level > floor + self._SPEECH_ABOVE_FLOOR_DB).astype(np.float32), floor[:, None]
