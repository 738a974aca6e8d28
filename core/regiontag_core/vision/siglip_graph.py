"""Builds SigLIP 2's two towers from its published weights."""

from pathlib import Path

import numpy as np
from safetensors import safe_open

from regiontag_core.models.graph import Affine, Graph, Layer, ints, quantise_columns
from regiontag_core.vision.siglip import PATCH, SIDE, TOKEN_ROW, WIDTH

HEADS, LAYERS = 12, 12
#: So many pairs of the picture's tokens become one in each layer (Bolya et al. 2023). For the same time,
#: merging late stays nearer to the published model than merging evenly.
MERGED = (0, 0, 0, 0, 0, 16, 16, 16, 16, 16, 8, 8)
_HALF_RANGE = np.full(3, 127.5, np.float32)
_LAYER_PARTS = (
    *("layer_norm1", "self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj", "self_attn.out_proj"),
    *("layer_norm2", "mlp.fc1", "mlp.fc2"),
)
_TOKENS_AT_ONCE = 8000


def build_picture_tower(weights: Path) -> bytes:
    """It takes `patches` (1, 196, 16 * 16 * 3) uint8, and gives the (1, 1, 768) embedding."""
    graph, count = Graph(weights, HEADS, "FastGelu"), (SIDE // PATCH) ** 2
    tokens = graph.embed_patches("vision_model.embeddings.patch_embedding", _HALF_RANGE, _HALF_RANGE)
    tokens = graph.node("Add", tokens, graph.weight("vision_model.embeddings.position_embedding.weight"))
    # How many patches each token stands for. It draws the attention of that many.
    sizes = graph.node("Identity", np.ones((count, 1)))
    for number, merged in enumerate(MERGED):
        layer = _layer(graph, f"vision_model.encoder.layers.{number}")
        bias = ""
        if any(MERGED[:number]):
            bias = graph.node("Expand", _log_sizes(graph, sizes), ints(1, 1, count, count))
        tokens, keys = graph.attend(tokens, layer, bias)
        if merged:
            tokens, sizes = _merge(graph, tokens, sizes, keys, count, merged)
        tokens, count = graph.mlp(tokens, layer.mlp_norm, layer.widen, layer.narrow), count - merged
    tokens = graph.norm(tokens, graph.affine("vision_model.post_layernorm"))
    return graph.serialised({"patches": np.uint8}, _pool(graph, tokens, sizes))


def build_text_tower(weights: Path) -> bytes:
    """It takes the `tokens` (1, 64, 768) from the table, and gives the (1, 1, 768) embedding."""
    graph = Graph(weights, HEADS, "FastGelu")
    tokens = graph.node("Add", "tokens", graph.weight("text_model.embeddings.position_embedding.weight"))
    *earlier, last = (f"text_model.encoder.layers.{number}" for number in range(LAYERS))
    for name in earlier:
        tokens = graph.block(tokens, _layer(graph, name))
    layer = _layer(graph, last)
    token = graph.node("Gather", graph.attend(tokens, layer)[0], ints(-1), axis=1)  # Only this one is read.
    token = graph.mlp(token, layer.mlp_norm, layer.widen, layer.narrow)
    token = graph.norm(token, graph.affine("text_model.final_layer_norm"))
    return graph.serialised(
        {"tokens": np.float32}, graph.exact_linear(token, graph.affine("text_model.head"))
    )


def build_token_table(weights: Path) -> memoryview:
    """A `TOKEN_ROW` for each token. It is mapped, so that a text reads only its own rows."""
    published = safe_open(weights, "numpy").get_slice("text_model.embeddings.token_embedding.weight")
    table = np.empty(published.get_shape()[0], TOKEN_ROW)
    for start in range(0, len(table), _TOKENS_AT_ONCE):
        rows = slice(start, start + _TOKENS_AT_ONCE)
        integers, table["scale"][rows] = quantise_columns(published[rows].T, 127)
        table["vector"][rows] = integers.T
    return table.view(np.uint8).data


def build_tokenizer(published: Path) -> bytes:
    return published.read_bytes()


def _layer(graph: Graph, name: str) -> Layer:
    return Layer(*(graph.affine(f"{name}.{part}") for part in _LAYER_PARTS))


def _log_sizes(graph: Graph, sizes: str) -> str:
    return graph.node("Reshape", graph.node("Log", sizes), ints(1, -1))


def _merge(graph: Graph, tokens: str, sizes: str, keys: str, count: int, merged: int) -> tuple[str, str]:
    """Averages the even tokens whose keys are most like an odd one's into that one. `sizes` is (count, 1)."""

    def halves(rows: str) -> tuple[str, str]:
        even, odd = (graph.node("Gather", rows, np.arange(first, count, 2)) for first in (0, 1))
        return even, odd

    even_keys, odd_keys = halves(graph.node("LpNormalization", graph.node("Squeeze", keys)))
    likeness = graph.node("Gemm", even_keys, odd_keys, transB=1)
    _, order = graph.nodes(
        2, "TopK", graph.node("ReduceMax", likeness, ints(1), keepdims=0), ints(count // 2)
    )
    going, staying = graph.nodes(2, "Split", order, ints(merged, count // 2 - merged))
    partners = graph.node("ArgMax", graph.node("Gather", likeness, going), axis=1)

    def summed(rows: str) -> str:
        even, odd = halves(rows)
        odd = graph.node("ScatterND", odd, partners, graph.node("Gather", even, going), reduction="add")
        return graph.node("Concat", graph.node("Gather", even, staying), odd, axis=0)

    totals, sizes = summed(graph.node("Mul", graph.node("Squeeze", tokens), sizes)), summed(sizes)
    return graph.node("Unsqueeze", graph.node("Div", totals, sizes), ints(0)), sizes


def _pool(graph: Graph, tokens: str, sizes: str) -> str:
    """One learnt query attends to the tokens. It is constant, so no token needs its own key or value."""
    head, depth = "vision_model.head", WIDTH // HEADS
    to_query, to_key, to_value = graph.weight(f"{head}.attention.in_proj_weight").reshape(3, HEADS, depth, -1)
    query_bias, _, value_bias = graph.weight(f"{head}.attention.in_proj_bias").reshape(3, HEADS, depth)
    query = (to_query * graph.weight(f"{head}.probe")).sum(axis=2) + query_bias
    asked = (query[:, :, None] * to_key).sum(axis=1) / depth**0.5
    tokens = graph.node("Squeeze", tokens)
    shares = graph.node("Softmax", graph.node("Gemm", asked, tokens, _log_sizes(graph, sizes), transB=1))
    mixed = graph.node("Unsqueeze", graph.node("MatMul", shares, tokens), ints(1))
    values = graph.exact_linear(mixed, Affine(to_value.swapaxes(1, 2), value_bias[:, None]))
    token = graph.exact_linear(
        graph.node("Reshape", values, ints(1, 1, WIDTH)), graph.affine(f"{head}.attention.out_proj")
    )
    return graph.mlp(token, *(graph.affine(f"{head}.{part}") for part in ("layernorm", "mlp.fc1", "mlp.fc2")))
