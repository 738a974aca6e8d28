"""Brings the catalogue up to date with files and folders. An unchanged file is not opened."""

import logging
import os
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from regiontag.catalogue.catalogue import Catalogue
from regiontag.catalogue.files import Seen
from regiontag.catalogue.rows import OTHER, Excluded, File
from regiontag.catalogue.scanning.exclusions import Exclusions
from regiontag.catalogue.scanning.inspecting import inspect
from regiontag.catalogue.scanning.lineage import Lineage
from regiontag.catalogue.scanning.live_photos import pair_live_photos
from regiontag.catalogue.scanning.reading import Found, read_file
from regiontag.catalogue.scanning.sidecar_finder import SidecarFinder, usual_stamp
from regiontag.records import Added
from regiontag.tagfiles.namesakes import is_sidecar
from regiontag_core import sources
from regiontag_core.errors import RegiontagError
from regiontag_core.media.skipping import reason_on_path
from regiontag_core.store.opening import in_bucket
from regiontag_orchestrator.manifest import Progress

log = logging.getLogger("regiontag")

#: Reading is mostly waiting, on a network drive above all.
_READERS = 4
#: Records are written this often, so that Ctrl-C loses little.
_CHUNK = 5000
_ROOT_SAMPLE = 8
_NOT_MEDIA = "not a picture or video"


def require_paths(paths: Iterable[str], known: Callable[[str], bool] = lambda _: False) -> None:
    for path in paths:
        there = (
            sources.file_status(path) or sources.is_reachable(path)
            if in_bucket(path)
            else os.path.exists(path)
        )
        if not there and not known(path):
            raise RegiontagError(f"{path} does not exist")


def catch_up(catalogue: Catalogue, paths: Iterable[str]) -> "Scan":
    """Reads those of the files on this machine that have changed, before something is done about their tags.

    An edit that a manager made earlier would otherwise be seen later, and overrule what is done now.
    """
    scan = Scan(catalogue, lambda _: None)
    scan.run([], (path for path in paths if not in_bucket(path)))
    return scan


def catch_up_quickly(catalogue: Catalogue, files: Iterable[File]) -> None:
    """`catch_up` at a cost that does not follow the size of the files' folders."""
    local = (file for file in files if not in_bucket(file.path))
    if touched := [
        file.path
        for file in local
        if file.unplaced
        or (
            (status := sources.file_status(file.path)) and file.state != (*status, usual_stamp(file.path), "")
        )
    ]:
        catch_up(catalogue, touched)


class Scan:
    def __init__(self, catalogue: Catalogue, report: Callable[[Progress], None]) -> None:
        self._catalogue, self._files, self._report = catalogue, catalogue.files, report
        self._roots = catalogue.roots()
        self._exclusions = Exclusions(catalogue.db.select(Excluded), self._roots)
        self._skipped: Counter[str] = Counter()
        self._found: dict[str, tuple[int, int]] = {}
        self._named: list[str] = []
        self._added = Added()
        self.sidecars = SidecarFinder(lambda path: (catalogue.files.get(path) or File()).history.owns_shared)

    def run(
        self,
        paths: Sequence[str],
        also: Iterable[str] = (),
        *,
        exclude: Sequence[str] = (),
        include: Sequence[str] = (),
    ) -> Added:
        """`also` are single files, which may not exist."""
        folders = [path for path in paths if not self._find_file(path)]
        reachable = [folder for folder in folders if self._reach(folder)]
        self._exclusions.change(folders, exclude, include)
        for folder in reachable:
            self._find_below(folder)
        for path in also:
            if path not in self._found:
                self._find_file(path)
        self._catalogue.write([*self._roots.changes, *self._exclusions.added], self._exclusions.gone)
        seen = self._files.seen(self._named, folders)
        stale = list(self._stale(seen))
        self._added.unchanged = len(self._found) - len(stale) - self._skipped[_NOT_MEDIA]
        readers = ThreadPoolExecutor(_READERS)
        try:
            if stale:
                self._read(stale, readers)
            pair_live_photos(self._catalogue, self._found, readers)
        finally:
            readers.shutdown(cancel_futures=True)
        self._account_for_unseen(folders, self._files.at(seen.keys() - self._found.keys()))
        self._added.skipped = dict(+self._skipped)
        return self._added

    def _reach(self, folder: str) -> bool:
        if reachable := sources.is_reachable(folder):
            self._place(folder)
        else:
            log.warning("%s is empty or cannot be reached; nothing in the collection is changed", folder)
        return reachable

    def _find_below(self, folder: str) -> None:
        prefix = sources.prefix(folder)
        for relative, size, modified in sources.list_files(
            folder, self._skipped, self._exclusions.below(folder)
        ):
            full = prefix + relative.replace("/", prefix[-1])
            if is_sidecar(relative):
                self.sidecars.note(full, size, modified)
            else:
                self._found[full] = (size, modified)

    def _find_file(self, path: str) -> bool:
        if not (status := sources.file_status(path)):
            return False
        self._found[path], folder = status, sources.split(path)[0]
        self._named.append(path)
        if folder not in self.sidecars.searched:
            self.sidecars.searched.add(folder)
            self._place(folder)
        return True

    def _place(self, folder: str) -> None:
        """Gives the folder a root: one that holds it, one that has moved here, or a new one."""
        if self._roots.locate(folder):
            return
        for name, place in self._roots.places.items():
            if not in_bucket(place) and not os.path.exists(place) and self._has_moved(name, folder):
                log.info("%s is now at %s", place, folder)
                self._roots.map(name, folder)
                return
        self._roots.add(folder)

    def _has_moved(self, root: str, folder: str) -> bool:
        known = self._catalogue.db.select(File, "root = ? AND +item != ''", root)
        sample = known[:: max(1, len(known) // _ROOT_SAMPLE)]
        return 2 * sum(
            inspect(sources.join(folder, file.relative), 0, 0).item == file.item for file in sample
        ) > len(sample)

    def _stale(self, seen: dict[str, Seen]) -> Iterator[str]:
        for path, status in self._found.items():
            known = seen.get(path)
            if known is None or known.is_due or status != known[:2]:
                yield path
            elif not known.is_media:
                self._skipped[_NOT_MEDIA] += 1
            elif (known.sidecars or self.sidecars.searched) and known.sidecars != self.sidecars.stamp(path):
                yield path

    def _read(self, stale: list[str], readers: ThreadPoolExecutor) -> None:
        # Settled first, since the owners of shared sidecars depend on rows that the scan replaces.
        sidecars, before = {path: self.sidecars.of(path) for path in stale}, self._files.at(stale)
        lineage = Lineage(self._catalogue, before, self._found, self._added, readers)

        def read(path: str) -> Found:
            return read_file(path, self._found[path], sidecars[path], before.get(path))

        started = time.monotonic()
        for start in range(0, len(stale), _CHUNK):
            chunk = []
            for found in readers.map(read, stale[start : start + _CHUNK]):
                chunk.append(found)
                self._skipped[_NOT_MEDIA] += found.file.kind == OTHER
                if (done := start + len(chunk)) % 50 == 0:
                    self._report(Progress.since(started, "scan", done, len(stale)))
            lineage.record(chunk)
        lineage.keep_with_parted_companions()

    def _account_for_unseen(self, folders: Sequence[str], unseen: dict[str, File]) -> None:
        """Excluded files leave the collection. Their decisions and tables' tags wait, in case they return."""
        excluded, passed_over = [], 0
        for folder in folders:
            rule = self._exclusions.below(folder)
            for path in list(unseen):
                if relative := sources.relative_to(path, folder):
                    file = unseen.pop(path)
                    if rule and reason_on_path(relative, rule):
                        excluded.append(file)
                    elif file.kind != OTHER:
                        is_there = not in_bucket(path) and os.path.isfile(path)
                        passed_over += is_there
                        self._added.missing += not is_there
        self._catalogue.write(gone=excluded)
        if excluded:
            log.info("Excluded files that have left the collection: %s", f"{len(excluded):,}")
        if passed_over:
            log.info(
                "Known files in folders that are skipped: %s. `regiontag remove FOLDER` forgets them.",
                f"{passed_over:,}",
            )
