"""The papers' methods: the cues' scores are added, z-scored if there are several, and the nearest vote."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from regiontag_core.arrays import Arrays
from regiontag_core.index.references import References
from regiontag_core.index.search import Best
from regiontag_core.learning import paper
from regiontag_core.learning.labels import Labels
from regiontag_core.learning.tag_model import TagScore
from regiontag_core.methods.base import Block, Method, Suggestion

#: The first paper's L.
VOTERS = 4
#: In a keypoint score's mean and deviation, this many references stand for those not shortlisted: the
#: first by id, and ids are hashes, so the sample is random and changes little as the collection grows.
MOMENT_SAMPLE = 64
#: How many of its best references each cue adds to a shortlist.
SHORTLISTED = 50


@dataclass(frozen=True)
class Voters:
    rows: np.ndarray
    #: (rows, cues): what each cue adds to the similarity.
    shares: np.ndarray


class Papers(Method[Voters]):
    match_type = Voters

    def depths(self, references: References, hits: int | None) -> dict[str, int]:
        depth = max(references.rows_for(hits or VOTERS), SHORTLISTED if self.preset.pair_cue else 0)
        return {} if self.exhaustive else dict.fromkeys(self.preset.cues, depth)

    def rank(self, block: Block, hits: int) -> list[Best]:
        return [Best(rows, shares.sum(axis=1)) for rows, shares in self._scored(block)]

    def retrieve(self, block: Block, held_out: bool) -> list[Voters]:
        return [
            Voters(rows[nearest], shares[nearest])
            for rows, shares in self._scored(block)
            for nearest in [block.references.best_subjects(rows, shares.sum(axis=1), VOTERS)]
        ]

    def propose(
        self, matches: Sequence[Voters], model: Arrays, references: References, labels: Labels
    ) -> Iterator[Suggestion]:
        for match in matches:
            scores = match.shares.sum(axis=1)
            tags = [
                TagScore(
                    tag,
                    score,
                    self.preset.cues[match.shares[at].sum(axis=0).argmax()],
                    match.rows[at].tolist(),
                )
                for tag, score, at in paper.vote(scores.tolist(), [labels.written[row] for row in match.rows])
            ]
            yield Suggestion(tags, match.rows, scores)

    def _scored(self, block: Block) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each query, the rows that were scored by every cue, and each cue's share."""
        for place, query in enumerate(block.queries):
            found = [nearest[place] for nearest in block.nearest.values()]
            if block.pairs is None and len(found) == 1:
                yield found[0].rows, found[0].scores[:, None].astype(np.float64)
                continue
            others = block.references.other_rows(query.id)
            shortlist = (
                others if self.exhaustive else np.unique(np.concatenate([each.rows for each in found]))
            )
            rows = np.union1d(shortlist, others[:MOMENT_SAMPLE])
            values, moments = [], []
            for cue in self.preset.cues:
                if block.pairs and cue == self.preset.pair_cue:
                    pictures = [block.references.pictures[row] for row in rows]
                    values.append(block.pairs.scores(query.picture, pictures)[:, 0])
                    # The sample stands for all that were not shortlisted; a shortlisted one only for itself.
                    unseen = (len(others) - len(shortlist)) / max(len(rows) - len(shortlist), 1)
                    moments.append(paper.moments(values[-1], np.where(np.isin(rows, shortlist), 1, unseen)))
                else:
                    scores = block.indexes[cue].scores(block.probes[cue][place], block.references)
                    values.append(scores[rows])
                    moments.append(paper.moments(scores[others]))
            yield rows, paper.contributions(np.stack(values, axis=1), np.array(moments))


METHOD = Papers
