"""Finds the references whose keypoints verify each of `auto`'s queries, and those that share its overlay.

An overlay's keypoints would fill a shortlist with every photo that carries it. So a query that turns out
to have one is looked up again without them. What it finds depends on the query and the references alone.
"""

from typing import NamedTuple

import numpy as np

from regiontag_core.arrays import Arrays
from regiontag_core.cues.geometry import GEOMETRY, OVERLAY_SCORE, border_of, borders, some_keypoints
from regiontag_core.ids import PictureId
from regiontag_core.index.search import Best
from regiontag_core.inputs import Query
from regiontag_core.learning.neighbourhood import VERIFIED
from regiontag_core.methods.base import Block
from regiontag_core.vision.borders import share_border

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
    def __init__(self, block: Block, cue: str, *, for_tags: bool) -> None:
        """`for_tags`: a shortlist is followed only until its matches decide the tags."""
        assert block.pairs is not None
        self._block, self._references, self._pairs = block, block.references, block.pairs
        self._cue, self._for_tags = cue, for_tags

    def exhaustively(self) -> list[Verification]:
        verified = []
        for query in self._block.queries:
            others = self._pictures(rows := self._references.other_rows(query.id))
            found = _verification(rows, self._pairs.scores(query.picture, others))
            if (border := border_of(self._pairs.descriptor(query.picture)))[0] >= 0:
                theirs = np.reshape([border_of(self._pairs.descriptor(each)) for each in others], (-1, 3))
                found |= Verification({}, rows[share_border(border, theirs)])
            verified.append(found)
        return verified

    def by_index(self) -> list[Verification]:
        block, references, index = self._block, self._references, self._block.indexes[self._cue]
        verified, all_borders = [], None
        for query, probe, nearest in zip(
            block.queries, block.probes[self._cue], block.nearest[self._cue], strict=True
        ):
            found = self._shortlisted(query, nearest, until_overlay=True)
            carries = np.zeros(len(references), bool)
            if len(found.overlaid):
                overlay, rest, keypoints = self._split(query, found.overlaid)
                (nearest,) = index.search([index.probe(rest, query.id)], GEOMETRY.depth, references)
                found |= self._shortlisted(query, nearest, until_overlay=False)
                carries |= (
                    index.scores(index.probe(overlay, query.id), references) > OVERLAY_SCORE * keypoints
                )
            if (border := borders(probe.arrays)[0])[0] >= 0:
                if all_borders is None:
                    all_borders = index.gather(borders, np.arange(len(references)), references)
                carries |= share_border(border, all_borders)
            carries[references.own_rows(query.id)] = False
            verified.append(found | Verification({}, np.flatnonzero(carries)))
        return verified

    def _shortlisted(self, query: Query, nearest: Best, *, until_overlay: bool) -> Verification:
        def enough(compared: np.ndarray) -> bool:
            if until_overlay and np.count_nonzero(compared[:, _OVERLAY]) >= _OVERLAY_WITNESSES:
                return True
            return self._for_tags and _tags_are_decided(compared[:, _STRENGTH])

        others = len(self._references) - len(self._references.own_rows(query.id))
        rows = nearest.rows[: GEOMETRY.shortlist(nearest.scores, others)]
        compared = self._pairs.scores(query.picture, self._pictures(rows), enough)
        return _verification(rows[: len(compared)], compared)

    def _split(self, query: Query, overlaid: np.ndarray) -> tuple[Arrays, Arrays, int]:
        """The query's keypoints on those rows' overlay, its other keypoints, and the count of the first."""
        own, *witnesses = map(self._pairs.descriptor, [query.picture, *self._pictures(overlaid)])
        on_overlay = np.logical_or.reduce([GEOMETRY.overlay(own, each) for each in witnesses])
        return some_keypoints(own, on_overlay), some_keypoints(own, ~on_overlay), int(on_overlay.sum())

    def _pictures(self, rows: np.ndarray) -> list[PictureId]:
        return [self._references.pictures[row] for row in rows]


def _verification(rows: np.ndarray, compared: np.ndarray) -> Verification:
    strengths = zip(rows.tolist(), compared[:, _STRENGTH].tolist(), strict=True)
    return Verification({row: each for row, each in strengths if each}, rows[compared[:, _OVERLAY] > 0])


def _tags_are_decided(strengths: np.ndarray) -> bool:
    """A sure match decides the tags, and the index's candidates after a run of failures are noise."""
    return bool(strengths.max() >= VERIFIED and strengths[-_FAILURES_AFTER_A_MATCH:].max() < VERIFIED)
