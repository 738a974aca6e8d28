"""A pack is one immutable object that holds all that a task made. docs/store-format.md gives its bytes.

Each thing in it has a kind and a name. A *part* is bytes, read by their range. A *note* is a small record
in the header, so whoever has read that needs no further request.
"""

import struct
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple

from regiontag_core.encoding import Record, to_json
from regiontag_core.errors import MissingObject
from regiontag_core.ids import new_stamp
from regiontag_core.store.base import Store

PACKS = "packs"
#: The kind of a file's copy. One that is too large for a pack is an object of its own, in `ORIGINALS`.
ORIGINAL, ORIGINALS = "original", "originals"

#: The header's length and checksum.
_START = struct.Struct("<II")
_USUAL_HEADER = 1 << 14
#: Parts this near each other are read in one request, which costs as much as moving these bytes.
_GAP = 1 << 18


@dataclass(frozen=True)
class Note(Generic[Record]):
    """A kind of note, and the type of its records."""

    kind: str
    type: type[Record]


class Location(NamedTuple):
    key: str
    offset: int
    #: With the part's checksum. It is 0 for a note, and for an original that is an object of its own.
    length: int


class Entry(NamedTuple):
    kind: str
    name: str
    offset: int
    length: int
    note: str


class Pack:
    """One that is being filled."""

    def __init__(self) -> None:
        self._held: dict[tuple[str, str], bytes | str] = {}
        self.size = 0

    def add(self, kind: str, name: str, content: bytes | str) -> None:
        """A part, or the JSON of a note."""
        self._held[kind, name] = content
        self.size += len(content)

    def note(self, kind: Note[Record], name: str, record: Record) -> None:
        self.add(kind.kind, name, to_json(record))

    def to_bytes(self) -> bytes:
        # Parts of one kind lie together, since they are read together.
        held, lines, body = sorted(self._held.items(), key=lambda each: each[0][0]), [], []
        for (kind, name), content in held:
            length, note = (0, content) if isinstance(content, str) else (len(content) + 4, "")
            lines.append(f"{kind}\t{name}\t{length}\t{note}")
            body += [] if isinstance(content, str) else [content, checksum(content)]
        header = "\n".join(lines).encode()
        return b"".join([_START.pack(len(header), zlib.crc32(header)), header, *body])

    def write(self, store: Store, folder: str, *, after: str = "", durable: bool = False) -> str:
        """Its key, which is later than the stamp `after`. An empty pack is not written, and has none."""
        key = f"{folder}/{new_stamp(after)}.pack" if self._held else ""
        if key:
            store.put(key, self.to_bytes(), durable=durable)
        return key


def checksum(data: bytes | memoryview) -> bytes:
    return zlib.crc32(data).to_bytes(4, "little")


def intact(data: bytes | memoryview) -> bool:
    """Whether it ends with the checksum of the rest."""
    return len(data) > 4 and data[-4:] == checksum(memoryview(data)[:-4])


def read_header(store: Store, key: str) -> tuple[list[Entry], int]:
    """The pack's entries, and the size that it should have. A damaged header gives none, and 0."""
    head = store.get(key, 0, _USUAL_HEADER)
    length, expected = _START.unpack_from(head.ljust(_START.size))
    offset = _START.size + length
    if offset > len(head) == _USUAL_HEADER:
        head += store.get(key, len(head), offset - len(head))
    if not length or zlib.crc32(header := head[_START.size : offset]) != expected:
        return [], 0
    entries = []
    for kind, name, size, note in (line.split("\t") for line in header.decode().split("\n")):
        entries.append(Entry(kind, name, offset, int(size), note))
        offset += int(size)
    return entries, offset


def read_intact(store: Store, locations: Sequence[Location]) -> dict[Location, bytes]:
    """Those of the parts that pass their checks."""
    found = {}
    for run in _runs(sorted(set(locations))):
        key, start, _ = run[0]
        data = memoryview(store.get(key, start, run[-1].offset + run[-1].length - start))
        for each in run:
            if intact(part := data[each.offset - start :][: each.length]) and len(part) == each.length:
                found[each] = bytes(part[:-4])
    return found


def read_parts(store: Store, locations: Sequence[Location]) -> list[bytes]:
    found = read_intact(store, locations)
    if damaged := [each.key for each in locations if each not in found]:
        raise MissingObject(damaged[0], "damaged")
    return [found[each] for each in locations]


def _runs(ordered: list[Location]) -> Iterator[list[Location]]:
    run: list[Location] = []
    for each in ordered:
        if run and (each.key != run[-1].key or each.offset > run[-1].offset + run[-1].length + _GAP):
            yield run
            run = []
        run.append(each)
    if run:
        yield run
