"""Submits jobs, waits for them, and reads their results."""

import contextlib
import logging
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from regiontag.duplicates import duplicate_groups, photos_to_compare
from regiontag.library.files import File
from regiontag.library.library import FILE_TABLES, Library
from regiontag.presenting import Presenter, Stored
from regiontag.queries import Queries, Request, erase_if_answered
from regiontag.records import Failure, JobStatus, Results
from regiontag.submitting import Inputs
from regiontag_core.errors import MissingObject, RegiontagError
from regiontag_core.methods import Method, find_method
from regiontag_core.store import layout
from regiontag_core.store.base import fanned
from regiontag_core.store.inputs import Box, item_of, read_page
from regiontag_orchestrator.driver import Driver, OnProgress
from regiontag_orchestrator.jobs import JobEntry, Jobs
from regiontag_orchestrator.manifest import Finish, Manifest
from regiontag_workers.task import output_key

log = logging.getLogger("regiontag")


class Work:
    def __init__(
        self, library: Library, broker: str | None, processes: int | None, report: OnProgress
    ) -> None:
        self._library, self._broker, self._processes, self._report = library, broker, processes, report
        self.inputs = Inputs(library, bool(broker), report)
        self.jobs = Jobs(library.store)
        self.presenter = Presenter(library)
        self.driver = Driver(library.store, broker, processes)
        self._proposing: dict[str, bool] = {}
        self._proposals: tuple[list[JobEntry], dict[str, Stored]] = [], {}
        self._proposals_lock = threading.Lock()

    def describe(self, scope: Sequence[str], method: Method, detach: bool) -> Results[Any]:
        """Extracts what the method needs from the collection's files under the paths."""
        library, store = self._library, self._library.store
        # A note of the last time that nothing was left to do spares an unchanged library all planning.
        state = library.catalogue.history(*FILE_TABLES, "sources")
        note = output_key(
            "add", layout.digest(state, scope, list(map(layout.cue_name, method.cues)), self._broker is None)
        )
        done = None if detach else store.find_json(note)
        if done and not store.lacking(layout.FAILURES, done["unusable"]):
            return Results(
                (), self.presenter.failures(done["unusable"]) if done["unusable"] else (), done["job"]
            )
        items = library.files.items(library.files.under(scope)) if scope else []
        results = self._run(lambda: self._manifest("add", method, self.inputs.of_items(items)), detach)
        if not detach and (finish := self.jobs.ending(results.job)):
            store.put_json(note, {"job": results.job, "unusable": finish.unusable})
        return results

    def annotate(
        self, items: list[str], scope: Sequence[str], method: Method, detach: bool, **options: Any
    ) -> Results[Any]:
        def manifest() -> Manifest:
            self.inputs.copy_items([*items, *map(item_of, self._library.tags.labels)])
            references, labels = self.inputs.labelled()
            request = layout.put_list(self._library.store, {"scope": list(scope)})
            base = self._manifest(
                "annotate", method, self.inputs.of_items(items), references if items else []
            )
            return replace(base, labels=labels, request=request, **options)

        return self._run(manifest, detach)

    def search(
        self,
        queries: dict[str, File],
        within: Sequence[str],
        method: Method,
        box: Box | None,
        detach: bool,
        tag: str | None = None,
        keep_box: bool = False,
        **options: Any,
    ) -> Results[Any]:
        def manifest() -> Manifest:
            base = replace(self._manifest("search", method, [], self.inputs.searched(within, tag)), **options)
            return held.put_to(base, queries, Request(list(within), tag), box, keep_box)

        with Queries(self._library, self.inputs, detached=detach) as held:
            return self._run(manifest, detach)

    def trial(
        self,
        kind: str,
        queries: dict[str, File],
        method: Method,
        searched: Sequence[str] = (),
        held: Queries | None = None,
        **options: Any,
    ) -> Results[Stored]:
        """A blind job for `evaluate`: the reducer's records, for files that need not be in the collection.

        Trials that share `held` describe each such file only once.
        """
        if held is None:
            with Queries(self._library, self.inputs) as own:
                return self.trial(kind, queries, method, searched, own, **options)

        def manifest() -> Manifest:
            references, labels = (
                self.inputs.labelled() if kind == "annotate" else (self.inputs.of_items(searched), None)
            )
            base = replace(self._manifest(kind, method, [], references), labels=labels, blind=True, **options)
            return held.put_to(base, queries, Request())

        return self._run(manifest, False)

    def duplicates(self, detach: bool) -> Results[Any]:
        def manifest() -> Manifest:
            photos = self.inputs.of_items(photos_to_compare(self._library, self._report))
            return self._manifest("duplicates", find_method("auto"), photos, photos)

        return self._run(manifest, detach)

    def results(self, entry: JobEntry) -> Results[Any]:
        if entry.state != "finished":
            raise RegiontagError(f"job {entry.id} is {entry.state}; see `regiontag status {entry.id}`")
        manifest = self.jobs.manifest(entry.id)
        results = self._present(manifest, self.jobs.ending(entry.id) or self._drive(manifest))
        erase_if_answered(self._library, manifest)
        return results

    def retry(self, entry: JobEntry, detach: bool) -> Results[Any]:
        """Runs the job again, and gives the files that failed in it another try."""
        manifest, store = self.jobs.manifest(entry.id), self._library.store
        if manifest.cluster != bool(self._broker):
            raise RegiontagError(
                f"job {entry.id} ran {'with' if manifest.cluster else 'without'} --broker; retry it so too"
            )
        members = manifest.references + (
            [] if manifest.kind == "search" or manifest.blind else manifest.queries
        )
        if not self._items(members) <= self._library.files.paths_of.keys():
            raise RegiontagError(
                f"files of job {entry.id} were changed or removed since; run its command again"
            )
        ending = self.jobs.ending(entry.id) or self.jobs.progress(entry.id)
        store.delete(fanned(layout.FAILURES, name) for name in (ending.unusable if ending else ()))
        self.driver.forget_corpora()
        results = self._run(lambda: manifest, detach)
        if not detach:
            erase_if_answered(self._library, manifest)
        return results

    def status(self, entry: JobEntry) -> JobStatus:
        manifest, progress = self.jobs.manifest(entry.id), self.jobs.progress(entry.id)
        ending = (self.jobs.ending(entry.id) if entry.state == "finished" else None) or progress
        return JobStatus(
            entry.id,
            manifest.kind,
            manifest.method,
            entry.state,
            datetime.fromtimestamp(entry.submitted).astimezone(),
            None if entry.state == "finished" else progress,
            self._failures(manifest, ending.unusable) if ending and ending.unusable else [],
            self.jobs.cause(entry.id) if entry.state == "failed" else None,
        )

    def statuses(self) -> Iterator[JobStatus]:
        for entry in self.jobs.entries():
            with contextlib.suppress(MissingObject):  # A search that was answered since the listing.
                yield self.status(entry)

    def latest_proposals(self) -> dict[str, Stored]:
        """Each subject's record from the newest finished `annotate` that covered it."""
        proposing = [
            entry for entry in self.jobs.entries() if entry.state == "finished" and self._proposes(entry.id)
        ]

        # Not a view of the library, whose lock every other call would wait for while this reads.
        with self._proposals_lock:
            if self._proposals[0] != proposing:
                self._proposals = proposing, self._read_proposals(proposing)
            return self._proposals[1]

    def forget(self) -> None:
        """Drops all that this process remembers of objects in the store, after some were deleted."""
        self._library.forget_views()
        self.driver.forget_corpora()
        self._proposals = [], {}

    def _read_proposals(self, newest_first: list[JobEntry]) -> dict[str, Stored]:
        records: dict[str, Stored] = {}
        covered: set[str] = set()
        for entry in newest_first:
            manifest = self.jobs.manifest(entry.id)
            if not covered >= (items := self._items(manifest.queries)):
                covered |= items
                finish = self.jobs.ending(entry.id) or self._drive(manifest)
                records = self._stored(manifest, finish) | records
        return records

    def _proposes(self, job: str) -> bool:
        if job not in self._proposing:
            with contextlib.suppress(MissingObject):
                self._proposing[job] = self.jobs.manifest(job).proposes
        return self._proposing.get(job, False)

    def _manifest(
        self, kind: Any, method: Method, queries: list[str], references: Sequence[str] = ()
    ) -> Manifest:
        keypoints = "surf" if (method.pair_cue or "").startswith("surf") else "sift"
        snapshot = self.inputs.snapshot() if references else None
        return Manifest(
            kind, method.name, keypoints, queries, list(references), snapshot, cluster=bool(self._broker)
        )

    def _run(self, build: Callable[[], Manifest], detach: bool) -> Results[Any]:
        try:
            return self._run_once(build(), detach)
        except MissingObject:  # Another command's `gc` took a list that this process had kept the name of.
            self.forget()
            return self._run_once(build(), detach)

    def _run_once(self, manifest: Manifest, detach: bool) -> Results[Any]:
        if "embedding" in find_method(manifest.method).cues and manifest.queries:
            from regiontag_core.store.models import obtain_model, publish_model

            (publish_model if self._broker else obtain_model)(self._library.store)
        job = self.jobs.submit(manifest)
        if not detach:
            return self._present(manifest, self._drive(manifest))
        if self._broker:
            for notice in self.driver.hand_over():
                log.warning(notice)
        else:
            self._drive_in_background(job)
        return Results(job=job)

    def _drive(self, manifest: Manifest) -> Finish:
        return self.driver.drive(manifest.id, manifest, self._report)

    def _drive_in_background(self, job: str) -> None:
        command = [sys.executable, "-P", "-m", "regiontag", "coordinator", "--job", job]
        settings = {"REGIONTAG_COLLECTION": self._library.store.location, "REGIONTAG_BROKER": ""}
        settings["REGIONTAG_PROCESSES"] = str(self._processes or "")
        quiet = subprocess.DEVNULL
        subprocess.Popen(
            command,
            stdin=quiet,
            stdout=quiet,
            stderr=quiet,
            env=os.environ | settings,
            start_new_session=True,
        )

    def _present(self, manifest: Manifest, finish: Finish) -> Results[Any]:
        method, files = find_method(manifest.method), self._library.files
        if finish.shortlisted and method.fusion == "sum":
            log.info(
                "With %s references, keypoints are compared for a shortlist only; "
                "--exhaustive compares every pair",
                f"{finish.references:,}",
            )
        stored, request = self._stored(manifest, finish), Request.of(self._library.store, manifest)
        records: list[Any] = []
        failures = self.presenter.failures(finish.unusable, request.input_ids)
        if manifest.blind:
            records += (
                record | {name: request.ordinary(record[name]) for name in ("subject", "unit")}
                for record in stored.values()
            )
        elif manifest.kind == "annotate":
            if not finish.results:
                stored = self.presenter.blank(self._items(manifest.queries), manifest, finish)
            records += self.presenter.annotations(files.under(request.scope), stored)
        elif manifest.kind == "search":
            queries = [(path, item) for path, item, name in request.queries if name not in finish.unusable]
            stored = stored or self.presenter.blank((item for _, item in queries), manifest, finish)
            found = self.presenter.search_results(
                queries, request.scope, request.tag, stored, manifest.top or 0
            )
            records += (replace(each, picture=request.ordinary(each.picture)) for each in found)
        elif manifest.kind == "duplicates":
            if any("verdicts" not in record for record in stored.values()):  # Its pairs were never verified.
                return self._present(manifest, self._drive(manifest))
            groups = duplicate_groups(self._library, stored, failures)
            records, failures = groups, groups.failures
        return Results(records, failures, manifest.id)

    def _stored(self, manifest: Manifest, finish: Finish) -> dict[str, Stored]:
        """Results that were damaged in the store are made again."""
        while True:
            try:
                return self.presenter.stored(manifest, finish)
            except MissingObject:
                for digest in finish.results:  # Reading deletes a damaged one, so one run mends them all.
                    self._library.store.find_json(output_key("reduce", digest))
                finish = self._drive(manifest)

    def _items(self, pages: Sequence[str]) -> set[str]:
        return {file.item for page in pages for file in read_page(self._library.store, page)}

    def _failures(self, manifest: Manifest, unusable: dict[str, str]) -> list[Failure]:
        return self.presenter.failures(unusable, Request.of(self._library.store, manifest).input_ids)
