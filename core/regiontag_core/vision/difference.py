"""Whether two pictures show the same thing in every spot, down to the coarser one's pixels.

Resizing and compression leave small errors wherever there is contrast. Another digit, or something that
has moved, leaves a large error in one place. So the worst spot is measured against the errors of spots
like it, and never averaged with them.
"""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from regiontag_core.vision.placement import MOST_TONE_CHANGE, Placement, inverse_box, overhang

#: In pixels: the blur that hides resampling, the side of a spot, and the rim that a crop's blur spoils.
_BLUR, _SPOT, _RIM = 1.0, 12, 2
#: The long side of the level at which alignment starts, and the points that it uses.
_COARSEST, _ALIGNED_POINTS = 128, 6000
#: The cost of moving by a pixel while aligning: squared levels, and a share of all squared slopes.
_STIFFNESS, _STIFFNESS_SHARE = 1000, 0.005
#: How far a crop may seem to overhang its original: pixels, and a share of the side.
_OVERHANG_PIXELS, _OVERHANG_SHARE = 1.5, 0.002
#: Any copy may be off by this many levels, and by this share of a spot's contrast.
_FLOOR, _COLOUR_FLOOR, _FLOOR_SHARE = 5.0, 10.0, 0.06
#: A spot may be off by this many times the usual error of spots of like contrast.
_NOISE_FACTOR = 3.0
#: Errors beyond this many levels and this share of the contrast are no noise, however common they are.
_MOST_NOISE, _MOST_NOISE_SHARE = 3.0, 0.03
_CONTRAST_CLASSES = (8, 16, 32, 64, 128)
_MANY_SPOTS = 30
#: How far sharpening or softening is made up for, as a multiple of the Laplacian.
_MOST_SHARPENING = 1.0
#: A blank picture has nothing but its tone, which must therefore agree to this many levels.
_BLANK_TONE_CHANGE = 4


class Comparison(NamedTuple):
    #: The worst spot's error, as a multiple of what a copy may have there.
    difference: float
    #: The second picture's field of view over the first's: exactly 1 if their frames agree.
    coverage: float


def compare(first: np.ndarray, second: np.ndarray, guess: Placement, enough: float) -> Comparison:
    """Aligns and compares two (H, W, 3) RGB pictures, from coarse to fine, or until they differ `enough`."""
    second = guess.orient(second)
    if (guess.corners[1] - guess.corners[0]).prod() <= 1:
        difference, corners = _compare_part(first, second, guess.corners, enough)
    else:
        difference, corners = _compare_part(second, first, inverse_box(guess.corners), enough)
        corners = inverse_box(corners)
    slack = _OVERHANG_PIXELS / np.minimum(_size(first), _size(second)) + _OVERHANG_SHARE
    beyond = [float((overhang(each) / slack).max()) for each in (corners, inverse_box(corners))]
    if min(beyond) > 1:  # Each shows something that the other does not, as when a camera has moved.
        difference = max(difference, min(beyond))
    coverage = float((corners[1] - corners[0]).prod()) if max(beyond) > 1 else 1.0
    return Comparison(difference, coverage)


def _compare_part(
    whole: np.ndarray, part: np.ndarray, corners: np.ndarray, enough: float
) -> tuple[float, np.ndarray]:
    zoom = (corners[1] - corners[0]) * _size(whole) / _size(part)
    whole, part = _shrunk(whole, 1 / zoom), _shrunk(part, zoom)
    # Pixel x of the part lies at scale · x + shift in the whole.
    scale = (corners[1] - corners[0]) * _size(whole) / _size(part)
    shift = corners[0] * _size(whole) + (scale - 1) / 2
    levels = [(whole, part)]
    while max(levels[-1][1].shape[:2]) > _COARSEST and min(levels[-1][1].shape[:2]) > 2 * _SPOT:
        levels.append((cv2.pyrDown(levels[-1][0]), cv2.pyrDown(levels[-1][1])))
    worst = 0.0
    for level, pictures in reversed(list(enumerate(levels))):
        # Compression keeps colour at half the size, so the finest level has brightness only.
        wholes, parts = (_planes(each, coloured=level > 0 or len(levels) == 1) for each in pictures)
        scale, shift = _aligned(wholes[0], parts[0], scale, shift / 2**level)
        seen = [_warped(plane, _size(parts[0]), scale, shift) for plane in wholes]
        worst = max(worst, _worst_spot([_inner(each) for each in parts], [_inner(each) for each in seen]))
        if level == len(levels) - 1:
            worst = max(worst, _tone_change(pictures[1], _warped(pictures[0], _size(parts[0]), scale, shift)))
        shift = shift * 2**level
        if worst > enough:
            return worst, corners
    start = shift - (scale - 1) / 2
    return worst, np.array([start, start + scale * _size(part)]) / _size(whole)


def _size(pixels: np.ndarray) -> np.ndarray:
    return np.array(pixels.shape[1::-1])


def _shrunk(pixels: np.ndarray, factors: np.ndarray) -> np.ndarray:
    if factors.mean() > 0.98:
        return pixels
    size = np.rint(_size(pixels) * factors).clip(1, _size(pixels)).astype(int)
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)


def _planes(rgb: np.ndarray, coloured: bool) -> list[np.ndarray]:
    converted = cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb if coloured else cv2.COLOR_RGB2GRAY)
    return [cv2.GaussianBlur(plane, (0, 0), _BLUR) for plane in cv2.split(converted)]


def _inner(plane: np.ndarray) -> np.ndarray:
    return plane[_RIM:-_RIM, _RIM:-_RIM] if min(plane.shape) > 4 * _RIM else plane


def _warped(whole: np.ndarray, size: np.ndarray, scale: np.ndarray, shift: np.ndarray) -> np.ndarray:
    matrix = np.column_stack([np.diag(scale), shift])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(whole, matrix, size.tolist(), flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _aligned(
    whole: np.ndarray, part: np.ndarray, scale: np.ndarray, shift: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Refines the map to a fraction of a pixel, by Gauss-Newton steps at the part's steepest points."""
    if min(part.shape) <= 4 * _RIM:
        return scale, shift
    slopes = cv2.spatialGradient(part)
    # An odd stride, so that the points keep no step with a picture's own grid.
    stride = int(np.sqrt(part.size / (60 * _ALIGNED_POINTS))) | 1
    steepness = np.add(*(np.abs(_inner(slope)[::stride, ::stride]) for slope in slopes))
    least = max(np.quantile(steepness, max(0, 1 - _ALIGNED_POINTS / steepness.size)), 8)
    rows, columns = (at[: 4 * _ALIGNED_POINTS] * stride + _RIM for at in np.nonzero(steepness >= least))
    if not len(rows):
        return scale, shift
    points, values = np.column_stack([columns, rows]), part[rows, columns].astype(np.float64)
    slope = np.column_stack([each[rows, columns] for each in slopes]) / 8
    centre, reach = points.mean(axis=0), _size(part) / 2
    # The unknowns: a shift and a stretch in pixels, then a gain and an offset that keep tones out of those.
    tones = np.vander(values - values.mean(), 2)
    terms = np.column_stack([slope, slope * (points - centre) / reach, tones])
    # This holds what the picture does not fix, such as the height of a page with one line of print.
    stiffness = np.array([1, 1, 1, 1, 0, 0]) * (_STIFFNESS + _STIFFNESS_SHARE * (slope**2).sum()) + 1
    moved = np.zeros(6)
    for _ in range(6):
        at = (scale * points + shift).astype(np.float32)[None]
        errors = values - cv2.remap(whole, at, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[0]
        off = np.abs(errors - np.median(errors))
        weighted = terms.T / (1 + (off / (3 * np.median(off) + 1)) ** 2)
        step = np.linalg.solve(weighted @ terms + np.diag(stiffness), weighted @ errors - stiffness * moved)
        step = step[:4].clip(-1, 1)
        moved[:4] += step
        scale, shift = scale + step[2:] / reach, shift + step[:2] - step[2:] * centre / reach
        if np.abs(step).max() < 0.02:
            break
    return scale, shift


def _tone_change(one: np.ndarray, other: np.ndarray) -> float:
    """How far colours differ over wide areas, as a multiple of what a mild edit changes, or 0 within that."""
    change = np.abs(cv2.blur(one.astype(np.float32) - other, (7, 7))).max()
    allowed = np.clip(
        2 * min(cv2.meanStdDev(each)[1].max() for each in (one, other)), _BLANK_TONE_CHANGE, MOST_TONE_CHANGE
    )
    return float(change / allowed) if change > allowed else 0.0


def _worst_spot(ones: list[np.ndarray], others: list[np.ndarray]) -> float:
    """Of two pictures' aligned uint8 planes: brightness, and then any of colour."""
    worst, contrast = 0.0, np.zeros(1, np.float32)
    for one, other, floor in zip(ones, others, (_FLOOR, _COLOUR_FLOOR, _COLOUR_FLOOR), strict=False):
        other = _in_tones_of(one, other)
        errors = _spot_maxima(_errors(one, other))
        # The lesser of the two, so that a mark on blank paper counts as an error where there is no contrast.
        own = np.minimum(*(_spot_maxima(each) + _spot_maxima(~each) - 255 for each in (one, other)))
        # An edge's ripples reach into the next spot, and an edge in brightness disturbs the colours.
        contrast = np.maximum(contrast, np.maximum(own, cv2.dilate(own, np.ones((3, 3), np.uint8)) / 2))
        allowed = floor + _FLOOR_SHARE * contrast + _NOISE_FACTOR * _noise(errors, contrast)
        worst = max(worst, float((errors / allowed).max()))
    return worst


def _noise(errors: np.ndarray, contrast: np.ndarray) -> np.ndarray:
    """For each spot, the error that is usual among spots of like contrast."""
    classes, noise = np.digitize(contrast, _CONTRAST_CLASSES), np.zeros_like(errors)
    for each in np.unique(classes):
        alike = errors[classes == each]
        # Among few spots, the ones that really differ would be the top tenth.
        noise[classes == each] = np.quantile(alike, 0.9 if len(alike) >= _MANY_SPOTS else 0.5)
    return np.minimum(noise, _MOST_NOISE + _MOST_NOISE_SHARE * contrast)


def _sample(plane: np.ndarray) -> np.ndarray:
    stride = int(np.sqrt(plane.size / 100_000)) | 1
    return plane[::stride, ::stride].ravel()


def _in_tones_of(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """`other` under the smooth tone curve that brings it nearest to `one`."""
    levels = _sample(other)
    changes = _sample(one).astype(np.float64) - levels
    counts, sums = (
        gaussian_filter1d(np.bincount(levels, weights, 256).astype(float), 10, mode="constant")
        for weights in (None, changes)
    )
    # Rare tones follow the rest. Otherwise the curve would paint out a lone mark on a blank page.
    prior = len(levels) / 5000
    curve = ((sums + prior * changes.mean()) / (counts + prior)).clip(-MOST_TONE_CHANGE, MOST_TONE_CHANGE)
    return cv2.LUT(other, np.rint(np.arange(256) + curve).clip(0, 255).astype(np.uint8))


def _errors(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The absolute difference, less what comes of one picture being sharper throughout."""
    change = cv2.subtract(one, other, dtype=cv2.CV_16S)
    bend = cv2.Laplacian(cv2.GaussianBlur(cv2.addWeighted(one, 0.5, other, 0.5, 0), (3, 3), 0), cv2.CV_16S)
    changes, bends = (_sample(each).astype(np.float64) for each in (change, bend))
    sharpening = np.clip(changes @ bends / (bends @ bends + 1), -_MOST_SHARPENING, _MOST_SHARPENING)
    return cv2.convertScaleAbs(cv2.addWeighted(change, 1, bend, -float(sharpening), 0))


def _spot_maxima(plane: np.ndarray) -> np.ndarray:
    highest = cv2.dilate(plane, np.ones((_SPOT, _SPOT), np.uint8), anchor=(0, 0))
    return highest[::_SPOT, ::_SPOT].astype(np.float32)
