"""The table of proposals: each subject's latest scores, folded from the pages that jobs publish."""

import contextlib
import functools
import logging
import math
import re
from collections.abc import Iterable, Set
from typing import NamedTuple

from regiontag.catalogue.database import Database, of_items
from regiontag.catalogue.files import Files
from regiontag.catalogue.tags import Tags
from regiontag_core.answers import PAGE_ROWS, PROPOSALS, Scored, publish
from regiontag_core.encoding import from_json
from regiontag_core.errors import MissingObject, StoreFull
from regiontag_core.ids import ItemId, JobId, PictureId, SubjectId, item_of
from regiontag_core.store.base import Store, name_of
from regiontag_core.store.working_copy import EACH
from regiontag_core.tag_names import tag_key

log = logging.getLogger("regiontag")

SCHEMA = """
CREATE TABLE pages (key TEXT PRIMARY KEY);
CREATE TABLE scored (subject TEXT PRIMARY KEY, stamp TEXT, page TEXT, job TEXT, method TEXT, picture TEXT);
CREATE INDEX by_page ON scored (page);
CREATE TABLE lines (subject TEXT PRIMARY KEY, line TEXT);
CREATE TABLE proposed (subject TEXT, key TEXT, tag TEXT, score REAL, open BOOLEAN, UNIQUE (subject, key));
CREATE INDEX by_score ON proposed (key, score DESC, subject) WHERE open;
CREATE TABLE waiting (key TEXT PRIMARY KEY, tag TEXT, count INTEGER);
CREATE TRIGGER proposal_changed AFTER UPDATE OF open ON proposed BEGIN
    INSERT INTO waiting VALUES (new.key, new.tag, 1)
    ON CONFLICT (key) DO UPDATE SET count = count + new.open - old.open; END;
CREATE TRIGGER proposal_gone AFTER DELETE ON proposed BEGIN
    UPDATE waiting SET count = count - old.open WHERE key = old.key; END;
CREATE TRIGGER scored_gone AFTER DELETE ON scored BEGIN
    DELETE FROM lines WHERE subject = old.subject; DELETE FROM proposed WHERE subject = old.subject; END;
"""
_ITEM_IN_A_PAGE = re.compile(rb'"id":"([0-9a-f]{32})')


class Ranked(NamedTuple):
    """An open proposal of one tag."""

    id: SubjectId
    tag: str
    score: float
    picture: PictureId
    method: str


class Proposals:
    """Only what calls `refresh` pays for taking in new pages."""

    def __init__(self, store: Store, db: Database) -> None:
        self._store, self._db = store, db

    def refresh(self) -> None:
        known = set(self._db.column("SELECT key FROM pages"))
        listed = set(self._store.keys(PROPOSALS))
        for key in sorted(listed - known, reverse=True):
            try:
                lines = self._store.get(key).decode().split("\n")
                rows = [(from_json(line, Scored), line) for line in lines]
            except MissingObject:  # Its rows have moved to a page that is newer than the listing.
                return self.refresh()
            except ValueError:
                log.warning("Some proposals were damaged in the store; `regiontag annotate` makes them again")
                self._store.delete([key])
            else:
                self._db.update(functools.partial(self._fold, key, rows))
        if gone := list(known - listed):
            self._db.update(functools.partial(self._forget, gone))

    @property
    def revision(self) -> int:
        """Changes whenever there are new scores."""
        return self._db.version("scored")[0]

    def of(self, items: Iterable[ItemId]) -> dict[SubjectId, Scored]:
        """For the items and their shots, with the tags that are no longer open too."""
        return {
            id: from_json(line, Scored)
            for id, line in self._db.rows(f"SELECT * FROM lines WHERE {of_items('lines')}", list(items))
        }

    def waiting(self) -> dict[str, int]:
        """How many open proposals each tag has, by name."""
        tags, found = Tags(self._db), self._db.rows("SELECT tag, count FROM waiting WHERE count ORDER BY key")
        return {tags.spelt(tag): count for tag, count in found if not tags.is_ignored(tag)}

    def count(self, tag: str, least: float | None = None) -> int:
        """Of the tag's open proposals, or of those that score at least so much."""
        if least is None:
            return sum(self._db.column("SELECT count FROM waiting WHERE key = ?", self._key(tag)))
        return self._db.column(
            "SELECT count(*) FROM proposed WHERE open AND key = ? AND score >= ?", self._key(tag), least
        )[0]

    def ranked(self, tag: str, after: tuple[float, str] | None = None, limit: int = -1) -> list[Ranked]:
        """The tag's open proposals, best first. `after` is the score and the id of an earlier one."""
        found = self._db.rows(
            "SELECT subject, tag, score, picture, method FROM proposed JOIN scored USING (subject) "
            "WHERE open AND key = ?1 AND score <= ?2 AND (score < ?2 OR subject > ?3) "
            "ORDER BY score DESC, subject LIMIT ?4",
            self._key(tag),
            *(after or (math.inf, "")),
            limit,
        )
        return [Ranked(*row) for row in found]

    def undecided(self, method: str, limit: int) -> list[SubjectId]:
        """The lowest ids that the method has scored, and about which nothing is decided."""
        return self._db.column(
            "SELECT subject FROM (SELECT *, substr(subject, 1, 32) AS whole FROM scored) AS it "
            "WHERE method = ? AND EXISTS (SELECT * FROM files WHERE lead = whole) "
            "AND NOT EXISTS (SELECT * FROM facts WHERE subject IN (it.subject, whole) AND verdict NOT NULL) "
            "ORDER BY subject LIMIT ?",
            method,
            limit,
        )

    def jobs(self) -> list[JobId]:
        """Those behind any subject's latest scores."""
        return self._db.column("SELECT DISTINCT job FROM scored")

    def compact(self, erasing: Set[ItemId] = frozenset()) -> None:
        """Replaces the pages that are mostly superseded, and those that have a row of an item to erase."""
        self.refresh()
        live = dict(self._db.rows("SELECT key, (SELECT count(*) FROM scored WHERE page = key) FROM pages"))
        self._store.delete(key for key in live if not live[key])
        sparse = [key for key in live if 0 < live[key] < PAGE_ROWS // 2]
        with contextlib.suppress(StoreFull, MissingObject):
            pages = sparse if len(sparse) > 1 else []
            pages += [
                key for key in live if erasing and live[key] and not erasing.isdisjoint(self._items_in(key))
            ]
            lines = self._db.column(
                f"SELECT line FROM scored JOIN lines USING (subject) WHERE page IN {EACH}", pages
            )
            rows = [
                row for line in lines if item_of((row := from_json(line, Scored)).answer.id) not in erasing
            ]
            publish(self._store, rows, name_of(max(live, default="")))
            self._store.delete(pages)
        self.refresh()

    def derive(self, items: list[ItemId]) -> None:
        """Opens and closes the items' proposals, after their tags or files have changed."""
        if rows := self._db.rows(
            f"SELECT rowid, subject, key, open FROM proposed WHERE {of_items('proposed')}", items
        ):
            taggings, present = Tags(self._db).of(items), set(Files(self._db).items(items))
            self._db.for_each(
                "UPDATE proposed SET open = NOT open WHERE rowid = ?",
                (
                    [number]
                    for number, id, key, was in rows
                    if was != (item_of(id) in present and taggings[id].is_open(key))
                ),
            )

    def _key(self, tag: str) -> str:
        """An ignored tag has no proposals."""
        return "" if Tags(self._db).is_ignored(tag) else tag_key(tag)

    def _items_in(self, page: str) -> Iterable[str]:
        return map(bytes.decode, _ITEM_IN_A_PAGE.findall(self._store.get(page)))

    def _fold(self, page: str, rows: list[tuple[Scored, str]]) -> None:
        db, ids = self._db, [row.answer.id for row, _ in rows]
        known = dict(db.rows(f"SELECT subject, stamp FROM scored WHERE subject IN {EACH}", ids))
        new = {row.answer.id: (row, line) for row, line in rows if row.stamp > known.get(row.answer.id, "")}
        db.rows("INSERT OR IGNORE INTO pages VALUES (?)", page)
        db.for_each(
            "UPDATE scored SET page = max(page, ?) WHERE subject = ? AND stamp = ?",
            ((page, row.answer.id, row.stamp) for row, _ in rows if row.answer.id not in new),
        )
        if new:
            db.rows(f"DELETE FROM scored WHERE subject IN {EACH}", list(new))
            db.for_each(
                "INSERT INTO scored VALUES (?, ?, ?, ?, ?, ?)",
                (
                    (id, row.stamp, page, row.job, row.method, row.answer.picture)
                    for id, (row, _) in new.items()
                ),
            )
            db.for_each("INSERT INTO lines VALUES (?, ?)", ((id, line) for id, (_, line) in new.items()))
            db.for_each(
                "INSERT OR IGNORE INTO proposed VALUES (?, ?, ?, ?, FALSE)",
                (
                    (id, tag_key(each.tag), each.tag, each.score)
                    for id, (row, _) in new.items()
                    for each in row.answer.tags
                ),
            )
            self.derive(list(dict.fromkeys(map(item_of, new))))
            db.changed("scored")

    def _forget(self, pages: list[str]) -> None:
        self._db.rows(f"DELETE FROM pages WHERE key IN {EACH}", pages)
        if self._db.rows(f"SELECT 1 FROM scored WHERE page IN {EACH} LIMIT 1", pages):
            self._db.rows(f"DELETE FROM scored WHERE page IN {EACH}", pages)
            self._db.changed("scored")
