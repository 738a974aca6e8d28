"""Labelled sets as embedding vectors, and the tag model on them in memory, without keypoints."""

import csv
import functools
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from benchmarks.datasets import DATA, labelled
from regiontag_core import layout
from regiontag_core.cues import load_cue
from regiontag_core.ids import digest
from regiontag_core.learning.evidence import Crowd
from regiontag_core.learning.labels import Labels
from regiontag_core.learning.names import Names
from regiontag_core.learning.neighbourhood import NEIGHBOURS, Gathered, Neighbourhood, neighbourhood
from regiontag_core.learning.odds import Weights
from regiontag_core.learning.tag_model import TagModel
from regiontag_core.media.images import decode_picture
from regiontag_core.methods import HELD_OUT
from regiontag_core.user_cache import cache_folder
from regiontag_core.vision.embedding_vectors import CONTENT, cosines
from regiontag_core.vision.picture import Picture
from regiontag_core.vision.siglip import embed_text
from regiontag_core.words.general import name_vector
from regiontag_core.words.wording import texts_for

#: A photo of the captions set has one of these as a tag if any of its captions has the word.
_CAPTION_WORDS = (
    "dog girl boy water grass snow beach ball bike street rock pool field mountain hat car baby football "
    "skateboard tree crowd camera swing bench ocean sand soccer toy stick boat sunglasses building "
    "basketball helmet park"
)


def read_picture(path: Path) -> Picture:
    with path.open("rb") as stream:
        return decode_picture(stream)


def captions() -> dict[Path, list[str]]:
    found = defaultdict(list)
    with (DATA / "captions" / "captions.csv").open(newline="", encoding="utf-8") as rows:
        for row in csv.DictReader(rows):
            found[DATA / "captions" / row["path"]].append(row["caption"])
    return found


def all_labelled(name: str) -> dict[Path, list[str]]:
    if name == "captions":
        return {
            path: [
                word for word in _CAPTION_WORDS.split() if re.search(rf"\b{word}s?\b", " ".join(own), re.I)
            ]
            for path, own in captions().items()
        }
    return labelled(name) | (labelled(name, "truth.csv") if (DATA / name / "truth.csv").exists() else {})


@functools.cache
def name_of(tag: str) -> np.ndarray:
    """The vector of a tag's name. It is kept in the user's cache for the next run."""
    if not (kept := cache_folder("benchmarks") / f"{digest(layout.TEXT, texts_for(tag))}.npy").exists():
        np.save(kept, name_vector(map(embed_text, texts_for(tag))))
    return np.load(kept)


def _described(cue: str, path: Path) -> dict[str, np.ndarray]:
    return load_cue(cue).describe(read_picture(path))


@dataclass(frozen=True)
class Photos:
    cue: str
    paths: list[Path]
    vectors: np.ndarray
    tags: list[list[str]]

    @classmethod
    @functools.cache
    def of(cls, name: str, cue: str = "embedding") -> "Photos":
        """A set's photos, tagged and untagged. Their descriptors are kept in the user's cache."""
        table, kept = all_labelled(name), cache_folder("benchmarks") / f"{name}-{layout.cue_name(cue)}.npz"
        if not kept.exists():
            described = Parallel(-1)(delayed(_described)(cue, path) for path in table)
            np.savez(kept, **{part: [each[part] for each in described] for part in described[0]})
        parts = dict(np.load(kept))
        described = [{name: part[row] for name, part in parts.items()} for row in range(len(table))]
        return cls(cue, list(table), load_cue(cue).index(described, {})["vectors"], list(table.values()))

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, rows: Sequence[int] | np.ndarray) -> "Photos":
        rows = np.arange(len(self))[rows]
        paths, tags = [self.paths[row] for row in rows], [self.tags[row] for row in rows]
        return Photos(self.cue, paths, self.vectors[rows], tags)

    def __add__(self, more: "Photos") -> "Photos":
        return Photos(
            self.cue, self.paths + more.paths, np.vstack([self.vectors, more.vectors]), self.tags + more.tags
        )

    @property
    def is_tagged(self) -> np.ndarray:
        """A mask of those that the set gives as examples."""
        return np.array([path.parent.name == "tagged" for path in self.paths])

    def cosines(self, others: "Photos") -> np.ndarray:
        return cosines(self.vectors[:, CONTENT], others.vectors[:, CONTENT])

    def few_of_each(self, count: int, seed: int) -> np.ndarray:
        """A mask of `count` random photos of each class."""
        order = np.random.default_rng(seed).permutation(len(self))
        classes = np.array([own[0] for own in self.tags])[order]
        return np.isin(
            np.arange(len(self)), np.concatenate([order[classes == name][:count] for name in set(classes)])
        )


def neighbourhoods(queries: Photos, references: Photos, *, held_out: bool = False) -> list[Neighbourhood]:
    """A held-out query is its own near-copy, so it is left out."""
    found, floor = [], load_cue(queries.cue).floor
    for vector, near in zip(queries.vectors, queries.cosines(references), strict=True):
        rows = np.sort(np.argsort(-near)[: NEIGHBOURS + held_out])
        gathered = Gathered.of(vector, rows, references.vectors[rows], np.zeros(len(rows)), floor)
        voters = np.array([bool(references.tags[row]) for row in rows], bool)
        found.append(neighbourhood(gathered, voters, rows[:0], held_out=held_out))
    return found


def labels_of(references: Photos, listed: Sequence[str] = ()) -> Labels:
    return Labels.of(references.tags, [[]] * len(references), listed)


def names_of(
    references: Photos,
    labels: Labels,
    sample: np.ndarray,
    vectors: np.ndarray | None = None,
    listed: np.ndarray | None = None,
    starter: np.ndarray | None = None,
) -> Names:
    """By default the tags' own names, of which none is in a vocabulary."""
    count = len(labels.names)
    return Names.of(
        np.array([name_of(tag) for tag in labels.names]) if vectors is None else vectors,
        np.zeros(count, bool) if listed is None else listed,
        np.full(count, -1) if starter is None else starter,
        labels,
        sample[:, CONTENT],
        lambda rows: references.vectors[rows, CONTENT],
    )


def tag_model(
    references: Photos, weights: Weights, sample: np.ndarray, *, named: bool, fit: bool
) -> TagModel:
    labels = labels_of(references)
    names = names_of(references, labels, sample) if named else None
    model = TagModel(weights, labels, Crowd.of(sample[:, CONTENT]), names)
    rows = np.random.default_rng(0).permutation(len(references))[: HELD_OUT * fit]
    model.fit(list(zip(rows, neighbourhoods(references[rows], references, held_out=True), strict=True)))
    return model
