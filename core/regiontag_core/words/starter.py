"""The starter vocabulary, for libraries that have no tags of their own."""

import functools
from pathlib import Path

from regiontag_core.ids import digest
from regiontag_core.models.base import Model
from regiontag_core.models.pinned import TEXT_MODELS, TEXT_TOWER
from regiontag_core.tag_names import LEVEL_SEPARATOR

_LISTING = Path(__file__).with_name("starter.txt").read_text("utf-8")
#: Its vectors. They also stand for all that a picture might show.
GENERAL_WORDS = Model(
    "siglip2-starter",
    TEXT_TOWER.source,
    "regiontag_core.words.general:build",
    f"1.{digest(_LISTING)[:8]}",
    TEXT_MODELS,
)


@functools.cache
def starter_tags() -> dict[str, str]:
    """Each tag, with what it means."""
    tags, branch = {}, ""
    for line in _LISTING.splitlines():
        if line.startswith("["):
            branch = line.strip("[]")
        elif line and not line.startswith("#"):
            leaf, _, meaning = line.partition(": ")
            tags[f"{branch}{LEVEL_SEPARATOR}{leaf}"] = meaning or leaf
    return tags
