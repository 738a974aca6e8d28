"""Where one picture would lie in another if it were a copy: a guess from their stored descriptors.

A copy is turned by quarters, mirrored, scaled and cut, and nothing else. A guess says little, since all
pages of one form give one: `difference.py` decides.
"""

from typing import NamedTuple

import cv2
import numpy as np

from regiontag_core.arrays import Arrays
from regiontag_core.vision.matching import mutual_matches

SIGNATURE_SIDE = 16
#: The length of the signature of a picture with much contrast.
SIGNATURE_LENGTH = 4096
#: Levels by which a copy's tones may have been changed.
MOST_TONE_CHANGE = 32
_RATIO = 0.8
_FEWEST_MATCHES = 5
#: How far a match may miss, and how far a guessed frame may overhang, as shares of the long side.
_MOST_MISS, _MOST_OVERHANG = 0.006, 0.03
_MOST_TILT = np.radians(1.5)
#: Thumbnails' pixels are coarse, so a guessed crop's edges fall between them.
_MOST_MEAN_DIFFERENCE = 30


class Placement(NamedTuple):
    """The second picture, mirrored and then turned, covers this box of the first, which spans 0 to 1."""

    mirrored: bool
    #: Anticlockwise.
    quarter_turns: int
    left: float = 0.0
    top: float = 0.0
    right: float = 1.0
    bottom: float = 1.0

    def orient(self, pixels: np.ndarray) -> np.ndarray:
        """The second picture's pixels, the same way up as the first's."""
        if self.mirrored:
            pixels = cv2.flip(pixels, 1)
        turns = (None, cv2.ROTATE_90_COUNTERCLOCKWISE, cv2.ROTATE_180, cv2.ROTATE_90_CLOCKWISE)
        return pixels if (turn := turns[self.quarter_turns]) is None else cv2.rotate(pixels, turn)

    @property
    def corners(self) -> np.ndarray:
        return np.array([[self.left, self.top], [self.right, self.bottom]])

    def is_near(self, other: "Placement") -> bool:
        """Whether aligning would bring both to the same place."""
        return self[:2] == other[:2] and bool(np.abs(self.corners - other.corners).max() <= _MOST_MISS)


def inverse_box(corners: np.ndarray) -> np.ndarray:
    """Where the first picture lies in the second, given the (2, 2) corners of the second in the first."""
    return (np.array([[0], [1]]) - corners[0]) / (corners[1] - corners[0])


def overhang(corners: np.ndarray) -> np.ndarray:
    """How far a box reaches beyond the picture that it lies in, along x and y."""
    return np.maximum(-corners[0], corners[1] - 1).clip(0)


def signature(thumbnail: np.ndarray) -> np.ndarray:
    """(259,) int16 that no turn, mirror or resize changes, and brightness and contrast only a little.

    Mirroring changes only the signs of a cosine transform, and a quarter turn also transposes it.
    """
    small = cv2.resize(thumbnail.astype(np.float32), (SIGNATURE_SIDE,) * 2, interpolation=cv2.INTER_AREA)
    waves = np.abs(cv2.dct(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)))
    waves[0, 0] = 0
    shape = np.triu(waves + waves.T) + np.tril(np.abs(waves - waves.T))
    # The constant keeps a blank picture's noise from being magnified. Its colour then tells it apart.
    shape *= SIGNATURE_LENGTH / (np.linalg.norm(shape) + 4 * SIGNATURE_SIDE)
    return np.rint(np.append(shape, 2 * small.mean(axis=(0, 1)))).astype(np.int16)


def mirrored_sift(descriptors: np.ndarray) -> np.ndarray:
    """The (n, 128) descriptors that the same keypoints have in the mirrored picture."""
    cells = descriptors.reshape(-1, 4, 4, 8)
    return cells[:, ::-1, :, -np.arange(8)].reshape(-1, 128)


def whole_placements(first: Arrays, second: Arrays) -> list[Placement]:
    """The ways in which two `outline`s agree frame on frame: the best first, and of equals the plainest."""
    misfits = {}
    for placement in (Placement(mirrored, turns) for mirrored in (False, True) for turns in range(4)):
        size = second["size"][:: -1 if placement.quarter_turns % 2 else 1]
        stretch = np.log(size / first["size"])
        if abs(stretch[0] - stretch[1]) <= 0.005 + 1.5 / min(size.min(), first["size"].min()):
            misfits[placement] = _misfit(first, second, placement)
    good_enough = min(2 * min(misfits.values(), default=0) + 1, _MOST_MEAN_DIFFERENCE)
    fitting = [placement for placement, misfit in misfits.items() if misfit <= good_enough]
    return sorted(fitting, key=lambda placement: int(misfits[placement]))


def matched_placement(first: Arrays, second: Arrays, mirrored: bool) -> Placement | None:
    """From two `outline`s with their keypoints' `frames` and (n, 128) `descriptors`."""
    descriptors = mirrored_sift(second["descriptors"]) if mirrored else second["descriptors"]
    pairs = mutual_matches(first["descriptors"], descriptors, _RATIO, both_ways=False)
    if len(pairs) < _FEWEST_MATCHES:
        return None
    here, there = (
        each["frames"][rows, :2].astype(np.float32)
        for each, rows in zip((first, second), pairs.T, strict=True)
    )
    extent = second["size"] / second["size"].max()
    if mirrored:
        there[:, 0] = extent[0] - there[:, 0]
    similarity, inliers = cv2.estimateAffinePartial2D(
        there, here, ransacReprojThreshold=_MOST_MISS, maxIters=200
    )
    if similarity is None or len(np.unique(here[inliers.ravel() > 0], axis=0)) < _FEWEST_MATCHES:
        return None
    angle = np.arctan2(similarity[0, 1], similarity[0, 0])
    turns = round(angle / (np.pi / 2))
    if abs(angle - turns * np.pi / 2) > _MOST_TILT:
        return None
    corners = np.sort(np.array([[0, 0, 1], [*extent, 1]]) @ similarity.T, axis=0)
    corners /= first["size"] / first["size"].max()
    if min(overhang(corners).max(), overhang(inverse_box(corners)).max()) > _MOST_OVERHANG:
        return None
    placement = Placement(mirrored, turns % 4, *corners.round(5).ravel().tolist())
    return placement if _misfit(first, second, placement) <= _MOST_MEAN_DIFFERENCE else None


def _misfit(first: Arrays, second: Arrays, placement: Placement) -> float:
    """The mean difference of the thumbnails where they overlap."""
    one = _cut(first["thumbnail"], placement.corners)
    other = _cut(placement.orient(second["thumbnail"]), inverse_box(placement.corners))
    size = np.minimum(one.shape[1::-1], other.shape[1::-1]).tolist()
    one, other = (cv2.resize(each, size, interpolation=cv2.INTER_AREA) for each in (one, other))
    return float(cv2.absdiff(one, other).mean())


def _cut(pixels: np.ndarray, corners: np.ndarray) -> np.ndarray:
    size = np.array(pixels.shape[1::-1])
    start, end = np.rint(corners.clip(0, 1) * size).astype(int)
    left, top = np.minimum(start, size - 1)
    return pixels[top : max(end[1], top + 1), left : max(end[0], left + 1)]
