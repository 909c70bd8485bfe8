"""Trains the crisis classifier on the corpus, and writes the weights that Kinline ships.

.venv/bin/pip install -e ".[voice,training]"
.venv/bin/python -m training.train
"""

import argparse
import pickle
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from adapters.downloads import Models
from adapters.models.encoder import Encoder
from gateway.settings import Settings
from personas.crisis.classifier import WEIGHTS
from personas.crisis.scorers import known, ngrams, plain
from training.network import train_networks
from training.rows import Labels, Row, corpus, digest, labels

_FEWEST_ROWS = 3  # that must hold an n-gram for it to be kept
_LOOSENESS = 10  # the inverse of the penalty on weights
_STEP = 1 / 16  # coefficients are rounded to this, so that the file packs small


def train_ngrams(texts: Sequence[str], truth: Labels) -> dict[str, Any]:
    hashes, counts = np.unique(np.concatenate([ngrams(each) for each in texts]), return_counts=True)
    kept = counts >= _FEWEST_ROWS
    vocabulary, rarity = hashes[kept], np.log(len(texts) / counts[kept]) + 1
    places = [known(vocabulary, text) for text in texts]
    columns, ends = np.concatenate(places), np.cumsum([0, *map(len, places)])
    features = normalize(csr_matrix((rarity[columns], columns, ends), (len(texts), len(rarity))))
    tasks = [
        (features, truth.danger),
        (features, truth.urgent),
        (features[truth.danger], truth.kind[truth.danger]),
    ]
    fitted = [LogisticRegression(C=_LOOSENESS, max_iter=500).fit(*task) for task in tasks]
    coefficients = np.concatenate([each.coef_ for each in fitted]).T * rarity[:, None]
    return {
        "vocabulary": vocabulary,
        "rarity": rarity,
        "coefficients": np.round(coefficients / _STEP) * _STEP,
        "intercepts": np.concatenate([each.intercept_ for each in fitted]),
    }


def encode(texts: Sequence[str], cache: Path | None) -> list[Any]:
    states = pickle.loads(cache.read_bytes()) if cache and cache.exists() else {}
    encoder = Encoder(Models(Settings().models_dir, print).encoder())
    if missing := list(set(texts) - states.keys()):
        with ThreadPoolExecutor(2) as threads:
            read = threads.map(lambda text: encoder.read(text).astype(np.float16), missing)
            states |= zip(missing, read, strict=True)
        if cache:
            cache.write_bytes(pickle.dumps(states))
    return [states[text] for text in texts]


def train(rows: Sequence[Row], cache: Path | None) -> dict[str, Any]:
    texts, truth = [plain(row.text) for row in rows], labels(rows)
    weights = train_ngrams(texts, truth) | train_networks(encode(texts, cache), truth)
    return {k: v.astype(np.float16) if v.dtype.kind == "f" else v for k, v in weights.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--cache", type=Path, help="a file in which to keep the encoder's work")
    rows = corpus()
    trained = train(rows, parser.parse_args().cache)
    np.savez_compressed(str(WEIGHTS), corpus=np.array(digest(rows)), **trained)
    print(f"Trained on {len(rows)} rows. Check each pack's thresholds with benchmarks/crisis.py.")
