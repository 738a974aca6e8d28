"""A path is a named root and a relative part. Each machine has its own place for a root."""

import os
import re
import socket

from regiontag_core import sources
from regiontag_core.store.catalogue import Catalogue
from regiontag_core.store.layout import digest


class Roots:
    def __init__(self, catalogue: Catalogue) -> None:
        self._machine = os.environ.get("REGIONTAG_MACHINE") or socket.gethostname()
        mounts = catalogue.table("mounts")
        #: A machine that has never mapped a root tries the place where it was last seen.
        self.places: dict[str, str] = {
            name: mounts.get(f"{self._machine}\t{name}", last)
            for name, last in catalogue.table("roots").items()
        }
        self.changes: dict[str, dict[str, str]] = {"roots": {}, "mounts": {}}

    def locate(self, path: str) -> tuple[str, str] | None:
        """The innermost root that holds the path, and the rest of the path."""
        found = [(name, sources.relative_to(path, place)) for name, place in self.places.items()]
        return min(
            ((name, relative) for name, relative in found if relative is not None),
            key=lambda located: len(located[1]),
            default=None,
        )

    def path(self, key: str) -> str:
        """Where `root/relative` is on this machine."""
        root, _, relative = key.partition("/")
        return sources.join(self.places[root], relative)

    def add(self, folder: str) -> None:
        """The name follows from the folder, so two commands that add it at once agree."""
        readable = re.sub(r"[^a-z0-9]+", "-", sources.split(folder)[1].lower()).strip("-")
        name = f"{readable or 'root'}-{digest(folder)[:4]}"
        while name in self.places:
            name += digest(name)[0]
        self.map(name, folder)

    def map(self, name: str, place: str) -> None:
        self.places[name] = self.changes["roots"][name] = place
        self.changes["mounts"][f"{self._machine}\t{name}"] = place
