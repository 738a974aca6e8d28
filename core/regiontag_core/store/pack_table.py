"""Where each part and note is. The table is folded from the packs' headers, and the latest pack wins."""

import contextlib
import functools
import sys
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from regiontag_core.encoding import Record, from_json
from regiontag_core.errors import MissingObject, StoreFull
from regiontag_core.store.base import Store, Stored, name_of
from regiontag_core.store.packs import (
    ORIGINAL,
    ORIGINALS,
    PACKS,
    Entry,
    Location,
    Note,
    Pack,
    read_header,
    read_intact,
)
from regiontag_core.store.working_copy import EACH, WorkingCopy

_SCHEMA = """
CREATE TABLE packs (id INTEGER PRIMARY KEY, key TEXT UNIQUE, size INTEGER, names INTEGER, first TEXT);
CREATE TABLE entries (kind TEXT, name TEXT, offset INTEGER, length INTEGER, note TEXT, pack INTEGER);
CREATE INDEX by_name ON entries (name, kind, pack, offset, length);
CREATE INDEX by_pack ON entries (pack);
CREATE INDEX notes ON entries (kind) WHERE note != '';
"""
#: A bucket answers each read slowly, and many at once.
_READERS, _HEADERS_AT_ONCE = 8, 500
#: A pack is written again once this share of it is waste.
_WASTE = 1 / 8
#: Packs with so few names and bytes are joined once there are several, up to a size.
_FEW_NAMES, _FEW_BYTES, _SEVERAL, _JOINED_BYTES = 8, 4 << 20, 4, 32 << 20


class PackTable:
    def __init__(self, store: Store, folder: str = PACKS, shared: "PackTable | None" = None) -> None:
        """A job's own folder has a temporary table, which also finds what the `shared` table has."""
        self.store, self.folder, self.shared = store, folder, shared
        self._db = WorkingCopy(store.location if folder == PACKS else None, "packs", _SCHEMA, self.refresh)

    def refresh(self) -> list[Stored]:
        """Takes in what others have written to the folder and deleted from it. Returns its packs."""
        known = set(self._db.column("SELECT key FROM packs"))
        folders = (PACKS, ORIGINALS) if self.folder == PACKS else (self.folder,)
        found = {each.key: each for folder in folders for each in self.store.objects(folder)}
        found = {key: each for key, each in found.items() if not key.endswith(".json")}
        self.add(*sorted(found.keys() - known))
        if gone := list(known - found.keys()):
            self._db.update(functools.partial(self._forget, gone))
            return self.refresh()  # The pack that replaced them may have come during the listing.
        return list(found.values())

    def with_folder(self, folder: str) -> "PackTable":
        """A table that also has what a job's own folder holds now."""
        (table := PackTable(self.store, folder, self)).refresh()
        return table

    def add(self, *keys: str) -> None:
        """Takes in packs that were just written."""
        if self.shared:
            self.shared.add(*(key for key in keys if not key.startswith(f"{self.folder}/")))
            keys = tuple(key for key in keys if key.startswith(f"{self.folder}/"))
        for start in range(0, len(keys), _HEADERS_AT_ONCE):
            self._take_in(keys[start : start + _HEADERS_AT_ONCE])

    def _take_in(self, keys: tuple[str, ...]) -> None:
        with ThreadPoolExecutor(_READERS) as readers:
            headers = list(readers.map(self._header, keys) if len(keys) > 1 else map(self._header, keys))

        def fold() -> None:
            for key, (entries, size) in zip(keys, headers, strict=True):
                if not self._db.rows("SELECT 1 FROM packs WHERE key = ?", key):
                    names, first = len({each.name for each in entries}), entries[0].kind if entries else ""
                    self._db.rows("INSERT INTO packs VALUES (NULL, ?, ?, ?, ?)", key, size, names, first)
                    self._db.for_each(
                        "INSERT INTO entries VALUES (?, ?, ?, ?, ?, (SELECT max(id) FROM packs))", entries
                    )

        self._db.update(fold)

    def write(self, pack: Pack, folder: str | None = None) -> None:
        if key := pack.write(self.store, folder or self.folder):
            self.add(key)

    def locate(self, kind: str, names: Iterable[str]) -> dict[str, Location]:
        """Of those that there are."""
        return {
            name: Location(sys.intern(key), *at)
            for name, key, *at in self._find("key, offset, length", kind, list(names))
        }

    def notes(self, kind: Note[Record], names: Iterable[str] | None = None) -> dict[str, Record]:
        found = dict(self._find("note", kind.kind, None if names is None else list(names)))
        return {name: from_json(note, kind.type) for name, note in found.items()}

    def note(self, kind: Note[Record], name: str) -> Record | None:
        return self.notes(kind, [name]).get(name)

    def held(self, kind: str, names: Iterable[str] | None = None) -> set[str]:
        """Those of the names that there are; without any, those of all such notes."""
        only, arguments = _among(names := None if names is None else list(names))
        own = set(self._db.column(f"SELECT name FROM entries WHERE kind = ? AND {only}", kind, *arguments))
        return own | self.shared.held(kind, names) if self.shared else own

    def read_each(self, kind: str, names: Collection[str]) -> dict[str, bytes]:
        """For a reader that has no job to make a lost part again. The table need not be up to date."""
        found: dict[str, bytes] = {}
        for is_last_try in (False, True):
            with contextlib.suppress(MissingObject):
                places = self.locate(kind, (name for name in names if name not in found))
                parts = read_intact(self.store, list(places.values()))
                found |= {name: parts[at] for name, at in places.items() if at in parts}
            if is_last_try or len(found) == len(names):
                break
            (self.shared or self).refresh()
        return found

    def read(self, kind: str, name: str) -> bytes | None:
        return self.read_each(kind, [name]).get(name)

    def mend(self, key: str) -> None:
        """Keeps only what is intact of this pack, and of any that has lost its end."""
        found = self.refresh()
        sizes = dict(self._db.rows("SELECT key, size FROM packs"))
        if broken := {each.key for each in found if each.key == key or each.size < sizes.get(each.key, 0)}:
            self._rewrite({key: self._contents(key, lambda *_: True)[0] for key in broken})
            self.refresh()

    def sweep(
        self,
        is_wanted: Callable[[str, str], bool],
        before: float,
        *,
        erase: bool,
        lasting: tuple[str, ...] = (),
    ) -> None:
        """Of packs written `before` that time, drops what is superseded, or unwanted by kind and name.

        A little may stay for a later sweep, unless it is to be `erase`d. A pack that starts with a `lasting`
        kind is not looked into, unless it is small.
        """
        found = {each.key: each for each in self.refresh() if each.modified <= before}
        empty, wasteful, small = [], {}, dict[str, list[Entry]]()
        for key, names, first in self._db.rows("SELECT key, names, first FROM packs"):
            if key not in found or (
                first.startswith(lasting) and (names >= _FEW_NAMES or found[key].size >= _FEW_BYTES)
            ):
                continue
            live, waste = self._contents(key, is_wanted)
            if not live:
                empty.append(key)
            elif waste > (0 if erase else _WASTE * found[key].size):
                wasteful[key] = live
            elif found[key].size < _FEW_BYTES and len({each.name for each in live}) < _FEW_NAMES:
                small |= {key: live} if key.endswith(".pack") else {}
        self.store.delete(empty)  # First, since that needs no room.
        wasteful |= small if len(small) >= _SEVERAL else {}
        with contextlib.suppress(StoreFull):
            self._rewrite(wasteful)
        if empty or wasteful:
            self.refresh()

    def _contents(self, key: str, is_wanted: Callable[[str, str], bool]) -> tuple[list[Entry], int]:
        """The pack's entries that count, and the bytes of the others."""
        rows = self._db.rows(
            "SELECT kind, name, offset, length, note, NOT EXISTS (SELECT * FROM entries CROSS JOIN packs "
            "ON pack = id WHERE name = own.name AND kind = own.kind AND key > ?1) "
            "FROM entries AS own WHERE pack = (SELECT id FROM packs WHERE key = ?1)",
            key,
        )
        entries = [(Entry(*row[:-1]), row[-1] and is_wanted(*row[:2])) for row in rows]
        return [each for each, counts in entries if counts], sum(
            each.length + len(each.note) for each, counts in entries if not counts
        )

    def _rewrite(self, packs: dict[str, list[Entry]]) -> None:
        """The new packs are later than all that are known, so whoever sweeps meanwhile keeps them."""
        latest = name_of(self._db.column("SELECT max(key) FROM packs WHERE key LIKE '%.pack'")[0] or "")
        new, replaced = Pack(), []
        for number, (key, entries) in enumerate(sorted(packs.items()), 1):
            with contextlib.suppress(MissingObject):
                places = [Location(key, each.offset, each.length) for each in entries]
                parts = read_intact(self.store, [place for place in places if place.length])
                for entry, place in zip(entries, places, strict=True):
                    if content := entry.note or parts.get(place):
                        new.add(entry.kind, entry.name, content)
                replaced.append(key)
            if new.size >= _JOINED_BYTES or number == len(packs):
                new.write(self.store, self.folder, after=latest, durable=True)
                self.store.delete(replaced)
                new, replaced = Pack(), []

    def _find(self, columns: str, kind: str, names: list[str] | None) -> list[Any]:
        """A name's last row counts."""
        only, arguments = _among(names)
        sql = f"SELECT name, {columns} FROM entries JOIN packs ON pack = id WHERE kind = ? AND {only}"
        own = self._db.rows(f"{sql} ORDER BY name, +key", kind, *arguments)
        return self.shared._find(columns, kind, names) + own if self.shared else own

    def _header(self, key: str) -> tuple[list[Entry], int]:
        if not key.endswith(".pack"):
            return [Entry(ORIGINAL, name_of(key), 0, 0, "")], 0
        with contextlib.suppress(MissingObject):
            return read_header(self.store, key)
        return [], -1

    def _forget(self, keys: list[str]) -> None:
        self._db.rows(f"DELETE FROM entries WHERE pack IN (SELECT id FROM packs WHERE key IN {EACH})", keys)
        self._db.rows(f"DELETE FROM packs WHERE key IN {EACH}", keys)


def _among(names: list[str] | None) -> tuple[str, list[list[str]]]:
    """A condition on entries, and its arguments."""
    return ("note != ''", []) if names is None else (f"name IN {EACH}", [names])
