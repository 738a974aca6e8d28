"""The JSON that the API takes and gives. Answers are filled from the Python API's records."""

import re
from datetime import datetime
from typing import Annotated, Generic, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from regiontag.cli.terminal import STAGES
from regiontag_core.methods import DEFAULT_METHOD
from regiontag_orchestrator.jobs import State

Row = TypeVar("Row")
PICTURE_ID, SUBJECT_ID = r"^[0-9a-f]{32}$", r"^[0-9a-f]{32}(@[0-9]+)?$"
_SURROGATES = re.compile(r"[\ud800-\udfff]")


def displayable(text: str) -> str:
    """JSON cannot carry the bytes of a file name that is not Unicode."""
    return _SURROGATES.sub("\ufffd", text)


Text = Annotated[str, BeforeValidator(displayable)]
SubjectId = Annotated[
    str, Field(pattern=SUBJECT_ID, description="Names a photo, a video, or (with `@`) one of its shots.")
]
PictureId = Annotated[
    str, Field(pattern=PICTURE_ID, description="Names a preview: a photo's or a keyframe's.")
]
Offset = Annotated[int, Field(ge=0, lt=2**31)]
Length = Annotated[int, Field(ge=1, lt=2**31)]
Box = Annotated[
    tuple[Offset, Offset, Length, Length],
    Field(description="x, y, width and height, in the upright original's pixels."),
]


class Model(BaseModel):
    model_config = ConfigDict(
        from_attributes=True, use_attribute_docstrings=True, extra="forbid", allow_inf_nan=False
    )


class Problem(Model):
    detail: Text


class Page(Model, Generic[Row]):
    items: list[Row]
    total: int
    """Of all the pages."""


class Shown(Model):
    path: Text
    id: SubjectId
    picture: PictureId
    start: float | None
    """A shot's start, in seconds."""
    end: float | None


class Hit(Shown):
    score: float


class Proposal(Hit):
    method: str
    """With `auto` the score is a probability; with the other methods a sum of similarities."""


class ProposedTag(Model):
    tag: str
    score: float
    cue: str
    support: list[Hit]
    """The tagged pictures that the proposal rests on."""


class Picture(Shown):
    tags: list[str]
    """The tags that vote."""
    accepted: list[str]
    rejected: list[str]
    proposals: list[ProposedTag]
    method: str | None


class TagCount(Model):
    tag: str
    count: int


class Count(Model):
    count: int


class Decision(Model):
    id: SubjectId
    tag: str
    accepted: bool | None
    """Null takes a decision back."""


class DecisionByScore(Model):
    tag: str
    accepted: bool
    threshold: float
    side: Literal["above", "below"] = "above"
    """`above` includes the threshold."""


class Decided(Model):
    undo: list[Decision]
    """Posting these to `/api/decisions` restores what was decided before."""


class Status(Model):
    revision: int
    """Changes whenever there are new scores."""
    rescoring: bool
    error: Text | None
    """Why the latest re-scoring failed."""


class About(Model):
    version: str
    location: Text
    items: int
    methods: list[str]
    upload_megabytes: int


class Size(Model):
    width: int
    """Of the upright original, in pixels."""
    height: int


class Uploaded(Size):
    id: PictureId


class Query(Model):
    id: SubjectId
    upload: bool = False
    """Whether `id` is an upload's."""
    box: Box | None = None
    method: str = DEFAULT_METHOD
    tag: str | None = None
    """Only pictures with this tag, or one in its branch, are searched."""
    top: int = Field(30, ge=1, le=500)


class Found(Model):
    picture: PictureId
    """The query as it was searched for: with a box, that part of it."""
    hits: list[Hit]


class Failure(Model):
    path: Text
    cause: Text


class Duplicate(Hit):
    relation: str
    """To the group's first file: `first`, `identical`, `copy`, or those of `cropped`, `uncropped`, `turned`
    and `mirrored` that apply, joined by a comma and a space."""
    width: int | None
    """In upright pixels. A video has none."""
    height: int | None


class Duplicates(Model):
    groups: list[list[Duplicate]]
    failures: list[Failure]
    """The files that were not compared, such as those on an unplugged drive."""


class Progress(Model):
    stage: Annotated[str, BeforeValidator(lambda name: STAGES.get(name, name))]
    """In the words of `regiontag status`."""
    done: int
    total: int
    seconds_left: float | None
    notice: Text


class Job(Model):
    id: str
    kind: str
    method: str
    state: State
    submitted: datetime
    progress: Progress | None
    failures: list[Failure]
    cause: Text | None
