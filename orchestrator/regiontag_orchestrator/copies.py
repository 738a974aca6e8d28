"""Plans the stages from descriptors to verdicts on the pairs that may be duplicates."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from regiontag_core.store import layout
from regiontag_core.store.base import Store
from regiontag_core.store.inputs import read_page
from regiontag_orchestrator import indexing
from regiontag_orchestrator.manifest import Manifest
from regiontag_orchestrator.matching import Corpus
from regiontag_orchestrator.stages import StageRunner
from regiontag_workers.task import Task, output_folder, output_key
from regiontag_workers.verdicts import COPIES_VERSION, verdict_digest

_QUERIES = 32
#: Pairs in a task. They share their larger picture, which is decoded once.
_PAIRS = 8

#: The placements to try, by the larger and the smaller picture.
Pairs = dict[tuple[str, str], list[Any]]


class CopyFinding:
    def __init__(self, store: Store, runner: StageRunner, manifest: Manifest, corpus: Corpus) -> None:
        self._store, self._runner, self._corpus = store, runner, corpus
        described = set(corpus.units.ids)
        self._members = {
            page: [file.id for file in read_page(store, page) if file.id in described]
            for page in manifest.references
        }
        #: Pictures that were described, but whose files could not be read for a verdict.
        self.unusable: dict[str, str] = {}

    def run(self) -> list[str]:
        """The digest of the result: each picture's `size`, and its `verdicts` on smaller pictures."""
        spec = {"version": COPIES_VERSION, "cue": layout.cue_name("geometry")}
        outlines = [
            Task("outline", ids, {**spec, "page": page}) for page, ids in self._members.items() if ids
        ]
        result = layout.digest([task.digest for task in outlines], self._corpus.learnt)
        if self._store.exists(output_key("reduce", result)):
            return [result]
        self._runner.run_lacking("outline", lambda: outlines)
        records, pairs = self._shortlist(outlines)
        for (larger, smaller), verdict in self._verify(pairs):
            records[larger]["verdicts"][smaller] = verdict
        if self.unusable:  # Under another name, so that the next job tries those files again.
            result = layout.digest(result, sorted(self.unusable))
        self._store.put_json(output_key("reduce", result), records)
        return [result]

    def _shortlist(self, outlines: list[Task]) -> tuple[dict[str, Any], Pairs]:
        store, corpus = self._store, self._corpus
        shards = indexing.cover(store, self._runner, corpus.learnt, corpus.units.ids)
        listed = layout.put_list(store, [task.digest for task in outlines])
        spec = {"references": corpus.id, "learnt": corpus.learnt, "outlines": listed}
        tasks = [
            Task("shortlist", corpus.units.ids[start : start + _QUERIES], spec, {"shards": shards})
            for start in range(0, len(corpus.units.ids), _QUERIES)
        ]
        self._runner.run_lacking("shortlist", lambda: tasks)
        records: dict[str, Any] = {}
        pairs: Pairs = defaultdict(list)
        for task in tasks:
            for unit, found in store.get_json(task.output).items():
                records[unit] = {"subject": unit, "size": found["size"], "verdicts": {}}
                for larger, smaller, placements in found["pairs"]:
                    known = pairs[larger, smaller]
                    known += [each for each in placements if each not in known]
        return records, pairs

    def _verify(self, pairs: Pairs) -> Iterator[tuple[tuple[str, str], Any]]:
        """A verdict is stored by its pair, so a later job reads only the files of new pairs."""
        digests = {pair: verdict_digest(*pair, placements) for pair, placements in pairs.items()}
        wanted = self._store.lacking(output_folder("verify"), digests.values())
        undecided = {pair: pairs[pair] for pair, digest in digests.items() if digest in wanted}
        self._runner.run("verify", len(undecided), self._verifications(undecided))
        for pair, digest in digests.items():
            failed = {unit: self._runner.unusable[unit] for unit in pair if unit in self._runner.unusable}
            self.unusable |= failed
            if not failed:
                yield pair, self._store.get_json(output_key("verify", digest))

    def _verifications(self, pairs: Pairs) -> Iterator[Task]:
        page_of = {unit: page for page, ids in self._members.items() for unit in ids}
        partners = defaultdict(list)
        for larger, smaller in pairs:
            partners[larger].append(smaller)
        for larger, smaller_ones in partners.items():
            for start in range(0, len(smaller_ones), _PAIRS):
                ids = smaller_ones[start : start + _PAIRS]
                spec = {"larger": larger, "placements": {unit: pairs[larger, unit] for unit in ids}}
                yield Task("verify", ids, spec, {"pages": {unit: page_of[unit] for unit in (larger, *ids)}})
