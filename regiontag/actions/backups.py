"""Decisions as JSON Lines, to be restored into this collection or another."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from regiontag.actions.decide import all_decisions
from regiontag.catalogue.catalogue import Catalogue
from regiontag.catalogue.changes import Changes
from regiontag.catalogue.rows import Awaited, Replaced
from regiontag_core.encoding import from_json
from regiontag_core.errors import RegiontagError
from regiontag_core.ids import ItemId, SubjectId, in_item, item_of
from regiontag_core.tag_names import checked_tag

_SUBJECT = re.compile(r"[0-9a-f]{32}(@\d+)?")


@dataclass(frozen=True)
class _Line:
    id: SubjectId
    tag: str
    accepted: bool
    path: str | None = None
    dates: Sequence[str] | None = None
    also: Sequence[ItemId] | None = None


def backup_lines(catalogue: Catalogue) -> Iterator[str]:
    """A pair's decisions are named by its photo, and its RAW file `also` finds them."""
    decisions, clues = all_decisions(catalogue), {row.item: row for row in catalogue.db.select(Awaited)}
    items = {item_of(decision.id) for decision in decisions}
    files = catalogue.files.led_by(items)
    for item, file in catalogue.files.one_each(items).items():
        clues[item] = Awaited(
            item, file.path, sorted(file.taken), [each.item for each in files[item] if each.is_companion]
        )
    for decision in decisions:
        _, path, dates, also = clues.get(item_of(decision.id)) or Awaited(item_of(decision.id))
        line = {"id": decision.id, "path": path or None, "tag": decision.tag, "accepted": decision.accepted}
        yield (
            json.dumps(line | {name: clue for name, clue in (("dates", dates), ("also", also)) if clue})
            + "\n"
        )


def restore(catalogue: Catalogue, lines: Iterable[str]) -> tuple[int, int]:
    """Returns how many decisions were restored, and how many of those wait for a picture not added yet."""
    read = [_read(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    there = catalogue.files.items(item_of(line.id) for line in read)
    changes, restored, waiting, found = Changes(catalogue, there), set(), 0, {item: item for item in there}
    for line in read:
        if item := found.get(item_of(line.id)) or _picture_of(catalogue, line):
            subject = in_item(line.id, item)
        else:
            subject, waiting = line.id, waiting + 1
            changes.rows.append(Awaited(item_of(subject), line.path or "", line.dates or (), line.also or ()))
        changes.decide(subject, checked_tag(line.tag), line.accepted)
        restored.add((subject, checked_tag(line.tag)))
    changes.write()
    return len(restored), waiting


def _read(number: int, text: str) -> _Line:
    try:
        if _SUBJECT.fullmatch((line := from_json(text, _Line)).id) and checked_tag(line.tag):
            return line
    except (ValueError, RegiontagError):
        pass
    raise RegiontagError(f"line {number} is not from a backup of decisions; nothing was restored")


def _picture_of(catalogue: Catalogue, line: _Line) -> ItemId | None:
    """By content, also if it was edited since. Else by path, unless that file was taken at another time."""
    files = catalogue.files
    items = [files.latest_version(item) for item in (item_of(line.id), *(line.also or ()))]
    if lead := next(filter(None, map(files.lead_of, items)), None):
        return lead
    file = files.get(line.path or "")
    if file is None or (file.taken and line.dates and file.taken.isdisjoint(line.dates)):
        return None
    # The collection may have seen for itself that the file at this path is another picture.
    return None if catalogue.db.select(Replaced, "item = ?", items[0]) else file.lead
