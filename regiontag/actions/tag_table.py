"""Takes tags from a table.

Each table has its own rows in the catalogue: a corrected one replaces its earlier tags, and no other's. Only
what a row says anew overrules a later removal or decision, so a table may be given again and again.
"""

import logging
import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from regiontag.catalogue.catalogue import Catalogue
from regiontag.catalogue.changes import Changes
from regiontag.catalogue.rows import File, Given
from regiontag.catalogue.tags import Tagging
from regiontag.records import Added, Failure
from regiontag.tagfiles.namesakes import folded
from regiontag_core.ids import SubjectId, digest, digest_bytes, item_of, shot_id
from regiontag_core.store.working_copy import EACH
from regiontag_core.tag_names import among, apart_from, unique_tags

if TYPE_CHECKING:
    from regiontag.tagfiles.tables import TagRow

log = logging.getLogger("regiontag")

_Rows = dict[SubjectId, list[Given]]


class TagTable:
    def __init__(self, path: str) -> None:
        from regiontag.tagfiles.tables import read_tag_table

        self.path, self._folder = path, os.path.dirname(path) + os.sep
        self.rows: list[TagRow] = read_tag_table(Path(path))

    def name_of(self, row: "TagRow") -> str:
        """It stays the same when the table moves with its photos."""
        return digest_bytes(os.fsencode(f"{row.path.removeprefix(self._folder)}@{row.start}"))[:12]


def is_input_table(catalogue: Catalogue, path: str) -> bool:
    return bool(catalogue.db.select(Given, f"origin IN {EACH}", _origins(catalogue, path)))


def import_table(catalogue: Catalogue, table: TagTable, added: Added) -> None:
    origins, matched = _origins(catalogue, table.path), list(_matched(catalogue, table, added))
    before, stated = (defaultdict[SubjectId, list[Given]](list) for _ in range(2))
    for given in catalogue.db.select(Given, f"origin IN {EACH}", origins):
        before[given.subject].append(given)
    # The subjects whose rows have a `rejected` cell.
    reviewed = set()
    for row, file in matched:
        said = _said(origins[0], table, row, file)
        stated[said.subject].append(said)
        reviewed.update([said.subject] * (row.rejected is not None))
    # A row whose file has moved is still in the table. One without a name may be any that found no file.
    names = set(map(table.name_of, table.rows)) if before.keys() - stated.keys() else set()
    is_whole = len(matched) == len(table.rows)
    deleted = [
        subject
        for subject, earlier in before.items()
        if subject not in stated
        and all(names.isdisjoint(each.named) if each.named else is_whole for each in earlier)
    ]
    changed = deleted + [each for each in stated if each in reviewed or stated[each] != before.get(each)]
    unlisted = _replace_rows(catalogue, origins[0], changed, before, stated, reviewed)
    tagged = {
        item_of(subject) for subject, rows in stated.items() if any(row.tags or row.repeats for row in rows)
    }
    added.tagged_from_table = len(tagged)
    if lost := catalogue.files.items(
        {item_of(each) for each in deleted if any(row.tags for row in before[each])} - tagged
    ):
        log.info(
            "Pictures that lose their tags from %s, which no longer has their rows: %s",
            table.path,
            f"{len(lost):,}",
        )
    if unlisted:
        log.warning(
            "Rejections that the `rejected` column of %s does not have: %s. They stay, since they may be "
            "newer than the table; `regiontag reject PHOTO --tag TAG --undo` takes one back.",
            table.path,
            f"{unlisted:,}",
        )


def _origins(catalogue: Catalogue, path: str) -> list[str]:
    """What a table's rows are filed under, and once were. One in a root stays itself when that moves."""
    return [digest(name)[:12] for name in dict.fromkeys([catalogue.roots().locate(path) or path, path])]


def _matched(catalogue: Catalogue, table: TagTable, added: Added) -> Iterator[tuple["TagRow", File]]:
    """Each row that names a picture, with its file."""
    files = {file.path: file for file in catalogue.files.under([row.path for row in table.rows])}
    spellings = defaultdict(list)
    for file in catalogue.files.under() if any(row.path not in files for row in table.rows) else ():
        spellings[folded(file.path)].append(file)
    for row in table.rows:
        # A table typed on Windows or macOS may spell a name in another case or Unicode form.
        matches = [files[row.path]] if row.path in files else spellings.get(folded(row.path), [])
        if len(matches) != 1:
            problem = "several files that differ only in case" if matches else "no picture or video"
            added.failures.append(Failure(row.path, f"line {row.line} of {table.path} names {problem}"))
        elif matches[0].item:
            yield row, matches[0]


def _said(origin: str, table: TagTable, row: "TagRow", file: File) -> Given:
    subject = shot_id(file.item, row.start) if row.start is not None and file.kind == "video" else file.item
    tags, repeats = apart_from(row.tags, row.rejected) if row.rejected else row.tags, list[str]()
    if own := file.own_tags:
        tags, repeats = apart_from(tags, own), among(tags, own)
    return Given(subject, origin, tags or (), repeats or (), row.rejected or (), [table.name_of(row)])


def _replace_rows(
    catalogue: Catalogue,
    origin: str,
    subjects: list[SubjectId],
    before: _Rows,
    stated: _Rows,
    reviewed: set[SubjectId],
) -> int:
    """Returns how many rejections stay though the table does not have them."""
    leads, items, unlisted = catalogue.files.leads(), set(map(item_of, subjects)), 0
    items.update(leads[item] for item in items & leads.keys())
    changes, taggings = Changes(catalogue, items), catalogue.tags().of(items)
    for subject in subjects:
        picture = leads.get(item_of(subject), subject)
        old, new = (_joined(subject, origin, each.get(subject, [])) for each in (before, stated))
        if subject in reviewed:
            unlisted += _follow_rejections(changes, picture, taggings[picture], old, new)
        else:
            new = new._replace(rejected=old.rejected)
        # A table that is new here may well be older than a rejection.
        _follow_tags(changes, picture, taggings[picture] if before else Tagging(), old, new)
        for each in before.get(subject, ()):
            changes.delete(each)
        if new.tags or new.repeats or new.rejected:
            changes.put(new)
    changes.write()
    return unlisted


def _joined(subject: SubjectId, origin: str, rows: list[Given]) -> Given:
    if len(rows) == 1:
        return Given(subject, origin, *rows[0][2:])
    columns = zip(*(row[2:] for row in rows), strict=True)
    return Given(
        subject, origin, *(unique_tags(tag for cell in column for tag in cell) or () for column in columns)
    )


def _follow_tags(changes: Changes, picture: SubjectId, tagging: Tagging, old: Given, new: Given) -> None:
    before, now = [*old.tags, *old.repeats], [*new.tags, *new.repeats]
    for tag in apart_from(before, now):
        changes.take_back(item_of(picture), tag)
    for tag in apart_from(now, before):
        changes.give_again(item_of(picture), tag)
    for tag in among(tagging.rejected, apart_from(now, before)):
        changes.decide(picture, tag, None)


def _follow_rejections(changes: Changes, picture: SubjectId, tagging: Tagging, old: Given, new: Given) -> int:
    """Returns how many of the picture's rejections stay though the table does not have them."""
    for tag in apart_from(new.rejected, [*old.rejected, *tagging.rejected]):
        changes.decide(picture, tag, False)
    for tag in among(apart_from(tagging.rejected, new.rejected), old.rejected):
        changes.decide(picture, tag, None)
    return len(apart_from(tagging.rejected, [*new.rejected, *old.rejected]))
