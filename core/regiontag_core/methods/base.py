"""What a method can do. It knows nothing of stores and tasks."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from regiontag_core.arrays import Arrays
from regiontag_core.index.pair_scores import PairScores
from regiontag_core.index.references import References
from regiontag_core.index.search import Best, Index, Probe
from regiontag_core.inputs import Query
from regiontag_core.learning.evidence import Crowd
from regiontag_core.learning.labels import Labels
from regiontag_core.learning.names import Names
from regiontag_core.learning.tag_model import TagScore
from regiontag_core.methods import Preset

#: A dataclass of arrays: all that a method needs to know of a query in order to tag it.
Match = TypeVar("Match")


@dataclass(frozen=True)
class Block:
    """Some queries, and what they are matched against. The mappings are by cue."""

    queries: Sequence[Query]
    references: References
    indexes: Mapping[str, Index]
    probes: Mapping[str, Sequence[Probe]]
    #: Each query's best references, as many as the method's `depths` asks for.
    nearest: Mapping[str, Sequence[Best]]
    pairs: PairScores | None


@dataclass(frozen=True)
class Suggestion:
    """Every tag that a query might have, best first, and the references behind them."""

    tags: Sequence[TagScore]
    #: The rows of those references, and their scores as they are shown.
    rows: np.ndarray
    scores: np.ndarray
    teaches: float = 0.0
    nearest: float = 0.0


class Method(ABC, Generic[Match]):
    """Each result depends on one query and the references alone, never on the rest of its block."""

    match_type: type[Match]

    def __init__(self, preset: Preset, exhaustive: bool) -> None:
        """In an `exhaustive` run the pair cue has no index, and is to score every pair."""
        self.preset, self.exhaustive = preset, exhaustive

    @abstractmethod
    def depths(self, references: References, hits: int | None) -> dict[str, int]:
        """How many references it needs of each cue's index: to `rank` so many hits, or else to `retrieve`."""

    @abstractmethod
    def rank(self, block: Block, hits: int) -> list[Best]:
        """For a search: each query's scored references, in any order, for at least so many hits."""

    @abstractmethod
    def retrieve(self, block: Block, held_out: bool) -> list[Match]:
        """Reads no tag, so it is stored and outlasts their changes. `held_out` queries are for `fit`."""

    def fit(
        self, held_out: Sequence[tuple[int, Match]], labels: Labels, crowd: Crowd, names: Names | None
    ) -> Arrays:
        """For a calibrated method: its model, from references that are each given by their row."""
        return {}

    @abstractmethod
    def propose(
        self, matches: Sequence[Match], model: Arrays, references: References, labels: Labels
    ) -> Iterator[Suggestion]: ...


def load_method(preset: Preset, exhaustive: bool) -> Method[object]:
    return importlib.import_module(f"{__package__}.{preset.module}").METHOD(preset, exhaustive)
