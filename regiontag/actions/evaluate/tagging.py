"""Scores the tags that a method proposed."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

from regiontag.actions.evaluate import measures
from regiontag.actions.evaluate.questions import Questions
from regiontag.actions.evaluate.scores import Calibration, Tagging, TaggingMiss, TagRow
from regiontag_core.answers import Answer
from regiontag_core.methods import CONFIDENT

_MISSES, _NEAREST = 6, 3


def score_tagging(questions: Questions, records: Sequence[Answer], top: int, calibrated: bool) -> Tagging:
    truths = [questions.tags[record.id] for record in records]
    rankings = [[entry.tag for entry in record.tags] for record in records]
    precision, recall = measures.paper_precision_recall(truths, rankings)
    counts = measures.tag_counts(truths, [ranking[:top] for ranking in rankings])
    rows = sorted((_row(*each) for each in counts.items()), key=lambda row: (-row.carried, row.tag))
    tag_precision, tag_recall = fmean(row.precision for row in rows), fmean(row.recall for row in rows)
    right = [[tag in truth for tag in ranking] for truth, ranking in zip(truths, rankings, strict=True)]
    return Tagging(
        queries=len(records),
        precision=precision,
        recall=recall,
        f=measures.f_measure(precision, recall),
        first_right=fmean(any(each[:1]) for each in right),
        tag_precision=tag_precision,
        tag_recall=tag_recall,
        tag_f1=measures.f_measure(tag_precision, tag_recall),
        tags_recalled=sum(row.right > 0 for row in rows),
        calibration=_calibration(records, right, top) if calibrated else None,
        by_tag=rows,
        misses=_misses(questions, records, right, top),
    )


def _row(tag: str, counts: measures.TagCounts) -> TagRow:
    precision, recall = measures.share(counts.right, counts.proposed), counts.right / counts.carried
    return TagRow(tag, *counts, precision, recall, measures.f_measure(precision, recall))


def _calibration(records: Sequence[Answer], right: list[list[bool]], top: int) -> Calibration:
    entries = [(rank, entry.score) for record in records for rank, entry in enumerate(record.tags)]
    ranks, scores = np.array(entries).reshape(-1, 2).T
    is_right = np.array([each for marks in right for each in marks], bool)
    confident, first = scores >= CONFIDENT, ranks < top
    return Calibration(
        proposed=int(confident.sum()),
        precision=measures.share(is_right[confident].sum(), confident.sum()),
        coverage=measures.share((confident & (ranks == 0)).sum(), len(records)),
        error=measures.calibration_error(scores[confident], is_right[confident]),
        error_at_top=measures.calibration_error(scores[first], is_right[first]),
        bins=measures.reliability(scores[first], is_right[first]).tolist(),
    )


def _misses(
    questions: Questions, records: Sequence[Answer], right: list[list[bool]], top: int
) -> list[TaggingMiss]:
    """Of the photos whose first tag is wrong: those with the fewest right, and then the surest."""
    wrong = [
        (sum(marks[:top]), -max((entry.score for entry in record.tags), default=0.0), place)
        for place, (record, marks) in enumerate(zip(records, right, strict=True))
        if not any(marks[:1])
    ]
    return [
        TaggingMiss(
            questions.shown(record.id, record.picture),
            [(tag, score) for tag, score, *_ in record.tags[:top]],
            [questions.shown(each.id, each.picture) for each in record.neighbours[:_NEAREST]],
        )
        for record in (records[place] for *_, place in sorted(wrong)[:_MISSES])
    ]
