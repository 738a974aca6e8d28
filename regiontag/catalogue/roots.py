"""A path is a named root and a relative part. Each machine has its own place for a root."""

import os
import re
import socket

from regiontag.catalogue.database import Database
from regiontag.catalogue.rows import Mount, Root
from regiontag_core import sources
from regiontag_core.ids import digest


def this_machine() -> str:
    return os.environ.get("REGIONTAG_MACHINE") or socket.gethostname()


class Roots:
    def __init__(self, db: Database, machine: str) -> None:
        self._machine = machine
        mounts = {mount.name: mount.place for mount in db.select(Mount, "machine = ?", machine)}
        #: A machine that has never mapped a root tries the place where it was last seen.
        self.places = {name: mounts.get(name, last) for name, last in db.select(Root)}
        self.changes: list[Root | Mount] = []

    def locate(self, path: str) -> tuple[str, str] | None:
        """The innermost root that holds the path, and the rest of the path."""
        found = [(name, sources.relative_to(path, place)) for name, place in self.places.items()]
        return min(
            ((name, relative) for name, relative in found if relative is not None),
            key=lambda located: len(located[1]),
            default=None,
        )

    def path(self, root: str, relative: str) -> str:
        """The root's name stands in for a place that a deleted segment held."""
        return sources.join(self.places.get(root, root), relative)

    def add(self, folder: str) -> None:
        """The name follows from the folder, so two commands that add it at once agree."""
        readable = re.sub(r"[^a-z0-9]+", "-", sources.split(folder)[1].lower()).strip("-")
        name = f"{readable or 'root'}-{digest(folder)[:4]}"
        while name in self.places:
            name += digest(name)[0]
        self.map(name, folder)

    def map(self, name: str, place: str) -> None:
        self.places[name] = place
        self.changes += [Root(name, place), Mount(self._machine, name, place)]
