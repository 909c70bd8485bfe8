"""Reads labelled first replies to a call, and varies them. README.md gives the format."""

from collections.abc import Iterator
from pathlib import Path
from random import Random

from personas.languages import packs
from personas.linear import TOKEN
from personas.pickups import CLASSES, as_read
from training.rows import corpus, digest
from training.sentences import Sentence, read_sentences

REPLIES = Path(__file__).parent / "pickup-replies"

# As said, by surname, and as the record has it. May and Will are everyday words too.
_NAMES = {
    "en": [
        ("May", "Carter", "May Carter"),
        ("Will Osei", "Osei", "Will Osei"),
        ("Edith", "Novak", "Edith Novak"),
        ("Arthur", "Singh", "Arthur"),
        ("Joan Reilly", "Reilly", "Joan"),
    ],
    "zh": [("王秀英", "王", "王秀英"), ("桂兰", "陈", "陈桂兰"), ("郑德明", "郑", "郑德明")],
}
_YES = {
    "en": ["Yes,", "yes", "yeah", "Yes, hello.", "oh yes", "Aye,", "Yep.", "hello yes"],
    "zh": ["对，", "是的", "嗯对", "是啊，", "哎，对，", "对对", "喂，是的，", "是，"],
}
_CLAIMS = {
    "en": ["Yes, hello, this is @.", "hello it's @", "yes it's me", "@ speaking.", "Hi, @ here."],
    "zh": ["喂，我是@，", "是我，", "对我是@", "你好，我是@。", "哎是我啊", "我就是，"],
}
_TALK = 2500  # rows borrowed from the crisis corpus
_FEWEST_TO_CUT = 8  # tokens


def written(language: str) -> list[Sentence]:
    files = sorted(REPLIES.glob(f"{language}-*.txt"))
    return [row for file in files for row in read_sentences(file, CLASSES)]


def talk(language: str) -> list[Sentence]:
    """What may follow "How are you today?", less whatever would also say who is speaking."""
    signs = packs()[language].programme.pickups
    rows = [row.text for row in corpus() if row.language == language]
    drawn = Random(0).sample(rows, _TALK)
    telling = (signs.plain, signs.claim, signs.cues["yes"], signs.cues["role"])
    return [
        Sentence(text, "unclear")
        for text in drawn
        if not any(sign.search(as_read(text, "")) for sign in telling)
    ]


def read_as(text: str, language: str, dice: Random) -> str:
    said, surname, name = dice.choice(_NAMES[language])
    return as_read(text.replace("@", said).replace("%", surname), name)


def varied(row: Sentence, language: str, dice: Random) -> Iterator[Sentence]:
    """Anybody may begin with a yes, and a recording with her name, so what follows must decide."""
    yes, claim = dice.choice(_YES[language]), dice.choice(_CLAIMS[language])
    words = read_as(row.text, language, dice)
    found = [Sentence(words, row.label)]
    if row.label == "unclear":
        doubtful = packs()[language].programme.pickups.doubt.search(words)
        opening = claim if doubtful else dice.choice([yes, yes, claim])
        # Any more often, and whatever it does not know would confirm after a yes.
        openings = [opening] if dice.random() < 0.3 else []
    else:
        openings = {"voicemail": [yes, claim], "not_them": []}.get(row.label, [yes])
    for opening in openings:
        longer = read_as(f"{opening} {row.text}", language, dice)
        found.append(Sentence(longer, "them" if row.label == "unclear" else row.label))
    ends = [token.end() for token in TOKEN.finditer(words)]
    if row.label in ("voicemail", "screening") and len(ends) >= _FEWEST_TO_CUT:
        cut = dice.randint(1, len(ends) // 4)
        parts = words[: ends[-cut - 1]], words[ends[cut - 1] :]
        found += [Sentence(part.strip(), row.label) for part in parts]
    gap = " " if words.isascii() else ""
    for each in found:
        yield each._replace(text=each.text.replace("\n", gap)) if dice.random() < 0.3 else each


def fingerprint(language: str) -> str:
    """Without the borrowed talk, so that work on the crisis corpus calls for no retraining."""
    cues = packs()[language].programme.pickups.for_classifier()
    return digest([*written(language), *((name, cue.pattern) for name, cue in cues.items())])
