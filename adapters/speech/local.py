"""The offline engines, as the gateway sees them: Whisper and Piper, behind their workers."""

import os
from collections.abc import AsyncIterator, Mapping
from pathlib import Path

from adapters.speech.workers import Workers
from personas.languages import packs

_WORKERS_EACH = min(max((os.cpu_count() or 2) // 2, 1), 4)


class Whisper(Workers):
    def __init__(self, model: Path) -> None:
        prompts = {code: pack.phrases.recogniser_prompt for code, pack in packs().items()}
        setup = {"model": str(model), "prompts": prompts}
        super().__init__("adapters.speech.whisper_worker", setup, _WORKERS_EACH)
        self.name = model.name

    async def recognise(self, audio: bytes, language: str, *, sure: bool) -> str:
        answer, _ = await self.ask({"language": language, "sure": sure}, audio)
        return str(answer["text"])


class Piper(Workers):
    def __init__(self, voices: Mapping[str, Path]) -> None:
        self._voices = {language: str(model) for language, model in voices.items()}
        super().__init__("adapters.speech.piper_worker", self._voices, _WORKERS_EACH)
        self.name = "piper " + ", ".join(model.stem for model in voices.values())

    def speaks(self, language: str) -> bool:
        return language in self._voices

    async def speak(self, sentence: str, language: str) -> AsyncIterator[bytes]:
        _, audio = await self.ask({"text": sentence, "language": language})
        if audio:
            yield audio
