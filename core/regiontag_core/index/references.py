"""The pictures that a job's queries are matched against."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from regiontag_core.answers import Neighbour
from regiontag_core.arrays import best
from regiontag_core.ids import ItemId, PictureId, SubjectId, item_of

#: A shot has several keyframes but is one hit, so more rows are kept where there are videos.
_KEYFRAME_MARGIN = 8


def fingerprints(pictures: Sequence[str]) -> np.ndarray:
    """The first 64 bits of each id, in the ids' own order."""
    return np.frombuffer(bytes.fromhex("".join(pictures)), ">u8")[::2].astype(np.uint64)


class References:
    """Rows are in the order of the ids, so that ties fall alike however the collection was built."""

    def __init__(
        self, pictures: list[PictureId], shots: Mapping[PictureId, SubjectId], witnesses: list[PictureId]
    ) -> None:
        """`shots` gives each keyframe's shot. `witnesses` carry rejections only, and do not vote."""
        self.pictures, self._shots = pictures, shots
        self._fingerprints = fingerprints(pictures)
        self.voters = np.ones(len(pictures), bool)
        self.voters[self.rows(fingerprints(witnesses))] = False
        #: The rows of each shard's members, by the shard's name.
        self.in_shard: dict[str, np.ndarray] = {}
        self._keyframes: dict[ItemId, list[str]] = defaultdict(list)
        for keyframe, shot in shots.items():
            self._keyframes[item_of(shot)].append(keyframe)

    def __len__(self) -> int:
        return len(self.pictures)

    def subject(self, row: int) -> SubjectId:
        return self._shots.get(self.pictures[row]) or item_of(self.pictures[row])

    def rows(self, members: np.ndarray) -> np.ndarray:
        """The row of each fingerprint, or -1."""
        if not self.pictures:
            return np.full(len(members), -1)
        rows = np.minimum(np.searchsorted(self._fingerprints, members), len(self) - 1)
        return np.where(self._fingerprints[rows] == members, rows, -1)

    def own_rows(self, subject: SubjectId) -> np.ndarray:
        """A picture is never its own neighbour, nor a video its shots'."""
        rows = self.rows(fingerprints(self._keyframes.get(item_of(subject), [item_of(subject)])))
        return rows[rows >= 0]

    def other_rows(self, subject: SubjectId) -> np.ndarray:
        return np.delete(np.arange(len(self)), self.own_rows(subject))

    def rows_for(self, subjects: int) -> int:
        """How many rows to keep in order to find so many subjects."""
        return subjects * (_KEYFRAME_MARGIN if self._shots else 1)

    def best_subjects(self, rows: np.ndarray, scores: np.ndarray, count: int) -> np.ndarray:
        """The places of the best rows, with only the best keyframe of any shot."""
        places: dict[SubjectId, int] = {}
        for place in best(scores, len(scores)).tolist():
            if len(places) == count:
                break
            places.setdefault(self.subject(rows[place]), place)
        return np.array(list(places.values()), np.int64)

    def neighbours(self, rows: Iterable[int], scores: Iterable[float]) -> list[Neighbour]:
        return [
            Neighbour(self.subject(row), round(float(score), 6), self.pictures[row])
            for row, score in zip(rows, scores, strict=True)
        ]
