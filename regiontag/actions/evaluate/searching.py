"""Scores a method's rankings. A hit is relevant if it shares a tag with the query."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from regiontag.actions.evaluate import measures
from regiontag.actions.evaluate.questions import Questions
from regiontag.actions.evaluate.scores import Searching, SearchMiss, SearchRow
from regiontag_core.answers import Answer
from regiontag_core.ids import SubjectId

_MISSES, _FIRST_HITS = 6, 5


class _Judged(NamedTuple):
    """What is kept of a ranking, which can be as long as the collection."""

    item: SubjectId
    precision: float
    recall: float
    average_precision: float
    curve: np.ndarray
    first: list[tuple[SubjectId, bool]]


def answerable(questions: Questions) -> list[str]:
    """The queries that share a tag with another searched photo."""
    carriers = _carriers(questions)
    return [
        item
        for item in questions.asked
        if any(other != item for tag in questions.tags[item] for other in carriers[tag])
    ]


def score_searching(questions: Questions, records: Iterable[Answer], at: int) -> Searching | None:
    """None if no query had anything to find."""
    carriers = _carriers(questions)
    judged: list[_Judged] = []
    for record in records:
        item, hits = record.id, [hit.id for hit in record.neighbours]
        wanted = set().union(*(carriers[tag] for tag in questions.tags[item]))
        relevant = np.fromiter((hit in wanted for hit in hits), bool, len(hits))
        if relevant.any():
            judged.append(_judge(item, hits, relevant, at))
    if not judged:
        return None
    of_tag = defaultdict(list)
    for each in judged:
        for tag in questions.tags[each.item]:
            of_tag[tag].append(each)
    overall, curve = _row("", judged), np.mean([each.curve for each in judged], axis=0)
    flawed = (each for each in judged if each.average_precision < 1)
    return Searching(
        queries=len(judged),
        searched=len(questions.searched),
        precision=overall.precision,
        recall=overall.recall,
        f=overall.f,
        first_right=fmean(each.first[0][1] for each in judged),
        mean_average_precision=overall.mean_average_precision,
        curve=curve.round(6).tolist(),
        curve_area=measures.curve_area(curve),
        by_tag=sorted((_row(*each) for each in of_tag.items()), key=lambda row: (-row.queries, row.tag)),
        misses=[
            SearchMiss(
                questions.shown(each.item, each.item),
                each.average_precision,
                [(questions.shown(hit, hit), is_relevant) for hit, is_relevant in each.first],
            )
            for each in sorted(flawed, key=lambda each: each.average_precision)[:_MISSES]
        ],
    )


def _carriers(questions: Questions) -> defaultdict[str, list[str]]:
    carriers = defaultdict[str, list[str]](list)
    for item in questions.searched:
        for tag in questions.tags[item]:
            carriers[tag].append(item)
    return carriers


def _judge(item: SubjectId, hits: list[SubjectId], relevant: np.ndarray, at: int) -> _Judged:
    return _Judged(
        item,
        float(relevant[:at].mean()),
        measures.share(relevant[:at].sum(), relevant.sum()),
        measures.average_precision(relevant),
        measures.interpolated_precision(relevant),
        list(zip(hits, relevant[:_FIRST_HITS].tolist(), strict=False)),
    )


def _row(tag: str, judged: Sequence[_Judged]) -> SearchRow:
    precision, recall = fmean(each.precision for each in judged), fmean(each.recall for each in judged)
    f = measures.f_measure(precision, recall, measures.ALPHA)
    return SearchRow(tag, len(judged), precision, recall, f, fmean(each.average_precision for each in judged))
