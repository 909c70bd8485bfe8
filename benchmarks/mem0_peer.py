"""mem0ai's side of search.py: conversations in, and the turns found for each question out.

It runs in an environment of its own, with no language model, on local Qdrant and all-MiniLM-L6-v2:

    pip install mem0ai==2.2.1 onnxruntime 'tokenizers<1' huggingface_hub
"""

import json
import os
import sys
from contextlib import redirect_stdout
from functools import cache
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import numpy as np

REPOSITORY = "Xenova/all-MiniLM-L6-v2"


class MiniLM:
    def __init__(self) -> None:
        import onnxruntime
        from huggingface_hub import hf_hub_download
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(256)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # as ours has
        self._model = onnxruntime.InferenceSession(
            hf_hub_download(REPOSITORY, "onnx/model.onnx"), options
        )
        self._stored = cache(
            self._encode
        )  # repeated turns only slow the loading, which is not timed

    def embed(self, text: str, memory_action: str | None = None) -> list[float]:
        return self._encode(text) if memory_action == "search" else self._stored(text)

    def _encode(self, text: str) -> list[float]:
        ids = np.array([self._tokenizer.encode(text).ids])
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        vector = self._model.run(None, inputs)[0][0].mean(axis=0)
        return list(map(float, vector / np.linalg.norm(vector)))


def answers(
    talk: dict[str, Any], top: int, encoder: MiniLM, folder: str
) -> list[tuple[list[str], float]]:
    from mem0 import Memory

    unused = {"provider": "openai", "config": {"api_key": "unused"}}  # built, but never called
    store = {"provider": "qdrant", "config": {"path": folder, "embedding_model_dims": 384}}
    config = {
        "llm": unused,
        "embedder": unused,
        "vector_store": store,
        "history_db_path": ":memory:",
    }
    memory = Memory.from_config(config)
    memory.embedding_model = encoder
    for turn in talk["turns"]:
        text = f"{turn['speaker']}: {turn['text']}"
        memory.add(text, user_id="caller", metadata={"turn": turn["id"]}, infer=False)
    found = []
    for question in talk["questions"]:
        began = perf_counter()
        results = memory.search(question["q"], top_k=top, filters={"user_id": "caller"})["results"]
        found.append(
            ([each["metadata"]["turn"] for each in results], (perf_counter() - began) * 1000)
        )
    memory.vector_store.client.close()
    return found


if __name__ == "__main__":
    with TemporaryDirectory() as work, redirect_stdout(sys.stderr):
        os.environ |= {"MEM0_TELEMETRY": "False", "MEM0_DIR": work, "ORT_DISABLE_TELEMETRY": "1"}
        model, talks = MiniLM(), json.load(sys.stdin)
        every = [
            answers(talk, int(sys.argv[1]), model, f"{work}/{n}") for n, talk in enumerate(talks)
        ]
    json.dump(every, sys.stdout)
