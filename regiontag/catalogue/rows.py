"""The catalogue's tables. A row's first fields are its key, and the log holds them in this order."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from regiontag.tagfiles.history import History
from regiontag_core.ids import ItemId, SubjectId, digest, item_of
from regiontag_core.tag_names import TagKey

Row = TypeVar("Row", bound=tuple[object, ...])

#: The kind of a file that turned out to be no picture or video. It is kept so that no rescan opens it.
OTHER = "other"
NO_ITEM = item_of("")


class Table(NamedTuple):
    name: str
    keys: int
    #: So many of the last fields are worked out on each machine, and are not in the log.
    local: int = 0


TABLES: dict[type, Table] = {}


def _table(name: str, keys: int, local: int = 0) -> Callable[[type[Row]], type[Row]]:
    def register(row: type[Row]) -> type[Row]:
        TABLES[row] = Table(name, keys, local)
        return row

    return register


@_table("roots", keys=1)
class Root(NamedTuple):
    name: str
    #: Where it was last seen, on any machine.
    place: str


@_table("mounts", keys=2)
class Mount(NamedTuple):
    machine: str
    name: str
    place: str


@_table("files", keys=2, local=2)
class File(NamedTuple):
    root: str = ""
    relative: str = ""
    #: Empty if the file could not be opened; `error` then says why.
    item: ItemId = NO_ITEM
    kind: str = OTHER
    size: int = 0
    modified: int = 0
    #: The sizes and times of its sidecars when they were read.
    sidecars: str = ""
    error: str = ""
    #: The names on its face regions.
    people: Sequence[str] = ()
    #: Its Exif dates. An edit keeps at least the one of its taking.
    dates: Sequence[str] = ()
    #: The names of those of its folders that are tags.
    folders: Sequence[str] = ()
    history: History = History()
    #: Whether the next scan has yet to find the fields that hold its keywords.
    unplaced: bool = False
    path: str = ""
    #: The item that stands for it: its own or, for a RAW file or a Live Photo's clip, that of their photo.
    lead: ItemId = NO_ITEM

    @property
    def is_companion(self) -> bool:
        return self.lead != self.item

    @property
    def is_live_clip(self) -> bool:
        return self.is_companion and self.kind == "video"

    @property
    def own_tags(self) -> list[str]:
        """Those that are not for its copies. A proposal that was exported into it is still only that."""
        return [*self.history.own, *self.folders]

    @property
    def state(self) -> tuple[int, int, str, str]:
        """Differs if the file or a sidecar of it has been touched."""
        return self.size, self.modified, self.sidecars, self.error

    @property
    def taken(self) -> set[str]:
        """The dates, less those of a clock that was never set."""
        return {date for date in self.dates if not date.endswith((":01:01 00:00:00", ":01:01 12:00:00"))}


@_table("given", keys=2)
class Given(NamedTuple):
    """What one tag table said when it was last read."""

    subject: SubjectId
    origin: str
    tags: Sequence[str] = ()
    #: Tags that only repeat the named file's own.
    repeats: Sequence[str] = ()
    rejected: Sequence[str] = ()
    #: Digests of the rows' paths, which tell a deleted row from one whose file has moved.
    named: Sequence[str] = ()


@_table("decisions", keys=2)
class Decided(NamedTuple):
    subject: SubjectId
    key: TagKey
    tag: str
    accepted: bool


@_table("dropped", keys=2)
class Dropped(NamedTuple):
    """A tag that exports take out of the files that they put it in."""

    subject: SubjectId
    key: TagKey
    #: A removal in a manager also overrules tables and folders.
    in_manager: bool


@_table("exported", keys=2)
class Exported(NamedTuple):
    """A keyword that an export put in one of an item's files, for copies that are met later."""

    subject: SubjectId
    key: TagKey
    tag: str = ""


#: These follow a picture when it is edited.
ItemRow = Given | Decided | Dropped | Exported


@_table("edited", keys=1)
class Edited(NamedTuple):
    item: ItemId
    earlier: ItemId


@_table("replaced", keys=1)
class Replaced(NamedTuple):
    """Another picture has taken its path."""

    item: ItemId


@_table("awaited", keys=1)
class Awaited(NamedTuple):
    """A backup's clues to a picture that has not been added yet."""

    item: ItemId
    path: str = ""
    dates: Sequence[str] = ()
    #: The items of its companions.
    also: Sequence[ItemId] = ()


@_table("live", keys=2)
class Live(NamedTuple):
    clip: ItemId
    photo: ItemId
    is_live: bool


@_table("excluded", keys=3)
class Excluded(NamedTuple):
    root: str
    folder: str
    pattern: str


@_table("ignored", keys=1)
class Ignored(NamedTuple):
    """A change to the built-in ignore list."""

    key: TagKey
    pattern: str
    listed: bool


@_table("vocabulary", keys=1)
class Listed(NamedTuple):
    """A tag that is proposed without an example."""

    key: TagKey
    tag: str
    means: str = ""


@_table("settings", keys=1)
class Setting(NamedTuple):
    name: str
    value: str


@_table("sources", keys=1)
class Source(NamedTuple):
    place: str


@_table("samples", keys=1)
class Sample(NamedTuple):
    """The items of the snapshot, and how many there were in all and with tags."""

    name: str
    items: Sequence[ItemId]
    size: int
    tagged: int
    refits: int

    @property
    def id(self) -> str:
        return digest(self.items, self.size, self.refits)
