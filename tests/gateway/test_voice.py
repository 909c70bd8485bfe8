"""Calls over real sockets, with real speech and voice detection. The speech server is scripted."""

import asyncio
import json
from base64 import b64decode, b64encode

import numpy as np
import pytest

from adapters.speech import audio
from gateway.conversation.sound import Sound
from personas.bot import HangUp
from tests.support.bots import ScriptedBot
from tests.support.running import MAY, turns
from tests.support.speech_server import FAIL, HANG
from tests.support.waiting import eventually

FALLEN = "I've fallen and can't get up"


def events(call):
    return [frame["event"] for _, frame in call.received]


def pitches_after_clear(call):
    frames = [frame for _, frame in call.received[events(call).index("clear") :]]
    sound = b"".join(b64decode(f["media"]["payload"]) for f in frames if f["event"] == "media")
    tenths = audio.decode(sound[: len(sound) // 800 * 800]).reshape(-1, 800)
    return {int(round(np.abs(np.fft.rfft(tenth)).argmax() * 10, -2)) for tenth in tenths}


@pytest.mark.usefixtures("only_hanging_up_ends_a_fragment")
@pytest.mark.parametrize("ending", ["drop", "hang_up"])
async def test_last_words_before_the_line_drops_raise_an_alert(kinline, speech, ring, say, ending):
    await kinline.enrol()
    speech.recognition_seconds = 0.8
    async with kinline.oncall() as nurse:
        call = await ring(kinline)
        await say(call, FALLEN)
        await asyncio.sleep(0.1)
        assert not speech.clips
        await getattr(call, ending)()
        alert = (await nurse.next("alert"))["alert"]

    assert (alert["level"], alert["kinds"], alert["words"]) == ("emergency", ["fall"], FALLEN)
    logged = await kinline.wrapped_up()
    assert turns(logged)[-1] == FALLEN
    assert alert["created_at"] < logged["created_at"]


async def test_words_still_queued_for_the_detector_at_hangup_are_heard(
    kinline, speech, spoken, ring
):
    call = await ring(kinline)
    speech.transcripts.append(FALLEN)
    await call.send("media", payload=b64encode(spoken["sentence"]).decode())
    await call.hang_up()
    assert turns(await kinline.wrapped_up(), "caller") == [FALLEN]
    assert len(speech.clips[0]) >= len(spoken["sentence"])


async def test_last_words_are_heard_when_the_gateway_ends_the_call(kinline, speech, ring, say):
    call = await ring(kinline)
    speech.recognition_seconds = 0.5
    await say(call, FALLEN)
    await kinline.gateway.conversations.end_all(10)
    assert (await kinline.alerts())[0]["words"] == FALLEN


async def test_a_crisis_is_alerted_while_the_caller_is_still_in_their_turn(start, ring, say_slowly):
    kinline = await start(pause_ms=8000)
    call = await ring(kinline)
    await say_slowly(call, ["I can't.", "Breathe."], 0.7)
    (alert,) = await eventually(kinline.alerts)
    assert (alert["kinds"], alert["words"]) == (["breathing"], "I can't. Breathe.")
    assert turns(await kinline.get(f"/v1/calls/{alert['call_id']}"), "caller") == []


async def test_talking_over_a_reply_clears_it_and_cancels_the_bot(start, speech, ring, say):
    bot = ScriptedBot(["First. ", "Second. ", 6, "Third."], ["Answer."])
    speech.sentence_seconds = 5
    call = await ring(await start(bot), hear_greeting=False)
    await asyncio.sleep(1)
    speech.sentence_seconds = 0.3
    saying = asyncio.create_task(say(call, "Wait a moment"))
    await call.until(lambda: "clear" in events(call))
    assert not saying.done()
    await saying
    await call.listen(0.2)

    assert pitches_after_clear(call) == {speech.pitch("Answer")}
    assert bot.cancelled == 1 and "Third." not in speech.sentences


async def test_audio_that_arrives_late_never_reaches_the_next_reply(start, speech, ring, say):
    speech.sentence_seconds, speech.chunk_bytes, speech.chunk_pause_seconds = 8, 24_001, 0.5
    bot = ScriptedBot(["Old words. And an unfinished"], ["New words."])
    call = await ring(await start(bot), hear_greeting=False)
    speech.sentence_seconds = 0.3
    await say(call, "Something else")
    await call.listen(0.8)

    assert pitches_after_clear(call) == {speech.pitch("New words")}
    assert speech.sentences == ["Old words.", "New words."]
    assert speech.abandoned == 1


@pytest.mark.parametrize("marks_come_back", [True, False])
async def test_an_interrupted_greeting_does_not_freeze_the_call(
    kinline, speech, ring, say, marks_come_back
):
    await kinline.enrol()
    speech.sentence_seconds = 2
    call = await ring(kinline, hear_greeting=False)
    call.returns_cleared_marks = marks_come_back
    await eventually(lambda: len(speech.sentences) == 3)
    speech.sentence_seconds = 0.15
    for _ in range(2):
        await say(call, "What am I allergic to?")
        await call.listen(0.3)
    await call.hang_up()

    said = turns(await kinline.wrapped_up(), "assistant")
    answer = "Under allergies, your record says: Penicillin."
    assert said[-2:] == [f"This is Kinline, an AI companion. {answer}", answer]
    assert "How are you today?" not in " ".join(said)


@pytest.mark.parametrize("sound", ["", "Mm-hm."])
async def test_after_a_cough_or_a_nod_the_reply_carries_on(start, speech, ring, say, sound):
    speech.sentence_seconds = 1.5
    kinline = await start(ScriptedBot(["First. Second."], ["Wrong."]))
    call = await ring(kinline, hear_greeting=False)
    await say(call, sound, "word")
    await call.until(lambda: "clear" in events(call))
    await call.listen(1)
    await call.hang_up()

    assert pitches_after_clear(call) == {speech.pitch("First"), speech.pitch("Second")}
    assert speech.sentences == ["First.", "Second."]
    assert turns(await kinline.wrapped_up(), "assistant") == ["First. Second."]


async def test_hanging_up_during_a_reply_logs_the_part_that_was_heard(start, speech, ring):
    speech.sentence_seconds = 1.5
    kinline = await start(ScriptedBot(["Good morning. Remember your tablets. Have a nice day."]))
    call = await ring(kinline, hear_greeting=False)
    await asyncio.sleep(1.65)
    await call.hang_up()

    (turn,) = (await kinline.wrapped_up())["transcript"]
    assert (turn["text"], turn["interrupted"]) == ("Good morning.", True)


async def test_a_reply_made_of_many_small_pieces_is_logged_whole(start, speech, ring):
    reply = "Good morning, Mrs. Lee. It is a fine day. How are you?"
    speech.chunk_bytes = 33
    kinline = await start(ScriptedBot(list(reply)))
    call = await ring(kinline)
    await call.listen(0.5)
    await call.hang_up()

    (turn,) = (await kinline.wrapped_up())["transcript"]
    assert turn["text"] == reply and "interrupted" not in turn
    assert len(speech.sentences) == 3


async def test_a_quiet_short_no_is_a_turn_with_its_onset_kept(kinline, speech, spoken, ring):
    call = await ring(kinline)
    no = audio.encode(audio.decode(spoken["word"][:1200]) * 0.1)
    speech.transcripts.append("No")
    await call.say(no)
    await call.listen(0.2)
    await call.hang_up()

    assert turns(await kinline.wrapped_up(), "caller") == ["No"]
    assert audio.encode(audio.decode(no)) in audio.encode(speech.clips[0])


async def test_the_size_of_frames_makes_no_difference(kinline, carrier, speech, spoken):
    sound = (audio.SILENCE * 8000).join([b"", spoken["sentence"], spoken["word"], b""])
    heard = []
    for count, size in enumerate([7, 160, 4000], 1):
        speech.clips.clear()
        speech.transcripts.extend(["First turn", "Second turn"])
        call = carrier.call_in(MAY, kinline.url)
        call._tick = lambda: asyncio.sleep(0)  # this test sends the frames itself
        await call.answer()
        for start in range(0, len(sound), size):
            await call.send("media", payload="")
            await call.send("media", payload=b64encode(sound[start : start + size]).decode())
        await eventually(lambda: len(speech.clips) == 2)
        await call.hang_up()
        # Sent this fast, the second may begin before the first is answered, and so join it.
        said = turns(await kinline.wrapped_up(count=count), "caller")
        assert " ".join(said) == "First turn Second turn"
        assert all(f["media"]["payload"] for _, f in call.received if f["event"] == "media")
        heard.append(sorted(clip.tobytes() for clip in speech.clips))
    assert heard[0] == heard[1] == heard[2]


async def test_a_turn_ends_even_if_the_carrier_sends_nothing_in_silence(
    kinline, carrier, speech, spoken
):
    call = carrier.call_in(MAY, kinline.url)
    call._tick = lambda: asyncio.sleep(0)
    await call.answer()
    speech.transcripts.append(FALLEN)
    await call.send("media", payload=b64encode(spoken["sentence"]).decode())
    await eventually(lambda: any("911" in sentence for sentence in speech.sentences))
    assert not call.ended.is_set()


@pytest.mark.parametrize("marks_come_back", [True, False])
async def test_a_farewell_is_heard_out_before_hanging_up_at_the_carrier(
    start, speech, carrier, ring, marks_come_back
):
    speech.sentence_seconds = 2
    kinline = await start(ScriptedBot([HangUp(), "It was good to talk. Take care. Goodbye."]))
    call = await ring(kinline, hear_greeting=False)
    call.returns_marks = marks_come_back
    await call.until(lambda: False)

    assert call.ended_by_gateway and carrier.requests == [[("Status", "completed")]]
    assert len(call.played.strip(audio.SILENCE)) > 5.99 * audio.RATE
    assert turns(await kinline.wrapped_up()) == ["It was good to talk. Take care. Goodbye."]


async def test_saying_wait_during_the_farewell_keeps_the_line_open(start, speech, ring, say):
    speech.sentence_seconds = 1
    call = await ring(
        await start(ScriptedBot(["Goodbye.", HangUp()], ["Yes?"])), hear_greeting=False
    )
    await say(call, "Wait!", "word")
    await call.until(lambda: "Yes?" in speech.sentences)
    await call.listen(1.5)
    assert not call.ended.is_set()


async def test_a_caller_in_crisis_is_never_hung_up_on(start, speech, ring, say):
    call = await ring(await start(silence_seconds=0.4), hear_greeting=False)
    await say(call, FALLEN)
    await call.listen(0.1)
    await say(call, "Goodbye")
    await call.until(lambda: sum("I'm s" in sentence for sentence in speech.sentences) >= 5)
    assert not call.ended.is_set()


async def test_a_dropped_socket_and_a_hung_recogniser_still_end_in_one_log_and_one_update(
    kinline, speech, ring, say, monkeypatch
):
    monkeypatch.setattr("gateway.conversation.sound.RECOGNITION_SECONDS", 1.5)
    call = await ring(kinline)
    speech.sentence_seconds = 5
    await say(call, "I slept well")
    await call.listen(0)
    await say(call, HANG)
    await call.drop()

    logged = await kinline.wrapped_up()
    assert turns(logged, "caller") == ["I slept well", "[speech that could not be recognised]"]
    assert (await kinline.client.caller(MAY))["persona"]["memory"]["version"] == 1
    assert (await kinline.get("/health"))["conversations"] == 0
    assert [alert["level"] for alert in await kinline.alerts()] == ["concern"]


async def test_one_failure_of_either_engine_goes_unnoticed(kinline, speech, ring, say):
    await kinline.enrol()
    call = await ring(kinline)
    speech.transcripts.append(FAIL)
    speech.speech_failures = 1
    await say(call, "What am I allergic to?")
    await call.listen(0.3)
    assert speech.sentences[-1] == "Under allergies, your record says: Penicillin."


async def test_key_9_alerts_at_once_while_the_recogniser_hangs(
    kinline, speech, ring, say, monkeypatch
):
    monkeypatch.setattr("gateway.conversation.sound.RECOGNITION_SECONDS", 3)
    call = await ring(kinline)
    await say(call, HANG, "word")
    await call.until(lambda: speech.clips)
    await call.press("9")
    (alert,) = await eventually(kinline.alerts)
    assert (alert["level"], alert["kinds"], alert["words"]) == (
        "emergency",
        ["help"],
        "[pressed 9]",
    )
    await call.until(lambda: any("911" in sentence for sentence in speech.sentences))


async def test_the_keypad_answers_a_safety_question(kinline, speech, ring, say):
    call = await ring(kinline)
    await say(call, "I feel dizzy")
    await call.listen(0.3)
    assert [alert["level"] for alert in await kinline.alerts()] == ["concern"]
    await call.press("1")
    await call.listen(0.3)
    assert [alert["level"] for alert in await kinline.alerts()] == ["emergency"]


async def test_a_caller_who_stays_silent_is_asked_twice_and_then_checked_on(start, speech, ring):
    kinline = await start(silence_seconds=0.3)
    call = await ring(kinline, hear_greeting=False)
    await call.until(lambda: False)
    assert call.ended_by_gateway and "Are you still there?" in speech.sentences
    assert [alert["level"] for alert in await kinline.alerts()] == ["welfare"]


@pytest.mark.parametrize("number", ["anonymous", "+266696687", ""])
async def test_a_withheld_number_is_screened_and_leaves_no_memory(
    kinline, speech, ring, say, number
):
    call = await ring(kinline, number)
    await say(call, FALLEN)
    await call.listen(0.3)
    await call.hang_up()
    (alert,) = await kinline.alerts()
    assert alert["caller"] == {"id": None, "phone": None, "display_name": None}
    assert speech.sentences[-1] == "Where are you?"

    async def summary():
        return (await kinline.get(f"/v1/calls/{alert['call_id']}"))["summary"]

    assert FALLEN in await eventually(summary)
    assert (await kinline.get("/v1/callers"))["callers"] == []


async def test_on_a_shared_number_nobodys_facts_are_read_out(kinline, speech, ring, say):
    await kinline.enrol()
    await kinline.post("/v1/callers", phone=MAY, display_name="Bill")
    call = await ring(kinline)
    await say(call, "What am I allergic to?")
    await call.listen(0.3)
    assert "I can't see your record just now." in speech.sentences


async def test_malformed_frames_are_dropped_and_an_oversized_one_ends_only_its_call(
    kinline, ring, say
):
    call, other = await ring(kinline), await ring(kinline, "+12025550199")
    bad = [{"event": "media"}, {"event": "media", "media": {"payload": "%%"}}, {"event": 7}, [], 1]
    bad += [{"event": name, name: value} for name in ("media", "mark", "dtmf") for value in (3, [])]
    bad += [{"event": "dtmf", "dtmf": {"digit": {}}}, {"event": "start"}]
    for frame in ["{not json", b"\x00\xff", "[" * 5000, *map(json.dumps, bad)]:
        await call.send_raw(frame)
    await say(call, "I slept well")
    await call.listen(0.2)
    await call.send_raw("x" * 2**21)

    assert turns(await kinline.wrapped_up(), "caller") == ["I slept well"]
    assert call.ended.is_set() and not other.ended.is_set()


async def test_a_mandarin_speaker_is_recognised_and_answered_in_mandarin(start, speech, ring, say):
    kinline = await start(stt={"url": speech.url, "model": "large", "api_key": "secret"})
    await kinline.enrol("+8613800138000", language="zh-CN")
    call = await ring(kinline, "+8613800138000")
    await say(call, "我在卫生间滑倒了")
    await call.listen(0.3)
    assert speech.sentences[-1] == "如果可以，请您也拨打120。"
    assert [speech.forms[0][name] for name in ("language", "model", "key")] == [
        "zh",
        "large",
        "Bearer secret",
    ]


async def test_the_recogniser_expects_the_language_of_their_last_call(
    kinline, ring, say, monkeypatch
):
    expected, recognise = [], Sound.words_in

    def noting(sound, fragment, language, **how):
        expected.append((language, how["sure"]))
        return recognise(sound, fragment, language, **how)

    monkeypatch.setattr(Sound, "words_in", noting)
    await kinline.enrol()
    await kinline.talk("我昨天晚上睡得很好")
    await kinline.wrapped_up()
    await say(await ring(kinline), "今天天气不错")
    await eventually(lambda: expected)
    assert expected[0] == ("zh", False)


async def test_safety_words_are_spoken_over_a_voice_that_never_stops(
    start, speech, ring, say_slowly, monkeypatch
):
    monkeypatch.setattr("gateway.conversation.voice._DANGER_WAITS_SECONDS", 1)
    kinline = await start(pause_ms=8000)
    call = await ring(kinline)
    speech.sentence_seconds = 0.5
    await say_slowly(call, [FALLEN, *["and now the weather"] * 3], 0.6, "sentence")
    await asyncio.sleep(0.6)
    await call.hang_up()

    answer = (await kinline.wrapped_up())["transcript"][2]
    assert "911" in answer["text"] and "interrupted" not in answer


async def test_a_plea_is_not_held_up_by_an_earlier_fragment_that_hangs(
    kinline, speech, ring, say, monkeypatch
):
    monkeypatch.setattr("gateway.conversation.sound.RECOGNITION_SECONDS", 6)
    call = await ring(kinline)
    await say(call, HANG, "word")
    await call.until(lambda: speech.clips)
    await say(call, "I can't breathe")
    assert [alert["words"] for alert in await eventually(kinline.alerts)] == ["I can't breathe"]
