"""Runs tasks in processes of this machine. A task that crashes or hangs costs one process, and no other task.

The processes are fresh interpreters rather than `multiprocessing` children, so that a user's script needs
no `__main__` guard and nothing is pickled.
"""

import contextlib
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor

from regiontag_core.encoding import from_json, to_json
from regiontag_core.settings import time_limit
from regiontag_workers.environment import COMPUTE_ENVIRONMENT
from regiontag_workers.limits import START_SECONDS, crashed
from regiontag_workers.task import Outcome, Task

_MOST_FALSE_STARTS = 3


class _Process:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            # -P: a file in the user's folder must not shadow a library.
            [sys.executable, "-P", "-m", "regiontag_workers.local_child"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **COMPUTE_ENVIRONMENT},
            text=True,
            process_group=0,  # Out of the way of Ctrl-C, which would interrupt its imports.
        )

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def run(self, collection: str, task: Task) -> Outcome | None:
        """None if the process died before it touched the task."""
        assert self._process.stdin
        with contextlib.suppress(OSError):
            print(to_json([collection, task.kind, to_json(task)]), file=self._process.stdin, flush=True)
        if (reply := self._read_line(START_SECONDS)) is None:
            return None
        limit, started = time_limit(), time.monotonic()
        if reply := reply or self._read_line(limit):
            return from_json(reply, Outcome)
        return crashed(overdue=time.monotonic() >= started + limit)

    def _read_line(self, seconds: float) -> str | None:
        """None if the process died, or took longer and was killed."""
        assert self._process.stdout
        killer = threading.Timer(seconds, self._process.kill)
        killer.daemon = True
        killer.start()
        line: str = self._process.stdout.readline()
        killer.cancel()
        if line.endswith("\n"):
            return line.strip()
        self.stop()
        return None

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()

    def close(self) -> None:
        self.stop()
        for pipe in (self._process.stdin, self._process.stdout):
            with contextlib.suppress(OSError):
                if pipe:
                    pipe.close()


class LocalPool:
    """Processes start when needed, and stay warm until `close`."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._threads = ThreadPoolExecutor(size)
        self._lock = threading.Lock()
        self._all: set[_Process] = set()
        # A stack: lone tasks go back to the process whose caches are warm.
        self._idle: list[_Process] = []
        self.closed = False

    def submit(self, collection: str, task: Task) -> "Future[Outcome]":
        return self._threads.submit(self._run, collection, task)

    def close(self) -> None:
        """Stops at once. Objects appear whole, so only the unfinished part of a task is lost."""
        with self._lock:
            self.closed = True
            for process in self._all:
                process.stop()
        self._threads.shutdown(cancel_futures=True)
        for process in self._all:
            process.close()

    def _run(self, collection: str, task: Task) -> Outcome:
        for _ in range(_MOST_FALSE_STARTS):
            with self._lock:
                if self.closed:
                    break
                process = self._take()
            outcome = process.run(collection, task)
            with self._lock:
                self._idle.append(process)
            if outcome:
                return outcome
        return Outcome("refused", "the computing processes die as they start; check the installation")

    def _take(self) -> _Process:
        while self._idle:
            process = self._idle.pop()
            if process.alive:
                return process
            self._all.discard(process)
            process.close()
        process = _Process()
        self._all.add(process)
        return process
