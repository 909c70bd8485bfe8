"""Each limit in docs/security.md, from the outside."""

import asyncio
import json
from contextlib import asynccontextmanager, closing
from urllib.parse import urlsplit

import aiohttp
import pytest
from websockets import ConnectionClosed
from websockets.asyncio.client import connect

from adapters.telephony import media_socket
from gateway.api import app, rates, slow_bodies, sockets, try_call
from gateway.api.rates import Allowance
from gateway.conversation import voice
from memory.errors import TooFast
from tests.support.running import BILL, HERS, KEY, MAY, turns
from tests.support.waiting import eventually

PLEA = "I have fallen and I can't get up"
NESTED = "[" * 100_000 + "]" * 100_000


@asynccontextmanager
async def raw(kinline):
    address = urlsplit(kinline.url)
    reader, writer = await asyncio.open_connection(address.hostname, address.port)
    with closing(writer):
        yield reader, writer


def post(path, length):
    lines = f"POST {path} HTTP/1.1", "Host: x", f"Authorization: Bearer {KEY}"
    form = "Content-Type: application/x-www-form-urlencoded"
    return "\r\n".join([*lines, form, f"Content-Length: {length}", "", ""]).encode()


def test_an_allowance_has_a_share_and_a_total_and_is_renewed_each_minute():
    allowance = Allowance("things", each=2, in_all=3)
    for asker in "aab":
        allowance.take(asker, 0)
    for asker in "ac":
        with pytest.raises(TooFast, match=r"Too many things\. Try again in 15 s"):
            allowance.take(asker, 45)
    allowance.take("a", 60)


async def test_an_account_past_its_rate_is_refused_all_but_what_may_save_somebody(start):
    kinline = await start(requests_per_minute=2)
    await kinline.enrol()
    other = (await kinline.post("/v1/staff", name="Ana", role="coordinator"))["key"]
    headers = {"Authorization": f"Bearer {KEY}"}
    async with aiohttp.request("GET", kinline.url + HERS, headers=headers) as refusal:
        assert (refusal.status, (await refusal.json())["code"]) == (429, "too_many_requests")
        assert 0 < int(refusal.headers["Retry-After"]) <= 60
    assert (await kinline.http("GET", HERS, key=other))[0] == 200

    await kinline.report(PLEA)
    alert = await kinline.alert_with(level="emergency")
    assert (await kinline.post(f"/v1/alerts/{alert['id']}/ack"))["state"] == "acknowledged"
    assert (await kinline.raise_alert(BILL))["state"] == "open"
    async with kinline.chat(BILL) as chat:
        assert await chat.reply()


async def test_wrong_keys_are_rationed_by_address_and_lock_nobody_out(start, monkeypatch):
    monkeypatch.setattr(rates, "WRONG_KEYS", 2)
    kinline = await start()

    async def ask(key, address):
        return (
            await kinline.http("GET", "/v1/alerts", key=key, headers={"X-Forwarded-For": address})
        )[0]

    assert [await ask("guess", "192.0.2.1") for _ in range(3)] == [401, 401, 429]
    assert [await ask(KEY, "192.0.2.1"), await ask("guess", "192.0.2.2")] == [200, 401]
    guesses = [await kinline.http("POST", "/v1/session", {"key": "x"}, key=None) for _ in range(3)]
    assert [status for status, _ in guesses] == [401, 401, 429]


@pytest.mark.parametrize("resume", [None, {"window": "w"}])
async def test_a_message_past_the_rate_is_refused_only_once_screening_has_passed_it(start, resume):
    kinline = await start(messages_per_minute=1)
    token = (await kinline.post("/v1/chat/tokens", phone=MAY))["token"]
    async with connect(f"ws{kinline.url[4:]}/v1/chat", proxy=None) as socket:

        async def answer_to(**frame):
            await socket.send(json.dumps(frame))
            while (answer := json.loads(await socket.recv()))["type"] in ("ready", "delta"):
                pass
            return answer

        await answer_to(type="hello", token=token, resume=resume)
        assert (await answer_to(type="message", text="I had toast"))["type"] == "reply"
        for frame in [{"type": "message", "text": "And tea"}] * 2 + [{"type": "nudge"}]:
            refusal = await answer_to(**frame, id=7)
            assert (refusal["code"], refusal["id"]) == ("too_many_requests", 7)
        assert "911" in (await answer_to(type="message", text=PLEA))["text"]
        assert (await answer_to(type="message", text="In the hall"))["type"] == "reply"
        await socket.send(json.dumps({"type": "end"}))
        assert turns(await kinline.wrapped_up(), "caller") == ["I had toast", PLEA, "In the hall"]
    assert (await kinline.alert_with(level="emergency"))["kinds"] == ["fall"]


async def test_a_no_can_be_taken_back_past_the_rate(start):
    kinline = await start(messages_per_minute=1)
    replies = await kinline.talk("I feel dizzy", "No, I'm fine", "Actually yes")
    assert "911" in replies[-1]


async def test_a_plea_on_their_own_page_is_heard_past_the_rate(start):
    kinline = await start(messages_per_minute=1)
    await kinline.enrol()
    token = (await kinline.post("/v1/chat/tokens", phone=MAY))["token"]

    async def type_in(content):
        return await kinline.http("POST", "/v1/me/memories", {"content": content}, key=token)

    assert [(await type_in(each))[0] for each in ("I like tea", "I like kites")] == [200, 429]
    assert (await type_in("It is a nice day. " * 200 + PLEA))[1]["alerted"] == "emergency"
    assert await kinline.alert_with(level="emergency")


async def test_json_that_nests_without_end_is_refused_and_the_socket_stays_open(kinline):
    status, refusal = await kinline.http("POST", HERS, data=NESTED)
    assert (status, refusal["code"]) == (400, "bad_json")
    async with kinline.chat() as chat:
        await chat.reply()
        await chat.connection.send(NESTED)
        assert (await chat.receive())["code"] == "bad_json"
        assert "911" in await chat.ask(PLEA)


async def test_a_frame_over_the_limit_closes_the_socket_and_what_came_before_is_kept(kinline):
    async with kinline.chat() as chat:
        await chat.reply()
        await chat.ask("I had toast")
        with pytest.raises(ConnectionClosed):
            await chat.ask("a" * sockets.LARGEST_FRAME)
    assert turns(await kinline.wrapped_up(), "caller") == ["I had toast"]


async def test_a_socket_that_never_says_hello_is_closed(start, telnyx, monkeypatch):
    monkeypatch.setattr(sockets, "HELLO_SECONDS", 0.1)
    monkeypatch.setattr(try_call, "HELLO_SECONDS", 0.1)
    monkeypatch.setattr(media_socket, "_START_SECONDS", 0.1)
    kinline = await start(telnyx=telnyx.settings)
    for path in ("/v1/chat", "/v1/oncall", "/v1/try-call", "/telnyx/stream"):
        async with connect(f"ws{kinline.url[4:]}{path}", proxy=None) as socket:
            await asyncio.wait_for(socket.wait_closed(), 5)
            assert socket.close_code == 4401, path


@pytest.mark.parametrize("sent", [b"", b"GET /health HTTP/1.1\r\nHost:"])
async def test_a_connection_that_never_finishes_its_headers_is_closed(start, monkeypatch, sent):
    monkeypatch.setattr(app, "IDLE_SECONDS", 0.2)
    async with raw(await start()) as (reader, writer):
        writer.write(sent)
        assert await asyncio.wait_for(reader.read(), 5) == b""


async def test_a_body_that_stalls_gets_408_and_one_that_keeps_coming_does_not(kinline, monkeypatch):
    monkeypatch.setattr(slow_bodies, "SECONDS", 0.5)
    for path in ("/v1/screen", "/v1/session", "/twilio/voice"):
        async with raw(kinline) as (reader, writer):
            writer.write(post(path, 100) + b"{")
            assert b" 408 " in await asyncio.wait_for(reader.readline(), 5), path
    padding, body = b" " * slow_bodies.LEAST_BYTES, b'{"text": "Hello"}'
    async with raw(kinline) as (reader, writer):
        writer.write(post("/v1/screen", 30 * len(padding) + len(body)))
        for _ in range(30):
            writer.write(padding)
            await asyncio.sleep(0.04)
        writer.write(body)
        assert b" 200 " in await reader.readline()


async def test_a_call_that_is_too_long_is_told_so_and_ended(start, ring):
    kinline = await start(longest_call_seconds=1)
    await ring(kinline, hear_greeting=False)
    assert "I will hang up now" in turns(await kinline.wrapped_up(), "assistant")[-1]


async def test_a_voice_that_never_stops_does_not_keep_a_call_open(start, ring, say, monkeypatch):
    monkeypatch.setattr(voice, "_GRACE_SECONDS", 0.2)
    kinline = await start(longest_call_seconds=3)
    call = await ring(kinline, hear_greeting=False)

    async def television():
        while True:
            await say(call, "And now the weather")
            await asyncio.sleep(0)  # saying takes no time once the call has ended

    talking = asyncio.create_task(television())
    try:
        assert "the weather" in " ".join(turns(await kinline.wrapped_up(), "caller"))
    finally:
        talking.cancel()


async def test_a_call_in_a_crisis_outlasts_the_limit_until_staff_resolve_it(
    start, ring, monkeypatch
):
    monkeypatch.setattr(voice, "_GRACE_SECONDS", 0.5)
    kinline = await start(longest_call_seconds=2)
    call = await ring(kinline, hear_greeting=False)
    await call.press("9")
    alert = await kinline.alert_with(level="emergency")
    await asyncio.sleep(3.5)
    assert len(kinline.gateway.conversations) == 1
    assert "hang up now" not in str(await kinline.get(f"/v1/calls/{alert['call_id']}"))
    await kinline.post(f"/v1/alerts/{alert['id']}/resolve", outcome="She is up again")
    await eventually(lambda: not len(kinline.gateway.conversations), 20)


async def test_a_no_on_an_overdue_call_is_answered_before_the_goodbye(
    start, ring, say, speech, monkeypatch
):
    monkeypatch.setattr(voice, "_GRACE_SECONDS", 3)
    kinline = await start(longest_call_seconds=2)
    call = await ring(kinline, hear_greeting=False)
    await say(call, "I feel dizzy")
    await eventually(lambda: "faint" in " ".join(speech.sentences))
    await call.listen(1)
    await call.press("2")
    *_, answer, goodbye = turns(await kinline.wrapped_up(), "assistant")
    assert "If that changes" in answer and "hang up now" in goodbye
