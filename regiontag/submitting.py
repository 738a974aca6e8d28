"""Turns a request into a job's manifest, and puts its files where the workers can read them."""

import logging
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from regiontag.library.files import File
from regiontag.library.library import FILE_TABLES, TAG_TABLES, Library
from regiontag_core import sources
from regiontag_core.store import layout
from regiontag_core.store.base import fanned
from regiontag_core.store.inputs import Box, Input, item_of
from regiontag_core.store.opening import in_bucket
from regiontag_orchestrator.driver import OnProgress
from regiontag_orchestrator.manifest import SNAPSHOT_SAMPLE, Progress, Snapshot

log = logging.getLogger("regiontag")

_PAGE = 1024
_UPLOADERS = 6


class Inputs:
    """The lists that manifests name. Those of the whole collection are kept until it changes."""

    def __init__(self, library: Library, cluster: bool, report: OnProgress) -> None:
        self._library, self._report = library, report
        self._copies = cluster or in_bucket(library.store.location)

    def of_files(self, files: Iterable[tuple[str, File]]) -> list[str]:
        """Pages of the files' distinct items."""
        return [layout.put_list(self._library.store, page) for page in pages_of(self._inputs(files))]

    def of_items(self, items: Iterable[str]) -> list[str]:
        return self.of_files(self._files_of(items))

    def copy_items(self, items: Iterable[str]) -> None:
        """Uploads a job's several lists of items together, so that the size is stated once."""
        if self._copies:
            self._inputs(self._files_of(items))

    def searched(self, within: Sequence[str], tag: str | None) -> list[str]:
        def pages() -> list[str]:
            files = self._library.files
            items = files.items(files.under(within))
            if tag:
                carriers = self._library.tags.carriers(tag)
                items = [item for item in items if item in carriers]
            return self.of_items(items)

        tables = (*(TAG_TABLES if tag else FILE_TABLES), "sources")
        return self._library.view(("searched", bool(tag)), tables, pages, (tuple(within), tag))

    def labelled(self) -> tuple[list[str], str]:
        """Pages of the items that have tags or rejections, and the list of those."""

        def lists() -> tuple[list[str], str]:
            labels = self._library.tags.labels
            return self.of_items(dict.fromkeys(map(item_of, labels))), layout.put_list(
                self._library.store, labels
            )

        return self._library.view("labelled", (*TAG_TABLES, "sources"), lists)

    def snapshot(self, renew: bool = False) -> Snapshot:
        """The current one, unless the collection or its tagged part has doubled since it was taken."""
        library = self._library
        size, tagged = len(library.files.paths_of), library.view("tagged", TAG_TABLES, self._count_tagged)
        taken = library.catalogue.table("snapshot").get("current")
        if renew or not taken or size >= 2 * max(taken["size"], 1) or tagged >= 2 * max(taken["tagged"], 1):
            # Ids are hashes, so the lowest are a random sample, and the same one on every machine.
            refits = (taken["refits"] if taken else 0) + renew
            taken = {
                "items": sorted(library.files.paths_of)[:SNAPSHOT_SAMPLE],
                "size": size,
                "tagged": tagged,
                "refits": refits,
            }
            library.write({"snapshot": {"current": taken}})
        return library.view(
            "snapshot",
            (*FILE_TABLES, "sources", "snapshot"),
            lambda: Snapshot(snapshot_id(taken), self.of_items(taken["items"]), taken["size"]),
        )

    def located(self, files: Iterable[tuple[str, File]], box: Box | None = None) -> Iterator[Input]:
        """An input for each file. One without a source needs a copy in the store."""
        registered = list(self._library.catalogue.table("sources"))
        for path, file in files:
            yield Input(file.item, file.kind == "video", file.size, *self._readable_at(path, registered), box)

    def _inputs(self, files: Iterable[tuple[str, File]]) -> list[Input]:
        listed = list(files)
        inputs: dict[str, Input] = {}
        to_copy: dict[str, tuple[str, int]] = {}
        for (path, file), row in zip(listed, self.located(listed), strict=True):
            inputs[file.item] = row
            if row.source is None:
                to_copy[file.item] = path, file.size
        self.upload(to_copy)
        return list(inputs.values())

    def _files_of(self, items: Iterable[str]) -> Iterable[tuple[str, File]]:
        media = self._library.files.media
        return ((path, media[path]) for path in map(self._library.path, items) if path)

    def _count_tagged(self) -> int:
        return sum(1 for tags, _ in self._library.tags.labels.values() if tags)

    def _readable_at(self, path: str, registered: list[str]) -> tuple[str | None, str]:
        if not self._copies:
            return sources.split(path)
        for source in registered:
            if relative := sources.relative_to(path, source):
                return source, relative
        return None, ""

    def upload(self, copies: dict[str, tuple[str, int]]) -> None:
        """Takes each copy's id, path and size. Each appears whole, so an interrupted upload can go on."""
        store = self._library.store
        files = {name: copies[name] for name in store.lacking(layout.ORIGINALS, copies)}
        if not files:
            return
        megabytes = sum(size for _, size in files.values()) / 1e6
        log.info("Files to upload to %s: %s (%s MB)", store.location, f"{len(files):,}", f"{megabytes:,.1f}")

        def upload(item: str) -> None:
            path, size = files[item]
            try:
                with sources.open_original(path) as stream:
                    store.upload(fanned(layout.ORIGINALS, item), stream, size)
            except FileNotFoundError:
                pass  # The job reports a file that has gone, if it turns out to need it.
            except OSError as error:
                log.warning("%s cannot be uploaded: %s", path, error.strerror or error)

        started, uploaders = time.monotonic(), ThreadPoolExecutor(_UPLOADERS)
        try:
            for done, _ in enumerate(uploaders.map(upload, files), 1):
                self._report(Progress("upload", done, len(files), done / (time.monotonic() - started)))
        finally:
            uploaders.shutdown(cancel_futures=True)


def pages_of(rows: list[Input]) -> list[list[Input]]:
    return [rows[at : at + _PAGE] for at in range(0, len(rows), _PAGE)]


def snapshot_id(taken: dict[str, object]) -> str:
    return layout.digest(taken["items"], taken["size"], taken["refits"])
