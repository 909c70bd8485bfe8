from datetime import date

import numpy as np
import pytest

from memory.search.dates import take_periods
from memory.search.groups import Group
from memory.search.passages import Passage
from memory.search.ranking import Index
from memory.search.terms import plain

TODAY = date(2024, 6, 12)  # a Wednesday
SMALL_TALK = ("Good morning.", "Hello dear.", "Did you sleep well?", "Like a log.")


def call(*texts, day=TODAY, speakers=(None, None)):
    """The assistant speaks first."""
    roles = ("assistant", "caller")
    return Group(
        [
            Passage("turn", text, day, turn=n, role=roles[n % 2], speaker=speakers[n % 2])
            for n, text in enumerate(texts)
        ]
    )


def saved(*texts, kind="memory", **fields):
    return Group([Passage(kind, text, TODAY, **fields) for text in texts])


def search(query, *groups, limit=10, likeness=None, kinds=None):
    cosines = None if likeness is None else np.array(likeness, np.float32)
    found = Index(groups).search(query, limit, today=TODAY, kinds=kinds, likeness=cosines)
    return [passage.text for passage in found]


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("gardens", "I was gardening"),
        ("did I fall", "I fell on the step"),
        ("James's car", "James visits on Sundays"),
        ("青霉素", "我对青霉素过敏"),
        ("青黴素過敏", "我对青霉素过敏"),
        ("过敏", "我對青黴素過敏"),
        ("猫叫什么", "我养了一只猫"),
        ("ipad", "孙子送了我iPad做礼物"),
        ("what about 麻将", "I play 麻将 on Fridays"),
        ("in 1945", "Born in 1945"),
    ],
)
def test_a_word_finds_its_memory_and_no_other(query, text):
    assert search(query, saved(text)) == [text]
    assert search(query, saved("I'll have tea", text, "我每天早上散步")) == [text]


@pytest.mark.parametrize("query", ["ill", "天气", "what is the", "?!", "🙂", "", "zebra " * 400])
def test_a_query_that_matches_nothing_finds_nothing(query):
    assert search(query, saved("I'll have tea", "我每天早上散步"), call(*SMALL_TALK)) == []


def test_there_may_be_nothing_to_search():
    assert search("tea") == search("tea", Group([])) == search("tea", saved(""), call("")) == []


def test_a_label_is_searched():
    fact = saved("Teacher", kind="fact", label="personal_profession")
    assert search("what was my profession", fact) == ["Teacher"]


def test_a_fact_goes_before_chatter_unless_only_turns_are_wanted():
    chatter = [call("Any news?", "I told my doctor I like my doctor.") for _ in range(50)]
    fact = saved("Her doctor is Dr Okafor, at the surgery on Mill Lane", kind="fact")
    assert "Okafor" in search("who is my doctor", fact, *chatter)[0]
    assert "Okafor" not in "".join(search("who is my doctor", fact, *chatter, kinds=["turn"]))


def test_importance_breaks_a_tie():
    groups = saved("Likes jazz", importance=9), saved("Likes soup", importance=2)
    assert search("likes", *groups) == search("likes", *reversed(groups))
    assert search("likes", *groups, limit=1) == ["Likes jazz"]


def test_the_answer_follows_the_question_that_holds_the_word():
    talk = call(*SMALL_TALK, "How is Biscuit?", "I took him to the vet, and my son paid.")
    assert search("my Biscuit", talk, limit=2) == [each.text for each in talk.passages[-2:]]


def test_a_turn_borrows_nothing_from_another_call():
    assert search("tulips", call("I planted tulips."), call(*SMALL_TALK)) == ["I planted tulips."]


def test_the_query_says_whose_words_it_wants():
    texts = "Ginger tea helps.", "Mint tea helps."
    assert search("which tea do I like", call(*texts))[0] == texts[1]
    assert search("which tea did you suggest to me", call(*texts))[0] == texts[0]
    named = call(*texts, speakers=("Ada Obi", "Tom"))
    assert search("I wonder which tea Ada likes", named)[0] == texts[0]
    assert search("Tom's tea", named)[0] == texts[1]


def test_asking_when_prefers_a_turn_that_says_when():
    calls = call("The plumber came on Monday."), call("The plumber came in a van.")
    assert "Monday" in search("when did the plumber come", *calls)[0]


@pytest.mark.parametrize("query", ["lunch yesterday", "what did I say yesterday", "昨天的lunch"])
def test_a_date_chooses_among_calls(query):
    old = call("Lunch yesterday was fish.", day=date(2024, 3, 1))
    wanted = call("Lunch was soup.", day=date(2024, 6, 11))
    assert search(query, old, wanted, call("Lunch was rice."))[0] == "Lunch was soup."


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("in May 2023", "2023-05-01", "2023-05-31"),
        ("on May 3, 2022", "2022-05-03", "2022-05-03"),
        ("the 3rd of December", "2023-12-03", "2023-12-03"),
        ("2024-02-29", "2024-02-29", "2024-02-29"),
        ("in March a friend came", "2024-03-01", "2024-03-31"),
        ("two days ago", "2024-06-10", "2024-06-10"),
        ("last month", "2024-05-01", "2024-05-31"),
        ("4月27号", "2024-04-27", "2024-04-27"),
        ("2022年11月", "2022-11-01", "2022-11-30"),
        ("十二月二十五號", "2023-12-25", "2023-12-25"),
        ("上周", "2024-06-03", "2024-06-09"),
        ("七个月前", "2023-11-01", "2023-11-30"),
    ],
)
def test_a_date_is_counted_from_today(text, first, last):
    periods, _ = take_periods(plain(text), TODAY)
    assert periods == [(date.fromisoformat(first), date.fromisoformat(last))]


@pytest.mark.parametrize("text", ["I may one day", "31 February 2023", "之前天气好"])
def test_what_only_looks_like_a_date_is_none(text):
    assert take_periods(plain(text), TODAY)[0] == []


def test_likeness_alone_finds_only_what_is_really_alike():
    memories = saved("Has a spaniel", "Takes aspirin", "Born in Cork")
    assert search("pets", memories, likeness=[0.55, 0.2, 0.1]) == ["Has a spaniel"]
    assert search("opera", memories, likeness=[0.25, 0.0, 0.0]) == []


def test_a_passage_with_no_vector_yet_is_found_by_its_words():
    memories = saved("Has a spaniel", "The kitten is new", "Born in Cork")
    assert search("kitten", memories, likeness=[0.5, np.nan, np.nan])[0] == "The kitten is new"
    assert search("kitten", memories, likeness=[np.nan] * 3) == ["The kitten is new"]
