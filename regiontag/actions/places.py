"""Where the files are: the roots on this machine, and the sources that workers read in place."""

from collections.abc import Mapping

from regiontag.catalogue.catalogue import Catalogue
from regiontag.catalogue.rows import Source
from regiontag.catalogue.scanning.scan import require_paths
from regiontag_core import settings, sources
from regiontag_core.errors import RegiontagError
from regiontag_core.store.opening import in_bucket


def move_roots(catalogue: Catalogue, places: Mapping[str, str]) -> dict[str, str]:
    roots = catalogue.roots()
    for name, place in places.items():
        if name not in roots.places:
            raise RegiontagError(f"there is no root {name}; there are {', '.join(roots.places) or 'none'}")
        require_paths([place])
        roots.map(name, place)
    catalogue.write(roots.changes)
    return roots.places


def change_sources(catalogue: Catalogue, added: list[str], removed: list[str]) -> list[str]:
    store, known = catalogue.store, catalogue.db.select(Source)
    _change_grants(store.location, added, [each for each in removed if Source(each) in known])
    for place in added:
        store.put_json(sources.registration(place), place, durable=True)
    store.delete(map(sources.registration, removed))
    catalogue.write((Source(each) for each in added if each not in removed), map(Source, removed))
    return [source.place for source in catalogue.db.select(Source)]


def _change_grants(collection: str, added: list[str], removed: list[str]) -> None:
    """Where workers have an S3 user of their own, it may read just the registered sources."""
    name = settings.worker_user()
    if name and any(map(in_bucket, added + removed)):
        from regiontag_core.store.grants import WorkerUser

        user = WorkerUser(name, collection)
        for source in filter(in_bucket, added):
            user.allow_source(source)
        for source in filter(in_bucket, removed):
            user.revoke(source)
