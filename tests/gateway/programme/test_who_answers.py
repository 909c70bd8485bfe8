import asyncio

import pytest

from tests.support.running import HERS, MAY, holding, turns
from tests.support.waiting import eventually

TABLETS = [{"name": "Warfarin", "times": ["09:00"]}]
GREETING = "Hello, this is May. I love my roses. Please leave a message after the tone."


@pytest.fixture
async def call(kinline, clock, answer):
    await kinline.schedule(medications=TABLETS)
    clock.set("09:00")
    return await answer()


@pytest.mark.parametrize("scheduled", [True, False])
async def test_voicemail_is_told_nothing_personal_and_leaves_no_memory(
    kinline, clock, carrier, speech, answer, tell, scheduled
):
    await kinline.schedule(medications=TABLETS if scheduled else [])
    clock.set("09:00") if scheduled else await kinline.post("/v1/calls", to=MAY)
    call = await answer()
    assert "ring this number back" in await tell(call, GREETING)
    await eventually(lambda: call.ended_by_gateway)
    logged, may = await kinline.wrapped_up(), await kinline.get(HERS)
    assert logged["summary"] == "Reached voicemail." and "Warfarin" not in str(speech.sentences)
    assert not any(may["persona"].values()) and "voicemail" not in may["prompt_context"]
    assert await kinline.memories() == await kinline.search("roses") == []
    await kinline.on_the_roll(state="waiting", outcomes=["voicemail"] * scheduled)
    clock.set("09:10:30")
    await carrier.next_ringing()


async def test_a_recording_that_begins_with_a_yes_confirms_nobody(kinline, call, tell):
    await tell(call, "Yes, hello, it's May.")
    await tell(call, "Leave a message after the beep.")
    await kinline.on_the_roll(state="waiting", outcomes=["voicemail"])


async def test_a_screener_is_told_who_is_calling_and_the_call_holds_for_her(kinline, call, tell):
    said = await tell(call, "Please say your name and why you're calling.")
    assert said == "This is Kinline, an AI companion. I'm calling for May, and I'll hold."
    assert (await tell(call, "Hello?")).endswith("Is that May?")
    assert "How are you" in await tell(call, "Yes it is.")
    await call.hang_up()
    await kinline.on_the_roll(state="confirmed")


async def test_a_screener_that_never_puts_her_on_is_its_own_outcome(kinline, call, tell):
    await tell(call, "Please say your name and why you're calling.")
    await call.hang_up()
    await kinline.on_the_roll(state="waiting", outcomes=["screening"])


async def test_a_slow_hello_is_waited_for(kinline, call, tell):
    await asyncio.sleep(4)
    assert await tell(call, "Hello?") == "Is that May?"
    await tell(call, "1")
    await call.hang_up()
    await kinline.on_the_roll(state="confirmed")


async def test_somebody_else_hears_nothing_of_her_record(kinline, call, tell, speech):
    assert await tell(call, "No, it's her neighbour.") == "Could May come to the phone?"
    await tell(call, "What tablets is she on? I love my roses.")
    await tell(call, "She's out at the moment.")
    await eventually(lambda: call.ended_by_gateway)
    assert "Warfarin" not in str(speech.sentences)
    assert (await kinline.wrapped_up())["summary"] == "Spoke with somebody else."
    await kinline.on_the_roll(state="waiting", outcomes=["someone_else"])


async def test_only_her_own_words_are_remembered_once_she_has_been_fetched(kinline, call, tell):
    await tell(call, "It's her son. I love fishing. I'll get her.")
    await tell(call, "Hello dear.")
    await tell(call, "Yes.")
    await tell(call, "I love my roses.")
    await call.hang_up()
    await kinline.wrapped_up()
    assert await kinline.memories() == ["I love my roses."]
    assert await kinline.search("fishing") == []


async def test_a_crisis_does_not_wait_for_her_to_say_who_she_is(kinline, call, tell):
    assert "raising an alert" in await tell(call, "I've fallen and I can't get up")
    alert = await kinline.alert_with(level="emergency")
    assert alert["snapshot"]["allergies"] == ["Penicillin"]
    assert "Penicillin" in await tell(call, "What am I allergic to?")


@pytest.mark.parametrize("inbound", [True, False])
async def test_a_pin_comes_before_her_record_and_is_never_written_down(
    kinline, clock, ring, answer, tell, inbound
):
    await kinline.schedule(pin="4271")
    if inbound:
        call = await ring(kinline)
    else:
        clock.set("09:00")
        await tell(call := await answer(), "4")
        await tell(call, "Yes.")
    assert await tell(call, "What am I allergic to? It's four two seven one.") == (
        "Please enter your PIN on the keypad."
    )
    assert "isn't the PIN" in await tell(call, "1111")
    assert "How are you" in await tell(call, "4271")
    assert "Penicillin" in await tell(call, "What am I allergic to?")
    await call.hang_up()
    transcript = str(turns(await kinline.wrapped_up()))
    assert "seven" not in transcript and not any(map(str.isdigit, transcript))
    assert "4271" not in await kinline.context()
    await kinline.on_the_roll(state="confirmed")


async def test_three_wrong_pins_close_her_record_but_9_still_gets_help(kinline, ring, tell):
    await kinline.schedule(pin="4271")
    call = await ring(kinline)
    for _ in range(3):
        said = await tell(call, "0000")
    assert "can't open" in said
    assert "can't see your record" in await tell(call, "What am I allergic to?")
    await tell(call, "9")
    assert (await kinline.alert_with(level="emergency"))["caller"]["display_name"] == "May"
    await kinline.on_the_roll(state="waiting")


@pytest.mark.parametrize("words", ["It's Bill.", "2"])
async def test_on_a_shared_line_it_asks_who_is_speaking_and_keeps_them_apart(
    kinline, ring, tell, speech, words
):
    may = await kinline.schedule()
    latex = [{"label": "allergy", "content": "Latex"}]
    daily = {"call_time": "09:00", "consent": {}}
    added = await kinline.post(
        "/v1/callers", phone=MAY, display_name="Bill", key_facts=latex, **daily
    )
    bill = added["caller"]
    call = await ring(kinline)
    assert speech.sentences[-1] == "Who am I speaking with, May or Bill?"
    assert "For Bill, press 2." in await tell(call, "May is asleep.")
    await tell(call, words)
    assert "Latex" in await tell(call, "What am I allergic to?")
    await tell(call, "I love fishing.")
    await tell(call, "Hello, it's May.")
    assert "Latex" not in await tell(call, "What am I allergic to? I love my roses.")
    await call.hang_up()
    await kinline.wrapped_up(bill["id"])
    assert await kinline.memories(phone=bill["id"]) == ["I love fishing."]
    assert await kinline.calls(may["id"]) == []
    await kinline.on_the_roll(name="Bill", state="confirmed")
    await kinline.on_the_roll(name="May", state="waiting")
    assert f"kinline:calls-of:{MAY}" not in await holding(kinline.gateway.records.store, "call_")


async def test_a_couple_are_not_rung_at_the_same_moment(kinline, clock, carrier):
    await kinline.schedule()
    await kinline.post("/v1/callers", phone=MAY, display_name="Bill", call_time="09:00", consent={})
    clock.set("09:00")
    first = await carrier.next_ringing()
    await kinline.catch_up()
    assert len(carrier.requests) == 1
    await first.report("no-answer")
    await carrier.next_ringing()


@pytest.mark.parametrize(
    "words",
    [
        "Hello, this is her carer.",
        "Hello, this is Susan.",
        "I'm ringing about May, she isn't well.",
    ],
)
async def test_a_visitor_who_rings_from_her_phone_is_not_taken_for_her(kinline, ring, tell, words):
    await kinline.schedule(medications=TABLETS)
    call = await ring(kinline)
    assert "Warfarin" not in await tell(call, words)
    await call.hang_up()
    await kinline.wrapped_up()
    await kinline.on_the_roll(state="waiting")


async def test_a_call_placed_over_http_checks_who_it_is_before_its_greeting(kinline, answer, tell):
    await kinline.schedule()
    await kinline.post("/v1/calls", to=MAY, greeting="Your test results are in.")
    call = await answer()
    assert await tell(call, "Hello?") == "Is that May?"
    await kinline.on_the_roll(state="waiting")
    assert await tell(call, "Yes.") == "Your test results are in."


async def test_a_yes_is_taken_back_if_it_was_somebody_elses(kinline, call, tell):
    await tell(call, "Yes?")
    assert "Warfarin" not in await tell(call, "Oh sorry, this is her cleaner. I love fishing.")
    await kinline.on_the_roll(state="waiting", outcomes=["someone_else"])
    await kinline.wrapped_up()
    assert await kinline.memories() == []


async def test_news_of_a_death_goes_to_staff_and_the_house_is_not_rung_again(
    kinline, clock, carrier, call, tell
):
    assert "very sorry" in await tell(call, "No, she passed away last night.")
    assert "passed away" in (await kinline.alert_with(level="concern"))["words"]
    await kinline.on_the_roll(state="unaccounted", outcomes=["someone_else"])
    clock.set("09:45")
    await kinline.catch_up()
    assert (len(carrier.calls), carrier.pages) == (1, [])


@pytest.mark.parametrize(
    "start_of_it",
    ["I can't think what the code is but", "It's 4271 and", "My PIN is forty-two 71 and"],
)
async def test_a_plea_that_follows_talk_of_the_pin_is_heard(kinline, ring, tell, start_of_it):
    await kinline.schedule(pin="4271")
    await tell(await ring(kinline), f"{start_of_it} I can't breathe")
    words = (await kinline.alert_with(kinds=["breathing"]))["words"]
    assert "71" not in words and "forty" not in words


@pytest.fixture
async def may_on_a_shared_line(kinline, ring, tell):
    await kinline.schedule(medications=TABLETS)
    await kinline.post("/v1/callers", phone=MAY, display_name="Bill")
    await eventually(lambda: len(kinline.gateway.records.standby.at(MAY)) == 2)
    call = await ring(kinline)
    await tell(call, "It's May.")
    return call


async def test_bills_emergency_is_not_mays_once_he_has_the_phone(
    kinline, tell, may_on_a_shared_line
):
    await tell(may_on_a_shared_line, "This is Bill.")
    await tell(may_on_a_shared_line, "I can't breathe")
    alert = await kinline.alert_with(kinds=["breathing"])
    assert "Bill" in alert["caller"]["display_name"] and "Warfarin" not in str(alert)


async def test_her_emergency_is_hers_again_once_a_doubt_is_settled(
    kinline, tell, may_on_a_shared_line
):
    for words in ("My name is Maisie", "Yes", "I can't breathe"):
        await tell(may_on_a_shared_line, words)
    assert "Warfarin" in str(await kinline.alert_with(kinds=["breathing"]))


async def test_she_rejoins_her_emergency_on_a_shared_line_once_she_has_said_who_she_is(
    kinline, ring, tell, may_on_a_shared_line
):
    await tell(may_on_a_shared_line, "I've fallen and can't get up")
    await may_on_a_shared_line.drop()
    await kinline.alert_with(line="dropped")
    again = await ring(kinline)
    assert "911" in await tell(again, "It's May.")
    await tell(again, "The back door is open")
    assert "back door" in (await kinline.alert_with(line="restored"))["words"]


@pytest.mark.parametrize(
    ("words", "reply"), [("No, I'm fine", "Is that May?"), ("I can't breathe", "Penicillin")]
)
async def test_a_ring_back_about_a_concern_opens_her_record_only_in_an_emergency(
    kinline, ring, answer, tell, words, reply
):
    await kinline.schedule()
    call = await ring(kinline)
    await tell(call, "I feel dizzy")
    await call.drop()
    again = await answer()
    await tell(again, words)
    assert reply in await tell(again, "What am I allergic to?")
