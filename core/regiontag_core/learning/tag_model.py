"""Turns a neighbourhood into tags with probabilities, by weights fitted to the user's own tagged photos."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from regiontag_core.arrays import Arrays
from regiontag_core.learning.candidates import Candidates, candidates
from regiontag_core.learning.labels import Labels
from regiontag_core.learning.logistic import fit_logistic, sigmoid
from regiontag_core.learning.neighbourhood import NEAR_COPY, Neighbourhood

MOST_SUPPORTERS = 4

#: The weights of `FEATURES` before any photo is seen, and how firmly they are held.
PRIOR = np.array([-5.71, -1.77, 8.20, 7.39, 0.89, 0.97, -2.23, -0.14])
PRIOR_FIRMNESS = np.array([2.0, 1.0, 1.0, 1.0, 4.0, 2.0, 1.0, 50.0])
#: A tag has its own weights for the first features, held this firmly to those of the collection.
TAG_FIRMNESS = np.array([10.0, 1.0])

#: A verified match passes a tag on this often, and leaves this part of other tags' probabilities.
PRIOR_FOLLOWS, PRIOR_SURVIVES = 0.96, 0.5
#: Those two priors count as this many photos.
GEOMETRY_FIRMNESS = 2.0
#: People leave tags out, so against a match a missing tag counts for less than one photo.
MISSING_WEIGHT, REJECTED_WEIGHT = 0.5, 3.0


@dataclass(frozen=True)
class TagScore:
    tag: str
    score: float
    cue: str
    #: Rows of the references that speak most for the tag.
    supporters: list[int]


def fit_tag_model(held_out: Sequence[tuple[int, Neighbourhood]], labels: Labels) -> Arrays:
    """Fits to references, each given by its row and its held-out neighbourhood."""
    count = len(labels.names)
    model = {
        "weights": np.tile(PRIOR, (count, 1)),
        "follows": np.full(count, PRIOR_FOLLOWS),
        "survives": np.full(count, PRIOR_SURVIVES),
    }
    if not held_out:
        return model
    found, right, rejected = _examples(held_out, labels)

    unmatched = (found.matched + found.outmatched < 0.5) & (found.plausible > 0.5)
    shared = fit_logistic(found.features[unmatched], right[unmatched], PRIOR, PRIOR_FIRMNESS)
    model["weights"][:] = shared
    own = len(TAG_FIRMNESS)
    by_tag = np.flatnonzero(unmatched)[np.argsort(found.tags[unmatched], kind="stable")]
    tags, starts = np.unique(found.tags[by_tag], return_index=True)
    for tag, part in zip(tags, np.split(by_tag, starts)[1:], strict=True):
        features = found.features[part]
        rest = features[:, own:] @ shared[own:]
        model["weights"][tag, :own] = fit_logistic(
            features[:, :own], right[part], shared[:own], TAG_FIRMNESS, rest
        )

    expected = _by_embedding(model, found)
    weight = np.where(right, 1, np.where(rejected, REJECTED_WEIGHT, MISSING_WEIGHT))

    def rate(prior: float, share: np.ndarray, seen: np.ndarray, possible: np.ndarray) -> np.ndarray:
        hits, trials = (np.bincount(found.tags, weight * share * each, count) for each in (seen, possible))
        return np.clip((hits + GEOMETRY_FIRMNESS * prior) / (trials + GEOMETRY_FIRMNESS), 0, 0.995)

    decided = found.matched * (found.outmatched == 0)
    model["follows"] = rate(PRIOR_FOLLOWS, decided, right - expected, 1 - expected)
    hoped = expected + (1 - expected) * found.matched * model["follows"][found.tags]
    model["survives"] = np.minimum(rate(PRIOR_SURVIVES, found.outmatched, right, hoped), 0.9)
    return model


def propose(model: Arrays, neighbourhood: Neighbourhood, labels: Labels) -> list[TagScore]:
    """The likeliest tags, best first. `labels` are those that the model was fitted to."""
    found = candidates(neighbourhood, labels)
    alike = _by_embedding(model, found)
    matched = found.matched * model["follows"][found.tags]
    scores = (alike + (1 - alike) * matched) * (1 - found.outmatched * (1 - model["survives"][found.tags]))
    by_geometry = matched >= np.minimum(alike, 0.5)
    by_geometry &= matched > 0

    supporters = _supporters(neighbourhood, labels, found.tags, by_geometry)
    return [
        TagScore(
            labels.names[found.tags[slot]],
            float(scores[slot]),
            "geometry" if by_geometry[slot] else "embedding",
            supporters[slot],
        )
        for slot in np.argsort(-scores, kind="stable").tolist()
    ]


def teaching_value(proposals: Sequence[TagScore], neighbourhood: Neighbourhood) -> float:
    """How much a review of the photo would teach, from 0 to 1: the share of its expected tags in doubt.

    Σ p (1 − p) / Σ p, with a little added to both so that a photo unlike anything tagged gets 1, and
    discounted if it is a near-copy of a reference. `review.choose_for_review` turns these into a batch.
    """
    scores = np.array([each.score for each in proposals])
    doubt = (scores @ (1 - scores) + 0.01) / (scores.sum() + 0.01)
    novelty = (1 - neighbourhood.similarity.max(initial=0)) / (1 - NEAR_COPY)
    return float(doubt * np.clip(novelty, 0, 1))


def _by_embedding(model: Arrays, found: Candidates) -> np.ndarray:
    return sigmoid((found.features * model["weights"][found.tags]).sum(axis=1)) * found.plausible


def _examples(
    held_out: Sequence[tuple[int, Neighbourhood]], labels: Labels
) -> tuple[Candidates, np.ndarray, np.ndarray]:
    """All candidates whose answer is known, whether each is right, and whether it was rejected."""
    parts = []
    for row, around in held_out:
        found = candidates(around, labels)
        own = labels.carried[row]
        right, rejected = ((found.tags[:, None] == tags).any(axis=1) for tags in (own, labels.rejected[row]))
        # A tag's only example cannot be found when it is held out, so it would show nothing but misses.
        known = rejected | ((labels.counts[found.tags] > 1) & (labels.counts[own] > 1).any())
        parts.append([column[known] for column in (*vars(found).values(), right, rejected)])
    *columns, right, rejected = (np.concatenate(column) for column in zip(*parts, strict=True))
    return Candidates(*columns), right, rejected


def _supporters(
    around: Neighbourhood, labels: Labels, tags: np.ndarray, by_geometry: np.ndarray
) -> list[list[int]]:
    """For each tag, its strongest matches if geometry decided, or else its most similar carriers."""
    supporters: dict[int, list[int]] = {tag: [] for tag in tags.tolist()}
    matches = np.argsort(-around.strength, kind="stable")[: np.count_nonzero(around.strength)]
    for rows, wanted in ((around.rows[matches], tags[by_geometry]), (around.rows, tags[~by_geometry])):
        places, carried = labels.carried.pairs(rows)
        open_tags = set(wanted.tolist())
        for row, tag in zip(rows[places].tolist(), carried.tolist(), strict=True):
            if tag in open_tags and len(supporters[tag]) < MOST_SUPPORTERS:
                supporters[tag].append(row)
    return list(supporters.values())
