"""The catalogue's log: segments that are only ever added, so that writers need no lock."""

import contextlib
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from regiontag_core.errors import MissingObject, StoreFull
from regiontag_core.ids import Stamp, new_stamp
from regiontag_core.store.base import Store, name_of

CATALOGUE = "catalogue"
#: A replaced segment stays this long, so that a slow listing finds either it or its replacement.
GRACE_SECONDS = 3600.0
MANY = 32

_JOINED_ENDING = "-joined.json"


#: By table: the columns of a row's key, and its other columns, or None if the row is deleted.
Rows = dict[str, list[tuple[tuple[str, ...], list[object] | None]]]


class Write(NamedTuple):
    """For each key of a table, the write with the highest stamp wins."""

    stamp: Stamp
    rows: Rows


@dataclass(frozen=True)
class Segment:
    writes: list[Write]
    #: The keys of the segments whose winning writes it repeats.
    replaces: list[str]


def read_segment(store: Store, key: str) -> Segment:
    return store.get_precious(key, Segment, "go on without the tags and decisions that it held")


def read_segments(store: Store, keys: Iterable[str]) -> dict[str, Segment]:
    """One that another of them replaces is not read, and counts as empty."""
    found: dict[str, Segment] = {}
    for key in sorted(keys, key=lambda key: (key.endswith(_JOINED_ENDING), key), reverse=True):
        if key not in found:
            found[key] = read_segment(store, key)
            found |= dict.fromkeys(set(found[key].replaces) - found.keys(), Segment([], []))
    return found


def append(store: Store, write: Write) -> None:
    store.put_json(f"{CATALOGUE}/{write.stamp}.json", Segment([write], []), durable=True)


def worth_joining(sizes: Mapping[str, int]) -> list[str]:
    """Once segments are many, the small ones. So a write's cost does not follow the collection's size."""
    keys: list[str] = []
    total = 0
    for key in sorted(sizes, key=sizes.__getitem__) if len(sizes) >= MANY else ():
        if len(keys) >= MANY // 2 and sizes[key] > total:
            break
        keys.append(key)
        total += sizes[key]
    return keys


def join(store: Store, keys: list[str]) -> None:
    """Writes one segment in place of these. It only saves time, so a full store is no error."""
    with contextlib.suppress(StoreFull, MissingObject):
        writes = [write for key in keys for write in read_segment(store, key).writes]
        key = f"{CATALOGUE}/{new_stamp(max(map(name_of, keys)))}{_JOINED_ENDING}"
        store.put_json(key, Segment(_winning(writes), keys), durable=True)


def delete_replaced(store: Store, replacements: Mapping[str, str], grace: float) -> None:
    """`replacements` gives the segment that replaces each. That must be there, whole, and `grace` old."""
    stored = {each.key: each.modified for each in store.objects(CATALOGUE)}
    due = {by for key, by in replacements.items() if key in stored and by in stored}
    for by in sorted(each for each in due if stored[each] <= time.time() - grace):
        with contextlib.suppress(MissingObject):
            store.delete(read_segment(store, by).replaces)


def _winning(writes: list[Write]) -> list[Write]:
    """Deletions stay, since other segments may hold the rows, and a slow writer's may yet appear."""
    writes = sorted({write.stamp: write for write in sorted(writes, key=_rows)}.values())
    last = {(name, key): stamp for stamp, rows in writes for name in rows for key, _ in rows[name]}
    kept = (
        Write(stamp, {name: [row for row in rows[name] if last[name, row[0]] == stamp] for name in rows})
        for stamp, rows in writes
    )
    return list(filter(_rows, kept))


def _rows(write: Write) -> int:
    return sum(map(len, write.rows.values()))
