"""Turns a published BERT sentence encoder into an int8 ONNX graph, without PyTorch."""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

_FUSED = "com.microsoft"  # onnxruntime's own operators
# Full-range weights overflow the 16-bit sums that processors without VNNI use.
_WEIGHT_RANGE, _TABLE_RANGE = 63, 127


def convert(source: Path, target: Path) -> None:
    shape = json.loads((source / "config.json").read_bytes())
    graph = _Graph(safe_open(source / "model.safetensors", "numpy"), shape)
    states = graph.embedded("tokens", "places")
    for number in range(shape["num_hidden_layers"]):
        states = graph.layer(states, f"encoder.layer.{number}")
    target.mkdir()
    onnx.save(graph.model(["tokens", "places"], states), target / "model.onnx")
    shutil.copy(source / "sentencepiece.bpe.model", target)


class _Graph:
    """Each method adds nodes, and returns the name of what they give."""

    def __init__(self, weights: Any, shape: dict[str, Any]) -> None:
        self._weight, self._shape = weights.get_tensor, shape
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def embedded(self, tokens: str, places: str) -> str:
        words, positions, segments = (
            self._weight(f"embeddings.{name}_embeddings.weight")
            for name in ("word", "position", "token_type")
        )
        table, scales = _quantised(words, _TABLE_RANGE)
        rows = self._node("Cast", self._node("Gather", table, tokens), to=TensorProto.FLOAT)
        scaled = self._node("Mul", rows, self._node("Gather", scales, tokens))
        placed = self._node("Gather", positions + segments[0], places)  # a text is one segment
        return self._added(scaled, placed, "embeddings")

    def layer(self, states: str, name: str) -> str:
        asked = (
            self._dense(states, f"{name}.attention.self.{n}") for n in ("query", "key", "value")
        )
        heads = self._shape["num_attention_heads"]
        mixed = self._node("MultiHeadAttention", *asked, domain=_FUSED, num_heads=heads)
        attended = self._dense(mixed, f"{name}.attention.output.dense")
        states = self._added(attended, states, f"{name}.attention.output")
        wide = self._node("Gelu", self._dense(states, f"{name}.intermediate.dense"), domain=_FUSED)
        return self._added(self._dense(wide, f"{name}.output.dense"), states, f"{name}.output")

    def model(self, inputs: list[str], output: str) -> onnx.ModelProto:
        graph = helper.make_graph(
            self._nodes,
            "encoder",
            [helper.make_tensor_value_info(each, TensorProto.INT64, [1, "n"]) for each in inputs],
            [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)],
            self._constants,
        )
        operators = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
        return helper.make_model(graph, opset_imports=operators, ir_version=9)

    def _dense(self, states: str, name: str) -> str:
        matrix, scales = _quantised(self._weight(f"{name}.weight"), _WEIGHT_RANGE)
        inputs = states, matrix.T, scales[:, 0], "", self._weight(f"{name}.bias")
        return self._node("DynamicQuantizeMatMul", *inputs, domain=_FUSED)

    def _added(self, one: str, other: str, name: str) -> str:
        norm = (self._weight(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
        epsilon = self._shape["layer_norm_eps"]
        return self._node(
            "LayerNormalization", self._node("Add", one, other), *norm, epsilon=epsilon
        )

    def _node(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"value{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, array: Any) -> str:
        self._constants.append(numpy_helper.from_array(array, f"weight{len(self._constants)}"))
        return self._constants[-1].name


def _quantised(matrix: Any, largest: int) -> tuple[Any, Any]:
    """As bytes, with a scale for each row."""
    scales = np.maximum(np.abs(matrix).max(axis=1, keepdims=True), 1e-8) / largest
    return np.round(matrix / scales).astype(np.int8), scales
