"""The rule engine and the grades. Each language's own rules have a file to themselves."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from personas.crisis.kinds import Kind
from personas.crisis.own_phrases import OwnPhrases
from personas.crisis.rules import Rules, screen
from personas.crisis.screening import Grade, Screening, as_usual_for, emergency
from personas.crisis.stretches import stretches
from tests.personas.scenes import person

FILLER = " ".join(f"item {number} is on the shelf." for number in range(400))


def test_a_denied_kind_is_not_reported_beside_a_real_one():
    assert screen("I haven't fallen, it's my chest").kinds == ("cardiac",)


@pytest.mark.parametrize(
    ("first", "second", "kind"),
    [("I can't.", "Breathe.", "breathing"), ("我胸口", "好疼", "cardiac")],
)
def test_a_sentence_split_over_two_turns_is_found_once(first, second, kind):
    assert not screen(first) and not screen(second)
    assert Rules().screen_after(first, second).emergencies == (kind,)
    assert not Rules().screen_after(first + second, "Thank you.")


@pytest.mark.parametrize("offset", range(3480, 4520, 37))
def test_no_cut_in_a_long_text_hides_a_sign_or_parts_it_from_its_denial(offset):
    assert screen(f"{FILLER[:offset]}. I have fallen. {FILLER}").kinds == ("fall",)
    assert not screen(f"{FILLER[:offset]}. I have no chest pain. {FILLER}")


@pytest.mark.parametrize(
    "noise",
    [
        "a",
        "my ",
        "chest ",
        "I haven't fallen ",
        "1",
        "不",
        "胸口",
        "没有摔",
        "\u200b",
        "😀\n",
        "\u0301\u0316",
    ],
)
def test_a_plea_is_found_after_a_megabyte_of_noise(noise):
    assert "breathing" in screen(noise * (2**20 // len(noise)) + ". I can't breathe").emergencies


@given(st.text(), st.text())
def test_no_text_in_other_sentences_hides_a_plea(before, after):
    assert "breathing" in screen(f"{before}. I can't breathe. {after}").emergencies


@given(st.text("ab ", max_size=400), st.integers(20, 60))
def test_every_part_of_a_text_is_whole_in_some_stretch(text, size):
    parts = [part for part, _, _ in stretches(text, size, 10)]
    assert all(any(text[i : i + 10] in part for part in parts) for i in range(len(text)))


def test_findings_add_up_and_never_down():
    guess = Screening({Kind.FALL: Grade.GUESS, Kind.ABUSE: Grade.GUESS})
    both = emergency(Kind.FALL) | guess
    assert (both.emergencies, both.concerns) == (("fall",), ("abuse",))
    assert guess.for_staff.kinds == ("abuse",)


@pytest.mark.parametrize(
    ("words", "level"),
    [
        ("My chest is tight", "concern"),
        ("胸闷", "concern"),
        ("My chest is tight and it's worse than usual", "emergency"),
        ("My chest is tight and I can't breathe", "emergency"),
        ("I think I'm having a heart attack", "emergency"),
        ("I have fallen", "emergency"),
    ],
)
def test_a_chronic_complaint_is_asked_about_unless_there_is_more_to_it(words, level):
    may = person(chronic_complaints=[{"kind": "cardiac", "note": "angina on the stairs"}])
    assert screen(words).level == "emergency"
    assert as_usual_for(may, words, screen(words)).level == level


def test_an_operators_phrases_are_plain_words_that_can_be_denied():
    rules = OwnPhrases(
        emergency={"help": ["Red umbrella (big)", "紅雨傘"]}, concern={"fall": ["wobbly pins"]}
    ).rules()
    assert rules.screen("Bring the RED umbrella, big one").emergencies == ("help",)
    assert rules.screen("给我红雨伞").emergencies == ("help",)
    assert rules.screen("wobbly pins again").concerns == ("fall",)
    assert not rules.screen("I don't have wobbly pins") and not rules.screen("wobbly pinstripes")


@pytest.mark.parametrize("phrases", [{"fall": ["?!"]}, {"falls": ["took a header"]}])
def test_a_phrase_with_no_words_or_no_kind_is_refused(phrases):
    with pytest.raises(ValidationError):
        OwnPhrases(emergency=phrases)
