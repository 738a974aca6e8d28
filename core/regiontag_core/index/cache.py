"""Index files are mapped from the user's cache, so all of a host's processes share one copy in memory."""

import contextlib
import functools
import json
import mmap
from pathlib import Path

import numpy as np
import safetensors.numpy

from regiontag_core.arrays import Arrays
from regiontag_core.durable import replacing
from regiontag_core.store.base import Store
from regiontag_core.store.packs import Location, checksum, intact, read_parts
from regiontag_core.user_cache import index_cache

#: For each collection. The indexes of a million camera photos take 6 GB.
_MOST_BYTES = 16 << 30
#: Each holds a file open, and macOS allows a process 256.
_MOST_MAPPED = 160
_TYPES = {"F": "<f", "I": "<i", "U": "<u"}

_checked: set[Path] = set()
_folder = functools.cache(index_cache)


def mapped(store: Store, name: str, location: Location) -> Arrays:
    """The arrays of a part whose `name` stands for its content. Without room for it, it is only read."""
    with contextlib.suppress(OSError, ValueError):
        return _map(_path(store.location, name))
    (data,) = read_parts(store, [location])
    try:
        path = _path(store.location, name)
        index_cache(store.location).mkdir(exist_ok=True)
        _make_room(path.parent)
        with replacing(path) as stream:
            stream.write(data + checksum(data))
        return _map(path)
    except OSError:
        return safetensors.numpy.load(data)


def _path(location: str, name: str) -> Path:
    return _folder(location) / bytes.fromhex(name).hex()  # A name comes from the store.


@functools.lru_cache(_MOST_MAPPED)
def _map(path: Path) -> Arrays:
    """safetensors' own readers copy each array."""
    with path.open("rb") as file:
        # Nothing writes to it, but numba would compile everything again for read-only arrays.
        data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
    if path not in _checked and not intact(data):
        raise ValueError(f"{path} is damaged")
    _checked.add(path)
    start = 8 + int.from_bytes(data[:8], "little")
    return {
        name: np.frombuffer(
            data[start:][slice(*array["data_offsets"])],
            f"{_TYPES[array['dtype'][0]]}{int(array['dtype'][1:]) // 8}",
        ).reshape(array["shape"])
        for name, array in json.loads(bytes(data[8:start])).items()
    }


def _make_room(folder: Path) -> None:
    """Deletes the oldest files. A process that has mapped one keeps it."""
    total = 0
    with contextlib.suppress(FileNotFoundError):
        for status, path in sorted(
            ((path.stat(), path) for path in folder.iterdir()), key=lambda each: -each[0].st_mtime
        ):
            if (total := total + status.st_size) > _MOST_BYTES:
                path.unlink()
