"""A cue's index. It is read a shard at a time, so memory does not grow with the references."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from regiontag_core.arrays import Arrays, best
from regiontag_core.cues.base import Cue
from regiontag_core.ids import PictureId, SubjectId
from regiontag_core.index.references import References, fingerprints


class Probe(NamedTuple):
    """A query in the form that the cue scans for."""

    arrays: Arrays
    #: The references of its item are left out of a search.
    id: SubjectId


class Best(NamedTuple):
    """Rows of references and their scores, best first. A tie goes to the lower row."""

    rows: np.ndarray
    scores: np.ndarray


def merge(found: Sequence[Best], k: int) -> Best:
    """The best `k` of what was found in several parts of an index, which may overlap."""
    rows, first = np.unique(np.concatenate([each.rows for each in found]), return_index=True)
    scores = np.concatenate([each.scores for each in found])[first]
    kept = best(scores, k)
    return Best(rows[kept], scores[kept])


def build_shard(cue: Cue, members: list[PictureId], descriptors: Sequence[Arrays], learnt: Arrays) -> Arrays:
    return cue.index(descriptors, learnt) | {"members": fingerprints(members)}


class Index:
    """Shards may overlap, and may hold pictures that are not references."""

    def __init__(self, cue: Cue, learnt: Arrays, shards: dict[str, Callable[[], Arrays]]) -> None:
        """`shards` gives what loads each, by its name."""
        self._cue, self._learnt, self._shards = cue, learnt, shards

    def probe(self, descriptor: Arrays, id: SubjectId) -> Probe:
        return Probe(self._cue.probe(descriptor, self._learnt), id)

    def search(self, queries: Sequence[Probe], k: int, among: References) -> list[Best]:
        found = [Best(np.empty(0, np.int64), np.empty(0, np.float32))] * len(queries)
        own_rows = [among.own_rows(query.id) for query in queries]
        for shard, rows in self._each_shard(among):
            scanned = self._cue.scan([query.arrays for query in queries], shard, self._learnt)
            for place, (scores, so_far) in enumerate(zip(scanned, found, strict=True)):
                floor = so_far.scores[-1] if len(so_far.rows) == k else -np.inf
                fit = np.flatnonzero((scores >= floor) & (rows >= 0))
                if len(own_rows[place]):
                    fit = fit[~np.isin(rows[fit], own_rows[place])]
                found[place] = merge([so_far, Best(rows[fit], scores[fit])], k)
        return found

    def scores(self, query: Probe, among: References) -> np.ndarray:
        """One query's score for every reference, for what needs more than the best."""
        scores = np.zeros(len(among) + 1, np.float32)  # The last takes the members whose row is -1.
        for shard, rows in self._each_shard(among):
            scores[rows] = self._cue.scan([query.arrays], shard, self._learnt)[0]
        return scores[:-1]

    def gather(
        self, field: Callable[[Arrays], np.ndarray], rows: np.ndarray, among: References
    ) -> np.ndarray:
        """What `field` takes from the shards for these references, whose rows are ascending."""
        places, parts = [], []
        for shard, held in self._each_shard(among):
            wanted = np.flatnonzero(np.isin(held, rows, kind="table"))
            places.append(held[wanted])
            parts.append(field(shard)[wanted])
        return np.concatenate(parts)[np.unique(np.concatenate(places), return_index=True)[1]]

    def _each_shard(self, among: References) -> Iterator[tuple[Arrays, np.ndarray]]:
        for name, load in self._shards.items():
            shard = load()
            if name not in among.in_shard:
                among.in_shard[name] = among.rows(shard["members"])
            yield shard, among.in_shard[name]
