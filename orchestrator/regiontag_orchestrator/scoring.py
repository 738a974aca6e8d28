"""Plans the stages from descriptors to answers."""

import math
from collections.abc import Callable, Sequence

from regiontag_core import layout
from regiontag_core.ids import PictureId, digest, fingerprint
from regiontag_core.inputs import Query
from regiontag_core.methods import HELD_OUT, PART_SIZE
from regiontag_core.store.packs import PACKS, Location
from regiontag_core.words.wording import Wording
from regiontag_orchestrator.describing import Describer
from regiontag_orchestrator.manifest import SNAPSHOT_SAMPLE, Manifest, text_id
from regiontag_orchestrator.references import Corpus, located
from regiontag_orchestrator.runner import StageRunner, blocks
from regiontag_workers.task import (
    Batch,
    CalibrateTask,
    CompareTask,
    MatchTask,
    Memos,
    RankTask,
    ReduceTask,
    RetrieveTask,
    Task,
)

#: Bounds on a task: the queries that it matches or tags, its pairs of keypoints, and its shards of an index.
BLOCK, _REDUCED, _PAIRS, PART_SHARDS = 32, 256, 4096, 64
#: So many queries are put in order at a time.
_SORTED = 1 << 14


class Matching:
    def __init__(self, manifest: Manifest, runner: StageRunner, describer: Describer, corpus: Corpus) -> None:
        self._manifest, self._runner, self._describer, self._corpus = manifest, runner, describer, corpus
        self._request, self._packs, count = manifest.request, runner.packs, len(corpus.pictures)
        self._preset = corpus.preset
        #: An exhaustive run compares a query with one part of the references at a time.
        self._parts = 1 << ((count - 1) // PART_SIZE).bit_length() if corpus.exhaustive else 1
        self._size = min(BLOCK, _PAIRS // min(count, PART_SIZE)) if corpus.exhaustive else BLOCK

    def rank(self, queries: list[Query], answers: str) -> None:
        def task(batch: Batch, memos: Memos, retrieved: list[list[Location]]) -> Task:
            return RankTask(
                folder=self._manifest.folder, batch=batch, output=answers, memos=memos, retrieved=retrieved
            )

        self._run("rank", list(blocks(queries, self._size)), task)

    def annotate(self, queries: list[Query], answers: str) -> None:
        manifest, request, packs, corpus = self._manifest, self._request, self._packs, self._corpus
        assert manifest.labels
        matched = f"{layout.MATCH}{manifest.group}/{corpus.id[:12]}"
        models, left_out = manifest.calibration, f"{matched}/held-out"
        calibrating = self._preset.calibrated and not packs.held(models, [corpus.id])
        held_out = corpus.voters[:HELD_OUT] + corpus.witnesses[:HELD_OUT] if calibrating else []
        first, second = self._unmatched(queries, matched), self._unmatched(held_out, left_out)
        is_held_out = iter([False] * len(first) + [True] * len(second))

        def task(batch: Batch, memos: Memos, retrieved: list[list[Location]]) -> Task:
            folder, kind = (
                self._describer.folder(_pictures(batch.queries)),
                left_out if next(is_held_out) else matched,
            )
            return MatchTask(
                folder=folder,
                batch=batch,
                output=kind,
                memos=memos,
                retrieved=retrieved,
                held_out=kind == left_out,
            )

        self._run("match", first + second, task)
        if calibrating:
            texts, sample = self._for_fitting()
            calibration = CalibrateTask(
                folder=PACKS,
                batch=self.batch(held_out, described=False),
                output=models,
                matches=located(packs, left_out, _pictures(held_out)),
                labels=manifest.labels,
                words=manifest.words,
                name=corpus.id,
                texts=texts,
                sample=sample,
            )
            self._runner.run("calibrate", calibration.size, [calibration])
        model = located(packs, models, [corpus.id])[0] if self._preset.calibrated else None
        reductions = (
            ReduceTask(
                folder=manifest.folder,
                batch=self.batch(each, described=False),
                output=answers,
                matches=located(packs, matched, _pictures(each)),
                labels=manifest.labels,
                words=manifest.words,
                model=model,
                top=request.top,
                min_score=request.min_score,
                blind=request.blind,
                only_vocabulary=request.only_vocabulary,
            )
            for each in blocks(
                queries, min(_REDUCED, max(BLOCK, math.ceil(len(queries) / self._runner.slots)))
            )
        )
        self._runner.run("reduce", len(queries), reductions)

    def batch(self, queries: list[Query], *, described: bool = True) -> Batch:
        cues, hits = (
            self._preset.cues if described else (),
            self._request.top if self._request.kind == "search" else None,
        )
        descriptors = {cue: located(self._packs, layout.descriptor(cue), _pictures(queries)) for cue in cues}
        return Batch(self._corpus.gallery, self._preset, self._corpus.exhaustive, hits, queries, descriptors)

    def _for_fitting(self) -> tuple[list[Location], list[Location]]:
        """Where the embeddings of the tags' names are, and those of the snapshot's pictures."""
        manifest, packs = self._manifest, self._packs
        assert manifest.snapshot
        texts = packs.store.get_json(manifest.words, Wording).texts if manifest.words else []
        self._describer.read(texts)
        sample = sorted(_pictures(self._describer.queries(manifest.snapshot.sample)[0]))[:SNAPSHOT_SAMPLE]
        return (
            located(packs, layout.TEXT, list(map(text_id, texts))),
            sorted(located(packs, layout.descriptor(self._preset.cues[0]), sample)),
        )

    def _unmatched(self, queries: list[Query], kind: str) -> list[list[Query]]:
        """In the order of their packs, so that a task reads few ranges."""
        ordered = []
        for some in blocks(queries, _SORTED):
            stored = self._packs.held(kind, _pictures(some))
            unmatched = [query for query in some if query.picture not in stored]
            places = located(self._packs, layout.descriptor(self._preset.cues[0]), _pictures(unmatched))
            ordered += [query for _, query in sorted(zip(places, unmatched, strict=True))]
        return list(blocks(ordered, self._size))

    def _run(
        self,
        stage: str,
        queries: list[list[Query]],
        task: Callable[[Batch, Memos, list[list[Location]]], Task],
    ) -> None:
        """What is too much for one task comes first, a part at a time so that workers keep it in memory."""
        packs, folder, total = self._packs, self._manifest.folder, sum(map(len, queries))
        parts = math.ceil(self._corpus.shards / PART_SHARDS)
        kinds = (
            [f"retrieved/{digest(self._corpus.id, self._request, part)}" for part in range(parts)]
            if parts > 1
            else []
        )
        lacking = [
            (part, each)
            for part, kind in enumerate(kinds)
            for each in queries
            if len(packs.held(kind, _pictures(each))) < len(each)
        ]
        retrievals = (
            RetrieveTask(folder=folder, batch=self.batch(each), output=kinds[part], part=part, parts=parts)
            for part, each in lacking
        )
        self._runner.run("retrieve", sum(len(each) for _, each in lacking), retrievals)
        if self._parts > 1:
            comparisons = (
                CompareTask(
                    folder=folder if stage == "rank" else self._describer.folder(_pictures(each)),
                    batch=self.batch(each),
                    part=part,
                    memos=self._memos(_pictures(each), part),
                )
                for part in range(self._parts)
                for each in queries
            )
            self._runner.run("compare", total * self._parts, comparisons)
        tasks = (
            task(
                self.batch(each),
                self._memos(_pictures(each), None),
                [located(packs, kind, _pictures(each)) for kind in kinds],
            )
            for each in queries
        )
        self._runner.run(stage, total, tasks)

    def _memos(self, queries: list[PictureId], part: int | None) -> Memos:
        """Asked for as a task is sent, so it finds what earlier tasks have scored from the other side."""
        cue, parts, references = self._preset.pair_cue, self._parts, self._corpus.pictures
        if cue is None:
            return Memos([], parts)
        wanted = dict.fromkeys(range(parts) if part is None else [part], queries)
        if self._corpus.exhaustive and (parts == 1 or part is not None):
            others = [each for each in references if fingerprint(each) % parts == (part or 0)]
            for each in {fingerprint(query) % parts for query in set(queries).intersection(references)}:
                wanted[each] = wanted.get(each, []) + others
        found = (self._packs.locate(layout.pair_scores(cue, each, parts), wanted[each]) for each in wanted)
        return Memos([(PictureId(name), at) for memos in found for name, at in memos.items()], parts)


def _pictures(queries: Sequence[Query]) -> list[PictureId]:
    return [query.picture for query in queries]
