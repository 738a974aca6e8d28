"""Tells a file that holds more than the one picture that is decoded from it."""

from typing import BinaryIO

import tifffile
from PIL import Image

from regiontag_core.media.decoding import decoding
from regiontag_core.media.kinds import HEAD_BYTES, format_of


def has_several_frames(stream: BinaryIO) -> bool:
    """True for an animation, and for a TIFF or HEIF of several pages. Thumbnails do not count."""
    with decoding(stream, "picture") as source:
        format_name = format_of(source.read(HEAD_BYTES))
        source.seek(0)
        match format_name:
            case "GIF" | "PNG" | "WebP" | "AVIF":
                return bool(getattr(Image.open(source, formats=[format_name]), "is_animated", False))
            case "TIFF":
                with tifffile.TiffFile(source, name="picture") as tiff:
                    return sum(not page.aspage().is_reduced for page in tiff.pages) > 1
            case "HEIF":
                import pillow_heif

                return len(pillow_heif.open_heif(source.read())) > 1
    return False
