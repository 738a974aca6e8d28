"""Fits the tag model's built-in weights on made-up collections, drawn from all the labelled sets.

python -m benchmarks.tag_weights [--write]

Without --write it only prints them. `fitted(without=SET)` gives the weights that a figure for SET is
measured with.
"""

import argparse
import csv
import functools
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed

from benchmarks.datasets import DATA
from benchmarks.embedded import Photos, labels_of, name_of, names_of, neighbourhoods
from regiontag_core.arrays import Arrays
from regiontag_core.cues import CUES
from regiontag_core.learning import odds
from regiontag_core.learning.evidence import Crowd, evidence, joined
from regiontag_core.learning.labels import Labels
from regiontag_core.learning.logistic import fit_logistic
from regiontag_core.vision.embedding_vectors import CONTENT, to_bytes, to_unit
from regiontag_core.words.general import general_vectors
from regiontag_core.words.starter import starter_tags

#: How many collections are drawn from each. The two Corel sets share photos, and are left out together.
SETS = {"flickr": 160, "caltech": 160, "grocery": 160, "captions": 160, "corel1k": 160, "corel5k": 100}
SETS |= {"covers": 25, "buildings": 25}
_NAMELESS = ("covers", "buildings")
#: Few libraries are all look-alikes, so these count a quarter for familiarity.
_OF_ONE_KIND = ("covers", "buildings", "grocery")
_PRIVATE_NAMES = (
    "Biscuit Anna Rex Favourites Holiday Grandma Luna Max Pepper Ginger Best Summer Home Work Peanut Tom "
    "Bella Misc Keep Oreo Shadow Project Trip Family Charlie Mango Smokey Album Old"
)
_QUERIES = 100
#: Nobody asked for the starter tags, so a wrong one counts as this many right ones.
_UNASKED = 2
#: Model-labelled: which of its best starter tags each of some photos shows. None is from flickr.
STARTER_LABELS = Path(__file__).with_name("starter_labels.csv")


def nonsense(count: int, seed: int) -> list[str]:
    random, words = np.random.default_rng(seed), {}
    while len(words) < count:
        letters = [random.choice(list(kind)) for kind in ("bdfgklmnprstvz", "aeiou") * 3 + ("kmnrx",)]
        words["".join(letters)] = None
    return list(words)


class Drawn(NamedTuple):
    """A made-up collection's evidence for its queries, with `right` and `familiar` among the columns."""

    source: str
    found: Arrays
    #: For each tag with examples: the features of trust, and whether its name is `descriptive`.
    names: Arrays


def _split(photos: Photos, random: np.random.Generator) -> tuple[Photos, Photos, list[str]]:
    """Tagged photos, untagged ones, and the tags. Some collections show much that has no tag."""
    every = sorted({tag for own in photos.tags for tag in own})
    count = random.choice([1, 1, 1, 2, 4, 10, len(every) // 2, len(every) * 4 // 5, len(every), len(every)])
    tags, order = set(random.permutation(every)[:count].tolist()), random.permutation(len(photos))
    pool, each = order[: len(order) * 7 // 10], random.choice([1, 1, 2, 3, 6, 20, 0])
    chosen = {
        row
        for tag in sorted(tags)
        for row in [row for row in pool if tag in photos.tags[row]][: each or random.choice([1, 2, 4, 12])]
    }
    if len(photos) > 4000 and count > 10 and random.random() < 0.6:
        chosen = set(pool[: random.choice([500, 3400])])
    tags &= {tag for row in chosen for tag in photos.tags[row]}
    photos = Photos(
        photos.cue, photos.paths, photos.vectors, [[t for t in own if t in tags] for own in photos.tags]
    )
    known, unknown = (
        [row for row in order if row not in chosen and bool(photos.tags[row]) == has] for has in (1, 0)
    )
    # Whoever has only a few tags has a folder of just those, or mostly photos of other things.
    strangers = random.choice([0, 0, 0.3, 1, 5, 20, 20] if len(tags) <= 10 else [0, 0.3, 1, 5])
    known = known[: max(int(len(unknown) / strangers), 10)] if strangers > 1 else known
    rest = random.permutation(known + unknown[: int(len(known) * strangers)]).astype(int)
    tagged = np.array([row for row in sorted(chosen) if photos.tags[row]], int)
    return photos[tagged], photos[rest[: random.choice([8, 30, 150, 1000, 1000])]], sorted(tags)


def _spoilt(
    tags: Sequence[str], others: Sequence[str], random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The tags' name vectors, with some replaced; and which still describe."""
    vectors, descriptive = np.array([name_of(tag) for tag in tags]), np.ones(len(tags), bool)
    made_up, private = (
        [name_of(name) for name in names] for names in (nonsense(100, 0), _PRIVATE_NAMES.split())
    )
    any_kind = [made_up, private, [name_of(tag) for tag in others], general_vectors()]
    plans = [(0, [])] * 4 + [(0.3, any_kind)] * 2 + [(0.8, any_kind), (1, [made_up]), (0.3, [private])]
    share, pools = plans[random.integers(len(plans))]
    for place in np.flatnonzero(random.random(len(tags)) < share):
        pool = pools[random.integers(len(pools))]
        vectors[place] = pool[random.integers(len(pool))]
        descriptive[place] = np.array_equal(vectors[place], name_of(tags[place]))
    return vectors, descriptive


def _with_other_senses(
    vectors: np.ndarray, shown: np.ndarray, photos: Photos, tags: Sequence[str], random: np.random.Generator
) -> Photos:
    """Gives a few of the names that have examples a second meaning. Returns photos that show those."""
    foreign, rows = sorted({tag for own in photos.tags for tag in own}.difference(tags)), []
    for place in random.permutation(shown)[: 3 * bool(foreign) * (random.random() < 0.4)]:
        other = random.choice(foreign)
        vectors[place] = to_bytes(random.uniform(0.4, 1) * to_unit(vectors[place]) + to_unit(name_of(other)))
        rows += [row for row in random.permutation(len(photos)) if other in photos.tags[row]][:8]
    return photos[np.array(rows, int)]


def _draw(source: str, cue: str, seed: int) -> Drawn | None:
    photos, random = Photos.of(source, cue), np.random.default_rng([seed, *source.encode()])
    tagged, untagged, tags = _split(photos, random)
    if len(untagged) < 3 or not tags:
        return None
    labels, names, of_names = labels_of(tagged), None, {}
    queries = untagged[np.arange(len(untagged))[:_QUERIES]]
    sample = random.permutation((tagged + untagged).vectors)[:1024]
    if CUES[cue].words:
        vectors, descriptive = _spoilt(tags, sorted({tag for own in photos.tags for tag in own}), random)
        descriptive &= source not in _NAMELESS
        share = random.choice([0] * 10 + [0.3, 1, 1])
        listed = descriptive & (random.random(len(tags)) < share)
        unshown = set(np.array(tags)[listed])
        tagged = Photos(
            cue, tagged.paths, tagged.vectors, [[t for t in own if t not in unshown] for own in tagged.tags]
        )
        tagged = tagged[np.flatnonzero(list(map(len, tagged.tags)))]
        labels = labels_of(tagged, tags)
        shown = np.flatnonzero(~listed)
        queries += _with_other_senses(vectors, shown, photos, tags, random)
        names = names_of(tagged, labels, sample, vectors, listed)
        of_names = odds.trust_features(
            {"examples": labels.counts[shown]} | names.on_examples(shown, shown[:0])
        )
        of_names["descriptive"] = descriptive[shown]
    crowd, everything = Crowd.of(sample[:, CONTENT]), np.ones(len(tags), bool)
    found = [evidence(around, labels, crowd, names, everything) for around in neighbourhoods(queries, tagged)]
    return Drawn(source, _judged(found, labels, queries.tags), of_names)


def _judged(found: Sequence[Arrays], labels: Labels, truth: Sequence[Sequence[str]]) -> Arrays:
    names, photos = np.array(labels.names), []
    for each, own in zip(found, truth, strict=True):
        is_own = np.isin(names, own)
        familiar = np.full(len(each["tag"]), labels.counts[is_own].any())
        photos.append(each | {"right": is_own[each["tag"]], "familiar": familiar})
    return joined(photos)


@functools.cache
def collections(cue: str) -> list[Drawn]:
    for source in SETS:
        Photos.of(source, cue)
    drawn = Parallel(-1)(delayed(_draw)(source, cue, seed) for source in SETS for seed in range(SETS[source]))
    return list(filter(None, drawn))


def _fit(parts: Iterator[tuple[Arrays, np.ndarray, np.ndarray]], firmness: float) -> dict[str, float]:
    """From features, outcomes and each row's weight."""
    features, right, weights = zip(*parts, strict=True)
    table, zero = (
        np.vstack([np.column_stack(list(each.values())) for each in features]),
        np.zeros(len(features[0])),
    )
    found = fit_logistic(table, np.concatenate(right), zero, zero + firmness, counts=np.concatenate(weights))
    return dict(zip(features[0], found.round(3).tolist(), strict=True))


def _thinned(features: Arrays, found: Arrays) -> tuple[Arrays, np.ndarray, np.ndarray]:
    """Tags with examples are judged on familiar photos only. A tenth of the hopeless rows stand for them all.

    Photos with many tags count no more than others.
    """
    hopeless = ~found["right"] & (found["vote"] < 0.03) & (found.get("standing", 0) < 2)
    hopeless &= len(hopeless) > 10 * _QUERIES
    kept = ~hopeless | (np.random.default_rng(0).random(len(hopeless)) < 0.1)
    kept &= found["familiar"] | (found["examples"] == 0)
    weights = np.where(hopeless, 10, 1) / max(found["right"].sum() / (found["photo"].max() + 1), 1)
    return {name: values[kept] for name, values in features.items()}, found["right"][kept], weights[kept]


def _fit_starter(sources: Sequence[str]) -> dict[str, float]:
    with STARTER_LABELS.open(newline="", encoding="utf-8") as table:
        rows = [row for row in csv.DictReader(table) if row["path"].partition("/")[0] in sources]
    tags, parts = list(starter_tags()), []
    labels = Labels.of([], [], tags)
    places = np.array([tags.index(name) for name in labels.names])
    for row in rows:
        photos = Photos.of(row["path"].partition("/")[0])
        photo, nothing = photos[[photos.paths.index(DATA / row["path"])]], photos[np.arange(0)]
        names = names_of(nothing, labels, photo.vectors, general_vectors()[places], starter=places)
        found = evidence(
            neighbourhoods(photo, nothing)[0],
            labels,
            Crowd.of(photo.vectors[:, CONTENT]),
            names,
            names.listed,
        )
        leaves = [labels.names[tag].rpartition("|")[2] for tag in found["tag"]]
        right, wrong = (np.isin(leaves, row[verdict].split("; ")) for verdict in ("right", "wrong"))
        parts.append((odds.starter_features(found), right, right + _UNASKED * wrong))
    return _fit(iter(parts), 0.03)


def fitted(without: str = "") -> dict[str, odds.Weights]:
    sources, by_cue = [each for each in SETS if not without or each[:5] != without[:5]], {}
    for cue in (cue for cue in CUES if CUES[cue].drawn_as == "embedding"):
        drawn, weights = [each for each in collections(cue) if each.source in sources], {}
        shifts = [0.0] * len(drawn)
        if CUES[cue].words:
            judged = [(dict(list(each.names.items())[:-1]), each.names["descriptive"]) for each in drawn]
            weights["trust"] = _fit(
                ((own, real, np.full(len(real), max(len(real), 1) ** -0.5)) for own, real in judged), 0.1
            )
            weights["starter"] = _fit_starter(sources)
            shifts = [odds.trust_shift(odds.weighed(own, weights["trust"])) for own, _ in judged]
        tables = [
            (each.found, odds.trust(each.found, weights, shift))
            for each, shift in zip(drawn, shifts, strict=True)
        ]
        weights["support"] = _fit((_thinned(odds.support_features(*each), each[0]) for each in tables), 0.03)
        tables = [(*each, odds.weighed(odds.support_features(*each), weights["support"])) for each in tables]
        bests = (odds.familiarity_features(*each) for each in tables)
        weights["familiarity"] = _fit(
            (
                (
                    own,
                    each.found["familiar"][rows],
                    np.full(len(rows), 0.25 if each.source in _OF_ONE_KIND else 1),
                )
                for (own, rows), each in zip(bests, drawn, strict=True)
            ),
            0.03,
        )
        rivalries = (
            _thinned(
                odds.rivalry_features(found, support, odds.familiarity(found, weights, trust, support)), found
            )
            for found, trust, support in tables
        )
        by_cue[cue] = weights | {"rivalry": _fit(rivalries, 1)}
    return by_cue


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="replace the built-in weights")
    options, text = parser.parse_args(), json.dumps(fitted(), indent=2) + "\n"
    if options.write:
        odds.WEIGHTS_FILE.write_text(text)
    print(text)
