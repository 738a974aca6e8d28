"""JPEG, PNG, TIFF, WebP, GIF, BMP and AVIF, read by Pillow."""

import io
import re
import struct
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import BinaryIO

import numpy as np
from PIL import (
    AvifImagePlugin,
    BmpImagePlugin,
    GifImagePlugin,
    Image,
    ImageFile,
    PngImagePlugin,
    TiffImagePlugin,
    WebPImagePlugin,
)

from regiontag_core.media.colour import LAB_SIGN_BITS
from regiontag_core.media.jpeg import mended_jpeg, open_jpeg
from regiontag_core.media.mending import mended_png, mended_webp
from regiontag_core.media.orientation import exif_from_png_text, stated_orientation
from regiontag_core.media.raster import (
    MEGAPIXEL_LIMITS,
    Box,
    Raster,
    Size,
    check_memory,
    check_size,
    enlarged,
    on_white,
    stored_region,
    to_eight_bits,
)

# Each is called directly, so that no other plugin ever sees a user's file.
_PLUGINS: dict[str, type[ImageFile.ImageFile]] = {
    "PNG": PngImagePlugin.PngImageFile,
    "TIFF": TiffImagePlugin.TiffImageFile,
    "WebP": WebPImagePlugin.WebPImageFile,
    "GIF": GifImagePlugin.GifImageFile,
    "BMP": BmpImagePlugin.BmpImageFile,
    "AVIF": AvifImagePlugin.AvifImageFile,
}
_MENDERS = {"PNG": mended_png, "WebP": mended_webp}
# What Pillow raises for a flaw in a file.
_FLAWS = (OSError, SyntaxError, ValueError, IndexError, struct.error)
_PADDING = bytes(16)
SHORTEST_DRAFT_SIDE = 768
_LARGEST_PROGRESSIVE_DECODE = 64_000_000
# AVIF's "colr" box and PNG's "cICP" chunk, of which Pillow reports neither.
_CODE_POINTS = {"AVIF": rb"colrnclx\0(.)\0(.)", "PNG": rb"\0\0\0\x04cICP(.)(.)"}

Image.MAX_IMAGE_PIXELS = max(MEGAPIXEL_LIMITS.values()) * 1_000_000
AvifImagePlugin.DEFAULT_MAX_THREADS = 1
PngImagePlugin.MAX_TEXT_CHUNK = 1 << 24  # Editors write XMP packets beyond Pillow's 1 MB.
# Pillow warns of damaged metadata, which does no harm to the pixels.
warnings.filterwarnings("ignore", module=r"PIL\.TiffImagePlugin")


def read_jpeg(stream: BinaryIO, box: Box | None, long_side: int = 0, default_orientation: int = 1) -> Raster:
    """Decodes at the smallest scale that is fine enough for `box`.

    A RAW file's preview stands for an original with another `long_side`, and may state no orientation.
    """
    # A copy that was broken off may be filled up with zeros, which the decoder would take for pixels.
    stream.seek(-len(_PADDING), io.SEEK_END)
    if stream.read() != _PADDING:
        stream.seek(0)
        with suppress(*_FLAWS):
            return _read_jpeg(stream, box, long_side, default_orientation)
    return _read_jpeg(_mended(stream, mended_jpeg), box, long_side, default_orientation)


def _read_jpeg(stream: BinaryIO, box: Box | None, long_side: int, default_orientation: int) -> Raster:
    image = open_jpeg(stream)
    width, height = image.size
    original_size = enlarged(image.size, long_side)
    orientation = _orientation(image)
    orientation = default_orientation if orientation == 1 else orientation

    left, top, right, bottom = stored_region(original_size, orientation, box)
    reduction = max(1, max(right - left, bottom - top) * width // original_size[0] // SHORTEST_DRAFT_SIDE)
    if image.info.get("progressive") and width * height > _LARGEST_PROGRESSIVE_DECODE:
        reduction = max(reduction, 4)  # Its coefficients already take most of the memory.
    image.draft(None, (max(1, width // reduction), max(1, height // reduction)))
    image.load()
    return _raster(image, original_size, orientation)


def read_other(stream: BinaryIO, format_name: str) -> Raster:
    """Decodes the first frame or page."""
    if format_name in _MENDERS:
        with suppress(*_FLAWS):
            return _read_other(stream, format_name)
        stream = _mended(stream, _MENDERS[format_name])
    return _read_other(stream, format_name)


def _mended(stream: BinaryIO, mend: Callable[[bytes], bytes]) -> BinaryIO:
    check_memory(4 * stream.seek(0, io.SEEK_END))  # The file, its pieces, and the copies made from them.
    stream.seek(0)
    return io.BytesIO(mend(stream.read()))


def _read_other(stream: BinaryIO, format_name: str) -> Raster:
    head = stream.read(4096)
    stream.seek(0)
    image = _PLUGINS[format_name](stream)
    check_size(image.size, format_name)
    image.load()
    # Pillow turns a TIFF upright as it loads it.
    raster = _raster(image, image.size, 1 if format_name == "TIFF" else _orientation(image))
    if format_name in _CODE_POINTS and (match := re.search(_CODE_POINTS[format_name], head, re.DOTALL)):
        raster.code_points = ord(match[1]), ord(match[2])
    return raster


def _orientation(image: Image.Image) -> int:
    exif = image.info.get("exif") or exif_from_png_text(image.info.get("Raw profile type exif", ""))
    return stated_orientation(exif, image.info.get("xmp") or b"")


def _raster(image: Image.Image, original_size: Size, orientation: int) -> Raster:
    deep = image.mode.startswith(("I", "F"))
    black, white = _grey_range(image) if deep else (0, 255)
    if deep or image.mode in ("1", "L", "LA"):
        mode = "L"
    else:
        mode = image.mode if image.mode in ("CMYK", "LAB") else "RGB"
    read_mode = mode + "A" if image.has_transparency_data else mode

    def read(region: Box) -> np.ndarray:
        part = image if region == (0, 0, *image.size) else image.crop(region)
        if deep:
            return to_eight_bits(np.asarray(part), black, white)
        pixels = np.asarray(part if part.mode == read_mode else part.convert(read_mode))
        if mode == "LAB":
            return pixels ^ LAB_SIGN_BITS
        return pixels if read_mode == mode else on_white(pixels)

    profile = image.info.get("icc_profile")
    return Raster(
        original_size, image.size, read, mode, orientation, profile if isinstance(profile, bytes) else None
    )


def _grey_range(image: Image.Image) -> tuple[float, float]:
    """Black and white of a 16-bit, 32-bit or floating-point grey picture.

    Instruments store measurements of any range in these types; such values are stretched to be seen.
    """
    sample = np.asarray(
        image.resize((min(image.width, 512), min(image.height, 512)), Image.Resampling.NEAREST)
    )
    values = sample[np.isfinite(sample)]
    low, high = (float(values.min()), float(values.max())) if values.size else (0, 0)
    white = 1 if image.mode == "F" else 65535
    if low == high or (low >= -white / 16 and white / 16 <= high <= 2 * white):
        return 0, white
    return low, high
