"""Replaces a user's file whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from regiontag_core.durable import sync_folder
from regiontag_core.errors import RegiontagError


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A stream whose content takes the file's place, durably, once the block has ended without an error."""
    target = path.resolve()  # a link stays a link
    if target.exists() and not os.access(target, os.W_OK):
        raise RegiontagError(f"{path} is read-only and was left alone. Make it writable and try again.")
    draft = target.with_name(f".regiontag-{uuid.uuid4().hex}.tmp")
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
