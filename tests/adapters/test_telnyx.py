"""What is peculiar to Telnyx. The rest is in test_voice_conformance.py."""

import asyncio
import logging
from base64 import b64encode

import numpy as np
import pytest
from telnyx.lib.webhook_verification import WebhookVerificationError, verify_webhook_signature

from adapters.speech import audio
from adapters.telephony.line import Audio
from adapters.telephony.telnyx import signature
from adapters.telephony.telnyx.stream import Reorderer
from personas.bot import HangUp, Transfer
from tests.support.bots import ScriptedBot
from tests.support.running import ANA, MAY, ROTA, turns
from tests.support.waiting import eventually


@pytest.fixture
def serve(start, telnyx):
    async def serve(bot=None, **changes):
        return await start(bot, twilio={}, telnyx=telnyx.settings | changes)

    return serve


async def record_of(kinline, placed):
    return await kinline.get(f"/v1/calls/{placed['call_id']}")


@pytest.mark.parametrize(
    ("age_seconds", "spoilt", "good"),
    [
        *((age, {}, abs(age) < 300) for age in (0, 295, -295, 305, -305)),
        (0, {signature.HEADER: ""}, False),
        (0, {signature.HEADER: "é"}, False),
        (0, {signature.HEADER: b64encode(bytes(64)).decode()}, False),
        (0, {signature.TIMESTAMP_HEADER: "soon"}, False),
    ],
)
async def test_we_judge_a_signature_as_telnyxs_library_does(telnyx, age_seconds, spoilt, good):
    headers, public_key = telnyx.sign("{}", age_seconds), telnyx.settings["public_key"]
    now = int(headers[signature.TIMESTAMP_HEADER]) + age_seconds
    try:
        verify_webhook_signature("{}", headers | spoilt, public_key)
    except WebhookVerificationError:
        assert not good
    else:
        assert good
    key = signature.read_key(public_key)
    assert signature.is_signed(headers | spoilt, key, b"{}", now) == good
    assert not signature.is_signed(headers, key, b"{ }", now)


async def test_v23_a_repeat_has_one_effect_and_a_lookalike_has_its_own(serve, telnyx):
    kinline = await serve()
    call, url = telnyx.call_in(MAY, kinline.url), f"{kinline.url}/telnyx/voice"
    call.over = True  # so that nothing follows from being answered
    event = call.event("call.initiated", direction="incoming")
    assert await asyncio.gather(telnyx.post(url, event), telnyx.post(url, event)) == [200, 200]
    assert len(telnyx.sent("answer")) == 1

    await call.tell("call.initiated", direction="incoming")
    await telnyx.post(f"{(await serve()).url}/telnyx/voice", event)
    first, lookalike, on_another_replica = (each["command_id"] for each in telnyx.sent("answer"))
    assert first == on_another_replica != lookalike


async def test_an_event_that_could_not_be_acted_on_is_taken_again(serve, telnyx):
    kinline = await serve()
    call, url = telnyx.call_in(MAY, kinline.url), f"{kinline.url}/telnyx/voice"
    event = call.event("call.initiated", direction="incoming")
    telnyx.failures += [400, 503]
    assert [await telnyx.post(url, event), await telnyx.post(url, event)] == [502, 200]
    await call.listen(0.1)


async def test_v24_calls_are_matched_with_a_null_client_state(serve, telnyx):
    telnyx.echoes_state = False
    kinline = await serve(ScriptedBot(["One moment. ", Transfer(ANA)]))
    await telnyx.call_in(MAY, kinline.url).answer()
    assert (await kinline.wrapped_up())["direction"] == "inbound"

    placed = await kinline.post("/v1/calls", to=MAY)
    await (await telnyx.next_ringing()).answer()
    assert (await kinline.wrapped_up(count=2))["call_id"] == placed["call_id"]
    assert len(telnyx.sent("transfer")) == 2 and not telnyx.sent("speak")


async def test_v24_a_webhook_may_beat_the_dial_response(serve, telnyx):
    kinline = await serve()
    telnyx.echoes_state, telnyx.before_dial_response = False, lambda call: call.hang_up("busy")
    placed = await kinline.post("/v1/calls", to="202-555-0123 ext 7")
    await telnyx.next_ringing()
    assert (await record_of(kinline, placed))["status"] == "busy"
    (dial,) = telnyx.sent("dial")
    assert dial["send_digits_on_answer"] == "wwww7" and "answering_machine_detection" not in dial


async def test_v24_an_unmatched_event_is_logged_and_an_unknown_one_ignored(serve, telnyx, caplog):
    call = telnyx.call_in(MAY, (await serve()).url)
    await call.tell("call.initiated", direction="outgoing")
    await call.tell("call.something.new", surprise=[1])
    assert caplog.text.count("matches no call") == 1 and not telnyx.commands


async def test_machine_detection_is_only_a_hint(serve, telnyx):
    kinline = await serve(machine_detection=True)
    placed = await kinline.post("/v1/calls", to=MAY)
    call = await telnyx.next_ringing()
    assert telnyx.sent("dial")[0]["answering_machine_detection"] == "detect"
    await call.answer()
    for result in ("not_sure", "machine"):
        await call.tell("call.machine.detection.ended", result=result)
        stored = await kinline.gateway.records.calls.get(placed["call_id"])
        assert stored.machine_suspected == (result == "machine")
    await call.listen(0.1)
    assert not call.ended.is_set()


@pytest.mark.parametrize("rota", [ROTA, None])
async def test_with_no_speech_telnyx_says_the_fallback_and_forwards(serve, telnyx, rota):
    kinline = await serve()
    kinline.gateway.switchboard._speech = None
    if rota:
        await kinline.plan(**rota)
    call = telnyx.call_in(MAY, kinline.url)
    await call.answer()
    await eventually(lambda: call.forwarded_to or call.ended_by_gateway)
    assert "911" in call.spoken[0] and call.forwarded_to == (rota and ANA)
    assert not telnyx.sent("streaming_start")


async def test_a_dropped_stream_is_forwarded_once_and_ended_if_nobody_answers(serve, telnyx):
    kinline = await serve()
    await kinline.plan(**ROTA)
    call = telnyx.call_in(MAY, kinline.url)
    await call.answer()
    await call.drop()
    await asyncio.gather(call.tell("streaming.failed"), call.tell("streaming.stopped"))
    assert await eventually(lambda: call.forwarded_to) == ANA and len(call.spoken) == 1

    onward = telnyx.call_in(ANA, kinline.url)
    onward.state = telnyx.sent("transfer")[0]["target_leg_client_state"]
    await onward.hang_up("no-answer")
    await eventually(lambda: call.ended_by_gateway)


@pytest.mark.parametrize(("status", "hangups"), [(422, 1), (500, 0)])
async def test_a_failed_forward_ends_the_call_unless_it_may_ring(serve, telnyx, status, hangups):
    kinline = await serve()
    await kinline.plan(**ROTA)
    telnyx.failures.append(status)
    await telnyx.call_in(MAY, kinline.url).tell("call.speak.ended")
    assert (len(telnyx.sent("transfer")), len(telnyx.sent("hangup"))) == (1, hangups)


async def test_a_stream_that_telnyx_refuses_falls_back_and_logs_no_token(serve, telnyx, caplog):
    caplog.set_level(logging.INFO)
    call = telnyx.call_in(MAY, (await serve()).url)
    telnyx.failures.append(422)
    await call.tell("call.answered")
    await eventually(lambda: call.spoken)
    assert telnyx.sent("streaming_start")[0]["stream_auth_token"] not in caplog.text


async def test_a_transfer_that_may_be_ringing_is_not_repeated(serve, telnyx, speech):
    kinline = await serve(ScriptedBot(["One moment. ", Transfer(ANA)]))
    call = telnyx.call_in(MAY, kinline.url)
    await call.answer()
    telnyx.failures.append(500)
    await call.until(lambda: "I'm sorry, I couldn't put you through." in speech.sentences)
    assert len(telnyx.sent("transfer")) == 1 and not call.ended.is_set()


async def test_a_stream_needs_its_own_calls_token(serve, telnyx, caplog):
    kinline = await serve(ScriptedBot([HangUp(), "Goodbye."]))
    await telnyx.call_in(MAY, kinline.url).answer()
    (stream,) = telnyx.sent("streaming_start")
    for token in ("", stream["stream_auth_token"]):
        other = telnyx.call_in(ANA, kinline.url)
        await other.open_stream(stream["stream_url"], token)
        await asyncio.wait_for(other.ended.wait(), 5)
    assert caplog.text.count("Refused a media stream") == 2
    assert stream["stream_auth_token"] not in caplog.text


async def test_shuffled_alaw_frames_are_heard_in_order(serve, telnyx, speech, spoken):
    kinline = await serve()
    call = telnyx.call_in(MAY, kinline.url)
    call.encoding, call._tick = "PCMA", lambda: asyncio.sleep(0)  # this test sends the frames
    await call.answer()
    levels = audio.decode(audio.from_alaw(bytes(range(256))))
    alaw = np.abs(audio.decode(spoken["word"])[:, None] - levels).argmin(1).astype("u1").tobytes()
    frames = [alaw[start : start + 160] for start in range(0, len(alaw), 160)]
    speech.transcripts.append("No")
    for junk in ("{", "[]", '{"event": "media"}', '{"event": "new"}', b"\0"):
        await call.send_raw(junk)
    for index in sorted(range(len(frames)), key=lambda index: index ^ 3):
        await call.send("media", chunk=str(index + 1), payload=b64encode(frames[index]).decode())
    await call.hang_up()

    assert turns(await kinline.wrapped_up(), "caller") == ["No"]
    heard = audio.encode(speech.clips[0])
    assert audio.encode(audio.decode(audio.from_alaw(alaw[:1200]))) in heard


def test_alaw_is_read_as_g711_defines_it():
    samples = audio.decode(audio.from_alaw(bytes([0xD5, 0x55, 0xC5, 0xE5, 0xAA, 0x2A]))) * 32768
    assert np.allclose(samples, [8, -8, 264, 1056, 32256, -32256], rtol=0.04)


def test_a_lost_frame_holds_up_only_a_few_and_a_repeated_one_is_dropped():
    order = Reorderer()
    passed = [order.push(n, Audio(bytes([n]))) for n in (1, 1, 3, 4, 5, 6, 7, 8, 2, 10)]
    assert [[each.mulaw[0] for each in ready] for ready in passed if ready] == [
        [1],
        [3, 4, 5, 6, 7, 8],
    ]
    assert order.flush() == [Audio(bytes([10]))]


async def test_the_first_carrier_that_is_set_up_to_dial_does(start, carrier, telnyx):
    only_answers = {"auth_token": carrier.account.auth_token}
    for twilio, dialling in ((carrier.settings, carrier), (only_answers, telnyx)):
        kinline = await start(twilio=twilio, telnyx=telnyx.settings)
        await kinline.post("/v1/calls", to=MAY)
        await dialling.next_ringing()
    assert len(carrier.calls) == len(telnyx.calls) == 1
