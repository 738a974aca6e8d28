"""What a cue can do. Positions are (x, y) in units of the picture's long side, so any preview fits them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from regiontag_core.arrays import Arrays
from regiontag_core.vision.picture import Picture


@dataclass(frozen=True)
class Evidence:
    """What a cue sees in one picture."""

    #: (h, w) uint8 over the whole picture: 0 outside any area, then 1, 2, … in order of rank.
    areas: np.ndarray | None = None
    #: (n, 3): x, y and radius of the keypoints that were kept, and of those that a mask dropped.
    kept: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))
    dropped: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))


@dataclass(frozen=True)
class Links:
    """What a cue matches between two pictures."""

    score: float
    #: (n, 4): x and y in the query, then x and y in the other picture.
    lines: np.ndarray = field(default_factory=lambda: np.empty((0, 4)))


class Cue(ABC):
    """One way to describe pictures and to score them against each other.

    Every result is a pure function of its arguments. A score never depends on which other pictures share
    a shard or a batch, not even in its last bit.
    """

    @abstractmethod
    def describe(self, picture: Picture) -> Arrays:
        """The stored descriptor. It depends on this picture alone."""

    def describe_batch(self, pictures: Sequence[Picture]) -> list[Arrays]:
        """What jobs call. A cue that is faster on several pictures at once overrides it."""
        return list(map(self.describe, pictures))

    def learn(self, sample: Sequence[Arrays], collection_size: int) -> Arrays:
        """The cue's part of a snapshot, from 1 to 1,024 descriptors that are loaded as they are read."""
        return {}

    @abstractmethod
    def index(self, descriptors: Sequence[Arrays], learnt: Arrays) -> Arrays:
        """One shard of the cue's index, over 1 to 2,048 descriptors that are loaded as they are read."""

    def probe(self, descriptor: Arrays, learnt: Arrays) -> Arrays:
        """The query in the form that `scan` takes, worked out once for all shards."""
        return descriptor

    @abstractmethod
    def scan(self, probes: Sequence[Arrays], shard: Arrays, learnt: Arrays) -> np.ndarray:
        """(probes, pictures in the shard) finite float32 similarities; higher is more alike."""

    @abstractmethod
    def evidence(self, picture: Picture) -> Evidence:
        """What `describe` finds in the picture, for drawing."""

    @abstractmethod
    def links(self, query: Arrays, other: Arrays, learnt: Arrays) -> Links:
        """The pair's score and the matches behind it, for drawing."""


class PairCue(Cue):
    """A cue whose index only shortlists: the exact score needs both descriptors."""

    #: Names of the numbers that `compare` gives for a pair. The first is the score.
    columns: tuple[str, ...]
    #: How many of a query's best `scan` scores `shortlist` is given.
    depth: int

    def shortlist(self, scores: np.ndarray, references: int) -> int:
        """How many of a query's best references, whose `scores` are in order, are worth comparing."""
        return len(scores)

    @abstractmethod
    def compare(self, query: Arrays, other: Arrays) -> np.ndarray:
        """(2, columns) float32: query to other, then exactly what `compare(other, query)[0]` gives."""
