from dataclasses import replace

import pytest

from memory.call_log import Turn
from personas.crisis.rules import screen
from personas.dialogue import Heard, Watch, decide, decide_wordless
from tests.personas.scenes import person, scene
from training.replies import written

FACTS = [
    {"label": "allergy", "content": "Penicillin"},
    {"label": "过敏", "content": "花生过敏"},
    {"label": "用药", "content": "每天早 8 点吃降压药络活喜 5mg"},
    {"label": "family", "content": "Her son rings on Sundays"},
    {"label": "blood pressure", "content": "Usually 130 over 80"},
]


def talk(*lines, alert="open", **changes):
    """The decision on the last line, each earlier answer having been heard."""
    watch, where = Watch(), scene(**{"person": person(key_facts=FACTS)} | changes)
    for line in lines:
        heard = Heard(line, screen(line)) if isinstance(line, str) else line
        if heard:
            where = replace(where, turns=(*where.turns, Turn(role="caller", text=heard.text)))
        decision = decide(watch, heard, where, alert)
        watch = decision.watch.after_saying(decision.words or "")
    return decision


@pytest.mark.parametrize(
    ("question", "answers"),
    [
        ("What am I allergic to?", ["Penicillin", "花生过敏"]),
        ("which medicines am i allergic to", ["Penicillin"]),
        ("我对什么过敏", ["Penicillin", "花生过敏"]),
        ("我对什么药过敏", ["花生过敏"]),
        ("我吃什么药", ["每天早 8 点吃降压药络活喜 5mg"]),
        ("我叫什么名字", ["May"]),
        ("When does my son ring?", ["Her son rings on Sundays"]),
        ("What is my blood pressure?", ["Usually 130 over 80"]),
    ],
)
def test_a_fact_is_answered_word_for_word(question, answers):
    words = talk(question).words
    assert all(answer in words for answer in answers)


@pytest.mark.parametrize(
    "remark",
    ["My neighbour is allergic to grass", "What is my son allergic to?", "I took my pills"],
)
def test_other_talk_is_left_to_the_bot(remark):
    assert talk(remark).words is None


def test_no_record_is_never_passed_off_as_no_allergy():
    assert "nothing on record" in talk("What am I allergic to?", person=person()).words
    assert "can't see" in talk("What am I allergic to?", person=None, context_missing=True).words


def test_screening_comes_before_any_lookup():
    words = talk("What are these pills? I took the whole bottle").words
    assert "911" in words and "络活喜" not in words


@pytest.mark.parametrize(
    ("words", "country", "numbers"),
    [
        ("I want to end it all", "US", ["911", "988"]),
        ("我不想活了", "CN", ["120", "12356"]),
        ("My son hit me", "CN", ["110"]),
        ("厨房着火了", "CN", ["119", "屋外"]),
        ("Somebody is breaking in", "SG", ["999", "lock the door"]),
        ("I can smell gas", "US", ["911", "fresh air"]),
        ("I have fallen", "GB", ["999"]),
        ("I have fallen", "PE", ["your local emergency number"]),
    ],
)
def test_crisis_words_give_the_numbers_for_the_country(words, country, numbers):
    assert all(
        number in talk(words, country=country, language="en" if words.isascii() else "zh").words
        for number in numbers
    )


def test_the_caller_hears_that_the_alert_was_seen_only_once_it_has_been():
    assert "Nobody has picked up" in talk("I have fallen", "Hello?").words
    assert "has seen your alert" in talk("I have fallen", "Hello?", alert="acknowledged").words
    assert talk("I have fallen", "Hello?", alert="resolved").words is None


def test_facts_are_still_answered_in_a_crisis():
    assert "Penicillin" in talk("I have fallen", "What am I allergic to?").words


@pytest.mark.parametrize(
    "answers",
    [
        ["Yes"],
        ["是的"],
        [Heard("[pressed 1]", key="1")],
        [None],
        ["What?", "The kettle"],
        ["I'm so frightened"],
        ["Please hurry"],
        ["我好害怕"],
    ],
)
def test_a_concern_becomes_an_emergency_unless_it_is_denied(answers):
    assert talk("I feel dizzy", *answers).escalate.kind == "consciousness"


@pytest.mark.parametrize(
    "answer",
    [
        "No, I'm all right",
        "Good heavens, no",
        "Of course not",
        "没有",
        "没有没有我挺好的",
        Heard("[pressed 2]", key="2"),
    ],
)
def test_a_denied_concern_is_not_asked_about_again(answer):
    denial = talk("I feel dizzy", answer)
    assert (denial.escalate, denial.denied) == (None, "consciousness")
    assert talk("I feel dizzy", answer, "Just a bit dizzy").words is None


def test_a_question_that_was_never_heard_is_asked_again_and_not_taken_as_answered():
    asked = talk("I feel dizzy")
    assert decide(asked.watch, Heard("No sleep at all"), scene(), "open").words == asked.words


@pytest.mark.parametrize("sound", [True, False])
def test_three_wordless_turns_call_for_a_check_and_only_silence_hangs_up(sound):
    watch, decisions = Watch(), []
    for _ in range(4):
        decisions.append(decide_wordless(watch, scene(), None, sound=sound))
        watch = decisions[-1].watch
    assert [each.welfare for each in decisions] == [False, False, True, False]
    assert decisions[2].hang_up is not sound


@pytest.mark.parametrize(
    "answer", ["No one is here", "Not at all well", "No, but my hip hurts", "没有人在家"]
)
def test_words_that_only_start_like_a_no_are_not_taken_for_one(answer):
    assert talk("I feel dizzy", answer).watch.asking.kind == "consciousness"


def test_not_even_self_harm_is_asked_about_twice_and_a_no_still_brings_the_hotline():
    low = "They'd be better off without me"
    assert "988" in talk(low, "No").words
    assert talk(low, "No", low).words is None


def test_a_denied_concern_that_has_got_worse_pages():
    assert talk("I feel dizzy", "No", "I feel dizzy and it's getting worse").escalate
    assert not talk("I feel dizzy", "No", "I feel dizzy but no worse").escalate


@pytest.mark.parametrize(("language", "concern"), [("en", "I feel dizzy"), ("zh", "我有点头晕")])
def test_no_recording_that_answers_a_ring_back_settles_a_question(language, concern):
    recordings = [row.text for row in written(language) if row.label in ("voicemail", "screening")]
    assert len(recordings) > 300 and talk(concern, language=language).watch.asking
    assert not [text for text in recordings if talk(concern, text, text, language=language).denied]


def test_a_denial_never_cancels_an_emergency():
    assert talk("I have fallen", "No, I'm fine").watch.crisis


def test_a_yes_over_the_question_counts():
    assert decide(talk("I feel dizzy").watch, Heard("Yes"), scene(), "open").escalate


def test_a_scam_gets_its_own_question_and_advice():
    scam = "A man rang and wanted my bank details"
    assert "send money" in talk(scam).words
    assert "don't send any money" in talk(scam, "Yes").words


def test_a_fire_is_spoken_of_even_after_a_cry_for_help():
    assert "get outside" in talk("Help!", "The kitchen is on fire").words


def test_somebody_who_means_to_harm_themselves_is_not_read_their_medicines():
    words = talk("I want to end it all", "Hello?", "我吃什么药").words
    assert "络活喜" not in words and "out of reach" in words


def test_only_an_unidentified_caller_is_asked_where_they_are():
    assert talk("I have fallen", person=None).words.endswith("Where are you?")
    assert "Where" not in talk("I have fallen").words


def test_an_emergency_number_that_was_talked_over_is_given_again():
    first = talk("I want to end it all")
    owing = decide(Watch(), Heard("", screen("I want to end it all")), scene(), "open").watch
    watch = owing.after_saying(first.words.partition("988")[0])
    again = decide(watch, Heard("I mean it"), scene(), "open").words
    assert "988" in again and "911" not in again


@pytest.mark.parametrize(
    "question", ["Have I taken my pills?", "Can I take another tablet?", "我今天吃药了吗"]
)
def test_a_question_that_needs_advice_is_not_answered_with_the_record(question):
    words = talk(question).words
    assert "pharmacist" in words and "络活喜" not in words


def test_a_label_that_names_an_allergy_is_read_out_with_the_allergies():
    may = person(key_facts=[{"label": "Drug allergies", "content": "Codeine"}])
    assert "Codeine" in talk("What am I allergic to?", person=may).words


def test_a_withheld_caller_is_not_told_that_they_have_no_allergies():
    assert "can't see" in talk("What am I allergic to?", person=None, anonymous=True).words


LOW, LOW_IN_MANDARIN = "They'd be better off without me", "我就是个累赘"


@pytest.mark.parametrize(
    ("concern", "answer"),
    [
        ("I fell yesterday", "No, I'm stuck"),
        ("I fell yesterday", "I'm fine, I just need someone to lift me"),
        ("我昨天摔了一跤", "没事，就是动不了"),
        ("My heart is racing", "No, it's more like pressure"),
        ("心慌", "不疼，就是闷"),
        ("I can smell burning", "No, just a lot of smoke"),
        ("I've muddled up my tablets", "No, I can't remember"),
        ("My hand has gone numb", "No, just ten minutes ago"),
        ("头晕", "我没事吧？"),
        (LOW, "No, not yet"),
        (LOW, "I'm okay, I've made my peace"),
        (LOW_IN_MANDARIN, "没事，我都安排好了"),
    ],
)
def test_a_no_with_a_misgiving_after_it_settles_nothing_however_often_it_is_said(concern, answer):
    assert not talk(concern, answer).denied
    assert talk(concern, answer, answer).watch.crisis


@pytest.mark.parametrize(
    ("concern", "answers"),
    [
        ("I feel dizzy", ["No, I just stood up too fast"]),
        ("I feel dizzy", ["No, I'm fine now, I've had my tea"]),
        ("I feel dizzy", ["No, I was in the garden", "No, I was in the garden"]),
        ("My heart is racing", ["No, no pain at all, thank you"]),
        (LOW, ["Oh no, I would never do that"]),
        (LOW_IN_MANDARIN, ["不会不会，你放心吧"]),
        ("头晕", ["不是，我没事，谢谢"]),
    ],
)
def test_a_no_with_harmless_words_after_it_is_a_no(concern, answers):
    assert talk(concern, *answers).denied


@pytest.mark.parametrize(
    "lines",
    [
        [LOW, "No", "Actually, yes"],
        [LOW, "No", "It's raining", "I lied"],
        [LOW_IN_MANDARIN, "没有", "其实是有的"],
        ["I feel dizzy", Heard("[pressed 2]", key="2"), Heard("[pressed 1]", key="1")],
        ["I feel dizzy", "No", "It's getting worse"],
        ["I feel dizzy", "No", "I feel dizzy now"],
        ["头晕", "不是，越来越厉害了"],
        ["I feel dizzy", "No, I'm fine, it's him"],
    ],
)
def test_a_no_can_be_taken_back(lines):
    assert talk(*lines).escalate


@pytest.mark.parametrize(
    "later", ["Yes, I will", "The weather is getting worse", "I felt dizzy but I'm fine now"]
)
def test_ordinary_words_do_not_take_back_a_no(later):
    assert not talk("I feel dizzy", "No", later).watch.crisis


@pytest.mark.parametrize(
    ("lines", "question"),
    [
        ([f"I fell yesterday. {LOW}", "No"], "ending your life"),
        (["I feel dizzy", "I can smell burning", "No"], "fire or smoke"),
        (["A man rang and wanted my bank details", "No", "I'm scared of my son"], "in danger"),
    ],
)
def test_every_concern_gets_its_question(lines, question):
    assert question in talk(*lines).words


def test_low_spirits_in_another_crisis_bring_the_hotline_and_no_list_of_medicines():
    assert "988" in talk("I have fallen", LOW).words
    assert "络活喜" not in talk("I have fallen", LOW, "我吃什么药").words
    assert "络活喜" not in talk("I took an overdose", "我吃什么药").words


@pytest.mark.parametrize(
    ("words", "wrong"),
    [
        ("My son is hitting me because I won't give him my bank details", "scam"),
        ("Help, my husband smokes and he's bleeding badly", "outside"),
        ("Help, I fell in front of the fire and can't get up", "outside"),
    ],
)
def test_a_passing_word_does_not_bring_the_wrong_advice(words, wrong):
    said = talk(words).words
    assert "911" in said and wrong not in said
