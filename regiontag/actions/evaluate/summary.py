"""An evaluation's headline figures, as the tables that the terminal and the report share."""

from typing import NamedTuple

from regiontag.actions.evaluate.measures import ALPHA
from regiontag.actions.evaluate.scores import Scores, Searching, Tagging


class Summary(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def percent(value: float) -> str:
    return f"{100 * value:.1f}"


def tagging_summary(evaluation: Scores) -> Summary | None:
    scored = {each.method: each.annotate for each in evaluation.methods if each.annotate}
    if not scored:
        return None
    first, top = next(iter(scored.values())), evaluation.top
    header = ["Method", "First right", "Precision", "Recall", "F"]
    header += [f"Tag P@{top}", f"Tag R@{top}", f"Tag F1@{top}", "N+", "Calibration error"]
    title = f"Tagging {first.queries:,} photos with {len(first.by_tag):,} tags, in percent"
    return Summary(title, header, [[method, *_tagging_cells(each)] for method, each in scored.items()])


def search_summary(evaluation: Scores) -> Summary | None:
    scored = {each.method: each.search for each in evaluation.methods if each.search}
    if not scored:
        return None
    first, at = next(iter(scored.values())), evaluation.at
    header = [
        "Method",
        "First right",
        f"Precision@{at}",
        f"Recall@{at}",
        f"F{ALPHA}@{at}",
        "mAP",
        "Curve area",
    ]
    title = f"Searching {first.searched:,} photos with {first.queries:,} queries, in percent"
    return Summary(title, header, [[method, *_search_cells(each)] for method, each in scored.items()])


def _tagging_cells(of: Tagging) -> list[str]:
    shares = (of.first_right, of.precision, of.recall, of.f, of.tag_precision, of.tag_recall, of.tag_f1)
    error = percent(of.calibration.error) if of.calibration and of.calibration.proposed else "-"
    return [*map(percent, shares), str(of.tags_recalled), error]


def _search_cells(of: Searching) -> list[str]:
    shares = (of.first_right, of.precision, of.recall, of.f, of.mean_average_precision, of.curve_area)
    return list(map(percent, shares))
