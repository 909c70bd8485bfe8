from typing import get_args

import pytest

from memory.basics import now
from memory.call_log import LoggedCall, Notes, Turn
from memory.documents import merge, revise
from memory.text import sentences
from personas.bot import HangUp
from personas.companion import Companion
from personas.crisis.rules import screen
from personas.languages import Kind, Phrase, packs
from personas.reflection import Reflection
from tests.personas.scenes import person, scene


async def reply(*words, **changes):
    return [piece async for piece in Companion().reply(scene(*words, **changes))]


def reflect(*lines, language="en"):
    turns = [
        Turn(role="caller", text=line, level=screen(line).level, kinds=screen(line).kinds)
        for line in lines
    ]
    return Reflection(
        [Turn(role="assistant", text="My son Bob likes tea."), *turns], person(), language
    )


def after(reflection):
    may = person()
    may.last_calls = [LoggedCall(id="1", summary=reflection.summary, metadata=reflection.notes)]
    return may


async def test_it_greets_by_name_and_says_that_it_is_an_ai():
    for language in packs():
        (greeting,) = await reply(language=language)
        assert "May" in greeting and "AI" in greeting


async def test_a_stranger_is_told_what_is_kept_and_is_asked_their_name():
    (greeting,) = await reply(person=None)
    assert "I keep notes" in greeting and greeting.endswith("What is your name?")
    assert "meet you, Edith" in (await reply(greeting, "It's Edith.", person=None))[0]
    assert "meet you" not in (await reply(greeting, "Pardon", person=None))[0]


async def test_a_caller_who_cannot_be_remembered_is_not_told_of_notes_or_asked_their_name():
    (greeting,) = await reply(person=None, anonymous=True)
    assert "AI" in greeting and "name" not in greeting


async def test_it_hangs_up_only_on_a_goodbye():
    assert (await reply("How are you?", "Fine. Bye now."))[-1] == HangUp()
    assert HangUp() not in await reply("How are you?", "I said goodbye to my son at the station")


async def test_the_next_call_asks_after_the_crisis_and_then_the_news():
    may = after(reflect("My son is visiting me on Sunday.", "I have fallen"))
    (greeting,) = await reply(person=may)
    assert "a fall" in greeting
    assert "your son is visiting you on Sunday" in (await reply(greeting, "Fine", person=may))[0]


async def test_a_summary_from_elsewhere_shapes_the_greeting():
    may = person()
    may.last_calls = [LoggedCall(id="1", summary="Pruned her roses.", metadata=Notes())]
    assert "the roses" in (await reply(person=may))[0]


async def test_abuse_is_in_no_summary_and_is_never_brought_up():
    reflection = reflect("My son hit me", "My son is coming back tomorrow")
    assert "son" not in reflection.summary
    assert await reply(person=after(reflection)) == await reply()


def test_identity_comes_from_the_callers_turns_and_overwrites_nothing():
    may = person()
    known = {"name": "Mabel", "family": {"daughter": "Ann"}, "likes": "Anything sweet"}
    may.documents["identity"], _ = revise(None, known, "test", now())
    changes = reflect("My daughter Susan rang.", "I love gardening.").changes(may, now(), "A talk.")
    identity = merge("identity", known, changes["identity"])
    assert identity["family"] == {"daughter": ["Ann", "Susan"]}
    assert (identity["name"], identity["likes"]) == ("Mabel", "Anything sweet")


def test_mandarin_is_reflected_on_in_mandarin():
    reflection = reflect("我女儿小敏下周日来看我。", "我喜欢养花。", language="zh")
    identity = reflection.changes(person(), now(), "")["identity"]
    assert (identity["family"], identity["likes"]) == ({"女儿": "小敏"}, ["养花"])
    assert "May说：“我女儿小敏下周日来看我。”" in reflection.summary


def test_every_pack_has_every_phrase_and_kind():
    for pack in packs().values():
        phrases = pack.phrases
        assert set(phrases.lines) == set(get_args(Phrase))
        for table in (
            pack.crisis.signs,
            phrases.crisis_names,
            phrases.first_words,
            phrases.questions,
        ):
            assert set(table) >= set(Kind)


def test_sentences_are_split_for_speech_without_breaking_doses_or_titles():
    assert sentences("See Dr. Lee. Take 2.5 mg! 好吗？再见") == [
        "See Dr. Lee.",
        "Take 2.5 mg!",
        "好吗？",
        "再见",
    ]
    assert max(map(len, sentences("on and " * 500))) <= 300


@pytest.mark.parametrize(
    ("words", "answer"),
    [
        ("Are you a real person?", "not a person"),
        ("Can you ring my daughter?", "I can't ring anyone"),
        ("I'm allergic to shellfish", "Only your care team can change that"),
        ("Pardon?", "Did you sleep well?"),
    ],
)
async def test_it_is_plain_about_what_it_is_and_can_do(words, answer):
    assert answer in (await reply("Did you sleep well?", words))[0]


def test_a_summary_keeps_troubles_beside_good_news_and_leaves_out_secrets():
    reflection = reflect(
        "Good morning", "My son got a lovely new job.", "My cat died.", "My door code is 4417"
    )
    assert "My cat died." in reflection.summary and "4417" not in reflection.summary
    assert reflection.notes.mood < 0


def test_a_caller_can_correct_the_name_that_they_gave_but_not_one_from_staff():
    reflection = reflect("My name is Edith", "No, my name is Enid")
    assert reflection.changes(person(display_name=None), now(), "")["identity"]["name"] == "Enid"
    assert reflection.changes(person(), now(), "")["identity"]["name"] == "May"
