"""What is made at first use and kept in the user's cache: callers' speech, and Pipecat."""

import asyncio
import hashlib
import subprocess
import sys
from base64 import b64encode
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import platformdirs

from adapters.speech import audio
from adapters.speech.local import Piper
from gateway.settings import Settings
from gateway.speech import fetch_models

CACHE = platformdirs.user_cache_path("kinline") / "benchmarks"
PIPECAT_VERSION = "1.15.0"
FRAME_SECONDS = 0.02

_PIPECAT_NEEDS = [
    f"pipecat-ai[openai,silero,websocket]=={PIPECAT_VERSION}",
    "uvicorn==0.58.0",
    "uvloop==0.24.0",
]
_SENTENCES = [
    "I had a cup of tea in the garden.",
    "We walked to the market this morning.",
    "My neighbour brought me some flowers.",
    "I have been reading a lovely book.",
]
_FRAME = round(audio.RATE * FRAME_SECONDS)
_SPEECH_DBFS, _AUDIBLE_DBFS, _NOISE_DBFS = -20, -40, -60
_SETUP_SECONDS = 900


@dataclass(frozen=True)
class Utterance:
    text: str
    frames: list[bytes]  # in base64. The speech ends with the last one


def line_noise() -> list[bytes]:
    return _over_a_line(np.zeros(5 * audio.RATE, np.float32))


async def utterances() -> list[Utterance]:
    """Piper never says a thing the same way twice, so the cache also keeps runs comparable."""
    files = {text: _cached("speech", text).with_suffix(".ulaw") for text in _SENTENCES}
    if not all(file.exists() for file in files.values()):
        models = await asyncio.to_thread(fetch_models, Settings())
        async with asyncio.timeout(_SETUP_SECONDS), Piper(models.piper or {}) as voice:
            for text, file in files.items():
                file.write_bytes(await anext(voice.speak(text, "en")))
    return [
        Utterance(text, _over_a_line(_trimmed(audio.decode(file.read_bytes()))))
        for text, file in files.items()
    ]


def pipecat_python() -> Path:
    folder = _cached("pipecat", f"{sys.version} {_PIPECAT_NEEDS}")
    python, complete = folder / "bin" / "python", folder / "complete"
    if not complete.exists():
        print(f"Installing Pipecat {PIPECAT_VERSION} in {folder} (once)", flush=True)
        for step in (
            [sys.executable, "-m", "venv", "--clear", str(folder)],
            [str(python), "-m", "pip", "install", "--quiet", *_PIPECAT_NEEDS],
        ):
            subprocess.run(step, check=True, timeout=_SETUP_SECONDS)
        complete.touch()
    return python


def _cached(kind: str, recipe: str) -> Path:
    CACHE.mkdir(parents=True, exist_ok=True)
    return CACHE / f"{kind}-{hashlib.sha256(recipe.encode()).hexdigest()[:8]}"


def _trimmed(speech: audio.Samples) -> audio.Samples:
    """At a telephone's level, from its first audible sample to its last."""
    speech = speech * (10 ** (_SPEECH_DBFS / 20) / speech.std())
    audible = np.flatnonzero(np.abs(speech) > 10 ** (_AUDIBLE_DBFS / 20))
    speech = speech[audible[0] : audible[-1] + 1]
    return np.pad(speech, (-len(speech) % _FRAME, 0))


def _over_a_line(sound: audio.Samples) -> list[bytes]:
    noise = np.random.default_rng(0).normal(0, 10 ** (_NOISE_DBFS / 20), len(sound))
    mulaw = audio.encode((sound + noise).astype(np.float32))
    return [b64encode(mulaw[at : at + _FRAME]) for at in range(0, len(mulaw), _FRAME)]
