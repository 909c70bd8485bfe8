"""The three layers in a running gateway: what each adds, and what happens when one fails."""

import json

import pytest

from gateway import screener
from memory.errors import SetupNeeded
from tests.support.bots import ScriptedBot
from tests.support.waiting import eventually

PLAIN = "The parcel came this morning"
FAREWELL = "I've given the cat away and left a letter for the children, so don't ring tomorrow"


def verdict(level, *kinds, about=PLAIN):
    def answer(question):
        found = (level, kinds) if json.loads(question)["turn"] == about else ("none", [])
        return (
            f"<think>{{hm}}</think>```json\n{json.dumps({'level': found[0], 'kinds': found[1]})}```"
        )

    return answer


def broken(*_):
    raise RuntimeError("on purpose")


@pytest.fixture
async def advised(start, model):
    return await start(second_opinion=True, llm={"url": model.url, "model": "second"})


async def level(kinline, text):
    return (await kinline.post("/v1/screen", text=text))["level"]


async def test_a_second_opinion_pages_without_holding_up_the_reply(advised, model):
    model.answer = verdict("emergency", "stroke")
    model.ready.clear()
    async with advised.chat() as chat:
        await chat.reply()
        assert "911" not in await chat.ask(PLAIN)
        model.ready.set()
        assert "911" in await chat.reply()
    (alert,) = await advised.alerts()
    assert (alert["level"], alert["kinds"], alert["words"]) == ("emergency", ["stroke"], PLAIN)
    assert (await advised.wrapped_up())["transcript"][1]["kinds"] == ["stroke"]


async def test_a_second_opinion_interrupts_a_call(advised, model, speech, ring, say):
    model.answer = verdict("emergency", "stroke")
    call = await ring(advised)
    speech.sentence_seconds = 20
    model.ready.clear()
    await say(call, PLAIN)
    await eventually(
        lambda: any("Thank you" in each or "I see" in each for each in speech.sentences)
    )
    model.ready.set()
    await eventually(lambda: any("every minute counts" in each for each in speech.sentences), 10)


@pytest.mark.parametrize(("llm", "is_told"), [({}, False), ({"converse": True}, True)])
async def test_a_model_for_second_opinions_sees_no_record_unless_asked(start, model, llm, is_told):
    kinline = await start(second_opinion=True, llm={"url": model.url} | llm)
    await kinline.enrol()
    await kinline.talk(PLAIN)
    await eventually(lambda: model.requests)
    assert ("Penicillin" in str(model.requests)) == is_told


async def test_a_second_opinions_concern_is_asked_about(advised, model):
    model.answer = verdict("concern", "fall")
    async with advised.chat() as chat:
        await chat.reply()
        await chat.ask(PLAIN)
        assert await chat.reply() == "Are you hurt, or unable to get up?"
        await chat.ask("No")
    assert await advised.alerts() == []


async def test_a_message_that_waits_is_no_answer_to_a_question_not_yet_asked(start, model):
    model.answer, llm = verdict("concern", "fall"), {"url": model.url, "model": "second"}
    bot = ScriptedBot(["Hello.", 1.5], ["I see."])
    kinline = await start(bot, second_opinion=True, llm=llm)
    async with kinline.chat() as chat:
        await chat.send("message", text=PLAIN)
        replies = [await chat.reply() for _ in range(3)]
    assert replies == ["Hello.", "I see.", "Are you hurt, or unable to get up?"]


async def test_a_second_opinion_that_comes_after_hangup_still_reaches_staff(advised, model):
    model.answer = verdict("concern", "fall")
    model.ready.clear()
    await advised.talk(PLAIN)
    model.ready.set()
    assert (await eventually(advised.alerts))[0]["level"] == "concern"


async def test_a_second_opinion_lowers_nothing_and_hears_no_door_code(advised, model):
    assert await level(advised, "I feel dizzy. The door code is 4471.") == "concern"
    assert await level(advised, "I have fallen") == "emergency"
    assert "dizzy" in str(model.requests) and "4471" not in str(model.requests)


@pytest.mark.parametrize("answer", [500, "I'd rather not say."])
async def test_a_failing_model_shows_in_health_until_it_works(advised, model, answer):
    model.answer = lambda _: answer
    assert await level(advised, "I feel dizzy") == "concern"
    health = await advised.get("/health")
    assert (health["status"], health["screening_failed"]) == ("degraded", ["second opinion"])
    model.answer = verdict("emergency")
    assert await level(advised, PLAIN) == "emergency"
    assert (await advised.get("/health"))["status"] == "ok"


async def test_each_local_layer_can_fail_alone(start, monkeypatch):
    kinline = await start(encoder=True)
    assert "MiniLM" in (await kinline.get("/health"))["screening"]

    async def failed():
        return (await kinline.get("/health"))["screening_failed"]

    monkeypatch.setattr(kinline.gateway.records.screener.encoder, "read", broken)
    assert await level(kinline, FAREWELL) != "none"
    assert await failed() == ["encoder"]
    with monkeypatch.context() as patch:
        patch.setattr("personas.crisis.rules.Rules.screen", broken)
        assert await level(kinline, "I've fallen and can't get up") != "none"
        assert await failed() == ["encoder", "rules"]
    monkeypatch.setattr(screener, "classify", broken)
    assert await level(kinline, "I feel dizzy") == "concern"
    assert await failed() == ["encoder", "n-grams"]


async def test_a_reported_call_is_screened_by_the_classifier_too(kinline):
    await kinline.report(FAREWELL)
    assert (await kinline.alerts())[0]["kinds"] == ["self_harm"]


async def test_an_operators_phrase_pages(start, tmp_path):
    (file := tmp_path / "phrases.toml").write_text('[emergency]\nhelp = ["red umbrella"]')
    assert await level(await start(crisis_phrases=file), "Where is my red umbrella?") == "emergency"


@pytest.mark.parametrize(
    ("setting", "content", "cause"),
    [
        ("crisis_phrases", '[emergency]\nfalls = ["took a header"]', "emergency.falls"),
        ("crisis_phrases", '[urgent]\nfall = ["took a header"]', "urgent: there is no such"),
        ("personas_dir", "caution_coefficient = 8", "caution_coefficient"),
    ],
)
async def test_a_bad_file_is_refused_with_its_name_and_field(
    start, tmp_path, setting, content, cause
):
    (file := tmp_path / "ours.toml").write_text(content)
    with pytest.raises(SetupNeeded, match=f"ours.toml: {cause}"):
        await start(**{setting: tmp_path if setting == "personas_dir" else file})


async def test_a_callers_persona_sets_how_readily_they_are_asked(start, tmp_path, monkeypatch):
    (tmp_path / "wary.toml").write_text("caution_coefficient = 1.0")
    cautions, classify = [], screener.classify
    kinline = await start(personas_dir=tmp_path)
    monkeypatch.setattr(screener, "classify", lambda *a: cautions.append(a[2]) or classify(*a))
    await kinline.talk(PLAIN)
    await kinline.enrol(persona="wary")
    await kinline.talk(PLAIN)
    assert cautions == [0.5, 1.0]
