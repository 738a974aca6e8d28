"""Photo files to Pictures, and Pictures to the JPEGs that a collection stores."""

import io
from typing import BinaryIO

import cv2
import numpy as np
from PIL import Image

from regiontag_core.errors import UnreadableFile
from regiontag_core.media.decoding import decoding
from regiontag_core.media.kinds import HEAD_BYTES, format_of
from regiontag_core.media.pillow_formats import SHORTEST_DRAFT_SIDE, read_jpeg, read_other
from regiontag_core.media.raster import Box, Raster
from regiontag_core.vision.picture import Picture

PREVIEW_SIDE = 512


def decode_picture(stream: BinaryIO, box: Box | None = None) -> Picture:
    """Decodes a seekable stream, in the format that its content shows, to upright sRGB at working size.

    `box` is (x, y, w, h) in the upright original's pixels, and is clipped to the picture. `original_size`
    is the whole picture's, with or without a box.
    """
    with decoding(stream, "picture") as source:
        return _read(source, box).picture(box)


def decode_finely(stream: BinaryIO, reduction: int) -> Picture:
    """The whole picture at 1 / `reduction` of its own size, however large that is."""
    # A JPEG is decoded just finely enough for the box that is asked for.
    side = SHORTEST_DRAFT_SIDE * reduction
    with decoding(stream, "picture") as source:
        raster = _read(source, (0, 0, side, side))
        return raster.picture(None, max(raster.original_size) // reduction)


def _read(stream: BinaryIO, box: Box | None) -> Raster:
    format_name = format_of(stream.read(HEAD_BYTES))
    stream.seek(0)
    # The rarer formats' libraries are imported by the workers that meet them.
    match format_name:
        case "JPEG":
            return read_jpeg(stream, box)
        case "PNG" | "WebP" | "GIF" | "BMP" | "AVIF":
            return read_other(stream, format_name)
        case "HEIF":
            from regiontag_core.media.heif import read_heif

            return read_heif(stream)
        case "TIFF":
            from regiontag_core.media.tiff import read_tiff

            return read_tiff(stream, box)
        case "RAW":
            from regiontag_core.media.raw import read_raw

            return read_raw(stream, box)
        case "JXL":
            from regiontag_core.media.jpeg_xl import read_jpeg_xl

            return read_jpeg_xl(stream, box)
        case "video":
            raise UnreadableFile("the file is a video, not a picture")
    raise UnreadableFile("the file is not a picture in a format that regiontag reads")


def encode_preview(picture: Picture) -> bytes:
    """A small JPEG for the page and for `explain`. Its only metadata is a comment: the original's `WxH`."""
    jpeg = _encode_jpeg(picture.reduced(PREVIEW_SIDE), 80, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_420)
    comment = b"%dx%d" % picture.original_size
    after_jfif = 4 + int.from_bytes(jpeg[4:6])
    return jpeg[:after_jfif] + b"\xff\xfe" + (2 + len(comment)).to_bytes(2) + comment + jpeg[after_jfif:]


def decode_preview(jpeg: bytes) -> Picture:
    """Reads what `encode_preview` made."""
    with decoding(io.BytesIO(jpeg), "preview") as source:
        image = Image.open(source, formats=["JPEG"])
        width, height = map(int, image.info["comment"].split(b"x"))
        return Picture(np.asarray(image), (width, height))


def serves_as_original(preview: Picture) -> bool:
    """Whether a model that sees 224 pixels a side does as well with it.

    Shrinking it that far hides its compression. A small photo's preview, or a panorama's, is not shrunk.
    """
    return max(preview.original_size) > PREVIEW_SIDE and min(preview.rgb.shape[:2]) >= PREVIEW_SIDE // 2


def encode_keyframe(picture: Picture) -> bytes:
    """A JPEG at working size, good enough to be described in place of the frame."""
    return _encode_jpeg(picture.rgb, 95, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444)


def _encode_jpeg(rgb: np.ndarray, quality: int, sampling: int) -> bytes:
    options = [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, sampling]
    return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), options)[1].tobytes()
