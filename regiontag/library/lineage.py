"""Records what a scan read, so that tags and decisions follow a picture that was moved or edited."""

import logging
import os
from collections import defaultdict
from collections.abc import Container, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import cached_property

from regiontag.library.files import OTHER, File
from regiontag.library.library import Library
from regiontag.library.reading import UNREAD, Found
from regiontag.library.roots import Roots
from regiontag.library.tag_changes import TagChanges
from regiontag.records import Added, Failure
from regiontag.tagfiles.history import Change, History
from regiontag.tagfiles.holdings import SIDECARS, Holdings
from regiontag.tagfiles.names import among, apart_from
from regiontag_core import sources

log = logging.getLogger("regiontag")


class Lineage:
    def __init__(
        self, library: Library, roots: Roots, found: Container[str], added: Added, readers: Executor
    ) -> None:
        """`found` are all the paths that the scan saw, and `added` is counted in."""
        self._library, self._roots, self._added, self._readers = library, roots, added, readers
        self._files, self._histories = library.files, library.catalogue.table("keywords")
        self._arrived: set[str] = set()
        # A root that is there but empty is an unplugged drive, whose files have not moved.
        self._unplugged = {
            name
            for name, place in roots.places.items()
            if os.path.isdir(place) and not sources.is_reachable(place)
        }
        self._unseen: dict[str, list[str]] = defaultdict(list)
        for path, file in self._files.media.items():
            if path not in found:
                self._unseen[file.item].append(path)

    def history(self, path: str) -> History:
        """As before the scan."""
        return History.from_json(self._histories.get(self._files.keys.get(path, ""), {}))

    def record(self, read: Sequence[Found]) -> None:
        changes = TagChanges(self._library, self._files)
        edits = self._edits(read)
        for found in read:
            path, file, before = found.path, found.file, self._files.record(found.path)
            key = self._files.keys.get(path) or "/".join(self._roots.locate(path) or ())
            if file.error:
                self._added.failures.append(Failure(path, file.error))
                # Perhaps it is half copied. What is known of it stays, and still votes.
                file = before._replace(error=file.error) if before and before.item else file
            elif file.kind != OTHER:
                origin = self._origin(found, before, path in edits)
                if origin and origin != path:
                    changes.forget_file(self._files.keys[origin])
                history, change = self._follow(found, origin)
                if origin:
                    changes.follow_manager(self._files.item(origin), change)
                elif before and before.item:
                    changes.tables["replaced"][before.item] = True
                if (stored := history.to_json()) or origin in self._with_history:
                    changes.tables["keywords"][key] = stored
                elif key in self._histories:
                    changes.tables["keywords"][key] = None
                file = file._replace(keywords=history.keywords)
            changes.tables["files"][key] = file
        for old, new in edits.values():
            changes.hand_on(old, new)
        changes.write()

    def keep_with_parted_companions(self) -> None:
        """A RAW file and its JPEG, of which one has moved away, both keep what was decided about the pair."""
        if not (self._added.moved and self._files.companions):
            return
        files = self._library.files
        changes = TagChanges(self._library, files)
        for before in self._files.stands_for.items():
            companion, picture = map(self._library.latest_version, before)
            if files.stands_for.get(companion) != picture:
                changes.part(picture, companion)
        changes.write()

    def _origin(self, found: Found, before: File | None, is_edit: bool) -> str | None:
        """The path at which the collection knew this very file, if it did. Counts the file."""
        if before and before.kind != OTHER:
            # A file is also read only to record its fields.
            is_unchanged = before.state == found.file.state
            self._added.unchanged += is_unchanged
            self._added.changed += not is_unchanged
            return found.path if is_edit or before.item == found.file.item else None
        for path in self._unseen.get(found.file.item, ()):
            root = self._files.keys[path].partition("/")[0]
            if root not in self._unplugged and not sources.file_status(path):
                self._unseen[found.file.item].remove(path)
                self._added.moved += 1
                return path
        self._added.new += 1
        return None

    def _follow(self, found: Found, origin: str | None) -> tuple[History, Change]:
        if origin and origin in self._with_history:
            history = self.history(origin)
        else:
            # Exported keywords travel with copies, and stay in a sidecar when its photo is replaced.
            left = self.history(found.path).exported
            items = {found.file.item, *([self._files.media[origin].item] if origin else ())}
            expected = [*left, *(tag for item in items for tag in self._exported.get(item, ()))]
            history = _assumed_history(self._files.media[origin] if origin else None, found, expected)
        history, change = history.following(found.reading, moved=origin not in (None, found.path))
        return replace(history, owns_shared=found.owns_shared), change

    def _edits(self, read: Sequence[Found]) -> dict[str, tuple[str, str]]:
        """The paths whose picture was edited, each with its item before and after.

        The others hold another picture under the old name, after a renumbering or on a reused camera card.
        """
        replaced = {
            found.path: (before, found)
            for found in read
            if (before := self._files.record(found.path)) is None or before.item != found.file.item
        }
        self._arrived.update(found.file.item for _, found in replaced.values())
        doubtful = [
            (before, found)
            for before, found in replaced.values()
            if before and before.item and found.file.item
            if found.file.item not in self._files.paths_of and before.item not in self._arrived
        ]

        def is_edit(before: File, found: Found) -> bool:
            from regiontag.library.edits import shows_the_same

            history = self.history(found.path)
            planned = {plan.instance for plan in history.plans if plan.instance and not plan.reverts}
            if found.reading.instance in planned:
                return True
            if not (same := shows_the_same(self._library, before, found.path, found.file)):
                log.info("%s is now another picture, so it does not get the old one's tags", found.path)
            return same

        verdicts = self._readers.map(lambda pair: is_edit(*pair), doubtful)
        return {
            found.path: (before.item, found.file.item)
            for (before, found), verdict in zip(doubtful, verdicts, strict=True)
            if verdict
        }

    @cached_property
    def _with_history(self) -> set[str | None]:
        return {path for path, key in self._files.keys.items() if key in self._histories}

    @cached_property
    def _exported(self) -> dict[str, list[str]]:
        """The tags that exports have written into any file of each item."""
        tags = defaultdict(list)
        for key, tag in self._library.catalogue.table("exported").items():
            tags[key.partition("\t")[0]].append(tag)
        return tags


def _assumed_history(before: File | None, found: Found, expected: list[str]) -> History:
    """For a file whose fields were never recorded: its keywords are taken to have been where they are now."""
    if before is None or not before.keywords:
        return History(expected=expected)
    reading, now = found.reading, Holdings(found.reading.entries)
    gone = [] if found.file.sidecars == UNREAD else [tag for tag in before.keywords if not now.whole(tag)]
    # The user removed those, unless they may have been in a sidecar that is no longer the file's.
    still_there = sum(1 for place in SIDECARS if reading.present & place.fields)
    were_in = ~reading.present if before.sidecars.count(",") > still_there else reading.present
    return History(
        reading.entries | dict.fromkeys(gone, were_in),
        own=apart_from(before.keywords, expected),
        exported=among(before.keywords, expected),
        expected=expected,
        listing=reading.listing,
    )
