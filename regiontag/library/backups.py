"""Decisions as JSON Lines, to be restored into this collection or another."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from regiontag.library.decisions import all_decisions
from regiontag.library.library import Library
from regiontag.library.tag_changes import TagChanges
from regiontag.tagfiles.names import checked_tag
from regiontag_core.errors import RegiontagError
from regiontag_core.store.inputs import item_of

_SUBJECT = re.compile(r"[0-9a-f]{32}(@\d+)?")


def backup_lines(library: Library) -> Iterator[str]:
    """A pair's decisions are named by its photo, and its RAW file `also` finds them."""
    files, awaited = library.files, library.catalogue.table("awaited")
    for decision in all_decisions(library):
        item = item_of(decision.id)
        if path := library.path(item):
            also = [files.media[each].item for each in files.companions_of.get(item, ())]
            clues = {"path": path, "dates": sorted(files.media[path].taken), "also": also}
        else:
            clues = awaited.get(item, {})
        entry = {"id": decision.id, "path": None, "tag": decision.tag, "accepted": decision.accepted}
        yield json.dumps(entry | {name: clue for name, clue in clues.items() if clue}) + "\n"


def restore(library: Library, lines: Iterable[str]) -> tuple[int, int]:
    """Returns how many decisions were restored, and how many of those wait for a picture not added yet."""
    changes, restored, waiting = TagChanges(library, library.files), set(), 0
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            entry = json.loads(line)
            subject, tag, accepted = entry["id"], checked_tag(entry["tag"]), entry["accepted"]
            if not (isinstance(accepted, bool) and _SUBJECT.fullmatch(subject)):
                raise ValueError
            item = _picture_of(library, entry)
        except (ValueError, KeyError, TypeError, AttributeError, RegiontagError):
            raise RegiontagError(
                f"line {number} is not from a backup of decisions; nothing was restored"
            ) from None
        if item:
            subject = item + subject[32:]
        else:
            waiting += 1
            changes.tables["awaited"][item_of(subject)] = {
                name: entry.get(name) for name in ("path", "dates", "also")
            }
        changes.decide(subject, tag, accepted)
        restored.add((subject, tag))
    changes.write()
    return len(restored), waiting


def _picture_of(library: Library, entry: dict[str, Any]) -> str | None:
    """By content, also if it was edited since. Else by path, unless that file was taken at another time."""
    files = library.files
    items = [library.latest_version(item) for item in (item_of(entry["id"]), *(entry.get("also") or ()))]
    if found := next(filter(files.has, items), None):
        return files.picture_of(found)
    file = files.media.get(entry.get("path") or "")
    if file is None or (file.taken and entry.get("dates") and file.taken.isdisjoint(entry["dates"])):
        return None
    # The collection may have seen for itself that the file at this path is another picture.
    return None if items[0] in library.catalogue.table("replaced") else files.item(entry["path"])
