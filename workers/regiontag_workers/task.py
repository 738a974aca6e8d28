"""What goes to a worker, and what comes back. Both are JSON, and hold keys and settings only.

A task reads what its fields locate, and writes one pack. The mappings are by cue unless they say otherwise.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal, NamedTuple

from regiontag_core.cues import CUES
from regiontag_core.encoding import from_json
from regiontag_core.ids import ItemId, PictureId, SubjectId
from regiontag_core.inputs import Query
from regiontag_core.methods import Preset
from regiontag_core.models.base import Model
from regiontag_core.models.pinned import TEXT_MODELS
from regiontag_core.store.packs import Location


@dataclass(frozen=True)
class Outcome:
    #: "outage": try again later. "missing": an input has to be made again; `message` is its key.
    #: "crashed": the process died or hung. "lost": its whole worker went away.
    #: "refused": the job cannot go on.
    state: Literal["done", "outage", "missing", "crashed", "lost", "refused"]
    message: str = ""
    #: The key of the pack that the task wrote, if it made anything.
    pack: str = ""
    #: Pictures and videos that could not be used, with the cause.
    unusable: dict[str, str] = field(default_factory=dict)


class Original(NamedTuple):
    """Where a task gets a picture or a video."""

    id: PictureId
    #: The key of the page that has its `Input`. A keyframe has none.
    page: str
    #: Its copy in the store, or the keyframe.
    stored: Location | None
    preview: Location | None = None


class Named(NamedTuple):
    """A part whose name stands for its content."""

    name: str
    location: Location


class StoredIndex(NamedTuple):
    learnt: Named
    shards: list[Named]


@dataclass(frozen=True)
class Gallery:
    """A job's references, as a list in the store."""

    #: As `References` takes them.
    pictures: list[PictureId]
    shots: dict[PictureId, SubjectId]
    witnesses: list[PictureId]
    indexes: dict[str, StoredIndex]
    #: Each picture's descriptor by the pair cue, if there is one.
    paired: list[Location]


@dataclass(frozen=True, kw_only=True)
class Task:
    #: Also the name of its stage, and of the function in `tasks/` that runs it.
    kind: ClassVar[str]
    #: Where its pack goes.
    folder: str
    #: Whether it was sent before.
    again: bool = False

    def __init_subclass__(cls, module: str = "") -> None:
        if module:
            cls.kind = cls.__name__.removesuffix("Task").lower()
            TASKS[cls.kind] = cls, module

    @property
    def size(self) -> int:
        """What it counts for in its stage's progress."""
        return 1

    @property
    def models(self) -> Sequence[Model]:
        """Those that it runs."""
        return ()


#: Each kind's class, and its module in `tasks/`.
TASKS: dict[str, tuple[type[Task], str]] = {}


def read_task(kind: str, fields: str) -> Task:
    return from_json(fields, TASKS[kind][0])


@dataclass(frozen=True, kw_only=True)
class FileTask(Task):
    """It reads users' files, and so can be brought down by one."""

    originals: list[Original]

    @property
    def size(self) -> int:
        return len(self.originals)


@dataclass(frozen=True, kw_only=True)
class ProbeTask(FileTask, module="videos"):
    landmarks: Location | None


@dataclass(frozen=True, kw_only=True)
class ShotsTask(ProbeTask, module="videos"):
    window: int
    start: float
    end: float


@dataclass(frozen=True, kw_only=True)
class ExtractTask(FileTask, module="extract"):
    cues: tuple[str, ...]
    #: Whether these may have failed before, which their packs must then take back.
    retried: bool = False

    @property
    def models(self) -> Sequence[Model]:
        return [model for cue in self.cues if (model := CUES[cue].model)]


@dataclass(frozen=True, kw_only=True)
class ReadTask(Task, module="texts"):
    #: By the name that each is stored under.
    texts: dict[str, str]
    #: For a search: the cue whose descriptors they become. Otherwise they are tags' names.
    cue: str = ""

    @property
    def size(self) -> int:
        return len(self.texts)

    @property
    def models(self) -> Sequence[Model]:
        return TEXT_MODELS


@dataclass(frozen=True, kw_only=True)
class LearnTask(Task, module="indexes"):
    cue: str
    snapshot: str
    collection_size: int
    sample: list[Location]


@dataclass(frozen=True, kw_only=True)
class IndexTask(Task, module="indexes"):
    cue: str
    learnt: Named
    shard: str
    members: list[PictureId]
    descriptors: list[Location]

    @property
    def models(self) -> Sequence[Model]:
        return list(filter(None, [CUES[self.cue].words]))


@dataclass(frozen=True)
class Batch:
    """Some queries, and how they are matched."""

    #: The key of the `Gallery`.
    gallery: str
    preset: Preset
    exhaustive: bool
    #: How many a search wants. None when tagging.
    hits: int | None
    queries: list[Query]
    descriptors: dict[str, list[Location]]


class Memos(NamedTuple):
    """The pair scores that a task can start from."""

    known: list[tuple[PictureId, Location]]
    #: How many memos a query has.
    parts: int


@dataclass(frozen=True, kw_only=True)
class BatchTask(Task):
    batch: Batch
    #: The kind of what it makes, apart from pair scores.
    output: str = ""

    @property
    def size(self) -> int:
        return max(len(self.batch.queries), 1)

    @property
    def models(self) -> Sequence[Model]:
        return [words for cue in self.batch.preset.cues if (words := CUES[cue].words)]


@dataclass(frozen=True, kw_only=True)
class RetrieveTask(BatchTask, module="match"):
    part: int
    parts: int


@dataclass(frozen=True, kw_only=True)
class CompareTask(BatchTask, module="match"):
    part: int
    memos: Memos


@dataclass(frozen=True, kw_only=True)
class RankTask(BatchTask, module="match"):
    memos: Memos
    #: What `retrieve` found in each part, for each query. Without it, the task searches the whole index.
    retrieved: list[list[Location]]


@dataclass(frozen=True, kw_only=True)
class MatchTask(RankTask, module="match"):
    held_out: bool


@dataclass(frozen=True, kw_only=True)
class TagTask(BatchTask):
    """It reads tags."""

    matches: list[Location]
    #: The keys of the `Labelling` and the `Wording`.
    labels: str
    words: str | None


@dataclass(frozen=True, kw_only=True)
class CalibrateTask(TagTask, module="reduce"):
    name: str
    #: The embeddings of the wording's `texts`, and the descriptors of the snapshot's pictures.
    texts: list[Location]
    sample: list[Location]


@dataclass(frozen=True, kw_only=True)
class ReduceTask(TagTask, module="reduce"):
    model: Location | None
    #: Beside the tags that the table of proposals holds, the answer has those that these two show.
    top: int | None
    min_score: float | None
    #: Whether a query's own tags are proposed like any other.
    blind: bool
    only_vocabulary: bool


@dataclass(frozen=True, kw_only=True)
class OutlineTask(FileTask, module="shortlist"):
    descriptors: list[Location]
    output: str


@dataclass(frozen=True, kw_only=True)
class ShortlistTask(BatchTask, module="shortlist"):
    #: The key of a list of the locations of the references' outlines.
    outlines: str


class Pair(NamedTuple):
    larger: ItemId
    smaller: ItemId
    #: The fields of each `Placement` to try.
    placements: list[tuple[bool, int, float, float, float, float]]


@dataclass(frozen=True)
class Shortlisted:
    """What `shortlist` finds for a photo."""

    width: int
    height: int
    pairs: list[Pair]


@dataclass(frozen=True, kw_only=True)
class VerifyTask(FileTask, module="verify"):
    """Its `originals` may be copies of the `larger` picture."""

    larger: Original
    #: By the smaller picture.
    pairs: dict[str, Pair]
