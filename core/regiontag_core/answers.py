"""What a job finds. The API's records are these, with the paths that the files have when they are read."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

from regiontag_core.encoding import to_json
from regiontag_core.ids import JobId, PictureId, Stamp, SubjectId, new_stamp
from regiontag_core.store.base import Store

PROPOSALS = "proposals"
#: Proposals in one stored page. A reader takes a page in at once, and its other work waits meanwhile.
PAGE_ROWS = 2000


class Neighbour(NamedTuple):
    id: SubjectId
    score: float
    picture: PictureId


class Proposal(NamedTuple):
    tag: str
    score: float
    cue: str
    support: list[Neighbour]


@dataclass(frozen=True)
class Answer:
    """For one query. Neighbours and tags come best first."""

    picture: PictureId
    id: SubjectId
    number: int = 0
    neighbours: Sequence[Neighbour] = ()
    tags: Sequence[Proposal] = ()
    #: How much a review would teach, and the similarity of the nearest tagged picture.
    teaches: float = 0.0
    nearest: float = 0.0


class Scored(NamedTuple):
    """A row of the table of proposals. Of a subject's rows, the one with the highest stamp counts."""

    stamp: Stamp
    job: JobId
    method: str
    answer: Answer


Ranked = TypeVar("Ranked", Neighbour, Proposal)


def by_subject(answers: Iterable[Answer]) -> list[Answer]:
    """In the order of the ids. A shot takes the best of what its keyframes found."""
    merged: dict[SubjectId, Answer] = {}
    for answer in sorted(answers, key=lambda answer: (answer.id, answer.number)):
        if first := merged.get(answer.id):
            neighbours, tags = [*first.neighbours, *answer.neighbours], [*first.tags, *answer.tags]
            answer = replace(first, neighbours=_best_of_each(neighbours), tags=_best_of_each(tags))
        merged[answer.id] = answer
    return list(merged.values())


def _best_of_each(entries: list[Ranked]) -> list[Ranked]:
    best: dict[str, Ranked] = {}
    for entry in sorted(entries, key=lambda entry: -entry.score):
        best.setdefault(entry[0], entry)
    return list(best.values())


def publish(store: Store, rows: Sequence[Scored], after: str) -> None:
    """Adds rows to the table of proposals, in pages whose keys are later than the stamp `after`."""
    for start in range(0, len(rows), PAGE_ROWS):
        page = "\n".join(map(to_json, rows[start : start + PAGE_ROWS]))
        store.put(f"{PROPOSALS}/{new_stamp(after)}.jsonl", page.encode(), durable=True)
