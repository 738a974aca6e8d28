"""A picture's row in an embedding index: its content, colours and outlook. Only directions matter."""

import numpy as np

CONTENT = slice(0, 768)
#: Square roots of a hue, saturation and value histogram, so their cosine is the Bhattacharyya coefficient.
COLOUR = slice(768, 960)
COLOUR_BINS = (12, 4, 4)
#: A second view of the picture. DINOv2's is its light and texture; SigLIP's, the words that fit it.
OUTLOOK = slice(960, None)


def to_unit(vectors: np.ndarray) -> np.ndarray:
    """(..., D) as float32 of length 1. A zero vector stays zero."""
    floats = vectors.astype(np.float32)
    return floats / np.maximum(np.sqrt(np.square(floats).sum(axis=-1, keepdims=True)), 1e-12)


def to_bytes(vectors: np.ndarray) -> np.ndarray:
    """(..., D) as int8, each scaled so that its largest entry is ±127."""
    largest = np.maximum(np.abs(vectors).max(axis=-1, keepdims=True), 1e-12)
    return np.rint(vectors * (127 / largest)).astype(np.int8)


def cosines(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(m, n) float32, of int8 (m, D) and (n, D).

    For D up to 1,040 the products are whole numbers that float32 holds, so no bit depends on their order.
    """
    left, right = first.astype(np.float32), second.astype(np.float32)
    lengths = (np.maximum(np.sqrt(np.einsum("ij,ij->i", each, each)), 1) for each in (left, right))
    return left @ right.T / np.outer(*lengths)


def likeness(cosine: np.ndarray, floor: float) -> np.ndarray:
    """The scale on which every model's unrelated photos are near 0.1. `floor` is the cosine that gives 0."""
    return (cosine - floor) / (1 - floor)
