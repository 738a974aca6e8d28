"""The JSON that the API takes, and those of its answers that are not the Python API's records."""

import json
import re
from typing import Annotated, Literal

from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field

from regiontag.records import Decision, Duplicate, Failure, Hit

PICTURE_ID, SUBJECT_ID = r"^[0-9a-f]{32}$", r"^[0-9a-f]{32}(@[0-9]+)?$"
_SURROGATES = re.compile(r"[\ud800-\udfff]")


class Json(JSONResponse):
    def render(self, content: object) -> bytes:
        """JSON cannot carry the bytes of a file name that is not Unicode."""
        return _SURROGATES.sub(
            "\ufffd", json.dumps(content, ensure_ascii=False, separators=(",", ":"))
        ).encode()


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
    model_config = ConfigDict(use_attribute_docstrings=True, extra="forbid", allow_inf_nan=False)


class Problem(Model):
    detail: str


class Count(Model):
    count: int


class NewDecision(Model):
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
    error: str | None
    """Why the latest re-scoring failed."""


class About(Model):
    version: str
    location: str
    items: int
    methods: list[str]
    method: str
    """The last of `auto` and `fast` that was used."""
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
    method: str | None = None
    """By default the collection's usual one."""
    tag: str | None = None
    """Only pictures with this tag, or one in its branch, are searched."""
    top: int = Field(30, ge=1, le=500)


class Found(Model):
    picture: PictureId
    """The query as it was searched for: with a box, that part of it."""
    hits: list[Hit]


class Duplicates(Model):
    groups: list[list[Duplicate]]
    failures: list[Failure]
    """The files that were not compared, such as those on an unplugged drive."""
