import asyncio

import numpy as np
import pytest

from adapters.downloads import Models
from adapters.speech import audio
from adapters.speech.local import Piper, Whisper
from gateway.settings import Settings
from gateway.speech import fetch_models
from memory.errors import SetupNeeded


@pytest.fixture
async def whisper(monkeypatch):
    monkeypatch.setattr("adapters.speech.local.WORKERS_EACH", 1)
    async with Whisper(fetch_models(Settings()).whisper) as recogniser:
        yield recogniser


async def test_whisper_invents_no_words_for_hiss(whisper):
    hiss = np.random.default_rng(1).normal(0, 0.02, 16_000).astype(np.float32)
    assert await whisper.recognise(audio.encode(hiss), "en", sure=True) == ""


async def test_a_worker_that_is_killed_is_replaced(whisper, spoken):
    process = whisper._all[0]._process
    process.kill()
    await process.wait()
    assert "morning" in await whisper.recognise(spoken["sentence"], "en", sure=True)


async def test_an_abandoned_request_does_not_answer_the_next_one(whisper, spoken):
    abandoned = asyncio.create_task(whisper.recognise(audio.SILENCE * 8000, "en", sure=True))
    await asyncio.sleep(0.05)
    abandoned.cancel()
    assert "morning" in await whisper.recognise(spoken["sentence"], "en", sure=True)


async def test_an_emergency_number_is_spoken_digit_by_digit():
    async with Piper(fetch_models(Settings()).piper) as voice:
        lengths = [
            len(await anext(voice.speak(f"Call {number}.".lower(), "en")))
            for number in ("77777", "seven seven seven seven seven")
        ]
    assert lengths[0] < 1.3 * lengths[1]  # "seventy-seven thousand..." takes half as long again


def test_a_model_that_does_not_exist_is_explained(tmp_path):
    with pytest.raises(SetupNeeded, match="Whisper size such as base"):
        Models(tmp_path, print).whisper("../elsewhere")
    with pytest.raises(SetupNeeded, match="no Piper voice"):
        Models(tmp_path, print).piper("alloy")
