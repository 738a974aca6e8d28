"""A decoded picture, shared by all the cues that describe it."""

from collections.abc import Callable
from typing import Any, TypeVar

import cv2
import numpy as np

Derived = TypeVar("Derived")


class Picture:
    """Upright sRGB pixels (H, W, 3) uint8, at most 1,024 on the long side and at least 1 on each."""

    def __init__(self, rgb: np.ndarray, original_size: tuple[int, int] | None = None) -> None:
        self.rgb = rgb
        self.original_size = original_size or (rgb.shape[1], rgb.shape[0])
        self._derived: dict[Callable[[Picture], Any], Any] = {}

    def reduced(self, long_side: int) -> np.ndarray:
        """The pixels, shrunk to `long_side` if they are larger."""
        height, width = self.rgb.shape[:2]
        scale = long_side / max(height, width)
        if scale >= 1:
            return self.rgb
        return resize(self.rgb, max(1, round(width * scale)), max(1, round(height * scale)))

    def shared(self, compute: "Callable[[Picture], Derived]") -> Derived:
        """`compute(self)`, worked out once however many cues ask for it."""
        if compute not in self._derived:
            self._derived[compute] = compute(self)
        return self._derived[compute]


def resize(pixels: np.ndarray, width: int, height: int) -> np.ndarray:
    """Resizes without aliasing.

    OpenCV's area filter is several times faster at a factor of exactly two than at any other, so this
    halves while it can, and interpolates the rest.
    """
    while pixels.shape[1] >= 2 * width and pixels.shape[0] >= 2 * height:
        half_height, half_width = pixels.shape[0] // 2, pixels.shape[1] // 2
        even = pixels[: 2 * half_height, : 2 * half_width]
        pixels = cv2.resize(even, (half_width, half_height), interpolation=cv2.INTER_AREA)
    if pixels.shape[:2] == (height, width):
        return pixels
    squeezed = pixels.shape[1] >= 2 * width or pixels.shape[0] >= 2 * height
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA if squeezed else cv2.INTER_LINEAR)


def cut_patches(pixels: np.ndarray, side: int) -> np.ndarray:
    """(side * rows, side * columns, 3) pixels as (rows, columns, side * side * 3)."""
    rows, columns = pixels.shape[0] // side, pixels.shape[1] // side
    return pixels.reshape(rows, side, columns, -1).swapaxes(1, 2).reshape(rows, columns, -1)
