"""Orders the hits of a search. Scores lie in bands, so one sort merges all kinds of hit.

| Band       | Hits                                      |
|------------|-------------------------------------------|
| 0.9 to 1   | near-copies, by similarity                |
| 0.7 to 0.9 | verified matches, by strength             |
| 0.2 to 0.7 | the other nearest references, by diffusion |
| 0 to 0.2   | all the rest, by similarity               |
"""

import numpy as np

from regiontag_core.learning.logistic import sigmoid
from regiontag_core.learning.neighbourhood import NEAR_COPY, VERIFIED

#: How many of the nearest references by embedding a search gathers.
RERANKED = 400

GRAPH_DEGREE = 20
DIFFUSION_STEPS = 30
#: The part of a node's value that comes from its neighbours at each step.
FLOW = 0.97
#: The part of a score that is the hit's own likeness, which keeps the closest hits first within a subject.
DIRECT_SHARE = 0.3
#: Between the best hits for things that a collection has, and for things that it has not.
GOOD_FIT = 4.0


def rank_hits(similarities: np.ndarray, strength: np.ndarray) -> np.ndarray:
    """(k,) float32 scores of references with `strength` (k,). In `similarities` the query comes first."""
    cosines = np.clip(similarities, 0, 1)
    similarity = cosines[0, 1:]
    diffused = diffuse(cosines)[1:]
    # The best hit's relevance is its similarity, so a search that finds nothing alike scores low.
    diffused *= similarity.max(initial=0) / diffused.max(initial=1e-12)
    relevance = (1 - DIRECT_SHARE) * diffused + DIRECT_SHARE * similarity**4
    # Unsure keypoint matches close part of the gap to the verified band.
    relevance += (1 - relevance) * np.minimum(strength / VERIFIED, 1) ** 3

    scores = 0.2 + 0.49 * relevance
    scores = np.where(strength >= VERIFIED, np.interp(strength, [VERIFIED, 1], [0.7, 0.89]), scores)
    # Among look-alikes, such as pages of text, only the verified one is the copy.
    copies = (similarity >= NEAR_COPY) & (strength >= min(VERIFIED, 0.9 * strength.max(initial=0)))
    return np.where(copies, np.interp(similarity, [NEAR_COPY, 1], [0.9, 1]), scores).astype(np.float32)


def tail_scores(similarity: np.ndarray) -> np.ndarray:
    """(n,) float32 scores of the references that were not gathered, from their similarities."""
    return np.interp(similarity, [-1, 1], [0, 0.19]).astype(np.float32)


def text_scores(fits: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """(n,) from 0 to 1, from pictures' fits to a text and to the general words. ½ is a good fit.

    Some pictures fit every text a little, and a text's absence shows in the words that fit better.
    """
    return sigmoid(fits.astype(np.float64) - levels / 2 - GOOD_FIT)


def diffuse(cosines: np.ndarray) -> np.ndarray:
    """Smooths likeness to node 0 over the nearest-neighbour graph of (n, n) cosines in [0, 1]; gives (n,).

    f ← (1 − α) f₀ + α W f, where f₀ is the cubed cosine to node 0, and W holds the cubed cosines of each
    node's nearest, made symmetric and scaled so that each row sums to 1.
    """
    affinity = cosines * cosines * cosines
    np.fill_diagonal(affinity, 0)
    degree = min(GRAPH_DEGREE, len(affinity))
    edges = affinity * (affinity >= np.partition(affinity, -degree, axis=1)[:, -degree, None])
    edges = edges + edges.T
    edges *= FLOW / np.maximum(edges.sum(axis=1, keepdims=True), 1e-12)
    values = affinity[0]
    source = (1 - FLOW) * values
    for _ in range(DIFFUSION_STEPS):
        values = source + edges @ values
    return values
