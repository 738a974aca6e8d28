"""The first paper's keypoint score (eq. 4), and what all keypoint cues share."""

from abc import abstractmethod
from collections.abc import Callable, Sequence

import cv2
import numpy as np

from regiontag_core.arrays import Arrays
from regiontag_core.cues.base import Evidence, Links, PairCue
from regiontag_core.vision import asmk
from regiontag_core.vision.matching import mutual_matches
from regiontag_core.vision.picture import Picture
from regiontag_core.vision.sift import Keypoints, detect_sift
from regiontag_core.vision.surf import detect_surf, kept_by
from regiontag_core.vision.texture_areas import texture_labels

#: Keypoints of a whole picture. A masked one gets the share of this that its kept area has.
MOST_KEYPOINTS = 2000
RATIO = 0.7
#: SIFT doubles pictures up to this long side, which would otherwise have too few keypoints.
DOUBLED_UP_TO = 512


def gray_pixels(picture: Picture) -> np.ndarray:
    return cv2.cvtColor(picture.rgb, cv2.COLOR_RGB2GRAY)


def stored(keypoints: Keypoints, shape: tuple[int, ...]) -> Arrays:
    """`descriptors`, and float16 `frames` whose x, y and diameter are in units of the long side."""
    side = max(shape)
    frames = (keypoints.frames + np.array([0.5, 0.5, 0, 0])) / (side, side, side, 1)
    return {"frames": frames.astype(np.float16), "descriptors": np.ascontiguousarray(keypoints.descriptors)}


def lines_between(query: Arrays, other: Arrays, pairs: np.ndarray) -> np.ndarray:
    """(k, 4): both ends of the matches whose indexes are the (k, 2) `pairs`."""
    return np.hstack([query["frames"][pairs[:, 0], :2], other["frames"][pairs[:, 1], :2]], dtype=np.float64)


class KeypointCue(PairCue):
    """A cue of keypoints, shortlisted by an ASMK inverted file."""

    @abstractmethod
    def detect(self, picture: Picture, keep: np.ndarray | None) -> Arrays:
        """The `stored` keypoints where the mask `keep` is true, or everywhere."""

    def vectors(self, descriptor: Arrays) -> np.ndarray:
        """The keypoints' (n, d) uint8 descriptors, strongest first."""
        return descriptor["descriptors"]

    def mask(self, picture: Picture) -> np.ndarray | None:
        return picture.shared(texture_labels) == 0

    def describe(self, picture: Picture) -> Arrays:
        return self.detect(picture, self.mask(picture))

    def learn(self, sample: Sequence[Arrays], collection_size: int) -> Arrays:
        return asmk.learn_vocabulary(map(self.vectors, sample), collection_size)

    def index(self, descriptors: Sequence[Arrays], learnt: Arrays) -> Arrays:
        return asmk.build_shard(map(self.vectors, descriptors), learnt)

    def probe(self, descriptor: Arrays, learnt: Arrays) -> Arrays:
        return asmk.encode_query(self.vectors(descriptor), learnt)

    def scan(self, probes: Sequence[Arrays], shard: Arrays, learnt: Arrays) -> np.ndarray:
        return asmk.scan_shard(probes, shard, learnt)

    def evidence(self, picture: Picture) -> Evidence:
        def circles(descriptor: Arrays) -> np.ndarray:
            return descriptor["frames"][:, :3] * np.array([1, 1, 0.5])

        kept, keep = circles(self.describe(picture)), self.mask(picture)
        if keep is None:
            return Evidence(kept=kept)
        everywhere, shape = circles(self.detect(picture, None)), picture.rgb.shape[:2]
        masked = ~kept_by(keep, everywhere[:, :2] * max(shape) - 0.5, shape)
        return Evidence(areas=picture.shared(texture_labels), kept=kept, dropped=everywhere[masked])


class MatchedShare(KeypointCue):
    """Eq. 4: S(m, n) = keypoints of m that match in n / keypoints of m, and 0 if m has none.

    Two keypoints match if each is the other's nearest and passes the ratio test. Were one direction
    enough, hundreds of keypoints would match the few of a nearly blank picture.
    """

    columns = ("share", "matches")
    depth = 50

    def __init__(self, detector: Callable[..., Keypoints], *, masked: bool) -> None:
        self._detector = detector
        self._masked = masked

    def mask(self, picture: Picture) -> np.ndarray | None:
        return super().mask(picture) if self._masked else None

    def detect(self, picture: Picture, keep: np.ndarray | None) -> Arrays:
        gray = picture.shared(gray_pixels)
        limit = MOST_KEYPOINTS if keep is None else max(1, round(MOST_KEYPOINTS * keep.mean()))
        return stored(self._detector(gray, limit=limit, keep=keep), gray.shape)

    def compare(self, query: Arrays, other: Arrays) -> np.ndarray:
        count = len(_matches(query, other))
        return np.array([(count / max(len(each["frames"]), 1), count) for each in (query, other)], np.float32)

    def links(self, query: Arrays, other: Arrays, learnt: Arrays) -> Links:
        score = float(self.compare(query, other)[0, 0])
        return Links(score, lines_between(query, other, _matches(query, other)))


def _matches(query: Arrays, other: Arrays) -> np.ndarray:
    return mutual_matches(query["descriptors"], other["descriptors"], RATIO, both_ways=True)


def _sift(gray: np.ndarray, *, limit: int, keep: np.ndarray | None) -> Keypoints:
    return detect_sift(gray, limit=limit, keep=keep, doubled=max(gray.shape) <= DOUBLED_UP_TO)


SIFT_MASKED = MatchedShare(_sift, masked=True)
SIFT_WHOLE = MatchedShare(_sift, masked=False)
SURF_MASKED = MatchedShare(detect_surf, masked=True)
SURF_WHOLE = MatchedShare(detect_surf, masked=False)
