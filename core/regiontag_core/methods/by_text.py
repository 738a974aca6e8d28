"""`auto`'s search for a text, which is embedded as a picture is."""

import numpy as np

from regiontag_core.cues.embedding import vectors
from regiontag_core.index.search import Best
from regiontag_core.learning.ranking import text_scores
from regiontag_core.methods.auto import Auto
from regiontag_core.methods.base import Block
from regiontag_core.vision.embedding_vectors import CONTENT, cosines
from regiontag_core.words.general import SHARPNESS, general_level


class ByText(Auto):
    def rank(self, block: Block, hits: int) -> list[Best]:
        nearest = block.nearest[self.content]
        distinct = np.unique(np.concatenate([each.rows for each in nearest]))
        contents = block.indexes[self.content].gather(vectors, distinct, block.references)[:, CONTENT]
        levels, ranked = general_level(contents), []
        for probe, (rows, _) in zip(block.probes[self.content], nearest, strict=True):
            places = distinct.searchsorted(rows)
            fits = SHARPNESS * cosines(vectors(probe.arrays)[:, CONTENT], contents[places])[0]
            ranked.append(Best(rows, text_scores(fits, levels[places])))
        return ranked


METHOD = ByText
