"""How well each method tags and searches the public sets, through the command line.

Tagged photos stay described in --work; queries are described for each run. Delete that folder after
changing a cue.
"""

import argparse
import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean

from benchmarks.datasets import DATA, labelled
from benchmarks.workbench import Labelled, Workbench
from regiontag.actions.evaluate.summary import percent
from regiontag_core.methods import METHODS

TAGGING_METHODS = ("keypoints-only", "texture-only", "region-dependent", "fast", "auto")
SHORTLISTING_METHODS = ("auto", "region-dependent", "keypoints-only")
WITHHELD = ("dinosaur", "bus")
DRAWS = 5


def show(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Each row appears as soon as it is known. A float is a share, and is printed in percent."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        cells = (percent(cell) if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)


def some(photos: Labelled, count: int | None, seed: int = 0) -> Labelled:
    chosen = set(random.Random(seed).sample(list(photos), min(count or len(photos), len(photos))))
    return {path: tags for path, tags in photos.items() if path in chosen}


def without(photos: Labelled, others: Labelled) -> Labelled:
    return {path: tags for path, tags in photos.items() if path not in others}


def by_class(photos: Labelled) -> dict[str, Labelled]:
    classes: dict[str, Labelled] = defaultdict(dict)
    for path, tags in photos.items():
        classes[tags[0]][path] = tags
    return classes


def of_each_class(photos: Labelled, count: int | None, seed: int = 0) -> Labelled:
    chosen = (some(each, count, seed * 100 + place) for place, each in enumerate(by_class(photos).values()))
    return {path: tags for each in chosen for path, tags in each.items()}


class Sections:
    """A method for each section."""

    def __init__(self, options: argparse.Namespace) -> None:
        self._options, self._bench = options, Workbench(options.work)
        self._corel1k = of_each_class(labelled("corel1k"), options.limit and max(4, options.limit // 10))

    def search(self) -> None:
        classes = list(by_class(self._corel1k))

        def row(method: str) -> list[object]:
            every_pair = METHODS[method].pair_cue and not METHODS[method].calibrated
            sample = self._options.keypoint_queries if every_pair else len(self._corel1k)
            collection = self._bench.collection(self._corel1k, method)
            scores = self._bench.evaluate(collection, "search", method, "--sample", sample)
            precision = {each["tag"]: each["precision"] for each in scores["by_tag"]}
            overall = (scores[name] for name in ("precision", "f", "mean_average_precision", "curve_area"))
            return [method, scores["queries"], *(precision.get(tag, "-") for tag in classes), *overall]

        header = ["Method", "Queries", *classes, "All", "F0.25", "mAP", "Curve area"]
        show("corel1k: precision@30 by class, query left out, %", header, map(row, self._methods(METHODS)))

    def tagging(self) -> None:
        def row(name: str, method: str) -> list[object]:
            scores = self._bench.tagging(*self._split(name), method)
            return [
                name,
                method,
                *(scores[each] for each in ("queries", "precision", "recall", "f", "first_right")),
            ]

        show(
            "The first paper's Table 3, %",
            ["Set", "Method", "Queries", "Precision", "Recall", "F", "First tag right"],
            (
                row(name, each)
                for name in ("buildings", "covers", "corel5k")
                for each in self._methods(TAGGING_METHODS)
            ),
        )

    def corel5k(self) -> None:
        scores = self._bench.tagging(*self._split("corel5k"))
        per_tag = [scores[name] for name in ("tag_precision", "tag_recall", "tag_f1", "tags_recalled", "f")]
        show(
            "auto on corel5k, five tags a photo, %",
            ["Per-tag precision", "Recall", "F1", "N+", "First paper's F"],
            [per_tag],
        )
        show(
            "auto on corel5k, tags proposed by default, %",
            ["Tags", "Right", "Photos with any", "Calibration error", "The same of five tags a photo"],
            [
                [
                    scores["calibration"][name]
                    for name in ("proposed", "precision", "coverage", "error", "error_at_top")
                ]
            ],
        )

    def distractors(self) -> None:
        horses = {path: ["horse"] for path in sorted((DATA / "horses" / "photos").iterdir())}
        others = self._corel1k | some(horses, self._options.limit)
        for part in (*self._split("corel5k"), *self._split("buildings")):
            others |= part
        covers, shots = self._split("covers")

        def row(tagged: Labelled) -> list[object]:
            scores = self._bench.tagging(tagged, shots)
            return [len(tagged), scores["queries"], scores["first_right"], scores["calibration"]["coverage"]]

        header = ["Tagged photos", "Queries", "First tag right", "Get a tag by default"]
        show("auto on covers, alone and among all other sets, %", header, map(row, (covers, covers | others)))

    def few(self) -> None:
        self._bench.leave_out("corel1k")

        def row(count: int) -> list[object]:
            results = []
            for seed in range(self._options.draws):
                tagged = of_each_class(self._corel1k, count, seed)
                truth = without(self._corel1k, tagged)
                results.append(
                    [self._bench.tagging(tagged, truth, each)["first_right"] for each in ("auto", "fast")]
                )
            return [count, *map(fmean, zip(*results, strict=True))]

        show(
            f"corel1k with few tagged photos: first tag right, mean of {self._options.draws} draws, %",
            ["Tagged a class", "auto", "fast"],
            map(row, (1, 3)),
        )

    def unknown(self) -> None:
        self._bench.leave_out("corel1k")
        classes = by_class(self._corel1k)
        strangers = {path: tags for name in WITHHELD for path, tags in classes[name].items()}
        known = without(self._corel1k, strangers)
        controls = of_each_class(known, max(1, len(known) // len(classes) // 8))

        def row(name: str, queries: Labelled) -> list[object]:
            scores = self._bench.tagging(without(known, controls), queries)
            return [name, scores["queries"], 1 - scores["calibration"]["coverage"]]

        groups = {name: classes[name] for name in WITHHELD} | {
            "both": strangers,
            "held out from the tagged classes": controls,
        }
        rows = (row(*each) for each in groups.items())
        show("auto on corel1k with two classes untagged, %", ["Queries", "Count", "Get no tag"], rows)

    def shortlists(self) -> None:
        (covers, shots), (buildings, views) = self._split("covers"), self._split("buildings")
        searched, count = self._corel1k | covers | buildings, self._options.shortlist_queries
        queries = some(shots, count * 2 // 5) | some(views, count // 5 or 1)
        queries |= some(self._corel1k, max(1, count - len(queries)))

        def row(method: str) -> list[object]:
            collection = self._bench.collection(searched, method)
            command = ("search", *queries, "--method", method, "--top", 1)
            short, full = (
                {
                    each["query"]: each["results"][0]["id"]
                    for each in self._bench.run(collection, *command, *option)
                }
                for option in ([], ["--exhaustive"])
            )
            return [method, len(searched), len(full), fmean(short[query] == full[query] for query in full)]

        show(
            "First hits of --exhaustive that shortlists keep; corel1k, covers and buildings together, %",
            ["Method", "Photos", "Queries", "Kept"],
            map(row, self._methods(SHORTLISTING_METHODS)),
        )

    def _methods(self, offered: Iterable[str]) -> list[str]:
        return [name for name in offered if not self._options.method or name in self._options.method]

    def _split(self, name: str) -> tuple[Labelled, Labelled]:
        """The tagged photos and the queries. The built-in weights are then those fitted without them."""
        limit = self._options.limit
        self._bench.leave_out(name)
        return some(labelled(name), limit), some(labelled(name, "truth.csv"), limit)


def main() -> None:
    names = [name for name in vars(Sections) if not name.startswith("_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "sections", nargs="*", metavar="SECTION", help=f"of {', '.join(names)}; by default all"
    )
    parser.add_argument("--work", type=Path, required=True, help="a folder for the collections")
    parser.add_argument(
        "--method", action="append", choices=METHODS, help="only these rows of a table of methods"
    )
    parser.add_argument("--limit", type=int, help="photos from each table, for a trial run")
    parser.add_argument(
        "--keypoint-queries",
        type=int,
        default=200,
        help="in search, for the methods that then match every pair",
    )
    parser.add_argument("--shortlist-queries", type=int, default=100, help="each is matched with every photo")
    parser.add_argument("--draws", type=int, default=DRAWS, help="random choices of the few tagged photos")
    options = parser.parse_args()
    if unknown := set(options.sections).difference(names):
        parser.error(f"there is no section {', '.join(sorted(unknown))}")
    sections = Sections(options)
    for name in options.sections or names:
        getattr(sections, name)()


if __name__ == "__main__":
    main()
