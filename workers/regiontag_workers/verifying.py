"""Finds the references whose keypoints verify each of `auto`'s queries, and those that share its overlay.

An overlay's keypoints would fill a shortlist with every photo that carries it. So a query that turns out
to have one is looked up again without them. What it finds depends on the query and the references alone.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from regiontag_core.arrays import Arrays
from regiontag_core.cues.geometry import GEOMETRY, OVERLAY_SCORE, some_keypoints
from regiontag_core.learning.neighbourhood import VERIFIED
from regiontag_workers.pair_scores import PairScores
from regiontag_workers.references import References
from regiontag_workers.scanning import Index
from regiontag_workers.workspace import Workspace

_STRENGTH, _OVERLAY = map(GEOMETRY.columns.index, ("strength", "overlay"))
_FAILURES_AFTER_A_MATCH = 2
#: This many references with the query's overlay show where it lies.
_OVERLAY_WITNESSES = 2


class Verification(NamedTuple):
    #: The strength of each row that has any.
    strengths: dict[int, float]
    #: The rows that carry the query's overlay.
    overlaid: np.ndarray


class Verifier:
    def __init__(
        self, workspace: Workspace, references: References, pairs: PairScores, *, for_tags: bool
    ) -> None:
        """`for_tags`: a shortlist is followed only until its matches decide the tags."""
        self._workspace, self._references = workspace, references
        self._pairs, self._for_tags = pairs, for_tags

    def exhaustively(self, query: str, others: np.ndarray) -> Verification:
        return _verification(others, self._pairs.scores(query, self._units(others)))

    def by_index(
        self, queries: Sequence[str], others: Sequence[np.ndarray], index: Index, scanned: np.ndarray
    ) -> list[Verification]:
        """`others` has the rows that each query may match, and `scanned` is `index.scan()`."""
        found = [
            self._shortlisted(query, rows, scores, until_overlay=True)
            for query, rows, scores in zip(queries, others, scanned, strict=True)
        ]
        if not (places := [place for place, each in enumerate(found) if len(each.overlaid)]):
            return found
        overlays, rests = zip(
            *(self._split(queries[place], found[place].overlaid) for place in places), strict=True
        )
        for place, scores in zip(places, index.scan_for(rests), strict=True):
            again = self._shortlisted(queries[place], others[place], scores, until_overlay=False)
            found[place] = Verification(
                found[place].strengths | again.strengths, np.union1d(found[place].overlaid, again.overlaid)
            )
        for place, overlay, scores in zip(places, overlays, index.scan_for(overlays), strict=True):
            carriers = np.flatnonzero(scores > OVERLAY_SCORE * len(overlay["frames"]))
            found[place] = found[place]._replace(overlaid=np.union1d(found[place].overlaid, carriers))
        return found

    def _shortlisted(
        self, query: str, others: np.ndarray, scanned: np.ndarray, *, until_overlay: bool
    ) -> Verification:
        def enough(compared: np.ndarray) -> bool:
            if until_overlay and np.count_nonzero(compared[:, _OVERLAY]) >= _OVERLAY_WITNESSES:
                return True
            return self._for_tags and _tags_are_decided(compared[:, _STRENGTH])

        rows = others[GEOMETRY.shortlist(scanned[others])] if len(others) else others
        compared = self._pairs.leading(query, self._units(rows), enough)
        return _verification(rows[: len(compared)], compared)

    def _split(self, query: str, overlaid: np.ndarray) -> tuple[Arrays, Arrays]:
        """The query's keypoints on the overlay that it shares with those rows, and all its others."""
        own, *witnesses = self._workspace.descriptors("geometry", [query, *self._units(overlaid)])
        on_overlay = np.logical_or.reduce([GEOMETRY.overlay(own, each) for each in witnesses])
        return some_keypoints(own, on_overlay), some_keypoints(own, ~on_overlay)

    def _units(self, rows: np.ndarray) -> list[str]:
        return [self._references.units[row] for row in rows]


def _verification(rows: np.ndarray, compared: np.ndarray) -> Verification:
    strengths = zip(rows.tolist(), compared[:, _STRENGTH].tolist(), strict=True)
    return Verification({row: each for row, each in strengths if each}, rows[compared[:, _OVERLAY] > 0])


def _tags_are_decided(strengths: np.ndarray) -> bool:
    """A sure match decides the tags, and the index's candidates after a run of failures are noise."""
    return bool(strengths.max() >= VERIFIED and strengths[-_FAILURES_AFTER_A_MATCH:].max() < VERIFIED)
