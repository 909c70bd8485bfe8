"""Finds where a query's terms stand among all the passages."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from memory.search.groups import Group

_BUCKETS = 2**16
_MOST_TERMS = 24  # of a long query; the rarest say the most


@dataclass(frozen=True, slots=True)
class Matches:
    """A row for each term that was found, and a column for each passage."""

    terms: list[str]
    counts: NDArray[np.float32]
    asked: NDArray[np.bool_]  # whether the passage has the term in a question


class Concordance:
    """Every term of every passage, unsorted: a scan costs less than sorting after each write."""

    def __init__(self, groups: Sequence[Group], lengths: NDArray[np.int32]) -> None:
        self._terms = np.frombuffer(b"".join(group.terms for group in groups), np.int64)
        self._asked = np.frombuffer(b"".join(group.asked for group in groups), np.bool_)
        self._buckets = self._terms.astype(np.uint16)
        self._passages = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
        self._size = len(lengths)

    def find(self, terms: Sequence[str]) -> Matches:
        places = self._places(terms)
        counts = np.zeros((len(places), self._size), np.float32)
        asked = np.zeros(counts.shape, np.bool_)
        for row, found in enumerate(places.values()):
            counts[row] = np.bincount(self._passages[found], minlength=self._size)
            asked[row, self._passages[found[self._asked[found]]]] = True
        return Matches(list(places), counts, asked)

    def _places(self, terms: Sequence[str]) -> dict[str, NDArray[np.intp]]:
        sieve = np.zeros(_BUCKETS, np.bool_)
        sieve[[hash(term) % _BUCKETS for term in terms]] = True
        candidates = np.flatnonzero(sieve.take(self._buckets))
        hashes = self._terms[candidates]
        known, sizes = np.unique(hashes, return_counts=True)
        size_of = dict(zip(known.tolist(), sizes.tolist(), strict=True))
        found = sorted((t for t in terms if hash(t) in size_of), key=lambda t: size_of[hash(t)])
        return {term: candidates[hashes == hash(term)] for term in found[:_MOST_TERMS]}
