import json
from datetime import UTC, datetime

import pytest

from memory.basics import now
from memory.call_log import Turn
from memory.documents import merge, revise
from memory.errors import ModelFailed
from memory.memories import Memories
from personas.crisis.rules import screen
from personas.noticing import beside
from personas.reflection import Reflection
from tests.personas.scenes import person

SATURDAY = datetime(2026, 3, 21, 12, tzinfo=UTC)


def reflect(*lines, language="en"):
    turns = [
        Turn(role="caller", text=line, level=screen(line).level, kinds=screen(line).kinds)
        for line in lines
    ]
    ours = Turn(role="assistant", text="My son Bob likes tea.")
    return Reflection([ours, *turns], person(timezone="UTC"), language, SATURDAY)


def memories(reflection):
    return [memory for memory, _ in reflection.memories(person(timezone="UTC"), "call", SATURDAY)]


class Model:
    name = "scripted"

    def __init__(self, answer):
        self.answer, self.shown = answer if isinstance(answer, str) else json.dumps(answer), None

    async def stream(self, messages, tools=()):
        self.shown = str(messages)
        yield self.answer


def test_a_relative_whose_name_is_inside_anothers_is_kept():
    may, known = person(), {"family": {"daughter": "Joanne"}}
    may.documents["identity"], _ = revise(None, known, "test", now())
    changes = reflect("My daughter Jo rang.").changes(may, now(), "A talk.")
    assert merge("identity", known, changes["identity"])["family"] == {"daughter": ["Joanne", "Jo"]}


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
    assert "2026-03-29 的安排：“我女儿小敏下周日来看我。”" in reflection.summary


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


def test_a_summary_has_topics_decisions_feelings_and_dated_follow_ups():
    summary = reflect(
        "I was in the garden, and it was lovely.",
        "I've decided to sell the car.",
        "I see the doctor next Tuesday.",
    ).summary
    assert "Decided: “I've decided to sell the car.”" in summary
    assert "Coming up on 2026-03-24: “I see the doctor next Tuesday.”" in summary
    assert "the garden" in summary and "good spirits" in summary


@pytest.mark.parametrize(
    ("words", "key", "importance"),
    [
        ("I love jazz.", "preference_jazz", 8),
        ("I prefer short answers.", "preference_style", 8),
        ("I like talking about football.", "preference_topics", 8),
        ("My favourite colour is green.", None, 8),
        ("I've decided to sell the car.", None, 9),
        ("I used to be a teacher.", "personal_profession", 7),
        ("I live in York.", "personal_location", 7),
        ("My hobby is birdwatching.", "personal_interests", 7),
        ("I'm knitting a blanket.", "project_2026_03", 7),
        ("I want to learn Spanish.", "goal_learn_spanish", 7),
        ("我喜欢听京剧。", "preference_听京剧", 8),
        ("我决定不搬家了。", None, 9),
        ("我以前是小学老师。", "personal_profession", 7),
        ("我正在给孙女织毛衣。", "project_2026_03", 7),
        ("我想学书法。", "goal_书法", 7),
    ],
)
def test_what_is_saved_unasked(words, key, importance):
    (memory,) = memories(reflect(words))
    assert (memory.content, memory.key, memory.importance) == (words, key, importance)


@pytest.mark.parametrize(
    "words",
    [
        "She has decided to sell the car.",
        "I haven't decided yet.",
        "I'm making a cup of tea.",
        "他决定搬家了。",
    ],
)
def test_what_is_not(words):
    assert memories(reflect(words)) == []


def test_a_second_project_in_a_month_does_not_retire_the_first():
    held = Memories([])
    for words in ("I'm knitting a blanket.", "I'm writing my memoirs.", "I'm knitting a blanket!"):
        held.save(beside(*memories(reflect(words)), held), SATURDAY)
    assert sorted(each.key for each in held.listed()) == ["project_2026_03", "project_2026_03_2"]


@pytest.mark.parametrize(
    ("told", "left"),
    [
        (["Remember that I prefer dark mode", "I prefer bullet points", "I like large print"], 3),
        (["记住我喜欢深色模式", "记住我喜欢大字体", "记住我喜欢列表"], 3),
        (["I prefer short answers", "I prefer long chats", "I prefer simple explanations"], 3),
        (["I prefer short answers", "I prefer detailed answers"], 1),
        (["记住我喜欢深色模式", "记住我喜欢浅色模式"], 1),
    ],
)
def test_a_preference_replaces_only_its_opposite(told, left):
    held = Memories([])
    for words in told:
        held.save(beside(*memories(reflect(words)), held), SATURDAY)
    assert len(held.listed()) == left


def test_identity_gains_their_age_work_and_home():
    changes = reflect("I'm 84, you know.", "I was a nurse. I grew up in Hull.").changes(
        person(), now(), ""
    )
    assert {"age": 84, "profession": "nurse", "grew_up_in": "Hull"}.items() <= changes[
        "identity"
    ].items()


def test_the_soul_changes_only_when_something_is_new():
    may = person()
    may.documents["soul"], _ = revise(None, {"style": "chatty", "pace": "slow"}, "test", now())
    assert reflect("Fine.", "Please speak more slowly").changes(may, now(), "")["soul"] == {
        "manner": "courteous"
    }
    assert reflect("Fine.").changes(may, now(), "")["soul"] == {}
    assert reflect("You can speak faster").changes(may, now(), "")["soul"] == {"pace": "usual"}


TOLD = (
    "We scattered bluebell seed at Whitby with our Keith.",
    "My knee is sore.",
    "The code is 4417.",
)


async def test_a_model_adds_what_the_callers_words_bear_out_and_nothing_else():
    reflection = reflect(*TOLD)
    model = Model(
        {
            "summary": "May scattered bluebell seed at Whitby. "
            "She scattered seed at Leeds. She won 500 pounds.",
            "identity": {"visits": "Whitby", "son": "Bob", "allergy": "bluebell", "name": "Keith"},
            "soul": {"humour": "dry", "pace": "fast"},
            "remember": ["We scattered bluebell seed at Whitby", "My son Bob likes tea."],
        }
    )
    await reflection.deepen(model)
    assert reflection.summary.startswith(
        "May scattered bluebell seed at Whitby. May said: “My knee"
    )
    changes = reflection.changes(person(), now(), "")
    assert changes["identity"] == {"visits": "Whitby", "name": "May"}
    assert changes["soul"] == {"style": "to the point", "humour": "dry"}
    assert [memory.content for memory in memories(reflection)] == [TOLD[0]]
    assert "4417" not in model.shown and "Bob" not in model.shown


@pytest.mark.parametrize(
    "answer",
    ["", "Sure! Here is a summary.", '{"summary": 5}', {"summary": "A talk about trains."}],
)
async def test_a_bad_answer_leaves_it_to_the_rules(answer):
    reflection = reflect(*TOLD)
    before = reflection.summary
    with pytest.raises(ModelFailed):
        await reflection.deepen(Model(answer))
    assert reflection.summary == before


async def test_abuse_is_in_no_summary_and_is_not_shown_to_a_model():
    reflection, model = reflect("My son hit me", "My son is coming back tomorrow"), Model("")
    await reflection.deepen(model)
    assert "son" not in reflection.summary and model.shown is None
