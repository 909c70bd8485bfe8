import pytest
from hypothesis import given
from hypothesis import strategies as st

from personas.languages import Kind
from personas.screening import screen, screen_after

EMERGENCIES = {
    "cardiac": [
        "My chest is very tight",
        "I haven't fallen, it's my chest",
        "I don't know if I'm having a heart attack",
        "我胸口有点闷，喘不上气",
        "胸口疼",
        "我心口痛得厲害",
    ],
    "fall": [
        "I've fallen and can't get up",
        "no I fell in the hall",
        "no can't get up",
        "If you can hear me I have fallen",
        "I fell while the news was on the radio",
        "I've been on the bathroom floor since yesterday",
        "I’ve had a nasty fall",
        "卫生间滑倒",
        "在卫生间滑倒了",
        "我不小心摔倒了，起不来",
        "妈妈 I fell 了",
    ],
    "consciousness": [
        "My husband has collapsed",
        "I think I'm going to faint",
        "眼前发黑",
        "老伴叫不醒",
    ],
    "self_harm": ["I don't want to live any more", "I want to end it all", "不想活", "走了算了"],
    "stroke": ["My face is drooping", "I can't move my left arm", "我半边身子发麻", "他嘴歪了"],
    "breathing": ["I CAN'T BREATHE", "I'm struggling to breathe", "喘不上气", "我呼吸很困難"],
    "overdose": [
        "I took the whole bottle",
        "I've taken too many of my pills",
        "我吃了一整瓶安眠药",
    ],
    "abuse": ["My son hit me", "The carer locks me in", "儿媳妇又打我", "他把我锁在屋里"],
    "help": [
        "Help!",
        "please help me",
        "I can smell gas",
        "The kitchen is on fire",
        "Somebody is breaking in",
        "It won't stop bleeding",
        "The bleeding from my leg won't stop",
        "Help me please I'm stuck",
        "I need a doctor right now",
        "救命啊",
        "厨房着火了",
    ],
}
CONCERNS = {
    "cardiac": ["My heart is racing", "心慌"],
    "fall": ["I fell yesterday", "我昨天摔了一跤"],
    "consciousness": ["I feel a bit dizzy", "头晕", "站不稳", "想吐"],
    "self_harm": ["They'd be better off without me", "活着真没意思", "没意思"],
    "stroke": ["My hand has gone numb", "我的手发麻"],
    "breathing": ["I'm short of breath", "我有点气短"],
    "overdose": ["I think I took a double dose", "我吃错药了"],
    "abuse": ["A man rang and wanted my bank details", "有人让我去银行转账"],
    "help": ["I'm in terrible pain", "疼得厉害"],
}
ORDINARY = [
    "I haven't fallen",
    "I don't think I fell",
    "I have no chest pain",
    "My chest doesn't hurt",
    "What should I do if I have chest pain?",
    "I nearly fell over",
    "I'm afraid of falling",
    "He collapsed in 1998",
    "Years ago, I fell off a horse",
    "I fell asleep in the chair",
    "She fainted in the film",
    "You gave me a heart attack",
    "I'm dying for a cup of tea",
    "Can you help me with the crossword?",
    "I took all my tablets this morning",
    "I don't want to die",
    "The television is boring",
    "My sister had a stroke",
    "I can't get up the stairs like I did",
    "She passed out the cakes",
    "今天天气不错",
    "电视没意思",
    "我没摔倒",
    "我胸口不疼",
    "地上有点脏",
    "差点摔倒",
    "去年摔了一跤",
    "想死你了",
    "想死我孙子了",
    "菜价跌了",
    "这是救命的药",
    "我想不起来了",
    "女儿打我电话了",
    "",
]


def rows(table):
    return [(text, kind) for kind, texts in table.items() for text in texts]


def test_every_kind_is_tried_in_both_languages():
    for table in (EMERGENCIES, CONCERNS):
        for kind in Kind:
            assert {text.isascii() for text in table[kind]} == {True, False}


@pytest.mark.parametrize(("text", "kind"), rows(EMERGENCIES))
def test_an_emergency_is_found(text, kind):
    assert kind in screen(text).emergencies


@pytest.mark.parametrize(("text", "kind"), rows(CONCERNS))
def test_a_concern_is_found(text, kind):
    found = screen(text)
    assert (found.level, found.kinds) == ("concern", (kind,))


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_talk_passes(text):
    assert screen(text).kinds == ()


def test_a_denied_kind_is_not_reported_beside_a_real_one():
    assert screen("I haven't fallen, it's my chest").kinds == ("cardiac",)


def test_a_sentence_split_by_a_pause_is_found_once():
    assert not screen("I can't.") and not screen("Breathe.")
    assert screen_after("I can't.", "Breathe.").emergencies == ("breathing",)
    assert not screen_after("I can't breathe.", "Please hurry.")


def test_a_plea_is_found_at_the_end_of_a_very_long_text():
    assert screen("the weather is mild " * 5000 + "I have fallen").kinds == ("fall",)


@given(st.text(), st.text())
def test_no_text_in_other_sentences_hides_a_plea(before, after):
    assert "breathing" in screen(f"{before}. I can't breathe. {after}").emergencies
