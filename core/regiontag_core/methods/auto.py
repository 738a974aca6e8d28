"""`auto`: embeddings find the neighbours, keypoints verify some, and each is trusted as far as it earns."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from regiontag_core.arrays import Arrays, best
from regiontag_core.cues.embedding import vectors
from regiontag_core.cues.geometry import GEOMETRY
from regiontag_core.index.references import References
from regiontag_core.index.search import Best
from regiontag_core.learning.labels import Labels
from regiontag_core.learning.neighbourhood import NEIGHBOURS, VERIFIED, Neighbourhood, neighbourhood
from regiontag_core.learning.ranking import RERANKED, rank_hits, tail_scores
from regiontag_core.learning.shared_overlay import discount_overlay, overlay_share
from regiontag_core.learning.tag_model import fit_tag_model, propose, teaching_value
from regiontag_core.methods.base import Block, Method, Suggestion
from regiontag_core.methods.verifying import Verifier


class _Candidates(NamedTuple):
    """A query's nearest embeddings and verified matches. No vector shows an overlay that both have."""

    rows: np.ndarray
    query: np.ndarray
    vectors: np.ndarray
    strength: np.ndarray


class Auto(Method[Neighbourhood]):
    match_type = Neighbourhood

    def depths(self, references: References, hits: int | None) -> dict[str, int]:
        content, keypoints = self.preset.cues
        depth = max(RERANKED, references.rows_for(hits)) if hits else NEIGHBOURS
        return {content: depth} | ({} if self.exhaustive else {keypoints: GEOMETRY.depth})

    def rank(self, block: Block, hits: int) -> list[Best]:
        ranked = []
        for found, nearest in zip(
            self._candidates(block, for_tags=False), block.nearest[self.preset.cues[0]], strict=True
        ):
            beyond = ~np.isin(nearest.rows, found.rows)
            first = rank_hits(found.query, found.vectors, found.strength) if len(found.rows) else np.empty(0)
            scores = np.concatenate([first, tail_scores(nearest.scores[beyond])])
            kept = best(scores, block.references.rows_for(hits))
            ranked.append(Best(np.concatenate([found.rows, nearest.rows[beyond]])[kept], scores[kept]))
        return ranked

    def retrieve(self, block: Block, held_out: bool) -> list[Neighbourhood]:
        voters = block.references.voters
        return [
            neighbourhood(query, rows, vectors, strength, voters[rows], held_out=held_out)
            for rows, query, vectors, strength in self._candidates(block, for_tags=True)
        ]

    def fit(self, held_out: Sequence[tuple[int, Neighbourhood]], labels: Labels) -> Arrays:
        return fit_tag_model(held_out, labels)

    def propose(
        self, match: Neighbourhood, model: Arrays, references: References, labels: Labels
    ) -> Suggestion:
        # Verified matches take the top tenth of the scale, above any likeness of embeddings.
        scores = np.where(
            match.strength >= VERIFIED, 0.9 + 0.1 * match.strength, 0.9 * match.similarity.clip(0, 1)
        )
        tags = propose(model, match, labels)
        nearest = float(match.similarity[references.voters[match.rows]].max(initial=0))
        return Suggestion(tags, match.rows, scores, teaching_value(tags, match), nearest)

    def _candidates(self, block: Block, *, for_tags: bool) -> Iterator[_Candidates]:
        content, keypoints = self.preset.cues
        verifier, count = Verifier(block, keypoints, for_tags=for_tags), NEIGHBOURS if for_tags else RERANKED
        verified = verifier.exhaustively() if self.exhaustive else verifier.by_index()
        wanted = [
            np.concatenate(
                [near.rows[:count], np.setdiff1d(list(found.strengths), near.rows[:count])]
            ).astype(np.int32)
            for near, found in zip(block.nearest[content], verified, strict=True)
        ]
        index, distinct = block.indexes[content], np.unique(np.concatenate(wanted))
        gathered = index.gather(vectors, distinct, block.references)
        for rows, (strengths, overlaid), probe in zip(wanted, verified, block.probes[content], strict=True):
            share = overlay_share(index.scores(probe, block.references)[overlaid]) if len(overlaid) else 0.0
            stored, carries = gathered[distinct.searchsorted(rows)], np.isin(rows, overlaid)
            strength = np.array([strengths.get(row, 0.0) for row in rows.tolist()], np.float32)
            yield _Candidates(
                rows, *discount_overlay(vectors(probe.arrays)[0], stored, carries, share), strength
            )


METHOD = Auto
