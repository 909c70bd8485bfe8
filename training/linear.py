"""Fits the weights that personas/linear.py reads."""

from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression

from personas.linear import places

_FEWEST_ROWS = 2  # that must hold a feature for it to be kept


def fit(found: list[Any], truth: list[int], looseness: float) -> dict[str, Any]:
    """`found` has the hashes of each row, and `truth` the number of its class."""
    hashes, counts = np.unique(np.concatenate(found), return_counts=True)
    vocabulary = hashes[counts >= _FEWEST_ROWS]
    known = [places(vocabulary, each) for each in found]
    columns, ends = np.concatenate(known), np.cumsum([0, *map(len, known)])
    table = csr_matrix((np.ones(len(columns)), columns, ends), (len(found), len(vocabulary)))
    fitted = LogisticRegression(C=looseness, max_iter=500).fit(table, truth)
    return {
        "vocabulary": vocabulary,
        "coefficients": fitted.coef_.T.astype(np.float16),
        "intercepts": fitted.intercept_.astype(np.float16),
    }
