"""Chooses and starts the speech engines: a server where one is set, or else the local ones."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import aiohttp

from adapters.downloads import Models, voice_extra_installed
from adapters.speech.detectors import Loudness, Silero
from adapters.speech.engines import Detector, Recogniser, Voice
from adapters.speech.local import Piper, Whisper
from adapters.speech.remote import RemoteRecogniser, RemoteVoice, Server
from gateway.background import Background
from gateway.cast import Cast
from gateway.conversation.ears import Ears
from gateway.settings import EngineSettings, Settings
from memory.errors import SpeechFailed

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


def fetch_models(settings: Settings, models: Models | None = None) -> LocalModels:
    """Download whichever models these settings need and the folder lacks. This blocks."""
    if not voice_extra_installed():
        return LocalModels()
    models = models or Models(settings.models_dir, log.info)
    voices = _PIPER_VOICES | settings.tts.voices
    for persona in Cast(settings).personas.values():
        voices |= {name: name for name in persona.voice.values()}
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


class SpeechOnDemand:
    """With no carrier, the engines are loaded only once somebody tries a call in a browser."""

    def __init__(
        self, settings: Settings, http: aiohttp.ClientSession, ready: Speech | None
    ) -> None:
        self._settings, self._http, self._speech = settings, http, ready
        self._engines, self._tasks = AsyncExitStack(), Background()
        self._loading: asyncio.Task[None] | None = None

    async def get(self) -> Speech:
        if self._speech is None:
            if self._loading is None or self._loading.done():
                engines = open_speech(self._settings, self._http)
                self._loading = self._tasks.start(self._keep(engines))
            await asyncio.shield(self._loading)
        if self._speech is None:
            raise SpeechFailed(NO_SPEECH)
        return self._speech

    async def close(self) -> None:
        await self._tasks.stop()
        await self._engines.aclose()

    async def _keep(self, engines: AbstractAsyncContextManager[Speech | None]) -> None:
        self._speech = await self._engines.enter_async_context(engines)


def _server(engine: EngineSettings, http: aiohttp.ClientSession) -> Server:
    assert engine.url
    return Server(http, engine.url, engine.model, engine.key)
