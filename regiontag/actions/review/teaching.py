"""Chooses the pictures that are worth reviewing, from the stored scores and embeddings."""

import numpy as np
import safetensors.numpy

from regiontag.catalogue.catalogue import Catalogue
from regiontag.catalogue.rows import Decided
from regiontag_core import layout
from regiontag_core.cues.embedding import floor_of
from regiontag_core.ids import SubjectId, item_of
from regiontag_core.learning.review import REVIEW_POOL, choose_for_review
from regiontag_core.vision.embedding_vectors import cosines, likeness

#: So many of the latest decisions may be newer than the scores, and their pictures count as known too.
_RECENT = 200


def worth_reviewing(catalogue: Catalogue, count: int) -> list[SubjectId]:
    """Subjects that the usual method has scored, the most useful first."""
    method = catalogue.usual_method()
    # Ids are hashes, so the lowest are a random sample.
    undecided, cue = catalogue.proposals.undecided(method.name, REVIEW_POOL), method.cues[0]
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
    contents = np.stack([safetensors.numpy.load(stored[each.picture])["content"] for each in pool + known])
    among, to_known = np.hsplit(
        likeness(cosines(contents[: len(pool)], contents), floor_of(cue)), [len(pool)]
    )
    nearest = np.maximum(to_known.max(axis=1, initial=0), [each.nearest for each in pool])
    # With no tag to learn from, a picture is wholly in doubt.
    values = np.array([each.teaches if each.neighbours or each.tags else 1.0 for each in pool])
    return [pool[place].id for place in choose_for_review(values, nearest, among, count)]
