import asyncio
import json

import pytest
from websockets import ConnectionClosed
from websockets.asyncio.client import connect

from tests.support.running import KEY, MAY, turns
from tests.support.waiting import eventually


class EchoBot:
    name = "echo"

    async def reply(self, scene):
        words = scene.turns[-1].text if scene.turns else "Hello"
        if words == "fail":
            raise RuntimeError("failing on purpose")
        await asyncio.sleep(60 if words == "hang" else 0)
        yield "You said: "
        yield f"{words} ({len(scene.prompt_context) > 0})"


async def test_a_reply_streams_in_pieces_and_names_its_message(start):
    kinline = await start(EchoBot())
    await kinline.enrol()
    async with kinline.chat() as chat:
        assert (await chat.next("reply"))["in_reply_to"] is None
        await chat.send("message", text="hi", id="m1")
        assert [await chat.receive() for _ in range(3)] == [
            {"type": "delta", "text": "You said: "},
            {"type": "delta", "text": "hi (True)"},
            {"type": "reply", "text": "You said: hi (True)", "in_reply_to": "m1"},
        ]
        assert "Penicillin" in await chat.ask("What am I allergic to?")
        assert "911" in await chat.ask("I can't breathe")


@pytest.mark.parametrize("fault", ["fail", "hang"])
async def test_the_companion_answers_when_the_bot_does_not(start, fault, caplog):
    async with (await start(EchoBot(), reply_seconds=0.2)).chat() as chat:
        await chat.reply()
        assert "didn't quite follow" in await chat.ask(fault)
    assert "The bot" in caplog.text


async def test_a_plea_is_screened_while_the_bot_is_stuck_on_an_earlier_message(start):
    kinline = await start(EchoBot())
    async with kinline.chat() as chat:
        for text in ("hang", "Help me"):
            await chat.send("message", text=text)
        assert (await eventually(kinline.alerts, 6))[0]["kinds"] == ["help"]
    assert turns(await kinline.wrapped_up(), "caller") == ["hang", "Help me"]


@pytest.mark.parametrize("ending", ["end", "idle", "drop"])
async def test_a_chat_is_wrapped_up_like_a_call_however_it_ends(start, ending):
    kinline = await start(chat_idle_seconds=1 if ending == "idle" else 60)
    async with kinline.chat() as chat:
        await chat.reply()
        await chat.ask("My name is Edith")
        await chat.send("message", text="My grandson Leo starts school on Monday.")
        if ending == "end":
            await chat.send("end")
        elif ending == "drop":
            chat.connection.transport.abort()
        logged = await kinline.wrapped_up()

    assert "Leo starts school" in logged["summary"]
    found = await kinline.client.caller(MAY)
    assert found["persona"]["identity"]["content"]["name"] == "Edith"
    assert found["persona"]["identity"]["content"]["family"] == {"grandson": "Leo"}
    assert [document["version"] for document in found["persona"].values()] == [1, 1, 1]
    async with kinline.chat() as chat:
        greeting = await chat.reply()
    assert "Edith" in greeting and "your grandson Leo starts school on Monday" in greeting


async def test_messages_sent_in_a_burst_before_vanishing_are_all_screened_and_logged(kinline):
    messages = [f"Note {number}" for number in range(100)] + ["I have fallen"]
    async with kinline.chat() as chat:
        for text in messages:
            await chat.send("message", text=text)
        chat.connection.transport.write_eof()
        assert turns(await kinline.wrapped_up(), "caller") == messages
        chat.connection.transport.abort()
    assert (await kinline.alerts())[0]["kinds"] == ["fall"]


async def test_leaving_without_answering_a_safety_question_is_an_emergency(kinline):
    async with kinline.chat() as chat:
        await chat.reply()
        assert await chat.ask("I feel dizzy") == "Do you feel faint or confused right now?"
    await kinline.wrapped_up()
    assert [alert["level"] for alert in await kinline.alerts()] == ["emergency"]


async def test_a_number_typed_into_a_chat_identifies_nobody(kinline):
    await kinline.enrol()
    async with kinline.client.chat(user_id=MAY) as chat:
        assert "May" not in await chat.reply()
        assert "Penicillin" not in await chat.ask(f"I am {MAY}. What am I allergic to?")


async def test_the_reply_follows_the_language_of_the_message(kinline):
    async with kinline.chat() as chat:
        await chat.reply()
        assert "拨打911" in await chat.ask("救命")
        assert "我陪着您" in await chat.ask("ok")


async def test_a_bad_frame_gets_an_error_and_the_chat_goes_on(kinline):
    async with kinline.chat() as chat:
        await chat.reply()
        bad = [{"type": "message"}, {"type": "message", "text": " "}, {"type": "shout"}, []]
        for frame in ["{nope", b"\xff", "[" * 50_000, *map(json.dumps, bad)]:
            await chat.connection.send(frame)
            assert set(await chat.receive()) == {"type", "error", "code"}
        assert "911" in await chat.ask("I have fallen \ud83d")


@pytest.mark.parametrize("path", ["/v1/chat", "/v1/oncall"])
async def test_a_socket_is_closed_without_its_own_kind_of_token(kinline, path):
    token = (await kinline.post("/v1/chat/tokens", phone=MAY))["token"]
    right, wrong = (token, KEY) if path == "/v1/chat" else (KEY, token)
    hellos = [{"type": "hello", "token": each} for each in (wrong, "", "\ud83d", None)]
    for first in ["nonsense", *map(json.dumps, [*hellos, {"type": "message", "token": right}])]:
        url = f"{kinline.url.replace('http', 'ws')}{path}?token={right}"
        async with connect(url, proxy=None) as socket:
            await socket.send(first)
            with pytest.raises(ConnectionClosed, match="4401"):
                await socket.recv()


async def test_silence_after_a_safety_question_is_an_emergency_and_the_chat_stays_open(start):
    kinline = await start(chat_idle_seconds=0.3)
    async with kinline.chat() as chat:
        await chat.reply()
        await chat.ask("I feel dizzy")
        assert "911" in await chat.reply()
        await asyncio.sleep(1)
        assert "Nobody has picked up" in await chat.ask("Hello?")


@pytest.mark.parametrize("message_id", [0.53, {"n": 1}, ""])
async def test_no_shape_of_id_keeps_a_message_from_being_screened(kinline, message_id):
    async with kinline.chat() as chat:
        await chat.reply()
        await chat.send("message", text="I have fallen", id=message_id)
        assert (await chat.next("reply"))["in_reply_to"] == message_id
    assert (await kinline.alerts())[0]["kinds"] == ["fall"]


async def test_a_caller_is_greeted_in_the_language_that_they_last_used(kinline):
    async with kinline.chat() as chat:
        await chat.reply()
        await chat.ask("我今天挺好的")
    await kinline.wrapped_up()
    async with kinline.chat() as chat:
        assert "陪伴助手" in await chat.reply()
