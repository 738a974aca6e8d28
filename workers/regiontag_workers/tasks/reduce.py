"""Turns matches into tags. Only these two tasks read tags."""

import functools

import numpy as np

from regiontag_core.answers import Answer, Proposal
from regiontag_core.cues.embedding import vectors
from regiontag_core.ids import SubjectId, inherited
from regiontag_core.index.references import References, fingerprints
from regiontag_core.inputs import Label, Labelling
from regiontag_core.learning.evidence import Crowd
from regiontag_core.learning.labels import Labels
from regiontag_core.learning.names import Names
from regiontag_core.learning.tag_model import TagScore
from regiontag_core.store.base import Store
from regiontag_core.store.packs import Note
from regiontag_core.vision.embedding_vectors import CONTENT
from regiontag_core.words.general import general_vectors, name_vector
from regiontag_core.words.wording import Wording
from regiontag_workers.task import CalibrateTask, ReduceTask
from regiontag_workers.tasks.match import method_of
from regiontag_workers.workspace import Workspace

_NEIGHBOURS_SHOWN = 4


def calibrate(workspace: Workspace, task: CalibrateTask) -> None:
    """Its queries are tagged pictures that were each left out."""
    method, references = method_of(task.batch), workspace.gallery(task.batch.gallery)[1]
    rows = references.rows(fingerprints([query.picture for query in task.batch.queries])).tolist()
    held_out = [
        (row, method.match_type(**each))
        for row, each in zip(rows, workspace.arrays(task.matches), strict=True)
    ]
    _, wording, labels = _labels(workspace.store, task.labels, task.words, references)
    sample = np.array([each["content"] for each in workspace.streamed(task.sample)]).reshape(-1, CONTENT.stop)
    names = _names(workspace, task, wording, labels, sample) if wording else None
    workspace.put(task.output, task.name, method.fit(held_out, labels, Crowd.of(sample), names))


def _names(
    workspace: Workspace, task: CalibrateTask, wording: Wording, labels: Labels, sample: np.ndarray
) -> Names:
    (gallery, references), cue = workspace.gallery(task.batch.gallery), task.batch.preset.cues[0]
    embedded = {
        text: each["vector"] for text, each in zip(wording.texts, workspace.streamed(task.texts), strict=True)
    }
    named = {tag: general_vectors()[place] for tag, place in wording.starter.items()}
    named |= {word.tag: name_vector(map(embedded.__getitem__, word.texts)) for word in wording.words}
    listed, index = set(wording.listed), workspace.index(cue, gallery.indexes[cue])
    return Names.of(
        np.array([named[tag] for tag in labels.names], np.int8).reshape(-1, CONTENT.stop),
        np.array([tag in listed for tag in labels.names], bool),
        np.array([wording.starter.get(tag, -1) for tag in labels.names], np.int32),
        labels,
        sample,
        lambda rows: index.gather(vectors, rows, references)[:, CONTENT],
    )


def reduce(workspace: Workspace, task: ReduceTask) -> None:
    method, references = method_of(task.batch), workspace.gallery(task.batch.gallery)[1]
    labelling, wording, labels = _labels(workspace.store, task.labels, task.words, references)
    model = workspace.arrays([task.model])[0] if task.model else {}
    allowed = set(wording.listed if wording and task.only_vocabulary else labels.names)
    matches = [method.match_type(**each) for each in workspace.arrays(task.matches)]
    for query, found in zip(
        task.batch.queries, method.propose(matches, model, references, labels), strict=True
    ):
        known = Label() if task.blind else _label(labelling, query.id)
        missing = [
            each
            for each in found.tags
            if each.tag in allowed and each.tag not in known.tags and each.tag not in known.rejected
        ]
        count = max(
            len(task.batch.preset.kept(missing)),
            len(task.batch.preset.shown(missing, task.top, task.min_score)),
        )
        score_of = dict(zip(found.rows.tolist(), found.scores.tolist(), strict=True))
        rows, scores = (each[references.voters[found.rows]] for each in (found.rows, found.scores))
        shown = references.best_subjects(rows, scores, _NEIGHBOURS_SHOWN)
        answer = Answer(
            *query,
            neighbours=references.neighbours(rows[shown], scores[shown]),
            tags=[_proposal(each, score_of, references) for each in missing[:count]],
            teaches=round(found.teaches, 6),
            nearest=round(found.nearest, 6),
        )
        workspace.pack.note(Note(task.output, Answer), query.picture, answer)


def _proposal(found: TagScore, score_of: dict[int, float], references: References) -> Proposal:
    rows = sorted(found.supporters, key=lambda row: -score_of[row])
    support = references.neighbours(rows, map(score_of.__getitem__, rows))
    return Proposal(found.tag, round(found.score, 6), found.cue, support)


def _label(labelling: Labelling, subject: SubjectId) -> Label:
    return inherited(labelling, subject) or Label()


@functools.lru_cache(maxsize=2)
def _labels(
    store: Store, key: str, words: str | None, references: References
) -> tuple[Labelling, Wording | None, Labels]:
    labelling, wording = store.get_json(key, Labelling), store.get_json(words, Wording) if words else None
    of_row = [_label(labelling, references.subject(row)) for row in range(len(references))]
    tags, rejected = [each.tags for each in of_row], [each.rejected for each in of_row]
    unshown = [*wording.listed, *wording.starter] if wording else []
    return labelling, wording, Labels.of(tags, rejected, unshown)
