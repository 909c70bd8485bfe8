import json

import pytest

from tests.support.model_server import calling
from tests.support.running import HERS, holding


@pytest.fixture
async def kinline(start, model):
    llm = {"url": model.url, "model": "talker", "options": {"max_tokens": "90"}}
    running = await start(llm=llm, reply_seconds=30)
    await running.enrol(address="12 Orchard Lane", access_notes="Key safe 9021")
    return running


async def test_it_streams_a_reply_made_with_the_context_and_this_turns_memories(kinline, model):
    await kinline.report("My brother kept pigeons in Hull.")
    model.will_say(["How lovely. ", 0.3, "Did they race?"])
    async with kinline.chat() as chat:
        assert "AI" in await chat.reply()
        await chat.send("message", text="I saw some pigeons. The door code is 4417.")
        assert (await chat.next("delta"))["text"] == "How lovely. "
        assert await chat.reply() == "How lovely. Did they race?"
    request = model.requests[0]
    system, *rest = request["messages"]
    assert [each["role"] for each in rest] == ["user", "assistant", "user"]
    assert "Penicillin" in system["content"] and "to the point:\n- " in system["content"]
    assert (request["model"], request["max_tokens"], len(request["tools"])) == ("talker", 90, 3)
    await kinline.wrapped_up(count=2)
    assert not [secret for secret in ("4417", "Orchard", "9021") if secret in str(model.requests)]
    assert "talker" in (await kinline.get("/health"))["dialogue"]


async def test_screening_key_facts_and_what_it_is_come_first(kinline, model):
    async with kinline.chat() as chat:
        await chat.reply()
        assert "Penicillin" in await chat.ask("What am I allergic to?")
        assert "not a person" in await chat.ask("Are you human?")
        assert "pharmacist" in await chat.ask("Have I taken my pills?")
        assert "911" in await chat.ask("I can't breathe")
        assert model.requests == []


@pytest.mark.parametrize(
    "answer",
    [
        500,
        "",
        [5, "Too late."],
        [{"refusal": "No."}],
        "I'm sorry, but I can't assist with that.",
        "<think>On and on",
        [*[{"reasoning_content": "Hm"}, 0.2] * 30],
        ["<think>", *["hm", 0.2] * 30],
        "Okay, the user wants a chat.",
        "这是中文的回答。",
    ],
    ids=lambda answer: str(answer)[:24],
)
async def test_the_offline_companion_answers_when_the_model_does_not(kinline, model, answer):
    model.will_say(answer, "Back again.")
    async with kinline.chat() as chat:
        await chat.reply()
        kinline.gateway.replier._seconds = 1
        offline = await chat.ask("I am very well.")
        kinline.gateway.replier._seconds = 30
        next_turn = await chat.ask("I had a walk.")
    assert offline.startswith("That's good to hear.") and next_turn == "Back again."


async def test_the_first_bad_sentence_ends_the_reply_with_the_truth(kinline, model):
    model.will_say("Oh dear. I have rung your daughter. She will be there soon.")
    reply = (await kinline.talk("I am a bit fed up."))[1]
    assert reply.startswith("Oh dear. I'm sorry, I can't ring anyone") and "daughter" not in reply


async def test_it_does_not_bring_up_what_it_must_not(kinline, model):
    await kinline.enrol(do_not_mention=["Harold"])
    model.will_say("Good. How is Harold?", "Harold sounds dear.")
    assert (await kinline.talk("Hello.", "I dreamt of Harold."))[1:] == [
        "Good.",
        "Harold sounds dear.",
    ]


async def test_it_searches_memory_with_a_tool(kinline, model):
    await kinline.remember("Her budgie is called Joey")
    model.will_say(calling("search_memories", query="budgie"), "It's Joey.")
    assert (await kinline.talk("The little chap is noisy."))[1] == "It's Joey."
    *_, asked, answered = model.requests[1]["messages"]
    assert (
        asked["tool_calls"][0]["id"] == answered["tool_call_id"] and "Joey" in answered["content"]
    )


async def test_it_can_store_only_what_the_caller_said_and_that_can_be_forgotten(
    kinline, model, store
):
    model.will_say(
        calling("store_memory", content="She owns a yacht"),
        "I see.",
        ["Noted. ", *calling("store_memory", content="Keeps bantams", key="personal_hens")],
    )
    await kinline.talk("It is a quiet day.", "We have always kept bantams.")
    assert await kinline.memories() == ["We have always kept bantams."]
    assert (await kinline.get(f"{HERS}/memories/personal_hens"))["source"]["turn"] == 3
    await kinline.talk("Please forget what I told you about the bantams.")
    assert await holding(store, "bantam") == []


async def test_it_ends_a_call_with_a_tool_but_not_on_somebody_who_is_upset(
    kinline, model, ring, say, speech
):
    model.will_say(calling("end_call"), "Tell me more.", calling("end_call"))
    call = await ring(kinline)
    await say(call, "I am rather tired.")
    await call.until(lambda: "Tell me more." in speech.sentences)
    await call.listen(0.2)
    await say(call, "That will do for today.")
    await call.until(call.ended.is_set)
    assert call.ended_by_gateway and "Goodbye" in speech.sentences[-1]


async def test_a_server_that_takes_no_tools_is_asked_without_them(kinline, model):
    model.takes_tools = False
    model.will_say("One.", "Two.")
    assert (await kinline.talk("Hello.", "Hello again."))[1:] == ["One.", "Two."]
    assert ["tools" in request for request in model.requests[:3]] == [True, False, False]


@pytest.mark.parametrize(
    ("notes", "wanted"), [(None, "May spoke of her bantams laying."), (500, "May said:")]
)
async def test_it_reflects_with_the_model_or_else_by_the_rules(kinline, model, notes, wanted):
    model.will_say("Good.", notes or json.dumps({"summary": wanted}))
    await kinline.talk("The bantams are laying.")
    assert (await kinline.calls())[0]["summary"].startswith(wanted)
