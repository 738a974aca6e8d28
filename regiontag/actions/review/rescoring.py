"""Re-scores in the background, once decisions have paused."""

import logging
import threading
import time
from collections.abc import Callable

from regiontag_core.errors import RegiontagError

log = logging.getLogger("regiontag")

#: Decisions come in bursts, and one job serves a whole burst.
_PAUSE_SECONDS = 0.6


class Rescorer:
    """Runs one job at a time. All the requests made during a job are served by the next."""

    def __init__(self, rescore: Callable[[], None]) -> None:
        self._rescore = rescore
        self._changed = threading.Condition()
        self._due: float | None = None
        self._closed = False
        #: Whether a job is running or waiting to, and why the latest one failed.
        self.busy = False
        self.error: str | None = None

    def request(self) -> None:
        with self._changed:
            self._due = time.monotonic() + _PAUSE_SECONDS
            if not self.busy:
                self.busy = True
                threading.Thread(target=self._serve, name="rescore", daemon=True).start()

    def wait(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self.busy)
        if self.error:
            raise RegiontagError(self.error)

    def close(self) -> None:
        """Starts no further job."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _serve(self) -> None:
        while self._take_request():
            try:
                self._rescore()
                self.error = None
            except Exception as error:  # Nobody is waiting on this thread, so the page has to be told.
                self.error = str(error) or repr(error)
                if not self._closed:
                    log.warning(
                        "Re-scoring failed: %s", error, exc_info=not isinstance(error, RegiontagError)
                    )

    def _take_request(self) -> bool:
        with self._changed:
            while self._due is not None and not self._closed:
                if (left := self._due - time.monotonic()) <= 0:
                    self._due = None
                    return True
                self._changed.wait(left)
            self.busy = False
            self._changed.notify_all()
            return False
