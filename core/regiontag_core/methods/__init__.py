"""The table of methods. Planning reads it without importing the code of any."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol, TypeVar

from regiontag_core.cues import CUES
from regiontag_core.errors import RegiontagError

#: A probability from here on makes a proposal confident. Weak ones are kept down to the second.
CONFIDENT, WEAKEST = 0.5, 0.1
#: Tagged photos that are left out in turn to calibrate. More would not change it, and each scans the index.
HELD_OUT = 2000
#: The most references that a query's keypoints are compared with in one task.
PART_SIZE = 512


class _Scored(Protocol):
    @property
    def score(self) -> float: ...


Tag = TypeVar("Tag", bound=_Scored)


@dataclass(frozen=True)
class Preset:
    """A method's name and cues, and what a plan must know of it. The defaults are the papers'."""

    name: str
    cues: tuple[str, ...]
    #: In this package. Its `METHOD` is the class that does the work.
    module: str = "papers"
    #: Whether it fits its scores, as probabilities, to the tagged pictures and the rejections.
    calibrated: bool = False
    #: With at most so many references it compares every pair, as `--exhaustive` does.
    exhaustive_up_to: int = PART_SIZE
    #: The tags that it gives a picture, if that is a fixed number.
    most_tags: int | None = 4

    @property
    def pair_cue(self) -> str | None:
        return next((cue for cue in self.cues if CUES[cue].drawn_as == "keypoints"), None)

    @property
    def reads_words(self) -> bool:
        return CUES[self.cues[0]].words is not None

    def by_content(self) -> "Preset":
        """With its embedding alone, for work in which no keypoints can match."""
        return replace(self, cues=self.cues[:1])

    def floor(self, min_score: float | None) -> float:
        """The least score of a proposal that is given."""
        return min_score if min_score is not None else CONFIDENT if self.calibrated else -math.inf

    def shown(self, tags: Sequence[Tag], top: int | None, min_score: float | None) -> list[Tag]:
        """Of a picture's tags, best first: `top` whatever their score, and by default the confident ones."""
        least = -math.inf if top and min_score is None else self.floor(min_score)
        return [tag for tag in tags if tag.score >= least][: top or self.most_tags]

    def kept(self, tags: Sequence[Tag]) -> list[Tag]:
        """Those that the table of proposals holds, whatever a command asked to be shown."""
        return self.shown(tags, None, WEAKEST if self.calibrated else None)


METHODS = {
    preset.name: preset
    for preset in (
        Preset("auto", ("embedding", "geometry"), "auto", True, exhaustive_up_to=0, most_tags=None),
        Preset("fast", ("fast-embedding", "geometry"), "auto", True, exhaustive_up_to=0, most_tags=None),
        Preset("region-dependent", ("texture", "sift-masked")),
        Preset("keypoints-only", ("sift-whole",)),
        Preset("texture-only", ("texture",)),
        Preset("significant-regions", ("regions",)),
        Preset("single-region", ("primary-region",)),
        Preset("whole-curvelet", ("whole-curvelet",)),
        Preset("gabor-regions", ("gabor-regions",)),
    )
}


def find_method(name: str | None, keypoints: str = "sift") -> Preset:
    """Without a name, the user's default."""
    where = "" if name is not None else ", which REGIONTAG_METHOD names"
    name = os.environ.get("REGIONTAG_METHOD") or "auto" if name is None else name
    if (preset := METHODS.get(name.lower())) is None:
        raise RegiontagError(f"there is no method {name!r}{where}. Choose from {', '.join(METHODS)}.")
    cues = tuple(cue.replace("sift-", f"{keypoints.lower()}-") for cue in preset.cues)
    if keypoints.lower() != "sift" and (cues == preset.cues or not CUES.keys() >= set(cues)):
        raise RegiontagError("keypoints are sift or, for region-dependent and keypoints-only, surf")
    return replace(preset, cues=cues)
