"""The undecided proposals of each tag, in order, so that a page costs the same in any size of collection."""

import bisect
import math
from collections import defaultdict
from collections.abc import Container, Mapping, Set

from regiontag.presenting import Stored
from regiontag.tagfiles.names import tag_key
from regiontag_core.store.inputs import item_of

#: A proposal's place among those of its tag: the negated score, then the subject.
Rank = tuple[float, str]


class ProposalIndex:
    """Built once for a set of scores. A decision then moves only the proposals that it is about."""

    def __init__(self, records: Mapping[str, Stored], items: Container[str]) -> None:
        self.records = {subject: record for subject, record in records.items() if item_of(subject) in items}
        #: These two are by `tag_key`.
        self.spellings: dict[str, str] = {}
        self.open: dict[str, list[Rank]] = defaultdict(list)
        self._shots: dict[str, list[str]] = defaultdict(list)
        self._decisions: Set[str] = frozenset()
        for subject, record in self.records.items():
            if subject != item_of(subject):
                self._shots[item_of(subject)].append(subject)
            for tag, score, *_ in record["tags"]:
                self.spellings.setdefault(tag_key(tag), tag)
                self.open[tag_key(tag)].append((-score, subject))
        for ranks in self.open.values():
            ranks.sort()

    def follow(self, decisions: Set[str]) -> None:
        """Hides the proposals whose keys are given, and shows again those that no longer are."""
        if decisions is self._decisions:
            return
        changed, self._decisions = decisions ^ self._decisions, decisions
        for name in changed:
            decided, _, key = name.partition("\t")
            for subject in (decided, *self._shots.get(decided, ())):
                for tag, score, *_ in self.records[subject]["tags"] if subject in self.records else ():
                    if tag_key(tag) == key:
                        self._place(key, (-score, subject))

    def ranks(self, tag: str) -> list[Rank]:
        return self.open.get(tag_key(tag), [])

    def count_above(self, tag: str, score: float) -> int:
        """How many of the tag's proposals score at least this. They are the first ones."""
        return bisect.bisect_left(self.ranks(tag), (math.nextafter(-score, math.inf), ""))

    def _place(self, key: str, rank: Rank) -> None:
        ranks, subject = self.open[key], rank[1]
        at = bisect.bisect_left(ranks, rank)
        decided = any(f"{each}\t{key}" in self._decisions for each in (subject, item_of(subject)))
        listed = ranks[at : at + 1] == [rank]
        if listed and decided:
            del ranks[at]
        elif not listed and not decided:
            ranks.insert(at, rank)
