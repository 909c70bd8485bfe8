import asyncio

import pytest

from tests.support.running import MAY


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
        assert (await screen.receive())["code"] == "already_resolved"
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


async def test_an_alert_that_the_store_loses_is_put_back(kinline, store):
    await tell(kinline, "I have fallen")
    (alert,) = await kinline.alerts()
    await store.run("DEL", *await store.run("KEYS", "kinline:{alerts}:*"))
    await kinline.gateway.records.desk.refresh()
    assert (await kinline.post(f"/v1/alerts/{alert['id']}/ack"))["words"] == "I have fallen"


async def test_a_stranger_who_rings_back_before_being_logged_has_one_alert(kinline):
    async with kinline.chat() as second:
        await second.reply()
        await kinline.talk("I have chest pain")
        await second.ask("I have chest pain")
    (alert,) = await kinline.alerts()
    assert alert["caller"]["id"]
