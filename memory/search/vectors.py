"""The encoder's readings of one caller's passages. Equal texts share one, a byte to a dimension."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


class Encoder(Protocol):
    name: str

    def encode(self, texts: Sequence[str]) -> Floats:
        """A unit row for each text. This blocks."""
        ...


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=9).hexdigest()


def packed(vector: Floats) -> str:
    scaled = np.round(vector * 127 / np.abs(vector).max()).astype(np.int8)
    return base64.b64encode(scaled.tobytes()).decode()


class Vectors:
    def __init__(self, texts: Sequence[tuple[str, str]], earlier: "Vectors | None") -> None:
        """`texts` has the digest and text of each passage. Readings of the same carry over."""
        self.missing = dict(texts)
        self.rows = {name: row for row, name in enumerate(self.missing)}
        self._row_of_passage = np.array([self.rows[name] for name, _ in texts], np.intp)
        self._lengths = np.full(len(self.rows), np.nan, np.float32)
        self._matrix: NDArray[np.int8] | None = None
        if earlier and earlier._matrix is not None:
            kept = [
                name for name in self.rows if name in earlier.rows and name not in earlier.missing
            ]
            self._set(kept, earlier._matrix[[earlier.rows[name] for name in kept]])

    def add(self, vectors: Mapping[str, str]) -> None:
        if names := [name for name in vectors if name in self.missing]:
            joined = b"".join(base64.b64decode(vectors[name]) for name in names)
            self._set(names, np.frombuffer(joined, np.int8).reshape(len(names), -1))

    def likeness(self, query: Floats) -> Floats:
        """Each passage's cosine to a query, or NaN where it has yet to be read."""
        cosines = self._lengths
        if self._matrix is not None:
            cosines = np.einsum("ij,j->i", self._matrix, query) / self._lengths
        return cosines[self._row_of_passage]

    def _set(self, names: list[str], vectors: NDArray[np.int8]) -> None:
        if self._matrix is None:
            self._matrix = np.zeros((len(self.rows), vectors.shape[1]), np.int8)
        rows = [self.rows[name] for name in names]
        self._matrix[rows] = vectors
        self._lengths[rows] = np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float32))
        for name in names:
            del self.missing[name]
