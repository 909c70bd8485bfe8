"""What every carrier must do, each against a simulator of its provider."""

import asyncio
import logging

import pytest
from pydantic import SecretStr

from adapters.speech import audio
from adapters.telephony.twilio.simulated_call import SimulatedCall
from adapters.telephony.twilio.simulator import SimulatedTwilio
from gateway.keys import Keys
from personas.bot import HangUp, Transfer
from tests.support.asterisk import SimulatedAsterisk
from tests.support.balancer import Balancer
from tests.support.bots import ScriptedBot
from tests.support.relay import RelayedCall, SimulatedRelay
from tests.support.running import ANA, MAY, Running, turns
from tests.support.telnyx import SimulatedTelnyx
from tests.support.waiting import eventually

FALLEN = "I've fallen and can't get up"
SIMULATORS = {"twilio": SimulatedTwilio, "telnyx": SimulatedTelnyx, "asterisk": SimulatedAsterisk}
PROOFS = {  # the route that admits a call, and the setting that it is checked with
    "twilio": ("POST", "auth_token", "another-secret"),
    "telnyx": ("POST", "public_key", "A6EHv/POEL4dcN0Y50vAmWfk1jCbpQ1fHdyGZBJVMbg="),
    "asterisk": ("GET", "secret", "another-secret"),
}


@pytest.fixture(params=[*SIMULATORS, "twilio relay"])
def channel(request):
    return request.param


@pytest.fixture
def name(channel):
    return channel.split()[0]


@pytest.fixture
async def carrier(channel, speech):
    simulator = SIMULATORS[channel]() if channel in SIMULATORS else SimulatedRelay(speech)
    async with simulator as simulated:
        yield simulated


@pytest.fixture
def say(say):
    return lambda call, words, clip: (
        call.speak(words) if isinstance(call, RelayedCall) else say(call, words, clip)
    )


@pytest.fixture
def serve(start, name, carrier):
    async def serve(bot=None, **changes):
        settings = {"twilio": {}} | {name: dict(carrier.settings) | changes}
        kinline = await start(bot, **settings)
        carrier.gateway_url = kinline.url
        return kinline

    return serve


async def ring_in(carrier, kinline):
    """Returns as the greeting begins."""
    call = carrier.call_in(MAY, kinline.url)
    await call.answer()
    await call.until(lambda: call.played.strip(audio.SILENCE))
    return call


def forwarded_to(call):
    if isinstance(call, SimulatedCall):
        return call.redirected and call.redirected.twiml.findtext("Dial")
    return call.forwarded_to


async def test_context_is_loaded_before_dialling(serve, carrier):
    kinline = await serve()
    await kinline.enrol()
    placed = await kinline.post("/v1/calls", to=MAY)
    call = await carrier.next_ringing()
    assert "Penicillin" in (await kinline.get(f"/v1/calls/{placed['call_id']}"))["prompt_context"]
    await call.answer()
    await call.listen(0.3)
    await call.press("1")
    await call.hang_up()

    logged = await kinline.wrapped_up()
    assert turns(logged)[0].startswith("Hello, May.")
    assert (logged["call_id"], logged["direction"]) == (placed["call_id"], "outbound")


async def test_each_request_of_a_call_may_land_on_another_replica(start, name, carrier, tmp_path):
    async with Balancer() as balancer:
        settings = {"twilio": {}, name: dict(carrier.settings), "public_url": balancer.url}
        for folder in "abc":
            balancer.replicas.append((await start(data_dir=tmp_path / folder, **settings)).url)
        kinline, carrier.gateway_url = Running(balancer.url), balancer.url
        await kinline.enrol()
        await kinline.post("/v1/calls", to=MAY)
        placed = await carrier.next_ringing()
        await placed.answer()
        await placed.listen(0.3)
        await placed.press("1")
        await placed.hang_up()
        assert turns(await kinline.wrapped_up())[0].startswith("Hello, May.")

        await (await ring_in(carrier, kinline)).press("9")
        assert (await kinline.alert_with(level="emergency"))["caller"]["display_name"] == "May"


async def test_a_call_that_is_not_answered_ends_with_its_reason(serve, carrier):
    kinline = await serve()
    for status in ("no-answer", "busy"):
        placed = await kinline.post("/v1/calls", to=MAY)
        await (await carrier.next_ringing()).hang_up(status)
        assert (await kinline.get(f"/v1/calls/{placed['call_id']}"))["status"] == status


async def test_a_dial_is_tried_again_only_if_no_phone_can_be_ringing(serve, carrier):
    kinline = await serve()
    carrier.failures += [429, 500]
    placed = await kinline.post("/v1/calls", to=MAY)

    async def error():
        return (await kinline.get(f"/v1/calls/{placed['call_id']}")).get("error")

    assert "500: A simulated failure" in await eventually(error)
    assert not carrier.calls


async def test_talking_over_a_reply_stops_it(serve, carrier, speech, say):
    speech.sentence_seconds = 20
    kinline = await serve(ScriptedBot(["A long story."], ["Answer."]))
    call = await ring_in(carrier, kinline)
    speech.sentence_seconds = 0.15
    await say(call, "Wait a moment", "word")
    await call.until(lambda: call.clears and "Answer." in speech.sentences)
    (conversation,) = kinline.gateway.conversations.under_way_with(MAY)
    await call.until(lambda: "Answer." in [turn.text for turn in conversation.scene.turns])
    await call.hang_up()

    assert len(call.played.replace(audio.SILENCE, b"")) < 7 * audio.RATE
    assert turns(await kinline.wrapped_up())[-2:] == ["Wait a moment", "Answer."]


async def test_key_9_raises_an_emergency(serve, carrier):
    kinline = await serve()
    await (await ring_in(carrier, kinline)).press("9")
    alert = await kinline.alert_with(level="emergency")
    assert (alert["kinds"], alert["caller"]["phone"]) == (["help"], MAY)


@pytest.mark.usefixtures("only_hanging_up_ends_a_fragment")
@pytest.mark.parametrize("ending", ["hang_up", "drop"])
async def test_last_words_are_screened_however_the_line_ends(serve, carrier, speech, say, ending):
    kinline = await serve()
    call = await ring_in(carrier, kinline)
    await say(call, FALLEN, "word")
    await asyncio.sleep(0.05)
    assert not speech.clips
    await getattr(call, ending)()

    await kinline.alert_with(kinds=["fall"], words=FALLEN)
    assert turns(await kinline.wrapped_up(), "caller") == [FALLEN]


async def test_a_goodbye_is_heard_out_before_hanging_up(serve, carrier, speech, monkeypatch):
    monkeypatch.setattr("gateway.conversation.playback._MARK_OVERDUE_SECONDS", 600)
    speech.sentence_seconds = 0.41  # not a whole number of frames
    kinline = await serve(ScriptedBot([HangUp(), "Take care. Goodbye."]))
    call = await ring_in(carrier, kinline)
    await asyncio.wait_for(call.ended.wait(), 20)  # sooner than if its mark were lost

    assert call.ended_by_gateway
    assert len(call.played.strip(audio.SILENCE)) > 0.815 * audio.RATE
    assert turns(await kinline.wrapped_up()) == ["Take care. Goodbye."]


async def test_a_transfer_joins_the_caller_to_the_number_and_ends_our_part(serve, carrier):
    kinline = await serve(ScriptedBot(["One moment. ", Transfer(ANA)]))
    call = await ring_in(carrier, kinline)
    assert turns(await kinline.wrapped_up()) == ["One moment."]
    assert await eventually(lambda: forwarded_to(call)) == ANA
    assert not call.ended_by_gateway


async def test_a_wrong_signature_or_secret_is_refused_and_logged(serve, name, carrier, caplog):
    caplog.set_level(logging.INFO)
    method, setting, other = PROOFS[name]
    kinline = await serve(**{setting: other})
    with pytest.raises(Exception, match="403"):
        await carrier.call_in(MAY, kinline.url).answer()
    (line,) = [each.getMessage() for each in caplog.records if each.name.startswith("adapters")]
    assert f"{kinline.url}/{name}/voice" in line and other not in caplog.text

    status, body = await kinline.http(method, f"/{name}/voice")  # the admin key is no proof
    assert (status, body["code"]) == (403, "bad_signature")
    assert not await kinline.calls()


async def test_no_token_or_secret_is_logged(serve, name, carrier, caplog, monkeypatch):
    caplog.set_level(logging.INFO)
    kinline = await serve()
    tokens, sign = [], Keys.sign
    monkeypatch.setattr(Keys, "sign", lambda *given: tokens.append(sign(*given)) or tokens[-1])
    await (await ring_in(carrier, kinline)).drop()
    await kinline.wrapped_up()

    own = dict(getattr(kinline.gateway.settings, name)).values()
    secrets = [each.get_secret_value() for each in own if isinstance(each, SecretStr)]
    logged = [each.getMessage() for each in caplog.records if each.name != "aiohttp.access"]
    assert tokens and secrets
    assert [line for line in logged if any(each in line for each in tokens + secrets)] == []


@pytest.mark.parametrize("channel", ["twilio"])
async def test_a_status_that_comes_late_does_not_reopen_a_call(serve, carrier):
    kinline = await serve()
    placed = await kinline.post("/v1/calls", to=MAY)
    call = await carrier.next_ringing()
    for status in ("busy", "ringing", "initiated", "in-progress"):
        await call.report(status)
        assert (await kinline.get(f"/v1/calls/{placed['call_id']}"))["status"] == "busy"
