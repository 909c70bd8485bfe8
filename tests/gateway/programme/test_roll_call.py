import asyncio
import re

import pytest

from tests.support.running import BILL, HERS, MAY, ROTA, SUSAN, holding
from tests.support.waiting import eventually

MOBILE = "+12025550124"


async def miss_three_calls(kinline, clock, ring_out):
    numbers = []
    for count, time in enumerate(("09:00", "09:10:05", "09:20:10"), 1):
        clock.set(time)
        numbers.append(await ring_out())
        await kinline.on_the_roll(outcomes=["no_answer"] * count)
    return numbers


async def test_she_is_rung_at_her_time_with_her_context_and_a_yes_confirms_her(
    kinline, clock, carrier, speech, answer, tell
):
    await kinline.schedule()
    await kinline.catch_up()
    assert not carrier.requests and (await kinline.roll())[0]["state"] == "waiting"
    clock.set("09:00")
    call = await answer()
    assert speech.sentences == ["Hello.", "This is Kinline, an AI companion.", "Is that May?"]
    assert (await tell(call, "Yes, speaking.")).endswith("How are you today?")
    await call.hang_up()
    row = await kinline.on_the_roll(state="confirmed", reason="answered", outcomes=["confirmed"])
    record = await kinline.get(f"/v1/calls/{row['attempts'][0]['call_id']}")
    assert "Penicillin" in record["prompt_context"] and record["answered_by"] == "person"
    clock.set("09:45")
    await kinline.catch_up()
    assert (len(carrier.requests), await kinline.alerts()) == (1, [])


async def test_three_calls_on_alternate_numbers_and_then_a_welfare_alert(
    kinline, clock, carrier, ring_out
):
    await kinline.schedule()
    await kinline.post(f"{HERS}/handles", phone=MOBILE)
    assert await miss_three_calls(kinline, clock, ring_out) == [MAY, MOBILE, MAY]
    clock.set("09:29")
    await kinline.catch_up()
    assert await kinline.alerts() == []
    clock.set("09:30:15")
    alert = await kinline.alert_with(level="welfare")
    await kinline.on_the_roll(state="unaccounted", reason="no_answer", alert_id=alert["id"])
    text = await eventually(lambda: next((p for p in carrier.pages if p.is_text), None))
    assert text.to == SUSAN and "No answer" in text.words and len(carrier.requests) == 3

    assert await carrier.text_in(SUSAN, "May is safe", kinline.url) == (
        "Thank you. May is marked as safe today."
    )
    await kinline.on_the_roll(state="confirmed", vouched_by="Susan", alert_id=None)
    assert (await kinline.get(f"/v1/alerts/{alert['id']}"))["resolved_by"] == "Susan"


async def test_an_alert_that_somebody_has_taken_is_left_for_them_to_close(kinline, clock, ring_out):
    await kinline.schedule()
    await miss_three_calls(kinline, clock, ring_out)
    clock.set("09:31")
    alert = await kinline.alert_with(level="welfare")
    await kinline.post(f"/v1/alerts/{alert['id']}/ack", by="Ana")
    await kinline.talk("I was in the garden.")
    words = f"{alert['words']}\n[They have since chatted]"
    await kinline.alert_with(state="acknowledged", words=words, level="concern")
    clock.set("09:50")  # a welfare alert would lapse now, and page her family again
    await kinline.catch_up()
    await kinline.alert_with(state="acknowledged")


@pytest.mark.parametrize("words", ["May is not safe", "Mum is ok?", "Safe?", "ok", "Bill is safe"])
async def test_only_a_plain_word_from_a_contact_vouches(kinline, carrier, words):
    await kinline.schedule()
    await eventually(lambda: kinline.gateway.records.standby.with_contact(SUSAN))
    await carrier.text_in(SUSAN, words, kinline.url)
    await carrier.text_in(BILL, "May is safe", kinline.url)
    assert (await kinline.roll())[0]["state"] == "waiting"


@pytest.mark.parametrize("reason", ["called_in", "chat", "vouched", "text"])
async def test_being_in_touch_first_settles_the_day(kinline, clock, carrier, ring, tell, reason):
    await kinline.schedule()
    if reason == "called_in":
        await tell(call := await ring(kinline), "Very well, thank you.")
        await call.hang_up()
    elif reason == "chat":
        await kinline.talk("Good morning.")
    elif reason == "text":
        await carrier.text_in(MAY, "All well, thanks", kinline.url)
    else:
        await kinline.post(f"{HERS}/vouch", by="Ana")
    await kinline.on_the_roll(state="confirmed", reason=reason)
    clock.set("09:01")
    await kinline.catch_up()
    assert not carrier.requests


async def test_neither_an_open_chat_window_nor_a_chat_at_one_in_the_morning_counts(
    kinline, clock, carrier
):
    clock.set("01:00")
    await kinline.schedule()
    await kinline.talk("I can't sleep.")
    clock.set("08:30")
    await kinline.talk()
    clock.set("09:00")
    await carrier.next_ringing()


async def test_a_silent_pickup_is_rung_again_at_once_and_then_raises_the_alert(
    start, clock, answer
):
    kinline = await start(silence_seconds=0.3, calls_per_second=100)
    await kinline.schedule()
    clock.set("09:00")
    for _ in range(2):
        assert await kinline.alerts() == []
        call = await answer()
        await eventually(lambda call=call: call.ended_by_gateway)
    await kinline.alert_with(level="welfare")
    await kinline.on_the_roll(state="unaccounted", reason="silent", outcomes=["silent"] * 2)


async def test_two_replicas_ring_each_person_once(start, clock, carrier):
    first, _ = [await start(calls_per_second=100) for _ in range(2)]
    numbers = [f"+120255501{n}" for n in range(60, 72)]
    for number in numbers:
        await first.schedule(number)
    clock.set("09:00")
    rung = [(await carrier.next_ringing()).fields["To"] for _ in numbers]
    await first.catch_up()
    assert (sorted(rung), len(carrier.requests)) == (numbers, len(numbers))


async def test_calls_keep_to_the_carriers_rate_and_our_lines(start, clock, carrier):
    kinline = await start(calls_per_second=1 / 30, lines=2)
    for number in (MAY, BILL, MOBILE):
        await kinline.schedule(number)
    for time, count in [("09:00:00", 1), ("09:00:20", 1), ("09:00:35", 2), ("09:01:10", 2)]:
        clock.set(time)
        await kinline.catch_up()
        assert len(carrier.requests) == count
    await (await carrier.next_ringing()).report("busy")
    await eventually(lambda: len(carrier.requests) == 3)


async def test_a_mass_failure_raises_one_alert_with_a_list_and_wakes_no_family(
    kinline, clock, carrier
):
    await kinline.plan(**ROTA)
    numbers = [f"+120255501{n}" for n in range(60, 64)]
    people = [await kinline.schedule(n, display_name=f"Caller {n[-2:]}") for n in numbers]
    carrier.failures += [500] * 12
    for count, time in enumerate(("09:00", "09:10:10", "09:20:20"), 1):
        clock.set(time)
        for number in numbers:
            await kinline.on_the_roll(phone=number, outcomes=["our_failure"] * count)
    clock.set("09:31")
    await kinline.catch_up()
    (alert,) = await kinline.alerts()
    assert sorted(each["phone"] for each in alert["to_ring"]) == numbers
    assert {row["alert_id"] for row in await kinline.roll(state="unaccounted")} == {alert["id"]}
    text = await eventually(lambda: next((p for p in carrier.pages if p.is_text), None))
    assert "check-in calls are failing" in text.words and "Ring these people" in text.words
    assert SUSAN not in {page.to for page in carrier.pages}

    async with kinline.oncall() as screen:
        await screen.next("alert")
        await kinline.post(f"/v1/caller/{numbers[0]}/vouch")
        assert len((await screen.next("alert"))["alert"]["to_ring"]) == 3
    await kinline.client.request("DELETE", f"/v1/caller/{numbers[1]}")
    await kinline.catch_up()
    assert sorted(each["phone"] for each in (await kinline.alerts())[0]["to_ring"]) == numbers[2:]
    held = await holding(kinline.gateway.records.store, people[1]["id"], numbers[1], "Caller 61")
    assert not [key for key in held if "erased" not in key and "audit" not in key]
    for number in numbers[2:]:
        await kinline.post(f"/v1/caller/{number}/vouch")
    await kinline.catch_up()
    assert await kinline.alerts() == []


async def test_a_restart_at_three_in_the_morning_rings_nobody(start, clock, carrier, ring_out):
    """One check-in is overdue, and another was cut off after its first call."""
    before = await start(calls_per_second=100)
    await before.schedule()
    await before.schedule(BILL, call_time="15:00")
    clock.set("09:00")
    await carrier.next_ringing()
    before.gateway.records.people.wakes.claim = lambda *_: asyncio.sleep(0, [])
    await asyncio.sleep(0.3)

    clock.set("03:00", "2027-03-11")
    after = await start(calls_per_second=100)
    await after.catch_up()
    assert len(carrier.requests) == 1 and not [p for p in carrier.pages if p.to == SUSAN]
    assert {row["reason"] for row in await after.roll(day="2027-03-10")} == {"our_failure"}
    assert len((await after.alerts())[0]["to_ring"]) == 2
    clock.set("09:00", "2027-03-11")
    assert await ring_out() == MAY


async def test_media_counts_as_answered_whatever_the_carrier_reports(kinline, clock, carrier, tell):
    await kinline.schedule()
    clock.set("09:00")
    call = await carrier.next_ringing()
    await call.open_stream(*await call.fetch_twiml())  # and no word that it was answered
    await call.listen(0.3)
    await call.report("ringing")
    clock.set("09:40")
    await kinline.catch_up()
    row = await kinline.on_the_roll(state="waiting", outcomes=[None])
    record = await kinline.get(f"/v1/calls/{row['attempts'][0]['call_id']}")
    assert (record["status"], len(carrier.requests)) == ("in-progress", 1)
    assert "How are you" in await tell(call, "1")


@pytest.mark.parametrize("fault", ["crash", "failed write", "no stream"])
async def test_no_fault_keeps_the_only_line(start, clock, carrier, caplog, monkeypatch, fault):
    kinline = await start(lines=1, calls_per_second=100)
    await kinline.schedule()
    await kinline.schedule(BILL, call_time="09:01")
    gateway = kinline.gateway

    async def fail(*_):
        monkeypatch.undo()
        raise RuntimeError("on purpose")

    if fault == "crash":
        monkeypatch.setattr(gateway.dialler, "ring_scheduled", fail)
    elif fault == "failed write":
        monkeypatch.setattr(gateway.records.calls, "create", fail)
    clock.set("09:00")
    if fault == "no stream":
        await (await carrier.next_ringing()).report("in-progress")
    await kinline.on_the_roll(phone=MAY, outcomes=[None])
    clock.set("09:01:05")
    await kinline.catch_up()
    assert len(carrier.requests) == (fault == "no stream")
    clock.set("09:04")
    assert (await carrier.next_ringing()).fields["To"] == BILL
    await kinline.on_the_roll(phone=MAY, outcomes=["our_failure"])


@pytest.mark.parametrize(
    ("fields", "state", "reason"),
    [
        ({"consent": None}, "unaccounted", "no_consent"),
        ({"do_not_call": True}, "unaccounted", "opted_out"),
        ({"away_until": "2027-03-12"}, "away", "away"),
        ({"status": "hospital"}, "away", "hospital"),
        ({"status": "paused"}, "away", "paused"),
    ],
)
async def test_who_is_not_rung_is_still_on_the_roll(kinline, clock, carrier, fields, state, reason):
    await kinline.schedule(**fields)
    await kinline.on_the_roll(state=state, reason=reason)
    clock.set("09:45")
    await kinline.catch_up()
    await kinline.on_the_roll(state=state, reason=reason)
    assert (carrier.requests, await kinline.alerts()) == ([], [])


async def test_a_death_stops_the_ringing_phone_and_all_that_would_follow(kinline, clock, carrier):
    tablets = [{"name": "Aspirin", "times": ["12:00"]}]
    await kinline.schedule(medications=tablets, remind_by="text", family_note={"to": ["Susan"]})
    clock.set("09:00")
    call = await carrier.next_ringing()
    await kinline.post(HERS, status="deceased")
    await eventually(lambda: call.ended_by_gateway)
    for when in [("09:45",), ("12:01",), ("18:01",), ("09:01", "2027-03-11")]:
        clock.set(*when)
        await kinline.catch_up()
    assert (len(carrier.calls), carrier.pages, await kinline.alerts()) == (1, [], [])
    assert await kinline.roll() == []


async def test_stop_by_text_takes_effect_at_once_and_goes_on_the_worklist(kinline, clock, carrier):
    await kinline.schedule()
    assert "will not call" in await carrier.text_in(MAY, " Stop. ", kinline.url)
    await kinline.alert_with(level="concern", reviews=["calls"])
    clock.set("09:00")
    await kinline.catch_up()
    status, body = await kinline.http("POST", "/v1/calls", {"to": MAY})
    assert (status, body["code"], carrier.requests) == (409, "opted_out", [])


@pytest.mark.parametrize("words", ["HELP", "I've fallen and can't get up", "我摔倒了起不来"])
async def test_a_text_is_screened_like_any_other_words(kinline, carrier, words):
    await kinline.schedule()
    await carrier.text_in(MAY, words, kinline.url)
    await eventually(lambda: any(p.to == MAY and "911" in p.words for p in carrier.pages))
    assert (await kinline.alert_with(level="emergency"))["caller"]["display_name"] == "May"


async def test_she_can_say_that_she_is_going_away_and_it_ends_by_itself(kinline, clock, carrier):
    await kinline.schedule()
    replies = await kinline.talk("I'm going away tomorrow until Saturday.", "Yes.")
    assert "reminders until Saturday" in replies[1] and "ring again on Saturday" in replies[2]
    assert (await kinline.get(HERS))["caller"]["away_from"] == "2027-03-11"
    clock.set("09:05", "2027-03-12")
    await kinline.catch_up()
    await kinline.on_the_roll(state="away")
    assert not carrier.requests
    clock.set("09:00", "2027-03-13")
    await carrier.next_ringing()
    assert (await kinline.get(HERS))["caller"]["status"] == "active"


async def test_a_schedule_needs_a_zone_and_a_time_within_calling_hours(kinline):
    for number, fields, error in [
        (MAY, {"call_time": "03:00"}, "outside calling hours"),
        ("+18005550123", {"call_time": "09:00"}, "timezone"),
        (MAY, {"pin": "1239"}, "no 9"),
        (MAY, {"family_note": {"to": ["Nobody"]}}, "not one of their contacts"),
        (MAY, {"status": "active", "away_until": "2027-04-01"}, "status is active"),
        (MAY, {"away_until": "2072-04-01"}, "within the coming year"),
        (MAY, {"away_until": "2027-03-01"}, "within the coming year"),
    ]:
        status, body = await kinline.http("POST", f"/v1/caller/{number}", fields)
        assert status == 422 and error in body["error"]
    assert (await kinline.enrol(call_time="9:00"))["timezone"] == "America/New_York"


async def test_her_days_are_exported_restored_and_erased_with_her(kinline, clock):
    await kinline.schedule(status="paused")
    clock.set("10:00", "2027-03-20")
    await kinline.catch_up()
    days, export = await kinline.get(f"{HERS}/days"), await kinline.get(f"{HERS}/export")
    assert len(days["days"]) == 11 and export["filed_days"]
    await kinline.client.request("DELETE", HERS)
    assert not await holding(kinline.gateway.records.store, "paused")
    await kinline.client.request("POST", "/v1/callers/restore", export)
    assert await kinline.get(f"{HERS}/days") == days


async def test_the_report_counts_days_alerts_and_referrals(kinline, clock, carrier, ring_out):
    await kinline.schedule()
    await kinline.schedule(BILL, display_name="Bill")
    await kinline.talk("I want to kill myself.", phone=BILL)
    await miss_three_calls(kinline, clock, ring_out)
    clock.set("09:31")
    alert = await kinline.alert_with(level="welfare")
    clock.jump(seconds=100)
    await kinline.post(f"/v1/alerts/{alert['id']}/resolve", outcome="False alarm: at the shops")
    report = await kinline.get("/v1/report?start=2027-03-10&end=2027-03-10")
    assert (report["reach_rate"], report["calls"]["no_answer"]) == (0.5, 3)
    welfare, emergency = report["alerts"]["welfare"], report["alerts"]["emergency"]
    assert welfare["false_alarms"] == 1 and 100 <= welfare["median_seconds_to_acknowledge"] < 130
    assert (emergency["never_taken"], report["self_harm"]) == (1, {"alerts": 1, "referrals": 1})
    assert (await kinline.get("/v1/report?end=2027-03-09"))["reach_rate"] is None
    assert (await kinline.http("GET", "/v1/report?start=2030-01-01"))[0] == 422


@pytest.mark.parametrize(
    ("share", "said", "more"),
    [
        ([], "I feel wonderful.", ""),
        (["mood"], "I feel wonderful.", " They seemed in good spirits."),
        (["doses"], "I feel wonderful.", " Doses that they said they had taken: 0 of 1."),
        (["mood"], "My son hits me and takes my money.", ""),
    ],
)
async def test_the_family_note_holds_only_what_she_agreed_to(
    kinline, clock, carrier, share, said, more
):
    contacts = [{"name": "Susan", "phone": SUSAN}, {"name": "Tom", "phone": BILL}]
    await kinline.schedule(
        emergency_contacts=contacts,
        family_note={"to": ["Susan"], "share": share},
        medications=[{"name": "Aspirin", "times": ["12:00"]}],
    )
    await kinline.talk(said)
    for time in ("18:00", "18:30"):
        clock.set(time)
        await kinline.catch_up()
    notes = [(page.to, page.words) for page in carrier.pages]
    assert notes == [(SUSAN, f"Kinline: May has been in touch today.{more}")]


async def test_ten_who_do_not_answer_are_no_outage_if_anybody_was_reached(kinline, clock, carrier):
    numbers = [f"+120255501{n}" for n in range(60, 70)]
    for number in numbers:
        await kinline.schedule(number)
    await kinline.gateway.scheduler._outages.note("somebody", "confirmed")
    for time in ("09:00", "09:10:20", "09:20:40"):
        clock.set(time)
        for _ in numbers:
            await (await carrier.next_ringing()).report("no-answer")
        await kinline.catch_up()
    clock.set("09:32")
    await kinline.catch_up()
    assert sorted(alert["caller"]["phone"] for alert in await kinline.alerts()) == numbers


async def test_an_outage_that_has_been_taken_pages_again_for_anybody_new(kinline, clock):
    await kinline.schedule()
    clock.set("20:30")
    alert = await kinline.alert_with(level="welfare")
    await kinline.post(f"/v1/alerts/{alert['id']}/ack", by="Ana")
    await kinline.schedule(BILL, timezone="America/Los_Angeles", call_time="19:00")
    clock.set("23:01")
    await kinline.catch_up()
    assert len((await kinline.alert_with(state="open"))["to_ring"]) == 2


@pytest.mark.parametrize("words", ["I'm driving with Focus turned on.", "", "This is Susan."])
async def test_a_text_that_anything_could_have_sent_confirms_nobody(kinline, carrier, words):
    await kinline.schedule()
    assert "reply OK" in await carrier.text_in(MAY, words, kinline.url)
    assert await carrier.text_in(MAY, words, kinline.url) is None
    await kinline.on_the_roll(state="waiting")


async def test_a_contacts_text_is_screened_as_being_about_her(kinline, carrier):
    await kinline.schedule()
    await eventually(lambda: kinline.gateway.records.standby.with_contact(SUSAN))
    assert await carrier.text_in(SUSAN, "Thanks for the note", kinline.url) is None
    assert "911" in await carrier.text_in(SUSAN, "Mum has fallen and can't get up", kinline.url)
    await carrier.text_in(SUSAN, "The back door is open", kinline.url)
    alert = await kinline.alert_with(level="emergency")
    assert alert["caller"]["phone"] == MAY and alert["words"].endswith("The back door is open")


async def test_a_vouch_after_midnight_is_for_the_day_before(kinline, clock, carrier, ring_out):
    await kinline.schedule()
    await miss_three_calls(kinline, clock, ring_out)
    clock.set("00:10", "2027-03-11")
    await kinline.alert_with(level="welfare")
    assert (await kinline.post(f"{HERS}/vouch"))["date"] == "2027-03-10"
    clock.set("09:00", "2027-03-11")
    await carrier.next_ringing()


async def test_she_is_rung_that_day_once_consent_is_recorded(kinline, clock, carrier):
    await kinline.schedule(consent=None, family_note={"to": ["Susan"], "at": "09:00"})
    clock.set("09:01")
    await kinline.catch_up()
    await kinline.post(HERS, consent={"how": "form"})
    await carrier.next_ringing()
    assert not carrier.pages  # no note without consent, and none before the call has an outcome


async def test_an_older_roster_cannot_bring_back_the_dead(kinline):
    await kinline.schedule()
    await kinline.schedule(BILL, display_name="Bill")
    roster = (await kinline.http("GET", "/v1/roster"))[1]
    await kinline.post(f"/v1/caller/{BILL}", status="hospital")
    _, result = await kinline.http("POST", "/v1/roster?dry_run=true", data=roster)
    assert result["status_changes"] == [
        {"row": 3, "name": "Bill", "from": "hospital", "to": "active"}
    ]
    await kinline.post(HERS, status="deceased")
    status, body = await kinline.http("POST", "/v1/roster", data=roster)
    assert status == 422 and "Row 2, Status: it is deceased" in body["error"]


@pytest.fixture
def missed(clock, ring_out):
    async def missed(kinline):
        for time in ("09:00", "09:10:10", "09:20:20"):
            clock.set(time)
            await ring_out()
        clock.set("09:31")
        return await kinline.alert_with(level="welfare")

    return missed


async def test_a_yes_and_then_silence_does_not_ease_the_search_for_her(start, missed, ring, tell):
    kinline = await start(calls_per_second=100, silence_seconds=1)
    await kinline.schedule()
    await missed(kinline)
    call = await ring(kinline)
    await tell(call, "Yes.")
    await call.until(lambda: False)
    await kinline.on_the_roll(state="confirmed")
    await kinline.catch_up()
    assert [alert["level"] for alert in await kinline.alerts()] == ["welfare"]


async def test_a_concern_that_she_denies_does_not_keep_up_the_search(kinline, missed, ring, tell):
    await kinline.schedule()
    await missed(kinline)
    call = await ring(kinline)
    for words in ("Yes.", "I feel dizzy", "No, I'm fine"):
        await tell(call, words)
    await call.hang_up()
    await kinline.alert_with(level="concern")


async def test_a_daughter_who_finds_her_is_not_left_holding_a_concern(kinline, missed, carrier):
    await kinline.schedule()
    await kinline.raise_alert(level="concern", kinds=["self_harm"])
    await missed(kinline)
    text = await eventually(
        lambda: next((p for p in carrier.pages if p.to == SUSAN and p.is_text), None)
    )
    code = re.search(r"Reply (\d{4})", text.words)[1]
    for words in (code, "May is safe"):
        await carrier.text_in(SUSAN, words, kinline.url)
    await kinline.alert_with(level="concern", state="open")
    await carrier.text_in(SUSAN, f"{code} DONE visited", kinline.url)
    assert [alert["state"] for alert in await kinline.alerts()] == ["open"]
