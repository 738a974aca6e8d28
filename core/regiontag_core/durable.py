"""Writes that survive a power cut. Syncing a file saves its content; its name is saved with its folder."""

import errno
import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from regiontag_core.errors import RegiontagError


def sync_folder(path: str | os.PathLike[str]) -> None:
    """Saves the names in the folder `path`. Call it after a file there was made, renamed or deleted."""
    if sys.platform == "win32":  # os.open cannot open a folder there.
        return
    try:
        folder = os.open(path, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
    except OSError as error:
        # A folder may be writable and not readable, and some network file systems cannot sync one.
        if error.errno not in (errno.EACCES, errno.EINVAL, errno.EBADF, errno.ENOTSUP):
            raise


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A stream whose content takes the file's place, durably, once the block has ended without an error."""
    target = path.resolve()  # a link stays a link
    if target.exists() and not os.access(target, os.W_OK):
        raise RegiontagError(f"{path} is read-only and was left alone. Make it writable and try again.")
    draft = target.with_name(f".regiontag-{secrets.token_hex(16)}.tmp")
    try:
        with draft.open("xb") as stream:
            if target.exists():
                _copy_access(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(draft, target)
        sync_folder(target.parent)
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def explained(action: str, path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise RegiontagError(f"cannot {action} {path}: {error.strerror or error}") from error


def _copy_access(source: Path, copy: Path) -> None:
    """Owner, group, mode and extended attributes, as far as this user and file system allow."""
    status = source.stat()
    for owner in (-1, status.st_uid) if hasattr(os, "chown") else ():
        with suppress(OSError):
            os.chown(copy, owner, status.st_gid)
    with suppress(OSError):
        shutil.copystat(source, copy)
