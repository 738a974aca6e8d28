"""Drives every unfinished job that nobody else is driving."""

import logging
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence

from regiontag_core.build import BUILD
from regiontag_core.errors import MissingObject, RegiontagError
from regiontag_core.store.base import Store
from regiontag_core.store.opening import NoCollection
from regiontag_core.store.pack_table import PackTable
from regiontag_orchestrator.driver import Driver
from regiontag_orchestrator.jobs import JobEntry, JobLeft, Jobs
from regiontag_orchestrator.manifest import Manifest, Progress
from regiontag_workers.broker import Broker

log = logging.getLogger(__name__)

_POLL_SECONDS = 1.0


class Coordinator:
    """Watches the given collections, and any whose jobs are announced on the broker."""

    def __init__(
        self,
        collections: Sequence[str],
        open_store: Callable[[str], Store],
        broker_url: str | None,
        processes: int | None,
    ) -> None:
        self._open_store = open_store
        self._locations = set(collections)
        self._broker_url, self._processes = broker_url, processes
        self.broker = Broker(broker_url) if broker_url else None
        self._watched: dict[str, tuple[Store, Driver]] = {}
        self._driving: dict[tuple[str, str], threading.Thread] = {}
        self._complaints: dict[str, str] = {}
        self._unfinished: dict[str, list[JobEntry]] = {}
        self._undriven: dict[str, set[str]] = {}

    def run(self) -> None:
        """Until Ctrl-C or SIGTERM, which a container's first process would otherwise ignore."""
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        log.info("coordinator started", extra={"fields": {"build": BUILD}})
        try:
            while True:
                self.poll()
                time.sleep(_POLL_SECONDS)
        finally:
            for _, driver in self._watched.values():
                driver.close()

    def poll(self) -> None:
        self._driving = {name: thread for name, thread in self._driving.items() if thread.is_alive()}
        try:
            if self.broker:
                self.broker.announce_coordinator()
                self._locations |= self.broker.collections()
                self._complaints.pop("broker", None)
        except RegiontagError as error:
            self._complain("broker", str(error))
        for location in sorted(self._locations):
            try:
                self._poll_collection(location)
                self._complaints.pop(location, None)
            except (NoCollection, MissingObject):  # Not made yet, or a job was forgotten since the listing.
                continue
            except RegiontagError as error:
                self._complain(location, str(error))

    def unfinished(self) -> Iterator[tuple[str, JobEntry, Progress | None]]:
        """Each unfinished job's collection, entry and progress, as of the last poll."""
        for location, entries in list(self._unfinished.items()):
            for entry in entries:
                yield location, entry, Jobs(self._watched[location][0]).progress(entry.id)

    def _poll_collection(self, location: str) -> None:
        if location not in self._watched:
            store = self._open_store(location)
            if store.location != location:
                self._locations = self._locations - {location} | {store.location}
                return
            self._watched[location] = store, Driver(PackTable(store), self._broker_url, self._processes)
        store, driver = self._watched[location]
        jobs = Jobs(store)
        self._unfinished[location] = [entry for entry in jobs.entries() if entry.unfinished]
        undriven_before, self._undriven[location] = self._undriven.get(location, ()), set()
        for entry in self._unfinished[location]:
            driven = self.broker.is_held(location, entry.id) if self.broker else entry.state == "running"
            if driven or (location, entry.id) in self._driving:
                continue
            self._undriven[location].add(entry.id)
            if entry.id not in undriven_before:  # The command that submitted it may be about to drive it.
                continue
            if (manifest := jobs.manifest(entry.id)).build != BUILD:
                self._complain(entry.id, f"job {entry.id} is for regiontag {manifest.build}; this is {BUILD}")
            elif manifest.cluster == bool(self.broker):
                thread = threading.Thread(target=_drive, args=(driver, location, manifest), daemon=True)
                self._driving[location, entry.id] = thread
                thread.start()

    def _complain(self, about: str, message: str) -> None:
        if self._complaints.get(about) != message:
            self._complaints[about] = message
            log.warning(message)


def _drive(driver: Driver, location: str, manifest: Manifest) -> None:
    fields = {"collection": location, "job": manifest.id, "kind": manifest.request.kind}
    said = ("", "")

    def log_changes(progress: Progress) -> None:
        nonlocal said
        if said != (progress.stage, progress.notice):
            said = (progress.stage, progress.notice)
            level = logging.WARNING if progress.notice else logging.INFO
            details = {**fields, "stage": progress.stage, "total": progress.total}
            log.log(level, progress.notice or "stage started", extra={"fields": details})

    log.info("job taken up", extra={"fields": fields})
    try:
        finish, _ = driver.drive(manifest, log_changes, standby=True)
        log.info("job finished", extra={"fields": {**fields, "unusable": len(finish.unusable)}})
    except JobLeft as reason:
        log.info("job left", extra={"fields": {**fields, "cause": str(reason)}})
    except Exception as error:
        details = {**fields, "cause": str(error)}
        log.error("job stopped", extra={"fields": details}, exc_info=not isinstance(error, RegiontagError))
