"""Paging through Telnyx, alone and behind Twilio."""

import asyncio
import re
import socket
from datetime import timedelta

import pytest

from adapters.telephony import rest
from gateway import pagers
from gateway.alerts import dropped_lines
from memory.errors import CarrierFailed
from tests.support.running import ANA, BEN, MAY, ROTA
from tests.support.telnyx import text_from
from tests.support.waiting import eventually


@pytest.fixture
def serve(start, telnyx):
    async def serve(**changes):
        kinline = await start(telnyx=telnyx.settings, **changes)
        await kinline.plan(**ROTA)
        await kinline.enrol(access_notes="Side gate, code 4471", emergency_contacts=[])
        return kinline

    return serve


@pytest.fixture
def dead_twilio(carrier):
    """Settings for a Twilio that refuses connections, or takes them and never answers."""
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))

        def dead_twilio(*, hangs):
            if hangs:
                port.listen()
            return dict(carrier.settings) | {"api_url": f"http://127.0.0.1:{port.getsockname()[1]}"}

        yield dead_twilio


async def paged(simulator, number=ANA):
    """The text and the call."""

    def both():
        theirs = {page.is_text: page for page in simulator.pages if page.to == number}
        return len(theirs) == 2 and (theirs[True], theirs[False])

    return await eventually(both)


async def picked_up(call):
    await call.answer()
    await eventually(lambda: call.gathering)
    return call


async def deliveries_become(kinline, *wanted):
    async def check():
        (alert,) = await kinline.alerts()
        found = sorted((each["channel"], each["state"]) for each in alert["deliveries"])
        return found == sorted(wanted) and alert["deliveries"]

    return await eventually(check)


async def in_trouble_on(simulator, kinline):
    call = simulator.call_in(MAY, kinline.url)
    await call.answer()
    await call.until(lambda: call.played)
    await call.press("9")
    return call


@pytest.mark.parametrize("echoes_state", [True, False])
async def test_a_telnyx_call_says_what_happened_and_only_key_1_takes_it(
    serve, telnyx, echoes_state
):
    kinline, telnyx.echoes_state = await serve(twilio={}), echoes_state
    await kinline.raise_alert(words="<speak>Found on the floor</speak>")
    text, call = await paged(telnyx)
    await picked_up(call)
    for part in ("EMERGENCY: May, a fall", "<speak>Found on the floor"):
        assert part in text.words and part in call.spoken[0]
    assert "Press 1" in await call.choose("7")
    await text.report("delivered")
    await deliveries_become(kinline, ("call", "delivered"), ("sms", "delivered"))
    await kinline.alert_with(state="open")

    assert "code 4471" in await call.choose("1")
    await kinline.alert_with(acknowledged_by="Ana")
    await eventually(lambda: call.ended_by_gateway or not echoes_state)
    assert {each["payload_type"] for each in telnyx.sent("gather_using_speak")} == {"text"}


async def test_voicemail_is_hung_up_on_and_failures_are_recorded(serve, telnyx):
    kinline = await serve(twilio={})
    await kinline.raise_alert()
    text, call = await paged(telnyx)
    await text.report("delivery_failed", "40008")
    await call.hang_up("no-answer")
    found = await deliveries_become(kinline, ("call", "failed"), ("sms", "failed"))
    assert {each["error"] for each in found} == {"no-answer", "delivery_failed 40008"}

    kinline.jump(minutes=3)
    voicemail = await picked_up((await paged(telnyx, BEN))[1])
    await voicemail.tell("call.gather.ended", digits="", status="timeout")
    await eventually(lambda: voicemail.ended_by_gateway)
    await kinline.alert_with(state="open")


async def test_a_signed_reply_takes_it_and_is_answered_once_however_often_it_comes(serve, telnyx):
    kinline, other = await serve(twilio={}), await serve(twilio={})
    await kinline.raise_alert()
    code = re.search(r"Reply (\d{4})", (await paged(telnyx))[0].words)[1]
    await deliveries_become(other, ("call", "sent"), ("sms", "sent"))
    reply = text_from(ANA, code)
    for path in ("/telnyx/sms", "/telnyx/page"):
        assert (await kinline.http("POST", path, data=reply))[0] == 403
    await kinline.alert_with(state="open")

    urls = [f"{each.url}/telnyx/sms" for each in (kinline, kinline, other)]
    assert await asyncio.gather(*(telnyx.post(url, reply) for url in urls)) == [200] * 3
    (answer,) = telnyx.replies.values()
    assert answer["to"] == ANA and "You have taken" in answer["text"]
    assert "closed" in await telnyx.text_in(ANA, f"{code} done, she is up", kinline.url)


async def test_the_callers_own_carrier_rings_and_puts_a_nurse_through(
    serve, telnyx, carrier, monkeypatch
):
    monkeypatch.setattr(dropped_lines, "LINE_CLEARS", timedelta(0))
    kinline = await serve()
    hers = await in_trouble_on(telnyx, kinline)
    (page,) = await eventually(lambda: telnyx.pages)
    assert "Press 2" in await (await picked_up(page)).choose("1")
    await page.choose("2")
    assert await eventually(lambda: page.bridged_to) is hers
    await kinline.wrapped_up()
    assert hers.spoken == ["I am putting you through to Ana now."] and not hers.over

    alert = await kinline.alert_with(line="transferred")
    await kinline.post(f"/v1/alerts/{alert['id']}/put-through", phone=BEN)
    second = await picked_up((await eventually(lambda: telnyx.pages[1:]))[0])
    assert "could not be put through" in await second.choose("2")
    await eventually(lambda: second.over)
    assert not hers.over

    await hers.hang_up()
    assert (await carrier.next_ringing()).fields["To"] == MAY


async def test_a_caller_is_not_left_waiting_for_a_nurse_who_has_gone(serve, telnyx):
    kinline = await serve(twilio={})
    hers = await in_trouble_on(telnyx, kinline)
    page = await picked_up((await paged(telnyx))[1])
    page.over = True
    await page.tell("call.gather.ended", digits="2", status="valid")
    await eventually(lambda: hers.ended_by_gateway)
    await kinline.alert_with(line="dropped")


async def test_a_page_that_fell_over_does_not_offer_to_join_two_carriers_calls(
    serve, telnyx, carrier
):
    kinline = await serve()
    carrier.page_failures += [500, 400]
    hers = await in_trouble_on(carrier, kinline)
    page = await picked_up((await paged(telnyx))[1])
    assert "could not be put through" in await page.choose("2")
    await kinline.alert_with(acknowledged_by="Ana", line=None)
    assert not hers.redirected and not carrier.pages


@pytest.mark.parametrize("hangs", [True, False])
async def test_an_alert_goes_by_telnyx_when_twilio_is_dead(
    serve, telnyx, dead_twilio, monkeypatch, hangs
):
    monkeypatch.setattr(pagers, "PATIENCE_SECONDS", 0.2)
    kinline = await serve(twilio=dead_twilio(hangs=hangs))
    await kinline.raise_alert()
    found = await deliveries_become(kinline, ("call", "sent"), ("sms", "sent"))
    assert [each["attempts"] for each in found] == [1, 1] and await paged(telnyx)
    assert "You have taken" in await telnyx.text_in(ANA, "OK", kinline.url)


async def test_when_both_fail_the_retry_starts_with_the_second(serve, telnyx, carrier):
    kinline = await serve()
    carrier.page_failures += [400, 400]
    telnyx.failures += [503, 503]
    await kinline.raise_alert()
    await eventually(lambda: not telnyx.failures)
    for each in await deliveries_become(kinline, ("call", "waiting"), ("sms", "waiting")):
        assert re.search("Twilio .* 400.*Telnyx .* 503", each["error"])
    kinline.jump(seconds=2)
    await paged(telnyx)
    assert not carrier.pages
    assert "You have taken" in await carrier.text_in(ANA, "OK", kinline.url)


async def test_a_page_that_was_taken_and_not_delivered_goes_once_by_the_other(
    serve, telnyx, carrier
):
    kinline = await serve()
    await kinline.raise_alert()
    text, call = await paged(carrier)
    await call.report("no-answer")  # no fault of the carrier's
    await text.report("undelivered")
    (again,) = await eventually(lambda: telnyx.pages)
    assert again.words == text.words
    await again.report("delivery_failed")
    await text.report("undelivered")
    await deliveries_become(kinline, ("call", "failed"), ("sms", "failed"), ("sms", "failed"))


@pytest.mark.parametrize(
    ("failures", "falls_over"), [([], False), ([401], True), ([429] * 2, True), ([500], False)]
)
async def test_a_reminder_falls_over_only_if_it_surely_was_not_sent(
    start, telnyx, carrier, monkeypatch, failures, falls_over
):
    monkeypatch.setattr(rest, "_RETRY_WAIT_SECONDS", [0])
    kinline = await start(telnyx=telnyx.settings)
    carrier.page_failures += failures
    sent = await kinline.gateway.scheduler._text(MAY, "Time for your tablets.")
    assert sent == (falls_over or not failures)
    assert (len(carrier.pages), len(telnyx.pages)) == (not failures, falls_over)


@pytest.mark.parametrize("hangs", [True, False])
async def test_a_reminder_falls_over_from_a_closed_port_and_not_from_a_silent_one(
    start, telnyx, dead_twilio, monkeypatch, hangs
):
    monkeypatch.setattr(rest, "_TIMEOUT", rest.aiohttp.ClientTimeout(total=1 if hangs else 10))
    kinline = await start(twilio=dead_twilio(hangs=hangs), telnyx=telnyx.settings)
    await kinline.gateway.scheduler._text(MAY, "Time for your tablets.")
    assert len(telnyx.pages) == (not hangs)


async def test_somebody_who_texted_stop_is_not_texted_from_the_other_number(start, telnyx, carrier):
    carriers = (await start(telnyx=telnyx.settings)).gateway.carriers
    both = pagers.Pagers(dict(reversed(carriers.items())))
    telnyx.code, telnyx.failures = "40300", [409, 409]
    with pytest.raises(CarrierFailed, match="409"):
        await both.text_at_most_once(MAY, "Hello")
    with pytest.raises(CarrierFailed, match="409"):
        await both.at_least_once(list(carriers)[::-1], lambda _, by: by.text("", MAY, "Hello"))
    assert not carrier.pages and not pagers.another_carrier_may_help("undelivered 21610")


async def test_a_plea_from_a_number_that_nobody_knows_is_screened(start, telnyx):
    kinline = await start(telnyx=telnyx.settings)
    assert await telnyx.text_in(MAY, "Is this the pharmacy", kinline.url) is None
    assert "911" in await telnyx.text_in(MAY, "I've fallen and can't get up", kinline.url)
    assert (await kinline.alert_with(level="emergency"))["caller"]["phone"] == MAY
