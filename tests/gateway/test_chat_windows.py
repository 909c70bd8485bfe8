import asyncio
from contextlib import asynccontextmanager

import pytest
from websockets import ConnectionClosed
from websockets.asyncio.client import connect

from gateway.api import chat_window
from gateway.api.chat_windows import MOST_VACANT_EACH
from gateway.cli.client import Socket
from tests.support.running import BILL, MAY, turns
from tests.support.waiting import eventually


@asynccontextmanager
async def window(kinline, name="w", last_reply=None, phone=MAY, **hello):
    """It is left by dropping the connection."""
    token = (await kinline.post("/v1/chat/tokens", phone=phone))["token"]
    async with connect(f"{kinline.url.replace('http', 'ws')}/v1/chat", proxy=None) as connection:
        chat, resume = Socket(connection), {"window": name, "last_reply": last_reply}
        await chat.send("hello", token=token, resume=resume, **hello)
        assert await chat.receive() == {"type": "ready"}
        yield chat
        connection.transport.abort()


@pytest.fixture
def brief_hold(monkeypatch):
    monkeypatch.setattr(chat_window, "HOLD_SECONDS", 0.3)


@pytest.mark.parametrize("message_id", ["m1", 0, {"n": [1]}])
async def test_a_message_sent_again_is_stored_and_answered_once(kinline, message_id):
    async with window(kinline) as chat:
        greeting = await chat.next("reply")
        await chat.send("message", text="I had toast", id=message_id)
        answer = await chat.next("reply")
    async with window(kinline, last_reply=greeting["id"]) as chat:
        await chat.send("message", text="I had toast", id=message_id)
        await chat.send("message", text="And tea", id="m2")
        assert await chat.next("reply") == answer
        assert (await chat.next("reply"))["in_reply_to"] == "m2"
        await chat.send("end")
        assert turns(await kinline.wrapped_up(), "caller") == ["I had toast", "And tea"]


async def test_messages_with_no_id_are_never_taken_for_each_other(kinline):
    async with window(kinline) as chat:
        await chat.reply()
        await chat.ask("Hello")
        assert "911" in await chat.ask("I have fallen")


async def test_a_reply_is_kept_after_its_conversation_has_been_wrapped_up(kinline, brief_hold):
    async with window(kinline) as chat:
        greeting = await chat.next("reply")
        await chat.send("message", text="I had toast", id=1)
        answer = await chat.next("reply")
    await kinline.wrapped_up()
    async with window(kinline, last_reply=greeting["id"]) as chat:
        await chat.send("message", text="I had toast", id=1)
        await chat.send("end")
        assert await chat.next("reply") == answer
        assert turns(await kinline.wrapped_up(count=2), "caller") == []


async def test_never_coming_back_to_a_safety_question_is_an_emergency(kinline, brief_hold):
    async with window(kinline) as chat:
        await chat.reply()
        await chat.ask("I feel dizzy")
    await kinline.alert_with(level="emergency")


async def test_a_burst_sent_before_vanishing_is_all_screened_and_logged(kinline, brief_hold):
    messages = [f"Note {number}" for number in range(100)] + ["I have fallen"]
    async with window(kinline) as chat:
        for text in messages:
            await chat.send("message", text=text, id=text)
        chat.connection.transport.write_eof()
        assert turns(await kinline.wrapped_up(), "caller") == messages
    await kinline.alert_with(kinds=["fall"])


async def test_a_window_cannot_be_entered_by_somebody_else(kinline):
    await kinline.enrol()
    async with window(kinline) as hers:
        assert "May" in await hers.reply()
        async with window(kinline, phone=BILL) as his:
            assert "May" not in await his.reply()
        assert "Penicillin" in await hers.ask("What am I allergic to?")


async def test_a_newer_socket_takes_the_window_over(kinline):
    async with window(kinline) as old:
        greeting = await old.next("reply")
        async with window(kinline, last_reply=greeting["id"]) as new:
            with pytest.raises(ConnectionClosed, match="4409"):
                await old.receive()
            await new.send("ping")
            assert await new.receive() == {"type": "pong"}


async def test_one_person_cannot_pile_up_windows(kinline):
    for name in range(MOST_VACANT_EACH + 4):
        async with window(kinline, str(name)) as chat:
            await chat.reply()
    await eventually(lambda: len(kinline.gateway.conversations) <= MOST_VACANT_EACH + 1, 5)


async def test_pings_do_not_keep_an_idle_chat_open(start):
    async with window(await start(chat_idle_seconds=0.5)) as chat:
        with pytest.raises(ConnectionClosed, match="1000"):
            for _ in range(50):
                await chat.send("ping")
                await chat.next("pong")
                await asyncio.sleep(0.1)


@pytest.mark.parametrize(
    ("on_record", "asked", "chinese"), [(None, "zh", True), ("en", "zh", False), (None, "x", False)]
)
async def test_the_clients_language_greets_those_with_none(kinline, on_record, asked, chinese):
    await kinline.enrol(language=on_record)
    async with window(kinline, language=asked) as chat:
        assert ("陪伴助手" in await chat.reply()) == chinese
