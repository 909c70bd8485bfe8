"""Chooses and starts the speech engines: a server where one is set, or else the local ones."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import aiohttp

from adapters.downloads import Models, voice_extra_installed
from adapters.speech.detectors import Loudness, Silero
from adapters.speech.engines import Detector, Recogniser, Voice
from adapters.speech.local import Piper, Whisper
from adapters.speech.remote import RemoteRecogniser, RemoteVoice, Server
from gateway.background import Background
from gateway.conversation.ears import Ears
from gateway.settings import EngineSettings, Settings

log = logging.getLogger(__name__)

NO_SPEECH = (
    'Calls need speech engines. Install the voice extra (pip install ".[voice]"), '
    "or set KINLINE_STT__URL and KINLINE_TTS__URL."
)

_WHISPER = "base"  # the largest that keeps up with a few calls on two cores
_PIPER_VOICES = {"en": "en_US-ljspeech-medium"}


@dataclass(frozen=True)
class Speech:
    ears: Ears
    recogniser: Recogniser
    voice: Voice
    description: str


@dataclass(frozen=True)
class LocalModels:
    silero: Path | None = None
    whisper: Path | None = None
    piper: dict[str, Path] | None = None


def fetch_models(settings: Settings) -> LocalModels:
    """Download whichever models these settings need and the folder lacks. This blocks."""
    if not voice_extra_installed():
        return LocalModels()
    models, voices = Models(settings.models_dir, log.info), _PIPER_VOICES | settings.tts.voices
    return LocalModels(
        models.silero(),
        None if settings.stt.url else models.whisper(settings.stt.model or _WHISPER),
        None if settings.tts.url else {code: models.piper(name) for code, name in voices.items()},
    )


@asynccontextmanager
async def open_speech(
    settings: Settings, http: aiohttp.ClientSession
) -> AsyncIterator[Speech | None]:
    local = await asyncio.to_thread(fetch_models, settings)
    if not ((local.whisper or settings.stt.url) and (local.piper or settings.tts.url)):
        log.warning(NO_SPEECH)
        yield None
        return
    async with AsyncExitStack() as stack:
        detector: Detector = (
            await asyncio.to_thread(Silero, local.silero) if local.silero else Loudness()
        )
        recogniser: Recogniser = (
            await stack.enter_async_context(Whisper(local.whisper))
            if local.whisper
            else RemoteRecogniser(_server(settings.stt, http))
        )
        voice: Voice = (
            await stack.enter_async_context(Piper(local.piper))
            if local.piper
            else RemoteVoice(_server(settings.tts, http), settings.tts.voices)
        )
        ears, background = Ears(detector), Background()
        stack.push_async_callback(background.stop)
        background.repeat(ears.run, 0.1)
        yield Speech(ears, recogniser, voice, f"{detector.name}, {recogniser.name}, {voice.name}")


def _server(engine: EngineSettings, http: aiohttp.ClientSession) -> Server:
    assert engine.url
    return Server(http, engine.url, engine.model, engine.key)
