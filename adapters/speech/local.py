"""The offline engines, as the gateway sees them: Whisper and Piper, behind their workers."""

import os
from collections.abc import AsyncIterator, Mapping
from pathlib import Path

from adapters.speech.engines import AT_ONCE
from adapters.speech.workers import Workers
from personas.languages import packs

WORKERS_EACH = min(max((os.cpu_count() or 2) // 2, 1), 4)


class Whisper(Workers):
    def __init__(self, model: Path) -> None:
        prompts = {code: pack.phrases.recogniser_prompt for code, pack in packs().items()}
        setup = {"model": str(model), "prompts": prompts}
        super().__init__("adapters.speech.whisper_worker", setup, WORKERS_EACH)
        self.name = model.name

    async def recognise(
        self, audio: bytes, language: str, *, sure: bool, due: float = AT_ONCE
    ) -> str:
        answer, _ = await self.ask({"language": language, "sure": sure}, audio, due)
        return str(answer["text"])


class Piper(Workers):
    def __init__(self, voices: Mapping[str, Path]) -> None:
        """Each is under the language whose default it is, or else under its name."""
        self._voices = {name: str(model) for name, model in voices.items()}
        super().__init__("adapters.speech.piper_worker", self._voices, WORKERS_EACH)
        self.name = "piper " + ", ".join(model.stem for model in voices.values())

    def speaks(self, language: str) -> bool:
        return language in self._voices

    async def speak(
        self,
        sentence: str,
        language: str,
        *,
        voice: str | None = None,
        speed: float = 1,
        due: float = AT_ONCE,
    ) -> AsyncIterator[bytes]:
        _, audio = await self.ask(
            {"text": sentence, "voice": voice or language, "speed": speed}, b"", due
        )
        if audio:
            yield audio
