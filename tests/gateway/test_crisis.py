"""What happens after screening has found something: the question, the crisis, a dropped line."""

import asyncio
from datetime import timedelta

import pytest

from gateway.alerts import dropped_lines
from kinline import open_companion
from personas.crisis.kinds import Kind
from personas.crisis.screening import Grade, Screening
from tests.support.bots import ScriptedBot
from tests.support.running import HERS, MAY
from tests.support.waiting import eventually

FALLEN, DIZZY = "I've fallen and can't get up", "I feel dizzy"
FAINT = "Do you feel faint or confused right now?"
ODD = "The carpet looks different from here"


@pytest.fixture(autouse=True)
def quick_to_ring_back(monkeypatch):
    monkeypatch.setattr(dropped_lines, "LINE_CLEARS", timedelta(0))


@pytest.fixture
def guessing(monkeypatch):
    """Has the classifier suspect one remark, so that no test hangs on its weights."""

    def guess(kind):
        found = Screening({kind: Grade.GUESS})
        monkeypatch.setattr(
            "gateway.screener.classify", lambda text, *_: found if text == ODD else Screening()
        )

    return guess


@pytest.fixture
def cut_off(kinline, ring, say, carrier, speech):
    """May says something, hears the answer, and the line drops. Returns the call that rings her."""

    async def cut_off(words, answer):
        await kinline.enrol()
        call = await ring(kinline)
        await say(call, words)
        await hears(speech, answer)
        await call.listen(0.3)
        speech.sentences.clear()
        await call.drop()
        return await carrier.next_ringing()

    return cut_off


async def hears(speech, words):
    await eventually(lambda: any(words in sentence for sentence in speech.sentences))


async def test_a_guess_that_is_denied_is_noted_on_the_call_and_troubles_nobody(kinline, guessing):
    guessing(Kind.FALL)
    _, question, _, later = await kinline.talk(ODD, "No", ODD)
    assert question == "Are you hurt, or unable to get up?" != later
    (call,) = await kinline.calls()
    assert [turn.get("denied") for turn in call["transcript"]].count("fall") == 1
    assert "Asked about a fall, they said no." in call["summary"]
    assert await kinline.alerts() == []
    assert "a fall" not in (await kinline.talk())[0]


@pytest.mark.parametrize(
    ("words", "kind"), [(DIZZY, "consciousness"), (ODD, "self_harm"), (ODD, "abuse")]
)
async def test_other_denials_go_to_the_worklist(kinline, guessing, words, kind):
    guessing(Kind(kind))
    await kinline.talk(words, "No, not at all")
    (alert,) = await kinline.alerts()
    assert (alert["level"], alert["kinds"]) == ("concern", [kind])
    assert words in alert["words"] and "No, not at all" in alert["words"]


@pytest.mark.parametrize("answers", [["Yes"], []])
async def test_a_guess_that_is_not_denied_pages_with_the_words_behind_it(
    kinline, guessing, answers
):
    guessing(Kind.FALL)
    await kinline.talk(ODD, *answers)
    (alert,) = await kinline.alerts()
    assert alert["level"] == "emergency" and alert["words"].startswith(ODD)


async def test_a_chronic_complaint_asks_rather_than_pages(kinline):
    await kinline.enrol(chronic_complaints=[{"kind": "cardiac", "note": "Angina on the stairs"}])
    _, question, _ = await kinline.talk("My chest is tight", "No")
    (alert,) = await kinline.alerts()
    assert question.endswith("right now?") and alert["level"] == "concern"
    assert alert["snapshot"]["chronic_complaints"][0]["note"] == "Angina on the stairs"
    status, body = await kinline.http("POST", HERS, {"chronic_complaints": [{"kind": "self_harm"}]})
    assert status == 422 and "chronic_complaints.0.kind" in body["error"]


async def test_a_bot_is_cut_short_for_a_crisis_in_a_chat(start):
    kinline = await start(ScriptedBot(["Hello."], ["Once upon", 7, " a time", 7, " there was"]))
    async with kinline.chat() as chat:
        await chat.reply()
        await chat.send("message", text="Tell me a story", id=1)
        await chat.next("delta")
        await chat.send("message", text=FALLEN, id=2)
        story, safety = await chat.next("reply"), await chat.next("reply")
    assert (story["text"], story["in_reply_to"]) == ("Once upon", 1)
    assert "911" in safety["text"]


async def test_the_caller_is_told_unprompted_when_somebody_takes_the_alert(
    start, ring, say, speech
):
    kinline, elsewhere = await start(silence_seconds=60), await start()
    call = await ring(kinline)
    await say(call, FALLEN)
    await hears(speech, "911")
    await elsewhere.post(f"/v1/alerts/{(await elsewhere.alert_with())['id']}/ack", by="Ana")
    await hears(speech, "has seen your alert")


async def test_nothing_ends_a_call_in_a_crisis_until_the_alert_is_resolved(kinline, ring, say):
    call = await ring(kinline)
    await say(call, FALLEN)
    alert = await kinline.alert_with()
    status, body = await kinline.http("POST", f"/v1/calls/{alert['call_id']}/end")
    assert (status, body["code"]) == (409, "in_crisis")
    await kinline.post(f"/v1/alerts/{alert['id']}/resolve", outcome="Lifted")
    assert (await kinline.post(f"/v1/calls/{alert['call_id']}/end"))["status"] == "completed"


async def test_a_line_dropped_in_a_crisis_is_rung_back_once_by_two_replicas(
    kinline, start, cut_off, speech, carrier
):
    await start()
    again = await cut_off(FALLEN, "911")
    alert = await kinline.alert_with(line="dropped")
    await kinline.post(f"/v1/alerts/{alert['id']}/ack", by="Ana")
    await again.answer()
    await hears(speech, "has seen your alert")
    assert "How are you" not in " ".join(speech.sentences)
    await kinline.alert_with(line="restored", state="acknowledged", words=FALLEN)
    assert [dict(request)["To"] for request in carrier.requests] == [MAY]


@pytest.mark.parametrize(
    ("words", "is_marked"),
    [("Please leave a message after the tone", True), ("I'm still on the floor", False)],
)
async def test_the_nurse_is_told_if_voicemail_answers_a_ring_back(
    kinline, cut_off, say, words, is_marked
):
    again = await cut_off(FALLEN, "911")
    await again.answer()
    await kinline.alert_with(line="restored")
    await say(again, words)
    await again.hang_up()
    await kinline.wrapped_up(count=2)
    (alert,) = await kinline.alerts()
    assert words in alert["words"] and ("sounds like voicemail" in alert["words"]) == is_marked


async def test_a_gateway_that_cannot_speak_leaves_a_dropped_line_to_one_that_can(
    kinline, cut_off, carrier, redis, tmp_path, monkeypatch
):
    monkeypatch.setattr(dropped_lines, "_HEAD_START", timedelta(0))
    settings = {"data_dir": tmp_path / "own", "redis_url": redis.url, "encoder": False}
    async with open_companion(MAY, twilio=carrier.settings, **settings):
        await cut_off(FALLEN, "911")
        await asyncio.sleep(1.5)
        assert (await kinline.alerts())[0]["line"] == "dropped"


async def test_somebody_who_keeps_hanging_up_is_rung_only_twice(kinline, cut_off, carrier):
    for first in (True, False):
        call = await (cut_off(FALLEN, "911") if first else carrier.next_ringing())
        await call.answer()
        await kinline.alert_with(line="restored")
        await call.drop()
    await kinline.alert_with(line="lost")
    assert len(carrier.requests) == 2


async def test_ringing_back_can_settle_a_question(kinline, cut_off, speech, say):
    again = await cut_off(DIZZY, FAINT)
    await again.answer()
    await hears(speech, FAINT)
    await again.listen(0.3)
    await say(again, "No, I'm fine", "word")
    await hears(speech, "If that changes")
    await again.hang_up()
    await kinline.wrapped_up(count=2)
    (alert,) = kinline.gateway.records.desk.held()
    assert alert.level == "concern" and not alert.line.pending


@pytest.mark.parametrize("ending", ["busy", "rings on", "hangs up again"])
async def test_a_question_that_ringing_back_does_not_settle_pages(
    kinline, cut_off, monkeypatch, ending
):
    again = await cut_off(DIZZY, FAINT)
    await asyncio.sleep(0.6)
    assert (await kinline.alerts())[0]["level"] == "concern"
    if ending == "busy":
        await again.report("busy")
    elif ending == "rings on":
        monkeypatch.setattr(dropped_lines, "ANSWER_DUE", timedelta(0))
    else:
        await again.answer()
        await again.listen(0.3)
        await again.hang_up()
    await kinline.alert_with(level="emergency", kinds=["consciousness"])


async def test_a_withheld_caller_who_hangs_up_on_the_question_pages_at_once(
    kinline, ring, say, speech, carrier
):
    call = await ring(kinline, "anonymous")
    await say(call, DIZZY)
    await hears(speech, FAINT)
    await call.hang_up()
    await kinline.alert_with(level="emergency", line="lost")
    assert not carrier.requests


async def test_a_line_is_rung_back_with_the_store_down(kinline, ring, say, speech, carrier, redis):
    call = await ring(kinline)
    redis.kill()
    await say(call, FALLEN)
    await hears(speech, "911")
    await call.drop()
    await (await carrier.next_ringing()).answer()
    await hears(speech, "I'm back with you")


@pytest.mark.parametrize("store_dies", ["before the ring", "as the phone rings"])
async def test_an_outage_does_not_ring_anybody_back_twice(
    start, ring, say, speech, carrier, redis, tmp_path, monkeypatch, store_dies
):
    monkeypatch.setattr(dropped_lines, "LINE_CLEARS", timedelta(seconds=1))
    here, there = await start(), await start(data_dir=tmp_path / "other")
    call = await ring(here)
    await say(call, FALLEN)
    await hears(speech, "911")
    await call.drop()
    await there.alert_with(line="dropped")
    if store_dies == "as the phone rings":
        await carrier.next_ringing()
    redis.kill()
    await eventually(lambda: carrier.requests)
    await asyncio.sleep(1.5)
    assert len(carrier.requests) == 1


@pytest.mark.parametrize("store", ["up", "down"])
async def test_another_replicas_drop_is_rung_back_late_by_a_new_one_and_never_blind(
    start, ring, say, speech, carrier, monkeypatch, redis, store
):
    monkeypatch.setattr(dropped_lines, "_HEAD_START", timedelta(0))
    here = await start()
    here.gateway.records.desk.noted_here = lambda _: False
    call = await ring(here)
    await say(call, FALLEN)
    await hears(speech, "911")
    await call.drop()
    await asyncio.sleep(1.2)
    assert not carrier.requests
    if store == "down":
        redis.kill()
    monkeypatch.setattr(dropped_lines, "OVERDUE", timedelta(0))
    if store == "down":
        await asyncio.sleep(1.2)
        assert not carrier.requests
        redis.revive()
    assert (await carrier.next_ringing()).fields["To"] == MAY


async def test_a_question_left_open_by_a_dead_gateway_pages(start, guessing):
    guessing(Kind.FALL)
    dead, alive = await start(), await start()
    async with dead.chat() as chat:
        await chat.reply()
        await chat.ask(ODD)
        (call_id,) = dead.gateway.conversations._live
        await alive.gateway.records.wrap_up.run(call_id)  # as when its lease runs out
        alert = await alive.alert_with(level="emergency", kinds=["fall"])
    assert ODD in alert["words"]


async def test_a_busy_line_is_rung_again_and_then_hears_what_it_missed(cut_off, carrier, speech):
    await (await cut_off("I want to kill myself", "988")).report("busy")
    await (await carrier.next_ringing()).answer()
    await hears(speech, "988")


async def test_a_ring_back_about_abuse_says_nothing_of_it_and_cannot_be_ended(
    kinline, cut_off, say, speech
):
    again = await cut_off("My son hit me", "911")
    await again.answer()
    await again.listen(0.3)
    await say(again, "He is still in the kitchen")
    alert = await kinline.alert_with(words="My son hit me\nHe is still in the kitchen")
    assert (await kinline.http("POST", f"/v1/calls/{alert['call_id']}/end"))[0] == 409
    assert "alert" not in " ".join(speech.sentences)


async def test_a_new_emergency_gets_ring_backs_of_its_own(kinline, cut_off, carrier, ring, say):
    for first in (True, False):
        call = await (cut_off(FALLEN, "911") if first else carrier.next_ringing())
        await call.report("no-answer")
    await kinline.alert_with(line="lost")
    call = await ring(kinline)
    await say(call, "I'm having a heart attack")
    await kinline.alert_with(kinds=["fall", "cardiac"])
    await call.drop()
    assert (await carrier.next_ringing()).fields["To"] == MAY


async def test_a_fire_or_key_9_opens_a_taken_call_for_help_again(kinline, ring, say):
    call = await ring(kinline)
    await say(call, "Help me")
    for more in (say(call, "The house is on fire"), call.press("9")):
        alert = await kinline.alert_with(state="open")
        await kinline.post(f"/v1/alerts/{alert['id']}/ack")
        await more
    await kinline.alert_with(state="open")
