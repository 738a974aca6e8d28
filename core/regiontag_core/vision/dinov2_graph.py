"""Builds DINOv2-small from its published weights."""

from pathlib import Path

import numpy as np

from regiontag_core.models.graph import Graph, Layer, ints
from regiontag_core.vision.dinov2 import TRAINED_GRID, WIDTH

HEADS, LAYERS, MIDDLE_LAYER = 6, 12, 8
PIXEL_MEAN = 255 * np.array([0.485, 0.456, 0.406], np.float32)
PIXEL_SPREAD = 255 * np.array([0.229, 0.224, 0.225], np.float32)


def build(weights: Path) -> bytes:
    """It takes `patches` (rows, columns, 14 * 14 * 3) uint8, and `row_mix` (rows, 37) and `column_mix`
    (columns, 37), which resample the trained position grid. It gives (1, 1 + rows * columns, 384) tokens
    twice: the final ones, and those after eight layers.
    """
    graph = Graph(weights, HEADS, "Gelu")
    tokens = _first_tokens(graph)
    for number in range(LAYERS):
        layer = _layer(graph, f"encoder.layer.{number}")
        if number == MIDDLE_LAYER:
            middle, _ = graph.balanced_norm(tokens, layer.attention_norm)
        tokens = graph.block(tokens, layer)
    inputs = {"patches": np.uint8, "row_mix": np.float32, "column_mix": np.float32}
    return graph.serialised(inputs, graph.norm(tokens, graph.affine("layernorm")), middle)


def _first_tokens(graph: Graph) -> str:
    patches = graph.embed_patches("embeddings.patch_embeddings.projection", PIXEL_MEAN, PIXEL_SPREAD)
    table = graph.weight("embeddings.position_embeddings")
    positions = graph.node("MatMul", "row_mix", table[0, 1:].reshape(TRAINED_GRID, -1))
    positions = graph.node("Reshape", positions, ints(-1, TRAINED_GRID, WIDTH))
    patches = graph.node("Add", patches, graph.node("MatMul", "column_mix", positions))
    patches = graph.node("Reshape", patches, ints(1, -1, WIDTH))
    return graph.node("Concat", graph.weight("embeddings.cls_token") + table[:, :1], patches, axis=1)


def _layer(graph: Graph, name: str) -> Layer:
    first, second = (graph.weight(f"{name}.layer_scale{number}.lambda1") for number in (1, 2))
    return Layer(
        attention_norm=graph.affine(f"{name}.norm1"),
        query=graph.affine(f"{name}.attention.attention.query"),
        key=graph.affine(f"{name}.attention.attention.key"),
        value=graph.affine(f"{name}.attention.attention.value"),
        output=graph.affine(f"{name}.attention.output.dense").scaled(first),
        mlp_norm=graph.affine(f"{name}.norm2"),
        widen=graph.affine(f"{name}.mlp.fc1"),
        narrow=graph.affine(f"{name}.mlp.fc2").scaled(second),
    )
