"""The kinds of thing that jobs derive and keep in packs. A kind names all that the thing depends on."""

import functools
from typing import NamedTuple

from regiontag_core.cues import CUES
from regiontag_core.ids import PictureId, digest
from regiontag_core.inputs import Shot
from regiontag_core.models.pinned import TEXT_MODELS
from regiontag_core.store.packs import Note

#: Raise when decoding gives other pixels or shots, and when matching or tagging gives other results.
DECODING_VERSION = 1
FUSION_VERSION = 4
#: Raise when files that failed can now be read, so that they are tried again.
_FAILURES_VERSION = 2


class Window(NamedTuple):
    """What was found in a stretch of a video. Times are in seconds."""

    cuts: list[float]
    keyframes: list[float]
    end: float


# These are named after a picture or an item.
PREVIEW = f"preview/v{DECODING_VERSION}"
KEYFRAME = f"keyframe/v{DECODING_VERSION}"
VIDEO = f"video/v{DECODING_VERSION}"
LANDMARKS = f"{VIDEO}/landmarks"
#: A video's duration, and the length of its windows.
LENGTHS = Note(f"{VIDEO}/lengths", tuple[float, float])
SHOTS = Note(f"{VIDEO}/shots", list[Shot])
#: Why a file cannot be used. It is empty once the file has been used after all.
FAILURE = Note(f"failure/v{_FAILURES_VERSION}", str)
MATCH, CALIBRATION = "match/", "calibration/"


def window(number: int) -> Note[Window]:
    return Note(f"{VIDEO}/{number}", Window)


@functools.cache
def cue_name(cue: str) -> str:
    """The cue with everything that its results depend on."""
    name, model = f"{cue}-v{DECODING_VERSION}.{CUES[cue].version}", CUES[cue].model
    return f"{name}-{digest(model.id)[:8]}" if model else name


def index_name(cue: str) -> str:
    """`cue_name`, with what only its index and its pair scores depend on."""
    name, words = f"{cue_name(cue)}.{CUES[cue].matching}", CUES[cue].words
    return f"{name}-{digest(words.id)[:8]}" if words else name


def descriptor(cue: str) -> str:
    return f"descriptor/{cue_name(cue)}"


def pair_scores(cue: str, part: int | None = None, parts: int = 1) -> str:
    """Without `part`, what the kinds of all parts start with."""
    return f"pairs/{index_name(cue)}/" + ("" if part is None else f"{part}of{parts}")


# These are named after a snapshot, or by a digest.
LEARNT = "learnt"
SHARD = "shard"
#: The embedding of a tag's name.
TEXT = f"text/{digest([model.id for model in TEXT_MODELS])[:8]}"


def snapshot(cue: str) -> Note[str]:
    """The digest of what the cue learnt from a snapshot."""
    return Note(f"snapshot/{cue_name(cue)}", str)


def members(cue: str, learnt: str) -> Note[list[PictureId]]:
    """The pictures in each shard of an index."""
    return Note(f"members/{index_name(cue)}/{learnt}", list[PictureId])
