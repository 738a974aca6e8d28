"""Starts a Celery worker."""

import contextlib
import json
import os
import secrets
import socket
from collections.abc import Mapping
from typing import Any

from regiontag_core.errors import Outage
from regiontag_core.settings import check_environment, s3_settings
from regiontag_core.store import s3
from regiontag_core.store.opening import in_bucket
from regiontag_workers.access import Access
from regiontag_workers.broker import Broker
from regiontag_workers.environment import COMPUTE_ENVIRONMENT, usable_cores
from regiontag_workers.health import answer_questions
from regiontag_workers.logs import log_as_json
from regiontag_workers.pulse import pulse


def run_worker(
    broker_url: str, concurrency: int | None, mounts: Mapping[str, str], collection: str | None
) -> int:
    """Works until it is stopped, and returns the exit code."""
    _check_settings(collection)
    log_as_json()
    slots = concurrency or usable_cores()
    # A restarted worker has a new name, so the tasks that it held are known to be lost.
    name = f"regiontag-{secrets.token_hex(3)}@{socket.gethostname()}"
    broker = Broker(broker_url)
    with contextlib.suppress(Outage):  # An outage is waited out; a wrong password is an error.
        broker.workers()
    settings = json.dumps({"name": name, "pid": os.getpid(), "mounts": dict(mounts)})
    os.environ.update(COMPUTE_ENVIRONMENT, REGIONTAG_BROKER=broker_url, REGIONTAG_WORKER_SETTINGS=settings)

    from celery import signals

    from regiontag_workers.celery_app import app

    presence = contextlib.ExitStack()

    @signals.worker_ready.connect(weak=False)
    def announce(sender: Any, **_: object) -> None:
        presence.enter_context(pulse(lambda: broker.announce_worker(name, slots, bool(collection))))
        presence.enter_context(
            pulse(lambda: answer_questions(broker, name, Access(mounts=mounts), collection))
        )
        # Left alone, Celery looks for the tasks of dead children only every five seconds.
        sender.hub.call_repeatedly(0.5, sender.pool.maintain_pool)

    worker = app.Worker(
        hostname=name,
        concurrency=slots,
        pool_cls="prefork",
        quiet=True,
        without_gossip=True,
        without_mingle=True,
    )
    with presence:
        worker.start()
    with contextlib.suppress(Outage):
        broker.retire_worker(name)
    return worker.exitcode or 0


def _check_settings(collection: str | None) -> None:
    """Left to the first task, a bad setting would show only when a job needs this worker."""
    check_environment()
    found = s3_settings()
    if found.access_key or found.secret_key or in_bucket(collection or ""):
        s3.client()
