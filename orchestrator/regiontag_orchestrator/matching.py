"""Plans the stages from descriptors to results."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from regiontag_core.methods import HELD_OUT, PAPER_VOTERS, find_method
from regiontag_core.store import layout
from regiontag_core.store.base import Store
from regiontag_core.store.inputs import item_of
from regiontag_orchestrator import indexing
from regiontag_orchestrator.describing import Units
from regiontag_orchestrator.manifest import Manifest
from regiontag_orchestrator.stages import StageRunner
from regiontag_workers.task import PART_SIZE, Task, output_folder

_BATCH = 32
#: Bounds on a task: pairs whose keypoints are compared, and scores held at once.
_PAIRS, _SCORES = 4096, 8_000_000
#: A shot has several keyframes but is one hit, so matching keeps more rows where there are videos.
_KEYFRAME_MARGIN = 8


@dataclass
class Corpus:
    """A job's references, ready to be matched against. Later queries in this process reuse it."""

    id: str
    units: Units
    voters: list[str]
    learnt: dict[str, str]
    shards: dict[str, str] | None = None


def is_exhaustive(manifest: Manifest, references: int) -> bool:
    """The papers' methods compare every pair, as the papers do, while the references are few."""
    return manifest.exhaustive or (find_method(manifest.method).fusion == "sum" and references <= PART_SIZE)


class Matching:
    def __init__(
        self, store: Store, runner: StageRunner, manifest: Manifest, corpus: Corpus, queries: Units
    ) -> None:
        self._store, self._runner, self._manifest, self._corpus, self._queries = (
            store,
            runner,
            manifest,
            corpus,
            queries,
        )
        self._method = find_method(manifest.method, manifest.keypoints)
        count = len(corpus.units.ids)
        self._all_pairs = bool(self._method.pair_cue) and is_exhaustive(manifest, count)
        self._parts = 1 << ((count - 1) // PART_SIZE).bit_length() if self._all_pairs else 1
        most = _PAIRS // min(count, PART_SIZE) if self._all_pairs else _BATCH
        self._size = max(1, min(_BATCH, most, _SCORES // count))
        self._layout: dict[str, Any] = {"parts": self._parts}
        self._layout["mutual"] = self._all_pairs and not set(corpus.units.ids).isdisjoint(queries.ids)

    def run(self) -> list[str]:
        manifest = self._manifest
        held_out: list[Task] = []
        calibration = None
        if manifest.kind == "annotate" and self._method.fusion == "evidence":
            voters = Units(self._corpus.voters[:HELD_OUT], self._corpus.units.subjects)
            held_out = [self._match(batch, voters, "held-out") for batch in self._batches(voters.ids)]
            listed = layout.put_list(self._store, [[task.digest, task.ids] for task in held_out])
            spec = {"references": self._corpus.id, "labels": manifest.labels, "held_out": listed}
            calibration = Task("calibrate", [], spec)

        def reductions() -> Iterator[tuple[Task, Task]]:
            for batch in self._batches(self._queries.ids):
                match = self._match(batch, self._queries, manifest.kind)
                yield match, self._reduce(match, calibration)

        results = [reduce.digest for _, reduce in reductions()]
        if not (wanted := self._store.lacking(output_folder("reduce"), results)):
            return results
        if calibration and self._store.exists(calibration.output):
            held_out = []

        def matches() -> Iterator[Task]:
            yield from (match for match, reduce in reductions() if reduce.digest in wanted)
            yield from held_out

        if self._corpus.shards is None:
            self._corpus.shards = indexing.cover(
                self._store, self._runner, self._corpus.learnt, self._corpus.units.ids
            )
        self._layout["shards"] = self._corpus.shards
        if self._parts > 1:
            self._runner.run_lacking("compare", lambda: self._comparisons(matches))
        self._runner.run_lacking("match", matches)
        if calibration:
            self._runner.run_lacking("calibrate", lambda: iter([calibration]))
        self._runner.run_lacking(
            "reduce", lambda: (reduce for _, reduce in reductions() if reduce.digest in wanted)
        )
        return results

    def _batches(self, ids: list[str]) -> Iterator[list[str]]:
        """Queries come in the order of adding, so new ones leave the earlier batches as they were."""
        return (ids[start : start + self._size] for start in range(0, len(ids), self._size))

    def _comparisons(self, matches: Callable[[], Iterator[Task]]) -> Iterator[Task]:
        """A part at a time, so that workers keep its descriptors in memory."""
        for part in range(self._parts):
            for match in matches():
                spec = {name: match.spec[name] for name in ("references", "pair_cue", "versions")}
                yield Task("compare", match.ids, {**spec, "part": part}, self._layout)

    def _match(self, batch: list[str], units: Units, purpose: str) -> Task:
        depth = (self._manifest.top or 0) if purpose == "search" else PAPER_VOTERS
        spec = {
            "purpose": purpose,
            "cues": self._method.cues,
            "versions": [layout.cue_name(cue) for cue in self._method.cues],
            "pair_cue": self._method.pair_cue,
            "fusion": self._method.fusion,
            "learnt": self._corpus.learnt,
            "references": self._corpus.id,
            "exhaustive": self._all_pairs,
            "depth": depth * (_KEYFRAME_MARGIN if self._corpus.units.subjects else 1),
            "owners": {unit: item_of(units.subjects[unit]) for unit in batch if unit in units.subjects},
        }
        return Task("match", batch, spec, self._layout)

    def _reduce(self, match: Task, calibration: Task | None) -> Task:
        manifest, subjects = self._manifest, self._queries.subjects
        spec = {
            "matches": match.digest,
            "cues": self._method.cues,
            "references": self._corpus.id,
            "labels": manifest.labels,
            "model": calibration and calibration.digest,
            "top": manifest.top,
            "min_score": manifest.min_score,
            "blind": manifest.blind,
            "subjects": {unit: subjects[unit] for unit in match.ids if unit in subjects},
        }
        return Task("reduce", match.ids, spec)
