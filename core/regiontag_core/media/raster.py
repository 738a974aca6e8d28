"""Stored pixels of any format, and the one way from them to a Picture."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from regiontag_core.errors import RegiontagError, UnreadableFile
from regiontag_core.media import colour
from regiontag_core.vision.picture import Picture, resize

WORKING_SIDE = 1024

Size = tuple[int, int]
Box = tuple[int, int, int, int]

# What stays within 2 GB, given the copies that each format's decoder makes.
MEGAPIXEL_LIMITS = {
    "JPEG": 250,
    "HEIF": 210,
    "PNG": 250,
    "TIFF": 250,
    "BMP": 250,
    "GIF": 250,
    "RAW": 250,
    "WebP": 100,
    "AVIF": 100,
    "JPEG XL": 64,
}
# Decoders take memory for each row and for each column. JPEG ends at 65,535, and libpng's default is this.
_LONGEST_SIDE = 1_000_000
_LARGEST_DECODE_BYTES = 1_700_000_000
_STRIP_PIXELS = 1 << 22
# Halving drops an odd row or column, which is much of a picture that is thinner than this at working size.
_THIN_SIDE = 32

# Exif orientation: whether to transpose, then whether to mirror left to right, and top to bottom.
_TURNS = {
    1: (False, False, False),
    2: (False, True, False),
    3: (False, True, True),
    4: (False, False, True),
    5: (True, False, False),
    6: (True, True, False),
    7: (True, True, True),
    8: (True, False, True),
}


@dataclass
class Raster:
    """Decoded pixels as the file stores them: not yet upright, and in the file's colours."""

    original_size: Size
    size: Size  # Smaller than the original's after a reduced decode, and for a RAW file's preview.
    read: Callable[[Box], np.ndarray]  # Opaque 8-bit pixels within (left, top, right, bottom).
    mode: str  # Of what `read` gives: L, RGB, CMYK or LAB.
    orientation: int = 1
    profile: bytes | None = None
    code_points: tuple[int, int] | None = None  # H.273 primaries and transfer, which a profile overrules.

    def picture(self, box: Box | None, long_side: int = WORKING_SIDE) -> Picture:
        """The whole, or the part (x, y, w, h) of the upright original, shrunk to `long_side`."""
        left, top, right, bottom = stored_region(self.original_size, self.orientation, box)
        left, right = _scaled_span(left, right, self.size[0] / self.original_size[0])
        top, bottom = _scaled_span(top, bottom, self.size[1] / self.original_size[1])
        pixels = self._shrunk((left, top, right, bottom), long_side)
        if self.code_points and not self.profile and self.mode == "RGB":
            rgb = colour.code_points_to_srgb(pixels, *self.code_points)
        else:
            rgb = colour.profile_to_srgb(pixels, self.mode, self.profile)
        return Picture(upright(rgb, self.orientation), upright_size(self.original_size, self.orientation))

    def _shrunk(self, region: Box, long_side: int) -> np.ndarray:
        left, top, right, bottom = region
        width, height = working_size((right - left, bottom - top), long_side)
        if min(width, height) < _THIN_SIDE:
            return self._shrunk_thin(region, width, height)
        if (right - left) * (bottom - top) <= _STRIP_PIXELS:
            return resize(self.read(region), width, height)
        # Strip by strip, so that a large picture is never copied whole.
        factor = 1 << (min((right - left) // width, (bottom - top) // height).bit_length() - 1)
        right, bottom = right - (right - left) % factor, bottom - (bottom - top) % factor
        step = factor * max(1, _STRIP_PIXELS // (factor * (right - left)))
        strips = (self.read((left, y, right, min(y + step, bottom))) for y in range(top, bottom, step))
        reduced = [resize(strip, strip.shape[1] // factor, strip.shape[0] // factor) for strip in strips]
        return resize(np.concatenate(reduced), width, height)

    def _shrunk_thin(self, region: Box, width: int, height: int) -> np.ndarray:
        """Piece by piece along the long side, each piece giving a whole number of the result's pixels."""
        left, top, right, bottom = region
        count = math.ceil((right - left) * (bottom - top) / _STRIP_PIXELS)
        across, down = (count, 1) if width > height else (1, count)
        pieces = [
            cv2.resize(self.read((x0, y0, x1, y1)), (piece_width, piece_height), interpolation=cv2.INTER_AREA)
            for x0, x1, piece_width in _pieces(left, right, width, across)
            for y0, y1, piece_height in _pieces(top, bottom, height, down)
        ]
        return np.concatenate(pieces, axis=int(width > height))


def _pieces(start: int, end: int, shrunk_length: int, count: int) -> Iterator[tuple[int, int, int]]:
    """Splits a span. Gives each piece's start, end and share of `shrunk_length`."""
    scale = (end - start) / shrunk_length
    for first, last in pairwise(shrunk_length * number // count for number in range(count + 1)):
        yield start + round(first * scale), start + round(last * scale), last - first


def array_raster(pixels: np.ndarray, white: float | None = None) -> Raster:
    """From grey or RGB samples (H, W) or (H, W, C) of any type, with or without alpha."""
    pixels = np.atleast_3d(pixels)
    height, width, channels = pixels.shape
    white = white or (np.iinfo(pixels.dtype).max if pixels.dtype.kind in "iu" else 1)

    def read(region: Box) -> np.ndarray:
        left, top, right, bottom = region
        part = to_eight_bits(pixels[top:bottom, left:right, :4], 0, white)
        return on_white(part) if part.shape[2] in (2, 4) else part

    return Raster((width, height), (width, height), read, "L" if channels < 3 else "RGB")


def to_eight_bits(samples: np.ndarray, black: float, white: float) -> np.ndarray:
    """255 (samples - black) / (white - black), rounded and clipped; what is not a number is black."""
    if samples.dtype == np.uint8 and (black, white) == (0, 255):
        return samples
    scaled = (samples.astype(np.float32) - black) * (255 / (white - black)) + 0.5
    return np.fmin(np.fmax(scaled, 0), 255).astype(np.uint8)


def on_white(pixels: np.ndarray) -> np.ndarray:
    """(H, W, C - 1) from 8-bit (H, W, C) with alpha last: 255 - (255 - colour) alpha / 255."""
    *colours, alpha = cv2.split(pixels)
    ink = [cv2.multiply(cv2.bitwise_not(channel), alpha, scale=1 / 255) for channel in colours]
    return cv2.bitwise_not(cv2.merge(ink))


def check_size(size: Size, format_name: str) -> None:
    """Refuses a picture from its header, before memory is taken for it."""
    limit = MEGAPIXEL_LIMITS[format_name]
    if size[0] * size[1] > limit * 1_000_000:
        raise UnreadableFile(
            f"the picture has {size[0]:,} × {size[1]:,} pixels, and the limit for {format_name} is "
            f"{limit} megapixels; add a smaller copy"
        )
    if max(size) > _LONGEST_SIDE:
        raise UnreadableFile(
            f"the picture has {size[0]:,} × {size[1]:,} pixels, and the limit for a side is "
            f"{_LONGEST_SIDE:,}; add a smaller copy"
        )


def check_memory(needed: int) -> None:
    """Refuses a picture within the limit whose layout needs too many bytes all the same."""
    if needed > _LARGEST_DECODE_BYTES:
        raise UnreadableFile(
            f"the picture needs {needed / 1e9:.1f} GB to decode, and the limit is "
            f"{_LARGEST_DECODE_BYTES / 1e9} GB; add a smaller copy"
        )


def working_size(size: Size, long_side: int = WORKING_SIDE) -> Size:
    """`size`, shrunk to the working size if it is larger."""
    scale = min(1, long_side / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def enlarged(size: Size, long_side: int) -> Size:
    """`size`, enlarged to `long_side` if it is smaller."""
    scale = max(1, long_side / max(size))
    return round(size[0] * scale), round(size[1] * scale)


def upright_size(size: Size, orientation: int) -> Size:
    return (size[1], size[0]) if _TURNS[orientation][0] else size


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Turns stored pixels (H, W, 3) as their Exif orientation says. The result is contiguous and writable."""
    transpose, mirror_x, mirror_y = _TURNS[orientation]
    if transpose:
        pixels = cv2.transpose(pixels)
    if mirror_x or mirror_y:
        pixels = cv2.flip(pixels, -1 if mirror_x and mirror_y else int(mirror_x))
    return np.require(pixels, requirements=["C", "W"])


def orientation_of_turns(transpose: bool, mirror_x: bool, mirror_y: bool) -> int:
    return next(number for number, turns in _TURNS.items() if turns == (transpose, mirror_x, mirror_y))


def stored_region(size: Size, orientation: int, box: Box | None) -> Box:
    """Where the upright picture's box (x, y, w, h) lies in the stored one, as (left, top, right, bottom)."""
    if box is None:
        return 0, 0, *size
    width, height = upright_size(size, orientation)
    x, y, box_width, box_height = box
    left, top, right, bottom = max(x, 0), max(y, 0), min(x + box_width, width), min(y + box_height, height)
    if left >= right or top >= bottom:
        raise RegiontagError(
            f"the box {x},{y},{box_width},{box_height} covers no part of the picture, which is "
            f"{width} × {height} pixels; give X,Y,W,H in pixels from its top left corner"
        )
    transpose, mirror_x, mirror_y = _TURNS[orientation]
    if mirror_x:
        left, right = width - right, width - left
    if mirror_y:
        top, bottom = height - bottom, height - top
    return (top, left, bottom, right) if transpose else (left, top, right, bottom)


def _scaled_span(start: int, end: int, scale: float) -> tuple[int, int]:
    scaled_end = max(1, round(end * scale))
    return min(round(start * scale), scaled_end - 1), scaled_end
