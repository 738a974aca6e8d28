"""Which sidecars in a folder go with which file."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property

from regiontag_core.media.kinds import kind_of

_KINDS = ("raw", "photo", "video")
#: Within a kind, what a camera saves comes before what is made from it.
_FROM_CAMERAS = (".heic", ".heif", ".hif", ".jpg", ".jpeg")


def is_sidecar(name: str) -> bool:
    return name[-4:].lower() == ".xmp"


def stem_of(name: str) -> str:
    return os.path.splitext(name)[0]


def folded(name: str) -> str:
    """A name as Windows and macOS compare it."""
    return unicodedata.normalize("NFC", name).casefold()


class Namesakes:
    """One folder's names. A sidecar in another letter case counts only if no file is spelt as it is."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = set(names)
        self._sidecars: dict[str, list[str]] = defaultdict(list)
        for name in sorted(filter(is_sidecar, self._names), reverse=True):
            self._sidecars[folded(name[:-4])].append(name)

    def own_sidecar(self, name: str) -> str | None:
        """`photo.jpg.xmp`"""
        return self._sidecar(name, self._names.__contains__)

    def shared_sidecar(self, name: str) -> str | None:
        """`photo.xmp`, whichever of the rivals it belongs to."""
        stem = stem_of(name)
        if stem == name or (stem in self._names and kind_of(stem)):
            return None
        return self._sidecar(stem, lambda other: other in map(stem_of, self.rivals(name)))

    def rivals(self, name: str) -> list[str]:
        """The file and those that differ only in their extension, likeliest owner of `photo.xmp` first."""
        return sorted({name, *self._by_stem.get(folded(stem_of(name)), ())}, key=_precedence)

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        by_stem = defaultdict(list)
        for name in self._names:
            if kind_of(name) in _KINDS:
                by_stem[folded(stem_of(name))].append(name)
        return by_stem

    def _sidecar(self, base: str, is_taken: Callable[[str], bool]) -> str | None:
        if (usual := f"{base}.xmp") in self._names:
            return usual
        found = sorted(self._sidecars.get(folded(base), ()), key=lambda name: name[:-4] != base)
        return next((name for name in found if name[:-4] == base or not is_taken(name[:-4])), None)


def _precedence(name: str) -> tuple[int, bool, bool, str]:
    kind, extension = kind_of(name), os.path.splitext(name)[1].lower()
    rank = _KINDS.index(kind) if kind in _KINDS else len(_KINDS)
    return rank, extension == ".dng", extension not in _FROM_CAMERAS, name
