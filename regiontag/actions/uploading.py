"""Puts a job's files where its workers can read them."""

import logging
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from regiontag.catalogue.catalogue import Catalogue
from regiontag.catalogue.rows import File, Source
from regiontag_core import sources
from regiontag_core.inputs import Input
from regiontag_core.store.opening import in_bucket
from regiontag_core.store.packs import ORIGINAL, ORIGINALS, PACKS, Pack
from regiontag_orchestrator.driver import OnProgress
from regiontag_orchestrator.manifest import Progress

log = logging.getLogger("regiontag")

_UPLOADERS = 4
#: A pack of copies is held in memory. A file over half its size is streamed as an object of its own.
_PACK_FILES, _PACK_BYTES = 64, 48 << 20


class Uploader:
    def __init__(self, catalogue: Catalogue, cluster: bool, report: OnProgress) -> None:
        self._catalogue, self._store, self._report = catalogue, catalogue.store, report
        self._copies = cluster or in_bucket(catalogue.store.location)

    def inputs(self, files: Sequence[File]) -> list[Input]:
        """One without a source needs a copy in the store."""
        registered = [source.place for source in self._catalogue.db.select(Source)]
        return [
            Input(file.item, file.kind == "video", file.size, *self._readable_at(file.path, registered))
            for file in files
        ]

    def provide(self, files: Sequence[File]) -> list[Input]:
        """`inputs`, once the store has those copies."""
        inputs, packs = self.inputs(files), self._catalogue.packs
        if copied := {file.item: file for file, row in zip(files, inputs, strict=True) if row.source is None}:
            packs.refresh()
            stored = packs.held(ORIGINAL, copied)
            self.upload([file for item, file in copied.items() if item not in stored])
        return inputs

    def provide_under(self, scope: Sequence[str]) -> None:
        if self._copies:
            files = self._catalogue.files
            self.provide(list(files.one_each(files.leads_under(scope)).values()))

    def upload(self, files: Sequence[File], folder: str = PACKS) -> None:
        """Each object appears whole, so an interrupted upload can go on."""
        if not files:
            return
        megabytes = sum(file.size for file in files) / 1e6
        log.info(
            "Files to upload to %s: %s (%s MB)", self._store.location, f"{len(files):,}", f"{megabytes:,.1f}"
        )
        started, done, uploaders = time.monotonic(), 0, ThreadPoolExecutor(_UPLOADERS)
        try:
            for count in uploaders.map(lambda batch: self._upload(batch, folder), _batches(files)):
                self._report(Progress.since(started, "upload", done := done + count, len(files)))
        finally:
            uploaders.shutdown(cancel_futures=True)

    def _upload(self, files: list[File], folder: str) -> int:
        pack = Pack()
        for file in files:
            try:
                with sources.open_original(file.path) as stream:
                    if file.size > _PACK_BYTES // 2:
                        place = f"{ORIGINALS}/{file.item[:2]}" if folder == PACKS else folder
                        self._store.upload(f"{place}/{file.item}", stream, file.size)
                    else:
                        pack.add(ORIGINAL, file.item, stream.read(_PACK_BYTES))
            except FileNotFoundError:
                pass  # The job reports a file that has gone, if it turns out to need it.
            except OSError as error:
                log.warning("%s cannot be uploaded: %s", file.path, error.strerror or error)
        if (key := pack.write(self._store, folder)) and folder == PACKS:
            self._catalogue.packs.add(key)
        return len(files)

    def _readable_at(self, path: str, registered: list[str]) -> tuple[str | None, str]:
        if not self._copies:
            return sources.split(path)
        for source in registered:
            if relative := sources.relative_to(path, source):
                return source, relative
        return None, ""


def _batches(files: Iterable[File]) -> Iterator[list[File]]:
    batch: list[File] = []
    for file in files:
        if len(batch) == _PACK_FILES or (batch and sum(each.size for each in (*batch, file)) > _PACK_BYTES):
            yield batch
            batch = []
        batch.append(file)
    yield batch
