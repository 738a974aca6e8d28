"""Opens a video file, and nothing that it refers to."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import BinaryIO

import av
from av.container import InputContainer

from regiontag_core.errors import UnreadableFile
from regiontag_core.media.decoding import decoding
from regiontag_core.media.kinds import HEAD_BYTES, format_of
from regiontag_core.media.surveyed_track import SurveyedTrack
from regiontag_core.media.video_clock import Landmark
from regiontag_core.media.video_track import VideoTrack

# FFmpeg's names. The first state every frame's time and can be sought by it; the others have to be surveyed.
_TIMED_FORMATS = ("mov", "matroska")
_SURVEYED_FORMATS = ("avi", "mpegts", "mpeg", "mpegvideo", "asf", "dv", "flv", "ogg", "mxf", "rm")
# Playlists and other formats that name further files are never tried, and no protocol may be opened.
_OPEN_OPTIONS = {
    "format_whitelist": ",".join(_TIMED_FORMATS + _SURVEYED_FORMATS),
    "protocol_whitelist": "none",
}


@contextmanager
def open_track(stream: BinaryIO, landmarks: Sequence[Landmark], start: float) -> Iterator[VideoTrack]:
    """Opens the video in a seekable stream, to read it once from `start` onwards."""
    with decoding(stream, "video") as source:
        with _open_container(source) as container:
            if container.format.name.partition(",")[0] in _TIMED_FORMATS:
                yield VideoTrack(container)
                return
            track = SurveyedTrack(container)
            if track.skip_towards(start, landmarks):
                yield track
                return
        with _open_container(source) as container:
            yield SurveyedTrack(container)


def _open_container(source: BinaryIO) -> InputContainer:
    source.seek(0)
    head = source.read(HEAD_BYTES)
    source.seek(0)
    try:
        return av.open(source, "r", container_options=_OPEN_OPTIONS, metadata_errors="replace")
    except av.FFmpegError:
        if format_of(head) in ("video", "audio") or head[4:8] in (b"free", b"skip", b"pnot"):
            raise
        raise UnreadableFile(
            "the file is not an MP4, AVI, MPEG or other video that regiontag reads"
        ) from None
