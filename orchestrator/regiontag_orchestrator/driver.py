"""Drives jobs to their end. Any number of drivers may take up one job, since all they do is reconcile."""

import contextlib
import threading
import time
from collections import Counter
from collections.abc import Callable

from regiontag_core.errors import MissingObject, Outage, RegiontagError
from regiontag_core.store.pack_table import PackTable
from regiontag_orchestrator.executor import Executor, LocalExecutor
from regiontag_orchestrator.jobs import JobCancelled, JobLeft, Jobs
from regiontag_orchestrator.manifest import Finish, Manifest, Progress
from regiontag_orchestrator.plan import Plan
from regiontag_orchestrator.references import Corpus
from regiontag_orchestrator.runner import StageRunner
from regiontag_workers.environment import usable_cores
from regiontag_workers.local_pool import LocalPool
from regiontag_workers.pulse import pulse

OnProgress = Callable[[Progress], None]

#: An object that is missing this often is not one that the job can make again.
_MOST_REMAKES = 3
#: A pack that is made again has another key, so a store that damages all of them needs a limit too.
_MOST_PLANS = 200


class Driver:
    def __init__(self, packs: PackTable, broker_url: str | None, processes: int | None = None) -> None:
        self._packs, self._store, self._jobs = packs, packs.store, Jobs(packs.store)
        self._broker_url, self._processes = broker_url, processes
        self._pool: LocalPool | None = None
        self._lock = threading.Lock()
        self._corpora: dict[str, dict[str, Corpus]] = {}

    def drive(
        self, manifest: Manifest, on_progress: OnProgress | None = None, *, standby: bool = False
    ) -> tuple[Finish, PackTable]:
        """How the job ended, and the table with its answers. Raises if it is cancelled or cannot go on.

        Any outage is waited out. A `standby` driver raises `JobLeft` as soon as another drives the job.
        """
        job, latest = manifest.id, Progress("plan", 0, 0)
        left: list[JobLeft] = []

        def report(progress: Progress) -> None:
            nonlocal latest
            latest = progress
            if left:
                raise left[0]
            if on_progress:
                on_progress(progress)

        def record() -> None:
            if self._jobs.is_cancelled(job):
                left.append(JobCancelled(f"job {job} was cancelled; `regiontag retry {job}` resumes it"))
            self._jobs.report(job, latest)

        try:
            with contextlib.ExitStack() as stack:
                if self._broker_url:
                    executor = self._cluster(stack, self._broker_url, manifest, standby, left)
                else:
                    executor = self._local()
                packs = PackTable(self._store, manifest.folder, self._packs)
                stack.enter_context(pulse(record))
                return self._reconcile(manifest, StageRunner(packs, executor, report), report), packs
        except JobLeft:
            raise
        except Exception as error:  # Even a bug must end the job, or a coordinator would retry it for ever.
            with contextlib.suppress(RegiontagError):
                self._jobs.fail(job, str(error) if isinstance(error, RegiontagError) else repr(error))
                self._jobs.report(job, latest)
            raise

    def hand_over(self) -> list[str]:
        """Tells coordinators to look for the collection's jobs. Returns what will keep those waiting."""
        from regiontag_workers.broker import Broker

        assert self._broker_url
        broker = Broker(self._broker_url)
        try:
            broker.announce_collections({self._store.location})
            notices = broker.worker_notices(broker.workers())
            if not broker.has_coordinator():
                notices.append(f"no live coordinator on {broker.name}; start `regiontag coordinator`")
        except Outage as error:
            notices = [str(error)]
        return notices

    def forget_corpora(self) -> None:
        self._corpora.clear()

    def close(self) -> None:
        with self._lock:
            pool, self._pool = self._pool, None
        if pool:
            pool.close()

    def _reconcile(self, manifest: Manifest, runner: StageRunner, report: OnProgress) -> Finish:
        remakes: Counter[str] = Counter()
        corpora, missing = self._corpora.setdefault(manifest.request.kind, {}), ""
        while True:
            try:
                for table in (self._packs, runner.packs) if missing else ():
                    table.mend(missing)
                finish = Plan(manifest, runner, corpora).run()
                self._jobs.finish(manifest.id, finish)
                return finish
            except MissingObject as error:
                corpora.clear()
                remakes[missing := error.key] += 1
                if remakes[missing] > _MOST_REMAKES or remakes.total() > _MOST_PLANS:
                    raise
            except Outage as error:
                report(Progress("plan", 0, 0, notice=str(error)))
                time.sleep(1)

    def _cluster(
        self,
        stack: contextlib.ExitStack,
        url: str,
        manifest: Manifest,
        standby: bool,
        left: list[JobLeft],
    ) -> Executor:
        from regiontag_workers.broker import Broker

        broker, location, job = Broker(url), self._store.location, manifest.id

        def hold() -> None:
            if not broker.hold_job(location, job, take_over=not standby):
                left.append(JobLeft(f"job {job} has another driver"))

        def release() -> None:
            with contextlib.suppress(RegiontagError), contextlib.closing(broker.redis):
                broker.release_job(location, job)

        stack.callback(release)
        with contextlib.suppress(Outage):
            hold()
        if left:
            raise left[0]
        stack.enter_context(pulse(hold))
        # Only now: a coordinator would take the job in the time that Celery takes to import.
        from regiontag_orchestrator.cluster import ClusterExecutor

        queue = "search" if manifest.request.kind == "search" and not manifest.request.blind else "batch"
        return stack.enter_context(contextlib.closing(ClusterExecutor(broker, location, job, queue)))

    def _local(self) -> Executor:
        with self._lock:
            self._pool = self._pool or LocalPool(self._processes or usable_cores())
            return LocalExecutor(self._pool, self._store.location)
