"""A store in a folder."""

import contextlib
import errno
import io
import os
import secrets
import stat
import sys
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from regiontag_core.durable import sync_folder
from regiontag_core.errors import MissingObject, Outage, RegiontagError, StoreFull
from regiontag_core.store.base import Store, Stored, checked

#: Writes in progress. A killed process leaves one behind, for `gc`.
SCRATCH = "scratch"
OWNER_ONLY = 0o700
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class FolderStore(Store):
    def __init__(self, folder: str) -> None:
        self.location = os.path.abspath(folder)

    def put(self, key: str, data: bytes, *, durable: bool = False) -> None:
        self._write(key, io.BytesIO(data), durable)

    def upload(self, key: str, stream: BinaryIO, size: int) -> None:
        self._write(key, stream, durable=False)

    def get(self, key: str, offset: int = 0, length: int = 0) -> bytes:
        with self.open(key) as stream:
            stream.seek(offset)
            return stream.read(min(length, os.fstat(stream.fileno()).st_size) or -1)

    def open(self, key: str) -> BinaryIO:
        try:
            return open(self._path(key), "rb")
        except FileNotFoundError:
            self._require_folder()
            raise MissingObject(key) from None
        except OSError as error:
            raise RegiontagError(f"cannot read the collection {self.location}: {error}") from error

    def exists(self, key: str) -> bool:
        return os.path.exists(self._path(key))

    def objects(self, folder: str) -> Iterator[Stored]:
        for key, entry in self._entries(folder):
            with contextlib.suppress(FileNotFoundError):
                status = entry.stat()
                yield Stored(key, status.st_size, status.st_mtime)

    def delete(self, keys: Iterable[str]) -> None:
        for key in keys:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(self._path(key))
            # Each job and search has a folder, and empty ones would slow every listing.
            if key.count("/") > 1 and not key.startswith("originals/"):
                with contextlib.suppress(OSError):
                    os.rmdir(os.path.dirname(self._path(key)))

    def _entries(self, folder: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
        try:
            with os.scandir(self._path(folder)) as found:
                # Desktops and NAS boxes leave their own files in any folder.
                entries = [entry for entry in found if entry.name[0].isalnum() and entry.name[0].isascii()]
        except FileNotFoundError:
            self._require_folder()
            return
        for entry in entries:
            if entry.is_dir():
                yield from self._entries(f"{folder}/{entry.name}")
            elif entry.name not in ("Thumbs.db", "desktop.ini"):
                yield f"{folder}/{entry.name}", entry

    def _write(self, key: str, stream: BinaryIO, durable: bool) -> None:
        self._require_folder()
        target, draft, mode = self._path(key), self._path(f"{SCRATCH}/{secrets.token_hex(12)}"), self._mode()
        # Not through `os.makedirs`, which gives its mode to the last folder only.
        folders = [
            os.path.join(self.location, *key.split("/")[:depth]) for depth in range(key.count("/") + 1)
        ]
        unread: OSError | None = None
        try:
            for folder in (os.path.dirname(draft), *folders[1:]):
                with contextlib.suppress(FileExistsError):
                    os.mkdir(folder, mode)
            with open(draft, "wb", opener=lambda path, flags: os.open(path, flags, mode & 0o666)) as out:
                if unread := _copy(stream, out):
                    raise unread
                if durable:
                    out.flush()
                    os.fsync(out.fileno())
            os.replace(draft, target)
            if durable:
                for folder in reversed(folders):  # Any of them may be new, by this write or by another.
                    sync_folder(folder)
        except OSError as error:
            if error is unread:
                raise
            raise (StoreFull if error.errno in _NO_ROOM else RegiontagError)(
                f"cannot write to the collection {self.location}: {error.strerror}. "
                "Finished work is kept; mend that and run the command again."
            ) from error
        finally:
            with contextlib.suppress(OSError):
                os.unlink(draft)
        self._take_back_if_late(key)

    def _mode(self) -> int:
        """What the owner adds to a private collection is private too. Elsewhere the umask decides."""
        if sys.platform == "win32":  # There a file inherits its folder's access list.
            return 0o777
        status = os.stat(self.location)
        is_private = status.st_uid == os.geteuid() and not status.st_mode & (stat.S_IRWXG | stat.S_IRWXO)
        return OWNER_ONLY if is_private else 0o777

    def _path(self, key: str) -> str:
        return os.path.join(self.location, checked(key))

    def _require_folder(self) -> None:
        if not os.path.isdir(self.location):
            raise Outage(f"the collection {self.location} cannot be reached")


def _copy(stream: BinaryIO, out: BinaryIO) -> OSError | None:
    """Returns the error of a stream that cannot be read, which is no fault of the collection."""
    while True:
        try:
            block = stream.read(1 << 22)
        except OSError as error:
            return error
        if not block:
            return None
        out.write(block)
