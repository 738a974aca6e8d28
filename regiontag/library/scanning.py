"""Brings the catalogue up to date with files and folders. An unchanged file is not opened."""

import logging
import os
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from regiontag.library.exclusions import Exclusions
from regiontag.library.files import NO_HOME_VIDEO, OTHER, Files
from regiontag.library.inspecting import inspect
from regiontag.library.library import Library
from regiontag.library.lineage import Lineage
from regiontag.library.live_photos import pair_live_photos
from regiontag.library.reading import Found, read_file
from regiontag.library.roots import Roots
from regiontag.library.sidecar_finder import SidecarFinder
from regiontag.records import Added
from regiontag.tagfiles.namesakes import is_sidecar
from regiontag_core import sources
from regiontag_core.errors import RegiontagError
from regiontag_core.media.kinds import may_be_video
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


def catch_up(library: Library, paths: Iterable[str]) -> "Scan":
    """Reads those of the files on this machine that have changed, before something is done about their tags.

    An edit that a manager made earlier would otherwise be seen later, and overrule what is done now.
    """
    scan = Scan(library, lambda _: None)
    scan.run([], (path for path in paths if not in_bucket(path)))
    return scan


class Scan:
    def __init__(self, library: Library, report: Callable[[Progress], None]) -> None:
        self._library, self._report = library, report
        self._roots = Roots(library.catalogue)
        self._exclusions = Exclusions(library.catalogue, self._roots)
        self._skipped: Counter[str] = Counter()
        self._found: dict[str, tuple[int, int]] = {}
        self._added = Added()
        self.sidecars = SidecarFinder(lambda path: library.history(path).owns_shared)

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
        self._library.write({**self._roots.changes, "excluded": self._exclusions.changes})
        files = self._library.files
        stale = list(self._stale(files))
        self._added.unchanged = len(self._found) - len(stale) - self._skipped[_NOT_MEDIA]
        readers = ThreadPoolExecutor(_READERS)
        try:
            if stale:
                self._read(stale, files, readers)
            pair_live_photos(self._library, self._found, readers)
        finally:
            readers.shutdown(cancel_futures=True)
        self._account_for_unseen(folders)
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
        known = [
            (sources.join(folder, key.partition("/")[2]), record[0])
            for key, record in self._library.catalogue.table("files").items()
            if record[0] and key.startswith(f"{root}/")
        ]
        sample = known[:: max(1, len(known) // _ROOT_SAMPLE)]
        return 2 * sum(inspect(path, 0, 0).item == item for path, item in sample) > len(sample)

    def _stale(self, files: Files) -> Iterator[str]:
        records, histories = self._library.catalogue.table("files"), self._library.catalogue.table("keywords")
        for path, (size, modified) in self._found.items():
            key = files.keys.get(path)
            if key is None:
                yield path
                continue
            _, kind, known_size, known_time, sidecars, keywords, _, error, _ = records[key]
            if error or size != known_size or modified != known_time:
                yield path
            elif kind == OTHER:
                if sidecars != NO_HOME_VIDEO and may_be_video(path):
                    yield path
                else:
                    self._skipped[_NOT_MEDIA] += 1
            elif (keywords and key not in histories) or (
                (sidecars or self.sidecars.searched) and sidecars != self.sidecars.stamp(path)
            ):
                yield path

    def _read(self, stale: list[str], files: Files, readers: ThreadPoolExecutor) -> None:
        # Settled first, since the owners of shared sidecars depend on records that the scan replaces.
        sidecars = {path: self.sidecars.of(path) for path in stale}
        lineage = Lineage(self._library, self._roots, self._found, self._added, readers)

        def read(path: str) -> Found:
            return read_file(
                path, self._found[path], sidecars[path], files.record(path), lineage.history(path)
            )

        started = time.monotonic()
        for start in range(0, len(stale), _CHUNK):
            chunk = []
            for found in readers.map(read, stale[start : start + _CHUNK]):
                chunk.append(found)
                self._skipped[_NOT_MEDIA] += found.file.kind == OTHER
                if (done := start + len(chunk)) % 50 == 0:
                    self._report(Progress("scan", done, len(stale), done / (time.monotonic() - started)))
            lineage.record(chunk)
        lineage.keep_with_parted_companions()

    def _account_for_unseen(self, folders: Sequence[str]) -> None:
        """Excluded files leave the collection. Their tags and decisions wait, in case they are included."""
        files, excluded, passed_over = self._library.files, set(), 0
        unseen = files.keys.keys() - self._found.keys() if folders else set()
        for folder in folders:
            rule = self._exclusions.below(folder)
            for path in list(unseen):
                if relative := sources.relative_to(path, folder):
                    unseen.remove(path)
                    if rule and reason_on_path(relative, rule):
                        excluded.add(files.keys[path])
                    elif path in files.media:
                        is_there = not in_bucket(path) and os.path.isfile(path)
                        passed_over += is_there
                        self._added.missing += not is_there
        self._library.write(dict.fromkeys(("files", "keywords"), dict.fromkeys(excluded)))
        if excluded:
            log.info("Excluded files that have left the collection: %s", f"{len(excluded):,}")
        if passed_over:
            log.info(
                "Known files in folders that are skipped: %s. `regiontag remove FOLDER` forgets them.",
                f"{passed_over:,}",
            )
