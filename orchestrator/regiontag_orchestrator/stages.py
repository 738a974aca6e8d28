"""Runs a stage's tasks through a bounded window, and decides what each outcome calls for."""

import time
from collections import Counter, deque
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import islice

from regiontag_core.errors import MissingObject, Outage, RegiontagError
from regiontag_core.store.base import Store
from regiontag_orchestrator.executor import Executor
from regiontag_orchestrator.manifest import Progress
from regiontag_workers.task import FILE_KINDS, Outcome, Task, output_folder
from regiontag_workers.tasks.files import record_failure

#: A file fails after three crashes on its own. A worker that vanishes is weaker evidence, as networks
#: and operators cause that too, but a file that takes down whole workers must not do so for ever.
_BLAME = {"crashed": 3, "lost": 1}
_BLAME_FOR_A_FILE = 9
_BLAME_FOR_A_JOB = 18
_OUTAGE_PAUSE_SECONDS = 1.0
_UNUSABLE_SHOWN = 100


class StageRunner:
    def __init__(self, store: Store, executor: Executor, report: Callable[[Progress], None]) -> None:
        self._store, self._executor, self._report = store, executor, report
        self._blame: Counter[str] = Counter()
        self._finished: dict[str, int] = {}
        #: Inputs that could not be used, with the cause.
        self.unusable: dict[str, str] = {}

    @property
    def slots(self) -> int:
        return self._executor.slots

    def run(self, stage: str, total: int, tasks: Iterable[Task]) -> None:
        """`total` counts pictures, and one for a task that names none.

        Raises `MissingObject` or `Outage`, with no task left out, if the job has to be planned again.
        """
        if not total:
            return
        fresh, again = iter(tasks), deque[Task]()
        out = done = 0
        started, paused_until, outage = time.monotonic(), 0.0, ""
        replan: RegiontagError | None = None
        while True:
            while replan is None and out < self._executor.window and time.monotonic() >= paused_until:
                try:
                    task = again.popleft() if again else next(fresh, None)
                except (Outage, MissingObject) as error:
                    task, replan = None, error
                if task is None:
                    break
                self._executor.send(task)
                out += 1
            rate = done / max(time.monotonic() - started, 1e-3)
            shown = dict(islice(self.unusable.items(), _UNUSABLE_SHOWN))
            self._report(
                Progress(stage, done, total, rate, outage or self._executor.notice, {**self._finished}, shown)
            )
            if not out and (replan or not again):
                break
            for task, outcome in self._executor.receive(0.25):
                out -= 1
                if outcome.state == "refused":
                    raise RegiontagError(outcome.message)
                if outcome.state == "missing":
                    replan = MissingObject(outcome.message)
                elif outcome.state == "outage":
                    outage, paused_until = outcome.message, time.monotonic() + _OUTAGE_PAUSE_SECONDS
                    again.append(_again(task, task.ids))
                elif outcome.state != "done" and (retries := self._after_crash(task, outcome)):
                    again.extend(retries)
                else:
                    self.unusable.update(outcome.unusable)
                    done, outage = done + (len(task.ids) or 1), ""
        if replan:
            raise replan
        self._finished[stage] = self._finished.get(stage, 0) + total

    def run_lacking(self, kind: str, tasks: Callable[[], Iterable[Task]]) -> None:
        """Runs the tasks whose output is not stored. They are generated twice, so only digests are held."""
        sizes = {task.digest: len(task.ids) or 1 for task in tasks()}
        wanted = self._store.lacking(output_folder(kind), sizes)
        total = sum(sizes[digest] for digest in wanted)
        self.run(kind, total, (task for task in tasks() if task.digest in wanted))

    def _after_crash(self, task: Task, outcome: Outcome) -> list[Task]:
        """The tasks to send instead: none if the file is given up."""
        if task.kind in FILE_KINDS and len(task.ids) > 1:
            return [_again(task, [unit]) for unit in task.ids]
        self._blame[task.digest] += _BLAME[outcome.state]
        if task.kind in FILE_KINDS and self._blame[task.digest] >= _BLAME_FOR_A_FILE:
            cause = self.unusable[task.ids[0]] = f"{outcome.message} each time it was tried"
            if task.kind == "verify":  # The picture still serves every other job.
                return []
            try:
                record_failure(self._store, task.ids[0], cause)
            except Outage:
                return [_again(task, task.ids)]
            return []
        if self._blame[task.digest] >= _BLAME_FOR_A_JOB:
            raise RegiontagError(
                f"a {task.kind} task {outcome.message} each time it was tried. Give the processes more "
                "memory, or more seconds in REGIONTAG_TASK_TIME_LIMIT, then run `regiontag retry`."
            )
        return [_again(task, task.ids)]


def _again(task: Task, ids: list[str]) -> Task:
    return replace(task, ids=ids, layout={**task.layout, "again": True})
