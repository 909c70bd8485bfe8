"""The memories in a caller's turn. Each is their own sentence, so nothing is ever invented."""

from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any

from memory.basics import FORGOTTEN, shorten
from memory.memories import NewMemory
from memory.person import Person
from memory.text import fold, sentences
from personas import dates, listening, wishes
from personas.languages import Pack

_LONGEST = 2000
_UNNAMED = 200  # characters in a subject or key


def memories_in(text: str, said_on: date, person: Person, pack: Pack) -> Iterator[NewMemory]:
    if wishes.asks_to_forget(text, pack):
        return
    if subject := wishes.to_leave_be(text, pack):
        yield _memory(text, 9, "do not mention", do_not_mention=[shorten(subject, _UNNAMED)])
        return
    kept = wishes.to_keep(text, pack)
    for sentence in sentences(text) if kept is None else [kept]:
        if FORGOTTEN in sentence or is_for_staff(sentence, pack):
            continue
        if kept or not listening.is_question(sentence, pack):
            yield from _in_sentence(sentence, said_on, person, pack, asked=bool(kept))


def is_for_staff(text: str, pack: Pack) -> bool:
    """Medicines and allergies go in the summary for review, and are never taken as fact."""
    return bool(pack.understanding.fact_mentions.search(fold(text)))


def dead(text: str, person: Person, pack: Pack, *, own_words: bool = True) -> list[str]:
    """What anyone whose death the text tells of may be called.

    "Her husband" is the caller's in a note about them, and somebody else's in their own words.
    """
    family = person.content("identity").get("family")
    subjects = (
        subject
        for sentence in sentences(text)
        for pattern in pack.remembering.died
        for found in pattern.finditer(sentence)
        if not (own_words and found.groupdict().get("theirs"))
        and not pack.remembering.supposed.search(f"{fold(sentence[: found.start()])} ")
        for subject in _known_as(
            found.groupdict(), family if isinstance(family, dict) else {}, pack
        )
    )
    return [shorten(each, _UNNAMED) for each in dict.fromkeys(subjects) if each and each.strip()][
        :20
    ]


def gone_off(text: str, pack: Pack) -> list[str]:
    return [found["thing"] for found in pack.remembering.gone_off.finditer(text)]


def _in_sentence(
    sentence: str, said_on: date, person: Person, pack: Pack, *, asked: bool
) -> Iterator[NewMemory]:
    day = dates.day_named(sentence, said_on, pack)
    follow_up = day + timedelta(1) if day and day > said_on else None
    things = gone_off(sentence, pack) + listening.likes(sentence, pack)
    if subjects := dead(sentence, person, pack):
        yield _memory(sentence, 10, "bereavement", date=day, do_not_mention=subjects)
    elif things:  # the key is what lets "I've gone off tea" retire "I love tea"
        for thing in things:
            key = shorten("_".join(["preference", *fold(thing).split()]), _UNNAMED)
            yield _memory(sentence, 8, "preference", key=key)
    elif asked:
        yield _memory(sentence, 8, "asked", date=day, follow_up=follow_up)
    elif follow_up:
        yield _memory(sentence, 6, "plan", date=day, follow_up=follow_up)
    elif day and listening.news(sentence, pack):
        yield _memory(sentence, 4, "news", date=day)


def _known_as(told: dict[str, str], family: dict[str, Any], pack: Pack) -> list[str | None]:
    """With two sisters, or any number of friends, only the name is out of bounds."""
    name: str | None = told.get("name")
    relation = told.get("relation") or next((k for k, v in family.items() if v == name), "")
    known = family.get(relation)
    name = name or (known if isinstance(known, str) else None)
    return [
        name,
        relation if name in (None, known) or pack.remembering.spouse.search(relation) else None,
    ]


def _memory(content: str, importance: int, tag: str, **more: Any) -> NewMemory:
    return NewMemory(content=shorten(content, _LONGEST), importance=importance, tags=[tag], **more)
