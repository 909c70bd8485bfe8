"""Slow speakers, nods, mumbles and echo, on calls with real speech and voice detection."""

import asyncio
import gc
from base64 import b64encode
from pathlib import Path

import numpy as np
import pytest

from adapters.downloads import Models
from adapters.speech import audio
from adapters.speech.local import Piper
from gateway.conversation.conversation import Conversation
from gateway.conversation.patience import Patience
from gateway.conversation.voice import VoiceCall
from gateway.settings import Settings
from memory.call_log import Turn
from personas.bot import HangUp, Scene
from personas.dialogue import Heard
from tests.support.bots import ScriptedBot
from tests.support.running import turns
from tests.support.waiting import eventually

ASKED = Scene("voice", "en", "US", turns=(Turn(role="assistant", text="Did you sleep well?"),))
ADVICE = "If you have chest pain, call for help. I will stay on the line with you."


@pytest.mark.parametrize(
    ("words", "wait"),
    [
        *[(each, 900) for each in ("Yes.", "No, thank you.", "What day is it?", "挺好的，谢谢。")],
        *[
            (each, 1500)
            for each in ("I slept well.", "Yes, I'd love to.", "So do I.", "天气很暖和。")
        ],
        *[(each, 3000) for each in ("I took my.", "Yes, but", "It was...", "Um.", "我吃了那个")],
    ],
)
def test_the_wait_follows_what_has_been_said(words, wait):
    assert Patience(fixed=False).wait_ms(ASKED, Heard(words), in_danger=False) == wait
    assert Patience(fixed=True).wait_ms(ASKED, Heard(words), in_danger=False) == 1500
    assert Patience(fixed=False).wait_ms(ASKED, Heard(words), in_danger=True) == 1500


def wait_after(*turns_of_pauses):
    """Each turn begins long after the last, unless its first pause is given as negative."""
    patience = Patience(fixed=False)
    for pauses in turns_of_pauses:
        for quiet_ms in pauses if pauses[:1] < [0] and pauses else [9000, *pauses]:
            patience.sound_began(abs(quiet_ms))
            patience.words_came()
        patience.turn_ended(ASKED, patience.wait_ms(ASKED, None, in_danger=False))
    return patience.wait_ms(ASKED, None, in_danger=False)


def test_the_wait_grows_quickly_and_shrinks_slowly_within_its_bounds():
    assert 2000 < wait_after([2000]) < 2600
    assert 1400 < wait_after([]) < 1500
    assert 800 <= wait_after(*[[]] * 200) < 850
    assert 3900 < wait_after(*[[3900]] * 20) <= 4000


def test_going_on_just_after_the_turn_has_ended_counts_as_being_cut_off():
    assert wait_after([], [-1900]) > 2000
    assert wait_after([], [-2600]) < 1500


async def test_a_slow_speaker_is_heard_out_and_is_given_longer_next_time(start, ring, say_slowly):
    bot = ScriptedBot(["Hello."], *[["Thank you."]] * 3)
    kinline = await start(bot, pause_ms=None)
    call = await ring(kinline)
    await say_slowly(call, ["I took my", "tablets", "all of them"], 1.52)
    alert = await kinline.alert_with(kinds=["overdose"])
    await call.listen(0.3)
    await call.hang_up()

    logged = await kinline.wrapped_up()
    assert turns(logged)[:2] == ["Hello.", "I took my tablets all of them"]
    assert "all of them" in alert["words"] and len(turns(logged)) == 3
    records = kinline.gateway.records
    person = await records.people.get(records.who(logged["caller_id"]))
    assert 1650 < records.cast.persona_for(person).pause_ms < 2200


async def test_unfinished_words_that_are_recognised_late_still_lengthen_the_wait(
    start, speech, ring, say_slowly
):
    kinline = await start(pause_ms=None)
    call = await ring(kinline)
    speech.recognition_seconds = 1.4
    await say_slowly(call, ["I went to the", "market"], 2.3)
    await call.listen(0.2)
    await call.hang_up()
    assert turns(await kinline.wrapped_up(), "caller") == ["I went to the market"]


async def test_a_reply_is_ready_before_the_wait_ends_and_a_dropped_one_leaves_no_trace(
    start, speech, ring, say
):
    kinline = await start(pause_ms=8000)
    await kinline.enrol()
    call = await ring(kinline)
    sent, made = len(call.received), len(speech.sentences)
    await say(call, "Remember that my bus is the 42.")
    await call.until(lambda: len(speech.sentences) > made)
    assert len(call.received) == sent and not await kinline.memories()
    await say(call, "No, don't remember that", "word")
    await call.hang_up()
    assert len(turns(await kinline.wrapped_up())) == 2


async def test_help_said_over_a_reply_stops_it_and_raises_an_alert(start, speech, ring, say):
    speech.sentence_seconds = 20
    kinline = await start(ScriptedBot(["A long story."]))
    call = await ring(kinline, hear_greeting=False)
    speech.sentence_seconds = 0.15
    await say(call, "Help!", "word")
    await kinline.alert_with(level="emergency", kinds=["help"])
    await call.until(lambda: any("911" in sentence for sentence in speech.sentences))
    await call.listen(0.5)
    assert len(call.played.replace(audio.SILENCE, b"")) < 7 * audio.RATE


async def test_a_mumble_and_then_silence_end_in_a_welfare_check(start, speech, ring, say):
    kinline = await start(ScriptedBot(["Hello."]), silence_seconds=1)
    call = await ring(kinline)
    await say(call, "")
    await call.until(lambda: False)
    pack = ASKED.pack
    asked = " ".join(speech.sentences)
    assert asked.index(pack.say("not_caught")) < asked.index(pack.say("no_answer"))
    assert [alert["level"] for alert in await kinline.alerts()] == ["welfare"]


def open_files():
    return len(list(Path("/dev/fd").iterdir()))


async def rush(call, sound):
    """All at once, and not in real time."""
    for start in range(0, len(sound), 500_000):
        await call.send("media", payload=b64encode(sound[start : start + 500_000]).decode())


async def test_going_on_before_a_slow_recogniser_has_answered_keeps_the_turn_whole(
    kinline, speech, spoken, ring
):
    call = await ring(kinline)
    speech.recognition_seconds = 0.6
    speech.transcripts.extend(["I slept", "badly"])
    await rush(call, (spoken["word"] + audio.SILENCE * audio.RATE) * 2)
    await eventually(lambda: len(speech.clips) == 2)
    await call.hang_up()
    assert len(turns(await kinline.wrapped_up(), "caller")) == 1


async def test_groans_that_never_leave_a_pause_end_in_a_welfare_check(
    start, speech, spoken, ring, monkeypatch
):
    monkeypatch.setattr("gateway.conversation.voice._WORDLESS_SECONDS", 0.05)
    speech.sentence_seconds = 0.05
    kinline = await start(ScriptedBot(["Hello."]), pause_ms=8000)
    call = await ring(kinline)
    speech.transcripts.extend(["", "Oh."] * 100)

    async def groan():
        await rush(call, spoken["word"] + audio.SILENCE * 5000)
        await asyncio.sleep(0.1)
        return await kinline.alerts()

    assert [alert["level"] for alert in await eventually(groan, 10)] == ["welfare"]


async def test_two_minutes_of_talk_are_heard_whole_as_one_turn(start, speech, spoken, ring):
    kinline = await start(pause_ms=5000)  # the line's own silence gets in between the rushed parts
    call = await ring(kinline)
    breath = spoken["sentence"] + audio.SILENCE * 1200
    story = breath * (120 * audio.RATE // len(breath) + 1)
    speech.transcripts.extend(f"part {n}" for n in range(30))
    await rush(call, story)
    await call.listen(0.2)
    await call.hang_up()
    (heard,) = turns(await kinline.wrapped_up(), "caller")
    assert heard == " ".join(f"part {n}" for n in range(len(speech.clips)))
    assert sum(map(len, speech.clips)) >= len(story) - 1200


@pytest.fixture(scope="module")
def advice():
    async def record():
        model = Models(Settings().models_dir, print).piper("en_US-ljspeech-medium")
        async with Piper({"en": model}) as voice:
            return b"".join([part async for part in voice.speak(ADVICE, "en")])

    return audio.resample(audio.decode(asyncio.run(record())), audio.RATE, 24_000)


async def ring_on_a_speakerphone(start, speech, ring, advice):
    speech.recording = advice
    kinline = await start(ScriptedBot([ADVICE.replace(". ", ", ")]))
    call = await ring(kinline, hear_greeting=False)
    call.echo = 0.2, 10 ** (-15 / 20)
    return kinline, call


async def test_our_own_echo_neither_interrupts_nor_is_recognised(start, speech, ring, advice):
    _, call = await ring_on_a_speakerphone(start, speech, ring, advice)
    await call.listen(1.2)
    assert np.abs(audio.decode(bytes(call.said))).max() > 0.05
    assert (call.clears, speech.clips) == (0, [])


@pytest.mark.parametrize("loudness", [1, 0.25])
async def test_words_said_over_the_echo_are_heard(start, speech, spoken, ring, advice, loudness):
    kinline, call = await ring_on_a_speakerphone(start, speech, ring, advice)
    await asyncio.sleep(1.2)
    speech.transcripts.append("I have chest pain")
    await call.say(audio.encode(audio.decode(spoken["sentence"]) * loudness))
    await kinline.alert_with(kinds=["cardiac"], level="emergency")
    assert call.clears == 1 and len(speech.clips[0]) >= len(spoken["sentence"])


class Leaving:
    async def reply(self, scene):
        yield "Hello."
        if scene.text:
            yield HangUp()


async def test_hundreds_of_calls_with_every_ending_leave_nothing_behind(
    start, carrier, spoken, monkeypatch
):
    monkeypatch.setattr("gateway.load.OVERRUN_SECONDS", 1000)
    kinline = await start(Leaving())

    async def one(number):
        call = carrier.call_in(f"+1202555{number % 100 + 100:04}", kinline.url)
        await call.answer()
        await call.until(lambda: call.received)
        if number % 4 == 0:
            await call.press("1")
            await call.until(lambda: False)
        elif number % 4 == 1:
            await rush(call, spoken["word"])
        await (call.hang_up() if number % 3 else call.drop())

    async def held_after(calls):
        for first in range(0, calls, 20):
            await asyncio.gather(*map(one, range(first, first + 20)))
        await eventually(lambda: not len(kinline.gateway.conversations))
        gc.collect()
        alive = [each for each in gc.get_objects() if type(each) in (Conversation, VoiceCall)]
        return len(alive), len(asyncio.all_tasks()), open_files()

    before, after = await held_after(40), await held_after(260)
    assert after[0] <= before[0] <= 5
    # Pools of connections and of wrap-up jobs come and go, but not by the hundred.
    assert after[1] < before[1] + 50 and after[2] < before[2] + 50
