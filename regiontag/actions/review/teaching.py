"""Chooses the pictures that are worth reviewing, from the stored scores and embeddings."""

import numpy as np
import safetensors.numpy

from regiontag.catalogue.catalogue import Catalogue
from regiontag.catalogue.rows import Decided
from regiontag_core import layout
from regiontag_core.cues import load_cue
from regiontag_core.cues.embedding import vectors
from regiontag_core.ids import SubjectId, item_of
from regiontag_core.learning.review import REVIEW_POOL, choose_for_review
from regiontag_core.methods import DEFAULT_METHOD, METHODS
from regiontag_core.vision.embedding_vectors import CONTENT, to_unit

#: So many of the latest decisions may be newer than the scores, and their pictures count as known too.
_RECENT = 200


def worth_reviewing(catalogue: Catalogue, count: int) -> list[SubjectId]:
    """Subjects that the default method has scored, the most useful first."""
    # Ids are hashes, so the lowest are a random sample.
    undecided, cue = (
        catalogue.proposals.undecided(DEFAULT_METHOD, REVIEW_POOL),
        METHODS[DEFAULT_METHOD].cues[0],
    )
    recent = [
        row.subject
        for row in catalogue.db.select(
            Decided, f"rowid IN (SELECT rowid FROM decisions ORDER BY rowid DESC LIMIT {_RECENT})"
        )
    ]
    answers = {
        id: row.answer for id, row in catalogue.proposals.of(set(map(item_of, undecided + recent))).items()
    }
    stored = catalogue.packs.read_each(
        layout.descriptor(cue), {answer.picture for answer in answers.values()}
    )
    pool, known = (
        [answers[id] for id in ids if id in answers and answers[id].picture in stored]
        for ids in (undecided, recent)
    )
    if not pool:
        return []
    rows = vectors(
        load_cue(cue).index([safetensors.numpy.load(stored[each.picture]) for each in pool + known], {})
    )
    units = to_unit(rows[:, CONTENT])
    nearest = np.maximum(
        (units[: len(pool)] @ units[len(pool) :].T).max(axis=1, initial=0), [each.nearest for each in pool]
    )
    # With nothing tagged a picture has no neighbour, and is wholly in doubt.
    values = np.array([each.teaches if each.neighbours else 1.0 for each in pool])
    return [pool[place].id for place in choose_for_review(values, nearest, rows[: len(pool)], count)]
