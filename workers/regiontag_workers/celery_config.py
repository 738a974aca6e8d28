"""Celery as regiontag needs it. Each setting answers something that Celery does by default under a fault."""

import ssl
from urllib.parse import parse_qsl, urlsplit

from celery import Celery
from kombu import Queue

from regiontag_core.settings import time_limit
from regiontag_workers.broker import QUEUES
from regiontag_workers.limits import START_SECONDS


def make_app(broker_url: str) -> Celery:
    address, longest = urlsplit(broker_url), START_SECONDS + time_limit()
    app = Celery("regiontag", broker=address._replace(query="").geturl(), set_as_current=False)
    if address.scheme == "rediss":  # Left alone, kombu does not check the server's certificate.
        files = {name: value for name, value in parse_qsl(address.query) if name.endswith(("certs", "file"))}
        app.conf.broker_use_ssl = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True, **files}
    app.conf.update(
        accept_content=["json"],
        task_serializer="json",
        task_queues=[Queue(name, routing_key=name) for name in QUEUES.values()],
        task_default_queue=QUEUES["batch"],
        # The store is the truth, and the orchestrator sends again what is missing.
        task_ignore_result=True,
        task_publish_retry=False,
        task_acks_late=True,
        task_reject_on_worker_lost=True,
        worker_prefetch_multiplier=1,
        # No soft limit: one that fires during a Redis outage leaves the worker alive but deaf.
        # The hard one is a last resort, since a task sets an alarm of its own once its process is ready.
        task_time_limit=longest,
        # After a fork faiss hangs, and an inherited S3 connection returns other objects' bytes.
        worker_pool_start_method="spawn",
        worker_proc_alive_timeout=60,
        # Outcomes do not pass through the main process, so a dead child has none left to wait for.
        worker_lost_wait=0.1,
        imports=["regiontag_workers.celery_app"],
        worker_send_task_events=True,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_transport_options={
            "visibility_timeout": longest + 30,
            "unacked_restore_interval": 10,
            "unacked_restore_throttle": 1,
            "unacked_mutex_expire": 10,
            "socket_timeout": 10,
            "socket_connect_timeout": 3,
            "socket_keepalive": True,
            "health_check_interval": 10,
        },
    )
    return app
