import asyncio
import time

import pytest

from adapters.speech import audio
from gateway.cast import Cast
from gateway.settings import Settings
from memory.basics import now
from memory.errors import SetupNeeded
from tests.personas.scenes import person
from tests.support.running import HERS, MAY


@pytest.fixture
def with_persona(start, tmp_path):
    async def with_persona(text, **settings):
        (tmp_path / "own.toml").write_text(text)
        return await start(personas_dir=tmp_path, persona="own", **settings)

    return with_persona


async def seconds_to_answer(chat, text):
    started = time.monotonic()
    await chat.ask(text)
    return time.monotonic() - started


def test_the_operations_manager_has_its_published_settings():
    manager = Cast(Settings()).personas["operations-manager"]
    settings = ("response_delay", "speech_speed", "caution_coefficient", "risk_reminder")
    assert [getattr(manager, name) for name in settings] == [1.0, 0.88, 0.8, False]


async def test_the_operations_manager_looks_for_the_cheapest_way(kinline):
    await kinline.enrol(persona="operations-manager")
    replies = await kinline.talk("I need to buy a new kettle.", "我想买个新水壶")
    assert "cheapest way that works" in replies[1] and "省" not in replies[1]
    assert "最省钱" in replies[2]


async def test_the_assistant_has_no_check_in_doses_or_care_wording(start):
    kinline = await start(persona="assistant")
    await kinline.enrol(
        timezone="UTC", medications=[{"name": "statin", "times": [f"{now():%H:%M}"]}]
    )
    lines = ("Fine.", "I went out.", "My knee is sore.", "Who are you?", "Bye.", "I have fallen")
    said = " ".join(await kinline.talk(*lines))
    assert "AI assistant" in said and "raising an alert" in said
    assert not [word for word in ("care", "companion", "sleep", "eat", "statin") if word in said]


@pytest.mark.parametrize(
    ("text", "field"),
    [
        ("speech_speed = 9", "speech_speed"),
        ("response_delay = '1.0s'", "response_delay"),
        ("response_delay = nan", "response_delay"),
        ("risk_reminder = 'no'", "risk_reminder"),
        ("tone = 'grumpy'", "tone"),
        ("language = 'fr'", "language"),
        ("voice = 3", "voice"),
        ("speed = 1", "speed: there is no such field"),
        ("[[cues]]\nwhen = ['buy']", "cues.0.say"),
        ("tone = ", "line 1"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_field(tmp_path, text, field):
    (tmp_path / "odd.toml").write_text(text + "\n")
    with pytest.raises(SetupNeeded, match=rf"odd\.toml.*{field}"):
        Cast(Settings(personas_dir=tmp_path))


def test_a_file_that_sets_nothing_is_warned_of(tmp_path, caplog):
    (tmp_path / "plain.toml").write_text("# caution_coefficient = 0.7\n")
    assert "plain" in Cast(Settings(personas_dir=tmp_path)).personas
    assert "plain.toml sets nothing" in caplog.text


async def test_a_persona_that_is_not_there_loses_nothing_that_came_with_it(kinline, commands):
    await kinline.enrol(persona="butler")
    assert "Penicillin" in (await kinline.talk("What am I allergic to?"))[1]
    status, output = await commands.run("caller", "set", MAY, "--persona", "butler")
    assert status == 1 and "assistant, companion" in output


async def test_speed_and_voice_reach_the_speech_engine_and_slower_lasts(
    with_persona, ring, say, speech
):
    kinline = await with_persona("speech_speed = 0.9\nvoice = 'sage'")
    await kinline.enrol()
    call = await ring(kinline)
    assert set(speech.manners) == {("sage", 0.9)}
    await say(call, "Could you speak more slowly?")
    await call.until(lambda: "Of course, I'll slow down." in speech.sentences)
    assert speech.manners[-1] == ("sage", 0.77)
    await call.hang_up()
    await kinline.wrapped_up()
    assert (await kinline.get(f"{HERS}/snapshot"))["persona"]["speech_speed"] == 0.77


async def test_a_personas_language_is_for_callers_who_have_none(with_persona):
    kinline = await with_persona("language = 'zh'")
    await kinline.enrol()
    assert "陪伴助手" in (await kinline.talk())[0]
    await kinline.enrol(language="en")
    assert "companion" in (await kinline.talk())[0]


async def test_soul_and_age_adjust_a_persona_and_their_own_settings_win(kinline):
    async def persona():
        found = (await kinline.get(f"{HERS}/snapshot"))["persona"]
        return found["speech_speed"], found["pause_ms"], found["formality"], found["tone"]

    await kinline.enrol()
    assert await persona() == (1, 1500, "usual", "warm")
    await kinline.enrol(key_facts=[{"label": "本人", "content": "84 岁，独居"}])
    assert await persona() == (0.95, 1800, "usual", "warm")
    await kinline.update(soul={"pace": "rather slow", "formality": "informal"})
    assert await persona() == (0.81, 2100, "casual", "warm")
    await kinline.enrol(persona_settings={"speech_speed": 1.2, "tone": "plain"})
    assert await persona() == (1.2, 2100, "casual", "plain")


async def test_a_chat_reply_waits_for_the_response_delay(with_persona):
    async with (await with_persona("response_delay = 0.7", pause_ms=None)).chat() as chat:
        await chat.reply()
        assert await seconds_to_answer(chat, "Hello") >= 0.7


@pytest.mark.parametrize("settings", [{"pause_ms": None}, {"pause_ms": 500}])
async def test_neither_safety_words_nor_a_fixed_pause_have_a_delay(
    with_persona, settings, monkeypatch
):
    kinline = await with_persona("response_delay = 5", **settings)
    monkeypatch.setattr("gateway.conversation.chat.monotonic", lambda: 0)  # so that none passes
    async with kinline.chat() as chat, asyncio.timeout(4.5):
        await chat.reply()
        await chat.send("message", text="Hello")
        if settings["pause_ms"] is None:
            await chat.send("message", text="I can't breathe")
            await chat.reply()
            assert "911" in await chat.reply()
        else:
            assert await chat.reply()


async def test_a_spoken_reply_waits_for_the_response_delay(with_persona, ring, say):
    kinline = await with_persona("response_delay = 1.5\npause_ms = 500", pause_ms=None)
    call = await ring(kinline, MAY)
    await say(call, "I am very well")
    await call.listen(0.1)
    reply = call.played[len(call.said.rstrip(audio.SILENCE)) :]
    assert 1.3 * audio.RATE <= len(reply) - len(reply.lstrip(audio.SILENCE)) < len(reply)


def test_a_language_is_theirs_then_their_apps_then_the_personas_then_the_gateways(tmp_path):
    (tmp_path / "own.toml").write_text('language = "zh"')
    cast = Cast(Settings(personas_dir=tmp_path))
    assert cast.language_for(person(persona="own", language="en"), "zh") == "en"
    assert cast.language_for(person(persona="own"), "en") == "en"
    assert cast.language_for(person(persona="own")) == "zh"
    assert Cast(Settings(language="zh")).language_for(None) == "zh"
