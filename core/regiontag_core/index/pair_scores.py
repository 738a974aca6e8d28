"""Exact scores of pairs, each computed once.

A query's scores are kept in a memo, which is stored again when it grows. Every version of it is right, so
two writers can cost a recomputation, never a result. In a large exhaustive run it has several parts, and a
reference's fingerprint, modulo their number, says which holds its score.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from regiontag_core.arrays import Arrays
from regiontag_core.cues.base import PairCue
from regiontag_core.ids import PictureId, fingerprint


class PairScores:
    def __init__(
        self,
        cue: PairCue,
        descriptor: Callable[[PictureId], Arrays],
        memos: Iterable[tuple[PictureId, Arrays]],
        parts: int,
    ) -> None:
        """`memos` are the queries' own, and those of references that may have scored a query already."""
        self.cue, self.descriptor, self._parts = cue, descriptor, parts
        self._known: dict[PictureId, dict[int, np.ndarray]] = defaultdict(dict)
        self._grown: set[tuple[PictureId, int]] = set()
        for picture, memo in memos:
            self._known[picture].update(zip(memo["others"].tolist(), memo["scores"], strict=True))

    def scores(
        self,
        query: PictureId,
        others: Sequence[PictureId],
        enough: Callable[[np.ndarray], bool] | None = None,
    ) -> np.ndarray:
        """(others, columns) from the query to the others, up to where those so far are `enough`."""
        scores, known = np.empty((len(others), len(self.cue.columns)), np.float32), self._known[query]
        for place, other in enumerate(others):
            if fingerprint(other) not in known:
                known[fingerprint(other)] = self._compare(query, other)
                self._grown.add((query, fingerprint(other) % self._parts))
            scores[place] = known[fingerprint(other)][0]
            if enough and enough(scores[: place + 1]):
                return scores[: place + 1]
        return scores

    def grown(self) -> Iterator[tuple[PictureId, int, Arrays]]:
        """Each memo that has to be stored again, with its query and its part."""
        for query, part in sorted(self._grown):
            known = self._known[query]
            others = sorted(each for each in known if each % self._parts == part)
            scores = np.array([known[each] for each in others], np.float32)
            yield query, part, {"others": np.array(others, np.uint64), "scores": scores}

    def _compare(self, query: PictureId, other: PictureId) -> np.ndarray:
        if (both := self._known.get(other, {}).get(fingerprint(query))) is not None:
            return both[::-1]
        return self.cue.compare(self.descriptor(query), self.descriptor(other))
