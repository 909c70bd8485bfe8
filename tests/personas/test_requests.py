import pytest

from personas.languages import language_of, packs
from personas.listening import is_filler, own_name
from personas.requests import granted
from tests.personas.scenes import Talk, scene


def request(words, after="How are you?"):
    return granted(words, None, scene(after, words, language=language_of(words, "en")))


@pytest.mark.parametrize(
    "words",
    [
        "Stop calling me thank you",
        "please stop calling me I don't like it",
        "don't call me ever again",
        "I wish you'd stop calling",
        "stop calling me every morning",
        "I want these calls to stop",
        "I don't want any more phone calls",
        "以后别打了",
        "不要再打电话来了谢谢",
        "你别再打电话烦我了",
    ],
)
def test_a_wish_for_no_more_calls_is_read_back(words):
    assert request(words).stop_calling == "asked"


@pytest.mark.parametrize(
    "words",
    [
        "You don't call me any more",
        "Stop calling me dear",
        "Don't call my daughter",
        "Don't ring me before nine",
        "别打电话给我女儿",
        "医生说快点去复查",
        "我跟孙子说慢点吃",
    ],
)
def test_these_ask_nothing_of_the_call(words):
    assert request(words) is None


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [
        *((each, "confirmed") for each in ("Yes please", "That's right", "No, I don't want them")),
        *((each, "confirmed") for each in ("是的", "不用了", "别打了")),
        *((each, "withdrawn") for each in ("No", "Of course not", "Yes keep calling")),
        *((each, "withdrawn") for each in ("不是", "嗯，还是打吧")),
        *((each, None) for each in ("Maybe", "Sometimes", "嗯")),
    ],
)
def test_only_a_plain_answer_stops_the_calls(answer, outcome):
    found = request(answer, after=packs()[language_of(answer, "en")].say("confirm_stop"))
    assert (found and found.stop_calling) == outcome


@pytest.mark.parametrize(
    ("words", "name"),
    [
        ("Call me Mrs O'Brien", "Mrs O'Brien"),
        ("my name is margaret", "Margaret"),
        ("call me later", None),
        ("Guess", None),
        ("我叫外卖了", None),
        ("干嘛", None),
    ],
)
def test_a_name_is_learnt_only_where_one_is_given(words, name):
    assert own_name(words, packs()[language_of(words, "en")], asked=True) == name


@pytest.mark.parametrize("letter", "m嗯哦对")
async def test_a_long_hum_is_read_without_backtracking(letter):
    hum = letter * 2000 + "x"
    assert not is_filler(hum) and await Talk().say(hum)
