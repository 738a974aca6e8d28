"""From a manifest to its answers. Each stage is the outputs that are wanted, less those that are present."""

import itertools
import math
from dataclasses import replace

from regiontag_core import layout
from regiontag_core.answers import PAGE_ROWS, Answer, Scored, by_subject, publish
from regiontag_core.errors import MissingObject
from regiontag_core.ids import digest, item_of
from regiontag_core.inputs import Query
from regiontag_core.store.packs import Note, Pack
from regiontag_core.verdicts import COPIES_VERSION
from regiontag_orchestrator.copies import find_copies
from regiontag_orchestrator.describing import Describer
from regiontag_orchestrator.manifest import Finish, Manifest, text_id
from regiontag_orchestrator.references import Corpus, find_learnt, prepare
from regiontag_orchestrator.runner import StageRunner
from regiontag_orchestrator.scoring import Matching


class Plan:
    def __init__(self, manifest: Manifest, runner: StageRunner, corpora: dict[str, Corpus]) -> None:
        """`corpora` holds the last two that were prepared, for the searches that follow."""
        self._manifest, self._request, self._corpora = manifest, manifest.request, corpora
        self._runner, self._packs = runner, runner.packs

    def run(self) -> Finish:
        manifest, request = self._manifest, self._request
        self._packs.refresh()
        describer, corpus = self._describe()
        queries, unusable = describer.queries(manifest.queries)
        if request.kind == "add":
            return Finish(unusable=unusable)
        if request.texts:
            describer.read(request.texts, request.preset.cues[0])
            queries = [Query(id, item_of(id)) for id in map(text_id, request.texts)]
        answers = f"answer/{digest(corpus.id, manifest.calibration, request, COPIES_VERSION)}"
        unusable |= corpus.unusable
        if request.kind != "duplicates":
            self._answer(describer, corpus, queries, answers)
        elif queries:
            unusable |= find_copies(manifest, self._runner, describer, corpus, answers)
        if not manifest.search:
            wanted = {query.picture for query in queries}
            kept = (answers, f"shortlisted/{corpus.id}")
            self._packs.sweep(lambda kind, name: kind in kept and name in wanted, math.inf, erase=True)
        shortlisted = bool(corpus.pictures and request.preset.pair_cue) and not corpus.exhaustive
        return Finish(answers, len(queries), unusable, len(corpus.pictures), shortlisted)

    def _describe(self) -> tuple[Describer, Corpus]:
        manifest, cues, packs = self._manifest, self._request.preset.cues, self._packs
        name = digest(cues, manifest.references, manifest.calibration, self._request.exhaustive)
        corpus, sample = self._corpora.get(name) if manifest.search else None, []
        if corpus is None and packs.shared:
            packs.shared.refresh()
        # The tag model is measured against the snapshot's pictures whenever it is fitted.
        fits = self._request.kind == "annotate" and self._request.preset.calibrated
        if manifest.snapshot and (fits or len(find_learnt(packs, manifest.snapshot.id, cues)) < len(cues)):
            sample = manifest.snapshot.sample
        describer = Describer(
            manifest, self._runner, manifest.queries + ([] if corpus else manifest.references) + sample
        )
        describer.describe(cues, previews=self._request.kind == "duplicates")
        if corpus is None:
            corpus = prepare(manifest, self._runner, describer, sample)
            for stale in list(self._corpora)[:-1]:
                self._corpora.pop(stale, None)
            # A file that could not be read just now may be there for the next job.
            if sum(map(bool, packs.notes(layout.FAILURE, corpus.unusable).values())) == len(corpus.unusable):
                self._corpora[name] = corpus
        return describer, corpus

    def _answer(self, describer: Describer, corpus: Corpus, queries: list[Query], kind: str) -> None:
        manifest, packs, answers = self._manifest, self._packs, Note(kind, Answer)
        answered = packs.held(kind, (query.picture for query in queries))
        if unanswered := [query for query in queries if query.picture not in answered]:
            if corpus.gallery:
                matching = Matching(manifest, self._runner, describer, corpus)
                (matching.rank if self._request.kind == "search" else matching.annotate)(unanswered, kind)
            else:
                blank = Pack()
                for query in unanswered:
                    blank.note(answers, query.picture, Answer(*query))
                packs.write(blank)
        if manifest.proposes:
            self._publish(queries, answers)

    def _publish(self, queries: list[Query], answers: Note[Answer]) -> None:
        """A page at a time, so that memory does not grow with the job. A shot's keyframes are neighbours."""
        manifest, preset = self._manifest, self._request.preset
        subjects = (list(own) for _, own in itertools.groupby(queries, lambda query: query.id))
        while page := list(itertools.islice(subjects, PAGE_ROWS)):
            pictures = {query.picture for own in page for query in own}
            if len(found := self._packs.notes(answers, pictures)) < len(pictures):
                raise MissingObject(answers.kind)
            kept = by_subject(replace(each, tags=preset.kept(each.tags)) for each in found.values())
            publish(
                self._packs.store,
                [Scored(manifest.stamp, manifest.id, preset.name, each) for each in kept],
                manifest.stamp,
            )
