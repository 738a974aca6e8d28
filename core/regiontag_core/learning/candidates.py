"""The tags that a neighbourhood suggests, and the evidence for each."""

from dataclasses import dataclass

import numpy as np

from regiontag_core.learning.labels import Labels, TagLists
from regiontag_core.learning.logistic import sigmoid
from regiontag_core.learning.neighbourhood import VERIFIED, Neighbourhood

MOST_CANDIDATES = 64
FEATURES = ("constant", "vote", "root", "share", "lead", "nearest", "gap", "examples")
#: A tag's odds fall by a factor of e for each such step by which a rejection is nearer than any example.
REJECTION_SPREAD = 0.02
#: At this similarity to a tag's only example, a photo is as likely to show something else.
CHANCE_SIMILARITY, CHANCE_GROWTH, CHANCE_SPREAD = 0.26, 0.04, 0.03


@dataclass(frozen=True)
class Candidates:
    """Arrays with a row for each candidate tag."""

    tags: np.ndarray
    #: (c, len(FEATURES)): the embedding's evidence.
    features: np.ndarray
    #: The probability that the tag's examples are nearer than chance brings one, and than its rejections.
    plausible: np.ndarray
    #: From 0 to 1: how surely a reference with the tag shows the photo's own object or scene.
    matched: np.ndarray
    #: From 0 to 1: how surely the photo's best keypoint match is a reference without the tag.
    outmatched: np.ndarray


def candidates(around: Neighbourhood, labels: Labels) -> Candidates:
    """The neighbours' best-voted tags. docs/methods/auto.md defines the features."""
    places, carried = labels.carried.pairs(around.rows)
    tags, first, slots = np.unique(carried, return_index=True, return_inverse=True)
    vote = np.maximum(np.bincount(slots, around.weight[places], len(tags)), 0)
    nearest = around.similarity[places[first]].astype(np.float64)
    strength = _largest(around.strength[places], slots, len(tags))
    opposed, refuted = _rejections(around, labels.rejected, tags)

    features = np.column_stack(
        [
            np.ones(len(tags)),
            vote,
            np.sqrt(vote),
            vote / (vote.sum() + 0.05),
            vote / vote.max(initial=1e-6),
            nearest,
            nearest.max(initial=-1) - nearest,
            np.log(labels.counts[tags]),
        ]
    )
    # The more examples a tag has, the nearer one of them comes to any photo.
    chance = CHANCE_SIMILARITY + CHANCE_GROWTH * np.log(np.minimum(labels.counts[tags], 100))
    familiar = sigmoid((nearest - chance) / CHANCE_SPREAD)
    unopposed = sigmoid((nearest - opposed) / REJECTION_SPREAD)
    best = max(strength.max(initial=0), refuted.max(initial=0))
    matched = np.where(strength > refuted, _sureness(strength), 0)
    # A match nearly as strong as the best is the same object too, so a tag that the best lacks stands.
    rivalry = np.where(matched == 1, _excess(strength) / max(_excess(best), 1e-9), 0)
    outmatched = _sureness(best) * (1 - rivalry)
    outmatched[(strength == best) & (strength > refuted)] = 0
    kept = np.lexsort((-nearest, -vote, -matched))[:MOST_CANDIDATES]
    return Candidates(
        tags[kept], features[kept], (familiar * unopposed)[kept], matched[kept], outmatched[kept]
    )


def _sureness(strength: np.ndarray | float) -> np.ndarray:
    """Squared, so that a match which chance could have made does not propose a tag by itself."""
    return np.minimum(np.divide(strength, VERIFIED), 1) ** 2


def _excess(strength: np.ndarray | float) -> np.ndarray:
    """Proportional to the matched points beyond chance, which a strength squeezes into [0, 1)."""
    return np.divide(strength, np.maximum(1 - strength, 1e-6))


def _rejections(around: Neighbourhood, rejected: TagLists, tags: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each of the sorted tags, the best similarity and strength of the references that reject it."""
    places, refused = rejected.pairs(around.rows)
    relevant = np.isin(refused, tags)
    places, slots = places[relevant], np.searchsorted(tags, refused[relevant])
    return _largest(around.similarity[places], slots, len(tags)), _largest(
        around.strength[places], slots, len(tags)
    )


def _largest(values: np.ndarray, slots: np.ndarray, count: int) -> np.ndarray:
    """The largest value in each of `count` slots, and at least 0."""
    largest = np.zeros(count)
    np.maximum.at(largest, slots, values.astype(np.float64))
    return largest
