"""Turns what is held on a caller into passages."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date
from typing import Any

from memory.basics import FORGOTTEN, one_line
from memory.call_log import LoggedCall
from memory.callers import Caller
from memory.memories import Memory
from memory.person import Person
from memory.search.passages import Passage

Passages = tuple[Passage, ...]

_TIME_OF_DAY = len("09:30 ")


def turns_of(call: LoggedCall, caller: Caller) -> Passages:
    day = caller.local(call.started_at).date()
    return tuple(
        Passage(
            "turn",
            turn.text,
            day,
            call_id=call.id,
            turn=index,
            role=turn.role,
            speaker=turn.speaker,
        )
        for index, turn in enumerate(call.transcript or [])
        if turn.text.strip() not in ("", FORGOTTEN) and not turn.overheard
    )


def summary_of(call: LoggedCall, caller: Caller) -> Passage:
    return Passage("note", call.summary, caller.local(call.started_at).date(), call_id=call.id)


def the_rest(person: Person, memories: list[Memory], summaries: list[Passage]) -> list[Passages]:
    """All but the turns, a month at a time, so that a write leaves most groups as they were."""
    said = {one_line(summary.text) for summary in summaries}
    notes = (each for each in _notes(person) if each.text[_TIME_OF_DAY:] not in said)
    months: dict[tuple[str, int, int], list[Passage]] = defaultdict(list)
    for each in (*_facts(person), *_memories(person.caller, memories), *summaries, *notes):
        if each.text != FORGOTTEN:
            months[each.kind, each.date.year, each.date.month].append(each)
    return [tuple(passages) for passages in months.values()]


def _facts(person: Person) -> Iterator[Passage]:
    caller = person.caller
    for fact in person.key_facts:
        day = caller.local(fact.created_at).date()
        yield Passage("fact", fact.content, day, fact.id, fact.label, importance=10)
    for medication in caller.medications:
        day = caller.local(caller.updated_at).date()
        yield Passage("fact", medication.described, day, label="medication", importance=10)


def _memories(caller: Caller, memories: Iterable[Memory]) -> Iterator[Passage]:
    for memory in memories:
        yield Passage(
            "memory",
            memory.content,
            caller.local(memory.created_at).date(),
            memory.id,
            " ".join(filter(None, [memory.key, *memory.tags])) or None,
            memory.importance,
            memory.source.call_id,
            memory.source.turn,
            by=memory.source.by,
        )


def _notes(person: Person) -> Iterator[Passage]:
    caller = person.caller
    if caller.notes:
        yield Passage("note", caller.notes, caller.local(caller.updated_at).date())
    for document in person.documents.values():
        written = caller.local(document.created_at).date()
        for key, value in document.content.items():
            day, path = written, [key]
            with suppress(ValueError):
                day, path = date.fromisoformat(key), []
            yield from (Passage("note", line, day) for line in _lines(value, path))


def _lines(value: Any, path: list[str]) -> Iterator[str]:
    if isinstance(value, dict):
        for key, part in value.items():
            yield from _lines(part, [*path, key])
    elif isinstance(value, list):
        for part in value:
            yield from _lines(part, path)
    elif value is not None:
        for line in filter(str.strip, str(value).splitlines()):
            yield f"{' '.join(path)}: {line}" if path else line
