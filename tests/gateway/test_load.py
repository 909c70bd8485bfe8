"""Past capacity, and the figures that show where time goes."""

import asyncio
import gc
import json
import time
import weakref

import pytest
from prometheus_client.parser import text_string_to_metric_families

from adapters.speech.engines import AT_ONCE
from adapters.speech.local import Piper
from gateway.garbage import collect_sparingly
from gateway.load import Load
from gateway.settings import Settings
from gateway.speech import fetch_models
from memory.errors import StoreDown
from tests.support.running import ANA, BILL, HERS, MAY, ROTA
from tests.support.waiting import eventually

FALLEN = "I've fallen and can't get up"


async def figures(kinline):
    _, text = await kinline.http("GET", "/metrics")
    samples = (each for family in text_string_to_metric_families(text) for each in family.samples)
    return {(each.name, *each.labels.values()): each.value for each in samples}


async def test_a_call_too_many_is_forwarded_and_goes_on_the_worklist(start, carrier, ring):
    kinline = await start(most_calls=1)
    await kinline.plan(**ROTA)
    await kinline.enrol()
    first = await ring(kinline, BILL)
    second = carrier.call_in(MAY, kinline.url)
    with pytest.raises(ConnectionRefusedError, match="911"):
        await second.answer()
    assert second.twiml.findtext("Dial") == ANA
    alert = await kinline.alert_with(level="concern")
    assert alert["caller"]["display_name"] == "May" and "rung back" in alert["words"]
    assert (await figures(kinline))["kinline_calls_turned_away_total",] == 1

    await first.hang_up()
    await kinline.wrapped_up(BILL)
    assert (await ring(kinline)).received


async def test_a_burst_cannot_all_be_admitted_before_any_has_connected(start, carrier):
    kinline = await start(most_calls=3)
    calls = [carrier.call_in(f"+120255501{n}0", kinline.url) for n in range(6)]
    answers = await asyncio.gather(*(call.fetch_twiml() for call in calls), return_exceptions=True)
    assert sum(isinstance(each, ConnectionRefusedError) for each in answers) == 3


async def test_somebody_in_a_crisis_and_an_urgent_call_get_through(start, carrier, ring):
    kinline = await start(most_calls=1)
    await ring(kinline, BILL)
    await kinline.raise_alert()
    assert (await ring(kinline)).received
    await kinline.post("/v1/calls", to=ANA, urgent=True)
    await (await carrier.next_ringing()).answer()
    await eventually(lambda: len(kinline.gateway.conversations) == 3)


async def test_outbound_calls_wait_for_room_and_are_checked_again(start, carrier, ring):
    kinline = await start(most_calls=1)
    await kinline.enrol()
    busy = await ring(kinline, BILL)
    numbers = MAY, "+12025550188", ANA
    opted_out, ended, _ = [(await kinline.post("/v1/calls", to=to))["call_id"] for to in numbers]
    await kinline.post(HERS, do_not_call=True)
    await kinline.post(f"/v1/calls/{ended}/end")
    assert (await figures(kinline))["kinline_deferred_calls",] == 3 and not carrier.requests

    await busy.hang_up()
    assert (await carrier.next_ringing()).fields["To"] == ANA
    assert (await kinline.get(f"/v1/calls/{opted_out}"))["status"] == "failed"
    assert len(carrier.requests) == 1


async def test_a_call_that_has_waited_past_calling_hours_is_not_placed(clock, start, carrier):
    clock.set("12:00")
    kinline = await start(most_calls=1)
    await kinline.enrol(timezone="America/New_York")
    load, calls = kinline.gateway.records.load, kinline.gateway.records.calls
    load.live["voice"] += 1
    call_id = (await kinline.post("/v1/calls", to=MAY))["call_id"]
    clock.set("23:00")
    load.live["voice"] -= 1
    await eventually(lambda: not kinline.gateway.dialler.deferred)
    assert "outside calling hours" in ((await calls.get(call_id)).error or "")
    assert not carrier.requests


async def test_a_waiting_call_outlasts_a_short_outage(start, carrier):
    kinline = await start(most_calls=1)
    load, calls = kinline.gateway.records.load, kinline.gateway.records.calls
    load.live["voice"] += 1
    await kinline.post("/v1/calls", to=MAY)

    async def fail_once(_):
        del calls.get
        raise StoreDown("It is restarting.")

    calls.get = fail_once
    load.live["voice"] -= 1
    await eventually(lambda: carrier.requests, 5)


async def test_a_call_still_waiting_at_shutdown_is_marked_as_failed(start):
    kinline = await start(most_calls=1)
    records = kinline.gateway.records
    records.load.live["voice"] += 1
    call_id = (await kinline.post("/v1/calls", to=MAY))["call_id"]
    await kinline.gateway.dialler.close()
    assert (await records.calls.get(call_id)).status == "failed"


async def test_a_scheduled_call_waits_for_room(clock, start, carrier, ring):
    kinline = await start(most_calls=1, silence_seconds=600)
    await kinline.schedule()
    busy = await ring(kinline, BILL)
    clock.set("09:00")
    await kinline.catch_up()
    assert not carrier.requests
    await busy.hang_up()
    assert (await carrier.next_ringing()).fields["To"] == MAY


async def test_a_lagging_loop_sheds_the_second_opinion_and_never_the_rules(start, model):
    kinline = await start(second_opinion=True, llm={"url": model.url, "converse": False})
    load = kinline.gateway.records.load
    load.live["chat"] += 10

    async def hog():
        while True:
            time.sleep(0.15)  # noqa: ASYNC251 - on purpose
            await asyncio.sleep(0.03)

    hogging = asyncio.create_task(hog())
    await eventually(lambda: load.is_strained)
    async with kinline.chat() as chat:
        await chat.reply()
        await chat.ask("I had toast")
        await chat.ask(FALLEN)
    hogging.cancel()
    assert not model.requests and (await kinline.alerts())[0]["level"] == "emergency"

    await eventually(lambda: not load.is_strained)
    await kinline.talk("I had toast", phone=BILL)
    assert model.requests


async def test_a_busy_engine_serves_a_crisis_first_and_skips_whoever_has_left():
    served = []
    async with Piper(fetch_models(Settings()).piper) as voice:

        async def speak(name, due):
            assert [part async for part in voice.speak("Hello.", "en", due=due)]
            served.append(name)

        busy = [asyncio.create_task(speak("busy", 1)) for _ in voice._all]
        dues = {"later": 9, "gone": 2, "soon": 5, "crisis": AT_ONCE}
        waiting = {name: asyncio.create_task(speak(name, due)) for name, due in dues.items()}
        await asyncio.sleep(0)
        waiting.pop("gone").cancel()
        await asyncio.gather(*busy, *waiting.values())
    queued = [name for name in served if name != "busy"]
    assert sorted(queued) == ["crisis", "later", "soon"]
    assert queued == ["crisis", "soon", "later"] or len(busy) > 1


async def test_each_turn_records_where_its_time_went(kinline, speech, ring, say, commands, redis):
    call = await ring(kinline)
    speech.recognition_seconds = 0.6
    await say(call, "I slept well")
    await call.listen(0.3)
    await call.hang_up()
    await kinline.talk("Hello", phone=BILL)

    ms = (await kinline.wrapped_up())["transcript"][-1]["timings"]
    assert set(ms) == {"wait", "recognise", "screen", "reply", "voice", "store", "delay"}
    assert ms["wait"] == 500 and ms["recognise"] >= 600 and ms["delay"] >= 250
    found = await figures(kinline)
    assert found["kinline_turn_seconds_sum", "voice", "recognise"] == ms["recognise"] / 1000
    assert found["kinline_turn_seconds_count", "chat", "delay"] == 1
    assert (await kinline.http("GET", "/metrics", key=None))[0] == 401

    await kinline.gateway.records.latency.flush()
    rows = json.loads((await commands.run("latency", "--json", redis_url=redis.url))[1])
    assert {"channel": "voice", "stage": "delay", "turns": 1, "p95": ms["delay"]}.items() <= next(
        row for row in rows if row["stage"] == "delay"
    ).items()


async def test_old_garbage_is_collected_once_enough_conversations_have_ended():
    class Cycle:
        def __init__(self):
            self.me = self

    load, thresholds = Load(1), gc.get_threshold()
    collecting = asyncio.create_task(collect_sparingly(load))
    try:
        await asyncio.sleep(0)
        cycle = Cycle()
        gc.collect()
        alive, cycle = weakref.ref(cycle), None
        kept = [[] for _ in range(500_000)]  # which Python would take as its cue
        assert alive() and kept
        load.ended += 50
        await eventually(lambda: not alive())
    finally:
        collecting.cancel()
        gc.set_threshold(*thresholds)
