"""A SQLite database in the user's cache that only repeats what a store holds."""

import contextlib
import json
import secrets
import socket
import sqlite3
import threading
import weakref
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from regiontag_core.ids import digest
from regiontag_core.user_cache import collection_cache

#: After `IN`, this takes a list as one argument, however long it is.
EACH = "(SELECT value FROM json_each(?))"

_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_UNUSABLE = (
    *(sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN),
    *(sqlite3.SQLITE_READONLY, sqlite3.SQLITE_BUSY, sqlite3.SQLITE_PROTOCOL),
)
#: Another process may be taking in a large collection.
_WAIT_SECONDS = 120


class WorkingCopy:
    """It may be used from several threads and processes, and deleted at any time.

    A damaged one is made again. Where none can be written, as on a full disk, it lives in memory.
    """

    def __init__(self, location: str | None, name: str, schema: str, catch_up: Callable[[], object]) -> None:
        """The method `catch_up` fills it from the store. Without a `location`, it is temporary."""
        # Hosts may share a home folder, and SQLite's journal works on one host only.
        self._location, self._name, self._schema = location, name + digest(socket.gethostname())[:8], schema
        self._catch_up = weakref.WeakMethod(catch_up)  # So that it is closed as soon as its owner goes.
        self._lock = threading.RLock()
        self._updating, self._is_temporary = False, location is None
        self._connect()

    def rows(self, sql: str, *arguments: object) -> list[Any]:
        bound = [json.dumps(each) if isinstance(each, list) else each for each in arguments]
        with self._lock:
            try:
                return self._db.execute(sql, bound).fetchall()
            except sqlite3.DatabaseError as error:
                self._start_again(error)
            return self._db.execute(sql, bound).fetchall()

    def column(self, sql: str, *arguments: object) -> list[Any]:
        return [value for (value,) in self.rows(sql, *arguments)]

    def for_each(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        """Only inside `update`."""
        self._db.executemany(sql, rows)

    def update(self, change: Callable[[], None]) -> None:
        """Makes the change whole or not at all. It must be one that `catch_up` would make too."""
        with self._lock:
            try:
                with self._db:
                    self._updating = True
                    self._db.execute("BEGIN IMMEDIATE")
                    return change()
            except sqlite3.DatabaseError as error:
                self._updating = False
                self._start_again(error)
            finally:
                self._updating = False

    def _start_again(self, error: sqlite3.DatabaseError) -> None:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if self._updating or self._location is None or code not in _DAMAGED + _UNUSABLE:
            raise error
        self._db.close()
        if code in _DAMAGED:
            self._path.unlink(missing_ok=True)
        else:
            self._location = None
        self._connect()
        if catch_up := self._catch_up():
            catch_up()

    def _connect(self) -> None:
        if self._location:
            with contextlib.suppress(OSError, sqlite3.OperationalError):
                self._path = self._file(collection_cache(self._location))
                self._db = _connection(f"{self._path.as_uri()}?mode=rw")
                return
        # SQLite keeps one without a name in memory until it is large, and deletes it when it is closed.
        self._location, self._db = None, _connection("" if self._is_temporary else ":memory:")
        self._db.executescript(self._schema)

    def _file(self, folder: Path) -> Path:
        """Each has a name of its own, so that none meets the journal of one that was deleted while open."""
        start = f"{self._name}-{digest(self._schema)[:8]}"
        if not (found := list(folder.glob(f"{start}-*.sqlite"))):
            for stale in folder.glob(f"{self._name}-*.sqlite*"):
                stale.unlink(missing_ok=True)
            draft = folder / f"{start}-{secrets.token_hex(6)}"
            with contextlib.closing(_connection(draft.absolute().as_uri())) as new:
                new.executescript(f"BEGIN; {self._schema} COMMIT; PRAGMA journal_mode = WAL;")
            found = [draft.rename(draft.with_suffix(".sqlite"))]
        return min(found).absolute()


def _connection(uri: str) -> sqlite3.Connection:
    db = sqlite3.connect(uri, _WAIT_SECONDS, isolation_level=None, check_same_thread=False, uri=True)
    with contextlib.suppress(sqlite3.DatabaseError):  # A damaged file fails its first query too.
        # What is removed from the collection must not linger in free pages.
        db.executescript("PRAGMA secure_delete = ON; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -32000")
    return db
