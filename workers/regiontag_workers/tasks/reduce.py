"""Turns matches into tags. Only these two tasks read tags."""

import functools

from regiontag_core.answers import Answer, Proposal
from regiontag_core.ids import SubjectId, inherited
from regiontag_core.index.references import References, fingerprints
from regiontag_core.inputs import Label, Labelling
from regiontag_core.learning.labels import Labels
from regiontag_core.learning.tag_model import TagScore
from regiontag_core.store.base import Store
from regiontag_core.store.packs import Note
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
    workspace.put(
        task.output, task.name, method.fit(held_out, _labels(workspace.store, task.labels, references)[1])
    )


def reduce(workspace: Workspace, task: ReduceTask) -> None:
    method, references = method_of(task.batch), workspace.gallery(task.batch.gallery)[1]
    labelling, labels = _labels(workspace.store, task.labels, references)
    model = workspace.arrays([task.model])[0] if task.model else {}
    for query, match in zip(task.batch.queries, workspace.arrays(task.matches), strict=True):
        found = method.propose(method.match_type(**match), model, references, labels)
        known = Label() if task.blind else _label(labelling, query.id)
        missing = [
            each for each in found.tags if each.tag not in known.tags and each.tag not in known.rejected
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
def _labels(store: Store, key: str, references: References) -> tuple[Labelling, Labels]:
    labelling = store.get_json(key, Labelling)
    of_row = [_label(labelling, references.subject(row)) for row in range(len(references))]
    return labelling, Labels.of([each.tags for each in of_row], [each.rejected for each in of_row])
