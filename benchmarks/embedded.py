"""Labelled sets as embedding vectors, and `auto`'s tagging on them in memory, without keypoints."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.datasets import labelled
from regiontag_core.cues import CUES
from regiontag_core.cues.embedding import EMBEDDING
from regiontag_core.learning.labels import Labels
from regiontag_core.learning.neighbourhood import NEIGHBOURS, Neighbourhood, neighbourhood
from regiontag_core.learning.tag_model import TagScore, fit_tag_model, propose
from regiontag_core.media.images import decode_picture
from regiontag_core.methods import HELD_OUT
from regiontag_core.models.pinned import DINOV2
from regiontag_core.user_cache import cache_folder
from regiontag_core.vision.embedding_vectors import CONTENT, to_unit
from regiontag_core.vision.picture import Picture


def read_picture(path: Path) -> Picture:
    with path.open("rb") as stream:
        return decode_picture(stream)


@dataclass(frozen=True)
class Photos:
    paths: list[Path]
    vectors: np.ndarray
    tags: list[list[str]]

    @classmethod
    def of(cls, name: str) -> "Photos":
        """A set's tagged photos. Their vectors are kept in the user's cache for the next run."""
        table = labelled(name)
        kept = cache_folder("benchmarks") / f"{name}-{DINOV2.id}-{CUES['embedding'].version}.npy"
        if not kept.exists():
            np.save(
                kept,
                EMBEDDING.index([EMBEDDING.describe(read_picture(path)) for path in table], {})["vectors"],
            )
        return cls(list(table), np.load(kept), list(table.values()))

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, rows: np.ndarray) -> "Photos":
        rows = np.arange(len(self))[rows]
        return Photos([self.paths[row] for row in rows], self.vectors[rows], [self.tags[row] for row in rows])

    def cosines(self, others: "Photos") -> np.ndarray:
        return to_unit(self.vectors[:, CONTENT]) @ to_unit(others.vectors[:, CONTENT]).T

    def few_of_each(self, count: int, seed: int) -> np.ndarray:
        """A mask of `count` random photos of each class."""
        order = np.random.default_rng(seed).permutation(len(self))
        classes = np.array([own[0] for own in self.tags])[order]
        return np.isin(np.arange(len(self)), [order[classes == name][:count] for name in set(classes)])


def neighbourhoods(queries: Photos, references: Photos, *, held_out: bool = False) -> list[Neighbourhood]:
    """A held-out query is its own near-copy, so it is left out."""
    found = []
    for vector, cosines in zip(queries.vectors, queries.cosines(references), strict=True):
        rows = np.argsort(-cosines)[: NEIGHBOURS + held_out]
        strength, voters = np.zeros(len(rows)), np.array([bool(references.tags[row]) for row in rows])
        found.append(
            neighbourhood(vector, rows, references.vectors[rows], strength, voters, held_out=held_out)
        )
    return found


def labels_of(references: Photos) -> Labels:
    return Labels.of(references.tags, [[]] * len(references))


def annotate(references: Photos, labels: Labels, around: list[Neighbourhood]) -> list[list[TagScore]]:
    """Fits to the references, and proposes tags for each neighbourhood."""
    rows = np.random.default_rng(0).permutation(len(references))[:HELD_OUT]
    held_out = neighbourhoods(references[rows], references, held_out=True)
    model = fit_tag_model(list(zip(rows, held_out, strict=True)), labels)
    return [propose(model, each, labels) for each in around]
