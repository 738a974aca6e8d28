"""Finds each query's candidates and scores them. Nothing here reads a tag.

For each query the output has `rows` of references, and a row of `values` for each of those.
"""

from collections.abc import Iterator

import numpy as np

from regiontag_core.arrays import Arrays, stack_ragged
from regiontag_core.learning import paper
from regiontag_core.learning.neighbourhood import NEIGHBOURS, neighbourhood
from regiontag_core.learning.ranking import RERANKED, rank_hits, tail_scores
from regiontag_core.learning.shared_overlay import discount_overlay, overlay_share
from regiontag_workers.pair_scores import PairScores
from regiontag_workers.scanning import Index, best
from regiontag_workers.task import Task
from regiontag_workers.verifying import Verification, Verifier
from regiontag_workers.workspace import Workspace

#: In a keypoint score's mean and deviation, this many references stand for those not shortlisted: the
#: first by id, and ids are hashes, so the sample is random and changes little as the collection grows.
_MOMENT_SAMPLE = 64
#: How many of its best references each cue adds to a shortlist.
_SHORTLISTED = 50


def compare(workspace: Workspace, task: Task) -> None:
    """Scores one part of an exhaustive run that is too large for `match` to score by itself."""
    pairs = _pair_scores(workspace, task)
    units = workspace.references(task.spec["references"]).units
    part = [units[row] for row in np.flatnonzero(pairs.part_of(units) == task.spec["part"])]
    for query in task.ids:
        pairs.scores(query, [unit for unit in part if unit != query])
    workspace.store.put(task.output, b"")


def match(workspace: Workspace, task: Task) -> None:
    matcher = _Matcher(workspace, task)
    found = list(matcher.by_evidence() if task.spec["fusion"] == "evidence" else matcher.by_sum())
    moments = np.array([each.get("moments", ()) for each in found], np.float64)
    workspace.put(task.output, {**stack_ragged(found, ["rows", "values"]), "moments": moments})


def read_matches(workspace: Workspace, key: str) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Each query's rows, values and moments."""
    matches = workspace.store.get_arrays(key)
    for start, end, moments in zip(
        matches["offsets"], matches["offsets"][1:], matches["moments"], strict=False
    ):
        yield matches["rows"][start:end], matches["values"][start:end], moments


def _pair_scores(workspace: Workspace, task: Task) -> PairScores:
    return PairScores(
        workspace, task.spec["pair_cue"], parts=task.layout["parts"], mutual=task.layout["mutual"]
    )


class _Matcher:
    def __init__(self, workspace: Workspace, task: Task) -> None:
        self._workspace, self._task, self._spec = workspace, task, task.spec
        self._references = workspace.references(task.spec["references"])
        # An exhaustive run has no index for its keypoints.
        self._indexes = {cue: Index(workspace, task, cue) for cue in task.spec["learnt"]}
        self._scanned = {cue: index.scan() for cue, index in self._indexes.items()}
        self._pair_cue = task.spec["pair_cue"]
        self._pairs = _pair_scores(workspace, task) if self._pair_cue else None

    def by_sum(self) -> Iterator[Arrays]:
        """The papers' methods. Values are the cues' raw scores."""
        depth = self._spec["depth"]
        for query, others, scanned in self._queries():
            if self._pairs is None:
                chosen = [best(scores, depth) for scores in scanned.values()]
            elif self._spec["exhaustive"]:
                chosen = [np.arange(len(others))]
            else:
                chosen = [best(scores, max(depth, _SHORTLISTED)) for scores in scanned.values()]
                chosen += [self._pairs.cue.shortlist(scanned[self._pair_cue])]
            shortlist = np.unique(np.concatenate(chosen))
            sample = np.arange(min(_MOMENT_SAMPLE, len(others)) if self._pairs else 0)
            places = np.union1d(shortlist, sample)
            values, moments = [], []
            for cue in self._spec["cues"]:
                if cue == self._pair_cue:
                    values.append(self._compared(query, others[places])[:, 0])
                    # The sample stands for all that were not shortlisted; a shortlisted one only for itself.
                    unseen = (len(others) - len(shortlist)) / max(len(places) - len(shortlist), 1)
                    moments.append(paper.moments(values[-1], np.where(np.isin(places, shortlist), 1, unseen)))
                else:
                    values.append(scanned[cue][places])
                    moments.append(paper.moments(scanned[cue]))
            yield {"rows": others[places], "values": np.stack(values, axis=1), "moments": np.array(moments)}

    def by_evidence(self) -> Iterator[Arrays]:
        """`auto`. Values are a hit's score, or a neighbour's similarity, weight and strength."""
        purpose, embedding = self._spec["purpose"], self._indexes["embedding"]
        verified, count = self._verified(), RERANKED if purpose == "search" else NEIGHBOURS
        candidates = [
            self._candidates(others, scanned["embedding"], found.strengths, count)
            for (_, others, scanned), found in zip(self._queries(), verified, strict=True)
        ]
        gathered = embedding.gather("vectors", [rows for rows, _, _ in candidates])
        for place, ((rows, strength, tail), stored) in enumerate(zip(candidates, gathered, strict=True)):
            overlaid = verified[place].overlaid
            share = overlay_share(self._scanned["embedding"][place, overlaid])
            vector = embedding.probes[place]["vectors"][0]
            vector, vectors = discount_overlay(vector, stored, np.isin(rows, overlaid), share)
            if purpose == "search":
                beyond = tail_scores(self._scanned["embedding"][place, tail])
                scores = np.concatenate([rank_hits(vector, vectors, strength) if len(rows) else [], beyond])
                kept = best(scores, self._spec["depth"])
                yield {
                    "rows": np.concatenate([rows, tail])[kept],
                    "values": scores[kept, None].astype(np.float32),
                }
            else:
                voters = self._references.voters[rows]
                near = neighbourhood(vector, rows, vectors, strength, voters, held_out=purpose == "held-out")
                yield {
                    "rows": near.rows,
                    "values": np.stack([near.similarity, near.weight, near.strength], axis=1),
                }

    def _verified(self) -> list[Verification]:
        assert self._pairs is not None
        for_tags = self._spec["purpose"] != "search"
        verifier = Verifier(self._workspace, self._references, self._pairs, for_tags=for_tags)
        queries, others = self._task.ids, [others for _, others, _ in self._queries()]
        if self._spec["exhaustive"]:
            return list(map(verifier.exhaustively, queries, others))
        return verifier.by_index(
            queries, others, self._indexes[self._pair_cue], self._scanned[self._pair_cue]
        )

    def _candidates(
        self, others: np.ndarray, similarity: np.ndarray, strength_of: dict[int, float], count: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The nearest embeddings and the verified matches, their strengths, and the rows that follow them."""
        verified = np.array(list(strength_of), np.int64)
        nearest = others[best(similarity, max(count, self._spec["depth"]))]
        rows = np.concatenate([nearest[:count], np.setdiff1d(verified, nearest[:count])]).astype(np.int32)
        strength = np.array([strength_of.get(row, 0.0) for row in rows.tolist()], np.float32)
        return rows, strength, nearest[count:][~np.isin(nearest[count:], verified)]

    def _compared(self, query: str, rows: np.ndarray) -> np.ndarray:
        assert self._pairs is not None
        return self._pairs.scores(query, [self._references.units[row] for row in rows])

    def _queries(self) -> Iterator[tuple[str, np.ndarray, dict[str, np.ndarray]]]:
        """Each query, the rows that are not its own, and each cue's scores for those."""
        for place, query in enumerate(self._task.ids):
            others = self._references.others(self._spec["owners"].get(query, query))
            yield query, others, {cue: scores[place, others] for cue, scores in self._scanned.items()}
