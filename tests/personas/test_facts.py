import pytest

from personas.facts.classifier import shipped
from personas.facts.questions import Lookup
from personas.languages import pack_of, packs
from tests.personas.scenes import person
from training.questions import questions
from training.rows import digest

FACTS = {
    "allergy": "Penicillin",
    "medication": "Warfarin 3 mg at six",
    "family": "Son Keith lives in Hull",
    "self": "88, lives alone",
    "blood pressure": "Usually 130 over 80",
}


def lookup(text, shared=None, **details):
    facts = [{"label": label, "content": content} for label, content in FACTS.items()]
    return Lookup(person(key_facts=facts, **details), pack_of(text, packs()["en"]), shared or {})


@pytest.mark.parametrize("code", packs())
def test_the_weights_were_trained_on_the_questions_as_they_stand(code):
    assert shipped(code)["corpus"] == digest(questions(code))


@pytest.mark.parametrize(
    ("question", "labels"),
    [
        ("Which of my tablets am I allergic to?", ["allergy"]),
        ("我对什么药过敏", ["allergy"]),
        ("What is it that brings me out in a rash?", ["allergy"]),
        ("Which tablet mustn't I have?", ["allergy"]),
        ("Which of my tablets gives me a rash?", ["allergy", "medication"]),
        ("What do I take in the evening?", ["medication"]),
        ("What are my allergies and what are my medicines?", ["allergy", "medication"]),
        ("Who is Keith again?", ["family"]),
        ("How many candles were on my last cake?", ["self"]),
        ("What are my blood pressure tablets?", ["blood pressure", "medication"]),
        ("What do I take for my blood pressure?", ["blood pressure", "medication"]),
        ("What are my goals?", []),
        ("What are my plans?", []),
        ("What's my cat called?", []),
        ("Do you remember what my job was?", []),
        ("记得吗，我喜欢喝什么", []),
        ("我的习惯是什么", []),
        ("Am I allergic to my blood pressure tablets?", ["allergy", "blood pressure"]),
        ("My allergies", ["allergy"]),
        ("My neighbour is allergic to grass", []),
        ("What is my son's blood pressure?", []),
        ("Are you allergic to anything?", []),
        ("I took my tablets with my tea.", []),
        ("Keith came round on Sunday.", []),
        ("我邻居对什么过敏？", []),
        ("今天的药吃过了。", []),
        ("Why doesn't my daughter visit?", []),
        ("Where did I put my pills?", []),
        ("My blood pressure was high today, what should I do?", []),
        ("我女儿怎么还不来看我", []),
    ],
)
def test_which_facts_are_asked_for(question, labels):
    assert lookup(question).labels(question) == labels


@pytest.mark.parametrize("question", ["Do you remember my door code?", "你还记得我的门禁吗"])
def test_a_question_about_something_else_of_theirs_is_not_guessed_at(question):
    assert lookup(question).labels(question) == []


def test_own_labels_come_before_aliases_and_those_before_the_built_in_ones():
    shared = {"家人": ["the clan", "pressure", "my tablets"], "self": ["the usual"]}
    own = {"medication": ["the usual"]}
    for question, label in [
        ("What is my blood pressure?", "blood pressure"),
        ("How are the clan?", "family"),
        ("What are my tablets?", "family"),
        ("The usual", "medication"),
    ]:
        assert lookup(question, shared, aliases=own).labels(question, guess=False) == [label]
    assert lookup("", shared).labels("The clan came to tea.") == []


@pytest.mark.parametrize(
    ("words", "labels"),
    [
        ("The doctor has stopped my warfarin.", ["medication"]),
        ("I don't take the water tablets any more", ["medication"]),
        ("They've put me on a new pill, what do you think?", ["medication"]),
        ("I'm not allergic to penicillin", ["allergy"]),
        ("My son has a new phone number.", ["family"]),
        ("医生把我的降压药停了", ["medication"]),
        ("我现在不吃那个药了", ["medication"]),
        ("Dr Patel said not to take the warfarin any more", ["medication"]),
        ("did you know the doctor stopped my warfarin", ["medication"]),
        ("I haven't taken my warfarin for two weeks", ["medication"]),
        ("I take 3 mg of warfarin now", ["medication"]),
        ("I threw my pills away", ["medication"]),
        ("二甲双胍减到半片了", ["medication"]),
        ("那个降压药我早就没吃了", ["medication"]),
        ("我好几天没吃药了", ["medication"]),
        ("I'm off to get my tablets", []),
        ("I changed my tablet password", []),
        ("雨停了我去买药", []),
        ("老李把药停了", []),
        ("我去医院给伤口换药了", []),
        ("I haven't stopped my tablets.", []),
        ("My sister has stopped her tablets.", []),
        ("Have I stopped my tablets?", []),
        ("I stopped at the shop for my tablets.", []),
        ("I'm allergic to housework.", []),
        ("她把药停了", []),
    ],
)
def test_which_facts_are_disputed(words, labels):
    assert lookup(words).disputed(words) == labels


def test_that_is_a_medicine_only_when_one_has_just_been_named():
    words = "I don't take that any more"
    assert lookup(words).disputed(words, "Your record says: Warfarin 3 mg at six.") == [
        "medication"
    ]
    assert lookup(words).disputed(words, "Do you take the bus?") == []


@pytest.mark.parametrize(
    ("question", "labels"),
    [
        ("我吃什么血压药", ["血压", "medication"]),
        ("我的血压药叫什么", ["血压", "medication"]),
        ("我的血压是多少", ["血压"]),
        ("我的药盒是什么颜色", ["药盒"]),
    ],
)
def test_their_own_label_does_not_hide_a_question_about_medicine(question, labels):
    facts = {"血压": "140/90", "用药": "降压药络活喜 5mg", "药盒": "蓝色"}
    may = person(key_facts=[{"label": k, "content": v} for k, v in facts.items()])
    assert Lookup(may, pack_of(question, packs()["en"])).labels(question) == labels
