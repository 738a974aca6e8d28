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
from regiontag_core.vision.borders import border_colour, share_border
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

    def __or__(self, other: "Verification") -> "Verification":
        return Verification(self.strengths | other.strengths, np.union1d(self.overlaid, other.overlaid))


class Verifier:
    def __init__(
        self, workspace: Workspace, references: References, pairs: PairScores, *, for_tags: bool
    ) -> None:
        """`for_tags`: a shortlist is followed only until its matches decide the tags."""
        self._workspace, self._references = workspace, references
        self._pairs, self._for_tags = pairs, for_tags

    def exhaustively(self, query: str, others: np.ndarray) -> Verification:
        found = _verification(others, self._pairs.scores(query, self._units(others)))
        if (border := self._border(query))[0] < 0:
            return found
        borders = np.reshape([self._border(unit) for unit in self._units(others)], (-1, 3))
        return found | Verification({}, others[share_border(border, borders)])

    def by_index(
        self, queries: Sequence[str], others: Sequence[np.ndarray], index: Index, scanned: np.ndarray
    ) -> list[Verification]:
        """`others` has the rows that each query may match, and `scanned` is `index.scan()`."""
        found = [
            self._shortlisted(query, rows, scores, until_overlay=True)
            for query, rows, scores in zip(queries, others, scanned, strict=True)
        ]
        if places := [place for place, each in enumerate(found) if len(each.overlaid)]:
            parts = (self._split(queries[place], found[place].overlaid) for place in places)
            overlays, rests = zip(*parts, strict=True)
            for place, scores in zip(places, index.scan_for(rests), strict=True):
                found[place] |= self._shortlisted(queries[place], others[place], scores, until_overlay=False)
            for place, overlay, scores in zip(places, overlays, index.scan_for(overlays), strict=True):
                carries = scores[others[place]] > OVERLAY_SCORE * len(overlay["frames"])
                found[place] |= Verification({}, others[place][carries])
        if places := [place for place, probe in enumerate(index.probes) if probe["borders"][0, 0] >= 0]:
            (borders,) = index.gather("borders", [np.arange(len(self._references))])
            for place in places:
                carries = share_border(index.probes[place]["borders"][0], borders[others[place]])
                found[place] |= Verification({}, others[place][carries])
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

    def _border(self, unit: str) -> np.ndarray:
        return border_colour(self._workspace.descriptor("geometry", unit)["thumbnail"])

    def _units(self, rows: np.ndarray) -> list[str]:
        return [self._references.units[row] for row in rows]


def _verification(rows: np.ndarray, compared: np.ndarray) -> Verification:
    strengths = zip(rows.tolist(), compared[:, _STRENGTH].tolist(), strict=True)
    return Verification({row: each for row, each in strengths if each}, rows[compared[:, _OVERLAY] > 0])


def _tags_are_decided(strengths: np.ndarray) -> bool:
    """A sure match decides the tags, and the index's candidates after a run of failures are noise."""
    return bool(strengths.max() >= VERIFIED and strengths[-_FAILURES_AFTER_A_MATCH:].max() < VERIFIED)
