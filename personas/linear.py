"""What the small classifiers share: hashed runs of words, and a weight for each."""

import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from memory.text import HAN

TOKEN = re.compile(rf"{HAN.pattern}|(?:(?!{HAN.pattern})\S)+")


def runs(folded: str) -> Iterator[str]:
    for clause in folded.splitlines():
        tokens = ["^", *TOKEN.findall(clause), "$"]
        yield from tokens
        yield from map(" ".join, pairwise(tokens))
        yield from map(" ".join, zip(tokens, tokens[1:], tokens[2:], strict=False))
        yield from (f"{token[:4]}-" for token in tokens if len(token) > 3)


def hashed(names: Iterable[str]) -> Any:
    """Their hashes, each once."""
    return np.array(sorted({zlib.crc32(name.encode()) for name in names}), np.uint32)


def chances(weights: Mapping[str, Any], found: Any) -> list[float]:
    """Of each class, given some hashes."""
    known = places(weights["vocabulary"], found)
    scores = weights["coefficients"][known].sum(axis=0, dtype=np.float32) + weights["intercepts"]
    odds = np.exp(scores - scores.max())
    return list(map(float, odds / odds.sum()))


def places(vocabulary: Any, found: Any) -> Any:
    """Where a sorted vocabulary has each of the hashes that it knows."""
    nearest = np.searchsorted(vocabulary, found).clip(max=len(vocabulary) - 1)
    return nearest[vocabulary[nearest] == found]
