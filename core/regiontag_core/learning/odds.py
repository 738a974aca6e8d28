"""From evidence to a tag's log odds, by the built-in weights. `python -m benchmarks.tag_weights` fits them.

Each step is a logistic model, and a function here gives its features by name:

| Step        | Says                                                                       |
|-------------|----------------------------------------------------------------------------|
| trust       | whether a tag's name describes its examples                                |
| support     | how far the examples and, if trusted, the name speak for the tag           |
| familiarity | whether the photo has any of the tags that have examples                   |
| rivalry     | what a tag's support is worth beside the others', if the photo is familiar |
| starter     | all that in one step, for a starter tag that has no example                |
"""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from regiontag_core.arrays import Arrays
from regiontag_core.encoding import from_json
from regiontag_core.learning.logistic import sigmoid

#: By step, and then by feature.
Weights = Mapping[str, Mapping[str, float]]
WEIGHTS_FILE = Path(__file__).with_name("weights.json")

#: The share of names that describe their pictures, which counts as this many of a collection's names.
USUALLY_DESCRIPTIVE, USUAL_NAMES = 0.6, 4
#: What it adds to the log odds of a name that the user listed it in the vocabulary.
LISTED_TRUST = 3.0
#: The support of a rival that every tag has: that the photo shows none of them.
NO_TAG = -3.0
#: Below these similarities to the nearest example, a photo probably shows something else, and may.
FAMILIAR, SURELY_FAMILIAR = 0.5, 0.7
#: An only example that is no more alike than this is no evidence, in any collection.
CHANCE_SIMILARITY, CHANCE_GROWTH, CHANCE_SPREAD = 0.26, 0.04, 0.03
#: A collection of so many photos tells half as much as a large one of what is usual in it.
FEW_PHOTOS = 30


@functools.cache
def built_in(cue: str) -> Weights:
    return from_json(WEIGHTS_FILE.read_bytes(), dict[str, dict[str, dict[str, float]]])[cue]


def weighed(features: Arrays, weights: Mapping[str, float]) -> np.ndarray:
    """Row by row, so that no bit depends on the other rows."""
    return (np.column_stack(list(features.values())) * [weights[name] for name in features]).sum(axis=1)


def trust_features(found: Arrays) -> Arrays:
    """Several examples that fit say more than one."""
    several = 1 - np.maximum(found["examples"], 1) ** -0.5
    own = {"constant": np.ones(len(several))}
    own |= {name: found[f"examples_{name}"] for name in ("fit", "standing", "rank", "lead")}
    return own | {f"{name} of several": values * several for name, values in own.items()}


def trust_shift(log_odds: np.ndarray) -> float:
    """What the collection's own share of descriptive names adds to each one's `log_odds` (tags,)."""
    shift = 0.0
    for _ in range(5):
        described = sigmoid(log_odds + shift).sum() + USUAL_NAMES * USUALLY_DESCRIPTIVE
        share = described / (len(log_odds) + USUAL_NAMES)
        shift = float(np.log(share / (1 - share) * (1 - USUALLY_DESCRIPTIVE) / USUALLY_DESCRIPTIVE))
    return shift


def trust(found: Arrays, weights: Weights, shift: np.ndarray | float) -> np.ndarray:
    """From 0 to 1. A tag with no example has only its name."""
    if "fit" not in found:
        return np.zeros(len(found["tag"]))
    log_odds = weighed(trust_features(found), weights["trust"]) + shift + LISTED_TRUST * found["listed"]
    return np.where(found["examples"] > 0, sigmoid(log_odds), 1)


def support_features(found: Arrays, trusted: np.ndarray) -> Arrays:
    has, count = found["examples"] > 0, np.maximum(found["examples"], 1)
    constant, few = np.ones(len(count)), count**-0.5
    shown = {"constant": constant, "examples": np.log(count), "few": few}
    shown |= {
        name: found[name] for name in ("vote", "full_vote", "nearest", "relative", "average", "outlook")
    }
    shown["root vote"] = np.sqrt(np.maximum(found["vote"] + found["full_vote"], 0) / 2)
    shown |= {f"{name} of few": found[name] * few for name in ("nearest", "average")}
    features = {name: values * has for name, values in shown.items()}
    if "fit" in found:
        named = {"constant": constant, "standing": found["standing"]}
        named |= {name: found[name] / 10 for name in ("fit", "lead")}
        features |= {f"only name: {name}": values * ~has for name, values in named.items()}
        # A name counts for what it adds: a fit that the neighbours have too, without the tag, is none.
        named["unexpected"] = found["unexpected"] / 10
        named["beyond examples"] = (found["fit"] - found["examples_fit"]) / 10
        named |= {f"{name} of few": values * few for name, values in named.items()}
        named |= {name: found[name] for name in ("vote", "nearest", "average", "outlook")}
        features |= {f"name: {name}": values * trusted * has for name, values in named.items()}
    return features


def familiarity_features(
    found: Arrays, trusted: np.ndarray, support: np.ndarray
) -> tuple[Arrays, np.ndarray]:
    """Of each photo's best tag with examples, and those tags' rows.

    A collection's tagged photos cannot show this, as they all have a tag: where all are of one dog, the
    vote for it is unanimous on any photo.
    """
    order = np.flatnonzero(found["examples"] > 0)
    order = order[np.lexsort((-support[order], found["photo"][order]))]
    rows = order[np.unique(found["photo"][order], return_index=True)[1]]
    own = {name: values[rows] for name, values in found.items()}
    constant, tags = np.ones(len(rows)), np.log(own["taught"])
    near = {"constant": constant, "nearest": own["nearest"], "outlook": own["outlook"]}
    near["far"] = np.maximum(FAMILIAR - own["nearest"], 0)
    # Among photos of one kind, such as shelves in a shop, an example is near to all of them.
    known, alone = own["crowd"] / (own["crowd"] + FEW_PHOTOS), own["taught"] ** -0.5
    usual = {"crowd": known} | {name: own[name] * known for name in ("usual", "neighbours_usual")}
    # Where the examples are like nearly every photo, though, the collection is of their subject.
    usual["of one subject"] = own["neighbours_usual"] ** 8 * known
    features = near | usual
    features |= {f"{name} if alone": values * alone for name, values in features.items()}
    features |= {"tags": tags, "few": own["examples"] ** -0.5, "support": support[rows] * (1 - alone)}
    if "fit" in found:
        beyond = (own["fit"] - own["examples_fit"]) / 10
        named = near | usual | {"standing": own["standing"], "fit": own["fit"] / 10, "lead": own["lead"] / 10}
        # A photo that fits better than the examples do, and is unlike them, shows the name's other sense.
        unlike = np.maximum(SURELY_FAMILIAR - own["nearest"], 0)
        named |= {"beyond examples": beyond, "other sense": np.maximum(beyond, 0) * unlike, "alone": alone}
        # Many examples show the tag's range better than its name does.
        counts = trusted[rows] * features["few"]
        features |= {f"name: {name}": values * counts for name, values in named.items()}
    return features, rows


def familiarity(found: Arrays, weights: Weights, trusted: np.ndarray, support: np.ndarray) -> np.ndarray:
    """For each row, from 0 to 1. It is 1 for a tag without examples."""
    features, rows = familiarity_features(found, trusted, support)
    of_photo = np.ones(found["photo"].max(initial=0) + 1)
    # The more examples a tag has, the nearer one of them comes to any photo.
    chance = CHANCE_SIMILARITY + CHANCE_GROWTH * np.log(np.minimum(found["examples"][rows], 100))
    by_chance = sigmoid((chance - found["nearest"][rows]) / CHANCE_SPREAD) * (1 - trusted[rows])
    of_photo[found["photo"][rows]] = sigmoid(weighed(features, weights["familiarity"])) * (1 - by_chance)
    return np.where(found["examples"] > 0, of_photo[found["photo"]], 1)


def rivalry_features(found: Arrays, support: np.ndarray, familiar: np.ndarray) -> Arrays:
    has, features = found["examples"] > 0, _beside_rivals(found, support)
    if "fit" not in found:
        return features
    named = _beside_rivals(found, support + np.log(np.maximum(familiar, 1e-9)))
    return {name: values * has for name, values in features.items()} | {
        f"only name: {name}": values * ~has for name, values in named.items()
    }


def _beside_rivals(found: Arrays, support: np.ndarray) -> Arrays:
    """Starter tags are no rivals: "Dog" takes nothing from "Biscuit"."""
    photo, rival = found["photo"], np.where(_is_only_starter(found), -np.inf, support)
    strongest, second = np.full((2, photo.max(initial=0) + 1), NO_TAG - 1)
    np.maximum.at(strongest, photo, rival)
    leads = rival == strongest[photo]
    leads &= np.bincount(photo, leads)[photo] == 1
    np.maximum.at(second, photo[~leads], rival[~leads])
    everything = np.bincount(photo, np.exp(rival - strongest[photo]), len(strongest))
    everything = strongest + np.log(everything + np.exp(NO_TAG - strongest))
    return {
        "constant": np.ones(len(support)),
        "support": support,
        "share": support - everything[photo],
        "margin": np.clip(support - np.where(leads, second[photo], strongest[photo]), -4, 4),
    }


def _is_only_starter(found: Arrays) -> np.ndarray:
    return (found["examples"] == 0) & found.get("is_starter", False)


def starter_features(found: Arrays) -> Arrays:
    features = {name: found[name] for name in ("fit", "place", "branch_lead")}
    return {"constant": np.ones(len(found["tag"]))} | features


class Judged(NamedTuple):
    """For each row. Its probability is `familiar` times that of the `log_odds`."""

    support: np.ndarray
    familiar: np.ndarray
    log_odds: np.ndarray


def judge(found: Arrays, weights: Weights, trusted: np.ndarray) -> Judged:
    support = weighed(support_features(found, trusted), weights["support"])
    familiar = familiarity(found, weights, trusted, support)
    log_odds = weighed(rivalry_features(found, support, familiar), weights["rivalry"])
    if "fit" in found:
        log_odds = np.where(
            _is_only_starter(found), weighed(starter_features(found), weights["starter"]), log_odds
        )
    return Judged(support, familiar, log_odds)
