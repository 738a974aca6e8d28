"""What a folder and a bucket have in common."""

import json
import re
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

from regiontag_core.errors import MissingObject, RegiontagError
from regiontag_core.store.private_ids import open_marker, search_folder, search_of, search_of_key

if TYPE_CHECKING:
    from regiontag_core.arrays import Arrays

MARKER = "regiontag-collection.json"

_KEY = re.compile(r"(?:[a-z0-9][a-z0-9._-]*/)*[a-z0-9][a-z0-9._-]*")
#: Up to this many keys, asking for each is cheaper than a listing.
_FEW_KEYS = 64


class Stored(NamedTuple):
    key: str
    size: int
    modified: float


def checked(key: str) -> str:
    """Keys arrive in messages, so none may name anything outside the store."""
    if not _KEY.fullmatch(key):
        raise RegiontagError(f"{key!r} is not a key of a collection")
    return key


def to_json(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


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
    def get(self, key: str) -> bytes: ...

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

    def keys(self, folder: str) -> Iterator[str]:
        return (stored.key for stored in self.objects(folder))

    def lacking(self, folder: str, names: Iterable[str]) -> set[str]:
        """Those of the ids that have no object `fanned(folder, id)`."""
        wanted = set(names)
        if len(wanted) <= _FEW_KEYS:
            return {name for name in wanted if not self.exists(fanned(folder, name))}
        wanted.difference_update(key.rpartition("/")[2] for key in self.keys(folder))
        private = {
            key
            for search in set(map(search_of, wanted))
            if search
            for key in self.keys(search_folder(search))
        }
        return {name for name in wanted if fanned(folder, name) not in private} if private else wanted

    def put_json(self, key: str, value: Any, *, durable: bool = False) -> None:
        self.put(key, to_json(value), durable=durable)

    def get_json(self, key: str) -> Any:
        """Reads an object that can be made again. A damaged one is deleted, so that it will be."""
        try:
            return json.loads(self.get(key))
        except ValueError:
            raise self._discard(key) from None

    def find_json(self, key: str) -> Any:
        """`get_json`, or None where it would raise `MissingObject`."""
        try:
            return self.get_json(key)
        except MissingObject:
            return None

    def get_arrays(self, key: str) -> "Arrays":
        """Reads what `pack_arrays` made. A damaged object is deleted, so that it will be made again."""
        import safetensors.numpy

        data = self.get(key)
        tensors = data[:-4]
        if not tensors or data[-4:] != _checksum(tensors):
            raise self._discard(key)
        return safetensors.numpy.load(tensors)

    def _take_back_if_late(self, key: str) -> None:
        """A task may outlive its search, whose marker is deleted before its folder is listed and emptied."""
        if (search := search_of_key(key)) and not self.exists(open_marker(search)):
            self.delete([key])
            raise MissingObject(open_marker(search))

    def _discard(self, key: str) -> MissingObject:
        self.delete([key])
        return MissingObject(key, "damaged")


def fanned(folder: str, name: str) -> str:
    """Spreads a folder's objects over 256 subfolders, since some file systems limit a folder's size.

    What belongs to one search goes in that search's folder instead.
    """
    if search := search_of(name):
        return f"{search_folder(search)}/{folder.replace('/', '.')}.{name}"
    return f"{folder}/{name[:2]}/{name}"


def pack_arrays(arrays: "Arrays") -> bytes:
    """A safetensors file followed by its CRC-32."""
    import numpy as np
    import safetensors.numpy

    tensors = safetensors.numpy.save({name: np.asarray(array, order="C") for name, array in arrays.items()})
    return tensors + _checksum(tensors)


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4, "little")
