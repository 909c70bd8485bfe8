"""What a caller asks of our memory: to keep something, recall it, leave it be, or forget it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from memory.basics import FORGOTTEN
from memory.call_log import Turn
from memory.gist import gist, weight
from memory.memories import Source
from memory.redaction import Redaction
from memory.text import fold, sentences, without_title_stops
from personas.languages import pack_of
from personas.listening import is_filler, is_question
from personas.pack import Pack

_LONGEST = 2000  # characters read; the patterns are not made for more


@dataclass(frozen=True)
class Forget:
    """With no field set, they have asked, but it is not clear what they mean."""

    words: str | None = None
    topic: str | None = None
    turn: int | None = None

    def __bool__(self) -> bool:
        return bool(self.words or self.topic)

    def redaction(self, call_id: str) -> Redaction:
        cited = [] if self.turn is None else [Source(call_id=call_id, turn=self.turn)]
        return Redaction(words=[self.words] if self.words else [], topic=self.topic, sources=cited)

    def left_of(self, request: str) -> str:
        """The request may itself say what it is about."""
        return FORGOTTEN if self.topic else Redaction(words=[self.words or ""]).scrub(request)


@dataclass(frozen=True)
class Topic:
    """A sort of memory that they ask for, by the start of its key."""

    key: str
    about: str = ""  # the words that narrow it, such as "drink"


def topic_asked(text: str, pack: Pack) -> Topic | None:
    """None if it may be about their health, since the record answers that."""
    folded, facts = _folded(text), pack.facts
    for key, patterns in pack.remembering.topics.items():
        if (found := _first(patterns, folded)) and not to_keep(text, pack):
            health = facts.hint_at_an_allergy(folded) or facts.mentions.search(folded)
            return None if health else Topic(key, found.groupdict().get("about") or "")
    return None


def to_keep(text: str, pack: Pack) -> str | None:
    found = pack.remembering.remember.search(text.strip()[:_LONGEST])
    return found["words"].strip() if found and gist(found["words"]) else None


def to_recall(text: str, pack: Pack) -> str | None:
    return _subject(pack.remembering.recall.search(_folded(text)))


def to_leave_be(text: str, pack: Pack) -> str | None:
    return _subject(pack.remembering.leave_be.search(_folded(text)))


def asks_to_forget(text: str, pack: Pack) -> bool:
    return any(_orders(text, pack)) or bool(pack.remembering.forget_unclear.search(_folded(text)))


def to_forget(turns: Sequence[Turn], expected: Pack) -> Forget | None:
    """What the last of these turns asks us to forget, or None if it does not ask."""
    text = turns[-1].text
    pack = pack_of(text, expected)
    for before, found in _orders(text, pack):
        if found.groupdict().get("about"):
            return Forget(topic=_subject(found))
        told = [each for each in before if gist(pack.remembering.apology.sub("", fold(each)))]
        if weight(gist(" ".join(told))) > 1:  # "My son is in debt. No, forget that."
            return Forget(words="\n".join(told), turn=len(turns) - 1)
        return _just_said(turns[:-1], expected)
    return Forget() if asks_to_forget(text, pack) else None


def _orders(text: str, pack: Pack) -> Iterator[tuple[list[str], re.Match[str]]]:
    """Each order to forget, with the sentences before it."""
    said, words = sentences(text[:_LONGEST]), pack.remembering
    for index, sentence in enumerate(said):
        folded = _folded(sentence)
        found = _first(words.forget, folded)
        if not found and (loose := _first(words.forget_alone, folded)):
            found = None if gist(" ".join(said[:index] + said[index + 1 :])) else loose
        if found:
            yield [*said[:index], folded[: found.start()].replace("\n", ", ")], found


def _first(patterns: list[re.Pattern[str]], folded: str) -> re.Match[str] | None:
    return next(filter(None, (pattern.search(folded) for pattern in patterns)), None)


def _folded(text: str) -> str:
    return fold(without_title_stops(text[:_LONGEST]))


def _just_said(turns: Sequence[Turn], expected: Pack) -> Forget:
    """Their last remark. Failing that, what we have just quoted from an earlier one."""
    quoted = None
    for index, turn in reversed(list(enumerate(turns))):
        pack = pack_of(turn.text, expected)
        if turn.role == "assistant":
            quoted = quoted or _quoted(turn.text, expected)
        elif turn.text == FORGOTTEN or asks_to_forget(turn.text, pack):
            break
        elif gist(turn.text) and not is_filler(turn.text):
            if quoted and is_question(turn.text, pack):
                return Forget(words=quoted, turn=index)  # the question gives it away too
            return Forget(words=to_keep(turn.text, pack) or turn.text, turn=index)
        elif quoted:
            break
    return Forget(words=quoted)


def _quoted(our_words: str, pack: Pack) -> str | None:
    quoting = (each for lines in pack.talk.lines.values() for each in lines if "{news}" in each)
    for lead in (each.partition("{")[0] for each in quoting):
        if rest := sentences(our_words.partition(lead)[2]):
            return rest[0]
    return None


def _subject(found: re.Match[str] | None) -> str | None:
    about = found.groupdict().get("about") if found else None
    return about if about and gist(about) else None
