import asyncio

import pytest

from tests.support.running import HERS, MAY
from tests.support.waiting import eventually


async def tell(kinline, *lines, phone=MAY):
    async with kinline.chat(phone) as chat:
        await chat.reply()
        for line in lines:
            await chat.ask(line)


async def next_alert(screen):
    return (await screen.next("alert"))["alert"]


async def test_a_screen_on_another_replica_gets_what_a_responder_needs(start):
    here, there = await start(), await start()
    may = await here.enrol()
    async with there.oncall() as screen:
        await tell(here, "I slept badly", "My chest is so tight")
        alert = await asyncio.wait_for(next_alert(screen), 2)  # sooner than the regular check

    assert alert["caller"] == {"id": may["id"], "phone": MAY, "display_name": "May"}
    assert (alert["state"], alert["kinds"], alert["acknowledged_by"]) == ("open", ["cardiac"], None)
    assert alert["emergency_contacts"] == may["emergency_contacts"]
    assert "911" in alert["suggested_action"]
    assert alert["snapshot"]["key_facts"] == [{"label": "allergy", "content": "Penicillin"}]
    assert {"role": "caller", "text": "I slept badly"} in alert["snapshot"]["last_turns"]


async def test_a_screen_that_connects_late_gets_every_unresolved_alert_gravest_first(start):
    kinline = await start()
    await tell(kinline, "I feel dizzy", "No", phone="+12025550199")
    await tell(kinline, "Help")
    async with (await start()).oncall() as screen:
        assert [(await next_alert(screen))["level"] for _ in range(2)] == ["emergency", "concern"]


async def test_one_person_takes_an_alert_and_resolving_needs_an_outcome(start):
    replicas = [await start(), await start()]
    await tell(replicas[0], "Help")
    path = f"/v1/alerts/{(await replicas[1].alerts())[0]['id']}"
    answers = await asyncio.gather(
        *(each.http("POST", f"{path}/ack", {"by": each.url}) for each in replicas)
    )
    assert sorted(status for status, _ in answers) == [200, 409]

    assert (await replicas[0].http("POST", f"{path}/resolve", {}))[0] == 422
    resolved = await replicas[0].post(f"{path}/resolve", outcome="Visited")
    assert (resolved["state"], resolved["resolved_by"]) == ("resolved", "admin")
    assert await replicas[1].alerts() == []
    assert (await replicas[0].http("POST", "/v1/alerts/nothing/ack"))[0] == 404


async def test_later_words_are_added_and_a_new_danger_opens_a_taken_alert_again(kinline):
    async with kinline.oncall() as screen, kinline.chat() as chat:
        await chat.reply()
        await chat.ask("I have fallen")
        first = await next_alert(screen)
        await screen.send("ack", id=first["id"], by="Night nurse")
        assert (await next_alert(screen))["acknowledged_by"] == "Night nurse"

        assert "has seen your alert" in await chat.reply()
        await chat.ask("The back door is open")
        assert (await next_alert(screen))["state"] == "acknowledged"
        await chat.ask("I can't breathe")
        worse = await next_alert(screen)
        assert (worse["id"], worse["state"], worse["kinds"]) == (
            first["id"],
            "open",
            ["fall", "breathing"],
        )
        assert worse["words"] == "I have fallen\nThe back door is open\nI can't breathe"

        await screen.send("resolve", id=first["id"], outcome="Ambulance came")
        assert (await next_alert(screen))["state"] == "resolved"
        await screen.send("ack", id=first["id"])
        assert (await screen.next("error"))["code"] == "already_resolved"
        await chat.ask("I have fallen again")
        assert (await next_alert(screen))["id"] != first["id"]


async def test_a_concern_that_becomes_an_emergency_opens_a_taken_alert_again(kinline):
    async with kinline.chat() as chat:
        await chat.reply()
        await chat.ask("I have fallen and my heart is racing")
        await kinline.post(f"/v1/alerts/{(await kinline.alerts())[0]['id']}/ack")
        assert "has seen your alert" in await chat.reply()
        await chat.ask("Now I have crushing chest pain")
        assert [alert["state"] for alert in await kinline.alerts()] == ["open"]


async def test_a_concern_after_a_resolved_emergency_gets_its_own_question(kinline):
    async with kinline.chat() as chat:
        await chat.reply()
        await chat.ask("I have fallen")
        await kinline.post(f"/v1/alerts/{(await kinline.alerts())[0]['id']}/resolve", outcome="Up")
        assert await chat.ask("I feel dizzy") == "Do you feel faint or confused right now?"


async def test_the_warning_about_family_outlasts_a_later_danger(kinline):
    await tell(kinline, "My daughter hit me", "I can't get up")
    (alert,) = await kinline.alerts()
    assert alert["kinds"] == ["abuse", "fall"]
    assert "do not contact family" in alert["suggested_action"]


async def test_an_alert_that_is_added_to_shows_the_contacts_as_they_are_now(kinline):
    await kinline.enrol()
    await tell(kinline, "I feel dizzy", "No")
    await kinline.enrol(emergency_contacts=[{"name": "Tom", "phone": "202-555-0177"}])
    await tell(kinline, "I have fallen")
    assert [each["name"] for each in (await kinline.alerts())[0]["emergency_contacts"]] == ["Tom"]


@pytest.mark.parametrize(
    ("words", "rejoins"),
    [("I have fallen", True), ("My son hit me", False), ("My son hit me and I can't get up", True)],
)
async def test_coming_back_rejoins_an_emergency_and_says_nothing_of_abuse(kinline, words, rejoins):
    await kinline.enrol()
    await tell(kinline, words)
    async with kinline.chat() as chat:
        await chat.reply()
        assert ("Nobody has picked up" in await chat.ask("Is anybody coming?")) is rejoins
    assert "anybody coming" in (await kinline.alerts())[0]["words"]


@pytest.mark.parametrize("noticed", [True, False])
async def test_an_alert_that_the_store_loses_is_put_back(kinline, store, noticed):
    await tell(kinline, "I have fallen")
    (alert,) = await kinline.alerts()
    await store.run("DEL", *await store.run("KEYS", "kinline:{alerts}:*"))
    if noticed:
        await kinline.gateway.records.desk.refresh()
    await kinline.post(f"/v1/alerts/{alert['id']}/ack")
    (stored,) = (await kinline.get("/v1/alerts?state=all"))["alerts"]
    assert (stored["words"], stored["state"]) == ("I have fallen", "acknowledged")


async def test_a_stranger_who_rings_back_before_being_logged_has_one_alert(kinline):
    async with kinline.chat() as second:
        await second.reply()
        await kinline.talk("I have chest pain")
        await second.ask("I have chest pain")
    (alert,) = await kinline.alerts()
    assert alert["caller"]["id"]


async def test_two_replicas_that_hear_her_at_once_raise_one_alert(start):
    replicas = [await start(), await start()]
    await replicas[0].enrol()
    raised = await asyncio.gather(*(each.raise_alert(words=each.url) for each in replicas))
    assert raised[0]["id"] == raised[1]["id"]
    (alert,) = await replicas[0].alerts()
    assert sorted(alert["words"].split()) == sorted(each.url for each in replicas)


async def test_an_alert_raised_by_hand_is_checked_and_a_repeat_has_one_effect(kinline):
    for body, wanted in [
        ({"caller": MAY}, 422),
        ({"caller": "12", "words": "x"}, 422),
        ({"caller": MAY, "words": "x", "test": True}, 422),
        ({"caller": f"person_{'0' * 20}", "words": "x"}, 404),
    ]:
        assert (await kinline.http("POST", "/v1/alerts", body))[0] == wanted
    body = {"phone": MAY, "words": "Her pendant went off", "by": "Pendant"}
    for _ in range(2):
        _, alert = await kinline.http("POST", "/v1/alerts", body, headers={"Idempotency-Key": "k"})
    assert (alert["words"], alert["kinds"]) == (body["words"], ["help"])
    assert alert["timeline"][0]["by"] == "Pendant"


async def test_an_emergency_leaves_a_pinned_memory_and_the_next_call_asks_after_it(kinline):
    await kinline.enrol()
    alert = await kinline.raise_alert()

    async def remembered(words):
        found = (await kinline.get(f"{HERS}/memories"))["memories"]
        return [each for each in found if words in each["content"]]

    (memory,) = await eventually(lambda: remembered("a fall"))
    assert memory["pinned"] and "a fall" in await kinline.context()
    await kinline.post(f"/v1/alerts/{alert['id']}/resolve", outcome="Lifted")
    await eventually(lambda: remembered("resolved"))
    assert "an alert about a fall" in (await kinline.talk("Better, thanks"))[0]
    assert "a fall" not in (await kinline.talk())[0]


async def test_abuse_leaves_no_memory_and_takes_back_one_of_the_same_alert(kinline):
    await kinline.enrol()
    alert = await kinline.raise_alert()
    await eventually(kinline.memories)
    await kinline.raise_alert(level="concern", kinds=["abuse"])
    await kinline.post(f"/v1/alerts/{alert['id']}/resolve", outcome="Referred")
    await kinline.gateway.records.alerts.sweep()
    assert await kinline.memories("history=true") == []
    assert "alert" not in await kinline.context() + (await kinline.talk())[0]


async def test_a_screen_gets_heartbeats_and_one_that_stops_reading_delays_nobody(
    start, monkeypatch
):
    monkeypatch.setattr("gateway.service.HEARTBEAT_SECONDS", 0.1)
    kinline = await start()
    async with kinline.oncall() as asleep, kinline.oncall() as awake:
        assert (await awake.next("heartbeat"))["at"]
        asleep.connection.transport.pause_reading()
        for number in range(300):  # more than its socket can hold
            await kinline.raise_alert(words=f"{'x' * 19_000} {number}", level="concern")
            assert (await next_alert(awake))["words"].endswith(f" {number}")
        asleep.connection.transport.abort()
