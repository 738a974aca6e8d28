"""The tags that a photo may have, and the evidence for each. docs/methods/auto.md defines the columns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from regiontag_core.arrays import Arrays, best
from regiontag_core.learning.labels import Labels, TagLists
from regiontag_core.learning.names import Names
from regiontag_core.learning.neighbourhood import VERIFIED, Neighbourhood
from regiontag_core.vision.embedding_vectors import to_unit
from regiontag_core.words.general import SHARPNESS, general_fits, mistakes_a_person, starter_branches

#: The most candidates that come from the neighbours, from the user's names, and from the starter tags.
BY_VOTE, BY_NAME, BY_STARTER = 48, 32, 16
#: A tag's `average` is over so many of its nearest examples.
AVERAGED = 8


@dataclass(frozen=True)
class Crowd:
    """The collection's photos, as its snapshot has them."""

    #: (768,): the mean of their contents, and (1,) how many there are.
    centre: np.ndarray
    photos: np.ndarray

    @classmethod
    def of(cls, sample: np.ndarray) -> "Crowd":
        return cls(to_unit(sample).sum(axis=0) / max(len(sample), 1), np.array([len(sample)]))


def evidence(
    around: Neighbourhood, labels: Labels, crowd: Crowd, names: Names | None, trusted: np.ndarray
) -> Arrays:
    """Columns with a row for each candidate. `trusted` (tags,) are those whose names may bring them in."""
    count = len(labels.names)
    examples = labels.counts - np.bincount(labels.carried.pairs(around.unseen)[1], minlength=count)
    places, carried = labels.carried.pairs(around.rows)
    voted, slots = np.unique(carried, return_inverse=True)
    strength = _largest(around.strength[places], slots, len(voted))
    vote = np.bincount(slots, around.weight[places])
    tags = voted[np.lexsort((-vote, -strength))[:BY_VOTE]]
    if names:
        fits, general = names.fits(around.content), general_fits(around.content[None])[0]
        is_starter = (names.starter >= 0) & ~names.listed & (examples == 0)
        is_starter &= ~mistakes_a_person(general)[names.starter]
        for among, most in ((names.listed | (trusted & (examples > 0)), BY_NAME), (is_starter, BY_STARTER)):
            tags = np.r_[tags, np.flatnonzero(among)[best(fits[among], most)]]
    tags = np.unique(tags)
    found = {"tag": tags, "examples": examples[tags]} | _from_examples(around, labels, tags, examples[tags])
    of_photo = {
        "taught": np.count_nonzero(examples),
        "crowd": crowd.photos[0],
        "usual": (to_unit(around.content) * crowd.centre).sum(),
        "neighbours_usual": (around.expected * crowd.centre).sum(),
    }
    found |= {name: np.full(len(tags), value) for name, value in of_photo.items()}
    if names:
        found |= _from_names(around, names, tags, fits[tags], general)
    return found


def joined(photos: Sequence[Arrays]) -> Arrays:
    """Several photos' evidence in one table, where `photo` tells them apart."""
    numbers = np.repeat(np.arange(len(photos)), [len(each["tag"]) for each in photos])
    return {name: np.concatenate([each[name] for each in photos]) for name in photos[0]} | {"photo": numbers}


def _from_examples(around: Neighbourhood, labels: Labels, tags: np.ndarray, examples: np.ndarray) -> Arrays:
    carries, rejects = (_incidence(each, around.rows, tags) for each in (labels.carried, labels.rejected))

    def nearest(values: np.ndarray, among: np.ndarray) -> np.ndarray:
        """An example that is not in the neighbourhood is no nearer than the last that is."""
        farthest = values.min() if len(values) else 0
        return np.where(among, values, farthest).max(axis=1, initial=farthest).astype(np.float64)

    relative, counted = around.relative.astype(np.float64), np.clip(examples, 1, AVERAGED)
    closest = carries & (carries.cumsum(axis=1) <= AVERAGED)
    beyond = (counted - closest.sum(axis=1)) * relative.min(initial=0)
    strength, refuted = ((among * around.strength).max(axis=1, initial=0) for among in (carries, rejects))
    return {
        "vote": (carries * around.weight).sum(axis=1),
        "full_vote": (carries * around.full_weight).sum(axis=1),
        "nearest": nearest(around.similarity, carries),
        "relative": nearest(relative, carries),
        "outlook": nearest(around.outlook, carries),
        "average": ((closest * relative).sum(axis=1) + beyond) / counted,
        "opposed": np.where(rejects, around.similarity, -1).max(axis=1, initial=-1),
        "match_similarity": np.full(
            len(tags), around.similarity[around.strength.argmax()] if len(around.rows) else 0
        ),
        **_from_keypoints(strength, refuted),
    }


def _from_names(
    around: Neighbourhood, names: Names, tags: np.ndarray, fits: np.ndarray, general: np.ndarray
) -> Arrays:
    words, shares, branches = names.starter[tags], np.exp(general - general.max()), starter_branches()
    expected = SHARPNESS * (to_unit(names.vectors[tags]) * around.expected).sum(axis=1)
    return {
        "listed": names.listed[tags] | (words >= 0),
        "is_starter": (words >= 0) & ~names.listed[tags],
        "fit": fits,
        "standing": (fits - names.median[tags]) / names.spread[tags],
        "lead": fits - general.max() - np.log(shares.sum()),
        "branch_lead": np.log(shares / np.bincount(branches, shares)[branches])[words],
        "place": np.log1p((general > general[words, None]).sum(axis=1)),
        "unexpected": fits - expected,
        **names.on_examples(tags, around.unseen),
    }


def _from_keypoints(strength: np.ndarray, refuted: np.ndarray) -> Arrays:
    """From each tag's strongest match that has it, and that rejects it.

    `matched` is how surely a reference with the tag shows the photo's own object or scene, and `outmatched`
    how surely the photo's best match is one without the tag. Both run from 0 to 1.
    """
    strongest = max(strength.max(initial=0), refuted.max(initial=0))
    matched = np.where(strength > refuted, _sureness(strength), 0)
    # A match nearly as strong as the best is the same object too, so a tag that the best lacks stands.
    rivalry = np.where(matched == 1, _excess(strength) / max(_excess(strongest), 1e-9), 0)
    outmatched = _sureness(strongest) * (1 - rivalry)
    outmatched[(strength == strongest) & (strength > refuted)] = 0
    return {"matched": matched, "outmatched": outmatched}


def _sureness(strength: np.ndarray | float) -> np.ndarray:
    """Squared, so that a match which chance could have made does not propose a tag by itself."""
    return np.minimum(np.divide(strength, VERIFIED), 1) ** 2


def _excess(strength: np.ndarray | float) -> np.ndarray:
    """Proportional to the matched points beyond chance, which a strength squeezes into [0, 1)."""
    return np.divide(strength, np.maximum(1 - strength, 1e-6))


def _incidence(lists: TagLists, rows: np.ndarray, tags: np.ndarray) -> np.ndarray:
    """(tags, rows): whether the row's list has the tag. `tags` are ascending."""
    places, held = lists.pairs(rows)
    wanted, table = np.isin(held, tags), np.zeros((len(tags), len(rows)), bool)
    table[tags.searchsorted(held[wanted]), places[wanted]] = True
    return table


def _largest(values: np.ndarray, slots: np.ndarray, count: int) -> np.ndarray:
    """The largest value in each of `count` slots, and at least 0."""
    largest = np.zeros(count)
    np.maximum.at(largest, slots, values.astype(np.float64))
    return largest
