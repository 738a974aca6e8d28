"""The collection's files, by path and by item."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from regiontag.catalogue.database import Database, escaped, unescaped
from regiontag.catalogue.roots import Roots
from regiontag.catalogue.rows import OTHER, Edited, File
from regiontag.tagfiles.namesakes import folded, stem_of
from regiontag_core import sources
from regiontag_core.ids import ItemId
from regiontag_core.store.opening import in_bucket
from regiontag_core.store.working_copy import EACH

# A change marks what has to be worked out again: a file's path, and the leads of a stem's files.
SCHEMA = """
ALTER TABLE files ADD stem TEXT;
CREATE INDEX by_path ON files (path);
CREATE INDEX by_item ON files (item);
CREATE INDEX by_lead ON files (lead);
CREATE INDEX by_stem ON files (stem);
CREATE INDEX companions ON files (lead) WHERE lead != item;
CREATE INDEX by_earlier ON edited (earlier);
CREATE TABLE stale_stems (stem TEXT);
CREATE TRIGGER file_changed AFTER UPDATE OF stamp ON files
    BEGIN UPDATE files SET path = NULL WHERE rowid = new.rowid; END;
CREATE TRIGGER file_placed AFTER UPDATE OF stem ON files
    BEGIN INSERT INTO stale_stems VALUES (old.stem), (new.stem); END;
CREATE TRIGGER file_gone AFTER DELETE ON files BEGIN INSERT INTO stale_stems VALUES (old.stem); END;
""" + "".join(
    f"CREATE TRIGGER {table}_{event} AFTER {event} ON {table} BEGIN {action}; END;"
    for table, action in {
        "roots": "UPDATE files SET path = NULL WHERE root = new.name",
        "mounts": "UPDATE files SET path = NULL WHERE root = new.name",
        "live": "INSERT INTO stale_stems SELECT stem FROM files WHERE item = new.clip",
    }.items()
    for event in ("INSERT", "UPDATE")
)
#: The tables that paths and leads follow from.
FILE_TABLES = ("files", "roots", "mounts", "live")

# Here and elsewhere, a plus keeps SQLite from choosing that column's index.
_PHOTO_BESIDE = """SELECT rowid, item FROM files AS beside
    WHERE stem = {} AND kind = 'photo' AND +item != '' ORDER BY +path LIMIT 1"""
_FIND_LEADS = f"""
UPDATE files SET lead = coalesce(
    (SELECT item FROM ({_PHOTO_BESIDE.format("files.stem")}) AS found WHERE files.kind = 'raw'
        OR EXISTS (SELECT * FROM live WHERE clip = files.item AND photo = found.item AND is_live)),
    item
) WHERE stem IN stale_stems AND kind IN ('raw', 'video') AND +item != ''
"""
_IS_MEDIA = f"kind != '{OTHER}'"
_IN_SCOPE = f"""(path IN {EACH} OR rowid IN (
    SELECT found.rowid FROM json_each(?) CROSS JOIN files AS found
    ON found.path BETWEEN value AND value || char(256)
))"""


class Seen(NamedTuple):
    """What a rescan needs to know of each file. It is far quicker to read than a `File`."""

    size: int
    modified: int
    sidecars: str
    is_media: bool
    #: Whether it has to be read even if it is unchanged.
    is_due: bool


class Files:
    """Files come in the order in which they were added."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def get(self, path: str) -> File | None:
        """A picture or a video."""
        return next(iter(self._db.select(File, f"path = ? AND {_IS_MEDIA}", path)), None)

    def at(self, paths: Iterable[str]) -> dict[str, File]:
        """Those that are known, of any kind."""
        return {file.path: file for file in self._db.select(File, f"path IN {EACH}", list(paths))}

    def under(self, scope: Sequence[str] = ()) -> list[File]:
        """The pictures and videos that are, or lie below, one of the paths; all of them if there is none."""
        return list({file.path: file for file in self._db.select(File, *_under(scope))}.values())

    def leads_under(self, scope: Sequence[str]) -> list[ItemId]:
        """`leads_of(under(scope))`, without reading the files."""
        where, *arguments = _under(scope)
        bound = (list(map(escaped, each)) for each in arguments)
        return list(
            dict.fromkeys(
                filter(None, self._db.column(f"SELECT lead FROM files WHERE {where} ORDER BY +rowid", *bound))
            )
        )

    def seen(self, paths: Iterable[str], folders: Iterable[str]) -> dict[str, Seen]:
        rows = self._db.rows(
            f"SELECT path, size, modified, sidecars, {_IS_MEDIA}, error != '' OR unplaced "
            f"FROM files WHERE {_IN_SCOPE}",
            list(map(escaped, paths)),
            [escaped(sources.prefix(folder)) for folder in folders],
        )
        return {unescaped(row[0]): Seen(*row[1:]) for row in rows}

    def with_items(self, items: Iterable[ItemId]) -> dict[ItemId, list[File]]:
        """The files that have each content."""
        found = defaultdict(list)
        for file in self._db.select(File, f"item IN {EACH}", list(filter(None, items))):
            found[file.item].append(file)
        return dict(found)

    def led_by(self, items: Iterable[ItemId]) -> dict[ItemId, list[File]]:
        """Every file of each item that is in the collection: its copies, and then their companions."""
        found = defaultdict(list)
        for file in sorted(
            self._db.select(File, f"lead IN {EACH}", list(filter(None, items))),
            key=lambda file: file.is_companion,
        ):
            found[file.lead].append(file)
        return dict(found)

    def one_each(self, items: Iterable[ItemId]) -> dict[ItemId, File]:
        """Of each item's copies, the first that is there."""
        return {
            item: files[0] if len(files) == 1 else _first_present(files)
            for item, files in self.led_by(items).items()
        }

    def items(self, among: Iterable[ItemId] | None = None) -> list[ItemId]:
        """Those in the collection, in order. A companion is not one."""
        only, arguments = (
            ("lead > ''", []) if among is None else (f"lead IN {EACH}", [list(filter(None, among))])
        )
        return self._db.column(f"SELECT DISTINCT lead FROM files WHERE {only} ORDER BY lead", *arguments)

    def with_several_files(self) -> set[ItemId]:
        return set(self._db.column("SELECT lead FROM files GROUP BY lead HAVING count(*) > 1"))

    def count(self) -> int:
        return self._db.view("items", FILE_TABLES, lambda: len(self.items()))

    def leads(self, items: Iterable[ItemId] | None = None) -> dict[ItemId, ItemId]:
        """The item of each companion, or of each that the `items` have, with its lead."""
        only, arguments = ("", []) if items is None else (f"AND lead IN {EACH}", [list(items)])
        return dict(self._db.rows(f"SELECT item, lead FROM files WHERE lead != item {only}", *arguments))

    def lead_of(self, item: ItemId) -> ItemId | None:
        """The item itself, unless it is only a companion. None if no file has it."""
        leads = [file.lead for file in self.with_items([item]).get(item, ())]
        return item if item in leads else next(iter(leads), None)

    def photo_beside(self, file: File) -> File | None:
        """The photo that differs in no more than its extension."""
        return next(
            iter(
                self._db.select(
                    File, f"rowid = (SELECT rowid FROM ({_PHOTO_BESIDE.format('?')}))", _stem(file.path)
                )
            ),
            None,
        )

    def versions(self, item: ItemId) -> list[ItemId]:
        """The item, and those that it was edited from, the latest first."""
        versions = [item]
        while (edits := self._db.select(Edited, "item = ?", versions[-1])) and edits[
            0
        ].earlier not in versions:
            versions.append(edits[0].earlier)
        return versions

    def latest_version(self, item: ItemId) -> ItemId:
        """The item if a file has it, and else what it was edited into."""
        versions = [item]
        while (
            not self.lead_of(versions[-1])
            and (edits := self._db.select(Edited, "earlier = ?", versions[-1]))
            and edits[-1].item not in versions
        ):
            versions.append(edits[-1].item)
        return versions[-1]

    def derive(self, roots: Roots) -> None:
        """After rows were folded in."""
        unplaced = self._db.rows("SELECT rowid, root, relative FROM files WHERE path IS NULL")
        paths = (
            (number, roots.path(unescaped(root), unescaped(relative))) for number, root, relative in unplaced
        )
        self._db.for_each(
            "UPDATE files SET path = ?, stem = ?, lead = item WHERE rowid = ?",
            ((escaped(path), escaped(_stem(path)), number) for number, path in paths),
        )
        self._db.rows(_FIND_LEADS)
        self._db.rows("DELETE FROM stale_stems")


def _under(scope: Sequence[str]) -> tuple[str, *tuple[list[str], ...]]:
    """The condition, and its arguments."""
    return (
        (f"{_IN_SCOPE} AND {_IS_MEDIA}", list(scope), list(map(sources.prefix, scope)))
        if scope
        else (_IS_MEDIA,)
    )


def leads_of(files: Iterable[File]) -> list[ItemId]:
    return [item for item in dict.fromkeys(file.lead for file in files) if item]


def _first_present(files: list[File]) -> File:
    copies = (file for file in files if not file.is_companion)
    return next((file for file in copies if in_bucket(file.path) or os.path.exists(file.path)), files[0])


def _stem(path: str) -> str:
    folder, name = sources.split(path)
    return f"{folder}/{folded(stem_of(name))}"
