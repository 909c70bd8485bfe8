import asyncio
import inspect
from datetime import UTC, datetime, time, timedelta

import pytest
from twilio.rest.api.v2010.account.call import CallList

from gateway.outreach.permission import check_calling_hours
from memory.basics import now
from memory.errors import Conflict
from tests.personas.scenes import person
from tests.support.running import MAY, turns
from tests.support.waiting import eventually


async def status_of(kinline, placed):
    return (await kinline.get(f"/v1/calls/{placed['call_id']}"))["status"]


async def answer(carrier):
    call = await carrier.next_ringing()
    await call.answer()
    await call.listen(0.3)
    return call


async def test_context_is_loaded_before_dialling_and_shapes_the_greeting(kinline, carrier, speech):
    await kinline.enrol()
    context = (await kinline.client.caller(MAY))["prompt_context"]
    status, placed = await kinline.http(
        "POST", "/v1/calls", {"to": "202 555 0123", "purpose": context}
    )
    assert (status, placed["status"], placed["direction"]) == (202, "queued", "outbound")
    record = await kinline.get(f"/v1/calls/{placed['call_id']}")
    assert (record["to"], record["prompt_context"], record["purpose"]) == (MAY, context, None)

    call = await answer(carrier)
    assert await status_of(kinline, placed) == "in-progress"
    await call.hang_up()
    logged = await kinline.wrapped_up()
    assert turns(logged) == ["Hello, May. This is Kinline, an AI companion. How are you today?"]
    assert (logged["call_id"], logged["direction"]) == (placed["call_id"], "outbound")


async def test_twilios_own_library_knows_every_field_that_we_send(kinline, carrier):
    await kinline.post("/v1/calls", to="202-555-0123 ext 7")
    await carrier.next_ringing()
    known = {name.replace("_", "") for name in inspect.signature(CallList.create).parameters}
    assert {name.lower() for name, _ in carrier.requests[0]} <= known
    assert ("SendDigits", "wwww7") in carrier.requests[0]


async def test_an_unknown_number_gets_an_introduction(kinline, carrier, speech):
    await kinline.post("/v1/calls", to=MAY)
    await answer(carrier)
    assert speech.sentences[-1] == "What is your name?"


async def test_a_greeting_that_is_given_still_says_that_this_is_an_ai(start, carrier, speech):
    placing, answering = await start(), await start()
    await placing.post("/v1/calls", to=MAY, greeting="Happy birthday!")
    call = await carrier.next_ringing()
    url, parameters = await call.fetch_twiml()
    await call.open_stream(url.replace(placing.url[4:], answering.url[4:]), parameters)
    await call.listen(0.3)
    assert speech.sentences == ["This is Kinline, an AI companion.", "Happy birthday!"]


async def test_one_idempotency_key_rings_once(start, carrier):
    replicas, key = [await start(), await start()], {"Idempotency-Key": "morning"}
    answers = await asyncio.gather(
        *(each.http("POST", "/v1/calls", {"to": MAY}, headers=key) for each in replicas * 3)
    )
    assert len({(status, body["call_id"]) for status, body in answers}) == 1
    await answer(carrier)
    assert len(carrier.requests) == 1
    assert (await replicas[0].http("POST", "/v1/calls", {"to": "+12025550199"}, headers=key))[
        0
    ] == 409


async def test_a_status_never_moves_backwards(kinline, carrier):
    placed = await kinline.post("/v1/calls", to=MAY)
    call = await carrier.next_ringing()
    for reported, expected in [
        ("initiated", "ringing"),
        ("no-answer",) * 2,
        ("ringing", "no-answer"),
    ]:
        await call.report(reported)
        assert await status_of(kinline, placed) == expected


@pytest.mark.parametrize("answered", [True, False])
async def test_a_call_can_be_ended_over_http(kinline, carrier, answered):
    placed = await kinline.post("/v1/calls", to=MAY)
    call = await (answer(carrier) if answered else carrier.next_ringing())
    ended = await kinline.post(f"/v1/calls/{placed['call_id']}/end")
    assert ended["status"] == ("completed" if answered else "canceled")
    await eventually(lambda: call.ended_by_gateway)


async def test_a_summary_given_for_our_call_amends_it(kinline, carrier):
    placed = await kinline.post("/v1/calls", to=MAY)
    await (await answer(carrier)).hang_up()
    ours = await kinline.wrapped_up()
    await kinline.post(f"/v1/caller/{MAY}/call-end", call_id=placed["call_id"], summary="Cheerful.")
    (amended,) = await kinline.calls()
    assert amended == ours | {"summary": "Cheerful.", "metadata": amended["metadata"]}


async def test_outside_calling_hours_only_an_urgent_call_is_placed(start):
    closed = "-".join(f"{now() + timedelta(hours=hours):%H:%M}" for hours in (2, 3))
    kinline = await start(calling_hours=closed)
    await kinline.enrol(timezone="UTC")
    await kinline.enrol("+12025550199")
    status, body = await kinline.http("POST", "/v1/calls", {"to": MAY})
    assert (status, body["code"]) == (409, "outside_calling_hours")
    for request in ({"to": MAY, "urgent": True}, {"to": "+12025550199"}):
        assert (await kinline.http("POST", "/v1/calls", request))[0] == 202


def test_calling_hours_are_on_the_callers_clock():
    caller, hours = person(timezone="Asia/Shanghai").caller, (time(8), time(20))
    check_calling_hours(caller, hours, datetime(2026, 5, 1, 0, tzinfo=UTC))
    with pytest.raises(Conflict, match="It is 20:00"):
        check_calling_hours(caller, hours, datetime(2026, 5, 1, 12, tzinfo=UTC))


async def test_with_no_carrier_the_answer_says_what_to_set(start):
    status, body = await (await start(twilio={})).http("POST", "/v1/calls", {"to": MAY})
    assert status == 503 and "KINLINE_TWILIO__ACCOUNT_SID" in body["error"]


async def test_with_no_speech_a_caller_is_given_the_emergency_number(start, carrier, monkeypatch):
    monkeypatch.setattr("gateway.speech.voice_extra_installed", lambda: False)
    kinline = await start(stt={}, tts={})
    with pytest.raises(ConnectionRefusedError, match="In an emergency, call 911"):
        await carrier.call_in(MAY, kinline.url).answer()
    assert (await kinline.get("/health"))["status"] == "degraded"


@pytest.mark.parametrize("status", ["withdrawn", "deceased"])
async def test_somebody_who_has_left_the_programme_is_not_rung(kinline, carrier, status):
    await kinline.enrol(status=status)
    code, body = await kinline.http("POST", "/v1/calls", {"to": MAY, "urgent": True})
    assert (code, body["code"], carrier.requests) == (409, status, [])


async def test_only_the_listed_countries_are_dialled(start):
    kinline = await start(dial_countries="gb, US")
    abroad = await kinline.enrol("+8613900000000")
    for to in (abroad["id"], "+8613900000001"):
        code, body = await kinline.http("POST", "/v1/calls", {"to": to, "urgent": True})
        assert (code, body["code"]) == (409, "country_not_allowed")
    assert (await kinline.http("POST", "/v1/calls", {"to": MAY}))[0] == 202
