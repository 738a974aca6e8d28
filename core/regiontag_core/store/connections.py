"""HTTP connections to an S3 server that may be busy, or behind a slow line."""

import io
import logging
import random
import time
from http import HTTPStatus
from typing import Any

import urllib3

log = logging.getLogger("regiontag")

#: minio-py's own pool waits five minutes; callers wait out an outage themselves, and can say so.
_TIMEOUT = urllib3.Timeout(connect=3, read=15)
#: The connect timeout also bounds each send, and the read timeout what is left in the socket's buffer.
_UPLOAD_TIMEOUT = urllib3.Timeout(connect=30, read=60)
_UPLOAD_BYTES = 1 << 16
_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 2.0


class Connections(urllib3.PoolManager):
    def __init__(self, authorities: str, patience: float) -> None:
        """A request that the server is too busy for is repeated for `patience` seconds."""
        # MinIO's Retry-After is a minute, however soon it has room again.
        retries = urllib3.Retry(
            total=1, status_forcelist=[500, 502, 503, 504], respect_retry_after_header=False
        )
        super().__init__(timeout=_TIMEOUT, retries=retries, maxsize=16, ca_certs=authorities)
        self._patience, self._said_busy = patience, False

    def urlopen(self, method: str, url: str, redirect: bool = True, **options: Any) -> Any:  # type: ignore[override]
        body, pause, deadline = options.get("body"), _FIRST_PAUSE, time.monotonic() + self._patience
        while True:
            if isinstance(body, bytes) and len(body) > _UPLOAD_BYTES:
                # urllib3 sends bytes in one call, under one timeout, but a stream block by block.
                options |= {"body": io.BytesIO(body), "timeout": _UPLOAD_TIMEOUT}
            response = super().urlopen(method, url, redirect, **options)
            if response.status != HTTPStatus.TOO_MANY_REQUESTS:
                self._said_busy = False
                return response
            if time.monotonic() > deadline:
                return response
            response.drain_conn()
            if pause == _LONGEST_PAUSE and not self._said_busy:
                self._said_busy = True
                log.warning("The S3 server is busy; waiting for it")
            time.sleep(random.uniform(pause / 2, pause))
            pause = min(2 * pause, _LONGEST_PAUSE)
