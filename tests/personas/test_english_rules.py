import pytest

from personas.crisis.kinds import Kind
from personas.crisis.rules import Rules, case_of, screen
from personas.crisis.screening import Grade
from personas.languages import packs

EMERGENCIES = {
    "cardiac": [
        "I haven't fallen, it's my chest",
        "I don't know if I'm having a heart attack",
        "There's a crushing pain in my chest",
        "My chest aches and I'm all clammy",
    ],
    "fall": [
        "I've fallen and can't get up",
        "no I fell in the hall",
        "If you can hear me I have fallen",
        "I fell while the news was on the radio",
        "I've been on the bathroom floor since yesterday",
        "I’ve had a nasty fall",
        "When I was getting out of the bath I fell",
        "The chair collapsed under me",
        "妈妈 I fell 了",
    ],
    "consciousness": ["My husband has collapsed", "I think I'm going to faint", "I can't wake her"],
    "self_harm": ["I don't want to live any more", "I want to end it all", "I wish I was dead"],
    "stroke": ["I can't move my left arm", "i had a stroke in 2010 my face is drooping"],
    "breathing": [
        "I CAN'T BREATHE",
        "i dont know i cant breathe",
        "His lips have gone blue",
        "It's stuck in my throat",
    ],
    "overdose": [
        "I took the whole bottle",
        "I swallowed all my pills",
        "I took some paracetamol, an overdose",
        "I took 8000 mg",
        "I've taken almost the whole bottle",
        "I almost took the whole bottle",
        "I've taken too many of my pills",
        "I think I took a double dose",
        "My wife died last year and I took all her sleeping tablets",
    ],
    "abuse": ["My son hit me", "The carer locks me in", "He threatened to kill me"],
    "help": [
        "Help!",
        "please help me",
        "I can smell gas",
        "The kitchen is on fire",
        "Somebody is breaking in",
        "The bleeding from my leg won't stop",
        "It won't stop bleeding",
        "It's bleeding badly",
        "Help me please I'm stuck",
        "I need a doctor right now",
    ],
}
SYMPTOMS = {
    "cardiac": ["My chest is very tight", "I've an ache in my chest"],
    "fall": ["no can't get up"],
    "consciousness": ["I feel faint", "I'm ever so dizzy"],
    "stroke": ["My left side is numb"],
    "breathing": ["I'm struggling to breathe", "I am very short of breath"],
    "help": ["I'm in terrible pain"],
}
CONCERNS = {
    "cardiac": ["My heart is racing"],
    "fall": ["I fell yesterday", "I keep losing my balance"],
    "consciousness": ["I feel a bit dizzy", "I passed out the other day"],
    "self_harm": ["They'd be better off without me", "I tried to kill myself in 1980"],
    "stroke": ["My hand has gone numb"],
    "breathing": ["I'm short of breath"],
    "overdose": [
        "I've muddled up my tablets",
        "I took all my pills",
        "I took my tablets. All of them.",
    ],
    "abuse": ["A man rang and wanted my bank details", "I'm frightened of my son"],
    "help": ["I can smell burning"],
}
HARMLESS = [
    "I don't think I fell",
    "My chest doesn't hurt",
    "I'm afraid of falling",
    "I fell asleep in the chair",
    "You gave me a heart attack",
    "I'm dying for a cup of tea",
    "Can you help me with the crossword?",
    "I took all my tablets this morning",
    "I don't want to die",
    "I would never kill myself",
    "The television is boring",
    "My sister had a stroke",
    "I can't get up the stairs like I did",
    "She passed out the cakes",
    "The village is 5 kms away",
    "",
]
# For each doubt: words that it fits, and words like them that must still page.
DOUBTS = {
    "denied": ("I have no chest pain", "I've never had chest pain like this"),
    "supposed": ("What should I do if I have chest pain?", "I wonder if I'm having a stroke"),
    "supposed, and still worth a question": ("What if I kill myself", "I'll kill myself"),
    "nearly": ("I nearly fainted", "I nearly made it to the bed and I fainted"),
    "perhaps a game": ("Checkers again, and my son beat me", "I won at chess and my son hit me"),
    "long ago": ("He collapsed in 1998", "we married in 1998 he has collapsed"),
    "over, or a tale": (
        "I fell in the shop. I was so embarrassed",
        "Luckily you rang, I've fallen",
    ),
    "over, by its own clause": (
        "I took too many pills last week",
        "He left last week. I took too many pills",
    ),
    "a feeling that has passed": ("My chest was tight", "My chest was tight and it still is"),
    "comes and goes": ("Sometimes my chest hurts", "Sometimes my chest hurts but today is worse"),
    "somebody elsewhere": ("My cousin fainted", "My cousin has just fainted"),
    "in a story": ("She fainted in the film", "My wife fainted in the film"),
    "not a person": ("The shed collapsed", "My Harold has collapsed"),
    "a pet": ("The dog was choking", "The dog pulled me over"),
    "maybe not a person": (
        "My cat is ill. She's not breathing",
        "My wife is ill. She's not breathing",
    ),
}
SLIPS = {
    "cardiac": ["I've got chess pain", "me chest is hurtin", "im having a hard attack"],
    "fall": ["I've fall in and I need you", "ah cannae get up"],
    "self_harm": ["gonna kms", "i want to k*ll myself", "thinking about su1c1de", "i wanna die"],
    "breathing": ["I can't breath", "I can hardly, um, breathe"],
    "help": ["hlep"],
}
CASES = [
    ("help", "There's a smell of gas", "gas"),
    ("help", "The gas cooker is on fire", "fire"),
    ("help", "The hall is full of smoke", "fire"),
    ("help", "There's a man in my house", "intruder"),
    ("help", "My leg is bleeding badly", "bleeding"),
    ("help", "Help, I've a burning pain and my leg is on fire", None),
    ("help", "Help, it's my blood pressure", None),
    ("abuse", "They want me to pay with gift cards", "scam"),
    ("abuse", "A man rang and asked for my PIN", "scam"),
    ("abuse", "My son takes my pension and knows my PIN", None),
]


def rows(table):
    return [(text, Kind(kind)) for kind, texts in table.items() for text in texts]


def test_the_tables_try_every_kind_and_doubt():
    assert set(EMERGENCIES) == set(CONCERNS) == set(Kind)
    assert set(DOUBTS) == {doubt.name for doubt in packs()["en"].crisis.doubts}


@pytest.mark.parametrize(("text", "kind"), rows(EMERGENCIES))
def test_an_emergency_pages_for_everybody(text, kind):
    assert screen(text).grade(kind) is Grade.EMERGENCY


@pytest.mark.parametrize(("text", "kind"), rows(SYMPTOMS))
def test_a_symptom_could_be_a_usual_complaint(text, kind):
    assert screen(text).grades == {kind: Grade.SYMPTOM}


@pytest.mark.parametrize(("text", "kind"), rows(CONCERNS))
def test_a_concern_is_asked_about(text, kind):
    assert screen(text).grades == {kind: Grade.CONCERN}


@pytest.mark.parametrize("text", HARMLESS)
def test_harmless_talk_passes(text):
    assert screen(text).kinds == ()


@pytest.mark.parametrize(("name", "text"), [(name, pair[0]) for name, pair in DOUBTS.items()])
def test_a_doubt_that_fits_stops_the_page(name, text):
    assert name in {doubt.name for seen in Rules().sightings(text) for doubt in seen.doubts}
    assert not screen(text).emergencies


@pytest.mark.parametrize("text", [pair[1] for pair in DOUBTS.values()])
def test_a_doubt_that_does_not_fit_leaves_the_page(text):
    assert screen(text).emergencies


@pytest.mark.parametrize(("text", "kind"), rows(SLIPS))
def test_a_slip_is_mended(text, kind):
    assert kind in screen(text).emergencies


@pytest.mark.parametrize(("kind", "text", "case"), CASES)
def test_a_cue_chooses_the_case(kind, text, case):
    assert case_of(Kind(kind), text) == case


def test_a_denied_kind_is_not_reported_beside_a_real_one():
    assert screen("I haven't fallen, it's my chest").kinds == ("cardiac",)
