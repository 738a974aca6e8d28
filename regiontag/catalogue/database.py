"""The catalogue's rows in SQLite and in the log."""

import functools
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, TypeVar

from regiontag.catalogue.rows import TABLES, Row
from regiontag.tagfiles.history import History
from regiontag_core.encoding import from_json, to_json
from regiontag_core.ids import ItemId
from regiontag_core.store.log import Rows, Write
from regiontag_core.store.working_copy import WorkingCopy

View = TypeVar("View")

_SCHEMA = """
CREATE TABLE deleted (name TEXT, key TEXT, stamp TEXT, PRIMARY KEY (name, key));
CREATE TABLE versions (name TEXT PRIMARY KEY, version INTEGER);
CREATE TABLE remembered (name TEXT PRIMARY KEY, state TEXT, value TEXT);
"""
_SQL_TYPES = {str: "TEXT", int: "INTEGER", bool: "BOOLEAN"}


def escaped(text: str) -> str:
    """SQLite cannot hold a file name that is not Unicode, so each byte becomes a letter. Order is kept."""
    return text if text.isascii() else text.encode("utf-8", "surrogatepass").decode("latin-1")


def unescaped(text: str) -> str:
    return text if text.isascii() else text.encode("latin-1").decode("utf-8", "surrogatepass")


class _Layout:
    """A table's columns. A field that is no text, number or truth value is JSON, or null if it is empty."""

    def __init__(self, row: Any) -> None:
        self.name, self.keys, local = TABLES[row]
        self.fields: tuple[str, ...] = row._fields
        self.key, self.logged = ", ".join(self.fields[: self.keys]), len(self.fields) - local
        self.types = [_without_new_types(row.__annotations__[field]) for field in self.fields]
        self.empty = [row._field_defaults.get(field, ()) for field in self.fields]

    @property
    def creation(self) -> str:
        columns = (
            f"{field} {_SQL_TYPES.get(each, 'JSON TEXT')}"
            for field, each in zip(self.fields, self.types, strict=True)
        )
        return f"CREATE TABLE {self.name} ({', '.join(columns)}, stamp TEXT, UNIQUE ({self.key}));"

    @property
    def upsert(self) -> str:
        """Takes the logged fields and the stamp."""
        names = [*self.fields[: self.logged], "stamp"]
        updates = ", ".join(f"{name} = excluded.{name}" for name in names[self.keys :])
        return (
            f"INSERT INTO {self.name} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))}) "
            f"ON CONFLICT ({self.key}) DO UPDATE SET {updates} WHERE excluded.stamp > stamp"
        )

    @property
    def deletion(self) -> str:
        """Takes the key and the stamp."""
        return f"DELETE FROM {self.name} WHERE {' = ? AND '.join(self.fields[: self.keys])} = ? AND stamp < ?"

    def read(self, place: int, column: Sequence[Any]) -> Iterable[object]:
        """A whole column at a time is several times quicker than a row at a time."""
        expected = self.types[place]
        if expected is str:
            return column if "".join(column).isascii() else map(unescaped, column)
        if expected in _SQL_TYPES:
            return map(expected, column)
        values = {
            text: self.empty[place] if text is None else from_json(text, expected) for text in set(column)
        }
        return map(values.__getitem__, column)


def _without_new_types(hint: Any) -> Any:
    return _without_new_types(hint.__supertype__) if hasattr(hint, "__supertype__") else hint


_LAYOUTS = {row: _Layout(row) for row in TABLES}
_BY_NAME = {layout.name: layout for layout in _LAYOUTS.values()}


def logged(rows: Iterable[tuple[Any, ...]], gone: Iterable[tuple[Any, ...]] = ()) -> Rows:
    """As a segment holds them."""
    tables: dict[str, dict[tuple[str, ...], list[object] | None]] = defaultdict(dict)
    for row in gone:
        tables[TABLES[type(row)].name][row[: TABLES[type(row)].keys]] = None
    for row in rows:
        layout = _LAYOUTS[type(row)]
        tables[layout.name][row[: layout.keys]] = list(map(_plain, row[layout.keys : layout.logged]))
    return {name: list(table.items()) for name, table in tables.items()}


def _plain(value: object) -> object:
    if isinstance(value, str | int):
        return value
    return (value.to_json() if isinstance(value, History) else value) or None


def _column(value: object) -> object:
    if isinstance(value, str):
        return escaped(value)
    if isinstance(value, int) and value.bit_length() > 63:  # The time of a file from 1601, for one.
        return str(value).encode()
    return to_json(value) if isinstance(value, list | dict) else value


class Database(WorkingCopy):
    def __init__(self, location: str, name: str, derived: str, catch_up: Callable[[], object]) -> None:
        """`derived` is the schema of all that is worked out from the rows."""
        tables = "".join(layout.creation for layout in _LAYOUTS.values())
        super().__init__(location, name, _SCHEMA + tables + derived, catch_up)
        self._views: dict[str, tuple[Hashable, Any]] = {}

    def select(self, row: type[Row], where: str = "TRUE", *arguments: Sequence[str]) -> list[Row]:
        """In the order in which they were first written."""
        return [each for _, each in self.numbered(row, where, *arguments)]

    def numbered(self, row: type[Row], where: str, *arguments: Sequence[str]) -> list[tuple[int, Row]]:
        """Each with its place in that order."""
        layout, make = _LAYOUTS[row], functools.partial(tuple.__new__, row)
        bound = (escaped(each) if isinstance(each, str) else list(map(escaped, each)) for each in arguments)
        found = self.rows(
            f"SELECT {', '.join(layout.fields)}, rowid FROM {layout.name} WHERE {where} ORDER BY +rowid",
            *bound,
        )
        *columns, numbers = zip(*found, strict=True) if found else [()]
        fields = (layout.read(place, column) for place, column in enumerate(columns))
        return list(zip(numbers, map(make, zip(*fields, strict=True)), strict=True))

    def about(self, row: type[Row], items: Iterable[ItemId]) -> list[tuple[int, Row]]:
        """`numbered`, for the rows whose subject is one of the items or a shot of one."""
        return self.numbered(row, of_items(TABLES[row].name), list(items))

    def fold(self, write: Write, *, is_latest: bool) -> None:
        """Only inside `update`."""
        for name, rows in write.rows.items():
            layout, stamp = _BY_NAME[name], write.stamp
            gone = [key for key, values in rows if values is None]
            later = (
                ()
                if is_latest
                else set(self.column("SELECT key FROM deleted WHERE name = ? AND stamp > ?", name, stamp))
            )
            kept = (
                key + tuple(values)
                for key, values in rows
                if values is not None and not (later and to_json(key) in later)
            )
            self.for_each(layout.upsert, ([*map(_column, row), stamp] for row in kept))
            self.for_each(layout.deletion, ([*map(escaped, key), stamp] for key in gone))
            self.for_each(
                "INSERT INTO deleted VALUES (?, ?, ?) "
                "ON CONFLICT (name, key) DO UPDATE SET stamp = max(stamp, excluded.stamp)",
                ((name, to_json(key), stamp) for key in gone),
            )
            self.changed(name)

    def clear(self) -> None:
        for name in (*_BY_NAME, "deleted"):
            self.rows(f"DELETE FROM {name}")
            self.changed(name)

    def changed(self, table: str) -> None:
        """Versions follow the clock, so that none comes again in a copy that was made anew."""
        self.rows(
            "INSERT INTO versions VALUES (?, ?) "
            "ON CONFLICT (name) DO UPDATE SET version = max(version + 1, excluded.version)",
            table,
            time.time_ns() // 1000,
        )

    def version(self, *tables: str) -> tuple[int, ...]:
        versions = dict(self.rows("SELECT * FROM versions"))
        return tuple(versions.get(name, 0) for name in tables)

    def view(self, name: str, tables: Iterable[str], build: Callable[[], View], given: Hashable = ()) -> View:
        """`build()`, kept until one of the tables or `given` changes. Nothing is locked while it runs."""
        version, kept = (self.version(*tables), given), self._views.get(name)
        if kept is None or kept[0] != version:
            kept = self._views[name] = version, build()
        return kept[1]

    def remembered(self, name: str, state: str, expected: type[View], build: Callable[[], View]) -> View:
        """A small view that later commands find too, for as long as they give the same `state`."""
        if found := self.column("SELECT value FROM remembered WHERE name = ? AND state = ?", name, state):
            return from_json(found[0], expected)
        self.rows(
            "INSERT OR REPLACE INTO remembered VALUES (?, ?, ?)", name, state, to_json(value := build())
        )
        return value


def of_items(table: str) -> str:
    """The condition that a row's subject is one of a list of items, or a shot of one."""
    return (
        f"rowid IN (SELECT found.rowid FROM json_each(?) CROSS JOIN {table} AS found "
        "ON subject BETWEEN value AND value || 'A')"
    )
