"""Speech by any server with OpenAI's audio routes."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

import aiohttp

from adapters.asking import failure_of
from adapters.speech import audio
from adapters.speech.engines import AT_ONCE
from memory.errors import SpeechFailed

_PCM_RATE = 24_000


@dataclass(frozen=True)
class Server:
    http: aiohttp.ClientSession
    url: str
    model: str | None
    api_key: str | None = field(repr=False)

    @property
    def name(self) -> str:
        return f"server ({self.model or 'its default model'})"

    @asynccontextmanager
    async def post(self, route: str, **body: Any) -> AsyncIterator[aiohttp.ClientResponse]:
        headers = {"Authorization": f"Bearer {self.api_key}"} if self.api_key else {}
        try:
            async with self.http.post(f"{self.url}/{route}", headers=headers, **body) as response:
                if response.status != 200:
                    raise SpeechFailed(
                        f"The speech server answered {route} with {response.status}."
                    )
                yield response
        except aiohttp.ClientError as error:
            raise SpeechFailed(
                f"The speech server failed at {route}: {failure_of(error)}"
            ) from error


class RemoteRecogniser:
    def __init__(self, server: Server) -> None:
        self._server = server
        self.name = server.name

    async def recognise(
        self, clip: bytes, language: str, *, sure: bool, due: float = AT_ONCE
    ) -> str:
        form = aiohttp.FormData({"response_format": "json"})
        if self._server.model:
            form.add_field("model", self._server.model)
        if sure:
            form.add_field("language", language)
        wav = audio.to_wav(audio.decode(clip))
        form.add_field("file", wav, filename="speech.wav", content_type="audio/wav")
        async with self._server.post("audio/transcriptions", data=form) as response:
            try:
                text: str = (await response.json(content_type=None))["text"].strip()
            except (ValueError, LookupError, TypeError, AttributeError) as error:
                raise SpeechFailed("The speech server's answer has no text.") from error
        return text.encode(errors="replace").decode()


class RemoteVoice:
    def __init__(self, server: Server, voices: Mapping[str, str]) -> None:
        self._server, self._voices = server, voices
        self.name = server.name

    def speaks(self, language: str) -> bool:
        return True

    async def speak(
        self,
        sentence: str,
        language: str,
        *,
        voice: str | None = None,
        speed: float = 1,
        due: float = AT_ONCE,
    ) -> AsyncIterator[bytes]:
        voice = voice or self._voices.get(language, "alloy")
        request = {"input": sentence, "voice": voice, "speed": speed, "response_format": "pcm"}
        if self._server.model:
            request["model"] = self._server.model
        downsampler = audio.Downsampler(_PCM_RATE)
        async with self._server.post("audio/speech", json=request) as response:
            async for pcm in response.content.iter_any():
                if converted := downsampler.convert(pcm):
                    yield converted
        if converted := downsampler.convert(b"", last=True):
            yield converted
