"""The collection's files, by path and by item."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from regiontag.tagfiles.namesakes import folded, stem_of
from regiontag_core import sources

#: Files without the extension of a picture or video that turned out to be neither are remembered, so that
#: a rescan need not open them.
OTHER = "other"
#: What such a file has in place of sidecars. Without it, the file was judged before AVI and MPEG were read.
NO_HOME_VIDEO = "no home video"


class File(NamedTuple):
    #: Empty if the file could not be opened; `error` then says why.
    item: str
    kind: str
    size: int
    modified: int
    #: The sizes and times of its sidecars when they were read.
    sidecars: str = ""
    keywords: Sequence[str] = ()
    people: Sequence[str] = ()
    error: str = ""
    #: Its Exif dates. An edit keeps at least the one of its taking.
    dates: Sequence[str] = ()

    @property
    def state(self) -> tuple[int, int, str, str]:
        """Differs if the file or a sidecar of it has been touched."""
        return self.size, self.modified, self.sidecars, self.error

    @property
    def taken(self) -> set[str]:
        """The dates, less those of a clock that was never set."""
        return {date for date in self.dates if not date.endswith((":01:01 00:00:00", ":01:01 12:00:00"))}


class Files:
    def __init__(self, records: Mapping[str, Any], places: Mapping[str, str], live: Container[str]) -> None:
        """`live` has the `pair_key` of each clip and photo that are one Live Photo."""
        #: Each path's key in the catalogue, which is `root/relative`.
        self.keys: dict[str, str] = {}
        self._records, self._live = records, live
        prefixes = {root: sources.prefix(place) for root, place in places.items()}
        for key in records:
            root, _, relative = key.partition("/")
            prefix = prefixes[root]
            self.keys[prefix + relative.replace("/", prefix[-1])] = key

    def record(self, path: str) -> File | None:
        key = self.keys.get(path)
        return None if key is None else File(*self._records[key])

    @cached_property
    def media(self) -> dict[str, File]:
        """Pictures and videos, in the order that they were added."""
        return {
            path: File(*self._records[key])
            for path, key in self.keys.items()
            if self._records[key][1] != OTHER
        }

    def with_photos(self, paths: Iterable[str]) -> dict[str, str]:
        """Those of the files that have a photo of the same name beside them, each with that photo."""
        return {path: self._photos[stem] for path in paths if (stem := _stem(path)) in self._photos}

    def pair_key(self, clip: str, photo: str) -> str:
        return f"{self.media[clip].item}\t{self.media[photo].item}"

    @cached_property
    def companions(self) -> dict[str, str]:
        """Each RAW file beside its photo and each Live Photo's clip, with that photo: one picture."""
        kinds = ("raw", "video") if self._live else ("raw",)
        return {
            path: photo
            for path, photo in self.with_photos(
                path for path, file in self.media.items() if file.kind in kinds and file.item
            ).items()
            if self.media[path].kind == "raw" or self.pair_key(path, photo) in self._live
        }

    @cached_property
    def companions_of(self) -> dict[str, list[str]]:
        """The paths of each item's companions."""
        paths = defaultdict(list)
        for path in self.companions:
            paths[self.item(path)].append(path)
        return dict(paths)

    @cached_property
    def stands_for(self) -> dict[str, str]:
        """Each companion's own item, and the item of its picture."""
        return {self.media[path].item: self.item(path) for path in self.companions}

    def has(self, item: str) -> bool:
        return item in self.paths_of or item in self.stands_for

    def picture_of(self, item: str) -> str:
        """The item itself, unless it is only a companion."""
        return item if item in self.paths_of else self.stands_for.get(item, item)

    def all_paths(self, item: str) -> list[str]:
        """Every file of the picture: copies and companions."""
        return [*self.paths_of.get(item, ()), *self.companions_of.get(item, ())]

    @cached_property
    def paths_of(self) -> dict[str, list[str]]:
        """Each item's paths, copies included and companions left out."""
        paths: dict[str, list[str]] = {}
        for path, file in self.media.items():
            if file.item and path not in self.companions:
                paths.setdefault(file.item, []).append(path)
        return paths

    def item(self, path: str) -> str:
        """The item that stands for the file in matching."""
        return self.media[self.companions.get(path, path)].item

    def items(self, paths: Iterable[str]) -> list[str]:
        return [item for item in dict.fromkeys(map(self.item, paths)) if item]

    def under(self, scope: Sequence[str]) -> list[str]:
        """The pictures and videos that are, or lie below, one of the paths; all of them if there is none."""
        if not scope:
            return list(self.media)
        named = set(scope)
        folders = tuple(sources.prefix(path) for path in scope if path not in self.media)
        return [path for path in self.media if path in named or path.startswith(folders)]

    @cached_property
    def _photos(self) -> dict[tuple[str, str], str]:
        photos = (path for path, file in self.media.items() if file.kind == "photo" and file.item)
        return {_stem(path): path for path in sorted(photos, reverse=True)}


def _stem(path: str) -> tuple[str, str]:
    folder, name = sources.split(path)
    return folder, folded(stem_of(name))
