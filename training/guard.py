"""Trains the classifier behind the guard's rules, and writes its weights into each pack.

.venv/bin/python -m training.guard
"""

from typing import Any

import numpy as np

from personas.languages import packs
from personas.model.classifier import CLASSES, features, weights_file
from personas.model.guard import as_read
from training.linear import fit
from training.sentences import Sentence, fingerprint, labelled

_LOOSENESS = 1  # the inverse of the penalty on weights


def train(rows: list[Sentence], language: str) -> dict[str, Any]:
    found = [features(as_read(row.text), language) for row in rows]
    return fit(found, [CLASSES.index(row.label) for row in rows], _LOOSENESS)


if __name__ == "__main__":
    for code in packs():
        rows = labelled(code)
        weights = train(rows, code)
        np.savez_compressed(str(weights_file(code)), corpus=np.array(fingerprint(code)), **weights)
        print(f"{code}: trained on {len(rows)} rows. Measure it with benchmarks/guard.py.")
