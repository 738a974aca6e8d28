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
EDGE = 0.12
#: Elsewhere its place in the two pictures may differ by this share of their sides.
SAME_PLACE = 0.08
#: In shares of the sides: the middle of a picture is what lies further than this from every edge, and a
#: frame or a strip lies nearer than this to one.
MIDDLE, FRAME = 0.25, 0.14
#: The share of a picture that a logo may cover.
LARGEST_LOGO = 0.2
#: Some of an upright object's inliers follow a stamp's map by chance. An overlay has this share of them. It
#: may have less if they avoid the middle, since several pieces round the edges can pass as one object; or
#: if it maps centre to centre, as a translucent logo does, whose keypoints the photo displaces.
STAMPED, STAMPED_PARTLY = 0.55, 0.25
#: Pictures that agree in this share of their detail are one picture, whatever else is stamped on them.
#: A stamp in the margins is left out of that share, and a copy then has little to differ in.
SAME_PICTURE, SAME_WITHIN_MARGINS = 0.5, 0.8
#: Less is enough for a scene in other light. Its inliers give it away: under this share are the stamp's.
SAME_SCENE, STAMPED_SURELY = 0.35, 0.7
#: Agreement counts in full once the map lays this share of either picture over the other.
FULL_OVERLAP = 0.4
#: Windows of the thumbnails agree from this correlation on, and count half at this variance of grey levels.
CORRELATED, FAINT = 0.8, 9.0
#: How far from a stamp's matches keypoints are taken to be its own, and how far it blurs into a thumbnail.
REACH, BLUR_REACH = 0.025, 0.07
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


def is_overlay(first: Arrays, second: Arrays, lines: np.ndarray, stamp: Stamp, inliers: np.ndarray) -> bool:
    """Whether a stamp is an overlay of two `outline`s, and neither an object nor the picture itself.

    `lines` (k, 4) are all the matches x, y, x′, y′, and `inliers` (k,) those that verification found.
    """
    shares = lines / np.concatenate([_extent(first), _extent(second)])
    if inliers[stamp.matches].mean() > 0.5:
        in_pieces = all(_keeps_within(MIDDLE, side) for side in np.hsplit(shares[inliers], 2))
        miss = stamp.mapping[:2] @ np.append(_extent(first) / 2, 1) - _extent(second) / 2
        centred = np.hypot(*miss) <= TOLERANCE
        if stamp.matches.sum() < (STAMPED_PARTLY if in_pieces or centred else STAMPED) * inliers.sum():
            return False
    lines, shares = lines[stamp.matches], shares[stamp.matches]
    if not _is_placed(first, second, lines, stamp.mapping):
        return False
    if all(map(_is_marginal, np.hsplit(shares, 2))):
        return _agreement(first, second, stamp.mapping, lines) < SAME_WITHIN_MARGINS
    sure = len(lines) >= STAMPED_SURELY * inliers.sum()
    return _agreement(first, second, stamp.mapping, lines[:0]) < (SAME_PICTURE if sure else SAME_SCENE)


def _is_placed(first: Arrays, second: Arrays, lines: np.ndarray, mapping: np.ndarray) -> bool:
    """Whether a stamp is stretched over both pictures, at an edge of both, or at the same place in both."""
    anchors = np.array([(0.5, 0.5), (0, 0), (0, 1), (1, 0), (1, 1)])
    mapped = (anchors * _extent(first) @ mapping[:2, :2].T + mapping[:2, 2]) / _extent(second)
    if not math.isclose(*np.abs(mapping[:2, :2]).sum(axis=1), rel_tol=SAME_PLACE):
        return bool(np.abs(np.abs(mapped - 0.5) - np.abs(anchors - 0.5)).max() <= SAME_PLACE)
    if _is_at_edge(first, lines[:, :2]) and _is_at_edge(second, lines[:, 2:]):
        return True
    # The same place is the same share of the sides, or the same distance from the centre or from a corner.
    moved = (lines[:, 2:] / _extent(second) - lines[:, :2] / _extent(first)).mean(axis=0)
    return bool(np.abs(np.vstack([moved, mapped - anchors])).max(axis=1).min() <= SAME_PLACE)


def _keeps_within(margin: float, shares: np.ndarray) -> bool:
    """Whether nine in ten of the (k, 2) places, in shares of the sides, lie that near to an edge."""
    return bool((np.minimum(shares, 1 - shares).min(axis=1) < margin).mean() > 0.9)


def _is_marginal(shares: np.ndarray) -> bool:
    """Whether a stamp lies as a frame or a strip does, or as a logo outside the middle."""
    area = 12 * shares.std(axis=0).prod()  # Of the evenly filled rectangle with these deviations.
    is_logo = area < LARGEST_LOGO and _keeps_within(MIDDLE, shares.mean(axis=0, keepdims=True))
    return is_logo or _keeps_within(FRAME, shares)


def _is_at_edge(outline: Arrays, points: np.ndarray) -> bool:
    return bool(np.minimum(points, _extent(outline) - points).min() <= EDGE)


def _agreement(first: Arrays, second: Arrays, mapping: np.ndarray, left_out: np.ndarray) -> float:
    """From 0 to 1: the share of two `outline`s' detail that correlates under the (3, 3) `mapping`.

    Correlation is local, so it ignores exposure and tint. Detail counts a little more towards the centre,
    and not at all round the (k, 4) matches `left_out`.
    """
    if abs(np.linalg.det(mapping)) > 1:
        return _agreement(second, first, np.linalg.inv(mapping), left_out[:, [2, 3, 0, 1]])
    warp = (_to_thumbnail(second) @ mapping @ np.linalg.inv(_to_thumbnail(first)))[:2]
    scale = math.sqrt(abs(np.linalg.det(warp[:, :2])))
    part, whole = _grey(first, 0.6 / scale), _grey(second, 0.6)
    places = np.dstack(np.meshgrid(*((np.arange(side) + 0.5) / side for side in part.shape[::-1])))
    hidden = within_reach(places.reshape(-1, 2) * _extent(first), left_out[:, :2], BLUR_REACH)
    layers = np.dstack([np.ones(part.shape), np.sin(np.pi * places).prod(axis=2) ** 0.4])
    layers[hidden.reshape(part.shape), 1] = 0
    covered, weight = cv2.split(cv2.warpAffine(layers, warp, whole.shape[::-1], flags=cv2.INTER_NEAREST))
    overlap = (covered.sum() + 1) / min(part.size * scale**2, whole.size)
    part = cv2.warpAffine(part, warp, whole.shape[::-1], borderMode=cv2.BORDER_REPLICATE)

    def covariance(one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return cv2.blur(one * other, (3, 3)) - cv2.blur(one, (3, 3)) * cv2.blur(other, (3, 3))

    # The quarter is about what rounding and JPEG leave in a flat area.
    variances = [covariance(each, each).clip(0) + 0.25 for each in (part, whole)]
    correlated = covariance(part, whole) > CORRELATED * np.sqrt(variances[0] * variances[1])
    detail = np.maximum(*variances) - 0.25
    weight = weight * detail / (detail + FAINT)
    # One more pixel is taken to agree: without any detail, nothing speaks against a copy.
    return float((weight[correlated].sum() + 1) / (weight.sum() + 1) * min(1, overlap / FULL_OVERLAP))


def _extent(outline: Arrays) -> np.ndarray:
    return outline["size"] / outline["size"].max()


def _to_thumbnail(outline: Arrays) -> np.ndarray:
    across, down = outline["thumbnail"].shape[1::-1] / _extent(outline)
    return np.array([[across, 0, -0.5], [0, down, -0.5], [0, 0, 1]])


def _grey(outline: Arrays, blur: float) -> np.ndarray:
    return cv2.GaussianBlur(outline["thumbnail"].mean(axis=2), (0, 0), blur)


@jit()
def within_reach(points: np.ndarray, marks: np.ndarray, reach: float) -> np.ndarray:
    """(n,) bool: which of the (n, 2) `points` lie within `reach` of any of the (k, 2) `marks`."""
    near = np.zeros(len(points), np.bool_)
    for i in range(len(points)):
        for j in range(len(marks)):
            if (points[i, 0] - marks[j, 0]) ** 2 + (points[i, 1] - marks[j, 1]) ** 2 < reach**2:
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
