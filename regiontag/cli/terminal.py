"""Progress and notices, all on standard error."""

import contextlib
import logging
import re
import sys
import time
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING

import typer

from regiontag.collection import Collection
from regiontag.records import Failure
from regiontag_orchestrator.manifest import STAGES, Progress

if TYPE_CHECKING:
    import rich.progress

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_LOG_SECONDS = 15
#: A worker that is starting is no news yet.
_NOTICE_AFTER_SECONDS = 1.0


def printable(text: str) -> str:
    """A file's name must not move the terminal's cursor."""
    return _CONTROLS.sub("\ufffd", text)


def say(message: str, colour: str | None = None) -> None:
    print(
        typer.style(printable(message), fg=colour) if sys.stderr.isatty() else printable(message),
        file=sys.stderr,
    )


def describe(progress: Progress) -> str:
    line = f"{STAGES[progress.stage]}: {progress.done:,} of {progress.total:,}"
    if (left := progress.seconds_left) is not None:
        line += f", {progress.per_second:,.1f} a second, {timedelta(seconds=round(left))} left"
    return line


def report_failures(failures: Sequence[Failure], strict: bool) -> None:
    for failure in failures:
        say(f"{failure.path}: {failure.cause}", "yellow")
    if failures:
        say(f"{len(failures):,} {'file' if len(failures) == 1 else 'files'} could not be used.", "yellow")
        if strict:
            raise typer.Exit(1)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage(), "yellow" if record.levelno >= logging.WARNING else None)


class _Display:
    """Bars on a terminal; elsewhere a line for each stage, and one now and then."""

    def __init__(self) -> None:
        self._bars: rich.progress.Progress | None = None
        self._bar_of: dict[str, rich.progress.TaskID] = {}
        self._stage, self._logged = "", 0.0
        self._notice, self._noticed, self._told = "", 0.0, ""

    def __call__(self, progress: Progress) -> None:
        now = time.monotonic()
        if progress.notice != self._notice:
            self._notice, self._noticed = progress.notice, now
        if self._notice and self._notice != self._told and now > self._noticed + _NOTICE_AFTER_SECONDS:
            self._told = self._notice
            say(f"Note: {self._notice}", "yellow")
        if not progress.total:
            return
        if sys.stderr.isatty():
            self._draw(progress)
        elif progress.stage != self._stage or now > self._logged + _LOG_SECONDS:
            self._stage, self._logged = progress.stage, now
            say(describe(progress))

    def close(self) -> None:
        if self._bars:
            self._bars.stop()

    def _draw(self, progress: Progress) -> None:
        from rich import progress as bars
        from rich.console import Console

        if self._bars is None:
            columns = (
                bars.BarColumn(),
                bars.MofNCompleteColumn(),
                bars.TimeRemainingColumn(elapsed_when_finished=True),
            )
            self._bars = bars.Progress(
                "{task.description}", *columns, console=Console(stderr=True), redirect_stdout=False
            )
            self._bars.start()
        if progress.stage not in self._bar_of:
            self._bar_of[progress.stage] = self._bars.add_task(STAGES[progress.stage])
        self._bars.update(self._bar_of[progress.stage], completed=progress.done, total=progress.total)


@contextlib.contextmanager
def session(
    location: str | None, broker: str | None = None, processes: int | None = None
) -> Iterator[Collection]:
    """An open collection that shows its progress and notices."""
    log, notices = logging.getLogger("regiontag"), _Notices()
    log.setLevel(logging.INFO)
    log.addHandler(notices)
    try:
        with (
            contextlib.closing(_Display()) as display,
            Collection(location, broker=broker, processes=processes, progress=display) as collection,
        ):
            yield collection
    except KeyboardInterrupt:
        say("Interrupted. Finished work is kept; run the command again to go on.", "yellow")
        raise typer.Exit(130) from None
    finally:
        log.removeHandler(notices)
