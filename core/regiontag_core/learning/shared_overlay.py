"""Takes out of embeddings the likeness that an overlay gives to all the photos that carry it."""

import math

import numpy as np

from regiontag_core.learning.neighbourhood import NEAR_COPY
from regiontag_core.vision.embedding_vectors import CONTENT, to_unit

#: The usual similarity of photos that have nothing to do with each other.
UNRELATED = 0.09
#: The most of an embedding that an overlay makes up, as a wide frame does. The rest is a common subject.
LARGEST_SHARE = 0.2
#: With this many other photos only half of that is taken out: a few may well be alike in themselves.
FEW_PHOTOS = 2


def overlay_share(similarities: np.ndarray) -> float:
    """The part of a photo's embedding that is its overlay, from its (n,) similarities to all that have it."""
    if not (count := len(similarities)):
        return 0.0
    beyond_chance = (float(np.median(similarities)) - UNRELATED) / (1 - UNRELATED)
    return min(max(beyond_chance, 0), LARGEST_SHARE * count / (count + FEW_PHOTOS))


def discount_overlay(
    query: np.ndarray, vectors: np.ndarray, overlaid: np.ndarray, share: float
) -> tuple[np.ndarray, np.ndarray]:
    """The `query` (D,) and `vectors` (k, D), without the overlay that it and those `overlaid` (k,) have.

    A part of their mean is subtracted, so that a similarity s among them becomes (s − share) / (1 − share).
    """
    if not share or not (count := np.count_nonzero(overlaid)):
        return query, vectors
    nodes = np.vstack([query, vectors]).astype(np.float32)
    content, overlaid = to_unit(nodes[:, CONTENT]), np.r_[True, overlaid]
    similarity = (content * content[0]).sum(axis=1)
    mean = content[overlaid].mean(axis=0)
    mutual = (float(np.square(mean).sum()) * (count + 1) - 1) / count  # Their mean similarity to each other.
    moved = overlaid | (similarity >= NEAR_COPY)  # A copy stays one, whether its overlay was seen or not.
    nodes[moved, CONTENT] = content[moved] - (1 - math.sqrt(1 - share / max(mutual, share))) * mean
    return nodes[0], nodes[1:]
