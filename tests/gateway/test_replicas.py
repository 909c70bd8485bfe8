"""What one of several gateways must do: stop gently, end another's chat, and doubt its store."""

import asyncio

import pytest
from websockets import ConnectionClosed

from gateway.draining import drain_when
from tests.support.running import BILL, MAY, turns
from tests.support.waiting import eventually


async def begin_draining(kinline):
    terminated = asyncio.Event()
    terminated.set()
    draining = asyncio.create_task(drain_when(terminated, kinline.gateway))
    await eventually(lambda: kinline.gateway.records.load.draining)
    return terminated, draining


async def test_draining_takes_no_new_call_and_waits_for_the_live_one(kinline, carrier, ring, say):
    call = await ring(kinline)
    _, draining = await begin_draining(kinline)

    status, health = await kinline.http("GET", "/health")
    assert (status, health["status"]) == (503, "draining")
    status, refusal = await kinline.http("POST", "/v1/calls", {"to": BILL})
    assert (status, refusal["code"]) == (503, "draining")
    with pytest.raises(ConnectionRefusedError, match="911"):
        await carrier.call_in(BILL, kinline.url).answer()
    assert "rung back" in (await kinline.alert_with(level="concern"))["words"]

    await say(call, "I have fallen and I can't get up")
    alert = await kinline.alert_with(level="emergency")
    await kinline.post(f"/v1/alerts/{alert['id']}/resolve", outcome="Helped up")
    assert not draining.done()
    await call.hang_up()
    await asyncio.wait_for(draining, 10)


async def test_draining_ends_at_its_deadline_or_a_second_signal(start, ring):
    brief, patient = await start(drain_seconds=0.3), await start()
    await ring(brief), await ring(patient, BILL)
    (_, first), (terminated, second) = await begin_draining(brief), await begin_draining(patient)
    await asyncio.wait_for(first, 10)
    assert not second.done()
    terminated.set()
    await asyncio.wait_for(second, 10)


async def test_a_draining_gateway_leaves_scheduled_calls_to_another(start, carrier, clock):
    kinline = await start()
    await kinline.schedule()
    await begin_draining(kinline)
    clock.set("09:00")
    await kinline.catch_up()
    assert not carrier.calls
    await start()
    assert (await carrier.next_ringing()).fields["To"] == MAY


async def test_a_chat_on_another_replica_can_be_ended(start, store):
    here, there = await start(), await start()

    async def both_listen():
        return (await store.run("PUBSUB", "NUMSUB", "kinline:to-end"))[1] == 2

    await eventually(both_listen)
    async with there.chat() as chat:
        await chat.reply()
        await chat.ask("I slept well")
        (conversation,) = there.gateway.conversations.under_way_with(MAY)
        await here.post(f"/v1/calls/{conversation.call.id}/end")
        with pytest.raises(ConnectionClosed):
            await chat.reply()
    assert turns(await here.wrapped_up(), "caller") == ["I slept well"]


async def test_start_up_warns_of_a_store_that_may_evict_or_does_not_persist(start, store, caplog):
    await store.run("CONFIG", "SET", "maxmemory-policy", "allkeys-lru", "appendonly", "no")
    await start()
    await eventually(lambda: "may evict" in caplog.text and "does not persist" in caplog.text)
