"""Where an export or a backup goes. A slip in its name, or a full disk, must not cost the user a file."""

import contextlib
import io
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, TextIO

from regiontag.actions.tag_table import is_input_table
from regiontag.catalogue.catalogue import Catalogue
from regiontag_core import sources
from regiontag_core.durable import explained, replacing
from regiontag_core.errors import RegiontagError
from regiontag_core.media.kinds import kind_of, sniff

Destination = str | os.PathLike[str] | TextIO

_HEAD_BYTES = 100_000
_BACKUP = re.compile(rb'(?:\xef\xbb\xbf)?\s*\{"id": .*"accepted": ')
_EXPORT = re.compile(
    rb'path,tags,proposed,scores,rejected,|SourceFile,XMP-dc:Subject,|\{"path": .*"rejected": '
)


def require_replaceable(catalogue: Catalogue, out: Destination, *, decisions: int | None = None) -> None:
    """`decisions` is their number if the output is a backup."""
    if not isinstance(out, str | os.PathLike):
        return
    target = Path(sources.absolute(out))
    if sources.relative_to(os.path.realpath(target), os.path.realpath(catalogue.store.location)) is not None:
        raise RegiontagError(f"{out} is inside the collection; choose another place")
    if not target.is_file():
        return
    with explained("read", target), target.open("rb") as existing:
        head = existing.read(_HEAD_BYTES)
    if _BACKUP.match(head) and decisions == 0:
        raise RegiontagError(
            f"{catalogue.store.location} has no decisions, so the backup {out} is not replaced"
        )
    if held := _precious(catalogue, target, head, is_backup=decisions is not None):
        raise RegiontagError(f"{out} is {held}, and is not replaced; choose another name")


def _precious(catalogue: Catalogue, target: Path, head: bytes, is_backup: bool) -> str | None:
    from regiontag.tagfiles.tables import looks_like_tag_table

    if kind_of(target.name) or sniff(head):
        return "a picture, video or sidecar"
    if _BACKUP.match(head):
        return None if is_backup else "a backup of decisions"
    if any(is_input_table(catalogue, str(path)) for path in {target, target.resolve()}):
        return "a table that this collection takes tags from"
    if looks_like_tag_table(head) and (is_backup or not _EXPORT.match(head)):
        return "a table of tags"
    return None


@contextlib.contextmanager
def binary_output(out: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    target = Path(out).expanduser()
    # A pipe or a device cannot be replaced, and /dev/stdout may lead to a file that the shell has opened.
    is_stream = (target.exists() and not target.is_file()) or (
        target.parts[:2] == ("/", "dev") and target.is_symlink()
    )
    with explained("write", target), target.open("wb") if is_stream else replacing(target) as stream:
        yield stream


@contextlib.contextmanager
def text_output(out: Destination) -> Iterator[TextIO]:
    if not isinstance(out, str | os.PathLike):
        yield out
        out.flush()  # A full disk must be this call's error.
        return
    with binary_output(out) as binary:
        text = io.TextIOWrapper(binary, encoding="utf-8", errors="surrogateescape", newline="")
        yield text
        text.detach()
