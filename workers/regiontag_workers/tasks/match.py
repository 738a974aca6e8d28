"""Finds each query's best references. Nothing here reads a tag."""

import contextlib
from collections.abc import Iterator

from regiontag_core import layout
from regiontag_core.answers import Answer
from regiontag_core.arrays import Arrays
from regiontag_core.cues import load_cue
from regiontag_core.cues.base import PairCue
from regiontag_core.ids import PictureId, fingerprint
from regiontag_core.index.pair_scores import PairScores
from regiontag_core.index.references import fingerprints
from regiontag_core.index.search import Best, Index, Probe, merge
from regiontag_core.methods.base import Block, Method, load_method
from regiontag_core.store.packs import Note
from regiontag_workers.task import Batch, CompareTask, MatchTask, Memos, RankTask, RetrieveTask
from regiontag_workers.workspace import Workspace

#: With at most so many references a query, a task saves requests by reading all their descriptors at once.
_FEW_REFERENCES = 48


def retrieve(workspace: Workspace, task: RetrieveTask) -> None:
    """Searches one part of indexes that are too large for one task."""
    batch, (gallery, references) = task.batch, workspace.gallery(task.batch.gallery)
    found: list[Arrays] = [{} for _ in batch.queries]
    for cue, depth in method_of(batch).depths(references, batch.hits).items():
        stored = gallery.indexes[cue]
        index = workspace.index(cue, stored._replace(shards=stored.shards[task.part :: task.parts]))
        nearest = index.search(probes(workspace, batch, cue, index), depth, references)
        for arrays, best in zip(found, nearest, strict=True):
            arrays.update(zip(_names(cue), best, strict=True))
    for query, arrays in zip(batch.queries, found, strict=True):
        workspace.put(task.output, query.picture, arrays)


def compare(workspace: Workspace, task: CompareTask) -> None:
    """Scores one part of an exhaustive run that is too large for one task."""
    pictures = workspace.gallery(task.batch.gallery)[0].pictures
    part = [picture for picture in pictures if fingerprint(picture) % task.memos.parts == task.part]
    with _pair_scores(workspace, task.batch, task.memos) as pairs:
        assert pairs is not None
        for query in task.batch.queries:
            pairs.scores(query.picture, [picture for picture in part if picture != query.picture])


def match(workspace: Workspace, task: MatchTask) -> None:
    with _block(workspace, task) as block:
        for query, found in zip(
            block.queries, method_of(task.batch).retrieve(block, task.held_out), strict=True
        ):
            workspace.put(task.output, query.picture, vars(found))


def rank(workspace: Workspace, task: RankTask) -> None:
    hits = task.batch.hits or 0
    with _block(workspace, task) as block:
        for query, (rows, scores) in zip(block.queries, method_of(task.batch).rank(block, hits), strict=True):
            kept = block.references.best_subjects(rows, scores, hits)
            answer = Answer(*query, neighbours=block.references.neighbours(rows[kept], scores[kept]))
            workspace.pack.note(Note(task.output, Answer), query.picture, answer)


def method_of(batch: Batch) -> Method[object]:
    return load_method(batch.preset, batch.exhaustive)


def probes(workspace: Workspace, batch: Batch, cue: str, index: Index) -> list[Probe]:
    described = zip(workspace.arrays(batch.descriptors[cue]), batch.queries, strict=True)
    return [index.probe(descriptor, query.id) for descriptor, query in described]


@contextlib.contextmanager
def _block(workspace: Workspace, task: RankTask) -> Iterator[Block]:
    batch, (gallery, references) = task.batch, workspace.gallery(task.batch.gallery)
    indexes = {cue: workspace.index(cue, stored) for cue, stored in gallery.indexes.items()}
    workspace.arrays([at for cue in batch.descriptors.values() for at in cue])  # They lie side by side.
    probed = {cue: probes(workspace, batch, cue, index) for cue, index in indexes.items()}
    retrieved, nearest = list(zip(*map(workspace.arrays, task.retrieved), strict=True)), {}
    for cue, depth in method_of(batch).depths(references, batch.hits).items():
        merged = [
            merge([Best(*map(part.__getitem__, _names(cue))) for part in parts], depth) for parts in retrieved
        ]
        nearest[cue] = merged or indexes[cue].search(probed[cue], depth, references)
    with _pair_scores(workspace, batch, task.memos) as pairs:
        yield Block(batch.queries, references, indexes, probed, nearest, pairs)


@contextlib.contextmanager
def _pair_scores(workspace: Workspace, batch: Batch, memos: Memos) -> Iterator[PairScores | None]:
    """Afterwards, the memos that have grown go in the pack."""
    if (name := batch.preset.pair_cue) is None:
        yield None
        return
    (gallery, references), cue = workspace.gallery(batch.gallery), load_cue(name)
    assert isinstance(cue, PairCue)
    own = {query.picture: at for query, at in zip(batch.queries, batch.descriptors[name], strict=True)}

    def descriptor(picture: PictureId) -> Arrays:
        at = own.get(picture) or gallery.paired[references.rows(fingerprints([picture]))[0]]
        return workspace.arrays([at])[0]

    if len(references) <= _FEW_REFERENCES * len(batch.queries):
        workspace.arrays(gallery.paired)
    known = zip(
        (each for each, _ in memos.known), workspace.arrays([at for _, at in memos.known]), strict=True
    )
    yield (pairs := PairScores(cue, descriptor, known, memos.parts))
    for picture, part, memo in pairs.grown():
        workspace.put(layout.pair_scores(name, part, memos.parts), picture, memo)


def _names(cue: str) -> list[str]:
    return [f"{cue} {field}" for field in Best._fields]
