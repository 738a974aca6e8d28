"""A worker process's view of one collection, with bounded caches of immutable objects."""

import functools
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from typing import Any, BinaryIO, TypeVar, overload

from regiontag_core.arrays import Arrays
from regiontag_core.errors import MissingObject
from regiontag_core.sources import open_original
from regiontag_core.store import layout
from regiontag_core.store.base import Store, fanned, pack_arrays
from regiontag_core.store.inputs import Input, read_page
from regiontag_workers.access import Access
from regiontag_workers.references import References

Value = TypeVar("Value")


class _ArrayCache:
    def __init__(self) -> None:
        self.held = 0
        self._entries: OrderedDict[Hashable, Arrays] = OrderedDict()

    def get(self, store: Store, key: str, budget: int) -> Arrays:
        name = (store.location, key)
        if name not in self._entries:
            self._entries[name] = store.get_arrays(key)
            self.held += _size(self._entries[name])
        self._entries.move_to_end(name)
        self.trim(budget)
        return self._entries[name]

    def trim(self, budget: int) -> None:
        while self.held > budget and len(self._entries) > 1:
            self.held -= _size(self._entries.popitem(last=False)[1])


def _size(arrays: Arrays) -> int:
    return sum(array.nbytes + _ARRAY_OVERHEAD for array in arrays.values())


def _descriptor_budget() -> int:
    return min(_DESCRIPTOR_BYTES, _CACHE_BYTES - _INDEXES.held)


# One budget for all collections, which with the model and the libraries keeps a process near 1 GB.
# Indexes come first: those of 100,000 camera photos just fit.
_CACHE_BYTES, _INDEX_BYTES, _DESCRIPTOR_BYTES = 570 << 20, 550 << 20, 150 << 20
_DESCRIPTORS, _INDEXES = _ArrayCache(), _ArrayCache()
_PARSED: OrderedDict[Hashable, Any] = OrderedDict()
_PARSED_KEPT = 6
#: The Python objects round each loaded array.
_ARRAY_OVERHEAD = 600


class Workspace:
    def __init__(self, store: Store, access: Access) -> None:
        self.store, self._access = store, access

    def put(self, key: str, arrays: Arrays) -> None:
        self.store.put(key, pack_arrays(arrays))

    def descriptor(self, cue: str, unit: str) -> Arrays:
        return _DESCRIPTORS.get(self.store, fanned(layout.descriptors(cue), unit), _descriptor_budget())

    def descriptors(self, cue: str, units: Sequence[str]) -> Sequence[Arrays]:
        """Loaded as they are read."""
        return _Lazy(functools.partial(self.descriptor, cue), units)

    def learnt(self, learnt_id: str) -> Arrays:
        return _INDEXES.get(self.store, layout.learnt(learnt_id), _INDEX_BYTES)

    def shard(self, cue: str, learnt_id: str, shard_id: str) -> Arrays:
        _DESCRIPTORS.trim(_descriptor_budget())
        return _INDEXES.get(self.store, f"{layout.shards(cue, learnt_id)}/{shard_id}", _INDEX_BYTES)

    def make_room(self) -> None:
        """For a task that needs much memory of its own."""
        _INDEXES.trim(0)

    def listed(self, list_id: str) -> Any:
        return self.store.get_json(layout.listed(list_id))

    def references(self, list_id: str) -> References:
        return self.remember(("references", list_id), lambda: References(**self.listed(list_id)))

    def input(self, page_id: str, input_id: str) -> Input:
        page = self.remember(
            ("page", page_id), lambda: {each.id: each for each in read_page(self.store, page_id)}
        )
        return page[input_id]

    def remember(self, name: Hashable, compute: Callable[[], Value]) -> Value:
        """For what is parsed from lists, whose ids are digests of their content."""
        if name not in _PARSED:
            _PARSED[name] = compute()
        _PARSED.move_to_end(name)
        while len(_PARSED) > _PARSED_KEPT:
            _PARSED.popitem(last=False)
        return _PARSED[name]

    def open(self, file: Input) -> BinaryIO:
        if file.source is not None:
            return open_original(self._access.original(self.store, file.source, file.relative))
        try:
            return self.store.open(fanned(layout.ORIGINALS, file.item))
        except MissingObject:
            raise FileNotFoundError(2, "its copy is not in the store; add the file again") from None


class _Lazy(Sequence[Arrays]):
    def __init__(self, load: Callable[[str], Arrays], units: Sequence[str]) -> None:
        self._load, self._units = load, units

    def __len__(self) -> int:
        return len(self._units)

    @overload
    def __getitem__(self, place: int) -> Arrays: ...
    @overload
    def __getitem__(self, place: slice) -> Sequence[Arrays]: ...
    def __getitem__(self, place: int | slice) -> Arrays | Sequence[Arrays]:
        if isinstance(place, slice):
            return _Lazy(self._load, self._units[place])
        return self._load(self._units[place])
