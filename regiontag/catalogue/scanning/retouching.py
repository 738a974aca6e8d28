"""Tells an edited file from another picture under the same name."""

import contextlib
from collections.abc import Sequence

from regiontag.catalogue.catalogue import Catalogue
from regiontag.catalogue.rows import File
from regiontag_core import layout, sources
from regiontag_core.errors import UnreadableFile
from regiontag_core.ids import PictureId
from regiontag_core.media.images import decode_picture, decode_preview
from regiontag_core.vision.likeness import RETOUCHED, UNTOUCHED, is_reworking
from regiontag_core.vision.picture import Picture

#: A video's start is compared with this many of the old one's keyframes, since it may have been trimmed.
_OLD_KEYFRAMES, _NEW_KEYFRAMES, _OPENING_SECONDS = 12, 5, 10.0


def shows_the_same(catalogue: Catalogue, before: File, file: File) -> bool:
    """A shared time of taking settles it. Else the file is compared with the old one's preview."""
    if (before.kind == "video") != (file.kind == "video"):
        return False
    if not before.taken.isdisjoint(file.taken):
        return True
    old = _previews(catalogue, before)
    new = opening_pictures(file) if old else []
    dates_differ = bool(before.taken and file.taken)
    if not new:
        return not dates_differ
    alike = UNTOUCHED if dates_differ else RETOUCHED
    return 2 * sum(any(is_reworking(earlier, picture, alike) for earlier in old) for picture in new) > len(
        new
    )


def opening_pictures(file: File) -> list[Picture]:
    """The photo, or a video's first keyframes. None if it cannot be decoded, which a job will report."""
    try:
        with sources.open_original(file.path) as stream:
            if file.kind != "video":
                return [decode_picture(stream)]
            from regiontag_core.media.video import scan_window

            return [
                picture for _, picture in scan_window(stream, 0, _OPENING_SECONDS).keyframes[:_NEW_KEYFRAMES]
            ]
    except (OSError, UnreadableFile):
        return []


def _previews(catalogue: Catalogue, file: File) -> Sequence[Picture]:
    """Of the latest version that was described."""
    for item in catalogue.files.versions(file.item):
        shots = catalogue.shots([item]).get(item, []) if file.kind == "video" else []
        pictures = [keyframe for shot in shots for keyframe in shot.keyframes][:_OLD_KEYFRAMES] or [
            PictureId(item)
        ]
        with contextlib.suppress(UnreadableFile):
            if previews := list(
                filter(None, (catalogue.packs.read(layout.PREVIEW, each) for each in pictures))
            ):
                return list(map(decode_preview, previews))
    return []
