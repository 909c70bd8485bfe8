"""Guesses which built-in label a roundabout question is about. training/README.md has the method.

It reads the question beside the caller's own record, so "who is Keith?" is about family for
somebody whose son is Keith.
"""

from collections.abc import Mapping
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from memory.search.terms import plain, terms
from memory.text import fold
from personas import linear
from personas.facts.record import BUILT_IN
from personas.listening import is_question
from personas.pack import Pack

CLASSES = (*BUILT_IN, "none")

Record = Mapping[str, list[str]]  # facts, by built-in label

_MOST_OF_A_RECORD = 4000  # characters under one label


def weights_file(language: str) -> Path:
    return Path(__file__).parent.parent / "packs" / language / "facts.npz"


@cache
def shipped(language: str) -> dict[str, Any]:
    with np.load(weights_file(language)) as stored:
        return dict(stored)


def chances(text: str, record: Record, pack: Pack) -> dict[str, float]:
    found = features(text, record, pack)
    return dict(zip(CLASSES, linear.chances(shipped(pack.code), found), strict=True))


def features(text: str, record: Record, pack: Pack) -> Any:
    folded = fold(text)
    signs = [f"<{name}>" for name, cue in pack.facts.cues.items() if cue.search(folded)]
    signs += [f"<{label}>" for label in record if shared_terms(text, record[label], pack)]
    signs += ["<question>"] if is_question(text.rstrip("?？"), pack) else []
    signs += ["<asking>"] if pack.facts.asking.search(folded) else []
    signs += ["<others>"] if pack.facts.about_others.search(folded) else []
    names = [*linear.runs(folded), *signs, *map("".join, combinations(signs, 2))]
    names += map("".join, combinations(signs, 3))
    return linear.hashed(names)


def shared_terms(text: str, facts: list[str], pack: Pack) -> set[str]:
    """The telling words that it has in common with some facts. One Chinese character is too few."""
    shared = set(terms(plain(text))) & set(terms(plain("\n".join(facts)[:_MOST_OF_A_RECORD])))
    return {each for each in shared if len(each) > 1 and not pack.facts.common.search(each)}
