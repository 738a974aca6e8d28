"""The kinds of id. docs/architecture.md defines the words."""

import hashlib
import secrets
import time
from collections.abc import Mapping
from typing import NewType, TypeVar

from regiontag_core.encoding import to_json

#: What gets tagged: a photo, a video, or one of its shots.
SubjectId = NewType("SubjectId", str)
#: A file's content, which all its copies share.
ItemId = NewType("ItemId", SubjectId)
#: What gets described: a photo, a keyframe, or a box in a photo.
PictureId = NewType("PictureId", str)
JobId = NewType("JobId", str)
#: Orders writes: a clock reading and a random part, in hexadecimal.
Stamp = NewType("Stamp", str)

Fact = TypeVar("Fact")


def digest(*parts: object) -> str:
    return digest_bytes(to_json(parts).encode())


def digest_bytes(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def new_stamp(after: str = "") -> Stamp:
    """Later than the stamp `after`, even if this machine's clock is behind."""
    return Stamp(f"{max(time.time_ns(), int(after[:16] or '0', 16) + 1):016x}{secrets.token_hex(6)}")


def shot_id(item: ItemId, start: float) -> SubjectId:
    return SubjectId(f"{item}@{round(start * 1000)}")


def keyframe_id(item: ItemId, time: float) -> PictureId:
    return PictureId(digest(item, round(time * 1000)))


def fingerprint(picture: PictureId) -> int:
    """Its first 64 bits."""
    return int(picture[:16], 16)


def item_of(subject: str) -> ItemId:
    return ItemId(SubjectId(subject.partition("@")[0]))


def in_item(subject: SubjectId, item: ItemId) -> SubjectId:
    """The same part of another item: the whole, or the shot that starts at the same time."""
    return SubjectId(item + subject.removeprefix(item_of(subject)))


def inherited(facts: Mapping[SubjectId, Fact], subject: SubjectId) -> Fact | None:
    """A shot of which nothing is said has what its video has."""
    return facts[subject] if subject in facts else facts.get(item_of(subject))
