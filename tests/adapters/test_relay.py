"""What is particular to calls in which Twilio does the speech."""

import json

import pytest
from twilio.twiml.voice_response import Connect, ConversationRelay

from personas.bot import HangUp
from tests.support.bots import ScriptedBot
from tests.support.relay import SimulatedRelay
from tests.support.running import MAY, turns
from tests.support.waiting import eventually

FALLEN = "I've fallen and can't get up"


@pytest.fixture
async def carrier(speech):
    async with SimulatedRelay(speech) as simulated:
        yield simulated


def parameters_of(method):
    names = (name.split("_") for name in method.__code__.co_varnames)
    return {first + "".join(map(str.title, rest)) for first, *rest in names}


async def test_it_needs_no_engines_and_its_twiml_uses_only_what_the_sdk_knows(start, ring):
    kinline = await start(stt={}, tts={})
    health = await kinline.get("/health")
    assert (health["status"], health["speech"]) == ("ok", "none")
    call = await ring(kinline)
    known = {name.lower() for name in parameters_of(Connect.conversation_relay)}
    assert set(map(str.lower, call.relay.attrib)) <= known
    assert call.relay.get("partialPromptOnHangup") == "true"
    for language in call.relay.iter("Language"):
        assert set(language.attrib) <= parameters_of(ConversationRelay.language)
    assert "911" in call.twiml.findtext("Say")


async def test_a_mandarin_speaker_is_heard_and_answered_in_mandarin(kinline, speech, ring):
    await kinline.enrol(language="zh")
    await eventually(lambda: kinline.gateway.records.standby.find(kinline.gateway.records.who(MAY)))
    call = await ring(kinline)
    assert (call.relay.get("transcriptionLanguage"), call.languages) == ("zh-CN", [])
    await call.speak("我在卫生间滑倒了")
    await kinline.alert_with(kinds=["fall"])
    await call.until(lambda: speech.sentences[-1] == "如果可以，请您也拨打911。")


async def test_the_carrier_is_told_when_the_language_changes(kinline, ring):
    call = await ring(kinline)
    await call.speak("你好，我想说中文")
    await call.until(lambda: call.languages)
    assert call.languages == ["zh-CN"]


async def test_a_bots_markup_is_not_read_as_ssml_and_the_pace_is(start, ring):
    kinline = await start(ScriptedBot(['Hi <audio src="x"/> & bye.']))
    await kinline.enrol(persona_settings={"speech_speed": 0.8})
    call = await ring(kinline)
    assert call.tokens == ['<prosody rate="80%">Hi  audio src="x"/    bye. </prosody>']


@pytest.fixture
def in_the_second_sentence(start, speech, ring, monkeypatch):
    """By the line's own count, and not by a clock that a busy machine could outrun."""

    async def ring_and_wait(bot):
        monkeypatch.setattr("gateway.conversation.recital._SECONDS_TO_START", 30)
        speech.sentence_seconds = 30
        kinline = await start(bot)
        call = await ring(kinline, hear_greeting=False)
        await call.until(lambda: len(call.tokens) == 2)
        call.skip_a_sentence()
        speech.sentence_seconds = 0.15
        return kinline, call

    return ring_and_wait


async def test_only_what_was_played_before_an_interruption_is_logged(
    speech, in_the_second_sentence
):
    bot = ScriptedBot(["Good morning. Remember your tablets."], ["Yes?"])
    kinline, call = await in_the_second_sentence(bot)
    await call.speak("Wait a moment")
    await call.until(lambda: "Yes?" in speech.sentences)
    await call.hang_up()

    first = (await kinline.wrapped_up())["transcript"][0]
    assert (first["text"], first["interrupted"]) == ("Good morning.", True)


@pytest.mark.parametrize("words", ["", "Mm-hm."])
async def test_after_a_cough_or_a_nod_the_rest_is_sent_again(speech, in_the_second_sentence, words):
    _, call = await in_the_second_sentence(ScriptedBot(["First. Second."], ["Wrong."]))
    await (call.speak(words) if words else call.make_a_sound())
    await call.until(lambda: len(speech.sentences) == 3)
    await call.listen(1)
    assert speech.sentences == ["First.", "Second.", "Second."]


async def test_a_prompt_answer_shows_that_all_was_heard_whatever_the_clock_says(start, ring):
    question = "Would you like me to tell you about the weather for the rest of this week?"
    kinline = await start(ScriptedBot([question], ["Fine.", HangUp()]))
    call = await ring(kinline)
    await call.speak("Okay")
    assert turns(await kinline.wrapped_up()) == [question, "Okay", "Fine."]


async def test_a_partial_that_is_never_finished_is_screened_and_not_doubled(kinline, ring):
    call = await ring(kinline)
    await call.speak(FALLEN, final=False)
    await kinline.alert_with(kinds=["fall"], words=FALLEN)
    await call.tell("prompt", voicePrompt=f"{FALLEN} again", last=True)
    await call.listen(0.2)
    await call.hang_up()
    assert " ".join(turns(await kinline.wrapped_up(), "caller")) == f"{FALLEN} again"


async def test_unknown_and_malformed_messages_are_passed_over(kinline, ring):
    call = await ring(kinline)
    bad = [{"type": "info"}, {"type": "prompt"}, {"type": "prompt", "voicePrompt": 3}, {}, []]
    bad += [{"type": "dtmf", "digit": []}, {"type": "interrupt", "utteranceUntilInterrupt": 1}]
    for frame in ["{", b"\x00", *map(json.dumps, bad)]:
        await call.send_raw(frame)
    await call.speak("I slept well")
    await call.listen(0.2)
    await call.hang_up()
    assert turns(await kinline.wrapped_up(), "caller") == ["I slept well"]


@pytest.mark.parametrize("greeting", [None, "Happy birthday, May!"])
async def test_a_hello_over_the_greeting_loses_neither_it_nor_the_notice(
    kinline, carrier, speech, greeting
):
    speech.sentence_seconds = 1
    await kinline.post("/v1/calls", to=MAY, greeting=greeting)
    call = await carrier.next_ringing()
    await call.answer()
    await call.until(lambda: call.received)
    await call.speak("Hello? Who is there?")
    speech.sentence_seconds = 0.05
    await call.listen(2)
    await call.speak("I had some toast")
    await call.listen(2)
    await call.hang_up()

    said = " ".join(turns(await kinline.wrapped_up(), "assistant"))
    assert said.count("This is Kinline, an AI companion.") == 1
    assert said.count("Happy birthday, May!") == bool(greeting)
