"""Adds paths, with tags from a table or from folder names."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from regiontag.library.library import Library
from regiontag.library.roots import Roots
from regiontag.library.scanning import Scan
from regiontag.library.tag_changes import TagChanges
from regiontag.library.tags import FOLDERS, OWN
from regiontag.records import Added, Failure
from regiontag.tagfiles.names import among, apart_from, unique_tags, within_limits
from regiontag.tagfiles.namesakes import folded
from regiontag_core import sources
from regiontag_core.store.inputs import item_of, shot_subject
from regiontag_core.store.layout import digest
from regiontag_orchestrator.manifest import Progress

if TYPE_CHECKING:
    from regiontag.tagfiles.tables import TagRow

log = logging.getLogger("regiontag")


class TagTable:
    def __init__(self, path: str) -> None:
        from regiontag.tagfiles.tables import read_tag_table

        self.path = path
        self.rows: list[TagRow] = read_tag_table(Path(path))


def add_paths(
    library: Library,
    paths: Sequence[str],
    table: TagTable | None,
    folder_tags: bool,
    report: Callable[[Progress], None],
    exclude: Sequence[str] = (),
    include: Sequence[str] = (),
) -> Added:
    """A file that the table names is added too, wherever it lies."""
    named = [row.path for row in table.rows] if table else ()
    added = Scan(library, report).run(paths, named, exclude=exclude, include=include)
    if table:
        _TableImport(library, table, added).run()
    if folder_tags:
        _set_folder_tags(library, paths)
    return added


def table_origins(library: Library, path: str) -> list[str]:
    """What a table's records are filed under, and once were. One in a root stays itself when that moves."""
    names = dict.fromkeys([Roots(library.catalogue).locate(path) or path, path])
    return [digest(name)[:12] for name in names]


def is_input_table(library: Library, path: str) -> bool:
    origins = tuple(f"\t{origin}{part}" for origin in table_origins(library, path) for part in ("", OWN))
    return any(
        key.endswith(origins) for table in ("tags", "listed") for key in library.catalogue.table(table)
    )


class _TableImport:
    """Each table has its own records: a corrected one replaces its earlier tags, and no other's.

    Only what a row says anew overrules a later removal or decision, so a table may be given again and again.
    """

    def __init__(self, library: Library, table: TagTable, added: Added) -> None:
        self._library, self._table, self._added = library, table, added
        self._origins = table_origins(library, table.path)
        self._is_known = is_input_table(library, table.path)
        self._changes = TagChanges(library, library.files)

    def run(self) -> None:
        tags, repeats, rejected = (defaultdict[str, list[str]](list) for _ in range(3))
        for row, path, subject in self._rows():
            own = self._library.tags.own(path)
            wanted = apart_from(row.tags, row.rejected or ())
            tags[subject] += apart_from(wanted, own)
            repeats[subject] += among(wanted, own)
            if row.rejected is not None:
                rejected[subject] += row.rejected
        for subject in tags:
            self._set_tags(subject, unique_tags(tags[subject]), unique_tags(repeats[subject]))
        unlisted = sum(self._set_rejected(subject, unique_tags(names)) for subject, names in rejected.items())
        self._changes.write()
        self._added.tagged_from_table = len({item_of(each) for each in tags if tags[each] or repeats[each]})
        if unlisted:
            log.warning(
                "Rejections that the `rejected` column of %s does not have: %s. They stay, since they may be "
                "newer than the table; `regiontag reject PHOTO --tag TAG --undo` takes one back.",
                self._table.path,
                f"{unlisted:,}",
            )

    def _rows(self) -> Iterator[tuple["TagRow", str, str]]:
        """Each row that names a picture, with its path and its subject."""
        media, table = self._library.files.media, self._table
        spellings: dict[str, list[str]] = defaultdict(list)
        if any(row.path not in media for row in table.rows):
            for path in media:
                spellings[folded(path)].append(path)
        for row in table.rows:
            # A table typed on Windows or macOS may spell a name in another case or Unicode form.
            matches = [row.path] if row.path in media else spellings.get(folded(row.path), [])
            if len(matches) != 1:
                problem = "several files that differ only in case" if matches else "no picture or video"
                self._added.failures.append(
                    Failure(row.path, f"line {row.line} of {table.path} names {problem}")
                )
            elif item := media[matches[0]].item:
                is_shot = row.start is not None and media[matches[0]].kind == "video"
                yield row, matches[0], shot_subject(item, row.start or 0) if is_shot else item

    def _set_tags(self, subject: str, tags: list[str], repeats: list[str]) -> None:
        before = self._replace("tags", subject, tags) + self._replace("tags", subject, repeats, OWN)
        picture = self._picture(subject)
        for tag in apart_from(before, [*tags, *repeats]):
            self._changes.take_back(item_of(picture), tag)
        new = apart_from([*tags, *repeats], before)
        for tag in new:
            self._changes.give_again(item_of(picture), tag)
        # A table that is new here may well be older than a rejection.
        for tag in among(self._library.tags.decided(picture, False), new) if new and self._is_known else ():
            self._changes.decide(picture, tag, None)

    def _set_rejected(self, subject: str, rejected: list[str]) -> int:
        """Returns how many of the picture's rejections stay though the table does not have them."""
        before, picture = self._replace("listed", subject, rejected), self._picture(subject)
        standing = self._library.tags.decided(picture, False)
        for tag in apart_from(rejected, [*before, *standing]):
            self._changes.decide(picture, tag, False)
        for tag in among(apart_from(standing, rejected), before):
            self._changes.decide(picture, tag, None)
        return len(apart_from(standing, [*rejected, *before]))

    def _replace(self, table: str, subject: str, tags: list[str], part: str = "") -> list[str]:
        """Returns what the record held."""
        known, keys = (
            self._library.catalogue.table(table),
            [f"{subject}\t{each}{part}" for each in self._origins],
        )
        self._changes.tables[table] |= dict.fromkeys(keys) | {keys[0]: tags or None}
        return [tag for key in keys for tag in known.get(key, ())]

    def _picture(self, subject: str) -> str:
        return self._library.files.stands_for.get(item_of(subject), subject)


def _set_folder_tags(library: Library, paths: Sequence[str]) -> None:
    files, tags = library.files, defaultdict[str, list[str]](list)
    for folder in paths:
        for path in files.under([folder]):
            if item := files.media[path].item:
                tags[item] += (sources.relative_to(path, folder) or "").split("/")[:-1]
    changes, known = TagChanges(library, files), library.catalogue.table("tags")
    for item, names in tags.items():
        if names:
            key = f"{item}\t{FOLDERS}"
            changes.tables["tags"][key] = unique_tags(filter(within_limits, names)) or None
            for tag in apart_from(names, known.get(key, ())):
                changes.give_again(files.stands_for.get(item, item), tag)
    changes.write()
