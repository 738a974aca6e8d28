"""Originals, in a folder or under an s3:// prefix. They are only ever read."""

import functools
import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import BinaryIO

from regiontag_core.errors import AccessDenied, MissingObject, RegiontagError
from regiontag_core.ids import digest
from regiontag_core.media.skipping import Rule, reason_on_path, reason_to_skip, reason_to_skip_folder
from regiontag_core.media.walk import walk
from regiontag_core.store.opening import in_bucket


def absolute(path: str | os.PathLike[str]) -> str:
    """The path as the user's machine knows it: links are not resolved."""
    text = os.fspath(path)
    if not text:  # As from an unset shell variable. It must not stand for the current folder.
        raise RegiontagError("a path is empty")
    return text.rstrip("/") if in_bucket(text) else os.path.abspath(os.path.expanduser(text))


def prefix(source: str) -> str:
    """What every path below `source` starts with. It ends with the separator."""
    separator = "/" if in_bucket(source) else os.sep
    return source.rstrip(separator) + separator


def join(source: str, relative: str) -> str:
    start = prefix(source)
    return start + relative.replace("/", start[-1]) if relative else source


def relative_to(path: str, source: str) -> str | None:
    """The POSIX path below `source`, "" for `source` itself, and None for one outside it."""
    start = prefix(source)
    if path == source:
        return ""
    return path[len(start) :].replace(start[-1], "/") if path.startswith(start) else None


def split(path: str) -> tuple[str, str]:
    """The folder and the name."""
    return path.rpartition("/")[::2] if in_bucket(path) else os.path.split(path)


def open_original(path: str) -> BinaryIO:
    if not in_bucket(path):
        return open(path, "rb")
    from regiontag_core.store import s3

    try:
        return s3.open_object(*s3.split_url(path), path)
    except MissingObject:
        raise FileNotFoundError(2, "No such object", path) from None


def file_status(path: str) -> tuple[int, int] | None:
    """A regular file's size and modification time in nanoseconds; None for anything else."""
    if not in_bucket(path):
        if not os.path.isfile(path):
            return None
        status = os.stat(path)
        return status.st_size, status.st_mtime_ns
    try:
        return next(((size, time) for name, size, time in _objects(path, "", False) if not name), None)
    except AccessDenied:  # A user who is limited to "photos/*" may not list "photos".
        return None


def list_files(
    source: str, skipped: Counter[str], excluded: Rule | None = None
) -> Iterator[tuple[str, int, int]]:
    """The relative path, size and modification time of each file, without those that `skipped` counts."""
    if not in_bucket(source):
        yield from walk(source, skipped, excluded)
        return
    found = [entry for entry in _objects(source, "/", True) if entry[0] and not entry[0].endswith("/")]
    names: dict[str, set[str]] = defaultdict(set)
    for relative, _, _ in found:
        folder, _, name = relative.rpartition("/")
        names[folder].add(name)

    @functools.lru_cache(maxsize=256)  # A listing is sorted, so each folder is judged once.
    def reason(relative: str) -> str | None:
        return reason_to_skip(relative, excluded) or reason_to_skip_folder(relative, names.get(relative, ()))

    whole = reason_to_skip_folder(source, names[""], named=True)
    for relative, size, modified in found:
        if why := whole or reason_on_path(relative, reason):
            skipped[why] += 1
        else:
            yield relative, size, modified


def list_names(folder: str) -> list[str]:
    """The names in a folder; none if it cannot be listed."""
    if in_bucket(folder):
        return [name for name, _, _ in _objects(folder, "/", False)]
    try:
        return os.listdir(folder)
    except OSError:
        return []


def is_reachable(source: str) -> bool:
    """False for an unplugged drive, whose mount point may still be there, empty."""
    if in_bucket(source):
        return next(_objects(source, "/", False), None) is not None
    try:
        with os.scandir(source) as entries:
            return next(entries, None) is not None
    except OSError:
        return False


def _objects(url: str, ending: str, recursive: bool) -> Iterator[tuple[str, int, int]]:
    from regiontag_core.store import s3

    bucket, name = s3.split_url(url)
    start = name + ending if name else ""
    with s3.translated(url):
        for found in s3.client().list_objects(bucket, start, recursive=recursive):
            modified = round(found.last_modified.timestamp() * 1000) * 10**6 if found.last_modified else 0
            yield (found.object_name or "").removeprefix(start), found.size or 0, modified


def registration(source: str) -> str:
    """The key of the object that lets workers read a source."""
    return f"sources/{digest(source)}"


def same_file(one: str, other: str) -> bool:
    return one == other or os.path.realpath(one) == os.path.realpath(other)
