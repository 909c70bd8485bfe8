"""Piper, in a worker process. It is GPL-3.0, and no other module imports it."""

import json
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from adapters.runtime import onnx_session
from adapters.speech import audio
from adapters.speech.workers import Message, serve

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # importing Piper imports onnxruntime

from piper import PiperConfig, PiperVoice, SynthesisConfig

# Unhurried, with headroom for resampling. At Piper's usual randomness it slurs a word now and then.
_LENGTH = 1.1
_STYLE = SynthesisConfig(volume=0.7, noise_scale=0.33, noise_w_scale=0.33)
_BREATH = audio.SILENCE * (audio.RATE // 5)


class _Voices:
    def __init__(self, models: dict[str, Any]) -> None:
        self._voices = {
            name: PiperVoice(
                session=onnx_session(Path(model)),
                config=PiperConfig.from_dict(json.loads(Path(f"{model}.json").read_bytes())),
            )
            for name, model in models.items()
        }

    def __call__(self, request: dict[str, Any], _: bytes) -> Message:
        style = replace(_STYLE, length_scale=_LENGTH / request["speed"])
        parts = self._voices[request["voice"]].synthesize(_readable(request["text"]), style)
        spoken = (audio.resample(p.audio_float_array, p.sample_rate, audio.RATE) for p in parts)
        return {}, b"".join(audio.encode(samples) + _BREATH for samples in spoken)


def _readable(text: str) -> str:
    text = re.sub(r"[\[\]\x00]", " ", text)  # Piper takes [[...]] for raw phonemes
    # A number to ring is read digit by digit, never as "nine hundred eleven".
    return re.sub(r"(?<=call )\d[\d ]*\d|(?<=拨打)\d[\d ]*\d", lambda n: " ".join(n[0]), text)


if __name__ == "__main__":
    serve(_Voices)
