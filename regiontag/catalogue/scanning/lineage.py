"""Records what a scan read, so that tags and decisions follow a picture that was moved or edited."""

import logging
import os
import re
from collections.abc import Container, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace

from regiontag.catalogue.catalogue import Catalogue
from regiontag.catalogue.changes import Changes
from regiontag.catalogue.rows import OTHER, Exported, File, Replaced
from regiontag.catalogue.scanning.reading import UNREAD, Found
from regiontag.records import Added, Failure
from regiontag.tagfiles.history import History
from regiontag.tagfiles.holdings import SIDECARS, Holdings
from regiontag_core import sources
from regiontag_core.ids import ItemId
from regiontag_core.tag_names import among, apart_from, unique_tags, within_limits

log = logging.getLogger("regiontag")


def with_folder_tags(changes: Changes, file: File, names: Sequence[str]) -> File:
    """The file with these names as its folder tags, as far as it lies in such folders."""
    if not names and not file.folders:
        return file
    folders = unique_tags(among(filter(within_limits, re.split(r"[/\\]", file.path)[:-1]), names))
    for tag in apart_from(folders, file.folders):
        changes.give_again(file.lead, tag)
    for tag in apart_from(file.folders, folders):
        changes.take_back(file.lead, tag)
    return file._replace(folders=folders or ())


class Lineage:
    def __init__(
        self,
        catalogue: Catalogue,
        before: Mapping[str, File],
        found: Container[str],
        added: Added,
        readers: Executor,
    ) -> None:
        """`before` has the files that are read again, and `found` every path that the scan saw."""
        self._catalogue, self._before, self._found, self._added, self._readers = (
            catalogue,
            before,
            found,
            added,
            readers,
        )
        self._files, self._roots = catalogue.files, catalogue.roots()
        self._known = {file.lead for file in before.values()}
        self._arrived: set[ItemId] = set()
        #: The companions, with their leads, of pictures of which a file has moved.
        self._pairs: dict[ItemId, ItemId] = {}
        # A root that is there but empty is an unplugged drive, whose files have not moved.
        self._unplugged = {
            name
            for name, place in self._roots.places.items()
            if os.path.isdir(place) and not sources.is_reachable(place)
        }

    def record(self, read: Sequence[Found]) -> None:
        items, edits = [found.file.item for found in read], self._edits(read)
        changes, moved = Changes(self._catalogue, items), []
        unseen = {
            item: [file for file in files if file.path not in self._found]
            for item, files in self._files.with_items(items).items()
        }
        for found in read:
            file, before = found.file, self._before.get(found.file.path)
            if file.error:
                self._added.failures.append(Failure(file.path, file.error))
                # Perhaps it is half copied. What is known of it stays, and still votes.
                file = before._replace(error=file.error) if before and before.item else file
            elif file.kind != OTHER:
                origin = self._origin(file, before, file.path in edits, unseen.get(file.item, []))
                moved += [origin] if origin and origin.path != file.path else []
                file = self._follow(changes, found, before, origin)
            root, relative = (
                (before.root, before.relative) if before else self._roots.locate(file.path) or ("", "")
            )
            changes.rows.append(file._replace(root=root, relative=relative))
        for old, new in edits.values():
            changes.hand_on(old, new)
        self._pairs |= self._files.leads(file.lead for file in moved)
        changes.gone += moved
        changes.write()

    def keep_with_parted_companions(self) -> None:
        """A RAW file and its JPEG, of which one has moved away, both keep what was decided about the pair."""
        changes = Changes(self._catalogue)
        for pair in self._pairs.items():
            companion, lead = map(self._files.latest_version, pair)
            if self._files.leads([lead]).get(companion) != lead:
                changes.part(lead, companion)
        changes.write()

    def _origin(self, file: File, before: File | None, is_edit: bool, unseen: list[File]) -> File | None:
        """As the collection knew this very file, if it did. Counts the file."""
        if before and before.kind != OTHER:
            # A file is also read only to record its fields.
            is_unchanged = before.state == file.state
            self._added.unchanged += is_unchanged
            self._added.changed += not is_unchanged
            return before if is_edit or before.item == file.item else None
        for other in unseen:
            if other.root not in self._unplugged and not sources.file_status(other.path):
                unseen.remove(other)
                self._added.moved += 1
                return other
        self._added.new += 1
        return None

    def _follow(self, changes: Changes, found: Found, before: File | None, origin: File | None) -> File:
        """The file with its keywords and folder tags."""
        file = found.file
        if origin and origin.history.to_json() and not origin.unplaced:
            history = origin.history
        else:
            # Exported keywords travel with copies, and stay in a sidecar when its photo is replaced.
            marked = (
                row.tag for item in {file.item, (origin or file).item} for row in changes.of(Exported, item)
            )
            history = _assumed_history(origin, found, [*(before.history.exported if before else ()), *marked])
        history, change = history.following(found.reading, moved=bool(origin and origin.path != file.path))
        file = file._replace(history=replace(history, owns_shared=found.owns_shared), unplaced=False)
        if origin is None:
            changes.rows += [Replaced(before.item)] if before and before.item else []
            return file
        changes.follow_manager(origin.lead, change)
        file = file._replace(lead=origin.lead, folders=origin.folders)
        return file if origin.path == file.path else with_folder_tags(changes, file, origin.folders)

    def _edits(self, read: Sequence[Found]) -> dict[str, tuple[ItemId, ItemId]]:
        """The paths whose picture was edited, each with its item before and after.

        The others hold another picture under the old name, after a renumbering or on a reused camera card.
        """
        replaced = [
            (before, found)
            for found in read
            if (before := self._before.get(found.file.path, File())).item != found.file.item
        ]
        arrived = {found.file.item for _, found in replaced}
        self._known.update(self._files.items(arrived - self._arrived))
        self._arrived |= arrived
        doubtful = [
            (before, found)
            for before, found in replaced
            if before.item
            and found.file.item
            and found.file.item not in self._known
            and before.item not in self._arrived
        ]

        def is_edit(before: File, found: Found) -> bool:
            from regiontag.catalogue.scanning.retouching import shows_the_same

            if found.reading.instance in {
                plan.instance for plan in before.history.plans if plan.instance and not plan.reverts
            }:
                return True
            if not (same := shows_the_same(self._catalogue, before, found.file)):
                log.info("%s is now another picture, so it does not get the old one's tags", before.path)
            return same

        verdicts = zip(doubtful, self._readers.map(lambda pair: is_edit(*pair), doubtful), strict=True)
        return {
            before.path: (before.item, found.file.item) for (before, found), verdict in verdicts if verdict
        }


def _assumed_history(before: File | None, found: Found, expected: list[str]) -> History:
    """For a file whose fields were never recorded: its keywords are taken to have been where they are now."""
    if before is None or not (keywords := before.history.keywords):
        return History(expected=expected)
    reading, now = found.reading, Holdings(found.reading.entries)
    gone = [] if found.file.sidecars == UNREAD else [tag for tag in keywords if not now.whole(tag)]
    # The user removed those, unless they may have been in a sidecar that is no longer the file's.
    still_there = sum(1 for place in SIDECARS if reading.present & place.fields)
    were_in = ~reading.present if before.sidecars.count(",") > still_there else reading.present
    return History(
        reading.entries | dict.fromkeys(gone, were_in),
        own=apart_from(keywords, expected),
        exported=among(keywords, expected),
        expected=expected,
        listing=reading.listing,
    )
