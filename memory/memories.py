"""Memories: single things worth remembering, and the rules by which they are kept."""

import datetime as dt
from collections.abc import Iterable
from typing import Annotated

from pydantic import Field, StrictInt

from memory.basics import FORGOTTEN, Input, Name, Text, Timestamp, new_id, unset
from memory.errors import BadInput, NotFound
from memory.text import wording

CALLER, ALERT, OBSERVED = "caller", "alert", "observed"  # sources
MOST_MEMORIES = 50_000
_FOREMOST = 30  # more than fit in a context


class Source(Input):
    """Who saved a memory, and the turn that it came from if there is one."""

    by: Name = "api"
    call_id: Name | None = None
    turn: Annotated[StrictInt, Field(ge=0)] | None = None


class _Substance(Input):
    content: Text
    key: Name | None = None
    importance: StrictInt = Field(default=5, ge=1, le=10)
    tags: list[Name] = Field(default=[], max_length=50)
    pinned: bool = False  # by staff, so that nothing a caller says can end it
    date: dt.date | None = None  # the day that it speaks of
    follow_up: dt.date | None = None  # the day from which to ask after it
    do_not_mention: list[Name] = Field(default=[], max_length=20)
    source: Source = Source()


class NewMemory(_Substance):
    replaces: Name | None = None  # the key or id of one that is no longer true


class Memory(_Substance):
    id: str = Field(default_factory=lambda: new_id("memory"))
    created_at: Timestamp
    retired_at: Timestamp | None = Field(default=None, exclude_if=unset)
    replaced_by: str | None = Field(default=None, exclude_if=unset)

    def held_at(self, moment: dt.datetime) -> bool:
        return self.created_at <= moment and not (self.retired_at and self.retired_at <= moment)

    def has_tag(self, tag: str) -> bool:
        return wording(tag) in map(wording, self.tags)


class Memories:
    """All of one caller's, with a note of which have changed."""

    def __init__(self, memories: Iterable[Memory]) -> None:
        self.by_id = {memory.id: memory for memory in memories}
        self.changed: set[str] = set()
        self._by_wording: dict[str, list[Memory]] = {}
        self._by_key: dict[str, Memory] = {}
        for memory in self.by_id.values():
            self._index(memory)

    @property
    def room(self) -> int:
        return max(MOST_MEMORIES - len(self.by_id), 0)

    def listed(self, *, retired: bool = False) -> list[Memory]:
        """The most important first, and then the newest."""
        shown = (each for each in self.by_id.values() if retired or not each.retired_at)
        return sorted(shown, key=lambda m: (m.importance, m.created_at, m.id), reverse=True)

    def foremost(self, since: dt.date) -> list[Memory]:
        """Those that a conversation may need without a search. Follow-ups before `since` lapse."""
        current = self.listed()
        ahead = sorted(
            (each for each in current if each.follow_up and each.follow_up >= since),
            key=lambda each: each.follow_up or since,
        )
        chosen = {each.id for each in current[:_FOREMOST] + ahead[:_FOREMOST]}
        return [each for each in current if each.id in chosen or each.do_not_mention]

    def get(self, name: str) -> Memory:
        """By id, or the current one under a key."""
        if memory := self.by_id.get(name) or self._keyed(name):
            return memory
        raise NotFound("This caller has no memory with that key or id.", code="unknown_memory")

    def named(self, name: str) -> list[Memory]:
        """The one with an id, or all that have ever had a key."""
        under_key = [each for each in self.by_id.values() if each.key == name]
        return under_key if under_key and name not in self.by_id else [self.get(name)]

    def save(self, new: NewMemory, at: dt.datetime) -> Memory:
        """Saving the same again changes nothing. Only a key or `replaces` retires another."""
        if new.source.by == CALLER and (held := self._keyed(new.key)) and _outranks(held, new):
            new = new.model_copy(update={"key": None})
        outdated = [self._keyed(new.key), self._replaced(new)]
        memory = self._twin(new, at)
        if memory is None:
            if not self.room:
                raise BadInput(f"memories: a caller can have {MOST_MEMORIES:,}. Forget some first.")
            memory = Memory(**new.model_dump(exclude={"replaces"}), created_at=at)
            self.by_id[memory.id] = memory
            self.changed.add(memory.id)
        elif memory.retired_at:
            return memory
        else:
            self._enrich(memory, new)
        for old in outdated:
            if old and old is not memory and not old.retired_at:
                # An old call may be processed after a newer one.
                earlier, later = (old, memory) if old.created_at <= at else (memory, old)
                self.retire(earlier, max(at, old.created_at), later)
        self._index(memory)
        return memory

    def retire(self, memory: Memory, at: dt.datetime, successor: Memory | None = None) -> None:
        if not memory.retired_at:
            memory.retired_at, memory.replaced_by = at, successor.id if successor else None
            self.changed.add(memory.id)

    def forget(self, memory: Memory, *, keep_bounds: bool) -> None:
        """To forget a whole subject is no invitation to bring it up, so that ban can be kept."""
        self.changed.add(memory.id)
        del self.by_id[memory.id]
        if keep_bounds and memory.do_not_mention and not memory.retired_at:
            kept = memory.model_dump(include={"id", "created_at", "source", "do_not_mention"})
            self.by_id[memory.id] = Memory(content=FORGOTTEN, **kept)

    def _index(self, memory: Memory) -> None:
        self._by_wording.setdefault(wording(memory.content), []).append(memory)
        if memory.key and not memory.retired_at:
            self._by_key[memory.key] = memory

    def _keyed(self, key: str | None) -> Memory | None:
        memory = self._by_key.get(key or "")
        return memory if memory and not memory.retired_at else None

    def _replaced(self, new: NewMemory) -> Memory | None:
        try:
            return self.get(new.replaces) if new.replaces else None
        except NotFound:
            if any(not each.retired_at for each in self._by_wording.get(wording(new.content), [])):
                return None  # a retry
            raise BadInput("replaces: this caller has no memory with that key or id") from None

    def _twin(self, new: NewMemory, at: dt.datetime) -> Memory | None:
        """The same words under two keys, or about two days, are two memories."""
        for known in self._by_wording.get(wording(new.content), []):
            pairs = ((known.key, new.key), (known.date, new.date))
            differs = any(ours and theirs and ours != theirs for ours, theirs in pairs)
            if new.key and known.key == new.key and new.source.by != CALLER:
                differs |= known.content != new.content  # a correction, if only of a capital
            if not differs and (not known.retired_at or known.created_at == at):
                return known
        return None

    def _enrich(self, memory: Memory, new: NewMemory) -> None:
        if new.source.by == CALLER and _outranks(memory, new):
            return
        before = memory.model_copy()
        memory.pinned = new.pinned if "pinned" in new.model_fields_set else memory.pinned
        for name in new.model_fields_set & {"key", "importance", "date", "follow_up"}:
            setattr(memory, name, getattr(new, name) or getattr(memory, name))
        for name in ("tags", "do_not_mention"):
            united = list(dict.fromkeys(getattr(memory, name) + getattr(new, name)))
            try:
                Memory.model_validate(dict(memory) | {name: united})
            except ValueError:
                raise BadInput(f"{name}: this memory would have too many") from None
            setattr(memory, name, united)
        if memory != before:
            self.changed.add(memory.id)


def _outranks(held: Memory, remark: NewMemory) -> bool:
    return held.pinned or held.importance > remark.importance
