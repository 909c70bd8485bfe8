"""What is forgotten is looked for in every key of the store."""

import asyncio

import pytest

from gateway.conversation.wrap_up import WrapUp
from memory import forgetting
from memory.basics import FORGOTTEN
from tests.support.running import HERS, MAY, holding, turns
from tests.support.waiting import eventually

SECRET = "My son Tom went bankrupt yesterday."


async def test_forget_that_redacts_the_turn_before_anything_is_made_of_it(kinline, store):
    await kinline.enrol()
    replies = await kinline.talk("I love gardening.", SECRET, "Oh, forget that.")

    assert replies[-1] == "All right, I'll forget that."
    assert await holding(store, "bankrupt", "Tom ") == []
    logged = (await kinline.calls())[0]
    assert turns(logged, "caller") == ["I love gardening.", FORGOTTEN, "Oh, forget that."]
    assert await kinline.memories() == ["I love gardening."]


@pytest.mark.parametrize(
    "wish",
    [
        ["What did I tell you about going bankrupt?", "Mm.", "Please forget that."],
        ["I'm fine.", "Please forget what I told you about going bankrupt."],
        ["Do you remember who went bankrupt?", "Forget that."],
    ],
)
async def test_an_earlier_call_is_forgotten_in_every_version_summary_and_prompt(
    kinline, store, wish
):
    await kinline.enrol()
    await kinline.talk(SECRET, "I love gardening.")
    await kinline.talk(SECRET)
    await kinline.update(identity={"worries": ["Her son Tom has gone bankrupt yesterday", "Damp"]})
    assert await kinline.search("bankrupt")

    *_, after = await kinline.talk(*wish, "Thank you.")

    assert "bankrupt" not in after
    assert await holding(store, "bankrupt") == [] == await kinline.search("bankrupt")
    identity = (await kinline.get(f"{HERS}/persona/identity"))["content"]
    assert (identity["likes"], identity["worries"]) == (["gardening"], ["Damp"])
    assert "Tom" not in await kinline.context()


async def test_a_mandarin_caller_can_have_something_forgotten(kinline, store):
    await kinline.enrol(language="zh")
    await kinline.talk("我儿子昨天破产了。", "我喜欢京剧。")
    replies = await kinline.talk("请把我儿子破产的事忘掉")
    assert replies[-1] == "好的，我会把这件事忘掉。"
    assert await holding(store, "破产") == []
    assert await kinline.memories() == ["我喜欢京剧。"]


async def test_m9_a_deleted_memory_is_gone_from_search_versions_and_the_prompt(kinline, store):
    call = await kinline.report("I love sherry. My roses are out.", call_id="theirs")
    await kinline.remember("Drinks port now", key="preference_sherry")
    await kinline.post("/v1/calls", to=MAY)
    assert await kinline.search("sherry")

    await kinline.client.request("DELETE", f"{HERS}/memories/preference_sherry")

    assert await holding(store, "sherry", "port now") == [] == await kinline.search("sherry")
    assert turns((await kinline.calls())[0]) == [f"{FORGOTTEN} My roses are out."]
    again = await kinline.report(*turns(call), call_id="theirs")  # the client retries
    assert again["id"] == call["id"] and await holding(store, "sherry") == []


async def test_deleting_one_memory_leaves_those_that_are_like_it(kinline):
    first = await kinline.remember("Likes strong tea")
    await kinline.remember("Likes strong tea with two sugars")
    await kinline.remember("7", key="lucky_number")
    await kinline.report("7", "I get up at 7.")

    for name in (first["id"], "lucky_number"):
        await kinline.client.request("DELETE", f"{HERS}/memories/{name}")
    assert await kinline.memories() == ["Likes strong tea with two sugars"]
    assert turns((await kinline.calls())[0]) == ["7", "I get up at 7."]


async def test_a_caller_cannot_have_an_alert_or_a_key_fact_forgotten(kinline):
    await kinline.enrol()
    await kinline.talk("I have fallen in the kitchen and I can't get up")
    (alert,) = await kinline.alerts()
    await kinline.post(f"/v1/alerts/{alert['id']}/resolve", outcome="Helped up")

    replies = await kinline.talk(
        "Forget what I said about the kitchen", "Please forget about penicillin"
    )

    assert "care team's own records stay" in replies[-1]
    assert "kitchen" in (await kinline.get("/v1/alerts?state=all"))["alerts"][0]["words"]
    assert "kitchen" not in str(await kinline.calls())
    assert "Penicillin" in await kinline.context()


async def test_a_crisis_is_screened_and_answered_even_if_the_same_breath_says_forget_it(kinline):
    replies = await kinline.talk("I took the whole bottle of pills. No, forget that.")
    assert "raising an alert" in replies[1]
    assert "whole bottle" in (await kinline.alerts())[0]["words"]


async def test_a_conversation_under_way_on_another_replica_forgets_too(start, store):
    here, there = await start(), await start()
    await here.remember(SECRET, key="son")
    async with there.chat() as chat:
        await chat.reply()
        await chat.ask(SECRET)
        assert "bankrupt" in await chat.ask("Do you remember my son Tom?")
        (conversation,) = there.gateway.conversations.chats()
        await eventually(lambda: len(conversation.scene.turns) == 5)
        await here.client.request("DELETE", f"{HERS}/memories/son")
        await eventually(lambda: "bankrupt" not in str(conversation.scene.turns))
        assert "bankrupt" not in await chat.ask("Do you remember my son Tom?")
    await here.wrapped_up()
    assert await holding(store, "bankrupt") == []


async def test_a_wrap_up_that_read_the_turns_before_they_were_forgotten_starts_again(
    kinline, store, monkeypatch
):
    reflect, waiting = WrapUp._reflect, [f"{HERS}/memories/son"]

    async def forget_meanwhile(self, *arguments):
        while waiting:
            await kinline.client.request("DELETE", waiting.pop())
        return await reflect(self, *arguments)

    await kinline.remember(SECRET, key="son")
    monkeypatch.setattr(WrapUp, "_reflect", forget_meanwhile)
    await kinline.talk(SECRET)
    assert await holding(store, "bankrupt") == []


async def test_with_the_store_down_the_wish_is_spooled_and_carried_out_later(kinline, redis, store):
    await kinline.talk(SECRET)
    async with kinline.chat() as chat:
        await chat.reply()
        redis.kill()
        await chat.ask("Please forget what I told you about Tom.")
    redis.revive()
    await kinline.wrapped_up(count=2)

    async def gone():
        return not await holding(store, "bankrupt")

    await eventually(gone)


async def test_the_bot_does_not_quote_it_while_the_store_is_still_forgetting(
    kinline, store, monkeypatch
):
    await kinline.talk(SECRET)
    forget, may_finish = forgetting.forget, asyncio.Event()

    async def slowly(*arguments):
        await may_finish.wait()
        return await forget(*arguments)

    monkeypatch.setattr(forgetting, "forget", slowly)
    async with kinline.chat() as chat:
        await chat.reply()
        await chat.ask("Forget what I told you about Tom")
        assert "bankrupt" not in await chat.ask("Do you remember my son?")
        may_finish.set()
    await kinline.wrapped_up(count=2)
    assert await holding(store, "bankrupt") == []


async def test_what_staff_have_pinned_and_a_subject_out_of_bounds_outlast_a_callers_words(kinline):
    pinned = ["Her son is barred from the house", "Drinks must be thickened"]
    await kinline.remember(pinned[0], pinned=True)
    await kinline.remember(pinned[1], key="preference_drinks", pinned=True)
    await kinline.talk("I like drinks.", "Please don't mention my son.")

    assert "records stay" in (await kinline.talk("Forget about my son"))[-1]
    assert set(await kinline.memories()) == {*pinned, "I like drinks.", FORGOTTEN}
    assert '## Do not ask after or bring up\n- "my son"' in await kinline.context()


async def test_a_repeated_summary_stays_forgotten_and_a_corrected_turn_still_alerts(kinline, store):
    report = {"call_id": "theirs", "summary": "Her grandson is in prison."}
    await kinline.report("He is in prison.", "I have chess pane", **report)
    await kinline.talk("Forget what I told you about prison")

    await kinline.post(f"{HERS}/call-end", **report)
    corrected = await kinline.report("He is in prison.", "I have chest pain", **report)
    assert turns(corrected) == [FORGOTTEN, "I have chest pain"]
    assert [alert["kinds"] for alert in await kinline.alerts()] == [["cardiac"]]


async def test_forget_that_in_a_reported_call_is_heeded_within_it(kinline, store):
    await kinline.report(
        "I love gardening.", SECRET, "Please forget that.", summary="Tom is bankrupt."
    )
    assert await holding(store, "bankrupt") == []
    assert await kinline.memories() == ["I love gardening."]
