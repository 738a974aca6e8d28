"""Writes that survive a power cut. Syncing a file saves its content; its name is saved with its folder."""

import errno
import os
import sys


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
