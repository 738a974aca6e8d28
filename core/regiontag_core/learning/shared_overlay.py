"""Takes out the likeness that an overlay gives to all the photos that carry it."""

import numpy as np

from regiontag_core.learning.neighbourhood import NEAR_COPY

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


def discount_overlay(similarities: np.ndarray, overlaid: np.ndarray, share: float) -> np.ndarray:
    """The (1 + k, 1 + k) similarities of a query and references, less the overlay of those `overlaid` (k,).

    A similarity s among those becomes (s − share) / (1 − share).
    """
    if not share or not overlaid.any():
        return similarities
    # A copy stays one, whether its overlay was seen or not.
    moved = np.r_[True, overlaid] | (similarities[0] >= NEAR_COPY)
    return np.where(np.outer(moved, moved), (similarities - share) / (1 - share), similarities)
