import asyncio
import gc
import logging
import os
import subprocess
import sys
from contextlib import AsyncExitStack
from functools import cache

import numpy as np
import pytest
from hypothesis import settings as hypothesis

from adapters.downloads import Models
from adapters.speech import audio, detectors
from adapters.telephony.twilio.simulator import SimulatedTwilio
from gateway.server import serving
from gateway.settings import Settings
from memory.people import People
from memory.store import Store
from tests.support.clock import Clock
from tests.support.model_server import ModelServer
from tests.support.processes import Commands
from tests.support.running import KEY, MAY, RealRedis, Running
from tests.support.speech_server import SpeechServer
from tests.support.supplies import fetch_supplies
from tests.support.telnyx import SimulatedTelnyx
from tests.support.telnyx_sdk import check_traffic

hypothesis.register_profile("repeatable", derandomize=True, deadline=None, database=None)
hypothesis.load_profile("repeatable")


def pytest_sessionstart():
    """Fetch everything first, so that no test's time limit covers a download."""
    fetch_supplies()


def pytest_collection_modifyitems(items):
    """The longest go first, so that the run does not end with one worker busy and the rest idle."""
    items.sort(key=lambda item: not item.get_closest_marker("timeout"))


@pytest.fixture(autouse=True, scope="session")
def quick_starts():
    """A thousand gateways start in these tests, and each would pay for both of these again."""
    gc.freeze()
    detectors.onnx_session = cache(detectors.onnx_session)


@pytest.fixture(autouse=True)
def no_hidden_failures(caplog):
    """A background task that fails is only logged, so a test would not otherwise notice."""
    yield
    records = caplog.get_records("call") + caplog.get_records("teardown")
    crashes = [r for r in records if r.exc_info and r.levelno >= logging.ERROR]
    assert not [r for r in crashes if "on purpose" not in str(r.exc_info[1])], caplog.text


@pytest.fixture(autouse=True)
def patient_with_the_store(request, monkeypatch):
    """A busy machine can outlast the store's deadlines, which few tests mean to try."""
    if not request.node.get_closest_marker("store_hangs"):
        monkeypatch.setattr("memory.store.timeout", lambda s: asyncio.timeout(s and max(s, 15)))


@pytest.fixture
def clean_environment(monkeypatch):
    for name in [name for name in os.environ if name.startswith("KINLINE_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def redis(tmp_path):
    server = RealRedis(tmp_path / "redis")
    server.join()
    yield server
    server.leave()


@pytest.fixture
async def store(redis):
    store = Store(redis.url)
    yield store
    await store.close()


@pytest.fixture
def people(store):
    return People(store)


@pytest.fixture
async def carrier():
    async with SimulatedTwilio() as simulated:
        yield simulated


@pytest.fixture
async def telnyx():
    async with SimulatedTelnyx() as simulated:
        yield simulated
    check_traffic(simulated)


@pytest.fixture
async def speech():
    async with SpeechServer() as server:
        yield server


@pytest.fixture
async def model():
    async with ModelServer() as server:
        yield server


@pytest.fixture
async def start(redis, carrier, speech, tmp_path):
    """Starts a gateway in this process. Several share one store, as replicas do."""
    async with AsyncExitStack() as stack:

        async def start(own_bot=None, /, **changes):
            settings = {
                "data_dir": tmp_path / "data",
                "port": 0,
                "api_key": KEY,
                "redis_url": redis.url,
                "pause_ms": 500,
                "encoder": False,
                "twilio": carrier.settings,
                "stt": {"url": speech.url},
                "tts": {"url": speech.url},
            }
            server = await stack.enter_async_context(
                serving(Settings(**settings | changes), own_bot)
            )
            return Running(server.url, server.gateway)

        yield start


@pytest.fixture
async def kinline(start):
    return await start()


@pytest.fixture
def clock():
    """The whole process's. It starts at 08:55 in New York, and runs on."""
    with Clock() as clock:
        clock.set("08:55")
        yield clock


@pytest.fixture
async def commands(tmp_path):
    commands = Commands(tmp_path)
    yield commands
    await commands.stop_all()


@pytest.fixture
def ring(carrier):
    async def ring(kinline, number=MAY, *, hear_greeting=True):
        call = carrier.call_in(number, kinline.url)
        await call.answer()
        await (call.listen(0.2) if hear_greeting else call.until(lambda: call.received))
        return call

    return ring


@pytest.fixture
def say(speech, spoken):
    async def say(call, words, clip="sentence"):
        speech.transcripts.append(words)
        await call.say(spoken[clip])

    return say


@pytest.fixture
def say_slowly(speech, spoken):
    """The pauses are in the sound itself, so that a busy machine cannot alter them."""

    async def say_slowly(call, fragments, pause_seconds, clip="word"):
        speech.transcripts.extend(fragments)
        pause = audio.SILENCE * round(pause_seconds * audio.RATE)
        await call.say(pause.join([spoken[clip]] * len(fragments)))

    return say_slowly


@pytest.fixture
def only_hanging_up_ends_a_fragment(monkeypatch):
    monkeypatch.setattr("gateway.conversation.turn_taking.TurnTaker._short_pause_frames", 10**6)


@pytest.fixture(scope="session")
def spoken(pytestconfig):
    """Real speech as telephone audio, with no silence at either end."""
    lines = {"sentence": "I was in my own room all morning", "word": "No"}

    model = Models(Settings().models_dir, print).piper("en_US-ljspeech-medium")

    def record(line):
        command = [sys.executable, "-m", "tests.support.recite", model, line]
        return subprocess.check_output(command, cwd=pytestconfig.rootpath, timeout=100)

    def trim(clip):
        loud = np.flatnonzero(np.abs(audio.decode(clip)) > 0.05)
        return clip[loud[0] : loud[-1]]

    return {name: trim(record(line)) for name, line in lines.items()}
