"""The patterns of `add --exclude`. Each is kept with the folder that it was given for."""

import fnmatch
import os
import re
from collections.abc import Callable, Iterable

from regiontag.catalogue.roots import Roots
from regiontag.catalogue.rows import Excluded
from regiontag_core import sources
from regiontag_core.errors import RegiontagError


class Exclusions:
    def __init__(self, kept: list[Excluded], roots: Roots) -> None:
        self._kept, self._roots = kept, roots
        self.added: list[Excluded] = []
        self.gone: list[Excluded] = []

    def change(self, folders: Iterable[str], exclude: Iterable[str], include: Iterable[str]) -> None:
        """A pattern is taken off wherever it bears on one of the folders."""
        folders = list(folders)
        for given in include:
            rows = [
                row
                for row, base in self._with_folders()
                for folder in folders
                if _overlap(base, folder) and _plain(given, base) == row.pattern
            ]
            if not rows:
                raise RegiontagError(f"{given!r} is not excluded there, so it cannot be included again")
            self.gone += rows
        for given in exclude:
            patterns = {folder: _plain(given, folder) for folder in folders}
            if not any(patterns.values()):
                raise RegiontagError(f"the pattern {given!r} names nothing inside a folder that is added")
            for folder, pattern in patterns.items():
                if pattern and (located := self._roots.locate(folder)):
                    self.added.append(Excluded(*located, pattern))
        self._kept = [row for row in self._kept if row not in self.gone] + self.added

    def below(self, folder: str) -> Callable[[str], str | None] | None:
        """For a POSIX path below the folder, the reason to leave it out, if there is one."""
        rules = [
            (sources.prefix(base), row.pattern, _expression(row.pattern))
            for row, base in self._with_folders()
            if _overlap(base, folder)
        ]

        def reason(relative: str) -> str | None:
            path = sources.join(folder, relative)
            for base, pattern, expression in rules:
                if path.startswith(base):
                    inside = path[len(base) - 1 :].replace(base[-1], "/")
                    if expression.fullmatch(inside if "/" in pattern else inside.rpartition("/")[2]):
                        return f"excluded by {pattern}"
            return None

        return reason if rules else None

    def _with_folders(self) -> list[tuple[Excluded, str]]:
        return [(row, self._roots.path(row.root, row.folder)) for row in self._kept]


def _expression(pattern: str) -> re.Pattern[str]:
    """For a name, or a path that starts with a slash. `2019 [raw]` is meant as it is typed."""
    if "/" in pattern and not pattern.startswith(("/", "*/", "**/")):
        pattern = f"/{pattern}"
    return re.compile(f"{fnmatch.translate(pattern)}|{re.escape(pattern)}", re.IGNORECASE)


def _overlap(one: str, other: str) -> bool:
    return sources.relative_to(one, other) is not None or sources.relative_to(other, one) is not None


def _plain(pattern: str, folder: str) -> str:
    """A name to match at any depth or, with a slash, a path from the folder. Empty if it lies outside."""
    if os.path.isabs(os.path.expanduser(pattern)) or pattern.startswith(("./", "../", "s3://")):
        if inside := sources.relative_to(sources.absolute(pattern), folder):
            return f"/{inside}"
        if os.path.exists(pattern) or not pattern.startswith(("/", "./")):
            return ""
    plain = pattern.replace(os.sep, "/").rstrip("/")
    return plain.removeprefix(".") if plain.startswith("./") else plain
