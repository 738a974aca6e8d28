"""Finds a collection and opens its store, upgrading one that has an older format."""

import logging
import os
from pathlib import Path

from regiontag_core import settings, sources
from regiontag_core.store.base import Store
from regiontag_core.store.opening import OlderFormat, in_bucket, open_store

log = logging.getLogger("regiontag")

_FOLDER = ".regiontag"


def checked_location(location: str | os.PathLike[str] | None, broker: str | None) -> str:
    """Refuses bad settings before any work, and without asking any server."""
    place = os.fspath(location or os.environ.get("REGIONTAG_COLLECTION") or _nearest())
    settings.check_collection(place)
    settings.check_environment()
    settings.check_model_folder()
    if in_bucket(place):
        from regiontag_core.store import s3

        s3.client()
    if broker:
        settings.check_broker(broker)
    if broker and "?" in broker:  # Only redis-py knows its options, and most commands need not import it.
        from regiontag_workers.broker import Broker

        Broker(broker)
    return sources.absolute(place)


def open_collection(location: str, create: bool = False) -> Store:
    try:
        store, created = open_store(location, create=create)
    except OlderFormat as older:
        from regiontag.migration import migrate

        migrate(older.store)
        return older.store
    if created:
        log.info("Created a collection in %s", store.location)
    return store


def _nearest() -> Path:
    """The nearest `.regiontag` here or above, else a new one's place: here."""
    here = Path.cwd()
    return next(
        (each / _FOLDER for each in (here, *here.parents) if (each / _FOLDER).is_dir()), here / _FOLDER
    )
