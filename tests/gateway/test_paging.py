"""Responders' phones: what they are sent, and what comes of their answers."""

import asyncio
import re
from datetime import timedelta

import pytest

from gateway.agents.tools import Tools
from gateway.alerts import dropped_lines
from kinline import open_companion
from memory.basics import now
from memory.errors import Conflict
from tests.support.bots import ScriptedBot
from tests.support.running import ANA, BEN, BILL, HERS, MAY, ROTA, SUSAN, holding
from tests.support.waiting import eventually

FALLEN = "I've fallen and can't get up"
HOME = {"address": "12 Orchard Lane, key safe 4471", "access_notes": "Side gate, code 4471"}


async def paged(carrier, number, count=1):
    """The latest text and call to that number, once it has had so many of each."""

    def both():
        theirs = [page for page in carrier.pages if page.to == number]
        texts, calls = ([p for p in theirs if p.is_text is each] for each in (True, False))
        return min(len(texts), len(calls)) >= count and (texts[-1], calls[-1])

    return await eventually(both)


def code_in(text):
    return re.search(r"Reply (\d{4})", text.words)[1]


async def deliveries(kinline, alert):
    found = (await kinline.get(f"/v1/alerts/{alert['id']}"))["deliveries"]
    return {(each["to"], each["channel"]): each for each in found}


async def states_become(kinline, alert, **wanted):
    async def check():
        found = await deliveries(kinline, alert)
        return {channel: each["state"] for (_, channel), each in found.items()} == wanted

    await eventually(check)


@pytest.fixture
async def staffed(kinline):
    await kinline.plan(**ROTA)
    await kinline.enrol(**HOME)
    return kinline


async def test_two_replicas_page_each_person_once_as_the_clock_moves_on(staffed, start, carrier):
    other = await start()
    async with other.oncall() as screen:
        await asyncio.sleep(0.2)
        await staffed.talk(FALLEN)
        await screen.next("alert")
        await asyncio.sleep(0.6)
        assert carrier.pages == []
        for seconds, number in ((60, ANA), (120, BEN)):
            for replica in (staffed, other):
                replica.jump(seconds=seconds)
            await paged(carrier, number)
        assert (await screen.next("paging"))["deliveries"][0]["to"] == "Ana"
    await asyncio.sleep(0.6)
    assert sorted(page.to for page in carrier.pages) == sorted([ANA, BEN, SUSAN] * 2)


async def test_a_text_and_a_call_say_what_happened_and_never_the_door_code(
    staffed, carrier, caplog
):
    await staffed.talk(f"{FALLEN}. The door code is 4471. It's 4 4 7 1")
    text, call = await paged(carrier, ANA)
    for part in ("EMERGENCY: May, a fall", FALLEN, "call 911"):
        assert part in text.words and part in call.words
    assert MAY in text.words and "12 Orchard Lane" in text.words
    assert not re.search(
        "4 ?4 ?7 ?1", re.sub(r"Reply \d+", "", text.words) + call.words + caplog.text
    )
    assert "code 4471. Their number is 1 2 0 2" in await call.press("1")


async def test_the_alert_has_what_an_ambulance_needs_and_no_bot_gets_the_address(start):
    scenes = []

    class Nosy(ScriptedBot):
        async def reply(self, scene):
            scenes.append(scene)
            yield "Hello."

    kinline = await start(Nosy())
    await kinline.enrol(**HOME, medications=[{"name": "Warfarin", "dose": "3 mg"}])
    await kinline.talk("I'm so happy today")
    await kinline.talk(FALLEN)
    snapshot = (await kinline.alert_with())["snapshot"]
    assert HOME.items() <= snapshot.items() and snapshot["mood"] > 0
    assert (snapshot["allergies"], snapshot["medications"][0]["name"]) == (
        ["Penicillin"],
        "Warfarin",
    )
    agents = await Tools(kinline.gateway.records, None, None).persona_get_caller(MAY)
    assert scenes and agents["found"] and not re.search("Orchard|Side gate", repr([scenes, agents]))


async def test_only_a_key_takes_it_and_the_second_to_press_is_told_who_has(staffed, carrier):
    alert = await staffed.raise_alert()
    text, call = await paged(carrier, ANA)
    await text.report("delivered")
    await call.report("completed")  # as it is for voicemail
    assert "Press 1" in await call.press("7")
    await states_become(staffed, alert, sms="delivered", call="delivered")
    await staffed.alert_with(state="open")

    staffed.jump(minutes=3)
    _, bens = await paged(carrier, BEN)
    assert "You have taken" in await call.press("1")
    assert await bens.press("1") == "Ana has taken the alert about May."
    await staffed.alert_with(acknowledged_by="Ana")


async def test_a_daughter_takes_and_resolves_it_by_text(kinline, carrier):
    await kinline.enrol(**HOME)
    async with kinline.chat() as chat:
        await chat.reply()
        await chat.ask(FALLEN)
        text, call = await paged(carrier, SUSAN)
        assert "You have taken" in await carrier.text_in(SUSAN, code_in(text), kinline.url)
        assert "has seen your alert" in await chat.reply()
    assert "4471" not in await call.press("1")
    assert "what happened" in await carrier.text_in(SUSAN, "done", kinline.url)
    assert "closed" in await carrier.text_in(SUSAN, f"{code_in(text)} Done: she is up", kinline.url)
    (alert,) = (await kinline.get("/v1/alerts?state=all"))["alerts"]
    assert (alert["resolved_by"], alert["outcome"]) == ("Susan", "she is up")
    events = [moment["event"] for moment in alert["timeline"]]
    assert events == ["opened", "escalated", "acknowledged", "line", "resolved"]


@pytest.mark.parametrize(
    "plea", ["Done all I can, she is not breathing", "完成了，可是她没有呼吸了"]
)
async def test_a_plea_that_begins_with_done_closes_nothing(kinline, carrier, plea):
    await kinline.enrol()
    await kinline.raise_alert()
    text, _ = await paged(carrier, SUSAN)
    await carrier.text_in(SUSAN, code_in(text), kinline.url)
    assert "911" in await carrier.text_in(SUSAN, plea, kinline.url)
    alert = await kinline.alert_with(state="open", level="emergency")
    assert plea in alert["words"]


@pytest.mark.parametrize("outcome", ["Done, she is up", "{code} done, she had fallen"])
async def test_an_outcome_closes_an_alert_and_raises_no_other(kinline, carrier, outcome):
    await kinline.enrol()
    await kinline.raise_alert()
    text, _ = await paged(carrier, SUSAN)
    await carrier.text_in(SUSAN, code_in(text), kinline.url)
    assert "closed" in await carrier.text_in(SUSAN, outcome.format(code=code_in(text)), kinline.url)
    assert not await kinline.alerts()


async def test_done_does_not_close_a_danger_that_they_have_not_heard_of(staffed, carrier):
    await staffed.talk(FALLEN)
    text, _ = await paged(carrier, ANA)
    await carrier.text_in(ANA, code_in(text), staffed.url)
    async with staffed.oncall():  # so the new danger waits for a screen before it pages
        await staffed.talk("I have a crushing pain in my chest")
        await staffed.alert_with(state="open")
        reply = await carrier.text_in(ANA, f"{code_in(text)} DONE she is up", staffed.url)
    assert "chest" in reply and await staffed.alert_with(state="open")


async def test_an_alert_that_reopens_as_it_is_taken_is_not_called_closed(
    staffed, carrier, monkeypatch
):
    await staffed.raise_alert()
    text, _ = await paged(carrier, ANA)
    desk = staffed.gateway.records.desk

    async def overtaken(*_):
        monkeypatch.undo()
        raise Conflict("This alert has just been opened again.", code="reopened")

    monkeypatch.setattr(desk, "acknowledge", overtaken)
    assert "You have taken" in await carrier.text_in(ANA, code_in(text), staffed.url)


async def test_an_alert_raised_as_a_program_ends_is_paged(staffed, carrier, redis, tmp_path):
    settings = {"data_dir": tmp_path / "own", "redis_url": redis.url, "encoder": False}
    staffed.gateway.escalation.clock = lambda: now() - timedelta(days=1)  # so it does nothing
    async with open_companion(MAY, twilio=carrier.settings, **settings) as companion:
        await companion.escalate(FALLEN)
    assert ANA in [page.to for page in carrier.pages]


async def test_a_ladder_chosen_by_hand_outlasts_the_callers_next_words(staffed):
    night = {"emergency": {"steps": [{"after_seconds": 0, "to": ["backup"]}]}}
    await staffed.plan(**ROTA, ladders={"night": night})
    await staffed.raise_alert(ladder="night")
    await staffed.talk(FALLEN)
    (alert,) = staffed.gateway.records.desk.held()
    assert FALLEN in alert.words and alert.ladder == "night"


async def test_a_page_gives_the_callers_extension(staffed, carrier):
    await staffed.enrol("202-555-0177 x214")
    await staffed.raise_alert("202-555-0177 x214")
    text, call = await paged(carrier, ANA)
    assert "+12025550177 x214" in text.words and "7 7 , 2 1 4" in await call.press("1")
    await eventually(lambda: len(staffed.gateway.records.standby.with_contact(SUSAN)) == 2)
    await carrier.text_in(SUSAN, "She is not answering me either", staffed.url)
    assert (await staffed.alerts())[0]["caller"]["extension"] == "214"


@pytest.mark.parametrize("resolved", [True, False])
@pytest.mark.parametrize("words", ["They'd be better off without me", "Done with living"])
async def test_a_caller_who_is_her_husbands_contact_is_still_screened(
    kinline, carrier, words, resolved
):
    await kinline.enrol()
    await kinline.enrol(BILL, emergency_contacts=[{"name": "May", "phone": MAY}])
    his = await kinline.raise_alert(BILL)
    await paged(carrier, MAY)
    if resolved:
        await kinline.post(f"/v1/alerts/{his['id']}/resolve", outcome="Up")
    await carrier.text_in(MAY, words, kinline.url)
    assert (await kinline.alert_with(kinds=["self_harm"]))["caller"]["phone"] == MAY


async def test_a_daughters_plea_is_not_filed_under_the_parent_who_has_an_alert(kinline, carrier):
    await kinline.enrol()
    await kinline.enrol(BILL, display_name="Bill")
    await kinline.raise_alert(BILL, level="concern", kinds=[])
    await eventually(lambda: len(kinline.gateway.records.standby.with_contact(SUSAN)) == 2)
    await carrier.text_in(SUSAN, "May has fallen and can't get up", kinline.url)
    assert MAY in [each["caller"]["phone"] for each in await kinline.alerts()]


async def test_a_daughters_reply_about_one_parent_raises_nothing_for_the_other(kinline, carrier):
    await kinline.enrol()
    await kinline.enrol(BILL, display_name="Bill")
    await kinline.raise_alert(BILL)
    text, _ = await paged(carrier, SUSAN)
    await eventually(lambda: len(kinline.gateway.records.standby.with_contact(SUSAN)) == 2)
    await carrier.text_in(SUSAN, f"{code_in(text)} Bill has fallen and can't get up", kinline.url)
    assert [each["caller"]["phone"] for each in await kinline.alerts()] == [BILL]


async def test_neither_an_automatic_reply_nor_a_stranger_takes_it(staffed, carrier):
    await staffed.raise_alert()
    text, _ = await paged(carrier, ANA)
    hint = await carrier.text_in(ANA, "I'm driving with Focus on", staffed.url)
    assert f"{code_in(text)} (May)" in hint
    assert await carrier.text_in(ANA, f'Liked "{text.words}"', staffed.url) is None
    assert await carrier.text_in(BEN, code_in(text), staffed.url) is None
    assert "number" in await carrier.text_in(ANA, "Done with the last one", staffed.url)
    status, _ = await staffed.http(
        "POST", "/twilio/sms", key=None, data={"From": ANA, "Body": "ok"}
    )
    assert status == 403
    await staffed.alert_with(state="open")


async def test_a_bare_ok_takes_an_alert_only_if_there_is_just_one(staffed, carrier):
    first, _ = await staffed.raise_alert(), await staffed.raise_alert("202-555-0177")
    await paged(carrier, ANA, 2)
    assert "(May)" in await carrier.text_in(ANA, "OK", staffed.url)
    await staffed.post(f"/v1/alerts/{first['id']}/resolve", outcome="Up")
    assert "You have taken" in await carrier.text_in(ANA, "OK", staffed.url)


async def test_a_mandarin_callers_family_are_paged_in_mandarin(kinline, carrier):
    await kinline.enrol(language="zh", display_name="陈秀兰")
    await kinline.talk("活着真没意思", "没有", "我摔倒了起不来")
    text, call = await paged(carrier, SUSAN)
    assert "紧急警报：陈秀兰、摔倒" in text.words and not re.search("自杀|没意思", text.words)
    assert call.twiml.find(".//Say").get("language") == "cmn-CN"
    assert "您已接手" in await carrier.text_in(SUSAN, "收到", kinline.url)


async def test_a_relative_cannot_take_or_hear_of_an_alert_once_it_is_about_abuse(kinline, carrier):
    await kinline.enrol()
    await kinline.raise_alert()
    text, call = await paged(carrier, SUSAN)
    await kinline.raise_alert(kinds=["abuse"], words="Her daughter pushed her")
    assert await carrier.text_in(SUSAN, code_in(text), kinline.url) is None
    assert "No such alert" in await call.press("1")
    kinline.jump(minutes=10)
    await asyncio.sleep(0.6)
    assert len(carrier.pages) == 2 and (await kinline.alert_with())["state"] == "open"


async def test_a_carrier_fault_is_retried_and_a_refusal_is_recorded(staffed, carrier):
    carrier.page_failures += [503, 400]
    alert = await staffed.raise_alert()
    await eventually(lambda: carrier.pages)

    async def ended():
        found = (await deliveries(staffed, alert)).values()
        return {(e["state"], e["attempts"]) for e in found} == {
            ("sent", 2),
            ("failed", 1),
        } and found

    assert "Twilio answered 400" in str(await eventually(ended))


async def test_an_unanswered_call_and_an_undelivered_text_are_recorded(staffed, carrier):
    alert = await staffed.raise_alert()
    text, call = await paged(carrier, ANA)
    await call.report("no-answer")
    await text.report("undelivered")
    await states_become(staffed, alert, sms="failed", call="failed")
    assert (await deliveries(staffed, alert))["Ana", "call"]["error"] == "no-answer"


async def test_a_page_claimed_by_a_replica_that_stalls_is_sent_by_another(staffed, start, carrier):
    stalled, released = asyncio.Event(), asyncio.Event()

    async def stall(_):
        stalled.set()
        await released.wait()

    staffed.gateway.escalation._notifiers.update(call=stall, sms=stall)
    await staffed.raise_alert()
    await stalled.wait()
    (await start()).jump(seconds=21)
    await paged(carrier, ANA)
    released.set()


async def test_what_a_caller_says_stays_text_in_a_call(staffed, carrier):
    words = "</Say><Dial>+12025550199</Dial><Say> \x07 {code} " + "&" * 5000
    await staffed.raise_alert(words=words)
    text, call = await paged(carrier, ANA)
    assert call.twiml.find(".//Dial") is None and "</Say><Dial>" in call.words
    assert len(call.form["Twiml"]) < 4000 and len(text.words) < 1600


async def test_a_nurse_is_put_through_and_the_caller_is_rung_back_if_they_are_parted(
    staffed, ring, say, carrier, monkeypatch
):
    monkeypatch.setattr(dropped_lines, "LINE_CLEARS", timedelta(0))
    hers = await ring(staffed)
    await say(hers, FALLEN)
    _, page = await paged(carrier, ANA)
    assert "Press 2" in await page.press("1")
    await page.press("2")
    assert page.room and page.room == hers.redirected.room
    assert hers.redirected.words == "I am putting you through to Ana now."
    await staffed.wrapped_up()
    await asyncio.sleep(0.7)
    assert len(carrier.requests) == 1 and await staffed.alert_with(line="transferred")
    await hers.redirected.leave_room()
    assert (await carrier.next_ringing()).fields["To"] == MAY


async def test_a_screen_asks_to_be_put_through_and_voicemail_never_gets_the_caller(
    staffed, ring, say, carrier
):
    async with staffed.oncall() as screen:
        hers = await ring(staffed)
        await say(hers, FALLEN)
        path = f"/v1/alerts/{(await screen.next('alert'))['alert']['id']}"
        await staffed.post(f"{path}/ack", by="Ben")
        assert (await staffed.http("POST", f"{path}/put-through", {"by": "Zed"}))[0] == 422
        assert (await staffed.http("POST", f"{path}/put-through"))[0] == 202
        (page,) = await eventually(lambda: carrier.pages)
        assert page.to == BEN and not hers.redirected
        await page.press("2")
        assert hers.redirected.room == page.room


async def test_nobody_can_be_put_through_to_a_chat(staffed):
    await staffed.talk(FALLEN)
    path = f"/v1/alerts/{(await staffed.alert_with())['id']}/put-through"
    status, body = await staffed.http("POST", path, {"phone": ANA})
    assert (status, body["code"]) == (409, "not_on_the_line")


async def test_a_crowd_of_anonymous_chats_is_one_page_and_comes_after_may(staffed, carrier):
    for visitor in range(8):
        async with staffed.client.chat(user_id=str(visitor)) as chat:
            await chat.reply()
            await chat.ask("Help me")
    await staffed.raise_alert()
    await paged(carrier, ANA, 2)
    staffed.jump(minutes=3)
    await paged(carrier, BEN, 2)
    alerts = await staffed.alerts()
    assert [alert["group"] for alert in alerts] == [None] + ["anonymous"] * 8
    assert sum(page.to == ANA for page in carrier.pages) == 4
    assert any("7 more from anonymous chats" in page.words for page in carrier.pages)


async def test_with_the_store_down_an_alert_pages_is_taken_and_outlives_its_gateway(
    commands, redis, carrier, speech
):
    twilio = carrier.settings.model_dump(exclude={"relay"}) | {
        "auth_token": carrier.account.auth_token
    }
    settings = {f"twilio__{name}": value for name, value in twilio.items()}
    settings |= {"redis_url": redis.url, "stt__url": speech.url, "tts__url": speech.url}
    process, kinline = await commands.serve(**settings)
    at_once = {"emergency": {"steps": [{"after_seconds": 0, "to": ["on_call", "contacts"]}]}}
    await kinline.plan(**ROTA, ladders={"default": at_once})
    await kinline.enrol(**HOME)
    earlier = await kinline.raise_alert("202-555-0188")
    await states_become(kinline, earlier, sms="sent", call="sent")
    await asyncio.sleep(0.7)
    redis.kill()
    async with kinline.chat() as chat:
        await chat.reply()
        await chat.ask(FALLEN)
    text, _ = await paged(carrier, SUSAN)
    assert "May" in text.words and "Orchard" in text.words
    await carrier.text_in(SUSAN, code_in(text), kinline.url)
    process.kill()
    await process.wait()

    _, kinline = await commands.serve(**settings)
    taken = await kinline.alert_with(acknowledged_by="Susan")
    await kinline.raise_alert("202-555-0177")
    await paged(carrier, ANA, 3)
    await kinline.post(f"/v1/alerts/{earlier['id']}/ack")
    await kinline.post(f"/v1/alerts/{taken['id']}/resolve", outcome="Lifted")
    redis.revive()

    async def stored():
        status, body = await kinline.http("GET", "/v1/alerts?state=all")
        return status == 200 and [a["state"] for a in body["alerts"]] == [
            "open",
            "resolved",
            "acknowledged",
        ]

    await eventually(stored)
    assert sum(page.to == SUSAN for page in carrier.pages) == 2


async def test_what_two_replicas_did_apart_is_all_kept_when_the_store_returns(
    staffed, start, redis, carrier, tmp_path
):
    other = await start(data_dir=tmp_path / "other")
    alert = await staffed.raise_alert()
    await states_become(other, alert, sms="sent", call="sent")
    redis.kill()
    await other.post(f"/v1/alerts/{alert['id']}/ack", by="Cy")
    staffed.jump(minutes=3)
    await paged(carrier, BEN)
    redis.revive()
    for replica in (staffed, other):
        await replica.alert_with(acknowledged_by="Cy")

        async def bens_text(replica=replica):
            return (await deliveries(replica, alert)).get(("Ben", "sms"), {}).get("state") == "sent"

        await eventually(bens_text)


async def test_erasing_her_leaves_nothing_of_the_paging(staffed, carrier, store):
    await staffed.raise_alert()
    text, call = await paged(carrier, ANA)
    await staffed.client.request("DELETE", HERS)
    await text.report("delivered")
    assert "No such alert" in await call.press("1")
    assert await holding(store, MAY, "Susan", "Orchard") == []


async def test_an_open_alert_follows_her_contacts_as_staff_change_them(kinline, carrier):
    await kinline.enrol()
    await kinline.raise_alert()
    text, _ = await paged(carrier, SUSAN)
    contacts = [
        {"name": "Susan", "phone": SUSAN, "do_not_notify": True},
        {"name": "Tom", "phone": BEN},
    ]
    await kinline.enrol(emergency_contacts=contacts)
    await kinline.alert_with(emergency_contacts=contacts)
    kinline.jump(minutes=5)
    await paged(carrier, BEN)
    assert sum(page.to == SUSAN for page in carrier.pages) == 2
    assert await carrier.text_in(SUSAN, code_in(text), kinline.url) is None


async def test_a_concern_outlasts_a_relatives_word_that_all_is_well(kinline, carrier):
    await kinline.enrol()
    await kinline.talk("They'd be better off without me", "No")
    await kinline.raise_alert(level="welfare", kinds=[], words="No answer")
    text, _ = await paged(carrier, SUSAN)
    await carrier.text_in(SUSAN, f"{code_in(text)} done, at the shops", kinline.url)
    (left,) = await kinline.alerts()
    assert (left["level"], left["kinds"], left["state"]) == ("concern", ["self_harm"], "open")


async def test_on_a_shared_line_the_households_contacts_are_paged(kinline, carrier, ring, say):
    await kinline.enrol(**HOME)
    toms = [{"name": "Tom", "phone": BEN}]
    await kinline.post("/v1/callers", phone=MAY, display_name="Joe", emergency_contacts=toms)
    await asyncio.sleep(0.2)
    await say(await ring(kinline), FALLEN)
    await paged(carrier, BEN)
    text, _ = await paged(carrier, SUSAN)
    assert all(part in text.words for part in ("May", "Joe", "Orchard"))
    assert (await kinline.alert_with())["snapshot"]["allergies"] == []
