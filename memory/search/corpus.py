"""One caller's passages, analysed and held in this process.

It is only ever a copy. Each use compares it with the store's stamps and reads again what changed,
so no index has to be kept in step with a write, and none outlives what was forgotten.
"""

import asyncio
from dataclasses import dataclass

from memory import logbook, shelf
from memory.call_log import LoggedCall
from memory.dossier import Dossier
from memory.memories import Memory
from memory.person import Person
from memory.search import sources
from memory.search.groups import Group
from memory.search.passages import Passage
from memory.search.ranking import Index
from memory.search.vectors import Vectors, digest


class _Analysed:
    def __init__(self, passages: sources.Passages) -> None:
        self.group = Group(passages)
        self.texts = [(digest(text), text) for text in self.group.meanings]


@dataclass(frozen=True)
class _Call:
    turns: _Analysed
    summary: Passage


class Corpus:
    def __init__(self) -> None:
        self.index, self.vectors = Index([]), Vectors([], None)
        self._updating = asyncio.Lock()
        self._person_stamp = ""
        self._zone: str | None = None
        self._stamps: dict[str, str] = {}
        self._calls: dict[str, _Call] = {}
        self._memories: list[Memory] = []
        self._rest: dict[sources.Passages, _Analysed] = {}

    async def catch_up(self, dossier: Dossier) -> None:
        person = dossier.person
        async with self._updating:
            if person.stamp == self._person_stamp:
                return
            if person.caller.timezone != self._zone:  # every date may differ
                self._zone, self._stamps = person.caller.timezone, {}
            stamps = await dossier.read("HGETALL", "stamps")
            unread = [name for name, stamp in stamps.items() if self._stamps.get(name) != stamp]
            self._calls = {name: call for name, call in self._calls.items() if name in stamps}
            async for calls in logbook.batches(dossier, unread):
                self._calls |= await asyncio.to_thread(_analyse, calls, person)
                # Noted batch by batch, in case time runs out.
                self._stamps |= {call.id: stamps[call.id] for call in calls}
            if stamps.get(shelf.STAMP) != self._stamps.get(shelf.STAMP, ""):
                self._memories = (await shelf.read(dossier)).listed()
            self._rest, self.index, self.vectors = await asyncio.to_thread(self._rebuilt, person)
            self._person_stamp, self._stamps = person.stamp, stamps

    def _rebuilt(self, person: Person) -> tuple[dict[sources.Passages, _Analysed], Index, Vectors]:
        calls = sorted(self._calls.values(), key=lambda c: (c.summary.date, c.summary.call_id))
        groups = sources.the_rest(person, self._memories, [call.summary for call in calls])
        rest = {each: self._rest.get(each) or _Analysed(each) for each in groups}
        everything = [*(call.turns for call in calls), *rest.values()]
        vectors = Vectors([text for each in everything for text in each.texts], self.vectors)
        return rest, Index([each.group for each in everything]), vectors


def _analyse(calls: list[LoggedCall], person: Person) -> dict[str, _Call]:
    caller = person.caller
    return {
        call.id: _Call(_Analysed(sources.turns_of(call, caller)), sources.summary_of(call, caller))
        for call in calls
    }
