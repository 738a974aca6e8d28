"""Finds each file's sidecars, listing a folder once."""

from collections.abc import Callable, Iterable

from regiontag.catalogue.scanning.reading import Sidecars
from regiontag.tagfiles.holdings import Place
from regiontag.tagfiles.namesakes import Namesakes, stem_of
from regiontag_core import sources


def usual_stamp(path: str) -> str:
    """What `SidecarFinder.stamp` gives if the file's sidecars have the usual names. It lists no folder."""
    found = (
        sources.file_status(f"{name}.xmp") or sources.file_status(f"{name}.XMP")
        for name in (path, stem_of(path))
    )
    return _stamp(filter(None, found))


def _stamp(statuses: Iterable[tuple[int, int]]) -> str:
    return ";".join(f"{size},{modified}" for size, modified in statuses)


class SidecarFinder:
    def __init__(self, owned_before: Callable[[str], bool | None]) -> None:
        """`owned_before` says whether the file at a path owned its `photo.xmp` at the last scan."""
        self._owned_before = owned_before
        self._folders: dict[str, Namesakes] = {}
        self._statuses: dict[str, tuple[int, int] | None] = {}
        #: The only folders that are looked into.
        self.searched: set[str] = set()

    def note(self, sidecar: str, size: int, modified: int) -> None:
        """Takes a sidecar that a walk has met."""
        self._statuses[sidecar] = size, modified
        self.searched.add(sources.split(sidecar)[0])

    def stamp(self, path: str) -> str:
        return _stamp(status for _, status in self._candidates(path).values())

    def of(self, path: str) -> Sidecars:
        paths = {place: sidecar for place, (sidecar, _) in self._candidates(path).items()}
        owns_shared = self.would_own_shared(path) if Place.SHARED_SIDECAR in paths else None
        if owns_shared is False:
            del paths[Place.SHARED_SIDECAR]
        return Sidecars(paths, self.stamp(path), owns_shared)

    def would_own_shared(self, path: str) -> bool:
        """`photo.xmp` has one owner, or its keywords would spread. It keeps that owner while both are there.

        A file that has once seen it belong to another never takes it over.
        """
        folder, name = sources.split(path)
        names = self._names(folder)
        rivals = (
            rival for rival in names.rivals(name) if names.shared_sidecar(rival) == names.shared_sidecar(name)
        )
        before = {rival: self._owned_before(sources.join(folder, rival)) for rival in rivals}
        owners = [rival for owned in (True, None) for rival in before if before[rival] is owned]
        return owners[:1] == [name]

    def _candidates(self, path: str) -> dict[Place, tuple[str, tuple[int, int]]]:
        folder, name = sources.split(path)
        if folder not in self.searched:
            return {}
        names, found = self._names(folder), {}
        for place, named in (
            (Place.OWN_SIDECAR, names.own_sidecar),
            (Place.SHARED_SIDECAR, names.shared_sidecar),
        ):
            if sidecar := named(name):
                sidecar = sources.join(folder, sidecar)
                if status := self._statuses.get(sidecar) or sources.file_status(sidecar):
                    found[place] = sidecar, status
        return found

    def _names(self, folder: str) -> Namesakes:
        if folder not in self._folders:
            self._folders[folder] = Namesakes(sources.list_names(folder))
        return self._folders[folder]
