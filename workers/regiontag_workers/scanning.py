"""Scores a batch of queries against every reference through a cue's index."""

from collections.abc import Iterator, Sequence

import numpy as np

from regiontag_core.arrays import Arrays
from regiontag_core.cues import load_cue
from regiontag_workers.task import Task
from regiontag_workers.workspace import Workspace


class Index:
    """Shards may overlap, and may hold pictures that are not references."""

    def __init__(self, workspace: Workspace, task: Task, cue: str) -> None:
        self._workspace, self._name, self._cue = workspace, cue, load_cue(cue)
        self._learnt_id = task.spec["learnt"][cue]
        self._learnt = workspace.learnt(self._learnt_id)
        self._references = workspace.references(task.spec["references"])
        self._shard_ids: list[str] = workspace.listed(task.layout["shards"][cue])
        self._rows: dict[str, np.ndarray] = workspace.remember(("rows", task.spec["references"]), dict)
        self.probes = [self._cue.probe(each, self._learnt) for each in workspace.descriptors(cue, task.ids)]

    def scan(self) -> np.ndarray:
        """(queries, references). Each shard is read once for the whole batch."""
        return self._scan(self.probes)

    def scan_for(self, descriptors: Sequence[Arrays]) -> np.ndarray:
        """The same for other descriptors than the queries' stored ones."""
        return self._scan([self._cue.probe(each, self._learnt) for each in descriptors])

    def _scan(self, probes: Sequence[Arrays]) -> np.ndarray:
        # The extra column takes the members that are not references, whose row is -1.
        scores = np.zeros((len(probes), len(self._references) + 1), np.float32)
        for shard, rows in self._shards():
            scores[:, rows] = self._cue.scan(probes, shard, self._learnt)
        return scores[:, :-1]

    def gather(self, name: str, wanted: Sequence[np.ndarray]) -> list[np.ndarray]:
        """For each query, the rows of a shard array that belong to the references it wants."""
        distinct, places = np.unique(np.concatenate(wanted), return_inverse=True)
        slot = np.full(len(self._references) + 1, -1)
        slot[distinct] = np.arange(len(distinct))
        like = self.probes[0][name]
        gathered = np.empty((len(distinct), *like.shape[1:]), like.dtype)
        for shard, rows in self._shards():
            held = np.flatnonzero(slot[rows] >= 0)
            gathered[slot[rows[held]]] = shard[name][held]
        return [gathered[each] for each in np.split(places, np.cumsum([len(rows) for rows in wanted])[:-1])]

    def _shards(self) -> Iterator[tuple[Arrays, np.ndarray]]:
        for shard_id in self._shard_ids:
            shard = self._workspace.shard(self._name, self._learnt_id, shard_id)
            if shard_id not in self._rows:
                self._rows[shard_id] = self._references.rows(shard["members"])
            yield shard, self._rows[shard_id]


def best(scores: np.ndarray, count: int) -> np.ndarray:
    """The places of the highest scores, best first; a tie goes to the earlier place."""
    places = np.arange(len(scores))
    if count < len(scores):
        places = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
    return places[np.argsort(-scores[places], kind="stable")[:count]]
