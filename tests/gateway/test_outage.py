"""The store is a real server, which these tests kill or freeze."""

import asyncio
import signal

import pytest

from gateway.conversation.wrap_up import WrapUp
from memory.basics import now
from memory.call import Call
from memory.calls import Calls
from tests.support.running import MAY, turns
from tests.support.waiting import eventually

pytestmark = pytest.mark.store_hangs


@pytest.fixture(params=["dead", "frozen"])
def outage(request, redis):
    """The functions that start an outage and end it."""
    if request.param == "dead":
        yield redis.kill, redis.revive
    else:
        yield lambda: redis.signal(signal.SIGSTOP), lambda: redis.signal(signal.SIGCONT)
        redis.signal(signal.SIGCONT)


async def test_a_call_is_answered_screened_and_spooled(kinline, carrier, speech, spoken, outage):
    await kinline.enrol()
    outage[0]()
    async with kinline.oncall() as nurse:
        call = carrier.call_in(MAY, kinline.url)
        await call.answer()
        await call.listen(0.3)
        speech.transcripts.append("I have fallen")
        await call.say(spoken["sentence"])
        alert = (await nurse.next("alert"))["alert"]
    assert (alert["caller"]["phone"], alert["snapshot"]["context_missing"]) == (MAY, True)
    await call.listen(0.3)
    await call.hang_up()
    health = await kinline.get("/health")
    assert (health["status"], health["spooled_writes"] > 3) == ("degraded", True)

    outage[1]()
    logged = await kinline.wrapped_up()
    assert turns(logged, "caller") == ["I have fallen"] and logged["metadata"]["context_missing"]
    (stored,) = (await kinline.get("/v1/alerts?state=all"))["alerts"]
    assert (stored["id"], stored["words"], stored["state"]) == (alert["id"], alert["words"], "open")
    assert stored["caller"]["display_name"] == "May"  # now that the store can say who it was
    assert (await kinline.client.caller(MAY))["persona"]["memory"]["version"] == 1
    assert (await kinline.get("/health"))["spooled_writes"] == 0


async def test_api_writes_get_503_and_only_an_urgent_call_is_placed(
    kinline, carrier, speech, redis
):
    redis.kill()
    for path, body in [(f"/v1/caller/{MAY}", {}), ("/v1/calls", {"to": MAY})]:
        status, answer = await kinline.http("POST", path, body)
        assert (status, answer["code"]) == (503, "store_unavailable")
    urgent = {"to": MAY, "urgent": True, "greeting": "Are you safe?"}
    for _ in range(2):
        _, placed = await kinline.http(
            "POST", "/v1/calls", urgent, headers={"Idempotency-Key": "k"}
        )
    call = await carrier.next_ringing()
    await call.answer()
    await call.listen(0.3)
    assert speech.sentences[-1] == "Are you safe?" and len(carrier.requests) == 1

    await call.hang_up()
    redis.revive()
    await kinline.wrapped_up()
    assert (await kinline.get(f"/v1/calls/{placed['call_id']}"))["context_missing"]


async def test_context_loaded_before_dialling_outlasts_the_store(kinline, carrier, speech, redis):
    await kinline.enrol()
    await kinline.post("/v1/calls", to=MAY)
    call = await carrier.next_ringing()
    redis.kill()
    await call.answer()
    await call.listen(0.3)
    assert speech.sentences[0] == "Hello, May."


async def test_a_spooled_alert_survives_kill_9_with_the_store_still_down(commands, redis):
    redis.kill()
    process, kinline = await commands.serve(redis_url=redis.url)
    async with kinline.chat() as chat:
        await chat.reply()
        await chat.ask("I have fallen")
        process.kill()
    (commands.folder / "data" / "spool" / "0-damaged.json").write_text("{")

    _, kinline = await commands.serve(redis_url=redis.url)
    async with kinline.oncall() as nurse:
        alert = (await nurse.next("alert"))["alert"]
    redis.revive()

    async def stored():
        return (await kinline.get("/v1/alerts?state=all"))["alerts"]

    (kept,) = await eventually(stored)
    assert (kept["id"], kept["words"]) == (alert["id"], "I have fallen")
    assert (commands.folder / "data" / "spool" / "0-damaged.unreadable").exists()


async def test_a_chat_whose_gateway_is_killed_is_wrapped_up_by_another(commands, redis, start):
    process, dying = await commands.serve(redis_url=redis.url)
    async with dying.chat() as chat:
        await chat.reply()
        await chat.ask("My son Tom rang yesterday")
        process.kill()
        await process.wait()
    kinline = await start()
    (call_id,) = await kinline.gateway.records.store.run("ZRANGE", "kinline:open-calls", 0, -1)
    await kinline.gateway.records.calls.keep_open([call_id], -1)  # its lease runs out
    assert turns(await kinline.wrapped_up(), "caller") == ["My son Tom rang yesterday"]


async def test_a_wrap_up_that_fails_between_log_and_update_does_each_once(kinline, monkeypatch):
    update, logged_by_then = WrapUp._update, []

    async def fail_once(self, *arguments, **named):
        logged_by_then.append(len(await kinline.calls()))
        if len(logged_by_then) == 1:
            raise RuntimeError("failing on purpose")
        return await update(self, *arguments, **named)

    monkeypatch.setattr(WrapUp, "_update", fail_once)
    async with kinline.chat() as chat:
        await chat.reply()
        await chat.ask("My son Tom rang yesterday")
    logged = await kinline.wrapped_up()
    await asyncio.gather(*(kinline.gateway.records.wrap_up.run(logged["id"]) for _ in range(3)))

    assert logged_by_then == [1, 1]
    assert await kinline.calls() == [logged]
    assert (await kinline.client.caller(MAY))["persona"]["memory"]["version"] == 1


async def test_last_words_queued_behind_a_ping_on_a_dead_socket_are_screened(kinline, redis):
    token = (await kinline.post("/v1/chat/tokens", phone=MAY))["token"]
    redis.signal(signal.SIGSTOP)  # so the gateway reads nothing until the socket has gone
    try:
        async with kinline.oncall() as nurse:
            async with kinline.client.socket("/v1/chat", token) as chat:
                await chat.connection.ping()
                await chat.send("message", text="I have fallen")
                await asyncio.sleep(0.1)
                chat.connection.transport.abort()
            assert (await nurse.next("alert"))["alert"]["kinds"] == ["fall"]
    finally:
        redis.signal(signal.SIGCONT)


async def test_turns_in_a_dead_gateways_spool_reach_a_call_that_was_wrapped_up_without_them(
    commands, redis, start
):
    process, dying = await commands.serve(redis_url=redis.url)
    async with dying.chat() as chat:
        await chat.reply()
        await chat.ask("My son Tom rang yesterday")
        redis.kill()
        await chat.ask("I slept well")
        process.kill()
        await process.wait()
    redis.revive()
    other = await start(data_dir=commands.folder / "elsewhere")
    (call_id,) = await other.gateway.records.store.run("ZRANGE", "kinline:open-calls", 0, -1)
    await other.gateway.records.wrap_up.run(call_id)
    assert turns(await other.wrapped_up(), "caller") == ["My son Tom rang yesterday"]

    restarted = await start(data_dir=commands.folder / "data")

    async def replayed():
        return not (await restarted.get("/health"))["spooled_writes"]

    await eventually(replayed)
    await restarted.gateway.records.calls.keep_open([call_id], -1)  # its new lease runs out
    logged = await restarted.wrapped_up()
    assert turns(logged, "caller") == ["My son Tom rang yesterday", "I slept well"]


async def test_a_turn_that_comes_during_a_wrap_up_keeps_the_call_open(store):
    calls = Calls(store)
    call = Call(
        id="c", channel="chat", direction="inbound", who={}, status="in-progress", created_at=now()
    )
    await calls.save(call, [])
    await calls.reopen(call.id)
    await calls.close(call, call, turns_logged=False)
    assert not (await calls.get(call.id)).wrapped_up


async def test_a_store_that_dies_during_a_command_leaves_no_traceback(kinline, redis, caplog):
    await asyncio.sleep(0.5)
    redis.signal(signal.SIGSTOP)
    await asyncio.sleep(2.5)  # each of the job worker's loops is now waiting for an answer
    redis.kill()
    await asyncio.sleep(1)
    assert [record.getMessage() for record in caplog.records if record.exc_info] == []
