"""An open collection: its store, and this machine's working copy of what the store says."""

import functools
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from regiontag.catalogue import files, proposals, tags
from regiontag.catalogue.database import Database, logged
from regiontag.catalogue.roots import Roots, this_machine
from regiontag.catalogue.rows import File, Sample, Setting
from regiontag_core import layout
from regiontag_core.errors import MissingObject
from regiontag_core.ids import ItemId, PictureId, Stamp, SubjectId, digest, item_of, new_stamp
from regiontag_core.inputs import Shot
from regiontag_core.methods import METHODS, Preset, find_method
from regiontag_core.store import log
from regiontag_core.store.base import Store, name_of
from regiontag_core.store.pack_table import PackTable
from regiontag_core.store.working_copy import EACH

_SCHEMA = "CREATE TABLE segments (key TEXT PRIMARY KEY, size INTEGER, replacement TEXT);"
_ITEMS_AT_ONCE = 5000
_METHOD = "method"


class Subject(NamedTuple):
    """A photo, a video or a shot, as it is shown."""

    path: str
    id: SubjectId
    picture: PictureId
    start: float | None = None
    end: float | None = None


class Catalogue:
    """It may be used from several threads. Nothing is locked while the store is read or written."""

    def __init__(self, store: Store) -> None:
        self.store, self._machine = store, this_machine()
        schema = _SCHEMA + files.SCHEMA + tags.SCHEMA + proposals.SCHEMA
        self.db = Database(store.location, f"catalogue{digest(self._machine)[:8]}", schema, self._catch_up)
        self.files = files.Files(self.db)
        self.proposals = proposals.Proposals(store, self.db)

    @functools.cached_property
    def packs(self) -> PackTable:
        return PackTable(self.store)

    def tags(self) -> tags.Tags:
        return tags.Tags(self.db)

    def roots(self) -> Roots:
        return Roots(self.db, self._machine)

    def sample(self) -> Sample | None:
        return next(iter(self.db.select(Sample)), None)

    def snapshot_id(self) -> str | None:
        return sample.id if (sample := self.sample()) else None

    def setting(self, name: str) -> str | None:
        return next((row.value for row in self.db.select(Setting, "name = ?", name)), None)

    def change(self, setting: Setting) -> None:
        if self.setting(setting.name) != setting.value:
            self.write([setting])

    def usual_method(self) -> Preset:
        """`auto` or `fast`, whichever last added or annotated. Work that has no choice of method uses it."""
        usual = find_method(self.setting(_METHOD))
        return usual if usual.calibrated else METHODS["auto"]

    def note_method(self, used: Preset) -> None:
        if used.calibrated:
            self.change(Setting(_METHOD, used.name))

    def refresh(self) -> None:
        """Folds in the segments that it has not seen."""
        known = {
            key: (size, replacement) for key, size, replacement in self.db.rows("SELECT * FROM segments")
        }
        listed = {each.key: each.size for each in self.store.objects(log.CATALOGUE)}
        try:
            new = log.read_segments(self.store, listed.keys() - known.keys())
            replaced = {key for segment in new.values() for key in segment.replaces}
            # A backup was restored, or a segment was damaged or deleted by hand.
            if afresh := any(
                listed.get(key) != size and not by and key not in replaced
                for key, (size, by) in known.items()
            ):
                new = log.read_segments(self.store, listed)
        except MissingObject:  # It was replaced since the listing.
            return self.refresh()
        if afresh or new or known.keys() - listed.keys():
            self.db.update(
                functools.partial(self._fold, new, listed, list(known.keys() - listed.keys()), afresh)
            )
        if afresh:
            self.packs.refresh()

    def write(self, rows: Iterable[tuple[object, ...]] = (), gone: Iterable[tuple[object, ...]] = ()) -> None:
        """Records all the changes, or none. Of the rows that are `gone`, only the keys count."""
        if changes := logged(rows, gone):
            log.append(self.store, log.Write(new_stamp(self.latest_stamp()), changes))
            self.refresh()
            if keys := log.worth_joining(self._live_segments()):
                self.compact(log.GRACE_SECONDS, keys)

    def compact(self, grace: float, keys: list[str] | None = None) -> None:
        """Joins the segments, by default all, and deletes those that were replaced over `grace` ago."""
        if len(keys := keys or list(self._live_segments())) > 1:
            log.join(self.store, keys)
            self.refresh()
        log.delete_replaced(
            self.store,
            dict(self.db.rows("SELECT key, replacement FROM segments WHERE replacement NOT NULL")),
            grace,
        )

    def latest_stamp(self) -> Stamp:
        return Stamp(name_of(self.db.column("SELECT max(key) FROM segments")[0] or ""))

    def shots(self, videos: Iterable[ItemId]) -> Mapping[str, list[Shot]]:
        """Of those that have been split."""
        if not (wanted := set(videos)):
            return {}
        if len(found := self.packs.notes(layout.SHOTS, wanted)) == len(wanted):
            return found
        self.packs.refresh()
        return self.packs.notes(layout.SHOTS, wanted)

    def subjects(self, among: Iterable[File]) -> Iterator[tuple[File, list[Subject]]]:
        """Each file, by path, with its shots, or else with the whole of it."""
        ordered = sorted(among, key=lambda file: file.path)
        shots = self.shots(
            file.item for file in ordered if file.kind == "video" and file.item and not file.is_companion
        )
        for file in ordered:
            own = [
                Subject(file.path, shot.id, shot.keyframes[0], shot.start, shot.end)
                for shot in shots.get(file.lead, ())
            ]
            yield file, own or [Subject(file.path, file.lead, PictureId(file.lead))]

    def find(self, ids: Iterable[SubjectId]) -> dict[SubjectId, Subject]:
        """Those that are in the collection, and the other shots of their videos, each by one path."""
        found: dict[SubjectId, Subject] = {}
        for file, subjects in self.subjects(self.files.one_each(set(map(item_of, ids))).values()):
            found[file.item] = Subject(file.path, file.item, subjects[0].picture)
            found |= {subject.id: subject for subject in subjects}
        return found

    def _live_segments(self) -> dict[str, int]:
        return dict(self.db.rows("SELECT key, size FROM segments WHERE replacement IS NULL"))

    def _catch_up(self) -> None:
        self.refresh()
        self.proposals.refresh()

    def _fold(
        self, segments: dict[str, log.Segment], sizes: dict[str, int], gone: list[str], afresh: bool
    ) -> None:
        db = self.db
        db.rows(f"DELETE FROM segments WHERE ? OR key IN {EACH}", afresh, gone)
        if afresh:
            db.clear()
        latest = self.latest_stamp()
        for write in sorted(
            (write for each in segments.values() for write in each.writes), key=lambda write: write.stamp
        ):
            db.fold(write, is_latest=write.stamp > latest)
        db.for_each(
            "INSERT OR IGNORE INTO segments VALUES (?, ?, NULL)",
            ((key, sizes[key]) for key in segments if key in sizes),
        )
        db.for_each(
            "UPDATE segments SET replacement = ? WHERE key = ?",
            ((by, key) for by in segments for key in segments[by].replaces),
        )
        self.files.derive(self.roots())
        stale = tags.take_stale_items(db)
        for start in range(0, len(stale), _ITEMS_AT_ONCE):
            tags.derive_facts(db, stale[start : start + _ITEMS_AT_ONCE])
            self.proposals.derive(stale[start : start + _ITEMS_AT_ONCE])
