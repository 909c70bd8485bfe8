"""Trains the classifier of who has picked up, and writes its weights into each pack.

.venv/bin/python -m training.pickups
"""

from random import Random
from typing import Any

import numpy as np

from personas.languages import packs
from personas.pickups import CLASSES, features, weights_file
from training.linear import fit
from training.replies import fingerprint, talk, varied, written
from training.sentences import Sentence

_LOOSENESS = 2  # the inverse of the penalty on weights
_MOST_FEATURES = 13_000  # which keeps the file under 300 kB


def train(rows: list[Sentence], language: str) -> dict[str, Any]:
    """Fits twice, the second time with only the features that weighed most."""
    dice, signs = Random(0), packs()[language].programme.pickups
    examples = [each for row in rows for each in varied(row, language, dice)]
    found = [features(each.text, signs) for each in examples]
    truth = [CLASSES.index(each.label) for each in examples]
    first = fit(found, truth, _LOOSENESS)
    heaviest = np.argsort(-np.abs(first["coefficients"]).max(axis=1))[:_MOST_FEATURES]
    kept = set(first["vocabulary"][heaviest].tolist())
    return fit([each[[n in kept for n in each.tolist()]] for each in found], truth, _LOOSENESS)


if __name__ == "__main__":
    for code in packs():
        rows = written(code) * 2 + talk(code)  # each copy is varied differently
        weights = train(rows, code)
        np.savez_compressed(str(weights_file(code)), corpus=np.array(fingerprint(code)), **weights)
        print(f"{code}: trained. Measure it with benchmarks/pickups.py.")
