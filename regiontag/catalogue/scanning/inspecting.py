"""Reads what the catalogue records about one file."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import BinaryIO

from regiontag.catalogue.rows import OTHER, File
from regiontag.records import Failure
from regiontag_core import sources
from regiontag_core.ids import item_of
from regiontag_core.media.identity import content_id
from regiontag_core.media.kinds import HEAD_BYTES, format_of, is_sound, kind_of, sniff

_HEIF_HEAD_BYTES = 1 << 15
#: Cameras write their dates near the start, before the maker's notes and the thumbnail.
_DATE = re.compile(rb"[12]\d{3}:\d\d:\d\d \d\d:\d\d:\d\d")


def inspect(path: str, size: int, modified: int) -> File:
    """The file without its keywords."""
    try:
        with sources.open_original(path) as stream:
            return identify(stream, path, size, modified)
    except OSError as error:
        return unreadable(path, size, modified, error)


def identify(stream: BinaryIO, path: str, size: int, modified: int) -> File:
    head, claimed = stream.read(HEAD_BYTES), kind_of(path)
    # The content decides, except that a RAW file looks like a TIFF, and some RAW files like nothing.
    found = sniff(head)
    kind = claimed if found is None or (claimed, found) == ("raw", "photo") else found
    file = File(size=size, modified=modified, path=path)
    if kind is None or kind == "sidecar" or is_sound(path):
        return file
    if not head or (found is None and kind == "photo"):
        problem = "is not a picture in any known format" if head else "is empty"
        return file._replace(kind=kind, error=problem)
    if format_of(head) in ("HEIF", "AVIF"):  # Their Exif follows a list of tiles.
        head += stream.read(_HEIF_HEAD_BYTES)
    dates = sorted({date.decode() for date in _DATE.findall(head)})
    item = item_of(content_id(stream))
    return file._replace(item=item, lead=item, kind=kind, dates=dates)


def unreadable(path: str, size: int, modified: int, error: OSError) -> File:
    problem = f"cannot be read: {error.strerror or error}"
    return File(kind=kind_of(path) or OTHER, size=size, modified=modified, error=problem, path=path)


def read_queries(paths: Sequence[str]) -> tuple[list[File], list[Failure]]:
    """The pictures and videos among the paths and in their folders, and those that cannot be opened."""
    queries, failures = {}, []
    for path in paths:
        status = sources.file_status(path)
        for relative, size, modified in [("", *status)] if status else sources.list_files(path, Counter()):
            full = sources.join(path, relative)
            file = inspect(full, size, modified)
            if file.item:
                queries[full] = file
            elif status or file.kind != OTHER:
                failures.append(Failure(full, file.error or "is not a picture or video"))
    return list(queries.values()), failures
