import asyncio
import sys
from contextlib import suppress
from pathlib import Path

import aiohttp
import pytest
from aiohttp import web

from personas.bot import Transfer
from tests.support.bots import ScriptedBot
from tests.support.loopback import Loopback
from tests.support.running import Running
from tests.support.topologies import free_port
from tests.support.waiting import eventually

EXAMPLES = Path(__file__).parents[2] / "examples"
NDJSON = "application/x-ndjson"


class BotServer(Loopback):
    def __init__(self):
        self.turns, self.keys = [], set()
        self.answer, self.hang_ups = web.Response, 0

    def routes(self):
        return [web.post("/v1", self._reply)]

    async def _reply(self, request):
        self.turns.append(await request.json())
        self.keys.add(request.headers.get("Authorization"))
        if self.hang_ups:
            self.hang_ups -= 1
            request.transport.abort()
        return self.answer() or await asyncio.sleep(60)


@pytest.fixture
async def bot():
    async with BotServer() as server:
        yield server


async def listening(port):
    with suppress(aiohttp.ClientError):
        async with aiohttp.request("GET", f"http://127.0.0.1:{port}/health"):
            return True


async def test_it_gets_each_turn_with_its_context_and_no_code_or_address(start, bot):
    kinline = await start(bot={"url": bot.url, "api_key": "sesame"})
    await kinline.enrol(address="12 Orchard Lane")
    await kinline.remember("Keeps bantams")
    bot.answer = lambda: web.Response(text="Cluck 咯.")
    replies = await kinline.talk(
        "The bantams are out. My door code is 4417.", "What am I allergic to?", "Help me"
    )
    assert replies[:2] == ["This is Kinline, an AI companion. Cluck 咯.", "Cluck 咯."]
    assert "Penicillin" in replies[2] and "911" in replies[3]
    greeting, turn = bot.turns
    assert (greeting["text"], turn["caller_name"], len(turn["turns"])) == (None, "May", 2)
    assert "Penicillin" in turn["prompt_context"] and turn["memories"][0]["text"] == "Keeps bantams"
    assert "4417" not in str(turn) and "Orchard" not in str(turn) and bot.keys == {"Bearer sesame"}


@pytest.mark.parametrize(
    ("answer", "logged"),
    [
        (lambda: web.Response(status=500), "answered with 500"),
        (lambda: web.Response(status=307, headers={"Location": "/v1"}), "answered with 307"),
        (lambda: None, "took too long"),
        (lambda: web.Response(text="<p>Hi</p>", content_type="text/html"), "must answer as"),
        (lambda: web.Response(text='{"reply": "Hi"}', content_type=NDJSON), "whose type is"),
        (lambda: web.Response(status=204), ""),
    ],
)
async def test_the_companion_answers_when_it_does_not(start, bot, caplog, answer, logged):
    kinline = await start(bot={"url": bot.url}, reply_seconds=0.3 if "long" in logged else 30)
    bot.answer = answer
    assert (await kinline.talk())[0].endswith("What is your name?")
    assert logged in caplog.text
    assert (await kinline.get("/health"))["dialogue_failed"] == bool(logged)


async def test_a_connection_that_the_server_has_closed_is_tried_again(start, bot):
    bot.answer, bot.hang_ups = lambda: web.Response(text="An AI here."), 1
    assert await (await start(bot={"url": bot.url})).talk() == ["An AI here."]


async def test_the_example_behind_a_url_transfers_a_call(
    start, commands, ring, say, speech, monkeypatch
):
    monkeypatch.setenv("PORT", str(port := free_port()))
    await commands.start(EXAMPLES / "http_bot.py", program=[sys.executable])
    await eventually(lambda: listening(port), 60)
    kinline = await start(bot={"url": f"http://127.0.0.1:{port}"})
    assert (await kinline.talk("When are you open?", "The manager, please"))[1:] == [
        "We are open from nine to five.",
        "I'm sorry, I couldn't put you through.",
    ]
    call = await ring(kinline)
    await say(call, "I would like the manager")
    await call.until(lambda: call.redirected)
    assert "<Dial>+12025550199</Dial>" in call.redirected.form["Twiml"]
    assert speech.sentences[-1] == "I'm putting you through now."


async def test_the_example_in_python_gains_screening_memory_and_the_fallback(commands):
    port = free_port()
    process = await commands.start(EXAMPLES / "python_bot.py", program=[sys.executable], port=port)
    await eventually(lambda: listening(port), 60)
    kinline = Running(f"http://127.0.0.1:{port}")
    await kinline.enrol()
    greeting, hours, fallback, crisis = await kinline.talk(
        "Are you open?", "I love jazz.", "I have fallen"
    )
    assert greeting == "This is Kinline, an AI companion. Hello, May. What can I do for you?"
    assert "nine to five" in hours and "jazz" in fallback and "911" in crisis
    assert "I love jazz." in await kinline.memories()
    process.terminate()
    assert await process.wait() == 0


@pytest.mark.parametrize(("number", "failures"), [("202-555-0199", [500]), ("reception", [])])
async def test_a_transfer_that_fails_is_owned_up_to(
    start, carrier, ring, say, speech, number, failures
):
    call = await ring(await start(ScriptedBot(["Hello."], ["One moment. ", Transfer(number)])))
    carrier.failures += failures
    await say(call, "The manager, please")
    await call.until(lambda: "I'm sorry, I couldn't put you through." in speech.sentences)
    assert not call.ended.is_set()
