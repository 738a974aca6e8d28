"""What a folder and a bucket have in common."""

import contextlib
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import BinaryIO, NamedTuple

from regiontag_core.encoding import Record, from_json, to_json
from regiontag_core.errors import MissingObject, RegiontagError

MARKER = "regiontag-collection.json"
#: Each search has a folder in here, which may be written to only while it holds the object `OPEN`.
SEARCHES, OPEN = "searches", "open.json"

_KEY = re.compile(r"(?:[a-z0-9][a-z0-9._-]*/)*[a-z0-9][a-z0-9._-]*")


class Stored(NamedTuple):
    key: str
    size: int
    modified: float


def checked(key: str) -> str:
    """Keys arrive in messages, so none may name anything outside the store."""
    if not _KEY.fullmatch(key):
        raise RegiontagError(f"{key!r} is not a key of a collection")
    return key


def name_of(key: str) -> str:
    """Without its folders and its extension."""
    return key.rpartition("/")[2].partition(".")[0]


class Store(ABC):
    """Objects under keys. An object appears whole or not at all.

    Every method raises `Outage` if the store cannot be reached, and the readers `MissingObject`.
    """

    location: str

    @abstractmethod
    def put(self, key: str, data: bytes, *, durable: bool = False) -> None:
        """`durable` is for what cannot be computed again: it survives a power cut."""

    @abstractmethod
    def upload(self, key: str, stream: BinaryIO, size: int) -> None:
        """`put` for something too large to hold in memory. An `OSError` is the stream's own."""

    @abstractmethod
    def get(self, key: str, offset: int = 0, length: int = 0) -> bytes:
        """As much of that range as the object has. A `length` of 0 reads to the end."""

    @abstractmethod
    def open(self, key: str) -> BinaryIO:
        """A seekable stream."""

    @abstractmethod
    def exists(self, key: str) -> bool: ...

    @abstractmethod
    def objects(self, folder: str) -> Iterator[Stored]:
        """Everything below `folder`, at any depth and in any order."""

    @abstractmethod
    def delete(self, keys: Iterable[str]) -> None:
        """Keys that are already gone are no error."""

    def keys(self, folder: str) -> list[str]:
        return [stored.key for stored in self.objects(folder)]

    def put_json(self, key: str, value: object, *, durable: bool = False) -> None:
        self.put(key, to_json(value).encode(), durable=durable)

    def get_json(self, key: str, expected: type[Record]) -> Record:
        """Reads an object that can be made again. A damaged one is deleted, so that it will be."""
        try:
            return from_json(self.get(key), expected)
        except ValueError:
            self.delete([key])
            raise MissingObject(key, "damaged") from None

    def find_json(self, key: str, expected: type[Record]) -> Record | None:
        with contextlib.suppress(MissingObject):
            return self.get_json(key, expected)
        return None

    def get_precious(self, key: str, expected: type[Record], without_it: str) -> Record:
        """Reads an object that cannot be made again, so a damaged one is the user's to deal with."""
        try:
            return from_json(self.get(key), expected)
        except ValueError:
            raise RegiontagError(
                f"{self.location}/{key} is damaged. Restore it from a backup, or delete it to {without_it}."
            ) from None

    def _take_back_if_late(self, key: str) -> None:
        """A task may outlive its search, whose marker is deleted before its folder is listed and emptied."""
        if key.startswith(f"{SEARCHES}/") and not self.exists(marker := f"{key.rpartition('/')[0]}/{OPEN}"):
            self.delete([key])
            raise MissingObject(marker)
