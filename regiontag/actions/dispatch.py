"""Submits jobs, and drives them or hands them over."""

import contextlib
import logging
import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from regiontag.actions.drafts import Draft
from regiontag.actions.uploading import Uploader
from regiontag.catalogue.catalogue import Catalogue
from regiontag.records import Failure, Results
from regiontag_core.answers import PROPOSALS
from regiontag_core.cues import models_of
from regiontag_core.encoding import Record
from regiontag_core.errors import MissingObject, Outage, StoreFull
from regiontag_core.ids import Stamp, item_of, new_stamp
from regiontag_core.models.pinned import TEXT_MODELS
from regiontag_core.models.sharing import obtain_model, publish_model
from regiontag_core.store.base import name_of
from regiontag_core.store.pack_table import PackTable
from regiontag_core.store.packs import Note
from regiontag_orchestrator.driver import Driver, OnProgress
from regiontag_orchestrator.gc import drop_superseded
from regiontag_orchestrator.jobs import Jobs
from regiontag_orchestrator.manifest import LISTS, Finish, Manifest, Progress, job_id

log = logging.getLogger("regiontag")

_RESUBMISSIONS = 4


@dataclass(frozen=True)
class Ended:
    """A job that has finished."""

    manifest: Manifest
    finish: Finish
    packs: PackTable

    def answers(self, expected: type[Record]) -> dict[str, Record]:
        """By picture."""
        return self.packs.notes(Note(self.finish.answers, expected))


#: Turns a job's answers into records, with the paths that the files have now.
Present = Callable[[Catalogue, Ended], list[Record]]


class Dispatcher:
    def __init__(
        self, catalogue: Catalogue, broker: str | None, processes: int | None, report: OnProgress
    ) -> None:
        self.catalogue, self.report, self.cluster, self._processes = (
            catalogue,
            report,
            bool(broker),
            processes,
        )
        self._store = catalogue.store
        self.uploader = Uploader(catalogue, self.cluster, report)
        self.jobs = Jobs(catalogue.store)
        self.driver = Driver(catalogue.packs, broker, processes)

    def run(
        self,
        build: Callable[[], Draft],
        present: Present[Record],
        detach: bool = False,
        *,
        retried: Manifest | None = None,
    ) -> Results[Record]:
        """A `retried` job keeps its id, and its place among the jobs whose proposals are newer."""
        stamp = new_stamp(name_of(max(self._store.keys(PROPOSALS), default="")))
        manifest, lists = build()
        manifest = replace(manifest, id=job_id(manifest), stamp=stamp, cluster=self.cluster)
        if retried:
            manifest = replace(
                manifest, id=retried.id, stamp=Stamp(f"{retried.stamp}0"), retrying=retried.retrying
            )
            self.driver.forget_corpora()
        self._provide_models(manifest)
        if detach:
            self._hand_over(manifest, lists)
            return Results(job=manifest.id, kind=manifest.request.kind)
        ended = self._attend(manifest, lists)
        if manifest.queries and not manifest.search:
            self.tidy()
        return self.results(ended, present)

    def results(self, ended: Ended, present: Present[Record]) -> Results[Record]:
        manifest, finish = ended.manifest, ended.finish
        if finish.shortlisted and not manifest.request.preset.calibrated:
            log.info(
                "With %s references, keypoints are compared for a shortlist only; "
                "--exhaustive compares every pair",
                f"{finish.references:,}",
            )
        records = present(self.catalogue, ended)
        failures = (
            records.failures
            if isinstance(records, Results)
            else failed_files(self.catalogue, manifest, finish.unusable)
        )
        return Results(records, failures, manifest.id, manifest.request.kind)

    def drive(self, manifest: Manifest) -> Ended:
        return Ended(manifest, *self.driver.drive(manifest, self.report))

    def tidy(self) -> None:
        """Deletes what the latest jobs have superseded. A later command does what this one cannot."""
        with contextlib.suppress(Outage, StoreFull):
            self.catalogue.proposals.compact()
            drop_superseded(self.catalogue.packs, self.catalogue.snapshot_id())
        self.driver.forget_corpora()

    def _provide_models(self, manifest: Manifest) -> None:
        started = time.monotonic()

        def report(done: int, total: int) -> None:
            self.report(Progress.since(started, "download", done // 10**6, total // 10**6))

        models = models_of(manifest.request.preset.cues) if manifest.queries or manifest.request.texts else []
        for model in (*models, *(TEXT_MODELS if manifest.words or manifest.request.texts else ())):
            (publish_model if self.cluster else obtain_model)(self._store, model, report)

    def _attend(self, manifest: Manifest, lists: dict[str, bytes]) -> Ended:
        for _ in range(_RESUBMISSIONS):
            with contextlib.suppress(MissingObject):  # Another command deleted a list before it saw the job.
                self._submit(manifest, lists)
                return self.drive(manifest)
        self._submit(manifest, lists)
        return self.drive(manifest)

    def _submit(self, manifest: Manifest, lists: dict[str, bytes]) -> None:
        self._put_lists(lists)
        self.jobs.submit(manifest)
        self._put_lists(lists)  # Only now does another command's `tidy` spare them.

    def _put_lists(self, lists: dict[str, bytes]) -> None:
        sizes = {each.key: each.size for each in self._store.objects(LISTS)}
        for key in (key for key in lists if sizes.get(key) != len(lists[key])):
            self._store.put(key, lists[key])

    def _hand_over(self, manifest: Manifest, lists: dict[str, bytes]) -> None:
        if not manifest.search and not manifest.retrying:
            self.tidy()
        self._submit(manifest, lists)
        if self.cluster:
            for notice in self.driver.hand_over():
                log.warning(notice)
            return
        command = [sys.executable, "-P", "-m", "regiontag", "coordinator", "--job", manifest.id]
        settings = {
            "REGIONTAG_COLLECTION": self._store.location,
            "REGIONTAG_BROKER": "",
            "REGIONTAG_PROCESSES": str(self._processes or ""),
        }
        quiet = subprocess.DEVNULL
        subprocess.Popen(
            command,
            stdin=quiet,
            stdout=quiet,
            stderr=quiet,
            env=os.environ | settings,
            start_new_session=True,
        )


def failed_files(catalogue: Catalogue, manifest: Manifest, unusable: Mapping[str, str]) -> list[Failure]:
    files = (file for own in catalogue.files.led_by(map(item_of, unusable)).values() for file in own)
    causes = {file.path: unusable[file.item] for file in files if not file.is_companion}
    causes |= {each.path: unusable[each.input] for each in manifest.request.asked if each.input in unusable}
    return [Failure(*each) for each in sorted(causes.items())]
