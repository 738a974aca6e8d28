"""The commands that follow and manage jobs."""

import time
from typing import TYPE_CHECKING, Annotated

import typer

from regiontag.cli import options as o

if TYPE_CHECKING:
    from regiontag.records import JobStatus

commands = typer.Typer()

#: A detached job waits about this long for its driver even when all is well.
_TAKE_UP_SECONDS = 5

Job = Annotated[
    str | None, typer.Argument(metavar="[JOB]", help="The start of a job's id. By default the newest job.")
]


@commands.command()
def jobs(format: o.Format = "table", collection: o.CollectionOption = None, broker: o.Broker = None) -> None:
    """List the collection's jobs, newest first."""
    from regiontag.cli import terminal

    with terminal.session(collection, broker) as opened:
        _show_jobs(opened.jobs(), format)


@commands.command()
def status(
    job: Job = None,
    watch: Annotated[
        bool, typer.Option("--watch", help="Follow the job; exit with 1 unless it finishes.")
    ] = False,
    format: o.Format = "table",
    collection: o.CollectionOption = None,
    broker: o.Broker = None,
) -> None:
    """Show a job's stages, rate, time left and failures."""
    from regiontag.cli import terminal
    from regiontag_core.errors import Outage

    with terminal.session(collection, broker) as opened:
        current, shown = opened.status(job), set[str]()
        while watch and current.state in ("running", "waiting"):
            for line in _lines(current):
                if line not in shown:
                    terminal.say(line)
            shown = set(_lines(current))
            time.sleep(1)
            try:
                current = opened.status(current.id)
            except Outage as error:
                terminal.say(str(error), "yellow")
    if format == "table":
        print(*map(terminal.printable, _lines(current)), sep="\n")
    else:
        _show_jobs([current], format)
    if watch and current.state != "finished":
        raise typer.Exit(1)


@commands.command()
def results(
    job: Job = None,
    strict: o.Strict = False,
    format: o.Format = "table",
    collection: o.CollectionOption = None,
    broker: o.Broker = None,
) -> None:
    """Print a finished job's results.

    By default those of the newest annotate, search or duplicates. For an add, its files are listed.
    """
    from regiontag.cli import output, terminal

    with terminal.session(collection, broker) as opened:
        records = opened.results(job)
    output.show_job(records, format, strict, False)


@commands.command()
def cancel(
    job: Annotated[str, typer.Argument(metavar="JOB", help="The start of a job's id.")],
    collection: o.CollectionOption = None,
    broker: o.Broker = None,
) -> None:
    """Stop a job. Its finished work is kept."""
    from regiontag.cli import terminal

    with terminal.session(collection, broker) as opened:
        opened.cancel(job)
    terminal.say(f"Cancelled. `regiontag retry {job}` resumes it.")


@commands.command()
def retry(
    job: Job = None,
    detach: o.Detach = False,
    strict: o.Strict = False,
    format: o.Format = "table",
    collection: o.CollectionOption = None,
    broker: o.Broker = None,
    processes: o.Processes = None,
) -> None:
    """Resume a job, and try its failed files again."""
    from regiontag.cli import output, terminal

    with terminal.session(collection, broker, processes) as opened:
        records = opened.retry(job, detach=detach)
    output.show_job(records, format, strict, detach)


@commands.command()
def refit(collection: o.CollectionOption = None, broker: o.Broker = None) -> None:
    """Have the next job learn the collection afresh.

    This happens by itself whenever the collection, or its tagged part, has doubled.
    """
    from regiontag.cli import terminal

    with terminal.session(collection, broker) as opened:
        terminal.say(
            f"Took snapshot {opened.refit()[:12]}. The next job learns from it and builds its indexes."
        )


@commands.command()
def gc(
    grace: Annotated[
        float, typer.Option(min=0, metavar="SECONDS", help="Spare what is younger than this.")
    ] = 3600,
    collection: o.CollectionOption = None,
    broker: o.Broker = None,
) -> None:
    """Delete superseded results.

    Tags, decisions, the latest proposals and unfinished jobs are spared.
    """
    from regiontag.cli import terminal

    with terminal.session(collection, broker) as opened:
        cleaned = opened.gc(grace=grace)
    terminal.say(f"Deleted {cleaned.objects:,} objects, {cleaned.bytes / 1e6:,.1f} MB.")


def _show_jobs(found: "list[JobStatus]", format: o.OutputFormat) -> None:
    from regiontag.cli import output, terminal

    if format == "jsonl":
        return output.print_jsonl(found)
    header = ("Job", "Kind", "Method", "State", "Submitted", "Progress", "Failures")
    rows = [
        (
            *(job.id, job.kind, job.method, job.state, f"{job.submitted:%Y-%m-%d %H:%M:%S}"),
            job.cause or (terminal.describe(job.progress) if job.progress else ""),
            str(len(job.failures)),
        )
        for job in found
    ]
    if format == "csv":
        return output.print_csv([name.lower() for name in header], rows)
    output.print_table(header, rows)


def _lines(job: "JobStatus") -> list[str]:
    from regiontag.cli.terminal import describe
    from regiontag_orchestrator.manifest import STAGES

    lines = [
        f"Job {job.id} ({job.kind}, {job.method}) is {job.state}" + (f": {job.cause}" if job.cause else "")
    ]
    if job.state == "waiting" and time.time() > job.submitted.timestamp() + _TAKE_UP_SECONDS:
        lines.append("  Nothing is driving it: run `regiontag coordinator`, or `regiontag retry`.")
    if progress := job.progress:
        lines += [
            f"  {STAGES[stage]}: {total:,} done"
            for stage, total in progress.finished.items()
            if stage != progress.stage
        ]
        lines.append(f"  {describe(progress) if progress.total else STAGES[progress.stage]}")
        if progress.notice and job.state == "running":
            lines.append(f"  Note: {progress.notice}")
    return lines + [f"  {failure.path}: {failure.cause}" for failure in job.failures]
