"""An open collection: its store, its catalogue, and views that are rebuilt only when their tables change."""

import os
import threading
from collections.abc import Callable, Hashable, Set
from typing import Any, TypeVar

from regiontag.library.files import Files
from regiontag.library.roots import Roots
from regiontag.library.tags import ITEM_TABLES, Tags, settled_keys
from regiontag.tagfiles.history import History
from regiontag_core.store.base import Store
from regiontag_core.store.catalogue import Catalogue, Changes
from regiontag_core.store.inputs import StoredShot, item_of, read_shots
from regiontag_core.store.opening import in_bucket

View = TypeVar("View")

FILE_TABLES = ("files", "roots", "mounts", "live")
TAG_TABLES = (*FILE_TABLES, *ITEM_TABLES, "keywords", "ignore")


class Library:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.catalogue = Catalogue(store)
        self._lock = threading.RLock()
        self._views: dict[Hashable, tuple[Hashable, Any]] = {}
        self._shots: dict[str, list[StoredShot]] = {}

    def refresh(self) -> None:
        with self._lock:
            self.catalogue.refresh()

    def write(self, changes: Changes) -> None:
        with self._lock:
            self.catalogue.write(changes)

    def compact(self, grace: float) -> None:
        with self._lock:
            self.catalogue.compact(grace)

    def view(
        self, name: Hashable, tables: tuple[str, ...], build: Callable[[], View], given: Hashable = ()
    ) -> View:
        """`build()`, kept until one of the tables or `given` changes."""
        with self._lock:
            version = (self.catalogue.version(*tables), given)
            if name not in self._views or self._views[name][0] != version:
                self._views[name] = (version, build())
            return self._views[name][1]

    def forget_views(self) -> None:
        with self._lock:
            self._views.clear()
            self._shots.clear()

    @property
    def files(self) -> Files:
        def build() -> Files:
            live = {pair for pair, is_live in self.catalogue.table("live").items() if is_live}
            return Files(self.catalogue.table("files"), Roots(self.catalogue).places, live)

        return self.view("files", FILE_TABLES, build)

    @property
    def tags(self) -> Tags:
        return self.view("tags", TAG_TABLES, lambda: Tags(self.catalogue, self.files))

    @property
    def settled(self) -> Set[str]:
        """The record keys of the tags that are not to be proposed: decided here, or removed in a manager."""
        tables = (*FILE_TABLES, "decisions", "dropped")
        return self.view("settled", tables, lambda: settled_keys(self.catalogue, self.files))

    def history(self, path: str) -> History:
        return History.from_json(self.catalogue.table("keywords").get(self.files.keys.get(path, ""), {}))

    def versions(self, item: str) -> list[str]:
        """The item, and those that it was edited from, the latest first."""
        edited, versions = self.catalogue.table("edited"), [item]
        while (earlier := edited.get(versions[-1])) and earlier not in versions:
            versions.append(earlier)
        return versions

    @property
    def successors(self) -> dict[str, str]:
        """The item that each edited one became."""
        edited = self.catalogue.table("edited")
        return self.view("successors", ("edited",), lambda: {old: new for new, old in edited.items()})

    def latest_version(self, item: str) -> str:
        """The item if a file has it, and else what it was edited into."""
        files, successors, versions = self.files, self.successors, [item]
        while not files.has(versions[-1]) and successors.get(versions[-1], item) not in versions:
            versions.append(successors[versions[-1]])
        return versions[-1]

    def path(self, item: str) -> str | None:
        """One path of the item: of its copies, the first that is there."""
        paths = self.files.paths_of.get(item, [])
        present = (path for path in paths if len(paths) == 1 or in_bucket(path) or os.path.exists(path))
        return next(present, paths[0] if paths else None)

    def shots(self, item: str) -> list[StoredShot]:
        """Empty until the video has been split."""
        if item not in self._shots and (shots := read_shots(self.store, item)):
            self._shots[item] = shots
        return self._shots.get(item, [])

    def times(self, subject: str) -> tuple[float | None, float | None]:
        """A shot's start and end."""
        shots = self.shots(item_of(subject)) if subject != item_of(subject) else []
        return next(((shot.start, shot.end) for shot in shots if shot.subject == subject), (None, None))
