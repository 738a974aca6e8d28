"""Runs DINOv2-small on one picture, at the picture's own aspect."""

import functools
import math
from typing import Any

import cv2
import numpy as np

from regiontag_core.models.pinned import DINOV2
from regiontag_core.vision.picture import resize

WIDTH, PATCH, TRAINED_GRID = 384, 14, 37
#: The most patches a picture is cut into. Time grows a little faster than this number.
PATCH_BUDGET = 130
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


def cut_patches(pixels: np.ndarray) -> np.ndarray:
    """(14 * rows, 14 * columns, 3) pixels as (rows, columns, 14 * 14 * 3)."""
    rows, columns = pixels.shape[0] // PATCH, pixels.shape[1] // PATCH
    return pixels.reshape(rows, PATCH, columns, -1).swapaxes(1, 2).reshape(rows, columns, -1)


@functools.cache
def position_mix(length: int) -> np.ndarray:
    """(length, 37) weights that resample one axis of the trained position grid.

    OpenCV's bicubic kernel is the one that the model was trained with (a = -0.75, no smoothing).
    """
    return cv2.resize(
        np.eye(TRAINED_GRID, dtype=np.float32), (TRAINED_GRID, length), interpolation=cv2.INTER_CUBIC
    )


@functools.cache
def _session() -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    # The graph is already fused, so searching it for fusions would only slow the start.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(DINOV2.file(), options, providers=["CPUExecutionProvider"])


def tokens(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The final and a middle layer's tokens of `fit_to_grid`'s pixels.

    Each is (1 + patches, 384) float32: the class token, then the patches row by row.
    """
    patches = cut_patches(pixels)
    rows, columns = patches.shape[:2]
    inputs = {"patches": patches, "row_mix": position_mix(rows), "column_mix": position_mix(columns)}
    final, middle = _session().run(None, inputs)
    return final[0], middle[0]
