import pytest

from memory.basics import now
from memory.callers import Medication
from personas.doses import Dose, read_answer, read_answers
from personas.languages import pack_of, packs
from tests.support.running import HERS, MAY
from tests.support.waiting import eventually


class Parrot:
    async def reply(self, scene):
        yield "I am an AI. Just take another one."


async def remind(kinline, by="call", at="9:30", **fields):
    tablets = [{"name": "Warfarin", "dose": "5 mg", "times": [at]}]
    await kinline.schedule(**{"call_time": None, "medications": tablets, "remind_by": by} | fields)


async def test_a_dose_at_half_past_rings_at_half_past_on_her_own_clock(
    kinline, clock, carrier, answer, tell
):
    await remind(kinline, at="8:30", timezone="America/Los_Angeles")
    clock.set("11:29")
    await kinline.catch_up()
    assert not carrier.requests
    assert [d["report"] for d in (await kinline.get("/v1/doses"))["doses"]] == ["unknown"]
    clock.set("11:30")
    call = await answer()
    assert "Warfarin" not in await tell(call, "Yes.")  # it could still be a recording
    assert "Warfarin 5 mg at 8:30 AM. Have you taken that?" in await tell(call, "Fine.")
    await tell(call, "1")
    await call.hang_up()
    await kinline.dose_with(time="08:30", report="taken", reminder="heard")
    clock.set("11:45")
    await kinline.catch_up()
    assert len(carrier.requests) == 1
    assert [d["report"] for d in (await kinline.get(f"{HERS}/doses"))["doses"]] == ["taken"]


@pytest.mark.parametrize(
    ("words", "report", "asked_again"),
    [
        ("Yes, I have.", "taken", False),
        ("I'll take it now.", "taking_now", False),
        ("Not yet.", "not_taken", True),
        ("No, I took it at eight.", "taken", False),
        ("I can't remember.", "does_not_remember", False),
        ("The cat is on the roof.", "unknown", True),
        ("我不记得吃没吃", "does_not_remember", False),
    ],
)
async def test_what_she_reports_is_recorded(kinline, words, report, asked_again):
    await remind(kinline, by=None, at="09:00")
    replies = await kinline.talk("Fine.", words)
    assert "Warfarin" in replies[1]
    await kinline.dose_with(report=report)
    assert ("Warfarin" in str(await kinline.talk("Fine."))) == asked_again


@pytest.mark.parametrize(
    ("names", "words", "answers"),
    [
        ("Insulin glargine;Insulin aspart", "I took the insulin glargine", "taken unknown"),
        ("Insulin glargine;Insulin aspart;Iron", "I took the insulin", "taken taken unknown"),
        ("Insulin glargine;Insulin aspart", "I haven't taken my insulin", "not_taken not_taken"),
        ("Vitamin D;Vitamin B12", "I took the vitamin B", "unknown unknown"),
        ("Insulin;Insulin aspart", "I took the insulin aspart", "unknown taken"),
        ("Co-codamol;Co-amoxiclav", "I've taken the co-codamol", "taken unknown"),
        ("L-thyroxine;Metformin", "Yes I took them all", "taken taken"),
        ("Co-codamol;Metformin", "Yes I took them with my coffee", "taken taken"),
    ],
)
def test_an_answer_is_about_the_medicine_that_it_names(names, words, answers):
    doses = [Dose(Medication(name=name), "09:00", now()) for name in names.split(";")]
    assert read_answers(words, doses, packs()["en"]) == answers.split()


@pytest.mark.parametrize(
    "words",
    [
        *("I haven't actually taken it", "I haven't yet taken it", "I never took it"),
        *("I've not even had my tablets", "I haven't done it", "I should have taken it"),
        *("I can't take it now", "I won't take it now", "I'm not taking it now"),
        *("I shouldn't take it now", "现在吃不了", "没来得及吃"),
    ],
)
def test_a_denial_is_not_a_dose_taken(words):
    assert read_answer(words, pack_of(words, packs()["en"])) == "not_taken"


@pytest.mark.parametrize(
    "words",
    [
        "I've already taken it so I won't take it again",
        "I should have taken it at eight but I took it at nine",
        "I took it but I haven't done the washing up",
    ],
)
def test_a_dose_taken_is_not_denied_by_the_words_round_it(words):
    assert read_answer(words, packs()["en"]) == "taken"


async def test_a_double_dose_pages(kinline):
    await remind(kinline, at="09:00")
    await kinline.talk("Fine.", "Yes, and then I had another one.")
    await kinline.alert_with(level="emergency", kinds=["overdose"])
    await kinline.dose_with(report="taken", twice=True)


async def test_any_bot_reminds_her_and_none_is_left_to_answer_a_doubt(start, clock):
    kinline = await start(Parrot())
    await remind(kinline, at="09:00")
    greeting, reply = await kinline.talk("I don't know.")
    assert greeting.endswith("Have you taken that?") and "another" not in reply
    await kinline.dose_with(report="does_not_remember")


async def test_a_dose_that_falls_due_in_a_call_is_asked_about_in_that_call(
    kinline, clock, carrier, ring, tell
):
    await remind(kinline)
    call = await ring(kinline)
    assert "Warfarin" not in await tell(call, "Fine, thank you.")
    clock.set("09:29:59")
    await kinline.gateway.conversations.renew_leases()
    clock.set("09:30:05")
    await kinline.catch_up()
    assert "Warfarin" in await tell(call, "Very well.")
    await tell(call, "Yes.")
    await call.hang_up()
    await kinline.dose_with(report="taken", reminder="heard")
    await kinline.catch_up()
    assert not carrier.requests


async def test_a_reminder_that_she_talked_over_has_not_been_given(
    kinline, clock, carrier, speech, answer, say, tell
):
    await remind(kinline)
    clock.set("09:30")
    call = await answer()
    await tell(call, "Yes.")
    speech.sentence_seconds = 3
    await say(call, "Fine.", "word")
    await eventually(lambda: "Warfarin" in str(speech.sentences))
    await call.hang_up()
    await kinline.wrapped_up()
    await kinline.dose_with(reminder="due")
    clock.set("09:41")
    await carrier.next_ringing()


async def test_an_unanswered_reminder_is_unheard(kinline, clock, carrier, ring_out):
    await remind(kinline)
    for time in ("09:30", "09:40:10", "09:50:20"):
        clock.set(time)
        await ring_out()
    await kinline.dose_with(report="unknown", reminder="unheard")
    assert await kinline.alerts() == []


@pytest.mark.parametrize(
    ("due", "back", "rung"),
    [
        ("09:30", "11:25", True),
        ("09:30", "11:35", False),
        ("22:00", "22:05", True),
        ("22:00", "23:00", False),
    ],
)
async def test_a_late_reminder_is_dropped_and_recorded(kinline, clock, carrier, due, back, rung):
    await remind(kinline, at=due)
    await kinline.catch_up()
    clock.set(back)
    await kinline.catch_up()
    assert len(carrier.requests) == rung
    await kinline.dose_with(reminder="due" if rung else "dropped")


async def test_a_text_names_no_medicine_and_her_reply_is_recorded(kinline, clock, carrier):
    await remind(kinline, by="text")
    clock.set("09:30")
    await kinline.catch_up()
    (text,) = carrier.pages
    assert text.to == MAY and "9:30" in text.words and "Warfarin" not in text.words
    await text.report("delivered")
    await kinline.dose_with(reminder="sent", report="unknown")
    assert "before you take any" in await carrier.text_in(MAY, "NOT SURE", kinline.url)
    await kinline.dose_with(reminder="heard", report="does_not_remember")


async def test_a_text_that_the_carrier_refuses_has_not_been_sent(kinline, clock, carrier):
    await remind(kinline, by="text")
    carrier.page_failures.append(400)
    clock.set("09:30")
    await kinline.dose_with(reminder="unheard")


async def test_nobody_is_reminded_of_a_medicine_that_they_say_has_been_stopped(
    kinline, clock, carrier
):
    await remind(kinline)
    await kinline.talk("The doctor has stopped my warfarin.")
    clock.set("09:30")
    await kinline.dose_with(reminder="withheld")
    assert not carrier.requests


async def test_staff_can_record_a_dose_which_ends_its_reminder(kinline, clock, carrier):
    await remind(kinline, at="09:00")
    (dose,) = (await kinline.post(f"{HERS}/doses", time="9:00", report="taken", by="Ana"))["doses"]
    assert (dose["report"], dose["reported_by"], dose["due_at"][:10]) == (
        "taken",
        "Ana",
        "2027-03-10",
    )
    clock.set("09:01")
    await kinline.catch_up()
    assert not carrier.requests
    assert (await kinline.http("POST", f"{HERS}/doses", {"time": "10:00", "report": "taken"}))[
        0
    ] == 404


@pytest.mark.parametrize(
    ("words", "reports"),
    [
        ("Yes.", ["taken", "taken"]),
        ("I took the aspirin but not the warfarin.", ["taken", "not_taken"]),
        ("I've had my aspirin tablet, the other one is still in the box.", ["taken", "unknown"]),
    ],
)
async def test_an_answer_about_one_medicine_says_nothing_of_another(kinline, words, reports):
    both = [{"name": name, "times": ["09:00"]} for name in ("Aspirin", "Warfarin")]
    await remind(kinline, medications=both)
    await kinline.talk("Fine.", words)
    assert [each["report"] for each in (await kinline.get(f"{HERS}/doses"))["doses"]] == reports


async def test_moving_a_dose_that_was_taken_does_not_prompt_a_second(kinline, clock, carrier):
    await remind(kinline, at="09:00")
    await kinline.talk("Fine.", "Yes.")
    await remind(kinline, at="10:00")
    clock.set("10:00")
    await kinline.catch_up()
    assert not carrier.requests and "Warfarin" not in str(await kinline.talk("Fine."))


async def test_later_texts_do_not_undo_her_answer(kinline, clock, carrier):
    await remind(kinline, by="text")
    await kinline.post("/v1/callers", phone=MAY, display_name="Bill")
    clock.set("09:30")
    await kinline.catch_up()
    assert "for May" in carrier.pages[0].words
    for words in ("YES", "No", "I'll get the bus later", "I rang Susan twice but she is out"):
        await carrier.text_in(MAY, words, kinline.url)
    assert await kinline.alerts() == []
    assert [each["report"] for each in (await kinline.get("/v1/doses"))["doses"]] == ["taken"]
    await carrier.text_in(MAY, "Oh, I took it twice", kinline.url)
    assert (await kinline.alert_with(kinds=["overdose"]))["caller"]["display_name"] == "May"


@pytest.mark.parametrize("scheduled", [True, False])
async def test_a_silent_pickup_raises_the_alert_whatever_the_call_was_for(
    start, clock, answer, scheduled
):
    kinline = await start(silence_seconds=0.3, calls_per_second=100)
    await remind(kinline)
    clock.set("09:30") if scheduled else await kinline.post("/v1/calls", to=MAY)
    for _ in range(1 + scheduled):
        call = await answer()
        await eventually(lambda call=call: call.ended_by_gateway)
    await kinline.alert_with(level="welfare")
