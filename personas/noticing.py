"""The memories in a caller's turn. Each is their own sentence, so nothing is ever invented."""

from collections.abc import Iterator
from datetime import date, timedelta
from itertools import chain, count
from typing import Any

from memory.basics import FORGOTTEN, shorten
from memory.gist import gist, mentions, terms
from memory.memories import CALLER, Memories, Memory, NewMemory
from memory.person import Person
from memory.text import fold, join, sentences
from personas import dates, listening, wishes
from personas.languages import pack_of
from personas.pack import Pack

_LONGEST = 2000
_UNNAMED = 200  # characters in a subject or key
_IMPORTANCE = {"decision": 9, "preference": 8, "goal": 7, "project": 7, "personal": 7}
_SEVERAL = (
    "project_",
    "personal_interests",
    "personal_profession",
    "preference_format",
    "preference_topics",
)
_WORDS_IN_A_KEY = 4


def memories_in(text: str, said_on: date, person: Person, pack: Pack) -> Iterator[NewMemory]:
    if wishes.asks_to_forget(text, pack):
        return
    if subject := wishes.to_leave_be(text, pack):
        yield _memory(text, 9, "do not mention", do_not_mention=[shorten(subject, _UNNAMED)])
        return
    kept = wishes.to_keep(text, pack)
    for sentence in statements(text, pack) if kept is None else [kept]:
        if FORGOTTEN in sentence or is_for_staff(sentence, pack):
            continue
        if kept or not listening.is_question(sentence, pack):
            yield from _in_sentence(sentence, said_on, person, pack, asked=bool(kept))


def statements(text: str, pack: Pack) -> list[str]:
    """Its sentences. "I've made up my mind." says nothing without the one after it."""
    found: list[str] = []
    for sentence in sentences(text):
        if found and pack.remembering.lead_up.search(fold(found[-1])):
            found[-1] = join([found[-1], sentence])
        else:
            found.append(sentence)
    return found


def is_for_staff(text: str, pack: Pack) -> bool:
    """Medicines and allergies go in the summary for review, and are never taken as fact."""
    return bool(pack.facts.mentions.search(fold(text)))


def kind_of(text: str, pack: Pack) -> str | None:
    folded = fold(text)
    return next(
        (kind for kind, sign in pack.remembering.kinds.items() if sign.search(folded)), None
    )


def told_in(text: str, pack: Pack) -> list[str]:
    """Its sentences that are neither questions nor for staff."""
    said = sentences(wishes.to_keep(text, pack) or text)
    return [e for e in said if not (listening.is_question(e, pack) or is_for_staff(e, pack))]


def sentence_behind(claim: str, text: str, expected: Pack, *, share: float = 0.5) -> str | None:
    """The sentence of theirs that says what a model claims they said, if it is fit to keep."""
    wanted, pack = gist(claim), pack_of(text, expected)
    if listening.is_secret(text) or wishes.asks_to_forget(text, pack) or FORGOTTEN in text:
        return None
    best = max(told_in(text, pack), key=lambda each: len(wanted & terms(each)), default="")
    return best if len(wanted & terms(best)) >= max(share * len(wanted), 1) else None


def chosen(sentence: str, said_on: date, importance: int, expected: Pack) -> NewMemory:
    """A sentence that a model has picked out. Its dates are still worked out here."""
    day, follow_up = _days(sentence, said_on, pack_of(sentence, expected))
    return _memory(sentence, importance, "noticed", date=day, follow_up=follow_up)


def beside(memory: NewMemory, others: Memories) -> NewMemory:
    """A second project, hobby or format does not end the first, so it takes the next free key."""
    key, held = memory.key or "", {each.key: each for each in others.listed()}
    if not key.startswith(_SEVERAL):
        return memory
    keys = chain([key], (f"{key}_{number}" for number in count(2)))
    free = next(k for k in keys if k not in held or gist(held[k].content) == gist(memory.content))
    return memory.model_copy(update={"key": free})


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
    (day, follow_up), kind = _days(sentence, said_on, pack), kind_of(sentence, pack)
    things = gone_off(sentence, pack) + listening.likes(sentence, pack)
    if subjects := dead(sentence, person, pack):
        yield _memory(sentence, 10, "bereavement", date=day, do_not_mention=subjects)
    elif plan := _plan_called_off(sentence, said_on, person, pack):
        yield _memory(sentence, 8 if asked else 6, "plan", replaces=plan.id)
    elif kind and not (things and kind == "preference"):
        tag, key = kind.partition("_")[0], _key(kind, sentence, said_on, pack)
        importance = max(_IMPORTANCE[tag], 8 if asked else 0)
        yield _memory(sentence, importance, tag, key=key, date=day, follow_up=follow_up)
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


def _plan_called_off(sentence: str, said_on: date, person: Person, pack: Pack) -> Memory | None:
    """The one plan that has all that the clause speaks of. In any doubt, none."""
    calendar = pack.remembering.calendar
    marked = calendar.called_off.sub("@", fold(sentence))
    clause = next((each for each in marked.splitlines() if "@" in each), "")
    what = calendar.spoken.sub(" ", clause)
    if not gist(what) or calendar.still_on.search(marked):
        return None
    day = dates.day_named(clause, said_on, pack)
    plans = [
        each
        for each in person.foremost
        if each.follow_up and each.follow_up >= said_on and each.date
        if each.source.by == CALLER and not each.pinned and mentions(each.content, what)
        if not day or day.weekday() == each.date.weekday()  # "has been" reads as last week
    ]
    return plans[0] if len(plans) == 1 else None


def _days(sentence: str, said_on: date, pack: Pack) -> tuple[date | None, date | None]:
    """The day that it speaks of, and the day from which to ask how it went."""
    ahead = dates.day_ahead(sentence, said_on, pack)
    return (
        (ahead, ahead + timedelta(1)) if ahead else (dates.day_named(sentence, said_on, pack), None)
    )


def _key(kind: str, sentence: str, said_on: date, pack: Pack) -> str | None:
    if kind == "project":
        return f"project_{said_on:%Y_%m}"
    if kind == "goal" and (found := pack.remembering.kinds[kind].search(fold(sentence))):
        telling = [word for word in found["about"].split() if gist(word)] or [found["about"]]
        return shorten("_".join(["goal", *telling[:_WORDS_IN_A_KEY]]), 40)
    return kind if "_" in kind else None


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
