"""What a job starts from: its files, their shots, and their tags."""

from collections.abc import Sequence
from typing import NamedTuple

from regiontag_core.ids import ItemId, PictureId, SubjectId, digest

Box = tuple[int, int, int, int]


class Input(NamedTuple):
    """A file for a job, and where its bytes are."""

    item: ItemId
    video: bool
    size: int
    #: A folder or an s3:// prefix; None if the store holds a copy.
    source: str | None = None
    relative: str = ""
    box: Box | None = None
    #: A query that must leave nothing behind, so all that is derived from it goes in its job's folder.
    private: bool = False

    @property
    def id(self) -> PictureId:
        return PictureId(digest(self.item, self.box) if self.box else self.item)


class Shot(NamedTuple):
    id: SubjectId
    start: float
    end: float
    keyframes: list[PictureId]


class Query(NamedTuple):
    """A picture that a job answers for."""

    picture: PictureId
    id: SubjectId
    #: Its place among its shot's keyframes.
    number: int = 0


class Label(NamedTuple):
    """The tags that a subject votes for, and against."""

    tags: Sequence[str] = ()
    rejected: Sequence[str] = ()


#: Read it through `ids.inherited`.
Labelling = dict[SubjectId, Label]
