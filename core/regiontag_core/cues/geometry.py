"""The keypoint cue of `auto`: SIFT matches that count only if they follow one geometric map."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from regiontag_core.arrays import Arrays
from regiontag_core.cues.base import Links
from regiontag_core.cues.keypoints import KeypointCue, gray_pixels, lines_between, stored
from regiontag_core.vision import asmk
from regiontag_core.vision.borders import border_colour
from regiontag_core.vision.matching import mutual_matches
from regiontag_core.vision.outline import outline
from regiontag_core.vision.overlays import REACH, find_stamp, is_overlay, within_reach
from regiontag_core.vision.picture import Picture
from regiontag_core.vision.placement import mirrored_sift
from regiontag_core.vision.sift import Keypoints, detect_sift
from regiontag_core.vision.verification import Verified, crowd, verify

#: At 72 bytes each.
MOST_KEYPOINTS = 1500
#: A picture with less than this share outside texture areas is its texture, and keeps all its keypoints.
LEAST_KEPT_AREA = 0.2
#: Thumbnails up to this long side are doubled. Larger pictures have enough keypoints as they are.
DOUBLED_UP_TO = 256
RATIO = 0.85
#: A match with a rival this near, in a descriptor of length 512, is of a repeated pattern: tiles, letters.
NEAREST_RIVAL = 120
#: The support that unrelated photos reach by chance, and the support that leaves no doubt.
CHANCE, SURE = 8.0, 14.0
#: Among many keypoints more agree by chance, as on two fronts with windows of one style. So for each one
#: round the inliers, beyond a crowd of this size, the support falls by this much, up to a limit.
SMALL_CROWD, CROWD_COST, MOST_CROWD_COST = 40, 0.1, 5.0
SHORTLIST = 20
#: Index scores that few unrelated pictures reach, and that next to none do.
NOTABLE, STRIKING = 5.0, 20.0
#: Between the two, a candidate must lead the score at this rank by this factor: clutter raises every score.
NOISE_RANK, LEAD = 40, 1.25
#: The index score, for each keypoint of an overlay, above which a picture carries it too. Chance gives 0.001.
OVERLAY_SCORE = 0.003
#: Few references teach a poor vocabulary, and are cheap to try: their best are tried whatever they score.
FEW_REFERENCES, ALWAYS_TRIED = 256, 10


def strength(support: float) -> float:
    """0 up to `CHANCE`, ½ at `SURE`, and rising towards 1: e / (e + SURE − CHANCE), e = support − CHANCE."""
    excess = max(support - CHANCE, 0)
    return excess / (excess + SURE - CHANCE)


def pack(descriptors: np.ndarray) -> np.ndarray:
    """(n, 128) values of 7 bits as (n, 64) bytes, keeping 4 bits of each: far finer than a match's noise."""
    return descriptors[:, :64] >> 3 << 4 | descriptors[:, 64:] >> 3


def unpack(packed: np.ndarray) -> np.ndarray:
    # Eight bytes at a time, since NumPy shifts single bytes slowly.
    words, nibbles = np.ascontiguousarray(packed).view(np.uint64), np.uint64(0x7878787878787878)
    return np.concatenate([words >> 1 & nibbles, words << 3 & nibbles], axis=1).view(np.uint8)


def borders(indexed: Arrays) -> np.ndarray:
    """(n, 3): the colour of each border in a shard or a probe, or -1 for a picture without one."""
    return indexed["borders"]


def thumbnail(descriptor: Arrays) -> np.ndarray:
    return descriptor["thumbnail"]


def border_of(descriptor: Arrays) -> np.ndarray:
    return border_colour(thumbnail(descriptor))


def unpacked(descriptor: Arrays) -> Arrays:
    return descriptor | {"descriptors": unpack(descriptor["descriptors"])}


def mirror_image(descriptor: Arrays) -> Arrays:
    """For the index, which does not read the keypoints' positions."""
    return descriptor | {"descriptors": pack(mirrored_sift(unpack(descriptor["descriptors"])))}


def some_keypoints(descriptor: Arrays, kept: np.ndarray) -> Arrays:
    """The descriptor with only the keypoints that are `kept` (n,)."""
    return descriptor | {name: descriptor[name][kept] for name in ("frames", "descriptors")}


class Geometry(KeypointCue):
    columns = ("strength", "inliers", "overlay")
    depth = NOISE_RANK

    def detect(self, picture: Picture, keep: np.ndarray | None) -> Arrays:
        gray = picture.shared(gray_pixels)
        doubled = max(gray.shape) <= DOUBLED_UP_TO
        frames, descriptors = detect_sift(gray, limit=MOST_KEYPOINTS, keep=keep, doubled=doubled)
        return stored(Keypoints(frames, pack(descriptors)), gray.shape)

    def vectors(self, descriptor: Arrays) -> np.ndarray:
        return unpack(descriptor["descriptors"])

    def mask(self, picture: Picture) -> np.ndarray | None:
        keep = super().mask(picture)
        return keep if keep is not None and keep.mean() >= LEAST_KEPT_AREA else None

    def describe(self, picture: Picture) -> Arrays:
        return super().describe(picture) | outline(picture)

    def index(self, descriptors: Sequence[Arrays], learnt: Arrays) -> Arrays:
        # Each descriptor is loaded once, and only what is indexed of it is kept.
        parts = [
            (each["descriptors"][: asmk.INDEXED_DESCRIPTORS].copy(), border_of(each)) for each in descriptors
        ]
        shard = asmk.build_shard((unpack(packed) for packed, _ in parts), learnt)
        return shard | {"borders": np.stack([border for _, border in parts])}

    def probe(self, descriptor: Arrays, learnt: Arrays) -> Arrays:
        return super().probe(descriptor, learnt) | {"borders": border_of(descriptor)[None]}

    def shortlist(self, scores: np.ndarray, references: int) -> int:
        noise = scores[-1] if len(scores) == NOISE_RANK else 0
        count = int((scores >= np.clip(LEAD * noise, NOTABLE, STRIKING)).sum())
        if references <= FEW_REFERENCES:
            count = max(count, ALWAYS_TRIED)
        elif scores[0] >= NOTABLE:
            count = max(count, 1)  # It may lack a lead because of an overlay, which a comparison shows.
        return min(count, SHORTLIST, len(scores))

    def compare(self, query: Arrays, other: Arrays) -> np.ndarray:
        verified, _, overlay = _verify_from(query, other)
        return np.array([[strength(verified.support), verified.points, len(overlay)]] * 2, np.float32)

    def links(self, query: Arrays, other: Arrays, learnt: Arrays) -> Links:
        verified, pairs, _ = _verify_from(query, other)
        score = strength(verified.support)
        return Links(score, lines_between(query, other, pairs)) if score > 0 else Links(0.0)

    def overlay(self, query: Arrays, other: Arrays) -> np.ndarray:
        """(n,) bool: the query's keypoints that lie on an overlay which the other picture has too."""
        points = query["frames"][:, :2].astype(np.float64)
        return within_reach(points, points[_verify_from(query, other).overlay[:, 0]], REACH)


class _Verdict(NamedTuple):
    verified: Verified
    #: (k, 2) indexes of keypoints: the inliers, and the matches that were set aside as an overlay's.
    inliers: np.ndarray
    overlay: np.ndarray


def _swapped(query: Arrays, other: Arrays) -> bool:
    """A pair is always verified in one order, so that its score is exactly symmetric."""
    for name in ("frames", "descriptors", "thumbnail", "size"):
        own, others = query[name].tobytes(), other[name].tobytes()
        if own != others:
            return own > others
    return False


def _verify_from(query: Arrays, other: Arrays) -> _Verdict:
    """With the query's keypoints first, in whichever order the pair is verified."""
    if not _swapped(query, other):
        return _verify(query, other)
    verified, inliers, overlay = _verify(other, query)
    return _Verdict(verified, inliers[:, ::-1], overlay[:, ::-1])


def _verify(first: Arrays, second: Arrays) -> _Verdict:
    """Sets the overlays' matches aside, a piece at a time, and verifies the rest."""
    pairs = mutual_matches(
        unpack(first["descriptors"]),
        unpack(second["descriptors"]),
        RATIO,
        both_ways=False,
        nearest_rival=NEAREST_RIVAL,
    )
    overlay = pairs[:0]
    while True:
        frames = first["frames"][pairs[:, 0]], second["frames"][pairs[:, 1]]
        verified, stamp = verify(*frames), find_stamp(*frames)
        lines = lines_between(first, second, pairs)
        if stamp is None or not is_overlay(first, second, lines, stamp, verified.inliers):
            break
        here, there = (within_reach(ends, ends[stamp.matches], REACH) for ends in np.hsplit(lines, 2))
        overlay, pairs = np.vstack([overlay, pairs[here & there]]), pairs[~(here & there)]
    inliers = pairs[verified.inliers]
    if verified.support > CHANCE:
        verified = verified._replace(support=verified.support - _crowd_cost(first, second, inliers))
    return _Verdict(verified, inliers, overlay)


def _crowd_cost(first: Arrays, second: Arrays, inliers: np.ndarray) -> float:
    lines = lines_between(first, second, inliers)
    smaller = min(crowd(first["frames"], lines[:, :2]), crowd(second["frames"], lines[:, 2:]))
    return min(CROWD_COST * max(smaller - SMALL_CROWD, 0), MOST_CROWD_COST)


GEOMETRY = Geometry()
