"""Screening by a classifier, for what rules cannot list. training/README.md says how it is made."""

from collections.abc import Mapping
from functools import cache
from heapq import nlargest
from importlib.resources import files
from typing import Any, Protocol

import numpy as np

from memory.text import HAN, count_words
from personas.crisis.kinds import Kind
from personas.crisis.rules import lone_complaint
from personas.crisis.scorers import DANGER, KINDS, URGENT, Floats, by_ngrams, by_states, plain
from personas.crisis.screening import Grade, Screening
from personas.crisis.stretches import stretches
from personas.languages import DEFAULT_LANGUAGE, language_of, packs
from personas.pack import Thresholds
from personas.persona import USUAL_CAUTION

WEIGHTS = files("personas.crisis") / "classifier.npz"

_MARGIN, _MARGIN_IN_CHINESE = 80, 32  # a window is four margins long at most
_MOST_ENCODED = 3  # windows: those that the n-grams find the most alarming
_ENCODERS_SHARE = 0.6
_FEWEST_WORDS_TO_PAGE = 3  # it is too sure of itself about fewer
_CAUTION_RANGE = 3  # in log-odds, from a caution of 0 to one of 1


class Reader(Protocol):
    name: str

    def read(self, text: str) -> Floats:
        """A row for each token."""
        ...


def classify(text: str, ruled: Screening, caution: float, reader: Reader | None) -> Screening:
    """`ruled` is what the rules found. Where they are concerned too, it takes less to page."""
    limits = packs()[language_of(text[:1000], DEFAULT_LANGUAGE)].crisis.thresholds
    found = judge(score(text, reader), limits["encoder" if reader else "ngrams"], ruled, caution)
    if found and (kind := lone_complaint(text)):
        # With no other words to go on, any other kind is a misreading: 想吐 looks like 想死.
        found = Screening({kind: max(found.grades.values())})
    if count_words(text[:1000]) < _FEWEST_WORDS_TO_PAGE:
        return Screening(dict.fromkeys(found.kinds, Grade.GUESS))
    return found


def judge(scores: Floats, limits: Thresholds, ruled: Screening, caution: float) -> Screening:
    kind = list(Kind)[int(scores[KINDS].argmax())]
    if scores[URGENT] >= (limits.confirm if ruled.grade(kind) else limits.page):
        return Screening({kind: Grade.SYMPTOM})
    if scores[DANGER] >= limits.ask - _CAUTION_RANGE * (caution - USUAL_CAUTION):
        return Screening({kind: Grade.GUESS})
    return Screening()


def score(text: str, reader: Reader | None) -> Floats:
    """Of the most alarming part."""
    held, words = shipped(), plain(text)
    margin = _MARGIN_IN_CHINESE if HAN.search(words) else _MARGIN
    windows = [window for window, _, _ in stretches(words, 2 * margin, margin)] or [""]
    scored = ((by_ngrams(held, window), window) for window in windows)
    worst = nlargest(_MOST_ENCODED, scored, key=lambda each: each[0][DANGER])
    if reader is None:
        return worst[0][0]
    blended = (blend(first, _by_encoder(held, reader.read(window))) for first, window in worst)
    return max(blended, key=lambda scores: scores[DANGER])


def blend(by_words: Floats, by_encoder: Floats) -> Floats:
    return by_words + _ENCODERS_SHARE * (by_encoder - by_words)


@cache
def shipped() -> dict[str, Any]:
    with WEIGHTS.open("rb") as file, np.load(file) as stored:
        return {k: v.astype(np.float32) if v.dtype == np.float16 else v for k, v in stored.items()}


def _by_encoder(weights: Mapping[str, Any], states: Floats) -> Floats:
    """The weights hold several networks, one behind another, whose scores are averaged."""
    scores: Floats = by_states(weights, states, np.ones((len(states), 1), np.float32)).mean(axis=0)
    return scores
