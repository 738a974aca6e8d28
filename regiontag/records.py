"""What the Python API returns. Paths are absolute, and `start` and `end` are a video shot's, in seconds."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Generic, Literal, NamedTuple, TypeVar

from regiontag_orchestrator.jobs import State
from regiontag_orchestrator.manifest import Progress

if TYPE_CHECKING:
    import numpy as np

Record = TypeVar("Record")


@dataclass(frozen=True, slots=True)
class Hit:
    path: str
    score: float
    #: Names the photo or the shot, wherever its file moves.
    id: str
    #: Names the photo, or the shot's keyframe that matched.
    picture: str
    start: float | None = None
    end: float | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Duplicate(Hit):
    """A file in a group of duplicates."""

    #: To the group's first file: "first", "identical", "copy", or those of "cropped", "uncropped", "turned"
    #: and "mirrored" that apply, joined by ", ".
    relation: str
    #: In upright pixels. A video has none.
    width: int | None
    height: int | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Proposal(Hit):
    """One tag's proposal for one photo or shot."""

    method: str


@dataclass(frozen=True, slots=True)
class ProposedTag:
    tag: str
    #: With `auto` and `fast` a probability; with the papers' methods a sum of similarities.
    score: float
    #: The cue, and the tagged pictures, that the tag rests on. The cue "name" may have no picture.
    cue: str
    support: list[Hit]


@dataclass(frozen=True, slots=True)
class Annotation:
    path: str
    tags: list[ProposedTag]
    neighbours: list[Hit]
    id: str
    picture: str
    method: str
    #: How much a review of this picture would teach `auto`.
    teaches: float = 0.0
    start: float | None = None
    end: float | None = None
    #: For a shot: the tags of all its video's shots, each with the share of the running time it covers.
    video_tags: dict[str, float] | None = None


@dataclass(frozen=True, slots=True)
class SearchResult:
    #: A path, or a text.
    query: str
    results: list[Hit]
    #: Empty for a text.
    picture: str
    start: float | None = None
    end: float | None = None
    #: For a text: whether any picture fits it well. If none does, the results are only the nearest.
    fits: bool | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Embedding:
    path: str
    id: str
    #: (768,) float32, of length 1. A shot's is the mean of its keyframes'.
    vector: "np.ndarray"
    start: float | None = None
    end: float | None = None


@dataclass(frozen=True, slots=True)
class Tag:
    tag: str
    #: The photos, videos and shots that have it.
    count: int
    #: Whether it is in the vocabulary, and so needs no example, and what it was said to mean.
    listed: bool
    means: str | None


@dataclass(frozen=True, slots=True)
class Entry:
    path: str
    status: Literal["ready", "pending", "failed", "missing"]
    #: The tags that vote, and those that the ignore list holds back.
    tags: list[str]
    ignored: list[str]
    id: str
    picture: str
    cause: str | None = None
    start: float | None = None
    end: float | None = None


@dataclass(frozen=True, slots=True)
class Decision:
    id: str
    tag: str
    #: None takes a decision back.
    accepted: bool | None


@dataclass(frozen=True, slots=True)
class Failure:
    path: str
    cause: str


@dataclass
class Added:
    """What a scan found."""

    new: int = 0
    changed: int = 0
    moved: int = 0
    unchanged: int = 0
    #: Known files that are no longer there. They stay in the collection.
    missing: int = 0
    #: Counts of what was passed over, by reason.
    skipped: dict[str, int] = field(default_factory=dict)
    tagged_from_table: int = 0
    #: Files that cannot be read, and table rows that name no file.
    failures: list[Failure] = field(default_factory=list)
    job: str | None = None


class Results(list[Record]):
    """A job's records, with the files that it could not use."""

    def __init__(
        self, records: Iterable[Record] = (), failures: Iterable[Failure] = (), job: str = "", kind: str = ""
    ) -> None:
        super().__init__(records)
        self.failures = list(failures)
        #: The job's id, and its command.
        self.job, self.kind = job, kind


@dataclass(frozen=True)
class JobStatus:
    id: str
    kind: str
    method: str
    state: State
    submitted: datetime
    progress: Progress | None
    failures: list[Failure]
    #: Why a failed job stopped.
    cause: str | None


@dataclass(frozen=True, slots=True)
class Picture:
    """A photo or shot, with all that is known of its tags."""

    path: str
    id: str
    picture: str
    #: The tags that vote. `accepted` are those that were decided rather than read from a file.
    tags: list[str]
    accepted: list[str]
    rejected: list[str]
    proposals: list[ProposedTag]
    method: str | None
    start: float | None = None
    end: float | None = None


@dataclass(frozen=True, slots=True)
class TagCount:
    tag: str
    count: int


@dataclass(frozen=True, slots=True)
class Page(Generic[Record]):
    """`total` counts the items of all the pages."""

    items: list[Record]
    total: int


class Cleaned(NamedTuple):
    objects: int
    bytes: int
