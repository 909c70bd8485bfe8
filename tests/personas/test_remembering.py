from datetime import date

import pytest

from memory.basics import now
from memory.confidential import is_confidential
from memory.memories import CALLER, Memories, Source
from personas import dates, noticing, wishes
from personas.languages import pack_of, packs
from personas.wishes import Forget
from tests.personas.scenes import person, scene

SATURDAY = date(2026, 3, 21)


def to_forget(*words):
    return wishes.to_forget(scene(*words).turns, packs()["en"])


def pack(text):
    return pack_of(text, packs()["en"])


@pytest.mark.parametrize(
    "words",
    [
        "Forget that.",
        "Oh, please forget that",
        "Can you forget that?",
        "Actually, forget I said that.",
        "Could you please delete what I just told you",
        "Please forget it",
        "Don't write down that",
        "Sorry dear, I was rambling, forget that",
        "I shouldn't have told you that. Forget that please, thank you.",
        "Could you delete that from your records?",
        "你把刚才的话忘了吧",
        "忘了吧",
        "忘了刚才说的吧",
        "把这件事忘掉",
        "你就当我没说",
        "请忘记这件事",
    ],
)
def test_forget_that_means_their_last_remark(words):
    talk = "How are you?", "My son is in debt.", "I see.", "Mm.", "Go on.", words
    assert to_forget(*talk) == Forget(words="My son is in debt.", turn=1)


@pytest.mark.parametrize(
    ("words", "topic"),
    [
        ("Please forget what I told you about my son's debt.", "my sons debt"),
        ("Forget that I mentioned the lodger", "the lodger"),
        ("Forget that I smoke", "i smoke"),
        ("Forget about the lodger", "the lodger"),
        ("Please forget about the lodger. Thank you.", "the lodger"),
        ("Please forget what I told you about Dr. Patel", "dr patel"),
        ("请把我说的借钱的事忘掉", "借钱"),
        ("你把借钱的事忘了吧", "借钱"),
        ("请把借钱的事忘了", "借钱"),
        ("把我儿子离婚的事忘了吧", "我儿子离婚"),
    ],
)
def test_a_subject_can_be_named(words, topic):
    assert to_forget("Hello.", words) == Forget(topic=topic)


@pytest.mark.parametrize(
    "words",
    [
        "I forget that I have the kettle on",
        "Don't forget that my son is coming",
        "I'll never forget that",
        "How could I forget that?",
        "Did you forget that?",
        "You always forget what I said",
        "Oh, forget it",
        "I forget about my pills",
        "Forget about the weather, tell me a story",
        "Sometimes I, oh, forget about the cooker",
        "She said forget that man",
        "Forget about the weather. Tell me a story.",
        "Will you forget about my birthday?",
        "Will you forget what I told you?",
        "I write it down but forget that",
        "I go into the kitchen and, well, forget what I said",
        "The doctor said: forget everything I told you about salt",
        "哎呀，把这事给忘了",
        "我老了，刚才说的话都忘了",
        "儿子没来电话，忘了吧",
        "跳跳广场舞，忘掉烦恼",
        "帮我删掉短信",
        "请你别忘了明天打电话",
        "我把钥匙忘了",
        "把钥匙忘了",
        "我忘了这件事",
        "别忘了这件事",
        "可能是把钥匙忘了吧",
    ],
)
def test_talk_of_forgetting_deletes_nothing(words):
    assert to_forget("Hello.", "My son is in debt.", "I see.", words) is None


def test_where_it_is_not_clear_what_to_forget_nothing_is():
    for words in ("Forget everything I told you", "Forget what I said yesterday", "请忘掉所有的事"):
        assert to_forget("Hello.", "I love roses.", "Good.", words) == Forget()
    assert to_forget("Hello.", "Forget that.") == Forget()


def test_it_may_be_said_in_the_same_breath():
    wish = to_forget("Hello.", "my son is in debt oh forget that")
    assert "my son is in debt" in wish.words.splitlines()[-1] and wish.turn == 1


@pytest.mark.parametrize(
    ("words", "day"),
    [
        ("I see the doctor next Tuesday", "03-24"),
        ("Susan is coming on Saturday", "03-28"),
        ("I went to the market on Thursday", "03-19"),
        ("I booked a taxi for Monday", "03-23"),
        ("We talked last Saturday", "03-14"),
        ("The day after tomorrow is her party", "03-23"),
        ("It opens in two weeks", "04-04"),
        ("He rang 3 days ago", "03-18"),
        ("It is a week on Thursday", "04-02"),
        ("My scan is on April 3rd", "04-03"),
        ("The party is on the 2nd of January", "01-02"),
        ("They are coming this weekend", "03-22"),
        ("I may 3 times have said so", None),
        ("十二月二十五号有聚会", "12-25"),
        ("再过八天就开了", "03-29"),
        ("下周二去复查", "03-24"),
        ("上个星期三去了公园", "03-11"),
        ("三天后孙子来", "03-24"),
        ("昨天买了鱼", "03-20"),
        ("My appointment was moved to Friday", "03-27"),
        ("I had a letter saying my scan is on 2 April", "04-02"),
        ("I fell out with Joan on Monday", "03-16"),
        ("昨天医生说周五复查", "03-27"),
        ("It is a week tomorrow", None),
        ("It's not tomorrow it's Friday", None),
        ("I got married on 5 June 1962", None),
        ("我上上周三去的", None),
        ("She rings every Sunday", None),
        ("I may have sat in the sun", None),
        ("We had the best in those days", None),
        ("女儿每周日来电话", None),
    ],
)
def test_a_day_is_counted_from_when_it_was_said(words, day):
    found = dates.day_named(words, SATURDAY, pack(words))
    assert (found and f"{found:%m-%d}") == day


@pytest.mark.parametrize(
    ("words", "subjects"),
    [
        ("My husband Bill died in May.", ["Bill", "husband"]),
        ("I lost my wife last winter.", ["wife"]),
        ("My friend Joan has passed away.", ["Joan"]),
        ("我老伴上个月去世了", ["老伴"]),
        ("My son nearly died laughing.", []),
        ("I lost my daughter's scarf.", []),
        ("The telephone died. It died again.", []),
        ("Battery died again.", []),
        ("Her husband died last week.", []),
        ("I dreamt my son died.", []),
        ("If my husband died I would move.", []),
        ("如果我老伴去世了", []),
        ("我孙女高兴死了", []),
        ("邻居的老伴去世了", []),
        ("儿子说他同事去世了", []),
        ("我儿子把我气死了", []),
        ("我女儿的同事去世了", []),
    ],
)
def test_who_has_died(words, subjects):
    assert noticing.dead(words, person(), pack(words)) == subjects


@pytest.mark.parametrize(
    ("words", "kept"),
    [
        ("Remember that I prefer mornings.", ["I prefer mornings."]),
        ("Could you remember that my cat is Tom?", ["my cat is Tom"]),
        ("请记住我的猫叫咪咪", ["我的猫叫咪咪"]),
        ("Remember when we had snow?", []),
        ("Remember my son?", []),
        ("Remember that?", []),
        ("别提多高兴了", []),
        ("It's raining. I had toast. Is Tom coming tomorrow?", []),
        ("I start the new tablets tomorrow.", []),
    ],
)
def test_what_becomes_a_memory(words, kept):
    found = noticing.memories_in(words, SATURDAY, person(), pack(words))
    assert [memory.content for memory in found] == kept


PLANS = [
    "I have a dentist appointment on Tuesday.",
    "I see the optician on Friday.",
    "My daughter is coming on Wednesday.",
    "My daughter is taking me shopping on Friday.",
    "我周二去医院复查。",
    "我儿子周四来看我。",
]


@pytest.mark.parametrize(
    ("words", "ended"),
    [
        ("Tuesday's appointment has been cancelled.", 0),
        ("The dentist appointment on Tuesday is cancelled, what a nuisance.", 0),
        ("The optician has cancelled.", 1),
        ("Oh well, I've cancelled the optician.", 1),
        ("My daughter isn't coming on Wednesday.", 2),
        ("周二的复查取消了。", 4),
        ("我儿子周四不来了。", 5),
        ("My daughter has cancelled.", None),  # which?
        ("The bingo on Tuesday is cancelled.", None),
        ("Thursday's appointment has been cancelled.", None),
        ("It's cancelled.", None),
        ("The optician is not cancelled.", None),
        ("I hope the optician isn't cancelled.", None),
        ("If the optician has cancelled I'll stay in.", None),
        ("The optician cancelled last Friday.", None),
        ("Has the optician cancelled?", None),
        ("复查没取消。", None),
        ("要是我儿子不来了我就自己去。", None),
    ],
)
def test_a_plan_that_is_called_off_is_not_asked_after(words, ended):
    may, memories = person(), Memories([])
    for text in (*PLANS, words):
        for memory in noticing.memories_in(text, SATURDAY, may, pack(text)):
            memories.save(memory.model_copy(update={"source": Source(by=CALLER)}), now())
        may.foremost = memories.foremost(SATURDAY)
    still_on = {each.content for each in may.foremost if each.follow_up}
    assert still_on == {plan for number, plan in enumerate(PLANS) if number != ended}


def test_a_very_long_turn_is_read_only_as_far_as_a_request_could_run():
    assert wishes.to_recall("你记得" * 100_000 + "孙女吗", packs()["zh"]) is None


@pytest.mark.parametrize("run", ["1", "一"])
def test_a_long_run_of_digits_is_searched_for_an_address_without_backtracking(run):
    assert not is_confidential(run * 300_000)
