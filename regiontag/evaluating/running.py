"""Puts the questions to each method, through the jobs that `annotate` and `search` run."""

import logging
import os
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import TYPE_CHECKING, Any, Literal, get_args

from regiontag.evaluating.questions import Questions
from regiontag.evaluating.records import Evaluation, MethodScores, Searching, Tagging
from regiontag.evaluating.searching import answerable, score_searching
from regiontag.evaluating.tagging import score_tagging
from regiontag.presenting import Stored
from regiontag.queries import Queries
from regiontag.work import Work
from regiontag_core import sources
from regiontag_core.errors import RegiontagError
from regiontag_core.methods import METHODS, Method, find_method

if TYPE_CHECKING:
    from regiontag.collection import Collection

log = logging.getLogger("regiontag")

Task = Literal["annotate", "search", "both"]

#: Leave-one-out asks about at most this many photos, unless told otherwise.
SAMPLE = 1000
#: Every search ranks all photos, so a large collection gets fewer queries.
_MOST_HITS, _FEWEST_SEARCHES = 5_000_000, 50
_HITS_HELD_AT_ONCE = 500_000
#: More than any photo gets with confidence, so that calibration sees all those.
_TAGS_ASKED = 32


def evaluate(
    collection: "Collection",
    *,
    methods: str | Sequence[str] = (),
    truth: str | os.PathLike[str] | None = None,
    task: Task = "both",
    top: int = 5,
    at: int = 30,
    sample: int | None = None,
    keypoints: str = "sift",
    exhaustive: bool = False,
) -> Evaluation:
    """Scores `methods`, by default all, on the tagged photos left out in turn, or on the table `truth`.

    `top` is the tags a photo for the per-tag measures, `at` the hits for precision and recall, and
    `sample` the most queries. No file, tag or proposal of the collection changes.
    """
    chosen = _methods([methods] if isinstance(methods, str) else methods or list(METHODS), keypoints)
    if task not in get_args(Task):
        raise RegiontagError(f"the task is annotate, search or both, not {task!r}")
    if min(top, at, 1 if sample is None else sample) < 1:
        raise RegiontagError("top, at and sample must be at least 1")
    library, work = collection.open()
    table = sources.absolute(truth) if truth else None
    questions = Questions(library, table)
    limit = sample or (len(questions.asked) if table else SAMPLE)
    voters = sum(1 for tags, _ in library.tags.labels.values() if tags)
    to_tag = to_search = []
    if task != "search":
        to_tag = _sampled(
            questions, "Tagging", questions.asked if voters >= (1 if table else 2) else [], limit
        )
    if task != "annotate":
        affordable = max(_MOST_HITS // max(len(questions.searched), 1), _FEWEST_SEARCHES)
        to_search = _sampled(questions, "Search", answerable(questions), sample or min(limit, affordable))
    if not to_tag and not to_search:
        raise RegiontagError(
            "too few photos are tagged to evaluate: tagging needs two, and search two that share a tag. "
            "Add some with `regiontag add PATH --tags FILE`."
        )
    if to_tag and 2 * (usual := fmean(len(questions.tags[item]) for item in to_tag)) < top:
        questions.notes.append(
            f"The photos have {usual:.1f} tags on average, so most of {top} must be wrong; "
            f"--top {round(usual)} gives fairer per-tag figures."
        )
    with Queries(library, work.inputs) as held:
        trials, scores = _Trials(work, questions, held, exhaustive), []
        for number, method in enumerate(chosen, 1):
            log.info("Evaluating %s (%d of %d)", method.name, number, len(chosen))
            tagging, searching = trials.tag(method, to_tag, top), trials.search(method, to_search, at)
            scores.append(MethodScores(method.name, tagging, searching))
        previews = held.previews(questions.pictured)
    failures = list(dict.fromkeys(questions.failures))
    return Evaluation(
        collection.location, table, top, at, scores, questions.notes, failures, library.store, previews
    )


def _methods(names: Sequence[str], keypoints: str) -> list[Method]:
    """`keypoints` applies to the methods that offer the choice, and at least one must."""
    methods = list(dict.fromkeys(map(find_method, names)))
    choosy = [each for each in methods if each.pair_cue and each.fusion == "sum"] or methods
    return [find_method(each.name, keypoints) if each in choosy else each for each in methods]


def _sampled(questions: Questions, task: str, items: list[str], limit: int) -> list[str]:
    if not items:
        questions.notes.append(f"{task} is not measured: too few photos have tags, or share one.")
    elif left_out := len(questions.asked) - len(items):
        questions.notes.append(
            f"{task} leaves out queries that share no tag with another photo: {left_out:,}."
        )
    if len(items) > limit:
        questions.notes.append(f"{task} is measured on a fixed sample of {limit:,} of {len(items):,} photos.")
    return items[:limit]


class _Trials:
    def __init__(self, work: Work, questions: Questions, held: Queries, exhaustive: bool) -> None:
        self._work, self._questions, self._held, self._exhaustive = work, questions, held, exhaustive

    def tag(self, method: Method, items: list[str], top: int) -> Tagging | None:
        records = self._run("annotate", items, method, top=max(top, _TAGS_ASKED)) if items else []
        return score_tagging(self._questions, records, top, method.fusion == "evidence") if records else None

    def search(self, method: Method, items: list[str], at: int) -> Searching | None:
        return score_searching(self._questions, self._rankings(method, items), at) if items else None

    def _rankings(self, method: Method, items: list[str]) -> Iterator[Stored]:
        searched = self._questions.searched
        step = max(1, _HITS_HELD_AT_ONCE // len(searched))
        for start in range(0, len(items), step):
            yield from self._run(
                "search", items[start : start + step], method, searched=searched, top=len(searched)
            )

    def _run(self, kind: str, items: list[str], method: Method, **options: Any) -> list[Stored]:
        results = self._work.trial(
            kind,
            self._questions.files(items),
            method,
            held=self._held,
            exhaustive=self._exhaustive,
            **options,
        )
        self._questions.failures += results.failures
        return results
