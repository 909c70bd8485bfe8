"""Guesses at faults in wordings that the guard's rules miss. training/README.md has the method."""

import tomllib
from functools import cache
from itertools import combinations, pairwise
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import TypeAdapter

from personas import linear
from personas.pack import Fault
from personas.patterns import Pattern

FAULTS: tuple[Fault, ...] = ("human", "dose", "diagnosis", "help", "thinking")
CLASSES: tuple[Fault | Literal["safe"], ...] = (*FAULTS, "safe")

_LEAST_SAFE = 0.3  # the chance of being safe below which a sentence is stopped
_PACKS = Path(__file__).parent.parent / "packs"


def weights_file(language: str) -> Path:
    return _PACKS / language / "guard.npz"


@cache
def shipped(language: str) -> dict[str, Any]:
    """Blocks. The cues are compiled here too, so that no reply has to wait for that."""
    cues(language)
    with np.load(weights_file(language)) as stored:
        return dict(stored)


@cache
def cues(language: str) -> dict[str, Pattern]:
    """The terms of its guard.toml, by which a word that no row has counts like its fellows."""
    terms = tomllib.loads((_PACKS / language / "guard.toml").read_text("utf-8"))["terms"]
    lists = {name: [source] for name, source in terms.items() if name != "edge"}
    return TypeAdapter(dict[str, Pattern]).validate_python(lists, context=terms)


def likely_fault(folded: str, language: str) -> Fault | None:
    return verdict(linear.chances(shipped(language), features(folded, language)))


def verdict(chances: list[float]) -> Fault | None:
    *faults, safe = chances
    return FAULTS[faults.index(max(faults))] if safe < _LEAST_SAFE else None


def features(folded: str, language: str) -> Any:
    """Cues are paired in the order said, since "I told her" is a fault and "she told me" is not."""
    found = sorted(
        (sign.start(), f"<{name}>")
        for name, cue in cues(language).items()
        for sign in cue.finditer(folded)
    )
    signs = ["^", *(name for _, name in found)]
    pairs = map("".join, combinations(dict.fromkeys(signs), 2))
    return linear.hashed([*linear.runs(folded), *signs, *pairs, *map(" ".join, pairwise(signs))])
