"""Ranks one caller's passages against a query."""

from collections.abc import Collection, Sequence
from datetime import date

import numpy as np
from numpy.typing import NDArray

from memory.search.passages import Kind, Passage
from memory.search.terms import terms
from memory.text import fold


class Group:
    """Passages analysed once: one call's turns in order, or unrelated passages of other kinds."""

    def __init__(self, passages: Sequence[Passage]) -> None:
        self.passages = passages
        self.meanings = [f"{each.label or ''} {each.text}".strip() for each in passages]
        self.terms = [set(terms(fold(text))) for text in self.meanings]


class Index:
    def __init__(self, groups: Sequence[Group]) -> None:
        self.passages = [passage for group in groups for passage in group.passages]
        self._terms = [each for group in groups for each in group.terms]

    def meaning(self, query: str) -> str:
        return query

    def search(
        self,
        query: str,
        limit: int,
        *,
        today: date,
        kinds: Collection[Kind] | None = None,
        likeness: NDArray[np.float32] | None = None,
    ) -> list[Passage]:
        wanted = set(terms(fold(query)))
        scores = np.array([len(wanted & each) for each in self._terms], float)
        if likeness is not None:
            scores += np.where(likeness > 0.4, likeness, 0)
        best = (self.passages[row] for row in np.argsort(-scores, kind="stable") if scores[row])
        return [each for each in best if kinds is None or each.kind in kinds][:limit]
