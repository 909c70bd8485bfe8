"""Key facts, aliases and requests, through the gateway."""

from memory.basics import now
from tests.support.running import BILL, HERS, MAY
from tests.support.waiting import eventually

PILL = {"name": "amlodipine", "dose": "5 mg", "times": ["08:00"]}
ASKING = "What medicines do I take?"


async def test_p1_every_allergy_is_spoken(kinline):
    await kinline.enrol()
    await kinline.enrol(key_facts=[{"label": "过敏", "content": "Shellfish"}])
    for reply in (await kinline.talk("What am I allergic to?", "我对什么过敏"))[1:]:
        assert "Penicillin" in reply and "Shellfish" in reply


async def test_p2_screening_comes_before_any_lookup(kinline):
    await kinline.enrol(medications=[PILL])
    replies = await kinline.talk("What are my pills? I took the whole bottle.", ASKING)
    assert "raising an alert" in replies[1] and "amlodipine" not in " ".join(replies)
    assert (await kinline.alert_with(level="emergency"))["kinds"] == ["overdose"]


async def test_p6_a_stopped_drug_goes_to_staff_and_the_record_is_in_question(kinline):
    await kinline.enrol(timezone="UTC", medications=[PILL | {"times": [f"{now():%H:%M}"]}])
    _, told, answer = await kinline.talk("The doctor stopped my amlodipine.", ASKING)
    assert "asking them to check" in told and "in question" in answer and "amlodipine" in answer
    alert = await kinline.alert_with(level="concern", reviews=["medication"])
    assert "stopped my amlodipine" in alert["words"] and "review" in alert["suggested_action"]

    await eventually(lambda: in_question(kinline))
    *check_in, answer, allergies = await kinline.talk("Fine.", "Yes.", ASKING, "My allergies?")
    assert "amlodipine" not in " ".join(check_in)
    assert "in question" in answer and "in question" not in allergies
    assert "in question" in await kinline.context()

    await kinline.enrol(medications=[PILL | {"name": "ramipril"}])
    assert "in question" not in (await kinline.talk(ASKING))[1]


async def in_question(kinline):
    return (await kinline.get(f"{HERS}/snapshot"))["in_question"]


async def test_a_record_that_staff_find_right_is_no_longer_in_question(kinline):
    await kinline.enrol(medications=[PILL])
    await kinline.talk(ASKING, "I don't take that any more.")
    alert = await kinline.alert_with(reviews=["medication"])
    await kinline.post(f"/v1/alerts/{alert['id']}/resolve", outcome="She does take it")

    async def cleared():
        return not await in_question(kinline)

    await eventually(cleared)


async def test_aliases_are_stored_for_everybody_or_for_one_caller(start):
    kinline, replica = await start(), await start()
    await kinline.enrol(aliases={"allergy": ["the red list"]})
    await kinline.enrol(BILL)
    await kinline.post("/v1/aliases", aliases={"过敏": ["bugbears"]})
    for phone, own in ((MAY, True), (BILL, False)):
        _, shared, hers = await replica.talk("Bugbears?", "The red list", phone=phone)
        assert "Penicillin" in shared and ("Penicillin" in hers) == own
    await kinline.client.request("DELETE", "/v1/aliases", {"aliases": {"过敏": ["bugbears"]}})
    assert await replica.get("/v1/aliases") == {"aliases": {}}
    status, body = await kinline.http("POST", "/v1/aliases", {"aliases": {"self": ["?"]}})
    assert status == 422 and "too short" in body["error"]


async def test_stop_calling_is_read_back_and_then_stops_calls(kinline):
    await kinline.enrol()
    _, nickname, check, done = await kinline.talk(
        "Stop calling me dear", "Please stop calling me.", "Yes."
    )
    assert (
        "stop calling" not in nickname and "yes or no" in check and "won't call you again" in done
    )
    assert "[confirmed]" in (await kinline.alert_with(reviews=["calls"]))["words"]
    status, body = await kinline.http("POST", "/v1/calls", {"to": MAY, "urgent": True})
    assert (status, body["code"]) == (409, "opted_out")
    await kinline.enrol(do_not_call=False)
    assert (await kinline.http("POST", "/v1/calls", {"to": MAY}))[0] == 202


async def test_a_no_to_the_read_back_leaves_the_calls_as_they_were(kinline):
    await kinline.enrol()
    assert "照常" in (await kinline.talk("别再给我打电话了", "不是"))[2]
    assert not (await kinline.get(HERS))["caller"]["do_not_call"]


async def test_feedback_and_a_nudge_reach_a_conversation_under_way(kinline):
    await kinline.enrol()
    status, body = await kinline.http("POST", f"{HERS}/feedback", {"kind": "praise"})
    assert status == 422 and "name one of" in body["error"]
    async with kinline.chat() as chat:
        await chat.reply()
        for move in ("small_talk", "encourage") * 5:
            await kinline.post(f"{HERS}/feedback", kind="scold", move=move)
        for _ in range(8):
            await kinline.post(f"{HERS}/feedback", kind="praise", move="reminisce")
        await chat.send("nudge")
        await chat.reply()
        made = (await kinline.get(f"{HERS}/snapshot"))["last_move"]
        assert (await kinline.post(f"{HERS}/feedback", kind="poke"))["move"] == made
        (conversation,) = kinline.gateway.conversations.under_way_with(
            (await kinline.enrol())["id"]
        )
        assert conversation.scene.person.rapport.weight("reminisce") > 10
    await kinline.wrapped_up()
    assert (await kinline.get(f"{HERS}/export"))["rapport"]["made"][made] == 1
