"""Where a collection is, and opening and closing it."""

import logging
import os
import threading
import weakref
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Self

from regiontag.library.library import Library
from regiontag.work import Work
from regiontag_core import settings, sources
from regiontag_core.errors import RegiontagError
from regiontag_core.store.opening import in_bucket, open_store
from regiontag_orchestrator.manifest import Progress

log = logging.getLogger("regiontag")

PathName = str | os.PathLike[str]
Paths = PathName | Iterable[PathName]

_FOLDER = ".regiontag"


def nearest_collection() -> str:
    """The nearest `.regiontag` here or above, else a new one's place: here."""
    here = Path.cwd()
    return str(
        next((each / _FOLDER for each in (here, *here.parents) if (each / _FOLDER).is_dir()), here / _FOLDER)
    )


def absolute_paths(paths: Paths) -> list[str]:
    return list(
        dict.fromkeys(map(sources.absolute, [paths] if isinstance(paths, str | os.PathLike) else paths))
    )


def _check_settings(location: str, broker: str | None) -> None:
    """Before any work, and without asking any server."""
    settings.check_environment()
    settings.check_model_folder()
    if in_bucket(location):
        from regiontag_core.store import s3

        s3.client()
    if broker:
        settings.check_broker(broker)
    if broker and "?" in broker:  # Only redis-py knows its options, and most commands need not import it.
        from regiontag_workers.broker import Broker

        Broker(broker)


class Connection:
    def __init__(
        self,
        location: PathName | None = None,
        *,
        broker: str | None = None,
        processes: int | None = None,
        progress: Callable[[Progress], None] | None = None,
    ) -> None:
        place = os.fspath(location or os.environ.get("REGIONTAG_COLLECTION") or nearest_collection())
        settings.check_collection(place)
        self.location = sources.absolute(place)
        self.broker = (os.environ.get("REGIONTAG_BROKER") if broker is None else broker) or None
        self._processes, self._progress = settings.processes(processes), progress or (lambda _: None)
        _check_settings(self.location, self.broker)
        self._opened: tuple[Library, Work] | None = None
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._opened:
            self._opened[1].driver.close()

    def open(self, *, create: bool = False) -> tuple[Library, Work]:
        """The parts behind this API, up to date with other writers. They may change in any release."""
        with self._lock:
            if self._opened:
                self._opened[0].refresh()
                return self._opened
            store, created = open_store(self.location, create=create)
            if created:
                log.info("Created a collection in %s", store.location)
            library = Library(store)
            self._opened = library, Work(library, self.broker, self._processes, self._progress)
            weakref.finalize(self, self._opened[1].driver.close)
            return self._opened

    def _known(self, library: Library, paths: Paths) -> list[str]:
        named = absolute_paths(paths)
        for path in named:
            if path not in library.files.media and not library.files.under([path]):
                raise RegiontagError(f"{path} is not in the collection {self.location}")
        return library.files.under(named)
