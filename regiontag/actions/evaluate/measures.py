"""The measures, as pure functions. All are shares from 0 to 1, and 0 where they would be 0/0."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from regiontag_core.learning.paper import TAGS

#: The second paper's weight, which favours precision.
ALPHA = 0.25
RECALL_LEVELS = np.arange(101) / 100
CALIBRATION_BINS = 10

Truths = Sequence[Collection[str]]
Rankings = Sequence[Sequence[str]]


class TagCounts(NamedTuple):
    carried: int
    proposed: int
    right: int


def share(part: float, whole: float) -> float:
    return float(part / whole) if whole else 0.0


def f_measure(precision: float, recall: float, alpha: float = 1.0) -> float:
    """(1 + α) P R / (α P + R), the second paper's eq. 19. With α = 1 it is the harmonic mean."""
    return share((1 + alpha) * precision * recall, alpha * precision + recall)


def paper_precision_recall(truths: Truths, rankings: Rankings) -> tuple[float, float]:
    """The first paper's section 3.2, where four tags are returned. Both divide by the count of true tags.

    For a photo with N true tags, precision counts the right ones among the first N returned, and recall
    those among all four.
    """
    total = correct = found = 0
    for truth, ranking in zip(truths, rankings, strict=True):
        right = [tag in truth for tag in ranking[:TAGS]]
        total, correct, found = total + len(truth), correct + sum(right[: len(truth)]), found + sum(right)
    return share(correct, total), share(found, total)


def tag_counts(truths: Truths, rankings: Rankings) -> dict[str, TagCounts]:
    """For each tag that some photo truly has."""
    carried = Counter(tag for truth in truths for tag in truth)
    proposed = Counter(tag for ranking in rankings for tag in ranking)
    right = Counter(
        tag for truth, ranking in zip(truths, rankings, strict=True) for tag in ranking if tag in truth
    )
    return {tag: TagCounts(count, proposed[tag], right[tag]) for tag, count in carried.items()}


def reliability(scores: np.ndarray, right: np.ndarray) -> np.ndarray:
    """(bins, 3): count, mean score and share right of the (n,) scores in each tenth that holds any.

    A tenth includes its upper edge.
    """
    bins = np.searchsorted(np.arange(1, CALIBRATION_BINS) / CALIBRATION_BINS, scores)
    rows = [((at := bins == each).sum(), scores[at].mean(), right[at].mean()) for each in np.unique(bins)]
    return np.array(rows, np.float64).reshape(-1, 3)


def calibration_error(scores: np.ndarray, right: np.ndarray) -> float:
    """The expected calibration error: Σ count · |mean score − share right| / n, over `reliability`."""
    counts, stated, observed = reliability(scores, right).T
    return share(counts @ np.abs(stated - observed), len(scores))


def precisions_at_hits(relevant: np.ndarray) -> np.ndarray:
    """(r,): the precision down to each of the r relevant places of a ranking's (n,) booleans."""
    ranks = np.flatnonzero(relevant) + 1
    return np.arange(1, len(ranks) + 1) / ranks


def average_precision(relevant: np.ndarray) -> float:
    return share(precisions_at_hits(relevant).sum(), relevant.sum())


def interpolated_precision(relevant: np.ndarray) -> np.ndarray:
    """(101,): for each of `RECALL_LEVELS`, the best precision at that recall or more.

    The ranking's (n,) booleans have at least one relevant place.
    """
    precisions = precisions_at_hits(relevant)
    recalls = np.arange(1, len(precisions) + 1) / len(precisions)
    return np.maximum.accumulate(precisions[::-1])[::-1][np.searchsorted(recalls, RECALL_LEVELS)]


def curve_area(precisions: np.ndarray) -> float:
    """The area under (101,) precisions at `RECALL_LEVELS`, by trapezoids."""
    return float(np.trapezoid(precisions, RECALL_LEVELS))
