"""Geometric verification of keypoint matches, without randomness.

A match's two frames fix a similarity. The similarities that most other matches roughly follow are refined
to an affine map, then a homography. Positions are in units of each picture's long side.
"""

import math
from typing import NamedTuple

import numpy as np

from regiontag_core.vision.jit import jit

FEWEST_INLIERS = 4
#: How far an inlier may lie from where the map puts it, in the picture that shows the object larger.
TOLERANCE = 0.012
#: How far a frame may turn (radians) and grow (a factor) beyond what the map says.
MOST_TURN, MOST_GROWTH = 0.45, 1.6
#: A map may stretch one direction this many times more than another, as a view 70° off axis does.
MOST_STRETCH = 3.0
#: Points in one cell of a grid this fine count once.
GRID = 64
#: Inliers count in full once they span this share of the long side's square, in either picture.
FULL_SPAN = 0.05
_SEEDS, _REFINED_SEEDS, _REFINEMENTS, _HOMOGRAPHY_FROM = 96, 4, 6, 10


class Verified(NamedTuple):
    #: (k,) bool: the matches that follow one map.
    inliers: np.ndarray
    #: The number of distinct points among them.
    points: int
    #: `points`, less in proportion when they huddle or line up in both pictures, as a watermark's do.
    support: float


def verify(first: np.ndarray, second: np.ndarray) -> Verified:
    """Verifies the matches between the (k, 4) frames x, y, diameter, angle of two pictures."""
    if len(first) >= FEWEST_INLIERS:
        first, second = first.astype(np.float64), second.astype(np.float64)
        inliers = _consensus(first, second)
        if inliers.any():
            sides = first[inliers, :2], second[inliers, :2]
            points = min(map(_distinct, sides))
            return Verified(inliers, points, points * min(1.0, max(map(_span, sides)) / FULL_SPAN))
    return Verified(np.zeros(len(first), bool), 0, 0.0)


def crowd(frames: np.ndarray, inliers: np.ndarray) -> int:
    """The distinct points of a picture's (n, 4) `frames` within two deviations of its (k, 2) `inliers`."""
    points = frames[:, :2].astype(np.float64)
    centred = points - inliers.mean(axis=0)
    spread = np.cov(inliers.T) + 1e-6 * np.eye(2)  # Inliers on a line have no width.
    return _distinct(points[(centred @ np.linalg.inv(spread) * centred).sum(axis=1) < 4])


def _distinct(points: np.ndarray) -> int:
    return len(set((np.floor(points * GRID) @ (1, 2 * GRID)).tolist()))


def _span(points: np.ndarray) -> float:
    """The area of the evenly filled rectangle that has the points' covariance: 12 √det."""
    centred = points - points.mean(axis=0)
    (xx, xy), (_, yy) = centred.T @ centred / len(points)
    return 12 * math.sqrt(max(xx * yy - xy * xy, 0))


def _consensus(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    followers = _followers(first, second)
    counts = followers.sum(axis=1)
    best = np.zeros(len(first), bool)
    for _ in range(_REFINED_SEEDS):
        seed = counts.argmax()
        if counts[seed] < FEWEST_INLIERS:
            break
        inliers = _refine(first, second, followers[seed])
        if inliers.sum() > best.sum():
            best = inliers
        # The next seed must bring matches that no refined one has had.
        counts = np.minimum(counts, (followers & ~(followers[seed] | best)).sum(axis=1))
    return best


@jit()
def _followers(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(seeds, k) bool: the matches that roughly follow the similarity of each of some evenly spread ones."""
    count = len(first)
    # As a complex number, a similarity's growth and turn are one factor.
    factors = np.empty(count, np.complex128)
    for i in range(count):
        turn = second[i, 3] - first[i, 3]
        factors[i] = complex(math.cos(turn), math.sin(turn)) * (second[i, 2] / first[i, 2])
    followers = np.zeros((min(count, _SEEDS), count), np.bool_)
    for row in range(len(followers)):
        seed = row * count // len(followers)
        factor = factors[seed]
        for i in range(count):
            if _alike(factor.real, factor.imag, factors[i].real, factors[i].imag):
                expected = factor * complex(first[i, 0] - first[seed, 0], first[i, 1] - first[seed, 1])
                miss = complex(second[i, 0] - second[seed, 0], second[i, 1] - second[seed, 1]) - expected
                allowed = TOLERANCE**2 + 0.3**2 * (expected.real**2 + expected.imag**2)
                followers[row, i] = miss.real**2 + miss.imag**2 < allowed
    return followers


@jit()
def _alike(x: float, y: float, other_x: float, other_y: float) -> bool:
    """Whether two vectors agree within `MOST_TURN` and `MOST_GROWTH`."""
    squared, other_squared, dot = x * x + y * y, other_x**2 + other_y**2, x * other_x + y * other_y
    if max(squared, other_squared) > MOST_GROWTH**2 * min(squared, other_squared):
        return False
    return dot > 0 and dot * dot > math.cos(MOST_TURN) ** 2 * squared * other_squared


@jit()
def _refine(first: np.ndarray, second: np.ndarray, followers: np.ndarray) -> np.ndarray:
    """Fits a map to its inliers again and again, with a tolerance that narrows to `TOLERANCE`."""
    inliers, count = followers.copy(), 0
    for step in range(_REFINEMENTS):
        mapping = _fit(first, second, inliers, 8 if step > 1 and count >= _HOMOGRAPHY_FROM else 6)
        count = _mark_inliers(first, second, mapping, TOLERANCE * max(1.0, 3 - step / 2), inliers)
        if count < FEWEST_INLIERS:
            inliers[:] = False
            break
    return inliers


@jit()
def _fit(first: np.ndarray, second: np.ndarray, inliers: np.ndarray, unknowns: int) -> np.ndarray:
    """Least-squares h of (u, v) = (h₀x + h₁y + h₂, h₃x + h₄y + h₅) / (h₆x + h₇y + 1).

    With 6 `unknowns` the map is affine. Collinear points give a wild or NaN map, which has no inliers.
    """
    system, row = np.zeros((8, 9)), np.zeros(9)
    for i in range(len(first)):
        for axis in range(2 if inliers[i] else 0):
            x, y, target = first[i, 0], first[i, 1], second[i, axis]
            row[:] = 0
            row[3 * axis], row[3 * axis + 1], row[3 * axis + 2] = x, y, 1
            row[6], row[7], row[8] = -x * target, -y * target, target
            for j in range(unknowns):
                for k in range(9):
                    system[j, k] += row[j] * row[k]
    # Gauss-Jordan, because numba's own solver imports SciPy. Normal equations need no pivoting.
    for pivot in range(unknowns):
        for j in range(unknowns):
            ratio = 0.0 if j == pivot else system[j, pivot] / system[pivot, pivot]
            for k in range(9):
                system[j, k] -= ratio * system[pivot, k]
    mapping = np.zeros(8)
    for j in range(unknowns):
        mapping[j] = system[j, 8] / system[j, j]
    return mapping


@jit()
def _mark_inliers(
    first: np.ndarray, second: np.ndarray, h: np.ndarray, tolerance: float, inliers: np.ndarray
) -> int:
    """Marks and counts the matches whose position, size and angle follow the map where it is sound."""
    count = 0
    for i in range(len(first)):
        x, y, size, angle = first[i, 0], first[i, 1], first[i, 2], first[i, 3]
        depth = h[6] * x + h[7] * y + 1
        u, v = (h[0] * x + h[1] * y + h[2]) / depth, (h[3] * x + h[4] * y + h[5]) / depth
        # The map's derivative here is [[a, b], [c, d]].
        a, b = (h[0] - u * h[6]) / depth, (h[1] - u * h[7]) / depth
        c, d = (h[3] - v * h[6]) / depth, (h[4] - v * h[7]) / depth
        area = a * d - b * c
        sound = a * a + b * b + c * c + d * d < (MOST_STRETCH + 1 / MOST_STRETCH) * area
        near = (u - second[i, 0]) ** 2 + (v - second[i, 1]) ** 2 < tolerance**2 * min(area, 1.0)
        inliers[i] = False
        if sound and near:
            # An angle is a gradient's, which the inverse transpose carries.
            across, down = math.cos(angle), math.sin(angle)
            across, down = d * across - c * down, a * down - b * across
            length = size * math.sqrt(area / (across * across + down * down)) / second[i, 2]
            inliers[i] = _alike(
                across * length, down * length, math.cos(second[i, 3]), math.sin(second[i, 3])
            )
            count += inliers[i]
    return count
