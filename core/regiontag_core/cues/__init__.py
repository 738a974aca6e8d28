"""The table of cues. Planning reads it without importing any of them."""

import functools
import importlib
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from regiontag_core.cues.base import Cue


class Entry(NamedTuple):
    module: str
    instance: str
    #: Part of every stored key: raise it when the cue's descriptors or what it learns change.
    version: int
    #: Whether it is a `PairCue`.
    paired: bool = False
    #: Raise this instead, and `layout.FUSION_VERSION`, when only its index or `compare` changes.
    matching: int = 1


CUES = {
    "texture": Entry("texture", "TEXTURE", 1),
    "sift-masked": Entry("keypoints", "SIFT_MASKED", 1, paired=True),
    "sift-whole": Entry("keypoints", "SIFT_WHOLE", 1, paired=True),
    "surf-masked": Entry("keypoints", "SURF_MASKED", 1, paired=True),
    "surf-whole": Entry("keypoints", "SURF_WHOLE", 1, paired=True),
    "geometry": Entry("geometry", "GEOMETRY", 1, paired=True, matching=2),
    "regions": Entry("regions", "SIGNIFICANT_REGIONS", 1),
    "primary-region": Entry("regions", "PRIMARY_REGION", 1),
    "gabor-regions": Entry("regions", "GABOR_REGIONS", 1),
    "whole-curvelet": Entry("regions", "WHOLE_CURVELET", 1),
    "embedding": Entry("embedding", "EMBEDDING", 1),
}


@functools.cache
def load_cue(name: str) -> "Cue":
    entry = CUES[name]
    return getattr(importlib.import_module(f"{__name__}.{entry.module}"), entry.instance)
