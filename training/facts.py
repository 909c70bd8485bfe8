"""Trains the classifier for key-fact questions, and writes its weights into each pack.

.venv/bin/python -m training.facts
"""

from typing import Any

import numpy as np

from personas.facts.classifier import CLASSES, features, weights_file
from personas.languages import packs
from training.linear import fit
from training.questions import Question, questions
from training.rows import digest

_LOOSENESS = 1  # the inverse of the penalty on weights


def train(rows: list[Question], language: str) -> dict[str, Any]:
    found = [features(row.text, row.record, packs()[language]) for row in rows]
    return fit(found, [CLASSES.index(row.label) for row in rows], _LOOSENESS)


if __name__ == "__main__":
    for code in packs():
        rows = questions(code)
        weights = train(rows, code)
        np.savez_compressed(str(weights_file(code)), corpus=np.array(digest(rows)), **weights)
        print(f"{code}: trained on {len(rows)} rows. Measure it with benchmarks/companion.py.")
