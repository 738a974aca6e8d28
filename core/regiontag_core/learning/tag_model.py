"""Turns a photo's evidence into tags with probabilities: the built-in weights, adjusted to the collection."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

from regiontag_core.arrays import Arrays
from regiontag_core.learning import odds
from regiontag_core.learning.evidence import Crowd, evidence, joined
from regiontag_core.learning.labels import Labels
from regiontag_core.learning.logistic import fit_logistic, sigmoid
from regiontag_core.learning.names import Names
from regiontag_core.learning.neighbourhood import NEAR_COPY, Neighbourhood

MOST_SUPPORTERS = 4
#: What a proposal rests on.
BY_NAME, BY_EXAMPLES, BY_KEYPOINTS = "name", "embedding", "geometry"

#: How firmly each adjustment to the collection is held at 0.
FIRMNESS = {"constant": 4.0, "odds": 40.0, "support": 40.0, "name": 40.0, "colours": 0.3, "examples": 50.0}
#: A tag has two of its own, for the constant and the odds, and one for its name alone.
TAG_FIRMNESS, NAME_FIRMNESS = np.array([10.0, 100.0]), np.array([1.0])
#: With so many examples, a tag of the vocabulary keeps half of what its name alone would add.
NAME_FADES = 20
#: A name with less trust does not make its tag a candidate.
LEAST_TRUST = 0.05

#: A tag's odds fall by a factor of e for each such step by which a rejection is nearer than any example.
REJECTION_SPREAD = 0.02
#: Against a rejection, a trusted name counts as an example of this similarity.
NAME_SIMILARITY = 0.7

#: A verified match passes a tag on this often, and leaves this part of other tags' probabilities.
PRIOR_FOLLOWS, PRIOR_SURVIVES = 0.96, 0.5
#: Those two priors count as this many photos.
GEOMETRY_FIRMNESS = 2.0
#: From this similarity on, the embedding sees what keypoints have matched.
LOOK_ALIKE, LOOK_ALIKE_SPREAD = 0.5, 0.03
#: People leave tags out, so against a match a missing tag counts for less than one photo.
MISSING_WEIGHT, REJECTED_WEIGHT = 0.5, 3.0


@dataclass(frozen=True)
class TagScore:
    tag: str
    score: float
    cue: str
    #: Rows of the references that speak most for the tag.
    supporters: list[int]


class _Views(NamedTuple):
    """The built-in judgement of some evidence."""

    trust: np.ndarray
    whole: odds.Judged
    examples_alone: odds.Judged
    #: As if the vocabulary's tags had no examples.
    names_alone: odds.Judged


class TagModel:
    """One that has not been fitted has the built-in weights alone."""

    def __init__(self, weights: odds.Weights, labels: Labels, crowd: Crowd, names: Names | None) -> None:
        self._crowd = crowd
        self._weights, self._labels, self._names, count = weights, labels, names, len(labels.names)
        self._fitted = {
            "shared": np.zeros(len(FIRMNESS)),
            "own": np.zeros((count, len(TAG_FIRMNESS))),
            "named": np.zeros(count),
            "follows": np.full(count, PRIOR_FOLLOWS),
            "survives": np.full(count, PRIOR_SURVIVES),
        }
        self._shift, self._trusted = 0.0, np.zeros(count, bool)
        if names:
            # A match that lacks a tag of the vocabulary says nothing against it.
            self._fitted["survives"][names.listed | (names.starter >= 0)] = 1
            tags = np.arange(count)
            whole = {"examples": labels.counts} | names.on_examples(tags, tags[:0])
            descriptive = odds.weighed(odds.trust_features(whole), weights["trust"])
            self._shift = odds.trust_shift(descriptive[labels.counts > 0])
            self._trusted = sigmoid(descriptive + self._shift) >= LEAST_TRUST

    @classmethod
    def load(cls, weights: odds.Weights, labels: Labels, stored: Arrays) -> "TagModel":
        named = {each.name: stored[each.name] for each in fields(Names) if each.name in stored}
        model = cls(
            weights, labels, Crowd(stored["centre"], stored["photos"]), Names(**named) if named else None
        )
        model._fitted = {name: stored[name] for name in model._fitted}
        return model

    def stored(self) -> Arrays:
        return self._fitted | vars(self._crowd) | (vars(self._names) if self._names else {})

    def fit(self, held_out: Sequence[tuple[int, Neighbourhood]]) -> None:
        """To references, each given by its row and its held-out neighbourhood."""
        if not held_out:
            return
        found = joined([self._answered(row, around) for row, around in held_out])
        views, right, tags = self._views(found), found["right"], found["tag"]
        usable = found["known"] & (found["matched"] + found["outmatched"] < 0.5)
        usable &= self._unopposed(found, views.trust) > 0.5
        listed, by_example = usable & found.get("listed", False), usable & (found["examples"] > 0)
        built_in, features = views.whole.log_odds, self._adjustable(found, views)
        firmness, rows = np.array(list(FIRMNESS.values())), by_example & ~listed
        self._fitted["shared"] = fit_logistic(
            features[rows], right[rows], 0 * firmness, firmness, built_in[rows]
        )
        adjusted, constant = built_in + features @ self._fitted["shared"], np.ones((len(tags), 1))
        for tag, rows in _by_tag(tags, by_example):
            own = np.column_stack([constant[rows], adjusted[rows]])
            self._fitted["own"][tag] = fit_logistic(
                own, right[rows], 0 * TAG_FIRMNESS, TAG_FIRMNESS, adjusted[rows]
            )
        for tag, rows in _by_tag(tags, listed):
            (self._fitted["named"][tag],) = fit_logistic(
                constant[rows],
                right[rows],
                0 * NAME_FIRMNESS,
                NAME_FIRMNESS,
                views.names_alone.log_odds[rows],
            )
        self._fit_matches(found, self._likely(found, views))

    def propose(self, around: Neighbourhood) -> list[TagScore]:
        """The likeliest tags, best first."""
        found = joined([evidence(around, self._labels, self._crowd, self._names, self._trusted)])
        tags, views = found["tag"], self._views(found)
        likely = self._likely(found, views)
        belief = _belief_in_match(found, likely)
        matched = (
            found["matched"] * self._fitted["follows"][tags] * np.where(found["outmatched"] > 0, 1, belief)
        )
        scores = likely + (1 - likely) * matched
        scores *= 1 - belief * found["outmatched"] * (1 - self._fitted["survives"][tags])
        by_geometry = (matched >= np.minimum(likely, 0.5)) & (matched > 0)
        by_name = found["examples"] == 0
        if self._names:  # It is the reason if it gives over half of the probability.
            by_name |= likely > 2 * self._likely(found, _Views(0 * views.trust, *[views.examples_alone] * 3))
        supporters = _supporters(around, self._labels, tags, by_geometry)
        return [
            TagScore(
                self._labels.names[tags[slot]],
                float(scores[slot]),
                BY_KEYPOINTS if by_geometry[slot] else BY_NAME if by_name[slot] else BY_EXAMPLES,
                supporters[slot],
            )
            for slot in np.argsort(-scores, kind="stable").tolist()
        ]

    def _views(self, found: Arrays) -> _Views:
        trust = odds.trust(found, self._weights, self._shift)
        whole = odds.judge(found, self._weights, trust)
        if not self._names:
            return _Views(trust, whole, whole, whole)
        unshown = found | {"examples": found["examples"] * ~found["listed"]}
        return _Views(
            trust,
            whole,
            odds.judge(found, self._weights, 0 * trust),
            odds.judge(unshown, self._weights, trust),
        )

    def _adjustable(self, found: Arrays, views: _Views) -> np.ndarray:
        """The features of `FIRMNESS`."""
        support, _, log_odds = views.whole
        counts = np.maximum(self._labels.counts[found["tag"]], 1)
        named, coloured = support - views.examples_alone.support, found["full_vote"] - found["vote"]
        return np.column_stack([np.ones(len(support)), log_odds, support, named, coloured, np.log(counts)])

    def _likely(self, found: Arrays, views: _Views) -> np.ndarray:
        """The probability before keypoints."""
        tags, examples = found["tag"], found["examples"]
        adjusted = views.whole.log_odds + (self._adjustable(found, views) * self._fitted["shared"]).sum(
            axis=1
        )
        constant, slope = self._fitted["own"][tags].T
        shown = (examples > 0) * views.whole.familiar * sigmoid(constant + (1 + slope) * adjusted)
        # The first accepted photo of a listed tag must not take the tag from photos that look otherwise.
        named = sigmoid(views.names_alone.log_odds + self._fitted["named"][tags])
        kept = found.get("listed", False) * views.trust * NAME_FADES / (NAME_FADES + examples)
        return (shown + kept * np.maximum(named - shown, 0)) * self._unopposed(found, views.trust)

    def _unopposed(self, found: Arrays, trust: np.ndarray) -> np.ndarray:
        nearest = np.maximum(found["nearest"] * (found["examples"] > 0), NAME_SIMILARITY * trust)
        return sigmoid((nearest - found["opposed"]) / REJECTION_SPREAD)

    def _answered(self, row: int, around: Neighbourhood) -> Arrays:
        """A reference's evidence, with whether each tag is right or rejected, and whether that is known."""
        found, labels = evidence(around, self._labels, self._crowd, self._names, self._trusted), self._labels
        own, tags = labels.carried[row], found["tag"]
        right, rejected = ((tags[:, None] == each).any(axis=1) for each in (own, labels.rejected[row]))
        # A tag's only example cannot be found when it is held out, so it would show nothing but misses.
        by_absence = (labels.counts[tags] > 1) & (labels.counts[own] > 1).any()
        # Nobody has gone through the photos for a tag of the vocabulary, so only a decision counts.
        known = rejected | np.where(found.get("listed", False), right, by_absence)
        return found | {"right": right, "rejected": rejected, "known": known}

    def _fit_matches(self, found: Arrays, expected: np.ndarray) -> None:
        tags, right, count = found["tag"], found["right"], len(self._labels.names)
        weight = found["known"] * np.where(
            right, 1, np.where(found["rejected"], REJECTED_WEIGHT, MISSING_WEIGHT)
        )

        def rate(prior: np.ndarray, share: np.ndarray, seen: np.ndarray, possible: np.ndarray) -> np.ndarray:
            hits, trials = (np.bincount(tags, weight * share * each, count) for each in (seen, possible))
            return np.clip((hits + GEOMETRY_FIRMNESS * prior) / (trials + GEOMETRY_FIRMNESS), 0, 0.995)

        decided = found["matched"] * (found["outmatched"] == 0)
        follows = self._fitted["follows"] = rate(
            self._fitted["follows"], decided, right - expected, 1 - expected
        )
        hoped = expected + (1 - expected) * found["matched"] * follows[tags]
        survives = rate(self._fitted["survives"], found["outmatched"], right, hoped)
        self._fitted["survives"] = np.minimum(survives, np.maximum(self._fitted["survives"], 0.9))


def teaching_value(proposals: Sequence[TagScore], neighbourhood: Neighbourhood) -> float:
    """How much a review of the photo would teach, from 0 to 1: the share of its expected tags in doubt.

    Σ p (1 − p) / Σ p, with a little added to both so that a photo unlike anything tagged gets 1, and
    discounted if it is a near-copy of a reference. `review.choose_for_review` turns these into a batch.
    """
    scores = np.array([each.score for each in proposals])
    doubt = (scores @ (1 - scores) + 0.01) / (scores.sum() + 0.01)
    novelty = (1 - neighbourhood.similarity.max(initial=0)) / (1 - NEAR_COPY)
    return float(doubt * np.clip(novelty, 0, 1))


def _belief_in_match(found: Arrays, likely: np.ndarray) -> float:
    """From 0 to 1: that a photo's strongest match shows its own object, and not a sibling of one design.

    Keypoints cannot choose between two tags that both have a sure match. The embedding can, since it sees
    colour, unless the object is lost in clutter.
    """
    strongest = (found["matched"] > 0) & (found["outmatched"] == 0)
    rivals = (found["matched"] == 1) & ~strongest
    if not (strongest.any() and rivals.any()):
        return 1.0
    unseen = sigmoid((LOOK_ALIKE - found["match_similarity"][0]) / LOOK_ALIKE_SPREAD)
    agreeing = likely[strongest].max() + unseen + 1e-9
    return float(agreeing / (agreeing + (likely * (1 - found["outmatched"]))[rivals].max()))


def _by_tag(tags: np.ndarray, among: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each tag, with those of its rows that are in the mask."""
    rows = np.flatnonzero(among)[np.argsort(tags[among], kind="stable")]
    distinct, starts = np.unique(tags[rows], return_index=True)
    return zip(distinct.tolist(), np.split(rows, starts)[1:], strict=True)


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
