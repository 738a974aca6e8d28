"""Runs DINOv2-small on one picture, at the picture's own aspect."""

import functools
import math

import cv2
import numpy as np

from regiontag_core.models.pinned import DINOV2
from regiontag_core.models.runtime import session
from regiontag_core.vision.picture import cut_patches, resize

WIDTH, PATCH, TRAINED_GRID = 384, 14, 37
#: The most patches a picture is cut into. Time grows a little faster than this number.
PATCH_BUDGET = 170
#: Longer pictures are squeezed to this aspect, so that a panorama keeps several rows of patches.
LONGEST_ASPECT = 4.0


def patch_grid(height: int, width: int) -> tuple[int, int]:
    """The rows and columns of patches that fill the budget at about the picture's aspect."""
    aspect = min(max(height, width) / min(height, width), LONGEST_ASPECT)
    short = round(math.sqrt(PATCH_BUDGET / aspect))
    long = min(round(short * aspect), PATCH_BUDGET // short)
    return (short, long) if height <= width else (long, short)


def fit_to_grid(rgb: np.ndarray) -> np.ndarray:
    """The whole picture, resized to its patch grid."""
    rows, columns = patch_grid(*rgb.shape[:2])
    return resize(rgb, columns * PATCH, rows * PATCH)


@functools.cache
def position_mix(length: int) -> np.ndarray:
    """(length, 37) weights that resample one axis of the trained position grid.

    OpenCV's bicubic kernel is the one that the model was trained with (a = -0.75, no smoothing).
    """
    return cv2.resize(
        np.eye(TRAINED_GRID, dtype=np.float32), (TRAINED_GRID, length), interpolation=cv2.INTER_CUBIC
    )


def tokens(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The final and a middle layer's tokens of `fit_to_grid`'s pixels.

    Each is (1 + patches, 384) float32: the class token, then the patches row by row.
    """
    patches = cut_patches(pixels, PATCH)
    rows, columns = patches.shape[:2]
    inputs = {"patches": patches, "row_mix": position_mix(rows), "column_mix": position_mix(columns)}
    final, middle = session(DINOV2).run(None, inputs)
    return final[0], middle[0]
