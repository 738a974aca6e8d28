"""Exports tags as a table."""

import logging
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, TextIO

from regiontag.actions.export.destinations import Destination, binary_output, require_replaceable, text_output
from regiontag.actions.export.edits import file_edits
from regiontag.actions.export.exiftool import export_for_exiftool
from regiontag.actions.export.selection import Selection
from regiontag.catalogue.catalogue import Catalogue
from regiontag.tagfiles.export_record import ExportRecord
from regiontag.tagfiles.webvtt import write_webvtt
from regiontag.tagfiles.writers import write_csv, write_jsonl, write_parquet
from regiontag_core.errors import RegiontagError

if TYPE_CHECKING:
    from regiontag.actions.export.embeddings import Embeddings

log = logging.getLogger("regiontag")

_TEXT_WRITERS: dict[str, Callable[[list[ExportRecord], TextIO], object]] = {
    "csv": write_csv,
    "jsonl": write_jsonl,
    "vtt": write_webvtt,
}


def export_table(
    catalogue: Catalogue, selection: Selection, out: Destination, format: str, manager: str | None
) -> int:
    """Returns the number of rows."""
    require_replaceable(catalogue, out)
    if format == "exiftool":
        return export_for_exiftool(catalogue, file_edits(catalogue, selection)[0], out, manager)
    records = [record for _, own in selection.records(catalogue) for record in own]
    if format == "parquet":
        with binary_output(_file(out)) as binary:
            write_parquet(records, binary)
        return len(records)
    if format not in _TEXT_WRITERS:
        raise RegiontagError(
            f"there is no format {format!r}. Choose from "
            f"parquet, embeddings, exiftool, {', '.join(_TEXT_WRITERS)}."
        )
    if format == "vtt":
        records = [record for record in records if record.start is not None]
        if (videos := len({record.path for record in records})) != 1:
            raise RegiontagError(f"WebVTT is for one video, and there are {videos}; name the video")
    with text_output(out) as stream:
        _TEXT_WRITERS[format](records, stream)
    return len(records)


def export_embeddings(catalogue: Catalogue, described: Callable[[], "Embeddings"], out: Destination) -> int:
    """The destination is checked before any picture is described."""
    require_replaceable(catalogue, file := _file(out))
    embeddings = described()
    for failure in embeddings.failures:
        log.warning("%s is left out: %s", failure.path, failure.cause)
    with binary_output(file) as binary:
        return embeddings.write_parquet(binary)


def _file(out: Destination) -> str | os.PathLike[str]:
    if not isinstance(out, str | os.PathLike):
        raise RegiontagError("Parquet needs a file; name one with --output")
    return out
