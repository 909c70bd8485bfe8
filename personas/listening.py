"""What can be read from a caller's words without a model: names, family, likes, mood and news."""

import re
from typing import Literal

from memory.confidential import is_confidential
from memory.text import count_words, ends_in_a_question, fold, sentences
from personas.languages import packs
from personas.pack import Pack

_TRAILING_OFF = ("...", "…", ",", "，", "、", "-", "—")


def is_question(text: str, pack: Pack) -> bool:
    return ends_in_a_question(text) or bool(pack.understanding.question.search(fold(text)))


def is_put_to_us(sentence: str, pack: Pack) -> bool:
    """A full stop overrules the words, where a typist or a recogniser has given one."""
    return is_question(sentence, pack) and not sentence.rstrip().endswith((".", "!", "。", "！"))


def holds(folded: str, phrase: str) -> bool:
    """As whole words, in the singular or the plural."""
    phrase = fold(phrase)
    if len(phrase) < 2 or phrase not in folded:
        return False
    return bool(re.search(rf"(?<![a-z]){re.escape(phrase)}(e?s)?(?![a-z])", folded))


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


def is_unfinished(text: str) -> bool:
    """A recogniser gives most things a full stop, so that is no sign either way."""
    text = text.rstrip()
    if ends_in_a_question(text):
        return False
    ending = fold(text[-80:])
    return text.endswith(_TRAILING_OFF) or any(
        pack.understanding.unfinished.search(ending) for pack in packs().values()
    )


def is_whole_answer(text: str, our_words: str) -> bool:
    """A question of theirs, or a brief answer to one of ours."""
    if ends_in_a_question(text):
        return True
    return ends_in_a_question(our_words) and any(
        pack.understanding.whole_answer.search(fold(text[:200])) for pack in packs().values()
    )


def own_name(text: str, pack: Pack, *, asked: bool) -> str | None:
    """A name that the caller gives as theirs. A bare word counts only if it was asked for."""
    words, text = pack.understanding, text.strip().replace("’", "'")
    found = words.own_name.search(text) or (words.bare_name.search(text) if asked else None)
    if not found or words.not_names.search(fold(found["name"])) or feeling(found["name"], pack):
        return None
    return found["name"].title() if found["name"].islower() else found["name"]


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
        and not pack.facts.mentions.search(fold(sentence))
        and not is_question(sentence, pack)
        and feeling(sentence, pack) >= 0
    ]


def is_for_review(sentence: str, pack: Pack) -> bool:
    """It is about a medicine or an allergy, or asks for a change that only staff can make."""
    words = pack.understanding
    signs = [*pack.facts.changes.values(), words.stop_calling, words.requests["for_review"]]
    signs += [] if is_question(sentence, pack) else [pack.facts.mentions]
    return any(sign.search(fold(sentence)) for sign in signs)


def details(text: str, pack: Pack) -> dict[str, str | int]:
    """Their age, their work and where they are from."""
    found = ((key, sign.search(text[:2000])) for key, sign in pack.remembering.identity.items())
    values = {key: each["value"] for key, each in found if each}
    return {key: int(value) if value.isdecimal() else value for key, value in values.items()}


def said_back(sentence: str, pack: Pack, *, since: bool = False) -> str:
    """The caller's sentence as we would say it to them: "my son rang" becomes "your son rang".

    `since` is for a plan whose day has passed: "I'm seeing" becomes "you were seeing".
    """
    words, swaps = pack.understanding, pack.understanding.second_person
    choices = "|".join(map(re.escape, sorted(swaps, key=len, reverse=True)))
    sentence = words.lead_in.sub("", sentence.replace("’", "'").rstrip(".!。！"))
    if words.lower_case.match(sentence):
        sentence = sentence[0].lower() + sentence[1:]
    sentence = re.sub(
        rf"(?<![a-z'])({choices})(?![a-z'])",
        lambda found: swaps[found[0].lower()],
        sentence,
        flags=re.IGNORECASE | re.ASCII,
    )
    for present, past in words.past_tense.items() if since else ():
        sentence = present.sub(past, sentence)
    return sentence
