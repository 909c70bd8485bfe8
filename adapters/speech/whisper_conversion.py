"""Turns OpenAI's published Whisper weights into CTranslate2's int8 format, without PyTorch."""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import WhisperSpec
from safetensors.numpy import load_file
from tokenizers import Tokenizer


def convert(source: Path, target: Path) -> None:
    shape, generation = (
        json.loads((source / name).read_bytes())
        for name in ("config.json", "generation_config.json")
    )
    spec = WhisperSpec(
        *(
            shape[f"{side}_{size}"]
            for side in ("encoder", "decoder")
            for size in ("layers", "attention_heads")
        )
    )
    weights = _Weights(load_file(source / "model.safetensors"))
    weights.fill_encoder(spec.encoder)
    weights.fill_decoder(spec.decoder)
    spec.register_vocabulary(_vocabulary(source / "tokenizer.json", shape["vocab_size"]))
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.lang_ids = sorted(generation.get("lang_to_id", {}).values())
    spec.validate()
    spec.optimize(quantization="int8")
    target.mkdir()
    spec.save(str(target))
    shutil.copy(source / "tokenizer.json", target)


def _vocabulary(tokenizer: Path, size: int) -> list[str]:
    ids = Tokenizer.from_file(str(tokenizer)).get_vocab()
    tokens = sorted(ids, key=ids.__getitem__)
    return tokens + [f"<|{step / 50:.2f}|>" for step in range(size - len(tokens))]  # timestamps


class _Weights:
    def __init__(self, tensors: dict[str, Any]) -> None:
        self._tensors = {name.removeprefix("model."): each for name, each in tensors.items()}

    def fill_encoder(self, encoder: Any) -> None:
        self._linear(encoder.conv1, "encoder.conv1")
        self._linear(encoder.conv2, "encoder.conv2")
        self._stack(encoder, "encoder")

    def fill_decoder(self, decoder: Any) -> None:
        tokens = self._tensors["decoder.embed_tokens.weight"]
        decoder.embeddings.weight = decoder.projection.weight = tokens
        self._stack(decoder, "decoder")
        for number, layer in enumerate(decoder.layer):
            self._attention(layer.attention, f"decoder.layers.{number}.encoder_attn", "q", "kv")

    def _stack(self, stack: Any, side: str) -> None:
        stack.position_encodings.encodings = self._tensors[f"{side}.embed_positions.weight"]
        self._norm(stack.layer_norm, f"{side}.layer_norm")
        for number, layer in enumerate(stack.layer):
            name = f"{side}.layers.{number}"
            self._attention(layer.self_attention, f"{name}.self_attn", "qkv")
            self._norm(layer.ffn.layer_norm, f"{name}.final_layer_norm")
            self._linear(layer.ffn.linear_0, f"{name}.fc1")
            self._linear(layer.ffn.linear_1, f"{name}.fc2")

    def _attention(self, attention: Any, name: str, *fused: str) -> None:
        """CTranslate2 joins projections that share an input into one matrix."""
        self._norm(attention.layer_norm, f"{name}_layer_norm")
        for linear, parts in zip(attention.linear, [*fused, ["out"]], strict=True):
            self._linear(linear, *(f"{name}.{part}_proj" for part in parts))

    def _linear(self, linear: Any, *names: str) -> None:
        matrices = [self._tensors[f"{name}.weight"] for name in names]
        biases = [  # the key projection has none
            self._tensors.get(f"{name}.bias", np.zeros(len(matrix), matrix.dtype))
            for name, matrix in zip(names, matrices, strict=True)
        ]
        linear.weight, linear.bias = np.concatenate(matrices), np.concatenate(biases)

    def _norm(self, norm: Any, name: str) -> None:
        norm.gamma, norm.beta = self._tensors[f"{name}.weight"], self._tensors[f"{name}.bias"]
