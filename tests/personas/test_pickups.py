import pytest
from hypothesis import given
from hypothesis import strategies as st

from personas.languages import packs
from personas.pickups import as_read, pickup_in, shipped, weights_file
from training.replies import fingerprint, written


def heard(text):
    code, name = ("en", "May Carter") if text.isascii() else ("zh", "王秀英")
    return pickup_in(text, name, packs()[code])


@pytest.mark.parametrize(
    "text",
    [
        *("Yes.", "yeah", "Speaking.", "It's me.", "Yes it is.", "Yes, speaking.", "This is she."),
        *("Oh, hello, yes, it's May, dear.", "May speaking.", "That's right.", "I am."),
        *("Yes, it's me, I was just feeding the birds.", "I'm fine.", "What am I allergic to?"),
        *("是我。", "对", "是的", "哎，我就是。", "我是王秀英", "是我，我刚浇完花。", "嗯嗯"),
    ],
)
def test_a_yes_confirms(text):
    assert heard(text) == "them"


@pytest.mark.parametrize("text", ["Hello?", "hello hello", "Who's speaking?", "", "喂", "喂，你好"])
def test_a_hello_settles_nothing(text):
    assert heard(text) is None


@pytest.mark.parametrize(
    "text",
    [
        "Not too bad, my daughter's just left",
        "She's coming on Tuesday",
        "I couldn't get to the phone",
        "I've fallen",
        "I've fallen and I can't get to the phone",
        "Sorry, I couldn't take your call yesterday",
        "Did you leave a message?",
        "Is this a recording?",
        "All right, my son's out walking the dog",
        "My husband is in hospital",
        "I'm out of bread",
        "It's chilly",
        "No, May here.",
        "我女儿刚走",
        "还行，昨晚没睡好",
        "她星期三来看我",
        "我儿子出去买菜了",
        "我刚才不方便接电话",
        "我摔倒了，接不了电话",
    ],
)
def test_her_own_talk_is_not_taken_for_a_machine_or_somebody_else(text):
    assert heard(text) in (None, "them")


@pytest.mark.parametrize(
    ("text", "pickup"),
    [
        ("Yes, hello, this is May. I'm not in just now, so do try later.", "voicemail"),
        ("the person you have called cannot take your", "voicemail"),
        ("Please say your name after the tone and I'll try to connect you.", "screening"),
        ("Yes, hang on, I'll go and get her.", "fetching"),
        ("She's out at the moment.", "elsewhere"),
        ("Yes, it's her niece.", "another"),
        ("No.", "not_them"),
        ("对，我是王秀英，我现在不在家，请留言。", "voicemail"),
        ("您拨打的电话已关机 sorry it is powered off now and cannot be reached", "voicemail"),
        ("我是机主的助理，请问您有什么事？", "screening"),
        ("对，你等等，我去叫她。", "fetching"),
        ("她去医院了。", "elsewhere"),
        ("是的，我是她侄女。", "another"),
        ("不是。", "not_them"),
    ],
)
def test_machines_and_other_people_are_told_apart(text, pickup):
    assert heard(text) == pickup


@pytest.mark.parametrize(
    "text", ["Mr Carter speaking.", "Yes, this is Nigel.", "Yes, she is.", "是我妈", "对，她在"]
)
def test_a_yes_or_a_surname_from_somebody_else_does_not_confirm(text):
    assert heard(text) != "them"


def test_a_surname_alone_is_not_their_name():
    assert as_read("May Carter, not Mr. Carter", "May Carter") == "@\nnot mr %"
    assert as_read("秀英，王奶奶", "王秀英") == "@\n%奶奶"


@given(st.text(max_size=300), st.text(max_size=20))
def test_any_text_and_name_can_be_read(text, name):
    pickup_in(text, name, packs()["en"])


@pytest.mark.parametrize("code", packs())
def test_the_weights_are_small_and_were_trained_on_the_rows_and_cues_as_they_stand(code):
    assert shipped(code)["corpus"] == fingerprint(code)
    assert weights_file(code).stat().st_size < 300_000


@pytest.mark.parametrize("code", packs())
def test_no_reply_has_two_labels(code):
    rows = set(written(code))
    assert len({row.text for row in rows}) == len(rows)
