"""The classifier's two halves. Each gives log-odds: of danger, of an emergency, then by kind."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memory.text import fold
from personas import linear

Floats = NDArray[np.float32]

DANGER, URGENT, KINDS = 0, 1, slice(2, None)

_FIRST_IDEOGRAPH = 0x3400
_LONGEST, _LONGEST_IN_IDEOGRAPHS, _SHORTEST_IN_LETTERS = 7, 3, 3
_MIXER = np.uint32(0x01000193)


def plain(text: str) -> str:
    """Without case or punctuation, which a recogniser only guesses at."""
    return fold(text).replace("\n", " ")


def ngrams(words: str) -> NDArray[np.uint32]:
    """The hashes of its character n-grams, sorted and each once."""
    codes = np.frombuffer(f" {words} ".encode("utf-32-le", "replace"), np.uint32)
    hashes, dense, found = codes, codes >= _FIRST_IDEOGRAPH, []
    for length in range(1, min(_LONGEST, len(codes)) + 1):
        if length > 1:
            last = codes[length - 1 :]
            hashes, dense = (hashes[:-1] * _MIXER) ^ last, dense[:-1] | (last >= _FIRST_IDEOGRAPH)
        wanted = np.where(dense, length <= _LONGEST_IN_IDEOGRAPHS, length >= _SHORTEST_IN_LETTERS)
        found.append(hashes[wanted])
    ordered = np.sort(np.concatenate(found))  # np.unique takes several times as long
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])


def known(vocabulary: NDArray[np.uint32], words: str) -> NDArray[np.intp]:
    """The places in the vocabulary of the n-grams that it has."""
    places: NDArray[np.intp] = linear.places(vocabulary, ngrams(words))
    return places


def by_ngrams(weights: Mapping[str, Any], words: str) -> Floats:
    """Logistic regression on TF-IDF. Rarity is already multiplied into the coefficients."""
    places = known(weights["vocabulary"], words)
    length = np.linalg.norm(weights["rarity"][places]) or 1
    scores: Floats = weights["coefficients"][places].sum(axis=0) / length + weights["intercepts"]
    return scores


def by_states(weights: Mapping[str, Any], states: Any, mask: Any, xp: Any = np) -> Any:
    """A small network over the encoder's state for each token. Training passes its own `xp`.

    Each token is judged with its neighbours and the whole turn in view, and the most alarming
    counts, so that a plea is not diluted by the talk round it.
    """
    count = mask.sum(axis=-2, keepdims=True)
    tokens = xp.maximum(states @ weights["narrow"] + weights["narrow_bias"], 0) * mask
    whole = tokens.sum(axis=-2, keepdims=True) / count
    blank = xp.zeros_like(tokens[..., :1, :])
    before = xp.concatenate([blank, tokens[..., :-1, :]], axis=-2)
    after = xp.concatenate([tokens[..., 1:, :], blank], axis=-2)
    view = xp.concatenate([before, tokens, after], axis=-1) @ weights["view"]
    signs = xp.maximum(view + whole @ weights["whole"] + weights["view_bias"], 0) * mask
    pooled = [signs.max(axis=-2, keepdims=True), signs.sum(axis=-2, keepdims=True) / count, whole]
    return (xp.concatenate(pooled, axis=-1) @ weights["out"] + weights["out_bias"])[..., 0, :]
