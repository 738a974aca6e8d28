"""Tells an edited file from another picture under the same name."""

import contextlib
import itertools
from collections.abc import Sequence

from regiontag.library.files import File
from regiontag.library.library import Library
from regiontag_core import sources
from regiontag_core.errors import MissingObject, UnreadableFile
from regiontag_core.media.images import decode_picture, decode_preview
from regiontag_core.store import layout
from regiontag_core.store.base import fanned
from regiontag_core.vision.likeness import RETOUCHED, UNTOUCHED, is_reworking
from regiontag_core.vision.picture import Picture

#: A video's start is compared with this many of the old one's keyframes, since it may have been trimmed.
_OLD_KEYFRAMES, _NEW_KEYFRAMES, _OPENING_SECONDS = 12, 5, 10.0


def shows_the_same(library: Library, before: File, path: str, file: File) -> bool:
    """A shared time of taking settles it. Else the file is compared with the old one's preview."""
    if (before.kind == "video") != (file.kind == "video"):
        return False
    if not before.taken.isdisjoint(file.taken):
        return True
    old = _previews(library, before)
    new = opening_pictures(path, file) if old else []
    dates_differ = bool(before.taken and file.taken)
    if not new:
        return not dates_differ
    alike = UNTOUCHED if dates_differ else RETOUCHED
    return 2 * sum(any(is_reworking(earlier, picture, alike) for earlier in old) for picture in new) > len(
        new
    )


def opening_pictures(path: str, file: File) -> list[Picture]:
    """The photo, or a video's first keyframes. None if it cannot be decoded, which a job will report."""
    try:
        with sources.open_original(path) as stream:
            if file.kind != "video":
                return [decode_picture(stream)]
            from regiontag_core.media.video import scan_window

            return [
                picture for _, picture in scan_window(stream, 0, _OPENING_SECONDS).keyframes[:_NEW_KEYFRAMES]
            ]
    except (OSError, UnreadableFile):
        return []


def _previews(library: Library, file: File) -> Sequence[Picture]:
    """Of the latest version that was described."""
    for item in library.versions(file.item):
        keyframes = (unit for shot in library.shots(item) for unit in shot.keyframes)
        units = list(itertools.islice(keyframes, _OLD_KEYFRAMES)) if file.kind == "video" else [item]
        with contextlib.suppress(MissingObject, UnreadableFile):
            if previews := [library.store.get(fanned(layout.PREVIEWS, unit)) for unit in units]:
                return [decode_preview(preview) for preview in previews]
    return []
