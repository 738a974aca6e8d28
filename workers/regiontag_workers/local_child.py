"""A process of the local pool.

It reads a task a line on standard input, and writes an empty line once it is ready, then the outcome.
"""

import faulthandler
import json
import os
import queue
import signal
import sys
import threading
from typing import TextIO

from regiontag_core.encoding import to_json
from regiontag_core.settings import time_limit
from regiontag_workers.access import Access
from regiontag_workers.task import read_task


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # What a library prints must not pass for a reply.
    # On Windows, OpenBLAS examines standard input as it loads, and would wait behind a pending read.
    requests = os.fdopen(os.dup(sys.stdin.fileno()))
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), sys.stdin.fileno())
    from regiontag_workers.run import run_task

    def start_clock() -> None:
        print(file=replies, flush=True)
        # Ends an orphan that hangs while it holds the interpreter's lock, which no thread could.
        faulthandler.dump_traceback_later(2 * time_limit() + 30, exit=True)

    lines: queue.SimpleQueue[str] = queue.SimpleQueue()
    threading.Thread(target=_read_until_parent_goes, args=(requests, lines), daemon=True).start()
    try:
        while True:
            collection, kind, fields = json.loads(lines.get())
            outcome = run_task(collection, read_task(kind, fields), Access(unrestricted=True), start_clock)
            faulthandler.cancel_dump_traceback_later()
            print(to_json(outcome), file=replies, flush=True)
    except BrokenPipeError:
        os._exit(0)


def _read_until_parent_goes(requests: TextIO, lines: "queue.SimpleQueue[str]") -> None:
    for line in requests:
        if line.endswith("\n"):
            lines.put(line)
    os._exit(0)


if __name__ == "__main__":
    main()
