"""Searches one caller's turns, memories, facts and notes.

Words are enough to find a passage. With an encoder, a search also starts the encoding of whatever
has not been read yet, so a write never waits for the model and never fails with it.
"""

import asyncio
import logging
from collections.abc import Collection
from contextlib import suppress
from itertools import islice

from memory.basics import now
from memory.callers import Handle
from memory.dossier import Dossier, person_key
from memory.errors import StoreDown, UnknownCaller
from memory.people import People
from memory.search.corpus import Corpus
from memory.search.passages import Kind, Passage
from memory.search.vectors import Encoder, Floats, Vectors, packed

log = logging.getLogger(__name__)

_MOST_PASSAGES = 200_000  # held in this process, over all callers
_MOST_CALLERS = 1000
_MOST_ENCODING = 8  # callers at once
_WORTH_WAITING_FOR = 100  # passages
_WAIT_SECONDS = 5
_ENCODED_AT_ONCE, _READ_AT_ONCE = 16, 1000

_SET_UNLESS_ERASED = """
if redis.call('EXISTS', KEYS[1]) == 1 then redis.call('HSET', KEYS[2], unpack(ARGV)) end
"""


class Finder:
    def __init__(self, people: People) -> None:
        self._people = people
        self.encoder: Encoder | None = None
        self._corpora: dict[str, Corpus] = {}  # the least recently used first
        self._encoding: dict[str, asyncio.Task[None]] = {}
        self._encoder_free = asyncio.Lock()

    @property
    def description(self) -> str:
        return f"keywords and {self.encoder.name}" if self.encoder else "keywords"

    async def search(
        self,
        dossier: Dossier,
        query: str,
        limit: int,
        kinds: Collection[Kind] | None = None,
        *,
        patient: bool = True,
        parts_of_words: bool = False,
    ) -> list[Passage]:
        """A patient search lets a short backlog be encoded first."""
        meaning, corpus = await asyncio.gather(self._encode([query]), self._corpus(dossier))
        if meaning is not None and corpus.vectors.missing:
            await self._start_encoding(dossier, corpus, patient=patient)
        index, vectors = corpus.index, corpus.vectors
        today = dossier.person.caller.local(now()).date()

        def rank() -> list[Passage]:
            likeness = None if meaning is None else vectors.likeness(meaning[0])
            found = index.search(query, limit, today=today, kinds=kinds, likeness=likeness)
            if parts_of_words and (kinds is None or "memory" in kinds):
                more = (each for each in index.memories_holding(query) if each not in found)
                return [*found, *islice(more, limit - len(found))]
            return found

        return await asyncio.to_thread(rank)

    def unread(self, caller_id: str) -> int:
        """How many passages the last search could find only by their words."""
        corpus = self._corpora.get(caller_id)
        return len(corpus.vectors.missing) if corpus and self.encoder else 0

    async def prune(self, who: Handle) -> None:
        """Remove the vectors of texts that are no longer held, here and in the store."""
        dossier = await self._people.open(who)
        if stored := await dossier.read("HKEYS", "vectors"):
            held = (await self._corpus(dossier)).vectors.rows
            if stale := [name for name in stored if name not in held]:
                await dossier.store.run("HDEL", dossier.key("vectors"), *stale)
        else:
            self.drop(dossier.person.caller.id)

    def drop(self, caller_id: str) -> None:
        self._corpora.pop(caller_id, None)

    async def close(self) -> None:
        for task in self._encoding.values():
            task.cancel()
        await asyncio.gather(*self._encoding.values(), return_exceptions=True)

    async def _corpus(self, dossier: Dossier) -> Corpus:
        caller_id, held = dossier.person.caller.id, self._corpora
        corpus = held[caller_id] = held.pop(caller_id) if caller_id in held else Corpus()
        await corpus.catch_up(dossier)
        while len(held) > 1 and (
            len(held) > _MOST_CALLERS
            or sum(len(each.index.passages) for each in held.values()) > _MOST_PASSAGES
        ):
            del held[next(iter(held))]
        return corpus

    async def _start_encoding(self, dossier: Dossier, corpus: Corpus, *, patient: bool) -> None:
        caller = dossier.person.caller
        if caller.id not in self._encoding:
            await _load(dossier, corpus.vectors)
        if corpus.vectors.missing and len(self._encoding) < _MOST_ENCODING:
            if caller.id not in self._encoding:
                self._encoding[caller.id] = asyncio.create_task(self._encode_all(dossier, corpus))
            if patient and len(corpus.vectors.missing) <= _WORTH_WAITING_FOR:
                await asyncio.wait([self._encoding[caller.id]], timeout=_WAIT_SECONDS)

    async def _encode_all(self, dossier: Dossier, corpus: Corpus) -> None:
        caller = dossier.person.caller
        try:
            with suppress(StoreDown, UnknownCaller):  # the next search takes it up again
                while corpus is self._corpora.get(caller.id) and await self._encode_some(
                    dossier, corpus
                ):
                    pass
                await self.prune(caller.handle)  # something may have been forgotten meanwhile
        finally:
            del self._encoding[caller.id]

    async def _encode_some(self, dossier: Dossier, corpus: Corpus) -> bool:
        async with self._encoder_free:
            texts = dict(islice(reversed(corpus.vectors.missing.items()), _ENCODED_AT_ONCE))
            vectors = await self._encode(list(texts.values())) if texts else None
        if vectors is None:
            return False
        new = dict(zip(texts, map(packed, vectors), strict=True))
        keys = person_key(dossier.person.caller.id), dossier.key("vectors")
        fields = (part for field in new.items() for part in field)
        await dossier.store.run("EVAL", _SET_UNLESS_ERASED, 2, *keys, *fields)
        corpus.vectors.add(new)
        return True

    async def _encode(self, texts: list[str]) -> Floats | None:
        try:
            return await asyncio.to_thread(self.encoder.encode, texts) if self.encoder else None
        except Exception:
            log.exception("The encoder failed, so this search is by keywords alone")
            return None


async def _load(dossier: Dossier, vectors: Vectors) -> None:
    """Those that another process, or an earlier one, has encoded."""
    wanted = list(vectors.missing)
    for start in range(0, len(wanted), _READ_AT_ONCE):
        names = wanted[start : start + _READ_AT_ONCE]
        stored = await dossier.read("HMGET", "vectors", *names)
        vectors.add({name: each for name, each in zip(names, stored, strict=True) if each})
