"""Which tags each reference carries, and which were rejected for it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class TagLists:
    """Tag numbers by reference: row i has `tags[offsets[i]:offsets[i + 1]]`."""

    tags: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(cls, lists: Sequence[Sequence[int]]) -> "TagLists":
        tags = np.array([tag for each in lists for tag in each], np.int64)
        return cls(tags, np.cumsum([0, *map(len, lists)], dtype=np.int64))

    def __getitem__(self, row: int) -> np.ndarray:
        return self.tags[self.offsets[row] : self.offsets[row + 1]]

    def pairs(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each tag of each of the rows, in order: the row's place in `rows`, and the tag."""
        starts = self.offsets[rows]
        sizes = self.offsets[rows + 1] - starts
        places = np.repeat(np.arange(len(rows)), sizes)
        shifts = starts - (np.cumsum(sizes) - sizes)
        return places, self.tags[np.arange(len(places)) + shifts[places]]


@dataclass(frozen=True)
class Labels:
    #: Every tag that a reference carries or that needs no example, sorted. A tag's number is its place here.
    names: tuple[str, ...]
    carried: TagLists
    rejected: TagLists
    #: (tags,) how many references carry each.
    counts: np.ndarray
    #: Each reference's tags in the user's own order.
    written: Sequence[Sequence[str]]

    @classmethod
    def of(
        cls, tags: Sequence[Sequence[str]], rejected: Sequence[Sequence[str]], listed: Iterable[str] = ()
    ) -> "Labels":
        """From one entry for each reference. A rejection overrules the same tag on the same reference."""
        kept = [set(own).difference(refused) for own, refused in zip(tags, rejected, strict=True)]
        names = tuple(sorted({name for own in kept for name in own}.union(listed)))
        numbers = {name: number for number, name in enumerate(names)}
        carried, refusals = (
            TagLists.of([sorted({numbers[name] for name in own if name in numbers}) for own in lists])
            for lists in (kept, rejected)
        )
        return cls(names, carried, refusals, np.bincount(carried.tags, minlength=len(names)), tags)

    def first_carriers(self, most: int) -> np.ndarray:
        """(tags, most): the lowest rows that carry each tag, and then -1. Ids are hashes, so any would do."""
        rows, tags = self.carried.pairs(np.arange(len(self.written)))
        order = np.argsort(tags, kind="stable")
        rows, tags = rows[order], tags[order]
        places = np.arange(len(tags)) - (np.cumsum(self.counts) - self.counts)[tags]
        table = np.full((len(self.names), most), -1, np.int32)
        table[tags[places < most], places[places < most]] = rows[places < most]
        return table
