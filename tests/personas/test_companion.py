from collections import Counter
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory.basics import now, pretend_it_is
from memory.call_log import LoggedCall, Notes
from memory.documents import revise
from personas.doses import doses_due, note_answer, record_of
from personas.languages import packs
from personas.mood import mood_now
from personas.persona import Persona
from tests.personas.scenes import Talk, person

MONDAY = datetime(2026, 3, 2, 9, tzinfo=UTC)
TABLET = [{"name": "amlodipine", "dose": "5 mg", "times": ["08:30"]}]


@pytest.fixture(autouse=True)
def on_day():
    with ExitStack() as stack:

        def on_day(number, hours=0):
            stack.enter_context(pretend_it_is(MONDAY + timedelta(number, hours=hours)))

        on_day(0)
        yield on_day


def may(**details):
    return person(timezone="UTC", **details)


async def after(*lines, who=None, **changes):
    talk = Talk(person=who or may(), **changes)
    await talk.greet()
    await talk.say(*lines)
    return talk


async def test_it_greets_by_name_and_says_that_it_is_an_ai():
    for language in packs():
        greeting = await Talk(language=language).greet()
        assert "May" in greeting and "AI" in greeting


@pytest.mark.parametrize(("nickname", "name"), [("Maggie", "Maggie"), (" ", "May"), (["M"], "May")])
async def test_it_greets_by_a_nickname_if_there_is_one(nickname, name):
    who = may()
    who.documents["identity"], _ = revise(None, {"nickname": nickname}, "test", MONDAY)
    assert name in await Talk(person=who).greet()


async def test_a_stranger_is_told_what_is_kept_and_who_is_told_and_is_asked_their_name():
    talk = Talk(person=None)
    greeting = await talk.greet()
    assert "I keep notes" in greeting and "I alert the care team" in greeting
    assert greeting.endswith("What is your name?")
    assert await talk.say("Pardon") == greeting
    assert "meet you, Edith" in await talk.say("It's Edith.")


async def test_a_caller_who_cannot_be_remembered_is_not_told_of_notes_or_asked_their_name():
    talk = Talk(person=None, anonymous=True)
    greeting = await talk.greet()
    assert "AI" in greeting and "name" not in greeting
    assert "remember" not in await talk.say("I love jazz.")


@pytest.mark.parametrize(
    ("language", "answers"),
    [
        ("en", ["Very well.", "Yes, I have.", "Like a log.", "Porridge.", "Nothing much."]),
        ("zh", ["挺好的。", "吃了。", "一觉到天亮。", "喝了碗小米粥。", "没什么安排。"]),
    ],
)
async def test_it_leads_a_check_in_one_question_at_a_time(language, answers):
    talk = Talk(person=may(medications=TABLET), language=language)
    await talk.greet()
    heard = [talk.moves[-1]]
    for answer in answers:
        reply = await talk.say(answer)
        assert reply.count("?") + reply.count("？") == 1
        heard += talk.moves
    assert heard[:10] == [
        *("how", "glad", "dose", "took_dose", "sleep", "slept_well", "meal", "ate_this"),
        *("plans", "no_plans"),
    ]


async def test_a_second_call_that_morning_does_not_ask_it_all_again(on_day):
    first = await after("Fine.", "Yes.", "Very well.", "Toast.", "No.", who=may(medications=TABLET))
    for dose in doses_due(first.scene.person.caller, now()):
        note_answer(record_of(first.scene.person, dose), "taken", now())
    on_day(0, hours=1)
    second = await after("Fine.", who=first.end())
    assert not {"dose", "sleep", "meal", "plans"} & set(second.moves)


@pytest.mark.parametrize(
    ("answer", "move"),
    [
        ("Not yet.", "missed_dose"),
        ("I can't remember.", "unsure_of_dose"),
        ("I think so.", "unsure_of_dose"),
        ("我不记得了", "unsure_of_dose"),
        ("还没呢", "missed_dose"),
    ],
)
async def test_nobody_is_told_to_take_a_dose(answer, move):
    talk = await after("Fine.", answer, who=may(medications=TABLET))
    assert talk.moves[0] == move
    assert any(word in talk.scene.turns[-1].text for word in ("pharmacist", "药师"))


@pytest.mark.parametrize("answer", ["I took the dog out first", "我吃了早饭再吃"])
async def test_a_dose_is_taken_only_if_they_say_so(answer):
    assert "took_dose" not in (await after("Fine.", answer, who=may(medications=TABLET))).moves


async def test_a_confidence_is_neither_kept_nor_summarised():
    who = (await after("Don't tell anyone but I'm going to the casino tomorrow")).end()
    assert not who.foremost and "casino" not in who.last_calls[0].model_dump_json()


async def test_somebody_who_leaves_early_is_still_reminded():
    talk = await after("I can't stop. Goodbye.", who=may(medications=TABLET))
    assert talk.hung_up and "amlodipine 5 mg at 8:30 AM" in talk.scene.turns[-1].text


async def test_it_hangs_up_only_when_they_have_finished():
    assert (await after("Fine. Bye now.")).hung_up
    assert not (await after("I said goodbye to my son at the station")).hung_up
    for asked, answer, leaves in [
        ("more", "No, thank you.", True),
        ("more", "Thanks.", False),
        ("sleep", "No.", False),
    ]:
        talk = Talk().asking(asked)
        await talk.say(answer)
        assert talk.hung_up == leaves


@pytest.mark.parametrize(
    ("words", "move"),
    [
        ("My knee's playing up.", "hear.pain"),
        ("My knee doesn't hurt.", "noted"),
        ("I'm so lonely.", "hear.lonely"),
        ("I'm not lonely.", "noted"),
        ("I'll do the crossword.", "hear.puzzles"),
        ("I didn't get to the shops.", "noted"),
        ("My daughter rang.", "hear.in_touch"),
        ("Her son rang.", "noted"),
        ("My friend Jean died last night.", "hear.loss"),
        ("I'm well, and how are you?", "reply.how_am_i"),
        ("My daughter lost the baby.", "hear.bad_news"),
        ("The wedding is off.", "hear.bad_news"),
        ("我家被偷了", "hear.bad_news"),
        ("My son isn't coming tomorrow.", "hear.called_off"),
        ("老伴去买菜刚走了", "hear.shopping"),
        ("What day is it?", "reply.date"),
        ("Who built the pyramids?", "cannot_answer"),
        ("Do you think it is cancer?", "reply.diagnosis"),
        ("Turn on the television", "reply.errand"),
        ("Flibber jabber wocky", "not_understood"),
        ("我膝盖疼", "hear.pain"),
        ("今天心里痛快", "glad"),
        ("小刘替我拿下来了。", "noted"),
        ("金字塔是谁建的？", "cannot_answer"),
        ("蓝色桌子飞机", "not_understood"),
    ],
)
async def test_it_follows_their_lead_and_admits_what_it_cannot(words, move):
    assert move in (await after(words)).moves


@pytest.mark.parametrize(
    ("words", "answer"),
    [
        ("Are you a real person?", "not a person"),
        ("你是不是机器人", "不是真人"),
        ("Don't ring me before nine", "Only your care team can change"),
        ("Don't tell anyone, but I'm off to the races", "your care team can read them"),
        ("Is amoxicillin safe for me?", "pharmacist"),
        ("我能吃头孢吗", "药师"),
        ("提醒我明天交水费", "做不了"),
        ("I've decided to stop eating", "for your care team"),
        ("The tablets are hard to swallow", "for your care team"),
        ("I forgot to take my pills", "pharmacist"),
        ("I've run out of tablets", "for your care team"),
        ("Who do you tell?", "your care team can read them"),
        ("Can you ring my daughter?", "I can't ring anyone"),
        ("I'm allergic to shellfish", "Only your care team can change"),
        ("Sorry, would you say that again?", "How are you today?"),
        ("Remember that my PIN is 4417", "safer if I don't"),
    ],
)
async def test_it_is_plain_about_what_it_is_and_can_do(words, answer):
    assert answer in (await after(words)).scene.turns[-1].text


@pytest.mark.parametrize(
    ("words", "days", "question"),
    [
        ("I have an appointment on Tuesday.", 4, "How was Tuesday's appointment?"),
        ("I see the optician tomorrow.", 2, "How was yesterday's appointment?"),
        ("My son is coming on Friday.", 5, "You told me your son was coming. How did that go?"),
        ("My son is coming on Friday.", 1, "your son is coming on Friday. Is that still going"),
        ("My knee's sore.", 1, "How is the trouble with your knee today?"),
        ("My daughter is getting married.", 1, "your daughter is getting married. Is there"),
        ("我星期二去复查。", 4, "星期二的复查怎么样？"),
    ],
)
async def test_it_asks_after_things_at_the_right_time(on_day, words, days, question):
    talk = await after(words)
    who = talk.end()
    on_day(days)
    assert question in await Talk(person=who, language=talk.scene.language).greet()


async def test_tomorrow_is_never_said_back_on_a_later_day(on_day):
    who = (await after("My son is coming tomorrow.")).end()
    on_day(1)
    assert "son" not in await Talk(person=who).greet()


async def test_a_summary_from_elsewhere_shapes_the_greeting():
    who = may()
    who.last_calls = [LoggedCall(id="1", summary="Pruned her roses.", metadata=Notes())]
    assert "the roses" in await Talk(person=who).greet()


async def test_a_question_about_themselves_is_answered_from_their_own_words():
    talk = await after("My appointment is on Friday.", "When is my appointment?")
    assert talk.scene.turns[-1].text == "You told me your appointment is on Friday."
    assert "don't know" in await talk.say("Where is my appointment card?")


async def test_an_allergen_is_never_read_out_as_if_it_were_a_medicine():
    facts = [{"label": "allergy", "content": "Codeine"}, {"label": "pills", "content": "Statin"}]
    talk = Talk(person=may(key_facts=facts))
    assert await talk.say("What pills do I take?") == "Your record says: Statin."
    assert await talk.say("Which of my tablets gives me a rash?") == (
        "Under allergies, your record says: Codeine. Under medicines, your record says: Statin."
    )


async def test_it_says_what_it_knows_in_their_own_words():
    who = may(key_facts=[{"label": "allergy", "content": "Nuts"}], notes="Can be difficult")
    (await after("I love jazz.", "I've decided to sell my car.", who=who)).end()
    known = await Talk(person=who).say("What do you know about me?")
    assert "you love jazz" in known and "you've decided to sell your car" in known
    assert "allergies" in known and "difficult" not in known


async def test_mood_drops_in_a_crisis_colours_the_tone_and_recovers(on_day):
    who = (await after("Very well.")).end()
    moods = [who.mood]
    on_day(1)
    who.note_call(LoggedCall(id="2", summary="", metadata=Notes(mood=-1, crises=["fall"])))
    for day in (2, 3, 4):
        moods.append(who.mood)
        on_day(day)
        talk = Talk(person=who)
        assert ("a fall" in await talk.greet()) == (day == 2)
        await talk.say("Good.")
        talk.end()
    assert moods == [0.6, -1, -0.2, 0.2]
    low = await after("My sister died.", "Goodbye.")
    assert mood_now(low.scene) == -0.8
    assert low.scene.turns[-1].text.startswith("Thank you for talking with me.")


@pytest.mark.parametrize("style", ["reminisce", "small_talk", "encourage"])
async def test_feedback_shifts_which_moves_it_favours(style):
    async def share(feedback):
        who, made = may(), Counter()
        for _ in range(3):
            who.rapport.take(feedback, style)
        for number in range(60):
            who.rapport.made = {"hello": number}
            talk = await after("Fine.", "Well.", "Toast.", "No.", who=who)
            made.update(talk.moves)
        return made[style]

    assert await share("scold") < await share("poke") < await share("praise")


@pytest.mark.parametrize(
    ("language", "lines"),
    [
        ("en", ["Fine.", "Yes.", "Yes.", "No.", "I don't know.", "Blib blob", "Goodbye."]),
        ("en", ["I'm so lonely.", "Yes.", "My knee hurts.", "I love my garden.", "Bye."]),
        ("en", ["Good.", *["It was lovely."] * 8, "Goodbye."]),
        ("zh", ["还行。", "嗯。", "吃了。", "没有。", "不知道。", "再见。"]),
    ],
)
async def test_thirty_days_of_the_same_answers_get_no_reply_more_than_three_times(
    on_day, language, lines
):
    who, heard = may(), Counter()
    for day in range(30):
        on_day(day)
        talk = await after(*lines, who=who, language=language)
        heard.update(turn.text for turn in talk.scene.turns if turn.role == "assistant")
        talk.end()
    assert heard.most_common(1)[0][1] <= 3, heard.most_common(3)


async def test_what_must_not_be_brought_up_is_left_out_of_small_talk():
    who = may(do_not_mention=["job"])
    who.rapport.weights = {"reminisce": 1e9}
    assert (
        "grow up" in (await after("Fine.", "Well.", "Toast.", "No.", who=who)).scene.turns[-1].text
    )


@pytest.mark.parametrize("plan", ["I'm going to get the ladder out.", "我打算踩着凳子上去拿。"])
async def test_risk_reminder_gives_one_caution(plan):
    async def cautions(**persona):
        talk = await after(plan, plan, persona=Persona(**persona))
        return sum("risk.height" in turn.moves for turn in talk.scene.turns)

    assert (await cautions(), await cautions(risk_reminder=False)) == (1, 0)


async def test_tone_formality_and_name_change_the_words():
    async def words(**persona):
        talk = await after("Very well.", persona=Persona(**persona))
        return [turn.text for turn in talk.scene.turns]

    assert (await words(tone="cheerful"))[2].startswith("That's wonderful!")
    assert (await words(tone="plain"))[2].startswith("Good.")
    assert (await words(formality="casual"))[0].startswith("Hi, May.")
    assert (await words(formality="formal"))[0].startswith("Good morning, May.")
    assert "This is {Ada}, an AI" in (await words(name="{Ada}"))[0]


async def test_a_name_is_text_and_no_template():
    who = person(display_name=None)
    who.documents["identity"], _ = revise(None, {"name": "{bot}"}, "test", MONDAY)
    assert "Hello, {bot}." in await Talk(person=who).greet()


WORDS = """I my knee's hurts no yes not daughter rang tomorrow ? . , what remember that love pills
    我 不 疼 了 吗 女儿 明天 {x}"""


@given(
    st.lists(
        st.lists(st.sampled_from(WORDS.split()), min_size=1, max_size=6).map(" ".join),
        min_size=1,
        max_size=8,
    )
)
async def test_whatever_is_said_there_is_a_reply_with_at_most_one_question(lines):
    talk = Talk(person=may(medications=TABLET))
    await talk.greet()
    for line in lines:
        reply = await talk.say(line)
        assert reply and reply.count("?") + reply.count("？") <= 1
    talk.end()
