"""Turns a published BERT sentence encoder into CTranslate2's int8 format, without PyTorch."""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import Activation, TransformerEncoderModelSpec, TransformerEncoderSpec
from safetensors.numpy import load_file


def convert(source: Path, target: Path) -> None:
    shape = json.loads((source / "config.json").read_bytes())
    encoder = TransformerEncoderSpec(
        shape["num_hidden_layers"],
        shape["num_attention_heads"],
        pre_norm=False,
        activation=Activation.GELU,
        layernorm_embedding=True,
    )
    _Weights(load_file(source / "model.safetensors")).fill(encoder)
    spec = TransformerEncoderModelSpec(encoder)
    # The tokenizer hands over numbers, so the vocabulary only has to be of the right size.
    spec.register_vocabulary([str(number) for number in range(shape["vocab_size"])])
    spec.config.unk_token = "0"
    spec.config.layer_norm_epsilon = shape["layer_norm_eps"]
    spec.validate()
    spec.optimize(quantization="int8")
    target.mkdir()
    spec.save(str(target))
    shutil.copy(source / "tokenizer.json", target)


class _Weights:
    def __init__(self, tensors: dict[str, Any]) -> None:
        self._tensors = tensors

    def fill(self, encoder: Any) -> None:
        words, positions, segments = (
            self._tensors[f"embeddings.{name}_embeddings.weight"]
            for name in ("word", "position", "token_type")
        )
        encoder.scale_embeddings = False
        encoder.embeddings[0].weight = words
        encoder.position_encodings.encodings = positions + segments[0]  # a text is one segment
        self._norm(encoder.layernorm_embedding, "embeddings")
        for number, layer in enumerate(encoder.layer):
            self._layer(layer, f"encoder.layer.{number}")

    def _layer(self, layer: Any, name: str) -> None:
        inward, outward = layer.self_attention.linear
        self._linear(inward, *(f"{name}.attention.self.{n}" for n in ("query", "key", "value")))
        self._linear(outward, f"{name}.attention.output.dense")
        self._norm(layer.self_attention.layer_norm, f"{name}.attention.output")
        self._linear(layer.ffn.linear_0, f"{name}.intermediate.dense")
        self._linear(layer.ffn.linear_1, f"{name}.output.dense")
        self._norm(layer.ffn.layer_norm, f"{name}.output")

    def _linear(self, linear: Any, *names: str) -> None:
        linear.weight, linear.bias = (
            np.concatenate([self._tensors[f"{name}.{part}"] for name in names])
            for part in ("weight", "bias")
        )

    def _norm(self, norm: Any, name: str) -> None:
        norm.gamma = self._tensors[f"{name}.LayerNorm.weight"]
        norm.beta = self._tensors[f"{name}.LayerNorm.bias"]
