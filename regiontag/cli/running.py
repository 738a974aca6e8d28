"""The commands that run jobs."""

from typing import Annotated

import typer

from regiontag.cli import options as o

commands = typer.Typer()

Exclude = Annotated[
    list[str] | None,
    typer.Option(
        metavar="GLOB",
        help="Leave out such names, or paths from PATH, in this and later scans. May be repeated.",
    ),
]
Include = Annotated[list[str] | None, typer.Option(metavar="GLOB", help="Take back an earlier --exclude.")]


@commands.command()
def annotate(
    paths: o.Scope = None,
    tags: o.TagTable = None,
    folder_tags: o.FolderTags = False,
    exclude: Exclude = None,
    include: Include = None,
    method: o.Method = None,
    keypoints: o.Keypoints = "sift",
    top: Annotated[int | None, typer.Option(min=1, help="Give this many tags, whatever their score.")] = None,
    min_score: Annotated[
        float | None,
        typer.Option(help="Leave out tags that score less. By default only confident ones are given."),
    ] = None,
    include_tagged: Annotated[
        bool, typer.Option("--all", help="Propose missing tags for tagged pictures too.")
    ] = False,
    vocabulary: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="Add tags that need no example: one a line, or a table with a description column.",
        ),
    ] = None,
    only_vocabulary: Annotated[bool, typer.Option("--only-vocabulary", help="Propose no other tag.")] = False,
    starter: Annotated[
        bool | None,
        typer.Option(
            "--starter/--no-starter",
            help="The built-in words. They start on if nothing has a tag, and stay as set.",
        ),
    ] = None,
    exhaustive: o.Exhaustive = False,
    detach: o.Detach = False,
    strict: o.Strict = False,
    format: o.Format = "table",
    collection: o.CollectionOption = None,
    broker: o.Broker = None,
    processes: o.Processes = None,
) -> None:
    """Propose tags for untagged photos and videos.

    Adds the paths, then tags the untagged pictures under them from every tagged picture in the collection,
    and from what the tags' names say. Tags are read from the files' keywords, from XMP sidecars and
    from --tags. No file is changed.
    """
    from regiontag.cli import output, terminal

    with terminal.session(collection, broker, processes) as opened:
        results = opened.annotate(
            paths or (),
            tags=tags,
            folder_tags=folder_tags,
            exclude=exclude or (),
            include=include or (),
            method=method,
            keypoints=keypoints,
            top=top,
            min_score=min_score,
            include_tagged=include_tagged,
            vocabulary=() if vocabulary is None else vocabulary,
            only_vocabulary=only_vocabulary,
            starter=starter,
            exhaustive=exhaustive,
            detach=detach,
        )
    output.show_job(results, format, strict, detach)


@commands.command()
def add(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Files, folders or s3:// prefixes.")],
    tags: o.TagTable = None,
    folder_tags: o.FolderTags = False,
    exclude: Exclude = None,
    include: Include = None,
    method: o.Method = None,
    keypoints: o.Keypoints = "sift",
    detach: o.Detach = False,
    strict: o.Strict = False,
    format: Annotated[o.OutputFormat, typer.Option(help="jsonl and csv print the counts.")] = "table",
    collection: o.CollectionOption = None,
    broker: o.Broker = None,
    processes: o.Processes = None,
) -> None:
    """Add photos and videos, or rescan them.

    Extracts what --method needs. Other files are skipped, and unchanged ones are not read again.
    """
    from regiontag.cli import output, terminal
    from regiontag.records import Results

    with terminal.session(collection, broker, processes) as opened:
        added = opened.add(
            paths,
            tags=tags,
            folder_tags=folder_tags,
            exclude=exclude or (),
            include=include or (),
            method=method,
            keypoints=keypoints,
            detach=detach,
        )
    output.show_added(added, format)
    output.show_job(Results((), added.failures, added.job or "", "add"), "table", strict, detach)


@commands.command()
def search(
    queries: Annotated[
        list[str] | None, typer.Argument(metavar="[QUERY]...", help="Pictures, videos, or folders of them.")
    ] = None,
    text: Annotated[
        list[str] | None,
        typer.Option(help="Search for a description instead, in any language. May be repeated."),
    ] = None,
    within: Annotated[
        list[str] | None,
        typer.Option("--in", metavar="PATH", help="Add this path first, and search only it."),
    ] = None,
    tag: Annotated[str | None, typer.Option(help="Search only the pictures that have this tag.")] = None,
    box: Annotated[
        str | None,
        typer.Option(metavar="X,Y,W,H", help="Search for this part of the query, in upright pixels."),
    ] = None,
    method: o.Method = None,
    keypoints: o.Keypoints = "sift",
    top: Annotated[int, typer.Option(min=1, help="Hits for each query.")] = 10,
    exhaustive: o.Exhaustive = False,
    detach: o.Detach = False,
    strict: o.Strict = False,
    format: o.Format = "table",
    collection: o.CollectionOption = None,
    broker: o.Broker = None,
    processes: o.Processes = None,
) -> None:
    """Find the pictures most like a query, or that a text describes.

    Queries are not added, and a query is never its own hit.
    """
    from regiontag.cli import output, terminal

    rectangle = _parse_box(box) if box else None
    with terminal.session(collection, broker, processes) as opened:
        results = opened.search(
            queries or (),
            text=text or (),
            within=within or (),
            tag=tag,
            box=rectangle,
            method=method,
            keypoints=keypoints,
            top=top,
            exhaustive=exhaustive,
            detach=detach,
        )
    output.show_job(results, format, strict, detach)


@commands.command()
def duplicates(
    detach: o.Detach = False,
    format: o.Format = "table",
    collection: o.CollectionOption = None,
    broker: o.Broker = None,
    processes: o.Processes = None,
) -> None:
    """Group files that hold the same picture, also resized, cropped, turned or mirrored."""
    from regiontag.cli import output, terminal

    with terminal.session(collection, broker, processes) as opened:
        results = opened.duplicates(detach=detach)
    output.show_job(results, format, False, detach)


def _parse_box(text: str) -> tuple[int, int, int, int]:
    try:
        x, y, width, height = (round(float(part)) for part in text.split(","))
    except (ValueError, OverflowError):
        raise typer.BadParameter("give four numbers, such as 120,80,400,300", param_hint="--box") from None
    return x, y, width, height
