"""The commands that record decisions and get tags back out."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from regiontag.cli import options as o
from regiontag.tagfiles.managers import Manager

if TYPE_CHECKING:
    from regiontag.tagfiles.sidecars import SidecarChange

commands = typer.Typer()

_EXIFTOOL = 'exiftool -f -api "MissingTagValue= " -csv=TABLE -sep "||" -ext jpg -ext jpeg -r FOLDER'


def _decision_command(accepted: bool) -> Callable[..., None]:
    def command(
        paths: o.Scope = None,
        tags: Annotated[
            list[str] | None, typer.Option("--tag", metavar="TAG", help="May be repeated.")
        ] = None,
        above: Annotated[
            float | None,
            typer.Option("--above", "--min-score", help="All proposals that score at least this."),
        ] = None,
        below: Annotated[float | None, typer.Option(help="All proposals that score less than this.")] = None,
        at: Annotated[
            float | None, typer.Option(metavar="SECONDS", help="Only the video's shot at this time.")
        ] = None,
        undo: Annotated[
            bool, typer.Option("--undo", help="Take back the decisions on these files and tags.")
        ] = False,
        collection: o.CollectionOption = None,
        broker: o.Broker = None,
    ) -> None:
        from regiontag.cli import terminal

        if undo and not (paths and tags and above is None and below is None):
            raise typer.BadParameter("--undo takes files and --tag, and no score")
        with terminal.session(collection, broker) as opened:
            if undo:
                made = opened.withdraw(paths or (), tags or (), at=at)
            else:
                settle = opened.accept if accepted else opened.reject
                made = settle(paths or (), tags or (), above=above, below=below, at=at)
        terminal.say(
            f"Tags {'taken back' if undo else 'accepted' if accepted else 'rejected'}: {len(made):,}"
        )

    return command


commands.command(
    "accept",
    help="Accept tags, singly or above a score.\n\nAn accepted tag votes from then on, and is exported.",
)(_decision_command(True))
commands.command(
    "reject",
    help="Reject tags, singly or by score.\n\n"
    "A rejected tag is never proposed for that picture again, and counts against its look-alikes. "
    "Exports take it out of the picture's keywords.",
)(_decision_command(False))


@commands.command()
def decisions(
    backup: Annotated[
        str | None, typer.Option(metavar="FILE", help="Write them to a file, not to the output.")
    ] = None,
    restore: Annotated[
        str | None, typer.Option(metavar="FILE", help="Add the decisions of a backup.")
    ] = None,
    collection: o.CollectionOption = None,
    broker: o.Broker = None,
) -> None:
    """Back up or restore accepted and rejected tags."""
    from regiontag.cli import terminal

    if backup and restore:
        raise typer.BadParameter("give --backup or --restore, not both")
    with terminal.session(collection, broker) as opened:
        if restore:
            terminal.say(f"Decisions restored: {opened.restore_decisions(restore):,}")
        else:
            terminal.say(f"Decisions written: {opened.back_up_decisions(backup or sys.stdout):,}")


@commands.command()
def export(
    paths: o.Scope = None,
    format: Annotated[
        Literal["csv", "jsonl", "parquet", "exiftool", "xmp", "vtt", "embeddings"],
        typer.Option(
            case_sensitive=False,
            help="exiftool: a table for `exiftool -csv=`. xmp: sidecars. vtt: one video. "
            "embeddings: each picture's vector, as Parquet.",
        ),
    ] = "csv",
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="FILE", help="By default, standard output.")
    ] = None,
    proposed: Annotated[
        bool, typer.Option("--proposed", help="Include the proposals that are not reviewed.")
    ] = False,
    min_score: Annotated[
        float | None,
        typer.Option(help="With --proposed: those that score at least this. By default the confident ones."),
    ] = None,
    manager: Annotated[
        Manager | None,
        typer.Option(
            case_sensitive=False, help="Write the sidecars and fields that this photo manager reads."
        ),
    ] = None,
    method: Annotated[
        Literal["auto", "fast"] | None,
        typer.Option(case_sensitive=False, help="Whose embeddings. By default the one that was last used."),
    ] = None,
    write: Annotated[
        bool, typer.Option("--write", help="Write the sidecars, instead of showing the changes.")
    ] = False,
    undo: Annotated[
        bool, typer.Option("--undo", help="Put the sidecars back as before the last --write.")
    ] = False,
    strict: o.Strict = False,
    collection: o.CollectionOption = None,
    broker: o.Broker = None,
) -> None:
    """Export existing and accepted tags.

    Photos and videos are never changed, and sidecars only with --format xmp --write.
    """
    from regiontag.cli import terminal

    if undo and (paths or write or output):
        raise typer.BadParameter("--undo puts back the whole of the last export, and takes no path")
    if (write and format != "xmp") or (output and format == "xmp"):
        raise typer.BadParameter("--write goes with --format xmp, and --output with the other formats")
    if manager and format not in ("xmp", "exiftool"):
        raise typer.BadParameter("--manager goes with --format xmp or exiftool")
    if (proposed or min_score is not None) if format == "embeddings" else method:
        raise typer.BadParameter("--method goes with --format embeddings, and --proposed with the others")
    with terminal.session(collection, broker) as opened:
        if undo:
            restored = opened.undo_export()
            terminal.say(f"Sidecars put back: {len(restored):,}")
            terminal.report_failures(restored.failures, strict=True)
        elif format == "xmp":
            changes = opened.export_sidecars(
                paths or (), proposed=proposed, min_score=min_score, write=write, manager=manager
            )
            for change in changes:
                print(terminal.printable(_describe(change)))
            if not write:
                terminal.say(
                    f"Sidecars that would change: {len(changes):,}. Nothing was written; add --write."
                )
            elif changes:
                terminal.say(f"Sidecars written: {len(changes):,}. `regiontag export --undo` puts them back.")
            else:
                terminal.say("Sidecars written: 0.")
            terminal.report_failures(changes.failures, strict or (write and not changes))
        else:
            rows = opened.export(
                output or sys.stdout,
                format,
                paths or (),
                proposed=proposed,
                min_score=min_score,
                manager=manager,
                method=method,
            )
            terminal.say(f"Rows exported: {rows:,}")
            if format == "exiftool" and rows:
                terminal.say(f"Apply them with: {_EXIFTOOL}")


def _describe(change: "SidecarChange") -> str:
    parts = (
        f"{sign} {', '.join(tags)}" for sign, tags in (("+", change.added), ("-", change.removed)) if tags
    )
    return f"{change.path}{'' if change.before else ' (new)'}: {'  '.join(parts)}"
