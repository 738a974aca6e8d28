"""What an export says about each photo and shot, and the tables that carry it."""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import TextIO

from regiontag.exporting.destinations import Destination, binary_output, text_output
from regiontag.library.library import Library
from regiontag.records import Annotation
from regiontag.tagfiles.names import apart_from
from regiontag.tagfiles.records import ExportRecord
from regiontag.tagfiles.webvtt import write_webvtt
from regiontag.tagfiles.writers import write_csv, write_jsonl, write_parquet
from regiontag_core.errors import RegiontagError

_TEXT_WRITERS: dict[str, Callable[[list[ExportRecord], TextIO], object]] = {
    "csv": write_csv,
    "jsonl": write_jsonl,
    "vtt": write_webvtt,
}


def export_records(
    library: Library, paths: Sequence[str], proposals: Iterable[Annotation]
) -> list[ExportRecord]:
    """A record for each photo and for each shot."""
    proposed = {each.id: {tag.tag: tag.score for tag in each.tags} for each in proposals}
    files, tags, records = library.files, library.tags, []
    for path in sorted(paths):
        item = files.item(path)
        shots = library.shots(item) if files.media[path].kind == "video" else []
        for subject in [shot.subject for shot in shots] or [item]:
            scores = proposed.get(subject, {})
            new = [(tag, scores[tag]) for tag in apart_from(scores, tags.kept(subject))] if scores else []
            kept, rejected = tags.kept_in(path, subject), tags.decided(subject, False)
            records.append(ExportRecord(path, kept, new, rejected, *library.times(subject)))
    return records


def write_table(records: list[ExportRecord], format: str, out: Destination) -> int:
    if format == "parquet":
        if not isinstance(out, str | os.PathLike):
            raise RegiontagError("Parquet needs a file; name one with --output")
        with binary_output(out) as binary:
            write_parquet(records, binary)
        return len(records)
    if format not in _TEXT_WRITERS:
        raise RegiontagError(
            f"there is no format {format!r}. Choose from parquet, exiftool, {', '.join(_TEXT_WRITERS)}."
        )
    if format == "vtt":
        records = [record for record in records if record.start is not None]
        if (videos := len({record.path for record in records})) != 1:
            raise RegiontagError(f"WebVTT is for one video, and there are {videos}; name the video")
    with text_output(out) as stream:
        _TEXT_WRITERS[format](records, stream)
    return len(records)
