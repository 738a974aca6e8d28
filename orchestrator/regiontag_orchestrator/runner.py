"""Runs a stage's tasks through a bounded window, and decides what each outcome calls for."""

import contextlib
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import TypeVar

from regiontag_core import layout
from regiontag_core.errors import MissingObject, Outage, RegiontagError
from regiontag_core.ids import digest
from regiontag_core.store.pack_table import PackTable
from regiontag_core.store.packs import Pack
from regiontag_orchestrator.executor import Executor
from regiontag_orchestrator.manifest import Progress
from regiontag_workers.task import FileTask, Outcome, OutlineTask, Task, VerifyTask

#: A file fails after three crashes on its own. A worker that vanishes is weaker evidence, as networks
#: and operators cause that too, but a file that takes down whole workers must not do so for ever.
_BLAME = {"crashed": 3, "lost": 1}
_BLAME_FOR_A_FILE = 9
_BLAME_FOR_A_JOB = 18
_OUTAGE_PAUSE_SECONDS = 1.0
_UNUSABLE_SHOWN = 100

Row = TypeVar("Row")


def blocks(rows: Sequence[Row], size: int) -> Iterator[list[Row]]:
    return (list(rows[start : start + size]) for start in range(0, len(rows), size))


class StageRunner:
    def __init__(self, packs: PackTable, executor: Executor, report: Callable[[Progress], None]) -> None:
        """`packs` is the job's own table. It takes in each pack as its task ends."""
        self.packs, self._executor, self._report = packs, executor, report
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
            progress = replace(
                Progress.since(started, stage, done, total),
                notice=outage or self._executor.notice,
                finished={**self._finished},
                unusable=dict(islice(self.unusable.items(), _UNUSABLE_SHOWN)),
            )
            self._report(progress)
            if not out and (replan or not again):
                break
            written: list[str] = []
            for task, outcome in self._executor.receive(0.25):
                out -= 1
                if outcome.state == "refused":
                    raise RegiontagError(outcome.message)
                if outcome.state == "missing":
                    replan = MissingObject(outcome.message)
                elif outcome.state == "outage":
                    outage, paused_until = outcome.message, time.monotonic() + _OUTAGE_PAUSE_SECONDS
                    again.append(replace(task, again=True))
                elif outcome.state != "done" and (retries := self._after_crash(task, outcome)):
                    again.extend(retries)
                else:
                    self.unusable.update(outcome.unusable)
                    done, outage = done + task.size, ""
                    written += filter(None, [outcome.pack])
            try:
                self.packs.add(*written)
            except Outage as error:
                replan = error
        if replan:
            raise replan
        self._finished[stage] = self._finished.get(stage, 0) + total

    def _after_crash(self, task: Task, outcome: Outcome) -> list[Task]:
        """The tasks to send instead: none if the file is given up."""
        again = replace(task, again=True)
        self._blame[name := digest(again)] += _BLAME[outcome.state]
        if isinstance(again, FileTask) and not isinstance(again, OutlineTask):
            if again.size > 1:
                return [replace(again, originals=[each]) for each in again.originals]
            if self._blame[name] >= _BLAME_FOR_A_FILE:
                pack, cause = Pack(), f"{outcome.message} each time it was tried"
                if not isinstance(again, VerifyTask):  # There, the picture still serves every other job.
                    pack.note(layout.FAILURE, again.originals[0].id, cause)
                with contextlib.suppress(Outage):
                    self.packs.write(pack, task.folder)
                    self.unusable[again.originals[0].id] = cause
                    return []
        if self._blame[name] >= _BLAME_FOR_A_JOB:
            raise RegiontagError(
                f"a {task.kind} task {outcome.message} each time it was tried. Give the processes more "
                "memory, or more seconds in REGIONTAG_TASK_TIME_LIMIT, then run `regiontag retry`."
            )
        return [again]
