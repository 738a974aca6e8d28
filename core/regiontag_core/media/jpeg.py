"""A JPEG's structure: whether it fits in memory, and whether a flawed one still has every pixel."""

import io
import random
import re
import zlib
from collections.abc import Iterator
from typing import BinaryIO

from PIL.JpegImagePlugin import JpegImageFile

from regiontag_core.errors import UnreadableFile
from regiontag_core.media.raster import check_memory, check_size

_START, _END, _SCAN = b"\xff\xd8", b"\xff\xd9", b"\xff\xda"
_BASELINE_FRAMES, _PROGRESSIVE_FRAME = (0xC0, 0xC1), 0xC2
_SEGMENT_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd9-\xfe]")
_END_OF_SCAN = re.compile(rb"\xff[^\0\xff\xd0-\xd7]")
# The tables and the frame; then JFIF and Adobe's, which name the colour space; Exif or XMP; and the profile.
_USEFUL_SEGMENT = re.compile(
    rb"\xff(?:[\xc0-\xdf]|\xe0..JFIF.{10}|\xee..Adobe.{7}|\xe1|\xe2..ICC_PROFILE\0..)", re.DOTALL
)
_RESTART = re.compile(rb"\xff[\xd0-\xd7]")
# Coded data that means nothing.
_NOISE = random.Random(0).randbytes(1024).replace(b"\xff", b"")
# Coded data may happen to end in this many zero bytes before any padding begins.
_ZEROS_OF_DATA = 2
_LACKS_PIXELS = "the picture is damaged or cut short (its data ends before its last pixel)"


def open_jpeg(stream: BinaryIO) -> JpegImageFile:
    """Reads the header, and refuses a picture that is too large to decode."""
    image = JpegImageFile(stream)
    check_size(image.size, "JPEG")
    if image.info.get("progressive"):
        check_memory(2 * len(image.getbands()) * image.width * image.height)
    return image


def mended_jpeg(content: bytes) -> bytes:
    """With an end marker, and without stray bytes or malformed metadata. Fails if pixels are lacking."""
    kept = [_START]
    # Of each component, the 64 coefficients whose last bit has not come yet.
    awaited: set[tuple[int, int]] = set()
    progressive = False
    for segment in _jpeg_segments(content):
        if segment == _END:
            return b"".join([*kept, _END])
        if segment[1] in (*_BASELINE_FRAMES, _PROGRESSIVE_FRAME):
            progressive = segment[1] == _PROGRESSIVE_FRAME
            awaited = {(component, number) for component in segment[10::3] for number in range(64)}
        if _USEFUL_SEGMENT.match(segment):
            kept.append(segment)
        if segment.startswith(_SCAN):
            awaited -= _finished_coefficients(segment, progressive)
            if not awaited:
                return _closed(b"".join(kept), has_end_marker=segment + _END in content)
    raise UnreadableFile(_LACKS_PIXELS)


def _jpeg_segments(content: bytes) -> Iterator[bytes]:
    """Each starts with its marker. A scan's includes its coded data."""
    position = len(_START)
    while (marker := _SEGMENT_MARKER.search(content, position)) and marker[0] != _END:
        position = marker.end() + int.from_bytes(content[marker.end() : marker.end() + 2])
        if marker[0] == _SCAN:
            following = _END_OF_SCAN.search(content, position)
            position = following.start() if following else len(content)
        yield content[marker.start() : position]
    if marker:
        yield _END


def _finished_coefficients(scan: bytes, progressive: bool) -> set[tuple[int, int]]:
    after_components = 5 + 2 * scan[4]
    first, last, bits = scan[after_components : after_components + 3] if progressive else (0, 63, 0)
    numbers = () if bits & 0x0F else range(first, last + 1)
    return {(component, number) for component in scan[5:after_components:2] for number in numbers}


def _closed(jpeg: bytes, has_end_marker: bool) -> bytes:
    """Zeros would decode as pixels, so they count only if the picture ends with the very last of them."""
    if has_end_marker:
        return jpeg + _END
    jpeg = jpeg.rstrip(b"\xff")
    unpadded = jpeg[: len(jpeg.rstrip(b"\0")) + _ZEROS_OF_DATA]
    if _has_every_pixel(unpadded):
        return unpadded + _END
    if jpeg != unpadded and _has_every_pixel(jpeg) and not _has_every_pixel(jpeg[:-1]):
        return jpeg + _END
    raise UnreadableFile(_LACKS_PIXELS)


def _has_every_pixel(jpeg: bytes) -> bool:
    """libjpeg makes up missing data without an error. But if none is missing, what follows has no effect."""
    # The decoder may be waiting for the next of the eight restart markers.
    restart = bytes([0xFF, 0xD0 + len(_RESTART.findall(jpeg, jpeg.rindex(_SCAN))) % 8])
    return _pixel_checksum(jpeg + _END) == _pixel_checksum(jpeg + _NOISE + restart + _NOISE + _END)


def _pixel_checksum(jpeg: bytes) -> int:
    image = open_jpeg(io.BytesIO(jpeg))
    # A quarter of the size is the smallest at which more than each block's mean shows.
    image.draft(None, (max(1, image.width // 4), max(1, image.height // 4)))
    return zlib.crc32(image.tobytes())
