"""Each file's state."""

from collections import Counter
from collections.abc import Sequence

from regiontag.catalogue.catalogue import Catalogue
from regiontag.catalogue.files import leads_of
from regiontag.catalogue.rows import File
from regiontag.records import Entry
from regiontag_core import layout, sources
from regiontag_core.errors import RegiontagError
from regiontag_core.store.opening import in_bucket

#: Up to so many objects, asking for each is quicker than listing their roots.
_FEW = 64


def known_files(catalogue: Catalogue, paths: Sequence[str]) -> list[File]:
    """The files under the paths, each of which must have one; all of them if there is no path."""
    files = catalogue.files.under(paths)
    for path in set(paths).difference(file.path for file in files):
        if not catalogue.files.leads_under([path]) and not catalogue.files.under([path]):
            raise RegiontagError(f"{path} is not in the collection {catalogue.store.location}")
    return files


def list_entries(catalogue: Catalogue, files: Sequence[File]) -> list[Entry]:
    packs, items, subjects = catalogue.packs, leads_of(files), list(catalogue.subjects(files))
    pictures = {subject.picture for file, own in subjects for subject in own if file.item}
    if not (described := packs.held(layout.PREVIEW, pictures)) >= pictures:
        packs.refresh()
        described = packs.held(layout.PREVIEW, pictures)
    taggings, causes, there = (
        catalogue.tags().of(items),
        packs.notes(layout.FAILURE, items),
        statuses(catalogue, files),
    )
    return [
        Entry(
            path,
            "missing"
            if path not in there
            else "failed"
            if cause
            else "ready"
            if picture in described
            else "pending",
            list(taggings[id].voting),
            list(taggings[id].ignored),
            id,
            picture,
            cause,
            start,
            end,
        )
        for file, own in subjects
        for cause in [causes.get(file.lead) or file.error or None]
        for path, id, picture, start, end in own
    ]


def statuses(catalogue: Catalogue, files: Sequence[File]) -> dict[str, tuple[int, int]]:
    """The size and time of each of the files that is there."""
    roots = {file.root for file in files if in_bucket(file.path)} if len(files) > _FEW else set()
    places = [place for name, place in catalogue.roots().places.items() if name in roots]
    listed = {
        sources.join(place, name): (size, modified)
        for place in places
        for name, size, modified in sources.list_files(place, Counter())
    }
    found = ((file.path, listed.get(file.path) or sources.file_status(file.path)) for file in files)
    return {path: status for path, status in found if status}
