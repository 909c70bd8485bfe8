"""What can be read from a caller's words without a model: names, family, likes, mood and news."""

import re
from typing import Literal

from memory.confidential import is_confidential
from memory.text import count_words, fold, sentences
from personas.languages import Pack, packs


def is_question(text: str, pack: Pack) -> bool:
    return text.rstrip().endswith(("?", "？")) or bool(
        pack.understanding.question.search(fold(text))
    )


def yes_or_no(text: str, pack: Pack) -> bool | None:
    """None for neither, or both."""
    words, folded = pack.understanding, fold(text)
    yes, no = bool(words.yes.search(folded)), bool(words.no.search(folded))
    return None if yes == no else yes


def is_clear_no(
    text: str, pack: Pack, *, needs: Literal["nothing else", "reassurance", "no doubt"]
) -> bool:
    """Of words that start with a no. "No, I'm stuck" and "no, not yet" are never clear."""
    words, folded = pack.understanding, fold(text)
    if words.plain_no.search(folded):
        return True
    if needs == "nothing else" or words.misgiving.search(folded):
        return False
    return needs == "no doubt" or bool(
        words.reassurance.search(folded) and feeling(text, pack) >= 0
    )


def takes_back_a_no(text: str, pack: Pack) -> bool:
    return bool(pack.understanding.retraction.search(fold(text)))


def is_happening_now(text: str, pack: Pack) -> bool:
    words, folded = pack.understanding, fold(text)
    return bool(words.right_now.search(folded) and not words.reassurance.search(folded))


def is_distressed(text: str, pack: Pack) -> bool:
    return bool(pack.understanding.distress.search(fold(text)))


def is_worse(text: str) -> bool:
    folded = fold(text)
    return any(pack.understanding.worse.search(folded) for pack in packs().values())


def feeling(text: str, pack: Pack) -> int:
    """1 if the words sound pleased, -1 if troubled, otherwise 0. Any trouble outweighs the rest."""
    words = pack.understanding
    folded = words.empty_pleasantries.sub("", fold(text))

    def negated(found: re.Match[str]) -> bool:
        return bool(words.negated.search(folded[max(found.start() - 30, 0) : found.start()]))

    pleased = [not negated(found) for found in words.pleased.finditer(folded)]
    if not all(pleased) or any(not negated(found) for found in words.troubled.finditer(folded)):
        return -1
    return 1 if pleased else 0


def is_secret(text: str) -> bool:
    """Kept out of summaries and memories, which bots and many staff read."""
    folded = fold(text)
    return is_confidential(text) or any(
        p.understanding.secret.search(folded) for p in packs().values()
    )


def asks_name(our_words: str) -> bool:
    return any(pack.say("ask_name") in our_words for pack in packs().values())


def is_filler(text: str) -> bool:
    folded = fold(text)
    return any(pack.understanding.filler.search(folded) for pack in packs().values())


def own_name(text: str, pack: Pack, *, asked: bool) -> str | None:
    """A name that the caller gives as theirs. A bare word counts only if it was asked for."""
    words, text = pack.understanding, text.strip().replace("’", "'")
    found = words.own_name.search(text) or (words.bare_name.search(text) if asked else None)
    if not found or words.not_names.search(fold(found["name"])) or feeling(found["name"], pack):
        return None
    return found["name"].title()


def relatives(text: str, pack: Pack) -> list[tuple[str, str]]:
    words = pack.understanding
    named = [(found["relation"], found["name"]) for found in words.relative.finditer(text)]
    return [(relation, name) for relation, name in named if not words.not_names.search(fold(name))]


def likes(text: str, pack: Pack) -> list[str]:
    return [found["thing"] for found in pack.understanding.liking.finditer(text)]


def topics(text: str, pack: Pack) -> list[str]:
    folded = fold(text)
    return [topic for topic, sign in pack.understanding.topics.items() if sign.search(folded)]


def news(text: str, pack: Pack) -> list[str]:
    """The sentences that tell of people, plans and happenings, and are fit to ask after."""
    words = pack.understanding
    return [
        sentence
        for sentence in sentences(text)
        if 4 <= count_words(sentence) <= 30
        and words.news.search(fold(sentence))
        and not words.fact_mentions.search(fold(sentence))
        and not is_question(sentence, pack)
        and feeling(sentence, pack) >= 0
    ]


def for_staff(text: str, pack: Pack) -> list[str]:
    """The sentences that staff should read: troubles, and changes that only they can make."""
    words = pack.understanding
    return [
        sentence
        for sentence in sentences(text)
        if words.requests["for_review"].search(fold(sentence)) or feeling(sentence, pack) < 0
    ]


def said_back(sentence: str, pack: Pack) -> str:
    """The caller's sentence as we would say it to them: "my son rang" becomes "your son rang"."""
    swaps = pack.understanding.second_person
    choices = "|".join(map(re.escape, sorted(swaps, key=len, reverse=True)))
    return re.sub(
        rf"(?<![a-z'])({choices})(?![a-z'])",
        lambda found: swaps[found[0].lower()],
        sentence.replace("’", "'").rstrip(".!。！"),
        flags=re.IGNORECASE | re.ASCII,
    )
