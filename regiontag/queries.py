"""A search's queries, which are in the store only until it has been answered."""

import contextlib
import logging
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self

from regiontag.library.files import File
from regiontag.library.library import Library
from regiontag.submitting import Inputs, pages_of
from regiontag_core.errors import MissingObject, RegiontagError
from regiontag_core.store import layout
from regiontag_core.store.base import Store, fanned
from regiontag_core.store.inputs import QUERY_COPY, Box, Input
from regiontag_core.store.private_ids import new_search, open_marker, private_id, search_of, stem
from regiontag_orchestrator.cleaning import erase_search, search_of_job
from regiontag_orchestrator.manifest import Manifest

log = logging.getLogger("regiontag")


@dataclass(frozen=True)
class Request:
    """What the user asked for. A job's results are given for this."""

    scope: list[str] = field(default_factory=list)
    tag: str | None = None
    #: Each query's path, what its records are about, and its input's id.
    queries: list[list[str]] = field(default_factory=list)
    #: The ordinary id of each query that has a private one.
    ordinary_ids: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, store: Store, manifest: Manifest) -> Self:
        return cls(**store.get_json(layout.listed(manifest.request))) if manifest.request else cls()

    @property
    def input_ids(self) -> list[tuple[str, str]]:
        return [(path, name) for path, _, name in self.queries]

    def ordinary(self, name: str) -> str:
        """The id to show, which is the same in every search. Only a keyframe's is not on record."""
        return self.ordinary_ids.get(name, layout.digest(stem(name))) if search_of(name) else name


class Queries:
    """Leaving it erases the queries, all that was derived from them, and their jobs, however those ended."""

    def __init__(self, library: Library, inputs: Inputs, *, detached: bool = False) -> None:
        """`detached` queries stay if their job was submitted, until `erase_if_answered` or `gc`."""
        self._library, self._store, self._inputs, self._detached = library, library.store, inputs, detached
        self._search = new_search()
        self._jobs: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure or not self._detached:
            _erase(self._store, self._search, self._jobs)

    def put_to(
        self,
        manifest: Manifest,
        files: dict[str, File],
        request: Request,
        box: Box | None = None,
        keep_box: bool = False,
    ) -> Manifest:
        """The manifest with the files as its queries. `keep_box` leaves the box of an item in the store."""
        self._store.put_json(open_marker(self._search), {"detached": self._detached})
        rows: dict[str, Input] = {}
        copies: dict[str, tuple[str, int]] = {}
        asked, ordinary_ids = [], {}
        for path, row in zip(files, self._inputs.located(files.items(), box), strict=True):
            if row.item not in self._library.files.paths_of or (box and not keep_box):
                ordinary_ids[alias := private_id(row.id, self._search)] = row.id
                row = row._replace(alias=alias)
            if row.source is None:
                if not self._may_use_the_items_copy(path, row.item):
                    row = row._replace(source=QUERY_COPY, relative=private_id(row.item, self._search))
                copies[row.relative or row.item] = path, row.size
            rows[row.id] = row
            asked.append([path, row.item if box else row.id, row.id])
        self._inputs.upload(copies)
        manifest = replace(
            manifest,
            queries=[self._put_list(page) for page in pages_of(list(rows.values()))],
            request=self._put_list(vars(replace(request, queries=asked, ordinary_ids=ordinary_ids))),
        )
        self._jobs.add(manifest.id)
        return manifest

    def previews(self, pictures: Iterable[str]) -> dict[str, bytes]:
        """Of those pictures that are queries from outside the collection, by their ordinary ids."""
        found = {}
        for picture in set(pictures) - self._library.files.paths_of.keys():
            with contextlib.suppress(MissingObject):
                found[picture] = self._store.get(fanned(layout.PREVIEWS, private_id(picture, self._search)))
        return found

    def _may_use_the_items_copy(self, path: str, item: str) -> bool:
        paths = self._library.files.paths_of.get(item)
        return bool(paths and (path in paths or self._store.exists(fanned(layout.ORIGINALS, item))))

    def _put_list(self, value: Any) -> str:
        list_id = private_id(layout.digest(value), self._search)
        self._store.put_json(layout.listed(list_id), value)
        return list_id


def erase_if_answered(library: Library, manifest: Manifest) -> None:
    """For a detached search whose results were just read. One about the collection's own files stays."""
    if search := search_of_job(manifest):
        with contextlib.suppress(MissingObject):  # Another command read them too.
            request = Request.of(library.store, manifest)
            if request.ordinary_ids or any(path not in library.files.media for path, _ in request.input_ids):
                _erase(library.store, search, [manifest.id])


def _erase(store: Store, search: str, jobs: Iterable[str]) -> None:
    try:
        erase_search(store, search, jobs)
    except (RegiontagError, OSError) as error:  # It must not hide the answer, nor the first error.
        log.warning("The query may stay in the collection until `regiontag gc`: %s", error)
