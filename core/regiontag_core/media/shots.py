"""Joins what was found in a video's windows into shots."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

# A video that starts with no usable frame offers a black one at this time, in case it has no other.
STAND_IN_TIME = 0.0

SHORTEST_SHOT = 0.2


class Stretch(NamedTuple):
    """A shot's times, in seconds. `keyframes` is never empty."""

    start: float
    end: float
    keyframes: list[float]


def join_windows(cuts: Sequence[float], keyframe_times: Sequence[float], end: float) -> list[Stretch]:
    """Shots that cover 0 to `end` without gaps, from all windows' cuts and keyframes in any order.

    A stretch that has no keyframe, or lasts under 0.2 s, joins the shot before it; at the start of the
    video, the one after. Its keyframes are left out. Without any keyframe there are no shots.
    """
    times = sorted(set(keyframe_times) - {STAND_IN_TIME}) or sorted(set(keyframe_times))
    borders = [0.0, *sorted({cut for cut in cuts if 0 < cut < end}), end]
    firsts = [*(bisect_left(times, start) for start in borders[:-1]), len(times)]
    kept = [
        (start, times[first:last])
        for (start, stop), (first, last) in zip(pairwise(borders), pairwise(firsts), strict=True)
        if first < last and round(stop - start, 6) >= SHORTEST_SHOT
    ]
    if not kept:
        return [Stretch(0.0, end, times)] if times else []
    spans = pairwise([0.0, *(start for start, _ in kept[1:]), end])
    return [
        Stretch(start, stop, keyframes) for (start, stop), (_, keyframes) in zip(spans, kept, strict=True)
    ]
