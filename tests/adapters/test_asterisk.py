"""What is peculiar to Asterisk. The rest is in test_voice_conformance.py."""

import asyncio
from pathlib import Path

import pytest

from adapters.speech import audio
from tests.support.asterisk import SimulatedAsterisk
from tests.support.bots import ScriptedBot
from tests.support.running import MAY
from tests.support.waiting import eventually


@pytest.fixture
async def pbx():
    async with SimulatedAsterisk() as simulated:
        yield simulated


@pytest.fixture
def serve(start, pbx):
    async def serve(bot=None, **changes):
        kinline = await start(bot, twilio={}, asterisk=pbx.settings | changes)
        pbx.gateway_url = kinline.url
        return kinline

    return serve


async def test_audio_waits_from_xoff_until_xon(serve, pbx):
    call = pbx.call_in(MAY, (await serve(ScriptedBot([1, "Hello."]))).url)
    await call.answer()
    await call.send("MEDIA_XOFF")
    await asyncio.sleep(1.6)
    assert not call.played.strip(audio.SILENCE)
    await call.send("MEDIA_XON")
    await asyncio.wait_for(call.listen(0.1), 3)
    assert call.played.strip(audio.SILENCE)


async def test_a_long_reply_never_overfills_the_queue_and_is_flushed_whole(serve, pbx, speech, say):
    speech.sentence_seconds = 40
    call = pbx.call_in(MAY, (await serve(ScriptedBot(["A long story."], ["Answer."]))).url)
    await call.answer()
    await call.until(lambda: call.queued_seconds > 14)
    speech.sentence_seconds = 0.15
    await call.send("MEDIA_XOFF")
    await say(call, "Wait a moment", "word")
    await call.until(lambda: call.clears)
    await asyncio.wait_for(call.listen(0.7), 5)
    assert "Answer." in speech.sentences and not call.queued_seconds


async def test_unknown_and_malformed_messages_are_ignored(serve, pbx):
    kinline = await serve()
    call = pbx.call_in(MAY, kinline.url)
    await call.answer()
    for junk in ("MEDIA_XON", "[]", '{"event": "DTMF_END"}', '{"event": "QUEUE_DRAINED"}', b""):
        await call.send_raw(junk)
    await call.press("9")
    await kinline.alert_with(kinds=["help"])


async def test_with_no_speech_the_call_is_left_to_the_dialplan(serve, pbx):
    kinline = await serve()
    kinline.gateway.switchboard._speech = None
    call = pbx.call_in(MAY, kinline.url)
    await call.answer()
    await asyncio.wait_for(call.ended.wait(), 5)
    assert not call.over


async def test_a_wrong_secret_is_refused_both_ways(serve, pbx):
    kinline = await serve(secret="another-secret")
    placed = await kinline.post("/v1/calls", to=MAY)

    async def error():
        return (await kinline.get(f"/v1/calls/{placed['call_id']}")).get("error")

    assert "401" in await eventually(error)
    status, _ = await kinline.http("POST", "/asterisk/status", key=None, headers=pbx.credentials)
    assert status == 403


async def test_the_manuals_dialplan_has_every_name_that_we_dial_with(serve, pbx):
    kinline = await serve()
    placed = await kinline.post("/v1/calls", to="202-555-0123 ext 7")
    await (await pbx.next_ringing()).hang_up("failed")
    assert (await kinline.get(f"/v1/calls/{placed['call_id']}"))["status"] == "failed"

    (asked,) = pbx.originated
    assert (asked["endpoint"], asked["__KINLINE_DIGITS"]) == (
        f"Local/{MAY}@kinline-dial/n",
        "wwww7",
    )
    manual = (Path(__file__).parents[2] / "docs" / "asterisk.md").read_text()
    variables = [name.lstrip("_") for name in asked if name.startswith("_")]
    assert all(name in manual for name in ("[kinline-dial]", f"[{asked['context']}]", *variables))
