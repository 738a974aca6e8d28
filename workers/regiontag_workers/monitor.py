"""Starts Flower. Left alone, it listens on every interface with no login, and keeps 500 MB of tasks."""

import contextlib
import logging
import signal
from typing import Any

from regiontag_core.errors import Outage, RegiontagError
from regiontag_workers.broker import Broker
from regiontag_workers.celery_config import make_app
from regiontag_workers.logs import log_as_json

log = logging.getLogger(__name__)

_TASKS_KEPT = 10_000
_LOOPBACK = ("127.0.0.1", "::1", "localhost")


def run_flower(broker_url: str, host: str, port: int, login: str | None) -> None:
    """Serves until Ctrl-C or SIGTERM, which both raise `KeyboardInterrupt`."""
    if login and not (all(login.partition(":")) and login.isascii()):
        raise RegiontagError("REGIONTAG_FLOWER_LOGIN must be user:password, in ASCII")
    if host not in _LOOPBACK and not login:
        raise RegiontagError(
            f"on {host} others can reach Flower, so it needs REGIONTAG_FLOWER_LOGIN=user:password"
        )
    with contextlib.suppress(Outage):  # An outage is waited out; a wrong password is an error.
        Broker(broker_url).workers()

    from flower.app import Flower
    from flower.urls import settings
    from tornado.options import options

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    log_as_json()
    # An open page asks every second, and having no worker to inspect is no fault.
    for name in ("tornado.access", "flower.inspector"):
        logging.getLogger(name).setLevel(logging.ERROR)
    options.address, options.port, options.max_tasks = host, port, _TASKS_KEPT
    options.basic_auth = [login] if login else []
    # Its buttons would work against the orchestrator, which sends a revoked task again.
    options.read_only = True
    options.enable_events = False  # Workers send them anyway.
    options.tasks_columns = "name,state,args,result,received,runtime,worker"
    options.format_task = _with_cause_as_result
    # Workers get a new name each time they start, so old ones would pile up.
    options.purge_offline_workers = 600
    app = make_app(broker_url)
    app.conf.imports = []
    flower = Flower(capp=app, options=options, **settings)
    try:
        flower.start_http_server()
    except OSError as error:
        raise RegiontagError(
            f"cannot serve Flower on {host}:{port} (REGIONTAG_FLOWER_HOST and _PORT): {error.strerror}"
        ) from error
    log.info("flower started", extra={"fields": {"host": host, "port": port}})
    try:
        flower.start()
    finally:
        flower.stop()


def _with_cause_as_result(task: Any) -> Any:
    """One column for both keeps the table narrow. Flower passes a copy."""
    task.result = task.exception or task.result
    return task
