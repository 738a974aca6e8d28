"""A search's queries, which are in the store only until it has been answered."""

import logging
import secrets
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from regiontag.actions.dispatch import Dispatcher
from regiontag.actions.drafts import Draft, pages
from regiontag.catalogue.catalogue import Catalogue
from regiontag.catalogue.rows import File
from regiontag_core.errors import RegiontagError
from regiontag_core.ids import JobId
from regiontag_core.inputs import Box, Input
from regiontag_core.store.base import OPEN, SEARCHES, Store
from regiontag_core.store.packs import ORIGINAL
from regiontag_orchestrator.gc import erase_search
from regiontag_orchestrator.manifest import Asked, Manifest, Request, job_id

log = logging.getLogger("regiontag")


class Queries:
    """Leaving it erases the queries, all that was derived from them, and their jobs, however those ended."""

    def __init__(self, dispatcher: Dispatcher, *, detached: bool = False) -> None:
        """`detached` queries stay if their job was submitted, until `erase_if_answered` or `gc`."""
        self._dispatcher, self._store, self._detached = dispatcher, dispatcher.catalogue.store, detached
        self._search = secrets.token_hex(6)
        self.folder = f"{SEARCHES}/{self._search}"
        self._jobs: list[JobId] = []
        self._copied: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure or not self._detached:
            _erase(self._store, self._search, self._jobs)

    def put_to(
        self,
        base: Draft,
        request: Request,
        files: Sequence[File],
        box: Box | None = None,
        keep_box: bool = False,
    ) -> Draft:
        """The draft with the files as its queries. `keep_box` leaves the box of an item in the store."""
        catalogue, uploader = self._dispatcher.catalogue, self._dispatcher.uploader
        self._store.put_json(f"{self.folder}/{OPEN}", self._detached)
        known, asked, inputs = catalogue.files.led_by(file.item for file in files), [], dict[str, Input]()
        shared, private = [], {}
        for file, row in zip(files, uploader.inputs(files), strict=True):
            row = inputs[row._replace(box=box).id] = row._replace(
                box=box, private=file.item not in known or bool(box and not keep_box)
            )
            asked.append(Asked(file.path, file.item, row.id))
            if row.source is None and any(each.path == file.path for each in known.get(file.item, ())):
                shared.append(file)
            elif row.source is None and file.item not in self._copied:
                private[file.item] = file
        uploader.provide(shared)
        stored = catalogue.packs.held(ORIGINAL, private.keys() & known)
        uploader.upload([file for item, file in private.items() if item not in stored], self.folder)
        self._copied.update(private)
        for key, page in (own := pages(list(inputs.values()), self.folder)).items():
            self._store.put(key, page)
        manifest = replace(
            base.manifest,
            request=replace(request, asked=tuple(asked)),
            queries=list(own),
            search=self._search,
        )
        self._jobs.append(job_id(manifest))
        return Draft(manifest, base.lists)


def erase_if_answered(catalogue: Catalogue, manifest: Manifest) -> None:
    """For a detached search whose results were just read. One about the collection's own files stays."""
    is_about_its_own = not manifest.request.texts and all(
        each.input == str(each.item) and (catalogue.files.get(each.path) or File()).item == each.item
        for each in manifest.request.asked
    )
    if manifest.search and not is_about_its_own:
        _erase(catalogue.store, manifest.search, [manifest.id])


def _erase(store: Store, search: str, jobs: list[JobId]) -> None:
    try:
        erase_search(store, search, jobs)
    except (RegiontagError, OSError) as error:  # It must not hide the answer, nor the first error.
        log.warning("The query may stay in the collection until `regiontag gc`: %s", error)
