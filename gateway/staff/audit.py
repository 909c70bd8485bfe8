"""Who has read or changed whose data. A person is in it only as a digest of their id.

kinline:audit         a stream of the latest entries
kinline:audit:DIGEST  those about one person, until they are erased
"""

import logging
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Any

from pydantic import BaseModel

from memory.basics import Timestamp, now, stable_id
from memory.people import People, noting_who_is_touched
from memory.store import BATCH, Write

log = logging.getLogger(__name__)

_ALL = "kinline:audit"
_KEPT, _KEPT_FOR_ONE = 500_000, 10_000
_MOST_WAITING = 50_000
_MOST_NAMED = 20  # people in one entry
_SAME_READING_SECONDS = 300  # a page that keeps itself up to date is one reading


class Entry(BaseModel):
    at: Timestamp
    by: str
    action: str
    changes: bool
    refused: bool = False
    about: list[str] = []  # none if it was a list of people


class Audit:
    def __init__(self, people: People) -> None:
        self._people = people
        self._waiting: deque[Entry] = deque()
        self._read_at: dict[tuple[str, ...], float] = {}

    @contextmanager
    def watching(self, by: str, action: str, *, changes: bool) -> Iterator[Entry]:
        """Whoever is read or changed inside is in the entry, as is any id added to `about`."""
        entry = Entry(at=now(), by=by, action=action, changes=changes)
        with noting_who_is_touched() as touched:
            try:
                yield entry
            except BaseException:
                entry.refused = True
                raise
            finally:
                ids = {*touched, *entry.about}
                entry.about = sorted(map(_mark, ids)) if len(ids) <= _MOST_NAMED else []
                self._add(entry)

    def note(self, by: str, action: str, *, changes: bool) -> None:
        self._add(Entry(at=now(), by=by, action=action, changes=changes))

    async def flush(self) -> None:
        """Raises StoreDown, and keeps the entries for the next time."""
        while entries := [self._waiting.popleft() for _ in range(min(len(self._waiting), BATCH))]:
            try:
                await self._people.store.run_many(w for each in entries for w in _writes(each))
            except BaseException:
                self._waiting.extendleft(reversed(entries))
                raise
        lately = monotonic() - _SAME_READING_SECONDS
        self._read_at = {reading: at for reading, at in self._read_at.items() if at > lately}

    async def page(self, caller_id: str | None, limit: int, before: str | None) -> dict[str, Any]:
        """Newest first. `before` is the `next` of the page before."""
        await self.flush()
        key = audit_key(caller_id) if caller_id else _ALL
        end = f"({before}" if before else "+"
        found = await self._people.store.run("XREVRANGE", key, end, "-", "COUNT", limit)
        entries = [Entry.model_validate_json(fields["json"]) for _, fields in found]
        wanted = {mark for entry in entries for mark in entry.about}
        ids = [each async for each in self._people.ids() if _mark(each) in wanted]
        known = {
            _mark(card.caller.id): {
                "id": card.caller.id,
                "name": card.caller.display_name or card.caller.phone,
            }
            for card in await self._people.read_cards(ids)
        }
        erased = {"id": None, "name": None}
        return {
            "entries": [
                dict(e) | {"about": [known.get(m, erased) for m in e.about]} for e in entries
            ],
            "next": found[-1][0] if len(found) == limit else None,
        }

    async def erase(self, caller_id: str) -> None:
        """The main stream keeps their digest, which no longer leads to anything."""
        await self.flush()
        await self._people.store.run("DEL", audit_key(caller_id))

    def _add(self, entry: Entry) -> None:
        if not (entry.changes or entry.refused):
            reading = entry.by, entry.action, *entry.about
            if reading in self._read_at:
                return
            self._read_at[reading] = monotonic()
        if len(self._waiting) < _MOST_WAITING:
            self._waiting.append(entry)
        else:
            lost = entry.model_dump_json(exclude={"by"})  # the log names nobody
            log.error("The audit trail cannot be stored. Lost: %s", lost)


def audit_key(caller_id: str) -> str:
    return f"{_ALL}:{_mark(caller_id)}"


def _writes(entry: Entry) -> Iterator[Write]:
    streams = {_ALL: _KEPT} | {f"{_ALL}:{each}": _KEPT_FOR_ONE for each in entry.about}
    for key, kept in streams.items():
        yield "XADD", key, "MAXLEN", "~", kept, "*", "json", entry.model_dump_json()


def _mark(caller_id: str) -> str:
    return stable_id("who", caller_id)
