"""Questions that memories and documents answer, and the key facts do not."""

import pytest

from memory.basics import now
from memory.documents import Document
from memory.search.sources import the_rest
from tests.personas.scenes import Talk, person

FACTS = [{"label": "allergy", "content": "Penicillin"}, {"label": "self", "content": "82, alone"}]


def talk_with(identity=None, note=None, **details):
    """Its search finds everything."""
    may = person(key_facts=FACTS, **details)
    documents = {"identity": identity or {}, "memory": {"2026-03-21": note}}
    for name, content in documents.items():
        may.documents[name] = Document.model_construct(content=content, created_at=now())

    async def recall(_):
        return [each for group in the_rest(may, [], []) for each in group]

    return Talk(person=may, recall=recall)


@pytest.mark.parametrize(
    ("told", "question", "answer"),
    [
        ("I want to learn Spanish.", "What are my goals?", "learn Spanish"),
        ("My hobby is birdwatching.", "What are my hobbies?", "birdwatching"),
        ("I love tea.", "What are my preferences?", "love tea"),
        ("I love tea.", "What do I like to drink?", "love tea"),
        ("I love tea.", "What's my favourite film?", "don't remember"),
        ("I used to be a teacher.", "Do you remember what my job was?", "teacher"),
        ("I love tea.", "What's my profession?", "don't remember"),
        ("记住我喜欢喝绿茶", "记得吗，我喜欢喝什么", "绿茶"),
        ("我以前是小学老师。", "我的职业是什么", "老师"),
        ("我想学书法。", "我的目标是什么", "书法"),
    ],
)
async def test_a_sort_of_memory_is_asked_for(told, question, answer):
    talk = talk_with()
    await talk.say(told)
    later = Talk(person=talk.end())
    assert answer in await talk.say(question)
    assert answer in await later.say(question)


async def test_a_relative_is_named_from_what_was_just_said():
    talk, question = talk_with(), "What's my daughter called?"
    assert "nothing on record" in await talk.say(question)
    assert "Susan" in await talk.say("My daughter is called Susan.", question)


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Do you remember my daughter?", "your daughter is called Susan"),
        ("What's my daughter called?", "your daughter is called Susan"),
        ("What are my hobbies?", "gardening, tea"),
        ("我孙子叫什么", "您的孙子叫小宝"),
    ],
)
async def test_their_identity_answers_as_its_own_notes(question, answer):
    identity = {"family": {"daughter": "Susan", "孙子": "小宝"}, "likes": ["gardening", "tea"]}
    talk = talk_with(identity)
    reply = await talk.say(question)
    assert answer in reply and "record" not in reply


@pytest.mark.parametrize(
    "held",
    [
        {"notes": "The shed is new."},
        {"note": "09:30 May talked about the shed."},
        {"note": "Her son hits her in the shed."},
        {"identity": {"shed": "4471"}},
        {"identity": {"home": "The key is behind the shed"}},
        {"identity": {"likes": ["shed 4471"]}},
        {"identity": {"likes": ["Bill's shed"]}, "do_not_mention": ["Bill"]},
    ],
)
async def test_some_notes_are_never_read_out(held):
    talk = talk_with(**held)
    await talk.say("Do you remember my shed?")
    assert talk.moves == ("not_recalled",)
