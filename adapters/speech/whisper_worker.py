"""Whisper on CTranslate2, in a worker process."""

import math
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
from tokenizers import Tokenizer

from adapters.speech import audio
from adapters.speech.audio import Samples
from adapters.speech.workers import Message, serve

_RATE = 16_000
_FFT, _HOP = 400, 160
# Whisper was trained on 30 s windows. Ten cost a third as much; with fewer it repeats itself.
_SHORTEST_WINDOW_SECONDS, _LONGEST_WINDOW_SECONDS = 10, 30
_NOISE_ABOVE = 0.6  # it invents words for noise, but knows that it is doing so
_OVERRULES_A_GUESS, _OVERRULES_THE_RECORD = 0.8, 0.98
_TOKENS_A_SECOND = 10


class _Model:
    def __init__(self, setup: dict[str, Any]) -> None:
        folder = Path(setup["model"])
        self._model = ctranslate2.models.Whisper(str(folder), compute_type="int8", intra_threads=1)
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._prompts: dict[str, str] = setup["prompts"]
        self._filters = _mel_filters(self._model.n_mels)

    def __call__(self, request: dict[str, Any], clip: bytes) -> Message:
        seconds = len(clip) / audio.RATE
        encoded = self._model.encode(ctranslate2.StorageView.from_array(self._features(clip)))
        prompt = self._prompt(self._language(encoded, request["language"], request["sure"]))
        (result,) = self._model.generate(
            encoded,
            [prompt],
            beam_size=4,  # the encoder dominates, so this costs only a tenth more than 1
            # CTranslate2 generates at most half of max_length.
            max_length=2 * (len(prompt) + 10 + int(seconds * _TOKENS_A_SECOND)),
            return_no_speech_prob=True,
        )
        noise = result.no_speech_prob > _NOISE_ABOVE
        return {
            "text": "" if noise else self._tokenizer.decode(result.sequences_ids[0]).strip()
        }, b""

    def _features(self, clip: bytes) -> Samples:
        speech = audio.resample(audio.decode(clip), audio.RATE, _RATE)
        seconds = max(_SHORTEST_WINDOW_SECONDS, math.ceil(len(speech) / _RATE) + 2)
        window = np.zeros(min(seconds, _LONGEST_WINDOW_SECONDS) * _RATE, np.float32)
        window[: len(speech)] = speech[: len(window)]
        padded = np.pad(window, _FFT // 2, "reflect")
        frames = np.lib.stride_tricks.sliding_window_view(padded, _FFT)[:-1:_HOP]
        power = np.abs(np.fft.rfft(frames * np.hanning(_FFT + 1)[:-1])) ** 2
        levels = np.log10(np.maximum(power @ self._filters, 1e-10)).T
        scaled = levels.clip(min=levels.max() - 8) / 4 + 1
        return np.ascontiguousarray(scaled[None], np.float32)

    def _language(self, encoded: Any, expected: str, sure: bool) -> str:
        """A short clip says little, but in a crisis people go back to their first language."""
        if self._model.is_multilingual:
            needed = _OVERRULES_THE_RECORD if sure else _OVERRULES_A_GUESS
            chances = dict(self._model.detect_language(encoded)[0])
            total = sum(chances[f"<|{language}|>"] for language in self._prompts)
            for language in self._prompts:
                if chances[f"<|{language}|>"] > needed * total:
                    return language
        return expected

    def _prompt(self, language: str) -> list[int]:
        task = f"<|{language}|><|transcribe|>" if self._model.is_multilingual else ""
        earlier = f"<|startofprev|>{self._prompts[language]}" if self._prompts[language] else ""
        text = f"{earlier}<|startoftranscript|>{task}<|notimestamps|>"
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)


def _mel_filters(bands: int) -> Samples:
    """Triangles of equal area on Slaney's scale, which is linear to 1 kHz and logarithmic above."""
    knee_hz, knee_mel, log_step = 1000, 15, math.log(6.4) / 27
    mels = np.linspace(0, knee_mel + math.log(_RATE / 2 / knee_hz) / log_step, bands + 2)
    above = knee_hz * np.exp((mels - knee_mel) * log_step)
    edges = np.where(mels < knee_mel, mels * knee_hz / knee_mel, above)
    bins = np.fft.rfftfreq(_FFT, 1 / _RATE)
    triangles = [
        np.interp(bins, edges[band : band + 3], [0, 2 / (edges[band + 2] - edges[band]), 0])
        for band in range(bands)
    ]
    return np.array(triangles, np.float32).T


if __name__ == "__main__":
    serve(_Model)
