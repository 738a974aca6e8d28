"""The lists that a job's tasks read: its files, its references and a video's shots."""

from typing import Any, NamedTuple

from regiontag_core.store import layout
from regiontag_core.store.base import Store, fanned
from regiontag_core.store.private_ids import derived, stem

Box = tuple[int, int, int, int]

#: The source of a query that was copied for one search. Its `relative` is the copy's id.
QUERY_COPY = "query:"


class Input(NamedTuple):
    """A file for a job, and where its bytes are."""

    item: str
    video: bool
    size: int
    #: A folder or an s3:// prefix; None if the store holds a copy.
    source: str | None = None
    relative: str = ""
    box: Box | None = None
    #: The private id of a query that must leave nothing behind.
    alias: str | None = None

    @property
    def id(self) -> str:
        return self.alias or (layout.digest(self.item, self.box) if self.box else self.item)


def read_page(store: Store, list_id: str) -> list[Input]:
    return [Input(*row) for row in store.get_json(layout.listed(list_id))]


class StoredShot(NamedTuple):
    #: What tags and decisions are about: `item@milliseconds`. A photo's subject is its item.
    subject: str
    start: float
    end: float
    #: The units to describe and match. A photo's one unit is its item.
    keyframes: list[str]


def shot_subject(item: str, start: float) -> str:
    return f"{item}@{round(start * 1000)}"


def item_of(subject: str) -> str:
    return subject.partition("@")[0]


def keyframe_id(item: str, time: float) -> str:
    return derived(layout.digest(stem(item), round(time * 1000)), [item])


def video_key(item: str, part: str | int = "shots") -> str:
    """`part` is "info", a window's number, or "shots" for the joined result."""
    return f"{fanned(layout.VIDEOS, item)}-{part}"


def video_keys(store: Store, item: str) -> list[str]:
    prefix = video_key(item, "")
    return [key for key in store.keys(prefix.rpartition("/")[0]) if key.startswith(prefix)]


def read_shots(store: Store, item: str) -> list[StoredShot] | None:
    rows: Any = store.find_json(video_key(item))
    return None if rows is None else [StoredShot(*row) for row in rows]
