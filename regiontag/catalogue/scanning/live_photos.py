"""Finds the clips that are part of a Live Photo. A video that merely shares a photo's name is not one."""

import re
from collections.abc import Mapping
from concurrent.futures import Executor

from regiontag.catalogue.catalogue import Catalogue
from regiontag.catalogue.rows import File, Live
from regiontag_core import sources
from regiontag_core.errors import UnreadableFile
from regiontag_core.store.working_copy import EACH

#: Phones record about three seconds, in a few megabytes.
_LONGEST_CLIP, _LARGEST_CLIP = 6.0, 30_000_000
_CLIP_ENDINGS = (".mov", ".mp4")
#: Apple writes one identifier into the clip's metadata and into the photo's Exif.
_IDENTIFIER = re.compile(rb"[0-9A-F]{8}(?:-[0-9A-F]{4}){3}-[0-9A-F]{12}")
_IDENTIFIER_KEY, _APPLE_NOTE = b"com.apple.quicktime.content.identifier", b"Apple iOS\0"
_NOTE_BYTES = 4096


def pair_live_photos(catalogue: Catalogue, found: Mapping[str, tuple[int, int]], readers: Executor) -> None:
    """Judges each short video that a scan has `found` beside a photo, once."""
    short = [
        path
        for path, (size, _) in found.items()
        if path[-4:].lower() in _CLIP_ENDINGS and size <= _LARGEST_CLIP
    ]
    clips = [file for file in catalogue.files.at(short).values() if file.kind == "video" and file.item]
    judged = {row[:2] for row in catalogue.db.select(Live, f"clip IN {EACH}", [clip.item for clip in clips])}
    beside = ((clip, catalogue.files.photo_beside(clip)) for clip in clips)
    pairs = [(clip, photo) for clip, photo in beside if photo and (clip.item, photo.item) not in judged]
    verdicts = zip(pairs, readers.map(lambda pair: _is_live(*pair), pairs), strict=True)
    catalogue.write(
        Live(clip.item, photo.item, is_live) for (clip, photo), is_live in verdicts if is_live is not None
    )


def _is_live(clip: File, photo: File) -> bool | None:
    """None if one of them cannot be read now."""
    try:
        with sources.open_original(clip.path) as video, sources.open_original(photo.path) as still:
            content = video.read()
            ours, theirs = _identifiers(content, _IDENTIFIER_KEY), _identifiers(still.read(), _APPLE_NOTE)
            if not ours.isdisjoint(theirs):
                return True
            from regiontag_core.media.video import probe_video

            if probe_video(video).duration > _LONGEST_CLIP:
                return False
    except OSError:
        return None
    except UnreadableFile:
        return False
    # Exports and other makers' phones leave the identifier out.
    from regiontag.catalogue.scanning.retouching import opening_pictures
    from regiontag_core.vision.likeness import MOVING, is_reworking

    frames, stills = opening_pictures(clip), opening_pictures(photo)
    return bool(frames and stills) and all(is_reworking(stills[0], frame, MOVING) for frame in frames)


def _identifiers(content: bytes, marker: bytes) -> set[bytes]:
    start = content.find(marker)
    return set(_IDENTIFIER.findall(content, start, start + _NOTE_BYTES)) if start >= 0 else set()
