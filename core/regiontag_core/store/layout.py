"""Where each kind of object lives. Keys hold digests only, never a user's file names."""

import hashlib
from typing import Any

from regiontag_core.cues import CUES
from regiontag_core.store.base import Store, fanned, to_json

#: Raise when decoding gives other pixels or shots, and when matching or tagging gives other results.
DECODING_VERSION = 1
FUSION_VERSION = 2
#: Raise when files that failed can now be read, so that they are tried again.
_FAILURES_VERSION = 2

CATALOGUE = "catalogue"
ORIGINALS = "originals"
PREVIEWS = f"previews/v{DECODING_VERSION}"
FAILURES = f"failures/v{_FAILURES_VERSION}"
VIDEOS = f"videos/v{DECODING_VERSION}"
KEYFRAMES = f"keyframes/v{DECODING_VERSION}"
LISTS = "lists"
JOBS = "jobs"


def digest(*parts: Any) -> str:
    return digest_bytes(to_json(parts))


def digest_bytes(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def cue_name(cue: str) -> str:
    """The cue with everything that its results depend on."""
    name = f"{cue}-v{DECODING_VERSION}.{CUES[cue].version}"
    if cue == "embedding":
        from regiontag_core.model import MODEL_ID

        return f"{name}-{digest(MODEL_ID)[:8]}"
    return name


def descriptors(cue: str) -> str:
    return f"descriptors/{cue_name(cue)}"


def pair_scores(cue: str) -> str:
    return f"pairs/{cue_name(cue)}.{CUES[cue].matching}"


def snapshot(cue: str, snapshot_id: str) -> str:
    """Points to what the cue learnt for this snapshot."""
    return f"snapshots/{snapshot_id}-{cue_name(cue)}"


def learnt(learnt_id: str) -> str:
    return f"learnt/{learnt_id}"


def shards(cue: str, learnt_id: str) -> str:
    """Each shard in here is named after the list of its members."""
    return f"index/{cue_name(cue)}.{CUES[cue].matching}-{learnt_id}"


def model() -> str:
    from regiontag_core.model import MODEL_ID

    return f"models/{digest(MODEL_ID)}"


def source(location: str) -> str:
    return f"sources/{digest(location)}"


def listed(list_id: str) -> str:
    return fanned(LISTS, list_id)


def put_list(store: Store, value: Any) -> str:
    """Stores a task's input under its own digest, and returns that."""
    data = to_json(value)
    list_id = digest_bytes(data)
    store.put(listed(list_id), data)
    return list_id
