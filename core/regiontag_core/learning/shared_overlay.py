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


def discount_overlay(
    query: np.ndarray, vectors: np.ndarray, overlaid: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The `query` (D,) and `vectors` (k, D), less what it shares with those that are `overlaid` (k,) like it.

    Their median similarity to the query, beyond that of unrelated photos, is the overlay's share f. A part
    of their mean is subtracted, such that a similarity s among them becomes about (s − f) / (1 − f).
    """
    if not (count := np.count_nonzero(overlaid)):
        return query, vectors
    nodes = np.vstack([query, vectors]).astype(np.float32)
    content, overlaid = to_unit(nodes[:, CONTENT]), np.r_[True, overlaid]
    similarity = (content * content[0]).sum(axis=1)
    typical = float(np.median(similarity[overlaid][1:]))
    share = min((typical - UNRELATED) / (1 - UNRELATED), LARGEST_SHARE * count / (count + FEW_PHOTOS))
    if share <= 0:
        return query, vectors
    mean = content[overlaid].mean(axis=0)
    mutual = (float(np.square(mean).sum()) * (count + 1) - 1) / count  # Their mean similarity to each other.
    moved = overlaid | (similarity >= NEAR_COPY)  # A copy stays one, whether its overlay was seen or not.
    nodes[moved, CONTENT] = content[moved] - (1 - math.sqrt(1 - share / max(mutual, share))) * mean
    return nodes[0], nodes[1:]
