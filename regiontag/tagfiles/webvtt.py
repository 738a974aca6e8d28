"""A video's shot tags as WebVTT subtitles."""

import html
from collections.abc import Iterable
from typing import TextIO

from regiontag.tagfiles.export_record import ExportRecord
from regiontag_core.tag_names import unique_tags


def write_webvtt(records: Iterable[ExportRecord], out: TextIO) -> None:
    """A cue for each shot of one video that has tags, in order of time."""
    cues = sorted(
        (round(record.start * 1000), round(record.end * 1000), tags)
        for record in records
        if record.start is not None and record.end is not None and (tags := unique_tags(record.keywords))
    )
    out.write("WEBVTT\n")
    for start, end, tags in cues:
        # A cue must end after it starts. Escaping also keeps "-->" out of its text.
        times = f"{_timestamp(start)} --> {_timestamp(max(end, start + 1))}"
        out.write(f"\n{times}\n{html.escape('; '.join(tags), quote=False)}\n")


def _timestamp(milliseconds: int) -> str:
    seconds, milliseconds = divmod(max(milliseconds, 0), 1000)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.{milliseconds:03}"
