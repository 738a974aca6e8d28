"""Which files and folders are no part of a user's library, and why."""

import os
import re
from collections.abc import Callable, Container

from regiontag_core.media.kinds import kind_of
from regiontag_core.store.base import MARKER

#: Gives the reason to leave out a relative POSIX path, or None.
Rule = Callable[[str], str | None]

_HOUSEKEEPING_NAMES = frozenset(
    {
        "#recycle",
        "#snapshot",
        "$recycle.bin",
        "@eadir",
        "@recently-snapshot",
        "@recycle",
        "@sharebin",
        "@tmp",
        "__macosx",
        "desktop.ini",
        "ehthumbs.db",
        "lost+found",
        "network trash folder",
        "recycler",
        "system volume information",
        "thumbs.db",
    }
)
# Lightroom's previews, and cameras' small copies of their videos.
_HOUSEKEEPING_ENDINGS = (".lrdata", ".lrcat-data", ".lrprev", ".thm", ".lrv", ".lrf")

_FROM_APPLE = "choose File > Export there, with IPTC as XMP, and add the exported folder"
_FROM_OTHERS = "export the originals from it, and add the exported folder"
#: These may hold a user's only originals, among thumbnails and a database that nothing else may write to.
_PACKAGES = {
    ".photoslibrary": f"a library of Apple Photos ({_FROM_APPLE})",
    **{
        ending: f"a library of {program} ({_FROM_OTHERS})"
        for program, endings in {
            "iPhoto": (".photolibrary", ".migratedphotolibrary", "iphoto library"),
            "Aperture": (".aplibrary", ".migratedaplibrary"),
            "iMovie": (".imovielibrary",),
            "Final Cut": (".fcpbundle",),
            "Capture One": (".cocatalog",),
            "Lightroom": (".lrlibrary",),
        }.items()
        for ending in endings
    },
}
_CACHE = "a program's cache"
#: Of Capture One, Luminar, Mylio, ON1, iTunes, Nextcloud, Plex and Jellyfin.
_CACHE_FOLDERS = re.compile(
    r"(?:^|/)(?:captureone/cache|luminar[^/]*/(?:previewcache|cachedocuments)|generated images\.bundle"
    r"|perfectbrowsecache|ipod photo cache|appdata_[^/]+/preview|plex media server/(?:cache|metadata|media)"
    r"|[^/]+\.trickplay)$"
)
#: Immich marks its folders of originals in the same way as these.
_IMMICH_CACHES = ("thumbs", "encoded-video", "profile")
_MARKED = {
    ".nomedia": "marked .nomedia",
    "CACHEDIR.TAG": _CACHE,
    ".ppstorage": _CACHE,
}


def is_housekeeping(name: str) -> bool:
    """Whether a file or folder of this name is hidden, or kept by a program for itself."""
    name = name.lower()
    if name in _HOUSEKEEPING_NAMES or name.startswith("."):
        return True
    if name.endswith("_original"):  # exiftool's backup of a file
        return kind_of(name.removesuffix("_original")) is not None
    return name.endswith(_HOUSEKEEPING_ENDINGS)


def reason_to_skip(relative: str, excluded: Rule | None = None) -> str | None:
    """For a file or folder, by its name alone."""
    if is_housekeeping(relative.rpartition("/")[2]):
        return "hidden or housekeeping"
    return excluded(relative) if excluded else None


def reason_to_skip_folder(path: str, names: Container[str], named: bool = False) -> str | None:
    """By its path and the `names` in it. One that the user `named` is read, unless it is a package."""
    if MARKER in names:
        return "regiontag collection"
    folded = path.replace(os.sep, "/").lower()
    if (package := _package(folded)) or named:
        return package
    if _CACHE_FOLDERS.search(folded) or (".immich" in names and folded.rpartition("/")[2] in _IMMICH_CACHES):
        return _CACHE
    return next((reason for marker, reason in _MARKED.items() if marker in names), None)


def reason_on_path(relative: str, rule: Rule) -> str | None:
    """The rule's reason for the file, or for a folder above it."""
    parts = relative.split("/")
    return next(filter(None, (rule("/".join(parts[:depth])) for depth in range(1, len(parts) + 1))), None)


def package_around(path: str) -> str | None:
    """Names the manager's library that the file lies in, if it does."""
    return next(filter(None, map(_package, path.lower().split(os.sep)[:-1])), None)


def _package(folded: str) -> str | None:
    return next((reason for ending, reason in _PACKAGES.items() if folded.endswith(ending)), None)
