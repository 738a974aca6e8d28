"""Small tables of records, kept as append-only segments so that writers need no lock."""

import contextlib
import json
import secrets
import time
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from regiontag_core.errors import MissingObject, RegiontagError, StoreFull
from regiontag_core.store.base import Store
from regiontag_core.store.layout import CATALOGUE

#: Table, then key, then value. None is a tombstone.
Changes = Mapping[str, Mapping[str, Any]]

_COMPACT_AT = 64
_COMPACTED = "-compacted"
#: A replaced segment stays this long, so that a slow listing finds either it or its replacement.
GRACE_SECONDS = 3600.0


class Catalogue:
    """For each key, the write with the highest stamp wins.

    A stamp is a clock reading, later than any that its writer has seen, and a random part.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._writes: list[tuple[str, Changes]] = []
        self._folded: set[str] = set()
        self._replaced: set[str] = set()
        self._tables: dict[str, dict[str, Any]] = defaultdict(dict)
        self._versions: dict[str, int] = defaultdict(int)
        self.refresh()

    def table(self, name: str) -> Mapping[str, Any]:
        """The live records, oldest first. A later write does not alter a table that was handed out."""
        return self._tables[name]

    def version(self, *tables: str) -> tuple[int, ...]:
        """Changes whenever one of the tables does."""
        return tuple(self._versions[name] for name in tables)

    def history(self, *tables: str) -> list[str]:
        """The stamps of the writes to the tables. Equal histories mean equal tables, in any process."""
        return [stamp for stamp, changes in self._writes if not changes.keys().isdisjoint(tables)]

    def refresh(self) -> None:
        """Folds in what others have written."""
        unread = set(self._store.keys(CATALOGUE)) - self._folded
        found: dict[str, Any] = {}
        for key in sorted(unread, key=lambda key: (key.endswith(_COMPACTED), key), reverse=True):
            if key in self._replaced:
                continue
            try:
                found[key] = json.loads(self._store.get(key))
            except MissingObject:  # Compacted away since the listing.
                self._fold(found)
                return self.refresh()
            except ValueError:
                raise RegiontagError(
                    f"{self._store.location}/{key} is damaged. Restore it from a backup, or delete it to "
                    "go on without the tags and decisions that it held."
                ) from None
            self._replaced.update(found[key]["replaces"])
        self._fold(found)

    def write(self, changes: Changes) -> None:
        """Records all the changes, or none."""
        changes = {table: records for table, records in changes.items() if records}
        if changes:
            stamp = self._new_stamp()
            self._append(f"{CATALOGUE}/{stamp}", [(stamp, changes)], replaces=[])
            if len(self._folded - self._replaced) >= _COMPACT_AT:
                self.compact()

    def compact(self, grace: float = GRACE_SECONDS) -> None:
        """Replaces the segments that were read by one, and deletes those replaced over `grace` ago.

        It only saves time, so a store with no room for the new segment is no error.
        """
        self.refresh()
        stored = {each.key: each.modified for each in self._store.objects(CATALOGUE)}
        if len(self._folded - self._replaced) > 1:
            replaces = sorted((self._folded | self._replaced) & stored.keys())
            key = f"{CATALOGUE}/{self._new_stamp()}{_COMPACTED}"
            with contextlib.suppress(StoreFull):
                self._append(key, self._winning_writes(), replaces)
                stored[key] = time.time()
        settled = [
            key for key, at in stored.items() if key.endswith(_COMPACTED) and at <= time.time() - grace
        ]
        if settled:
            with contextlib.suppress(MissingObject, ValueError):  # What it replaces is all the more needed.
                self._store.delete(stored.keys() & json.loads(self._store.get(max(settled)))["replaces"])

    def _append(self, key: str, writes: list[tuple[str, Changes]], replaces: list[str]) -> None:
        segment = {"replaces": replaces, "writes": writes}
        self._store.put_json(key, segment, durable=True)
        self._replaced.update(replaces)
        self._fold({key: segment})

    def _fold(self, segments: Mapping[str, Any]) -> None:
        self._folded.update(segments)
        known = {stamp for stamp, _ in self._writes}
        writes = [(stamp, changes) for each in segments.values() for stamp, changes in each["writes"]]
        fresh = sorted((write for write in writes if write[0] not in known), key=lambda write: write[0])
        if not fresh:
            return
        in_order = not self._writes or fresh[0][0] > self._writes[-1][0]
        self._writes = sorted(self._writes + fresh, key=lambda write: write[0])
        for name in {name for _, changes in fresh for name in changes}:
            table = dict(self._tables[name]) if in_order else {}
            for _, changes in fresh if in_order else self._writes:
                records = changes.get(name, {})
                table.update(records)
                for key in [key for key, value in records.items() if value is None]:
                    del table[key]
            self._tables[name] = table
            self._versions[name] += 1

    def _winning_writes(self) -> list[tuple[str, Changes]]:
        """Tombstones stay, since a slow writer's older record may yet appear."""
        seen: dict[str, set[str]] = defaultdict(set)
        winning: list[tuple[str, Changes]] = []
        for stamp, changes in reversed(self._writes):
            kept = {}
            for name, records in changes.items():
                if unseen := {key: value for key, value in records.items() if key not in seen[name]}:
                    kept[name] = unseen
                    seen[name].update(unseen)
            if kept:
                winning.append((stamp, kept))
        return winning[::-1]

    def _new_stamp(self) -> str:
        latest = int(self._writes[-1][0][:16], 16) if self._writes else 0
        return f"{max(time.time_ns(), latest + 1):016x}{secrets.token_hex(6)}"
