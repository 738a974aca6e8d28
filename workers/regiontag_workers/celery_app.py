"""The Celery tasks. A worker's main process and each of its children import this, set up by `worker.py`."""

import contextlib
import dataclasses
import json
import logging
import os
import signal
import threading
import time
from typing import Any

from billiard.exceptions import WorkerLostError
from celery import Task as CeleryTask
from celery import signals
from celery.worker.request import Request

from regiontag_core.errors import RegiontagError
from regiontag_core.settings import time_limit
from regiontag_workers.access import Access
from regiontag_workers.broker import Broker
from regiontag_workers.celery_config import make_app
from regiontag_workers.limits import START_SECONDS, crashed
from regiontag_workers.logs import log_as_json
from regiontag_workers.task import TASKS, Outcome, read_task

log = logging.getLogger(__name__)

#: A worker that cannot work fails fast, and without a rest it would take the tasks from those that can.
_REST_SECONDS = 2

app = make_app(os.environ["REGIONTAG_BROKER"])
app.set_default()
_broker = Broker(os.environ["REGIONTAG_BROKER"])
_settings = json.loads(os.environ["REGIONTAG_WORKER_SETTINGS"])


@signals.setup_logging.connect
def _set_up_logging(**_: Any) -> None:
    log_as_json()


@signals.worker_process_init.connect
def _set_up_child(**_: Any) -> None:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    signal.signal(signal.SIGALRM, signal.SIG_DFL)  # So it kills, even inside a library that never returns.


def _exit_with_parent() -> None:
    """Celery's own guard is for Linux, and misses a parent that died while the child was starting."""
    while os.getppid() == _settings["pid"]:
        time.sleep(1)
    os._exit(1)


def _report(ticket: str, outcome: Outcome) -> None:
    # If Redis is away, the orchestrator notices that too, and sends the task again.
    with contextlib.suppress(RegiontagError):
        _broker.reply(ticket, dataclasses.asdict(outcome))


class _WatchedRequest(Request):
    """Lives in the main process, which is the one that sees a child die or hang."""

    def on_timeout(self, soft: bool, timeout: float) -> None:
        _report(self.id, crashed(overdue=True))
        super().on_timeout(soft, timeout)

    def on_failure(self, exc_info: Any, send_failed_event: bool = True, return_ok: bool = False) -> None:
        if isinstance(error := getattr(exc_info.exception, "exc", exc_info.exception), WorkerLostError):
            _report(self.id, crashed(overdue="SIGALRM" in str(error)))
        super().on_failure(exc_info, send_failed_event, return_ok)


def _run(celery_task: CeleryTask, collection: str, job: str, kind: str, task: str) -> str:
    from regiontag_workers.run import run_task

    ticket, started = celery_task.request.id, time.monotonic()
    try:
        if not _broker.first_attempt(ticket):
            return "delivered before"
        _broker.reply(ticket, {"worker": _settings["name"], "seconds": START_SECONDS, "ready": False})
    except RegiontagError as error:
        log.warning("task dropped", extra={"fields": {"job": job, "cause": str(error)}})
        return "the broker was away"

    def start_clock() -> None:
        _broker.reply(ticket, {"worker": _settings["name"], "seconds": time_limit(), "ready": True})
        signal.setitimer(signal.ITIMER_REAL, time_limit())

    wanted = read_task(kind, task)
    outcome = run_task(collection, wanted, Access(mounts=_settings["mounts"]), start_clock)
    signal.setitimer(signal.ITIMER_REAL, 0)
    _report(ticket, outcome)
    fields = {"collection": collection, "job": job, "task": wanted.kind, "pictures": wanted.size}
    fields |= {"state": outcome.state, "cause": outcome.message, "unusable": outcome.unusable}
    level = logging.INFO if outcome.state == "done" and not outcome.unusable else logging.WARNING
    log.log(
        level, "task ended", extra={"fields": {**fields, "seconds": round(time.monotonic() - started, 3)}}
    )
    if outcome.state in ("outage", "refused"):
        time.sleep(_REST_SECONDS)
    # Raised only after the reply, and only so that Flower lists the task as a failure.
    if outcome.state != "done":
        raise RegiontagError(f"{outcome.state}: {outcome.message}")
    if outcome.unusable:
        causes = "; ".join(sorted(set(outcome.unusable.values())))
        raise RegiontagError(f"{len(outcome.unusable)} unusable: {causes}")
    return "done"


for _kind in TASKS:
    app.task(_run, name=f"regiontag.{_kind}", bind=True, Request=_WatchedRequest, throws=(RegiontagError,))
