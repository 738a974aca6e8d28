"""`auto` and `fast`: embeddings find the neighbours, keypoints verify some, and one model weighs it all."""

from collections.abc import Iterator, Sequence

import numpy as np

from regiontag_core.arrays import Arrays, best
from regiontag_core.cues.embedding import floor_of, vectors
from regiontag_core.cues.geometry import GEOMETRY
from regiontag_core.index.references import References
from regiontag_core.index.search import Best
from regiontag_core.learning.evidence import Crowd
from regiontag_core.learning.labels import Labels
from regiontag_core.learning.names import Names
from regiontag_core.learning.neighbourhood import NEIGHBOURS, VERIFIED, Gathered, Neighbourhood, neighbourhood
from regiontag_core.learning.odds import built_in
from regiontag_core.learning.ranking import RERANKED, rank_hits, tail_scores
from regiontag_core.learning.shared_overlay import discount_overlay, overlay_share
from regiontag_core.learning.tag_model import TagModel, teaching_value
from regiontag_core.methods.base import Block, Method, Suggestion
from regiontag_core.methods.verifying import Verifier


class Auto(Method[Neighbourhood]):
    match_type = Neighbourhood

    @property
    def content(self) -> str:
        return self.preset.cues[0]

    def depths(self, references: References, hits: int | None) -> dict[str, int]:
        depths = {self.content: max(RERANKED, references.rows_for(hits)) if hits else NEIGHBOURS}
        keypoints = self.preset.pair_cue
        return depths | ({keypoints: GEOMETRY.depth} if keypoints and not self.exhaustive else {})

    def rank(self, block: Block, hits: int) -> list[Best]:
        ranked = []
        for found, nearest in zip(
            self._gathered(block, for_tags=False), block.nearest[self.content], strict=True
        ):
            beyond = ~np.isin(nearest.rows, found.rows)
            first = rank_hits(found.similarities, found.strength) if len(found.rows) else np.empty(0)
            scores = np.concatenate([first, tail_scores(nearest.scores[beyond])])
            kept = best(scores, block.references.rows_for(hits))
            ranked.append(Best(np.concatenate([found.rows, nearest.rows[beyond]])[kept], scores[kept]))
        return ranked

    def retrieve(self, block: Block, held_out: bool) -> list[Neighbourhood]:
        references = block.references
        return [
            neighbourhood(
                found, references.voters[found.rows], references.own_rows(query.id), held_out=held_out
            )
            for query, found in zip(block.queries, self._gathered(block, for_tags=True), strict=True)
        ]

    def fit(
        self, held_out: Sequence[tuple[int, Neighbourhood]], labels: Labels, crowd: Crowd, names: Names | None
    ) -> Arrays:
        (model := TagModel(built_in(self.content), labels, crowd, names)).fit(held_out)
        return model.stored()

    def propose(
        self, matches: Sequence[Neighbourhood], model: Arrays, references: References, labels: Labels
    ) -> Iterator[Suggestion]:
        fitted = TagModel.load(built_in(self.content), labels, model)
        for match in matches:
            # Verified matches take the top tenth of the scale, above any likeness of embeddings.
            scores = np.where(
                match.strength >= VERIFIED, 0.9 + 0.1 * match.strength, 0.9 * match.similarity.clip(0, 1)
            )
            tags = fitted.propose(match)
            nearest = float(match.similarity[references.voters[match.rows]].max(initial=0))
            yield Suggestion(tags, match.rows, scores, teaching_value(tags, match), nearest)

    def _gathered(self, block: Block, *, for_tags: bool) -> Iterator[Gathered]:
        """Each query's nearest embeddings and verified matches. An overlay that two have is no likeness."""
        index, probes, floor = block.indexes[self.content], block.probes[self.content], floor_of(self.content)
        if not (keypoints := self.preset.pair_cue):  # Only a vocabulary, and no reference.
            for query in (vectors(probe.arrays) for probe in probes):
                yield Gathered.of(query[0], np.empty(0, np.int32), query[:0], np.empty(0, np.float32), floor)
            return
        verifier, count = Verifier(block, keypoints, for_tags=for_tags), NEIGHBOURS if for_tags else RERANKED
        verified = verifier.exhaustively() if self.exhaustive else verifier.by_index()
        wanted = [
            np.union1d(near.rows[:count], list(found.strengths)).astype(np.int32)
            for near, found in zip(block.nearest[self.content], verified, strict=True)
        ]
        distinct = np.unique(np.concatenate(wanted))
        stored = index.gather(vectors, distinct, block.references)
        for rows, (strengths, overlaid), probe in zip(wanted, verified, probes, strict=True):
            share = overlay_share(index.scores(probe, block.references)[overlaid]) if len(overlaid) else 0.0
            strength = np.array([strengths.get(row, 0.0) for row in rows.tolist()], np.float32)
            found = Gathered.of(
                vectors(probe.arrays)[0], rows, stored[distinct.searchsorted(rows)], strength, floor
            )
            yield found._replace(
                similarities=discount_overlay(found.similarities, np.isin(rows, overlaid), share)
            )


METHOD = Auto
