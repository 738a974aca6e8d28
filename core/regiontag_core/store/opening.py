"""Opens or creates a collection's store, and checks its format."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path

from regiontag_core.durable import sync_folder
from regiontag_core.encoding import from_json
from regiontag_core.errors import MissingObject, RegiontagError
from regiontag_core.settings import COLLECTION
from regiontag_core.store.base import MARKER, Store
from regiontag_core.store.folder import OWNER_ONLY, FolderStore

log = logging.getLogger("regiontag")

FORMAT = 2


@dataclass(frozen=True)
class Marker:
    format: int
    #: Whether an earlier format's objects are still to be deleted.
    leftovers: bool = False


class OlderFormat(RegiontagError):
    def __init__(self, store: Store) -> None:
        super().__init__(f"the collection {store.location} has an older format; `regiontag list` upgrades it")
        self.store = store


class NoCollection(RegiontagError):
    def __init__(self, location: str) -> None:
        super().__init__(
            f"there is no collection in {location}. Make one with `regiontag add PATH`, "
            "or name yours with --collection."
        )


def in_bucket(location: str) -> bool:
    return location.startswith("s3://")


def open_store(location: str, *, create: bool = False) -> tuple[Store, bool]:
    """The store, and whether this call created it."""
    store = _bucket(location, create) if in_bucket(location) else _folder(location, create)
    try:
        marker = read_marker(store)
    except MissingObject:
        if not create:
            raise NoCollection(store.location) from None
        store.put_json(MARKER, Marker(FORMAT), durable=True)
        return store, True
    if marker.format > FORMAT:
        raise RegiontagError(
            f"the collection {store.location} has format {marker.format}, and this regiontag reads {FORMAT}. "
            "Upgrade regiontag."
        )
    if marker != Marker(FORMAT):
        raise OlderFormat(store)
    return store, False


def read_marker(store: Store) -> Marker:
    try:
        return from_json(store.get(MARKER), Marker)
    except ValueError:
        raise RegiontagError(f"{store.location}/{MARKER} is damaged; restore it from a backup") from None


def _folder(location: str, create: bool) -> Store:
    if "://" in location:
        raise RegiontagError(f"a collection is a folder or s3://bucket/prefix, not {location}")
    if not create and not os.path.isdir(location):
        raise NoCollection(os.path.abspath(location))
    try:
        _make_folder(Path(location).absolute())
        names = {name for name in os.listdir(location) if not name.startswith(".")}
    except OSError as error:
        raise RegiontagError(f"cannot use {location} for {COLLECTION}: {error.strerror}") from error
    # `gc` deletes inside the collection, so it must never be a folder that holds the user's own files.
    if create and MARKER not in names and names - {"scratch", "lost+found"}:
        raise RegiontagError(
            f"{os.path.abspath(location)} holds other files. A collection needs a folder of its own, "
            f"such as {os.path.join(location, '.regiontag')}."
        )
    if create and MARKER not in names:
        _make_private(location)
    return FolderStore(location)


def _make_folder(folder: Path) -> None:
    new = [each for each in (folder, *folder.parents) if not each.exists()]
    folder.mkdir(OWNER_ONLY, parents=True, exist_ok=True)
    for each in new:
        sync_folder(each.parent)


def _make_private(location: str) -> None:
    """The folder may have been there, empty. Previews, paths and tags are about to go in it."""
    try:
        os.chmod(location, OWNER_ONLY)
    except OSError as error:  # It is another user's, or its file system has no permissions.
        log.warning("%s cannot be made private (%s), so other users may read it", location, error.strerror)


def _bucket(location: str, create: bool) -> Store:
    from regiontag_core.store.bucket import BucketStore

    store = BucketStore(location)
    if not store.has_bucket():
        if not create:
            raise NoCollection(store.location)
        store.make_bucket()
    # The marker is looked for last, since another command may be creating the collection just now.
    elif create and not store.exists(MARKER) and not store.is_empty() and not store.exists(MARKER):
        raise RegiontagError(
            f"{store.location} holds other objects. A collection needs a prefix of its own, "
            f"such as {store.location}/regiontag."
        )
    return store
