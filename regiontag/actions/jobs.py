"""Follows jobs, reads their results, and runs them again."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any

from regiontag.actions.add import draft_add
from regiontag.actions.annotate import draft_annotate, present_annotations
from regiontag.actions.dispatch import Dispatcher, Ended, Present, failed_files
from regiontag.actions.drafts import Draft
from regiontag.actions.duplicates import draft_duplicates, present_groups
from regiontag.actions.listing import list_entries
from regiontag.actions.queries import erase_if_answered
from regiontag.actions.search import draft_searched, present_hits
from regiontag.records import JobStatus, Results
from regiontag_core.errors import MissingObject, RegiontagError
from regiontag_orchestrator.jobs import JobEntry, Jobs
from regiontag_orchestrator.manifest import JobKind, Manifest, Request

_KINDS: dict[JobKind, tuple[Callable[[Dispatcher, Request], Draft], Present[Any]]] = {
    "add": (
        draft_add,
        lambda catalogue, ended: list_entries(catalogue, catalogue.files.under(ended.manifest.request.scope)),
    ),
    "annotate": (draft_annotate, present_annotations),
    "search": (draft_searched, present_hits),
    "duplicates": (draft_duplicates, present_groups),
}


def run_request(
    dispatcher: Dispatcher, request: Request, detach: bool, retried: Manifest | None = None
) -> Results[Any]:
    """For any job but a new search. An `add` gives no records."""
    drafted, present = _KINDS[request.kind]

    def build() -> Draft:
        manifest, lists = drafted(dispatcher, request)
        if retried and retried.search:
            manifest = replace(manifest, request=request, queries=retried.queries, search=retried.search)
        return Draft(manifest, lists)

    return dispatcher.run(
        build, (lambda *_: []) if request.kind == "add" else present, detach, retried=retried
    )


def status(dispatcher: Dispatcher, entry: JobEntry) -> JobStatus:
    jobs, manifest = dispatcher.jobs, dispatcher.jobs.manifest(entry.id)
    return JobStatus(
        entry.id,
        manifest.request.kind,
        manifest.request.method,
        entry.state,
        datetime.fromtimestamp(entry.submitted).astimezone(),
        None if entry.state == "finished" else jobs.progress(entry.id),
        failed_files(dispatcher.catalogue, manifest, _unusable(jobs, manifest)),
        jobs.cause(entry.id) if entry.state == "failed" else None,
    )


def statuses(dispatcher: Dispatcher) -> Iterator[JobStatus]:
    for entry in dispatcher.jobs.entries():
        with contextlib.suppress(MissingObject):  # A search that was answered since the listing.
            yield status(dispatcher, entry)


def results(dispatcher: Dispatcher, job: str | None) -> Results[Any]:
    """By default of the newest job that has an answer to give. A superseded job gives its successor's."""
    jobs = dispatcher.jobs
    entry = jobs.find(job)
    if not job:
        entry = next((each for each, manifest in jobs.manifests() if manifest.request.kind != "add"), entry)
    if entry.state != "finished":
        raise RegiontagError(f"job {entry.id} is {entry.state}; see `regiontag status {entry.id}`")
    manifest = jobs.manifest(entry.id)
    same = (
        other
        for each, other in jobs.manifests()
        if each.state == "finished" and other.request == manifest.request
    )
    if ended := _stored(dispatcher, manifest) or _stored(dispatcher, next(same, manifest)):
        found = dispatcher.results(ended, _KINDS[manifest.request.kind][1])
    else:  # Its answers were damaged in the store.
        found = run_request(dispatcher, manifest.request, False, replace(manifest, retrying={}))
    erase_if_answered(dispatcher.catalogue, manifest)
    return found


def retry(dispatcher: Dispatcher, entry: JobEntry, detach: bool) -> Results[Any]:
    """Runs the job's command on the collection as it is now, and gives its failed files another try."""
    manifest = dispatcher.jobs.manifest(entry.id)
    if manifest.cluster != dispatcher.cluster:
        raise RegiontagError(
            f"job {entry.id} ran {'with' if manifest.cluster else 'without'} --broker; retry it so too"
        )
    if manifest.request.blind:
        raise RegiontagError(f"job {entry.id} is part of an evaluation; run `regiontag evaluate` again")
    found = run_request(
        dispatcher, manifest.request, detach, replace(manifest, retrying=_unusable(dispatcher.jobs, manifest))
    )
    if not detach:
        erase_if_answered(dispatcher.catalogue, manifest)
    return found


def cancel(jobs: Jobs, job: str) -> None:
    if not (entry := jobs.find(job)).unfinished:
        raise RegiontagError(f"job {entry.id} is already {entry.state}")
    jobs.cancel(entry.id)


def _unusable(jobs: Jobs, manifest: Manifest) -> dict[str, str]:
    """Until a job has finished, the files that it is trying again count as failed."""
    if finish := jobs.ending(manifest.id):
        return finish.unusable
    return manifest.retrying | (progress.unusable if (progress := jobs.progress(manifest.id)) else {})


def _stored(dispatcher: Dispatcher, manifest: Manifest) -> Ended | None:
    """None unless all of its answers are there."""
    packs, finish = (
        dispatcher.catalogue.packs.with_folder(manifest.folder),
        dispatcher.jobs.ending(manifest.id),
    )
    dispatcher.catalogue.packs.refresh()
    return (
        Ended(manifest, finish, packs) if finish and len(packs.held(finish.answers)) == finish.count else None
    )
