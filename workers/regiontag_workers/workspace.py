"""A task's view of its collection: what it reads, through its process's caches, and the pack to fill."""

import functools
import io
import itertools
from collections import OrderedDict
from collections.abc import Sequence
from typing import BinaryIO, overload

import safetensors.numpy

from regiontag_core.arrays import Arrays, to_safetensors
from regiontag_core.cues import load_cue
from regiontag_core.ids import PictureId
from regiontag_core.index.cache import mapped
from regiontag_core.index.references import References
from regiontag_core.index.search import Index
from regiontag_core.inputs import Input
from regiontag_core.sources import open_original
from regiontag_core.store.base import Store
from regiontag_core.store.packs import Location, Pack, read_parts
from regiontag_workers.access import Access
from regiontag_workers.task import Gallery, Original, StoredIndex

#: For all collections. With the model and the libraries, it keeps a process well under 1 GB.
_CACHE_BYTES = 150 << 20
#: The Python objects round a part's arrays.
_OVERHEAD = 3000
#: So many parts are asked for at once, and those that lie together come in one request.
_READ_AHEAD, _FETCHED_BYTES = 256, 32 << 20


class _ArrayCache:
    def __init__(self) -> None:
        self._bytes = 0
        self._held: OrderedDict[Location, Arrays] = OrderedDict()

    def get(self, store: Store, locations: Sequence[Location]) -> list[Arrays]:
        """A pack's key has a random part, so a location means the same in any collection."""
        unread = [each for each in dict.fromkeys(locations) if each not in self._held]
        for location, data in zip(unread, read_parts(store, unread), strict=True):
            self._held[location] = safetensors.numpy.load(data)
            self._bytes += location.length + _OVERHEAD
        found = [self._held[each] for each in locations]
        for each in locations:
            self._held.move_to_end(each)
        self.trim(_CACHE_BYTES)
        return found

    def trim(self, budget: int) -> None:
        while self._bytes > budget:
            self._bytes -= self._held.popitem(last=False)[0].length + _OVERHEAD


_CACHE = _ArrayCache()


class Workspace:
    def __init__(self, store: Store, access: Access) -> None:
        self.store, self._access = store, access
        self.pack = Pack()
        self._fetched: dict[Location, bytes] = {}
        #: Pictures and videos that could not be used, with the cause.
        self.unusable: dict[str, str] = {}

    def put(self, kind: str, name: str, arrays: Arrays) -> None:
        self.pack.add(kind, name, to_safetensors(arrays))

    def fetch(self, locations: Sequence[Location]) -> None:
        """Reads ahead, in few requests, the first of the parts that `read` will be asked for."""
        totals = itertools.accumulate(each.length for each in locations)
        first = [each for each, total in zip(locations, totals, strict=True) if total <= _FETCHED_BYTES]
        self._fetched = dict(zip(first, read_parts(self.store, first), strict=True))

    def read(self, location: Location) -> bytes:
        return self._fetched.pop(location, None) or read_parts(self.store, [location])[0]

    def arrays(self, locations: Sequence[Location]) -> list[Arrays]:
        return _CACHE.get(self.store, locations)

    def streamed(self, locations: Sequence[Location]) -> Sequence[Arrays]:
        """`arrays` for more than should be held at once. They are loaded as they are read."""
        return _Streamed(self.store, locations)

    def make_room(self) -> None:
        """For a task that needs much memory of its own."""
        _CACHE.trim(0)

    def gallery(self, key: str) -> tuple[Gallery, References]:
        return _gallery(self.store, key)

    def index(self, cue: str, stored: StoredIndex) -> Index:
        shards = {shard.name: functools.partial(mapped, self.store, *shard) for shard in stored.shards}
        return Index(load_cue(cue), mapped(self.store, *stored.learnt), dict(shards))

    def input(self, original: Original) -> Input:
        return _page(self.store, original.page)[original.id]

    def open(self, original: Original) -> BinaryIO:
        if original.page and (file := self.input(original)).source is not None:
            return open_original(self._access.original(self.store, file.source, file.relative))
        if original.stored is None:
            raise FileNotFoundError(2, "its copy is not in the store; add the file again")
        key, _, length = original.stored
        return io.BytesIO(self.read(original.stored)) if length else self.store.open(key)


# A list's key is a digest of its content, so what was read of it stays true.
@functools.lru_cache(maxsize=3)
def _gallery(store: Store, key: str) -> tuple[Gallery, References]:
    gallery = store.get_json(key, Gallery)
    return gallery, References(gallery.pictures, gallery.shots, gallery.witnesses)


@functools.lru_cache(maxsize=6)
def _page(store: Store, key: str) -> dict[PictureId, Input]:
    return {each.id: each for each in store.get_json(key, list[Input])}


class _Streamed(Sequence[Arrays]):
    def __init__(self, store: Store, locations: Sequence[Location]) -> None:
        self._locations = locations
        self._block = functools.lru_cache(1)(lambda at: _CACHE.get(store, locations[at : at + _READ_AHEAD]))

    def __len__(self) -> int:
        return len(self._locations)

    @overload
    def __getitem__(self, place: int) -> Arrays: ...
    @overload
    def __getitem__(self, place: slice) -> Sequence[Arrays]: ...
    def __getitem__(self, place: int | slice) -> Arrays | Sequence[Arrays]:
        if isinstance(place, slice):
            return [self[each] for each in range(len(self))[place]]
        block, inside = divmod(range(len(self))[place], _READ_AHEAD)
        return self._block(block * _READ_AHEAD)[inside]
