"""The records of jobs: a manifest, and small objects beside it that say how far it has come."""

import contextlib
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from regiontag_core.errors import MissingObject, RegiontagError
from regiontag_core.ids import JobId
from regiontag_core.store.base import Store, name_of
from regiontag_orchestrator.manifest import RESULTS, Finish, Manifest, Progress

JOBS = "jobs"

State = Literal["running", "waiting", "finished", "cancelled", "failed"]
_ENDINGS: tuple[State, ...] = ("finished", "cancelled", "failed")
#: A job whose progress is older than this has nobody driving it.
_STALE_SECONDS = 15


class JobLeft(RegiontagError):
    """This driver stops, though nothing is wrong with the job."""


class JobCancelled(JobLeft):
    pass


@dataclass(frozen=True)
class JobEntry:
    id: JobId
    state: State
    #: By the store's clock.
    submitted: float

    @property
    def unfinished(self) -> bool:
        return self.state not in _ENDINGS


class Jobs:
    def __init__(self, store: Store) -> None:
        self._store = store

    def submit(self, manifest: Manifest) -> None:
        self._store.put_json(_key(manifest.id, "manifest"), manifest)
        self._store.delete(_key(manifest.id, name) for name in (*_ENDINGS, "progress"))

    def entries(self) -> list[JobEntry]:
        """Newest first."""
        found: dict[JobId, dict[str, float]] = defaultdict(dict)
        for stored in self._store.objects(JOBS):
            found[JobId(stored.key.split("/")[1])][name_of(stored.key)] = stored.modified
        entries = [
            JobEntry(owner, _state(at), at["manifest"]) for owner, at in found.items() if "manifest" in at
        ]
        return sorted(entries, key=lambda entry: -entry.submitted)

    def find(self, prefix: str | None) -> JobEntry:
        """The job whose id starts so, or the newest."""
        entries = [entry for entry in self.entries() if entry.id.startswith(prefix or "")]
        if not entries:
            raise RegiontagError(f"there is no job {prefix or 'yet'}; `regiontag jobs` lists them")
        if prefix and len(entries) > 1:
            raise RegiontagError(f"several jobs start with {prefix}; give more of the id")
        return entries[0]

    def manifest(self, job: JobId) -> Manifest:
        return self._store.get_json(_key(job, "manifest"), Manifest)

    def manifests(self, entries: Iterable[JobEntry] | None = None) -> Iterator[tuple[JobEntry, Manifest]]:
        """Of the entries, by default all, that are still there."""
        for entry in self.entries() if entries is None else entries:
            with contextlib.suppress(MissingObject):  # A search that was answered since the listing.
                yield entry, self.manifest(entry.id)

    def report(self, job: JobId, progress: Progress) -> None:
        self._store.put_json(_key(job, "progress"), progress)

    def progress(self, job: JobId) -> Progress | None:
        return self._store.find_json(_key(job, "progress"), Progress)

    def finish(self, job: JobId, finish: Finish) -> None:
        self._store.put_json(_key(job, "finished"), finish)
        self._store.delete([_key(job, "progress")])

    def ending(self, job: JobId) -> Finish | None:
        return self._store.find_json(_key(job, "finished"), Finish)

    def fail(self, job: JobId, cause: str) -> None:
        self._store.put_json(_key(job, "failed"), cause)

    def cause(self, job: JobId) -> str | None:
        return self._store.find_json(_key(job, "failed"), str)

    def cancel(self, job: JobId) -> None:
        self._store.put_json(_key(job, "cancelled"), None)

    def is_cancelled(self, job: JobId) -> bool:
        return self._store.exists(_key(job, "cancelled"))

    def drop_answers(self, job: JobId) -> None:
        self._store.delete(self._store.keys(f"{RESULTS}/{job}"))

    def forget(self, job: JobId) -> None:
        # The manifest goes first, or a coordinator would see an unfinished job.
        self._store.delete(_key(job, name) for name in ("manifest", "progress", *_ENDINGS))


def _key(job: JobId, name: str) -> str:
    return f"{JOBS}/{job}/{name}.json"


def _state(modified: dict[str, float]) -> State:
    for ending in _ENDINGS:
        if ending in modified:
            return ending
    return "running" if modified.get("progress", 0) > time.time() - _STALE_SECONDS else "waiting"
