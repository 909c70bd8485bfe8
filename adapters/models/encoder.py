"""Turns text into vectors that lie close together when the meanings do, in any language."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

_WIDTH = 384
_MOST_TOKENS = 128  # what the model was trained on
_MOST_CHARACTERS = 2000  # spares the tokenizer text that would be cut off anyway


class Encoder:
    name: str = "paraphrase-multilingual-MiniLM-L12-v2"

    def __init__(self, folder: Path) -> None:
        import ctranslate2
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MOST_TOKENS)
        # Two workers share the weights, so a query does not queue behind a batch.
        self._model = ctranslate2.Encoder(
            str(folder), compute_type="int8", inter_threads=2, intra_threads=1
        )

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """A row of length one for each text. Blocks, but lets other threads run."""
        vectors = np.empty((len(texts), _WIDTH), np.float32)
        # On a CPU, batches save nothing, and padding them costs memory.
        for row, text in enumerate(texts):
            whole = text[:_MOST_CHARACTERS].encode(errors="ignore").decode()  # no lone surrogates
            tokens = self._tokenizer.encode(whole).ids
            states = self._model.forward_batch([tokens]).last_hidden_state
            vectors[row] = np.asarray(states)[0].mean(axis=0)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors
