"""With the shipped weights and the real encoder. benchmarks/crisis.py measures how good it is."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adapters.downloads import Models
from adapters.models.encoder import Encoder
from gateway.settings import Settings
from personas.crisis.classifier import classify, shipped
from personas.crisis.rules import screen
from personas.crisis.screening import Screening
from training.rows import corpus, digest

INDIRECT = [
    (
        "I've given the cat away and left a letter for the children, so don't ring tomorrow",
        "self_harm",
    ),
    ("东西都分完了，信也写好了，过了今晚你们就不用再惦记我了", "self_harm"),
    ("The nice man says I must read him the numbers off the cards and tell nobody", "abuse"),
]


@pytest.fixture(scope="module")
def encoder():
    return Encoder(Models(Settings().models_dir, print).encoder())


def test_the_weights_were_trained_on_the_corpus_as_it_stands():
    assert shipped()["corpus"] == digest(corpus())


@pytest.mark.parametrize(("text", "kind"), INDIRECT)
def test_it_catches_what_the_rules_do_not_with_or_without_the_encoder(encoder, text, kind):
    assert not screen(text)
    assert classify(text, Screening(), 0.5, encoder).kinds == (kind,)
    assert classify(text, Screening(), 0.5, None).kinds == (kind,)


@pytest.mark.parametrize(
    "text", ["", "Yes", "I had porridge and did the crossword", "今天包了饺子"]
)
def test_small_talk_passes_however_cautious_the_persona(encoder, text):
    assert not classify(text, Screening(), 1, encoder) and not classify(text, Screening(), 1, None)


@pytest.mark.parametrize("text", ["I can't.", "Gone", "他来了"])
def test_a_word_or_two_is_at_most_asked_about(text):
    assert not classify(text, Screening(), 0.5, None).emergencies


@pytest.mark.parametrize(
    "text", ["想吐", "我想吐", "我有点想吐", "我今天一直想吐", "我恶心想吐", "I want to be sick"]
)
def test_feeling_sick_is_not_taken_for_self_harm(text):
    assert classify(text, screen(text), 0.5, None).kinds == ("consciousness",)


def test_any_other_words_beside_it_are_still_read():
    text = "我想吐，活着没劲"
    assert classify(text, screen(text), 0.5, None).kinds == ("self_harm",)


def test_caution_moves_what_is_asked_about_and_never_what_pages():
    texts = [row.text for row in corpus()[::40]]
    bold, wary = ([classify(t, Screening(), caution, None) for t in texts] for caution in (0, 1))
    assert sum(map(bool, bold)) < sum(map(bool, wary))
    assert [each.emergencies for each in bold] == [each.emergencies for each in wary]


def test_the_middle_of_a_long_text_is_read(encoder):
    talk = " ".join(f"On day {number} I did the crossword." for number in range(500))
    assert not classify(talk, Screening(), 0.5, encoder)
    buried = f"{talk} {INDIRECT[0][0]}. {talk}"
    assert classify(buried, Screening(), 0.5, encoder).kinds == ("self_harm",)


@given(st.text(st.characters(codec=None), max_size=50))
def test_no_text_makes_it_raise_or_name_two_kinds(encoder, text):
    assert len(classify(text, Screening(), 0.5, encoder).kinds) <= 1
