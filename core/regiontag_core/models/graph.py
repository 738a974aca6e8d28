"""Builds a transformer as an ONNX graph whose matrix products are of bytes.

Weights have a scale for each column, and activations one for each token. A few tokens are far larger than
the rest, so one scale for them all would round the rest away.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open
from scipy.linalg import hadamard

# AVX2 adds two byte products in 16 bits. 2 * 255 * 64 still fits, so no CPU saturates.
WEIGHT_LIMIT = 64
RUNTIME = "com.microsoft"
#: The byte that stands for 0 after a GELU, which is never below -0.17.
_GELU_ZERO, _GELU_DIP = 12, 0.17
#: A rotation of 64 channels in which each takes an equal part of all.
_TURN = hadamard(64) / 8


class Affine(NamedTuple):
    """x @ matrix + bias, or for a norm x * matrix + bias."""

    matrix: np.ndarray
    bias: np.ndarray

    def scaled(self, factors: np.ndarray) -> "Affine":
        return Affine(self.matrix * factors, self.bias * factors)


class Layer(NamedTuple):
    attention_norm: Affine
    query: Affine
    key: Affine
    value: Affine
    output: Affine
    mlp_norm: Affine
    widen: Affine
    narrow: Affine


def quantise_columns(matrix: np.ndarray, limit: int = WEIGHT_LIMIT) -> tuple[np.ndarray, np.ndarray]:
    """(k, n) floats as (k, n) int8 within ±limit and (n,) scales: matrix ≈ integers * scales."""
    scales = np.maximum(np.abs(matrix).max(axis=0), 1e-12) / limit
    return np.rint(matrix / scales).astype(np.int8), scales


def ints(*values: int) -> np.ndarray:
    return np.array(values, np.int64)


class Graph:
    """Tokens are (1, n, width). Results are known by their names, and arrays become constants."""

    def __init__(self, weights: Path, heads: int, gelu: str) -> None:
        """`gelu` is the operator: Gelu, or FastGelu for the tanh form."""
        self.weight = safe_open(weights, "numpy").get_tensor
        self._heads, self._gelu = heads, gelu
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def affine(self, name: str) -> Affine:
        return Affine(self.weight(f"{name}.weight").T, self.weight(f"{name}.bias"))

    def nodes(self, count: int, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> list[str]:
        """Adds an operator with so many results."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        results = [f"{operator}{len(self._nodes)}.{place}" for place in range(count)]
        self._nodes.append(helper.make_node(operator, names, results, name=results[0], **attributes))
        return results

    def node(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        return self.nodes(1, operator, *inputs, **attributes)[0]

    def exact_linear(self, tokens: str, affine: Affine) -> str:
        return self.node("Add", self.node("MatMul", tokens, affine.matrix), affine.bias)

    def linear(self, tokens: str, affine: Affine, *, after_gelu: bool = False) -> str:
        zero = _GELU_ZERO if after_gelu else 128
        # The step of the bytes is never so small that a GELU's dip is cut off.
        least = _GELU_DIP * (255 - zero) / zero if after_gelu else 1e-9
        largest = self.node("ReduceMax", tokens if after_gelu else self.node("Abs", tokens), ints(2))
        steps = self.node("Div", self.node("Max", largest, np.array(least)), np.array(255.0 - zero))
        flat, zero_byte = self.node("Reshape", steps, ints(-1)), np.array(zero, np.uint8)
        rounded = self.node(
            "QuantizeLinear", tokens, flat, self.node("Expand", zero_byte, self.node("Shape", flat))
        )
        integers, scales = quantise_columns(affine.matrix)
        product = self.node(
            "MatMulIntegerToFloat", rounded, integers, np.array(1.0), scales, zero_byte, domain=RUNTIME
        )
        return self.node("Add", self.node("Mul", product, steps), affine.bias)

    def norm(self, tokens: str, norm: Affine) -> str:
        return self.node("LayerNormalization", tokens, *norm, epsilon=1e-6)

    def balanced_norm(self, tokens: str, norm: Affine) -> tuple[str, np.ndarray]:
        """A norm with no shift and the root of its gains, and that root.

        The gains are uneven. Tokens and weights are both rounded to bytes, so each takes half of that.
        """
        root = np.sqrt(np.maximum(np.abs(norm.matrix), 1e-3))
        return self.norm(tokens, Affine(norm.matrix / root, np.zeros_like(root))), root

    def normed_linear(self, tokens: str, norm: Affine, affine: Affine) -> str:
        """A few channels dwarf the rest. Tokens and weights are turned alike, which spreads those out."""
        (normed, root), width = self.balanced_norm(tokens, norm), len(norm.bias)
        turned = self.node("MatMul", self.node("Reshape", normed, ints(-1, len(_TURN))), _TURN)
        blocks = (affine.matrix * root[:, None]).reshape(-1, len(_TURN), len(affine.bias))
        shift = (norm.bias[:, None] * affine.matrix).sum(axis=0)
        return self.linear(
            self.node("Reshape", turned, ints(1, -1, width)),
            Affine((_TURN.T @ blocks).reshape(width, -1), affine.bias + shift),
        )

    def attend(self, tokens: str, layer: Layer, bias: str = "") -> tuple[str, str]:
        """The tokens after the attention, and its keys. `bias` (1, 1, n, n) is added to its logits."""
        parts = zip(layer.query, layer.key, layer.value, strict=True)
        joined = Affine(*(np.concatenate(each, axis=-1) for each in parts))
        projected = self.normed_linear(tokens, layer.attention_norm, joined)
        query, key, value = self.nodes(3, "Split", projected, axis=2, num_outputs=3)
        mixed = self.node(
            "MultiHeadAttention", query, key, value, "", "", bias, num_heads=self._heads, domain=RUNTIME
        )
        return self.node("Add", tokens, self.linear(mixed, layer.output)), key

    def mlp(self, tokens: str, norm: Affine, widen: Affine, narrow: Affine) -> str:
        hidden = self.node(self._gelu, self.normed_linear(tokens, norm, widen), domain=RUNTIME)
        return self.node("Add", tokens, self.linear(hidden, narrow, after_gelu=True))

    def block(self, tokens: str, layer: Layer) -> str:
        return self.mlp(self.attend(tokens, layer)[0], layer.mlp_norm, layer.widen, layer.narrow)

    def embed_patches(self, name: str, mean: np.ndarray, spread: np.ndarray) -> str:
        """Of the input `patches`, in bytes. The pixels' `mean` and `spread` (3,) go into the weights."""
        kernel = self.weight(f"{name}.weight").transpose(2, 3, 1, 0) / spread[:, None]
        bias = self.weight(f"{name}.bias") - (kernel * mean[:, None]).sum(axis=(0, 1, 2))
        pixels = self.node("Cast", "patches", to=TensorProto.FLOAT)
        return self.exact_linear(pixels, Affine(kernel.reshape(-1, len(bias)), bias))

    def serialised(self, inputs: Mapping[str, type], *outputs: str) -> bytes:
        """`inputs` gives each one's NumPy type."""
        tensor = helper.make_tensor_value_info
        taken = [
            tensor(name, helper.np_dtype_to_tensor_dtype(np.dtype(kind)), None)
            for name, kind in inputs.items()
        ]
        given = [tensor(name, TensorProto.FLOAT, None) for name in outputs]
        return helper.make_model(
            helper.make_graph(self._nodes, "transformer", taken, given, self._constants),
            opset_imports=[helper.make_opsetid("", 18), helper.make_opsetid(RUNTIME, 1)],
            ir_version=9,
        ).SerializeToString()

    def _constant(self, value: np.ndarray) -> str:
        name = f"constant{len(self._constants)}"
        stored = value.astype(np.float32) if value.dtype.kind == "f" else value
        self._constants.append(numpy_helper.from_array(stored, name))
        return name
