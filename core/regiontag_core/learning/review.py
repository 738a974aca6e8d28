"""Picks the batch of photos whose review would teach most."""

import numpy as np

#: The most photos to choose among, since the work grows with the square. Pass a seeded sample of more.
REVIEW_POOL = 2000


def choose_for_review(
    values: np.ndarray, nearest: np.ndarray, similarities: np.ndarray, count: int
) -> list[int]:
    """The places of up to `count` of n unreviewed photos, the most useful first.

    `values` (n,) are their teaching values, `nearest` (n,) their similarities to their nearest references,
    and `similarities` (n, n) those among them. Each pick j has the largest
    Σᵢ valueᵢ max(similarityᵢⱼ − nearestᵢ, 0) and then counts as a reference. So it stands for many doubtful
    photos, and its look-alikes are not offered with it.
    """
    approach = np.maximum(similarities - nearest.astype(np.float32), 0)
    gains = approach @ values
    chosen = []
    for _ in range(min(count, len(values))):
        pick = int(gains.argmax())
        chosen.append(pick)
        helped = np.flatnonzero(approach[pick])
        used = np.minimum(approach[:, helped], approach[pick, helped])
        approach[:, helped] -= used
        gains -= used @ values[helped]
        gains[pick] = -np.inf
    return chosen
