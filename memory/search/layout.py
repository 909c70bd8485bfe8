"""Arithmetic on passages that does not cross from one call into the next."""

import numpy as np
from numpy.typing import NDArray

Scores = NDArray[np.floating]  # the last axis runs over the passages, or over the calls


class Layout:
    def __init__(self, places: NDArray[np.int32], farthest: int) -> None:
        """`places` is where each passage stands in its call, counted from zero."""
        self._starts = np.flatnonzero(places == 0)
        self._calls = np.cumsum(places == 0) - 1
        lengths = np.bincount(self._calls)[self._calls]
        self._has_source = {
            by: (places - by >= 0) & (places - by < lengths)
            for by in range(-farthest, farthest + 1)
        }

    def moved(self, values: Scores, places: int, otherwise: Scores | float = 0) -> Scores:
        """Each passage gets the value of the one so many places before it, if there is one."""
        return np.where(self._has_source[places], np.roll(values, places, axis=-1), otherwise)

    def sums(self, values: Scores) -> Scores:
        return np.add.reduceat(values, self._starts, axis=-1)

    def greatest(self, values: Scores) -> Scores:
        return np.maximum.reduceat(values, self._starts)

    def spread(self, per_call: Scores) -> Scores:
        """Each passage gets the value of its call."""
        per_passage: Scores = per_call[self._calls]
        return per_passage
