"""Sends a job's tasks to Celery workers, and notices the ones that will never be answered."""

import contextlib
import itertools
import secrets
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, replace

from kombu.exceptions import OperationalError
from redis import RedisError

from regiontag_core.build import BUILD
from regiontag_core.encoding import to_json
from regiontag_core.errors import Outage
from regiontag_core.ids import digest
from regiontag_orchestrator.executor import Executor
from regiontag_workers.broker import PRESENCE_SECONDS, QUEUES, Broker
from regiontag_workers.celery_config import make_app
from regiontag_workers.task import Outcome, Task

#: From leaving the queue to being reported as started, or from the time limit to being reported as killed.
_SLACK_SECONDS = 15
_SURVEY_SECONDS = 1
#: A worker counts as unable after one refusal, or after this many processes in a row died as they started.
_STRIKES = 3
#: A task that so many workers refuse is at fault itself.
_MOST_REFUSERS = 10


@dataclass
class _Sent:
    task: Task
    #: How many tasks had been put in its queue, by all jobs, itself included.
    position: int
    worker: str | None = None
    #: Whether its process has got as far as the task itself.
    ready: bool = False
    deadline: float | None = None


class ClusterExecutor(Executor):
    def __init__(self, broker: Broker, collection: str, job: str, queue: str) -> None:
        self._broker, self._collection, self._job, self._queue = broker, collection, job, QUEUES[queue]
        self._counter = f"regiontag:sent:{self._queue}"
        self._app = make_app(broker.url)
        self._sender, self._numbers = secrets.token_hex(8), itertools.count()
        self._sent: dict[str, _Sent] = {}
        self._unsent: list[Task] = []
        self._usable: set[str] = set()
        self._strikes: Counter[str] = Counter()
        self._refusers: dict[str, set[str]] = defaultdict(set)
        self._epoch: str | None = None
        self._surveyed = self._connected = 0.0
        self.slots, self.window = 1, 2
        with contextlib.suppress(Outage):
            self._survey()

    def send(self, task: Task) -> None:
        self._unsent.append(task)

    def receive(self, timeout: float) -> list[tuple[Task, Outcome]]:
        ended: list[tuple[Task, Outcome]] = []
        try:
            self._publish()
            for ticket, event in self._broker.replies(self._sender, timeout):
                if ticket in self._sent and "worker" in event:
                    sent = self._sent[ticket]
                    sent.worker, sent.ready = event["worker"], event["ready"]
                    sent.deadline = time.monotonic() + event["seconds"] + _SLACK_SECONDS
                elif ticket in self._sent:
                    sent = self._sent.pop(ticket)
                    ended.append((sent.task, self._judged(sent, Outcome(**event))))
            if time.monotonic() > self._surveyed + _SURVEY_SECONDS:
                ended += self._survey()
        except Outage as error:
            self.notice, self._epoch = str(error), None
            time.sleep(timeout)
        return ended

    def close(self) -> None:
        self._app.close()

    def _judged(self, sent: _Sent, outcome: Outcome) -> Outcome:
        """A worker that is set up wrongly must not fail a file, nor stop a job that the others can do."""
        worker = sent.worker or "a worker"
        if outcome.state == "refused":
            self._strikes[worker], cause = _STRIKES, outcome.message
        elif outcome.state == "crashed" and not sent.ready:
            self._strikes[worker], cause = self._strikes[worker] + 1, "a process died as it started"
        else:
            del self._strikes[worker]
            if self._refusers:
                self._refusers.pop(digest(replace(sent.task, again=True)), None)
            return outcome
        refusers = self._refusers[digest(replace(sent.task, again=True))]
        refusers.add(worker)
        hopeless = self._strikes[worker] >= _STRIKES and (
            len(refusers) >= _MOST_REFUSERS or all(self._strikes[name] >= _STRIKES for name in self._usable)
        )
        return Outcome("refused" if hopeless else "outage", f"{cause} (on {worker})")

    def _publish(self) -> None:
        while self._unsent and self._epoch:
            task, ticket = self._unsent[0], f"{self._sender}.{next(self._numbers)}"
            with self._broker.translated():
                try:
                    self._app.send_task(
                        f"regiontag.{task.kind}",
                        (self._collection, self._job, task.kind, to_json(task)),
                        task_id=ticket,
                        queue=self._queue,
                        argsrepr=f"job {self._job}, batch of {task.size}, {self._collection}",
                    )
                except OperationalError as error:
                    if isinstance(error.__cause__, RedisError):  # It may be a reply, which says more.
                        raise error.__cause__ from None
                    raise Outage(f"the broker {self._broker.name} cannot be reached") from error
                self._sent[ticket] = _Sent(task, self._broker.redis.incr(self._counter))
            del self._unsent[0]

    def _survey(self) -> list[tuple[Task, Outcome]]:
        with self._broker.translated(), self._broker.redis.pipeline() as pipeline:
            pipeline.set("regiontag:epoch", secrets.token_hex(8), nx=True).get("regiontag:epoch")
            _, epoch, put, waiting = pipeline.get(self._counter).llen(self._queue).execute()
        workers = self._broker.workers()
        now = self._surveyed = time.monotonic()
        if epoch != self._epoch:  # Redis was away or emptied, so any task or reply may be gone.
            self._unsent += [sent.task for sent in self._sent.values()]
            self._sent.clear()
            self._epoch, self._connected = epoch, now
        self._usable = {name for name, worker in workers.items() if worker["build"] == BUILD}
        self.slots = max(1, sum(workers[name]["slots"] for name in self._usable))
        self.window = 2 * self.slots
        self.notice = "; ".join(self._broker.worker_notices(workers))
        ended = []
        for ticket, sent in list(self._sent.items()):
            # Other jobs may keep the queue full, so a lease starts only once the task must have left it.
            if sent.deadline is None and int(put or 0) - waiting >= sent.position:
                sent.deadline = now + _SLACK_SECONDS
            vanished = sent.worker and sent.worker not in workers and now > self._connected + PRESENCE_SECONDS
            if vanished:
                ended.append((self._sent.pop(ticket).task, Outcome("lost", "brought its worker down")))
            elif sent.deadline is not None and now > sent.deadline:
                self._unsent.append(self._sent.pop(ticket).task)
        return ended
