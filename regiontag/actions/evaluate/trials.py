"""Puts the questions to each method, through the jobs that `annotate` and `search` run."""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Literal, get_args

from regiontag.actions.dispatch import Dispatcher, Ended
from regiontag.actions.drafts import Draft, draft
from regiontag.actions.evaluate.questions import Questions
from regiontag.actions.evaluate.report import Evaluation
from regiontag.actions.evaluate.scores import MethodScores, Searching, Tagging
from regiontag.actions.evaluate.searching import answerable, score_searching
from regiontag.actions.evaluate.tagging import score_tagging
from regiontag.actions.queries import Queries
from regiontag.actions.vocabulary import wording_of
from regiontag.catalogue.catalogue import Catalogue
from regiontag.catalogue.rows import File, Listed
from regiontag.records import Results
from regiontag_core import layout
from regiontag_core.answers import Answer, by_subject
from regiontag_core.errors import RegiontagError
from regiontag_core.ids import ItemId, item_of
from regiontag_core.methods import METHODS, find_method
from regiontag_orchestrator.manifest import Request
from regiontag_orchestrator.runner import blocks

log = logging.getLogger("regiontag")

Task = Literal["annotate", "search", "both"]

#: Leave-one-out asks about at most this many photos, unless told otherwise.
SAMPLE = 1000
#: Every search ranks all photos, so a large collection gets fewer queries.
_MOST_HITS, _FEWEST_SEARCHES = 5_000_000, 50
_HITS_HELD_AT_ONCE = 500_000
#: More than any photo gets with confidence, so that calibration sees all those.
_TAGS_ASKED = 32


@dataclass(frozen=True)
class Trial:
    """The options of `Collection.evaluate`."""

    methods: Sequence[str]
    keypoints: str
    task: Task
    top: int
    at: int
    sample: int | None
    exhaustive: bool

    def __post_init__(self) -> None:
        self.requests()
        if self.task not in get_args(Task):
            raise RegiontagError(f"the task is annotate, search or both, not {self.task!r}")
        if min(self.top, self.at, 1 if self.sample is None else self.sample) < 1:
            raise RegiontagError("top, at and sample must be at least 1")

    def requests(self) -> list[Request]:
        """`keypoints` applies to the methods that offer the choice, and at least one must."""
        presets = list(dict.fromkeys(map(find_method, self.methods or METHODS)))
        choosy = [
            find_method(each.name, self.keypoints).name
            for each in [each for each in presets if each.pair_cue and not each.calibrated] or presets
        ]
        return [
            Request(
                "annotate",
                each.name,
                self.keypoints.lower() if each.name in choosy else "sift",
                exhaustive=self.exhaustive,
                blind=True,
            )
            for each in presets
        ]


def evaluate(dispatcher: Dispatcher, trial: Trial, table: str | None) -> Evaluation:
    catalogue, task, top, sample = dispatcher.catalogue, trial.task, trial.top, trial.sample
    questions = Questions(catalogue, table)
    limit = sample or (len(questions.asked) if table else SAMPLE)
    teachers = catalogue.tags().voters() + len(catalogue.db.select(Listed))
    to_tag = to_search = []
    if task != "search":
        to_tag = _sampled(
            questions, "Tagging", questions.asked if teachers >= (1 if table else 2) else [], limit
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
    with Queries(dispatcher) as held:
        asking, scores = _Asking(dispatcher, questions, held), []
        for number, request in enumerate(requests := trial.requests(), 1):
            log.info("Evaluating %s (%d of %d)", request.method, number, len(requests))
            scores.append(
                MethodScores(
                    request.method,
                    asking.tag(request, to_tag, top),
                    asking.search(request, to_search, trial.at),
                )
            )
        previews = catalogue.packs.with_folder(held.folder).read_each(layout.PREVIEW, questions.pictured)
    failures = list(dict.fromkeys(questions.failures))
    return Evaluation(
        catalogue.store.location, table, top, trial.at, scores, questions.notes, failures, previews
    )


def ask_blind(
    dispatcher: Dispatcher,
    held: Queries,
    request: Request,
    files: Sequence[File],
    searched: Sequence[ItemId] = (),
) -> Results[Answer]:
    """For files that need not be in the collection. Jobs that share `held` describe each only once."""

    def build() -> Draft:
        labelling = dispatcher.catalogue.tags().labelling() if request.kind == "annotate" else None
        references = searched if labelling is None else list(dict.fromkeys(map(item_of, labelling)))
        # No table of true tags knows the starter vocabulary, whose proposals would all count as wrong.
        reads = labelling is not None and request.preset.reads_words
        wording = wording_of(dispatcher.catalogue, labelling or {}, with_starter=False) if reads else None
        return held.put_to(
            draft(dispatcher.catalogue, dispatcher.uploader, request, (), references, labelling, wording),
            request,
            files,
        )

    def take(_: Catalogue, ended: Ended) -> list[Answer]:
        answers = by_subject(ended.answers(Answer).values())
        # Every later job of the evaluation would read them again.
        ended.packs.sweep(lambda kind, _: kind != ended.finish.answers, math.inf, erase=True)
        return [replace(each, tags=request.preset.shown(each.tags, request.top, None)) for each in answers]

    return dispatcher.run(build, take)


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


class _Asking:
    def __init__(self, dispatcher: Dispatcher, questions: Questions, held: Queries) -> None:
        self._dispatcher, self._questions, self._held = dispatcher, questions, held

    def tag(self, request: Request, items: list[str], top: int) -> Tagging | None:
        answers = self._ask(replace(request, top=max(top, _TAGS_ASKED)), items) if items else []
        return score_tagging(self._questions, answers, top, request.preset.calibrated) if answers else None

    def search(self, request: Request, items: list[str], at: int) -> Searching | None:
        return score_searching(self._questions, self._rankings(request, items), at) if items else None

    def _rankings(self, request: Request, items: list[str]) -> Iterator[Answer]:
        count = len(self._questions.searched)
        for some in blocks(items, max(1, _HITS_HELD_AT_ONCE // count)):
            yield from self._ask(replace(request, kind="search", top=count), some)

    def _ask(self, request: Request, items: list[str]) -> list[Answer]:
        questions = self._questions
        answers = ask_blind(self._dispatcher, self._held, request, questions.files(items), questions.searched)
        questions.failures += answers.failures
        return answers
