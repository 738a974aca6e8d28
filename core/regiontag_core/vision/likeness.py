"""Whether one picture could have been made from another, by an editor or as a frame of a Live Photo.

This is far more lenient than a duplicate: tones, colours, crops, turns and some retouching are all allowed.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from regiontag_core.vision.picture import Picture

_SIDE, _GLANCE = 384, 48
#: Correlations of two pictures' detail: after an edit that leaves the pixels alone, after one that may paint
#: over a part, and while things move. Unrelated pictures stay near 0, even with a like horizon.
UNTOUCHED, RETOUCHED, MOVING = 0.9, 0.7, 0.6
_BLUR = 3.0
#: A picture whose detail varies by less than this many levels is blank.
_BLANK = 0.5
#: Steadying a clip and straightening a photo both leave its middle, also where there are no keypoints.
_MIDDLES = (0.95, 0.9, 0.85, 0.8)
#: A crop lies within its original, where a second shot of the scene overhangs the first.
_WITHIN = 0.95
_FEWEST_MATCHES, _RATIO = 12, 0.8


def is_reworking(first: Picture, second: Picture, alike: float) -> bool:
    one, other = (cv2.cvtColor(each.reduced(_SIDE), cv2.COLOR_RGB2GRAY) for each in (first, second))
    glance, other_glance = _glance(one), _glance(other)
    if max(_detail(glance).std(), _detail(other_glance).std()) < _BLANK:
        return bool(cv2.absdiff(glance, other_glance).mean() < 8)
    if any(_correlation(glance, turned) >= alike for turned in _turns(other_glance)):
        return True
    middles = (
        (_glance(whole, share), part)
        for whole, part in ((one, other_glance), (other, glance))
        for share in _MIDDLES
    )
    if any(_correlation(*pair) >= alike for pair in middles):
        return True
    return any(_aligned_correlation(one, each) >= alike for each in (other, other[:, ::-1].copy()))


def _glance(gray: np.ndarray, share: float = 1.0) -> np.ndarray:
    """The middle `share` of the picture, as a small square."""
    top, left = (round(side * (1 - share) / 2) for side in gray.shape)
    middle = gray[top : gray.shape[0] - top, left : gray.shape[1] - left]
    return cv2.resize(middle, (_GLANCE, _GLANCE), interpolation=cv2.INTER_AREA)


def _turns(square: np.ndarray) -> Iterator[np.ndarray]:
    return (np.rot90(side, quarters) for side in (square, square.T) for quarters in range(4))


def _aligned_correlation(one: np.ndarray, other: np.ndarray) -> float:
    """Of their overlap, if a scale, a turn and a shift lay one within the other. Else 0."""
    # OpenCV's own SIFT, since loading the compiled one would take longer than a scan of a few files.
    sift = cv2.SIFT.create(1000)
    (points, vectors), (other_points, other_vectors) = (
        sift.detectAndCompute(each, None) for each in (one, other)
    )
    if min(len(points), len(other_points)) < _FEWEST_MATCHES:
        return 0.0
    matches = [
        best
        for best, rival in cv2.BFMatcher().knnMatch(other_vectors, vectors, 2)
        if best.distance < _RATIO * rival.distance
    ]
    if len(matches) < _FEWEST_MATCHES:
        return 0.0
    source = np.array([other_points[match.queryIdx].pt for match in matches], np.float32)
    target = np.array([points[match.trainIdx].pt for match in matches], np.float32)
    transform, inliers = cv2.estimateAffinePartial2D(source, target, ransacReprojThreshold=2)
    if transform is None or inliers.sum() < _FEWEST_MATCHES:
        return 0.0
    size = one.shape[1], one.shape[0]
    covered = cv2.warpAffine(np.ones_like(other), transform, size, flags=cv2.INTER_NEAREST) > 0
    if covered.sum() <= _WITHIN * min(one.size, other.size * np.linalg.det(transform[:, :2])):
        return 0.0
    laid = np.where(covered, cv2.warpAffine(other, transform, size, borderMode=cv2.BORDER_REPLICATE), one)
    return _correlation(one, laid, covered)


def _detail(gray: np.ndarray) -> np.ndarray:
    pixels = np.ascontiguousarray(gray, np.float32)
    return pixels - cv2.GaussianBlur(pixels, (0, 0), _BLUR)


def _correlation(one: np.ndarray, other: np.ndarray, where: np.ndarray | slice = slice(None)) -> float:
    """Of the detail's signs and roots, so that a shared frame or strip cannot outweigh the picture."""
    first, second = (
        np.sign(each) * np.sqrt(np.abs(each)) for each in (_detail(one)[where], _detail(other)[where])
    )
    return float((first * second).sum() / max(np.linalg.norm(first) * np.linalg.norm(second), 1e-6))
