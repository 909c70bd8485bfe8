"""Wordings that were once read the dangerous way, each beside plain ones that must still count."""

import pytest

from gateway.alerts.replies import read_reply
from gateway.outreach.text_reading import fits
from personas.doses import read_answer
from personas.languages import language_of, pack_of, packs
from personas.requests import granted
from tests.personas.scenes import person, scene


def cases(*rows):
    return pytest.mark.parametrize(
        ("words", "meant"), [(each, meant) for meant, row in rows for each in row.split("|")]
    )


def request(words, after="How are you?"):
    return granted(words, None, scene(after, words, language=language_of(words, "en")))


@cases(
    ("unknown", "I took it yesterday|I nearly took it|Nobody gave it to me|I took them back"),
    ("unknown", "I'm having breakfast now|I'm taking it later|First thing tomorrow"),
    ("unknown", "昨天吃了|我老伴吃了|刚喝了水|差点就吃了|该吃了|早就扔了|我正在吃饭"),
    ("not_taken", "I hadn't taken it|I refuse to take it now|I took it and spat it out"),
    ("not_taken", "No|I forgot|I've run out|No, I took it yesterday|I took one but not the other"),
    ("not_taken", "I had them but I ran out|I took it for years but I've stopped|饭后的还没吃"),
    ("not_taken", "没服用过|医生不让吃了|还没|没有|吃了饭，还没吃药|吃了，晚上的还没吃"),
    ("taken", "I took it, never missed a day|No I did take it|I took them, the pain has stopped"),
    ("taken", "Yes|I've taken them|I nearly forgot but I took it|Took it, but not with food"),
    ("taken", "吃了，还没吃饭|吃了，没有不舒服|我吃了，老伴没吃|吃过了|早就吃了|吃了饭后的药"),
    ("taking_now", "I'll take it now|I'm just taking it|马上吃|正在吃药"),
)
def test_a_dose_is_read_from_what_is_said_of_that_dose(words, meant):
    assert read_answer(words, pack_of(words, packs()["en"])) == meant


@cases((False, "ok 👎|Well...|I was fine|我没事吧"), (True, "Well, thanks|I'm well|OK|平安"))
def test_a_hesitation_is_not_all_well(words, meant):
    assert fits(lambda its: its.all_well, words) == meant


@cases(
    (None, "4821 I'm in Spain|4821 ask Ben|4821 I'll go tomorrow|4821 pass|Thanks"),
    (None, "4821 我在上班|4821 让小王去|4821 要是有空我去|4821 未完成|谢谢"),
    (None, "4821 done nothing|4821 done soon|4821 done knocking, nobody is answering"),
    (None, "4821 完成后告诉你|4821 完成了一半|4821 完成 还没联系上"),
    ("take", "4821|4821 OK|4821 I'll ring her|4821 sorry, on my way|4821 我来处理|4821 馬上到"),
    ("resolve", "4821 done, nothing wrong|4821 done no answer at first, she was in the garden"),
    ("resolve", "4821 完成 误报|4821 完成 后来联系上了"),
)
def test_an_excuse_neither_takes_nor_closes_an_alert(words, meant):
    assert read_reply(words, ["4821"]).wish == meant


@cases(
    (False, "I don't want you to stop calling|Don't take me off the list|不要打电话报警"),
    (False, "Why did you stop calling me|我不是不想接你的电话"),
    (True, "I want you to stop calling|Take me off the list|我不想接你们的电话"),
)
def test_a_denied_wish_is_no_request_to_stop(words, meant):
    assert bool(request(words)) == meant


@cases(
    (False, "I don't want them to stop|Yes, I mean no|Yes, but only on Sundays"),
    (False, "先不停吧|对，我说错了|对，就今天"),
    (True, "Yes, I've had enough|Yes, I want the calls to stop|对，停了吧|是的，我不想接电话"),
)
def test_a_yes_that_is_taken_back_stops_no_calls(words, meant):
    found = request(words, packs()[language_of(words, "en")].say("confirm_stop"))
    assert (bool(found) and found.stop_calling == "confirmed") == meant


@cases(
    (False, "They were away until Monday|I doubt I'll be away until Friday"),
    (False, "I'm staying at home until Friday|I'm away until Friday but keep calling"),
    (False, "我不出门到周六|我儿子出门了，周六回来|我出门买菜，女儿周六回来"),
    (True, "We're away until Friday|I'm staying with my son until Sunday"),
    (True, "我去女儿家住到周六|我跟儿子出门到周六|我明天回老家，周六回来"),
)
def test_only_her_own_settled_journey_is_going_away(words, meant):
    assert fits(lambda its: its.going_away, words) == meant


@cases((False, "Maybe|Possibly|Yes but keep calling"), (True, "Yes|Yes, that's right"))
def test_only_a_plain_yes_pauses_the_calls(words, meant):
    may = person(call_time="09:00", timezone="America/New_York")
    told = ("How are you?", "I'm away until Friday")
    asked = granted(told[1], None, scene(*told, person=may)).words
    assert bool(granted(words, None, scene(*told, asked, words, person=may)).away_until) == meant
