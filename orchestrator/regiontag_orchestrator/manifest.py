"""A job, as the store holds it."""

import time
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Self

from regiontag_core import layout
from regiontag_core.build import BUILD
from regiontag_core.ids import ItemId, JobId, PictureId, Stamp, digest
from regiontag_core.methods import Preset, find_method
from regiontag_core.store.base import SEARCHES

#: The most pictures that a cue learns from.
SNAPSHOT_SAMPLE = 1024
LISTS, RESULTS = "lists", "results"

#: In the words of `regiontag status`.
STAGES = {
    "scan": "Reading files",
    "upload": "Uploading",
    "download": "Downloading the model, in MB",
    "plan": "Planning",
    "probe": "Opening videos",
    "shots": "Finding shots",
    "extract": "Describing pictures",
    "read": "Reading words",
    "learn": "Learning the collection",
    "index": "Indexing",
    "retrieve": "Searching the indexes",
    "compare": "Comparing pairs",
    "match": "Matching",
    "rank": "Ranking",
    "calibrate": "Calibrating",
    "reduce": "Scoring",
    "outline": "Outlining pictures",
    "shortlist": "Finding look-alikes",
    "verify": "Comparing details",
}

JobKind = Literal["add", "annotate", "search", "duplicates"]


class Asked(NamedTuple):
    """A search's query file."""

    path: str
    item: ItemId
    #: Its `Input`'s id.
    input: PictureId


@dataclass(frozen=True)
class Request:
    """The command, apart from the state of the collection."""

    kind: JobKind
    method: str
    keypoints: str = "sift"
    #: The paths that the user named. Without any, the whole collection.
    scope: tuple[str, ...] = ()
    #: Which pictures get tags. "unimported" ones have none but those that were accepted here.
    selection: Literal["untagged", "unimported", "all"] = "untagged"
    top: int | None = None
    min_score: float | None = None
    exhaustive: bool = False
    #: Only pictures with this tag are searched.
    tag: str | None = None
    asked: tuple[Asked, ...] = ()
    #: For evaluation: a query's own tags are proposed like any other, and the answers are not proposals.
    blind: bool = False
    #: What a search looks for in place of files.
    texts: tuple[str, ...] = ()
    only_vocabulary: bool = False

    @property
    def preset(self) -> Preset:
        preset = find_method(self.method, self.keypoints)
        return replace(preset.by_content(), module="by_text") if self.texts else preset


def text_id(text: str) -> PictureId:
    """What a text's embedding, and a search's answer for it, are stored under."""
    return PictureId(digest("text", text))


@dataclass(frozen=True)
class Snapshot:
    """What the cues learn from."""

    id: str
    #: Pages of a seeded sample of the collection.
    sample: list[str]
    collection_size: int


@dataclass(frozen=True)
class Manifest:
    """Everything that decides a job's answers. Lists are given by their keys."""

    request: Request
    #: Pages of `Input`.
    queries: list[str]
    references: list[str] = field(default_factory=list)
    #: A `Labelling`. Only references with a label are matched.
    labels: str | None = None
    #: Jobs of one group can use each other's matches, as they differ in no more than which tags there are.
    group: str = ""
    snapshot: Snapshot | None = None
    #: Names the folder of a search or an evaluation, which is erased with its answer.
    search: str | None = None
    #: A `Wording`, if the method reads words and there is a tag to propose.
    words: str | None = None
    # These are filled in as it is submitted.
    id: JobId = JobId("")
    #: When the collection was read for it, which orders its proposals among those of other jobs.
    stamp: Stamp = Stamp("")
    #: Files that failed before, with the cause. They get another try.
    retrying: dict[str, str] = field(default_factory=dict)
    cluster: bool = False
    build: str = BUILD

    @property
    def proposes(self) -> bool:
        return self.request.kind == "annotate" and not self.request.blind

    @property
    def folder(self) -> str:
        """For its answers, and whatever else no other job can use."""
        return f"{SEARCHES}/{self.search}" if self.search else f"{RESULTS}/{self.id}"

    @property
    def lists(self) -> list[str]:
        sample = self.snapshot.sample if self.snapshot else []
        return [*self.queries, *self.references, *sample, *filter(None, [self.labels, self.words])]

    @property
    def calibration(self) -> str:
        """The kind of its fitted model."""
        return layout.CALIBRATION + digest(self.labels, self.words, self.snapshot)


def job_id(manifest: Manifest) -> JobId:
    """The same command gives the same job, so running it again resumes it."""
    return JobId(digest(manifest.request if manifest.request.kind == "add" else manifest)[:12])


@dataclass(frozen=True)
class Finish:
    """How a job ended."""

    #: The kind of the notes in its folder that are its answers, and how many there are.
    answers: str = ""
    count: int = 0
    #: Inputs that could not be used, with the cause.
    unusable: dict[str, str] = field(default_factory=dict)
    references: int = 0
    #: Whether keypoints were compared for a shortlist only.
    shortlisted: bool = False


@dataclass(frozen=True)
class Progress:
    stage: str
    done: int
    total: int
    #: Of the stage so far.
    per_second: float = 0.0
    seconds_left: float | None = None
    #: What the job is waiting for, if anything.
    notice: str = ""
    #: Earlier stages and their totals.
    finished: dict[str, int] = field(default_factory=dict)
    #: The first hundred inputs that could not be used, with the cause.
    unusable: dict[str, str] = field(default_factory=dict)

    @classmethod
    def since(cls, started: float, stage: str, done: int, total: int) -> Self:
        """`started` is by `time.monotonic`."""
        rate = done / max(time.monotonic() - started, 1e-3)
        return cls(stage, done, total, rate, (total - done) / rate if rate else None)
