"""From a manifest to its results. Each stage is the outputs that are wanted, less those that are present."""

from collections.abc import Sequence

from regiontag_core.methods import find_method
from regiontag_core.store import layout
from regiontag_core.store.base import Store
from regiontag_core.store.inputs import item_of
from regiontag_orchestrator import indexing
from regiontag_orchestrator.copies import CopyFinding
from regiontag_orchestrator.describing import Describer, Units
from regiontag_orchestrator.manifest import SNAPSHOT_SAMPLE, Finish, Manifest
from regiontag_orchestrator.matching import Corpus, Matching, is_exhaustive
from regiontag_orchestrator.stages import StageRunner


class Plan:
    def __init__(
        self, store: Store, manifest: Manifest, runner: StageRunner, corpora: dict[str, Corpus]
    ) -> None:
        self._store, self._manifest, self._runner, self._corpora = store, manifest, runner, corpora
        self._method = find_method(manifest.method, manifest.keypoints)

    def run(self) -> Finish:
        manifest = self._manifest
        if not manifest.references:
            queries = self._describe(manifest.queries).units(manifest.queries)
            return Finish(unusable=queries.unusable)
        name = layout.digest(
            self._method.cues,
            manifest.references,
            manifest.labels,
            repr(manifest.snapshot),
            manifest.exhaustive,
        )
        if corpus := self._corpora.get(name):
            queries = self._describe(manifest.queries).units(manifest.queries)
        else:
            corpus, queries = self._prepare()
            self._corpora.clear()
            # A file that could not be read just now may be there for the next job.
            if not self._store.lacking(layout.FAILURES, corpus.units.unusable):
                self._corpora[name] = corpus
        count = len(corpus.units.ids)
        if manifest.kind == "duplicates" and count:
            copies = CopyFinding(self._store, self._runner, manifest, corpus)
            return Finish(copies.run(), corpus.units.unusable | copies.unusable, count)
        results = Matching(self._store, self._runner, manifest, corpus, queries).run() if count else []
        shortlisted = bool(self._method.pair_cue) and not is_exhaustive(manifest, count)
        return Finish(results, corpus.units.unusable | queries.unusable, count, shortlisted)

    def _describe(self, pages: Sequence[str]) -> Describer:
        describer = Describer(self._store, self._runner, pages)
        describer.describe(self._method.cues)
        return describer

    def _prepare(self) -> tuple[Corpus, Units]:
        manifest, store, snapshot = self._manifest, self._store, self._manifest.snapshot
        assert snapshot is not None
        learnt = indexing.find_learnt(store, snapshot, self._method.cues)
        sample = snapshot.sample if len(learnt) < len(self._method.cues) else []
        describer = self._describe([*manifest.queries, *manifest.references, *sample])
        units = describer.units(manifest.references)
        voters = self._keep_labelled(units) if manifest.labels else units.ids
        units.ids.sort()
        cues = [
            cue
            for cue in self._method.cues
            if cue != self._method.pair_cue or not is_exhaustive(manifest, len(units.ids))
        ]
        if units.ids and (unlearnt := [cue for cue in cues if cue not in learnt]):
            chosen = sorted(describer.units(sample).ids or units.ids)[:SNAPSHOT_SAMPLE]
            indexing.learn(store, self._runner, snapshot, unlearnt, chosen)
            learnt |= {cue: store.get_json(layout.snapshot(cue, snapshot.id)) for cue in unlearnt}
        witnesses = sorted(set(units.ids).difference(voters))
        list_id = layout.put_list(
            store, {"units": units.ids, "shots": units.subjects, "witnesses": witnesses}
        )
        corpus = Corpus(list_id, units, sorted(voters), {cue: learnt[cue] for cue in cues if cue in learnt})
        return corpus, describer.units(manifest.queries)

    def _keep_labelled(self, units: Units) -> list[str]:
        """Drops the shots with no label, and returns the units that vote. Only `auto` uses rejections."""
        assert self._manifest.labels is not None
        labels = self._store.get_json(layout.listed(self._manifest.labels))

        def has(unit: str, part: int) -> bool:
            subject = units.subjects.get(unit, unit)
            return any(name in labels and labels[name][part] for name in (subject, item_of(subject)))

        voters = [unit for unit in units.ids if has(unit, 0)]
        with_rejections = voters and self._method.fusion == "evidence"
        units.ids = [unit for unit in units.ids if has(unit, 0) or (with_rejections and has(unit, 1))]
        units.subjects = {
            unit: units.subjects[unit] for unit in sorted(units.subjects.keys() & set(units.ids))
        }
        return voters
