"""Tells an overlay (a signature, logo, watermark, frame or camera strip) from an object in two pictures.

An overlay is stamped, not photographed. Its matches follow a scale and a shift exactly, it sits at an edge
or at one place, and the pictures around it have nothing in common. A copy or a crop is just as exact, but
agrees all over. Positions are in units of each picture's long side.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from regiontag_core.arrays import Arrays
from regiontag_core.vision.jit import jit
from regiontag_core.vision.verification import MOST_STRETCH, MOST_TURN

#: How far a stamp's match may lie from where its map puts it: a sixth of what a photographed object's may.
TOLERANCE = 0.002
FEWEST_MATCHES = 5
#: A stamp that comes this near to an edge of both pictures may be anywhere along it.
EDGE = 0.08
#: Elsewhere its place in the two pictures may differ by this share of their sides.
SAME_PLACE = 0.02
#: Pictures that agree in this share of their detail are one picture, whatever is stamped on them.
SAME_PICTURE = 0.55
#: Agreement counts in full once the map lays this share of either picture over the other.
FULL_OVERLAP = 0.4
#: Windows of the thumbnails agree from this correlation on, and count half at this variance of grey levels.
CORRELATED, FAINT = 0.7, 9.0
#: Keypoints this near to a stamp's matches are taken to be the overlay's too.
REACH = 0.025
_SEEDS, _PARTNERS = 32, 5
#: The deviation of a stamp's points along each axis from which that axis has a scale of its own.
_STRETCHED_FROM = 0.1


class Stamp(NamedTuple):
    #: (k,) bool: the matches that follow `mapping`.
    matches: np.ndarray
    #: (3, 3), from the first picture to the second: quarter turns, a scale for each axis, and a shift.
    mapping: np.ndarray


def find_stamp(first: np.ndarray, second: np.ndarray) -> Stamp | None:
    """The most matches between the (k, 4) frames x, y, diameter, angle that follow one such map exactly.

    Quarter turns are allowed because a camera stamps its date before the photo is turned upright.
    """
    matches, mapping = _largest_stamp(first.astype(np.float64), second.astype(np.float64))
    return Stamp(matches, mapping) if matches.sum() >= FEWEST_MATCHES else None


def is_overlay(first: Arrays, second: Arrays, lines: np.ndarray, mapping: np.ndarray) -> bool:
    """Whether a stamp is an overlay of two `outline`s, given its (k, 4) matches x, y, x′, y′."""
    sides = [(lines[:, :2], _extent(first)), (lines[:, 2:], _extent(second))]
    at_edges = all(np.minimum(points, extent - points).min() <= EDGE for points, extent in sides)
    # The same place is the same share of the sides, or the same distance from the centre or from a corner.
    here, there = (points.mean(axis=0) / extent for points, extent in sides)
    anchors = np.array([(0.5, 0.5), (0, 0), (0, 1), (1, 0), (1, 1)])
    mapped = (anchors * _extent(first) @ mapping[:2, :2].T + mapping[:2, 2]) / _extent(second)
    in_place = np.abs(np.vstack([here - there, mapped - anchors])).max(axis=1).min() <= SAME_PLACE
    return bool(at_edges or in_place) and agreement(first, second, mapping) < SAME_PICTURE


def agreement(first: Arrays, second: Arrays, mapping: np.ndarray) -> float:
    """From 0 to 1: the share of two `outline`s' detail that correlates under the (3, 3) `mapping`.

    Correlation is local, so it ignores exposure and tint. Detail counts more towards the centre, so that a
    wide frame does not outweigh the photo in it.
    """
    if abs(np.linalg.det(mapping)) > 1:
        first, second, mapping = second, first, np.linalg.inv(mapping)
    warp = (_to_thumbnail(second) @ mapping @ np.linalg.inv(_to_thumbnail(first)))[:2]
    scale = math.sqrt(abs(np.linalg.det(warp[:, :2])))
    part, whole = _grey(first, 0.6 / scale), _grey(second, 0.6)
    central = np.outer(*(np.sin(np.pi * (np.arange(side) + 0.5) / side) for side in part.shape))
    weight = cv2.warpAffine(central, warp, whole.shape[::-1], flags=cv2.INTER_NEAREST)
    if not weight.any():
        return 1.0  # A crop smaller than a pixel of the thumbnail shows no difference.
    overlap = np.count_nonzero(weight) / min(part.size * scale**2, whole.size)
    part = cv2.warpAffine(part, warp, whole.shape[::-1], borderMode=cv2.BORDER_REPLICATE)

    def covariance(one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return cv2.blur(one * other, (3, 3)) - cv2.blur(one, (3, 3)) * cv2.blur(other, (3, 3))

    # The quarter is about what rounding and JPEG leave in a flat area.
    variances = [covariance(each, each).clip(0) + 0.25 for each in (part, whole)]
    correlated = covariance(part, whole) > CORRELATED * np.sqrt(variances[0] * variances[1])
    detail = np.maximum(*variances) - 0.25
    weight = weight * detail / (detail + FAINT)
    return float(weight[correlated].sum() / max(weight.sum(), 1e-9) * min(1, overlap / FULL_OVERLAP))


def _extent(outline: Arrays) -> np.ndarray:
    return outline["size"] / outline["size"].max()


def _to_thumbnail(outline: Arrays) -> np.ndarray:
    across, down = outline["thumbnail"].shape[1::-1] / _extent(outline)
    return np.array([[across, 0, -0.5], [0, down, -0.5], [0, 0, 1]])


def _grey(outline: Arrays, blur: float) -> np.ndarray:
    return cv2.GaussianBlur(outline["thumbnail"].mean(axis=2), (0, 0), blur)


@jit()
def within_reach(points: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """(n,) bool: which of the (n, 2) `points` lie within `REACH` of any of the (k, 2) `marks`."""
    near = np.zeros(len(points), np.bool_)
    for i in range(len(points)):
        for j in range(len(marks)):
            if (points[i, 0] - marks[j, 0]) ** 2 + (points[i, 1] - marks[j, 1]) ** 2 < REACH**2:
                near[i] = True
                break
    return near


@jit()
def _largest_stamp(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of evenly spread matches each propose a map, which is fitted again to its followers."""
    best, mapping, most = np.zeros(len(first), np.bool_), np.eye(3), 0
    for cosine, sine in ((1.0, 0.0), (0.0, 1.0), (-1.0, 0.0), (0.0, -1.0)):
        rows, lines, count = np.empty(len(first), np.int64), np.empty((len(first), 4)), 0
        for i in range(len(first)):
            turn = second[i, 3] - first[i, 3]
            if cosine * math.cos(turn) + sine * math.sin(turn) > math.cos(MOST_TURN):
                x, y = first[i, 0], first[i, 1]
                rows[count] = i
                lines[count, 0], lines[count, 1] = cosine * x - sine * y, sine * x + cosine * y
                lines[count, 2], lines[count, 3] = second[i, 0], second[i, 1]
                count += 1
        seeds, followers, fit = min(count, _SEEDS), np.zeros(count, np.bool_), np.zeros((2, 2))
        for trial in range(seeds * _PARTNERS if count > most else 0):
            seed = trial // _PARTNERS * count // seeds
            partner = (seed + 1 + trial % _PARTNERS * count // (2 * _PARTNERS)) % count
            followers[:] = False
            followers[seed] = followers[partner] = True
            found = _follow(lines, followers, fit)
            if found > max(most // 2, 2):
                found = _follow(lines, followers, fit)
            if found > most:
                most = found
                best[:] = False
                for i in range(count):
                    best[rows[i]] = followers[i]
                mapping[0, 0], mapping[0, 1], mapping[0, 2] = fit[0, 0] * cosine, -fit[0, 0] * sine, fit[0, 1]
                mapping[1, 0], mapping[1, 1], mapping[1, 2] = fit[1, 0] * sine, fit[1, 0] * cosine, fit[1, 1]
    return best, mapping


@jit()
def _follow(lines: np.ndarray, followers: np.ndarray, fit: np.ndarray) -> int:
    """Fits each axis's scale and shift to the `followers`, then marks and counts those of the new `fit`."""
    count = x = y = u = v = xx = yy = xu = yv = 0.0
    for i in range(len(followers)):
        if followers[i]:
            a, b, c, d = lines[i, 0], lines[i, 1], lines[i, 2], lines[i, 3]
            count, x, y, u, v = count + 1, x + a, y + b, u + c, v + d
            xx, yy, xu, yv = xx + a * a, yy + b * b, xu + a * c, yv + b * d
    xx, yy, xu, yv = xx - x * x / count, yy - y * y / count, xu - x * u / count, yv - y * v / count
    if xx + yy < count * TOLERANCE**2:
        return 0
    # Only what spreads both ways, as a frame does, may be stretched: a line of text shows just one scale.
    across = down = (xu + yv) / (xx + yy)
    if min(xx, yy) > count * _STRETCHED_FROM**2:
        across, down = xu / xx, yv / yy
    if not 0 < max(across, down) < MOST_STRETCH * min(across, down):
        return 0
    fit[0, 0], fit[0, 1] = across, (u - across * x) / count
    fit[1, 0], fit[1, 1] = down, (v - down * y) / count
    found, allowed = 0, TOLERANCE**2 * max(across * down, 1.0)
    for i in range(len(followers)):
        miss = (across * lines[i, 0] + fit[0, 1] - lines[i, 2]) ** 2
        followers[i] = miss + (down * lines[i, 1] + fit[1, 1] - lines[i, 3]) ** 2 < allowed
        found += followers[i]
    return found
