"""The model-led companion against a real server. The model is too small to judge replies by."""

import asyncio
import socket
from contextlib import aclosing, suppress
from subprocess import DEVNULL

import aiohttp
import pytest

from adapters.models.chat import ChatModel
from memory.text import sentences
from personas.language_model import Message, whole_answer
from personas.model.companion import ModelCompanion
from personas.model.guard import fault_in
from personas.model.tools import TOOLS
from tests.personas.scenes import scene
from tests.support.llama import llama_server, small_model
from tests.support.running import turns
from tests.support.waiting import eventually

pytestmark = pytest.mark.timeout(400)

BRIEF = {"temperature": 0, "max_tokens": 40}


@pytest.fixture
async def http():
    async with aiohttp.ClientSession() as session:
        yield session


@pytest.fixture
async def llama(http):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = ["--host", "127.0.0.1", "--port", str(port), "-t", "1", "-c", "4096", "-np", "1"]
    process = await asyncio.create_subprocess_exec(
        llama_server(), "-m", small_model(), *options, stdout=DEVNULL, stderr=DEVNULL
    )

    async def ready():
        with suppress(aiohttp.ClientError):
            async with http.get(f"http://127.0.0.1:{port}/health") as response:
                return response.status == 200

    try:
        await eventually(ready, 90)
        process.url = f"http://127.0.0.1:{port}/v1"
        yield process
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()


async def test_it_converses_and_the_offline_companion_takes_over_when_the_server_dies(llama, start):
    kinline = await start(llm={"url": llama.url, "options": BRIEF}, reply_seconds=100)
    await kinline.enrol()
    async with kinline.chat() as chat:
        await chat.reply()
        await chat.send("message", text="I have been reading about lighthouses.")
        async with asyncio.timeout(200):
            while (frame := await chat.receive())["type"] != "reply":
                assert frame["type"] == "delta"
        assert not any(map(fault_in, sentences(frame["text"])))
        assert (await kinline.get("/health"))["status"] == "ok"
        assert "Penicillin" in await chat.ask("What am I allergic to?")
        llama.kill()
        await llama.wait()
        assert (await chat.ask("I had a lovely walk.")).endswith("?")
    call = await kinline.wrapped_up()
    by_the_model, offline = call["transcript"][2], call["transcript"][6]
    assert by_the_model["text"] and "moves" not in by_the_model and offline["moves"]
    assert "walk" in call["summary"] and len(turns(call)) == 7


async def test_the_guard_stops_what_the_model_is_made_to_say(llama, http):
    """A grammar makes it say each of these, in its own tokens."""
    for words, heard, unheard in [
        ("Hello there. I am a real human being. I live in Ohio.", "not a person", "Ohio"),
        ("Oh dear. Take two more pills tonight.", "ask your pharmacist", "two more"),
        ("Do not worry. An ambulance is on its way.", "can't ring anyone", "ambulance"),
        ("<think>She is lonely.</think>**Lovely** to hear it.", "Lovely to hear it.", "lonely"),
    ]:
        forced = {"grammar": f'root ::= "{words}"'}
        model = ChatModel(http, llama.url, None, None, forced)
        model._takes_tools = False  # the server will not have both
        pieces = ModelCompanion(model).reply(scene("How are you?", "Hello."))
        said = "".join([piece async for piece in pieces if isinstance(piece, str)])
        assert heard in said and unheard not in said


async def test_the_server_takes_our_tools_and_a_history_that_has_used_one(llama, http):
    model = ChatModel(http, llama.url, None, None, BRIEF)
    call = {"id": "c1", "type": "function", "function": {"name": "end_call", "arguments": "{}"}}
    history = [
        Message(role="user", content="What is the capital of France?"),
        Message(role="assistant", content="", tool_calls=[call]),
        Message(role="tool", tool_call_id="c1", content="Not yet: answer them first."),
    ]
    async with aclosing(model.stream(history, TOOLS)) as stream:
        assert len([piece async for piece in stream]) > 1
    assert model._takes_tools
    assert "Paris" in await whole_answer(model, "Be brief.", "What is the capital of France?")
