"""Options that several commands share."""

import os
from typing import Annotated, Literal

import typer

CollectionOption = Annotated[
    str | None,
    typer.Option(
        "--collection",
        envvar="REGIONTAG_COLLECTION",
        metavar="PLACE",
        help="A folder or s3://bucket/prefix. By default the nearest .regiontag here or above.",
    ),
]
Broker = Annotated[
    str | None,
    typer.Option(
        "--broker",
        envvar="REGIONTAG_BROKER",
        metavar="URL",
        help="Redis URL of a cluster. Without it, work runs here.",
    ),
]
Processes = Annotated[
    int | None,
    typer.Option(
        "--processes", envvar="REGIONTAG_PROCESSES", min=1, help="Local processes. By default one a core."
    ),
]
Method = Annotated[
    str | None,
    typer.Option(
        "--method",
        metavar="METHOD",
        help="auto, the default; fast, which is smaller and reads no words; the first paper's "
        "region-dependent, keypoints-only or texture-only; the second's "
        "significant-regions, single-region, whole-curvelet or gabor-regions.",
        autocompletion=lambda: _methods(),
    ),
]
Keypoints = Annotated[
    Literal["sift", "surf"],
    typer.Option(
        "--keypoints", case_sensitive=False, help="For the first paper's methods. surf needs the surf extra."
    ),
]
OutputFormat = Literal["table", "jsonl", "csv"]
Format = Annotated[
    OutputFormat,
    typer.Option("--format", case_sensitive=False, help="A long table is summarised; the others are whole."),
]
TagTable = Annotated[
    str | None,
    typer.Option(
        "--tags", metavar="FILE", help="CSV, TSV or JSON Lines of paths and tags. Its files are added too."
    ),
]
FolderTags = Annotated[
    bool,
    typer.Option("--folder-tags", help="Tag each file with the names of the folders between PATH and it."),
]
Exhaustive = Annotated[bool, typer.Option("--exhaustive", help="Score every pair instead of a shortlist.")]
Detach = Annotated[
    bool, typer.Option("--detach", help="Print the job's id and return; see status and results.")
]
Strict = Annotated[bool, typer.Option("--strict", help="Exit with 1 if any file could not be used.")]
Scope = Annotated[
    list[str] | None,
    typer.Argument(metavar="[PATH]...", help="Files or folders. By default the whole collection."),
]


def pass_on(collection: str | None, broker: str | None) -> None:
    """Each command reads these too, so they may stand before or after its name."""
    given = {"REGIONTAG_COLLECTION": collection, "REGIONTAG_BROKER": broker}
    os.environ.update({name: value for name, value in given.items() if value})


def _methods() -> list[str]:
    from regiontag_core.methods import METHODS

    return list(METHODS)
