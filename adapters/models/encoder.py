"""Turns text into vectors that lie close together when the meanings do, in any language."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from adapters.runtime import onnx_session

_WIDTH = 384
_MOST_TOKENS = 128  # what the model was trained on
_MOST_CHARACTERS = 2000  # spares the tokenizer text that would be cut off anyway
_START, _END, _UNKNOWN = 0, 2, 3  # the model's numbers; its others are the tokenizer's plus one


class Encoder:
    """Several threads can use one at once."""

    name: str = "paraphrase-multilingual-MiniLM-L12-v2"

    def __init__(self, folder: Path) -> None:
        from sentencepiece import SentencePieceProcessor

        self._tokenizer = SentencePieceProcessor(str(folder / "sentencepiece.bpe.model"))
        self._model = onnx_session(folder / "model.onnx")

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """A row of length one for each text. Blocks, but lets other threads run."""
        vectors = np.empty((len(texts), _WIDTH), np.float32)
        for row, text in enumerate(texts):  # on a CPU, batches save nothing
            vectors[row] = self.read(text).mean(axis=0)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors

    def read(self, text: str) -> NDArray[np.float32]:
        """The model's last state for each token."""
        tokens = np.array([self._tokens(text)])
        inputs = {"tokens": tokens, "places": np.arange(tokens.size)[None]}
        states: NDArray[np.float32] = self._model.run(None, inputs)[0][0]
        return states

    def _tokens(self, text: str) -> list[int]:
        whole = text[:_MOST_CHARACTERS].encode(errors="ignore").decode()  # no lone surrogates
        pieces = self._tokenizer.encode(whole)[: _MOST_TOKENS - 2]
        return [_START, *(piece + 1 if piece else _UNKNOWN for piece in pieces), _END]
