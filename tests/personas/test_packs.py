from string import Formatter
from typing import get_args

import pytest

from memory.text import sentences
from personas.crisis.kinds import Kind
from personas.languages import pack_for, packs
from personas.model.guard import fault_in
from personas.pack import Phrase


def slots(wordings):
    return {name for each in wordings for _, name, _, _ in Formatter().parse(each) if name}


def wordings(script):
    yield from (each for lines in script.lines.values() for each in lines)
    yield from (
        each for table in script.registers.values() for lines in table.values() for each in lines
    )
    for subject in (*script.replies, *script.subjects, *script.risks):
        yield from subject.say + subject.ask + subject.later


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


def test_every_pack_has_the_same_moves():
    def moves(script):
        subjects = [
            (s.name, bool(s.ask), bool(s.later))
            for s in script.replies + script.subjects + script.risks
        ]
        return set(script.lines), {k: set(v) for k, v in script.registers.items()}, subjects

    assert moves(packs()["zh"].talk) == moves(packs()["en"].talk)


@pytest.mark.parametrize("code", packs())
def test_a_subjects_lines_use_only_what_its_pattern_names(code):
    for subject in packs()[code].talk.subjects:
        assert slots(subject.say + subject.ask + subject.later) <= set(subject.when.groupindex)
        assert subject.ask or not subject.trouble


@pytest.mark.parametrize("code", packs())
def test_no_line_asks_two_questions_or_says_what_a_model_may_not(code):
    for line in wordings(packs()[code].talk):
        assert line.count("?") + line.count("？") <= 1, line
        plain = line.replace("{", "").replace("}", "").replace("_", " ")
        assert not {"human", "help", "diagnosis"} & set(map(fault_in, sentences(plain))), line


@pytest.mark.parametrize(("code", "wording"), [("en", "care team"), ("zh", "照护")])
def test_a_persona_without_care_has_no_care_wording(code, wording):
    lines = pack_for(code, "Ada", care=False).phrases.lines
    assert not [
        name for name, line in lines.items() if wording in str(line) and "summary" not in name
    ]
