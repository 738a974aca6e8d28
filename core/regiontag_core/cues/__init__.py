"""The table of cues. Planning reads it without importing any of them."""

import functools
import importlib
from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal, NamedTuple

from regiontag_core.models.base import Model
from regiontag_core.models.pinned import DINOV2, PICTURE_TOWER
from regiontag_core.words.starter import GENERAL_WORDS

if TYPE_CHECKING:
    from regiontag_core.cues.base import Cue

Drawing = Literal["keypoints", "texture", "regions", "embedding"]


class Entry(NamedTuple):
    module: str
    instance: str
    #: How `explain` and the page draw it. A cue of keypoints is a `PairCue`.
    drawn_as: Drawing
    #: Part of every stored kind: raise it when the cue's descriptors or what it learns change.
    version: int = 1
    #: Raise this instead, and `layout.FUSION_VERSION`, when only its index or `compare` changes.
    matching: int = 1
    model: Model | None = None
    #: For a cue whose embeddings can be compared with a text's: the words that its index needs.
    words: Model | None = None


CUES = {
    "texture": Entry("texture", "TEXTURE", "texture"),
    "sift-masked": Entry("keypoints", "SIFT_MASKED", "keypoints"),
    "sift-whole": Entry("keypoints", "SIFT_WHOLE", "keypoints"),
    "surf-masked": Entry("keypoints", "SURF_MASKED", "keypoints"),
    "surf-whole": Entry("keypoints", "SURF_WHOLE", "keypoints"),
    "geometry": Entry("geometry", "GEOMETRY", "keypoints", matching=2),
    "regions": Entry("regions", "SIGNIFICANT_REGIONS", "regions"),
    "primary-region": Entry("regions", "PRIMARY_REGION", "regions"),
    "gabor-regions": Entry("regions", "GABOR_REGIONS", "regions"),
    "whole-curvelet": Entry("regions", "WHOLE_CURVELET", "regions"),
    "embedding": Entry("embedding", "SIGLIP", "embedding", model=PICTURE_TOWER, words=GENERAL_WORDS),
    "fast-embedding": Entry("embedding", "DINO", "embedding", model=DINOV2),
}


def models_of(cues: Iterable[str]) -> list[Model]:
    return [model for cue in cues for model in (CUES[cue].model, CUES[cue].words) if model]


@functools.cache
def load_cue(name: str) -> "Cue":
    entry = CUES[name]
    return getattr(importlib.import_module(f"{__name__}.{entry.module}"), entry.instance)
