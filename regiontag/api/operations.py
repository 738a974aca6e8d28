"""Jobs, cleaning, roots and sources: what an operator does."""

import itertools
from typing import TYPE_CHECKING, Any

from regiontag.api.connection import Connection, PathName, Paths, absolute_paths
from regiontag.library.roots import Roots
from regiontag.library.scanning import require_paths
from regiontag.records import JobStatus, Results
from regiontag.submitting import snapshot_id
from regiontag_core import settings, sources
from regiontag_core.errors import RegiontagError
from regiontag_core.store import layout
from regiontag_core.store.catalogue import GRACE_SECONDS
from regiontag_core.store.opening import in_bucket

if TYPE_CHECKING:
    from regiontag_orchestrator.cleaning import Cleaned


class OperatorMethods(Connection):
    def jobs(self, limit: int | None = None) -> list[JobStatus]:
        """Newest first."""
        return list(itertools.islice(self.open()[1].statuses(), limit))

    def status(self, job: str | None = None) -> JobStatus:
        """`job` is the start of a job's id. Here and below, None is the newest job."""
        _, work = self.open()
        return work.status(work.jobs.find(job))

    def results(self, job: str | None = None) -> Results[Any]:
        """What the finished job's command would have returned."""
        _, work = self.open()
        return work.results(work.jobs.find(job))

    def cancel(self, job: str) -> None:
        """Finished work is kept, and `retry` goes on from there."""
        _, work = self.open()
        if not (entry := work.jobs.find(job)).unfinished:
            raise RegiontagError(f"job {entry.id} is already {entry.state}")
        work.jobs.cancel(entry.id)

    def retry(self, job: str | None = None, *, detach: bool = False) -> Results[Any]:
        """Resumes the job, and tries its failed files again."""
        _, work = self.open()
        return work.retry(work.jobs.find(job), detach)

    def drive(self, job: str) -> None:
        """Takes up a detached job, and returns when it has finished."""
        _, work = self.open()
        found = work.jobs.find(job).id
        work.driver.drive(found, work.jobs.manifest(found), self._progress)

    def refit(self) -> str:
        """Takes a new snapshot of the collection, which the next job learns from, and returns its id."""
        return self.open()[1].inputs.snapshot(renew=True).id

    def gc(self, *, grace: float = GRACE_SECONDS) -> "Cleaned":
        """Deletes superseded objects that are older than `grace` seconds."""
        from regiontag_orchestrator.cleaning import collect_garbage

        library, work = self.open()
        taken = library.catalogue.table("snapshot").get("current")
        cleaned = collect_garbage(library.store, library.files.paths_of, taken and snapshot_id(taken), grace)
        library.compact(max(grace, GRACE_SECONDS))  # Last, since it is the one step that needs room.
        work.forget()
        return cleaned

    def roots(self, places: dict[str, PathName] | None = None) -> dict[str, str]:
        """Each root's place on this machine, after moving those in `places`."""
        library, _ = self.open()
        roots = Roots(library.catalogue)
        for name, place in (places or {}).items():
            if name not in roots.places:
                raise RegiontagError(
                    f"there is no root {name}; there are {', '.join(roots.places) or 'none'}"
                )
            require_paths([sources.absolute(place)])
            roots.map(name, sources.absolute(place))
        library.write(roots.changes)
        return roots.places

    def sources(self, add: Paths = (), *, remove: Paths = ()) -> list[str]:
        """Changes and returns the s3:// prefixes and shared folders whose files workers read in place."""
        added, removed = absolute_paths(add), absolute_paths(remove)
        require_paths(added)
        library, _ = self.open(create=bool(added))
        self._change_grants(added, [each for each in removed if each in library.catalogue.table("sources")])
        for location in added:
            library.store.put_json(layout.source(location), location, durable=True)
        library.store.delete(map(layout.source, removed))
        library.write({"sources": dict.fromkeys(added, True) | dict.fromkeys(removed)})
        return list(library.catalogue.table("sources"))

    def _change_grants(self, added: list[str], removed: list[str]) -> None:
        """Where workers have an S3 user of their own, it may read just the registered sources."""
        name = settings.worker_user()
        if name and any(map(in_bucket, added + removed)):
            from regiontag_core.store.grants import WorkerUser

            user = WorkerUser(name, self.location)
            for source in filter(in_bucket, added):
                user.allow_source(source)
            for source in filter(in_bucket, removed):
                user.revoke(source)
