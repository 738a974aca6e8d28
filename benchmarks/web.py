"""The review grid and the quick commands in a large collection against a small one.

Both sides of each ratio take turns in one run, and each figure is a median. The grid's collections have
made-up file records and scores: ten tags, and two proposals a photo. HTTP search is set against Python's, on
two copies of one collection, with one process each, and no query is asked twice.
"""

import argparse
import contextlib
import random
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import httpx

from benchmarks.datasets import labelled
from benchmarks.serving import served
from benchmarks.synthetic import REAL_PHOTOS, synthetic_collection
from benchmarks.whole_process import REGIONTAG, timed
from regiontag import Collection, Decision
from regiontag.catalogue.rows import File
from regiontag_core.answers import Answer, Neighbour, Proposal, Scored, publish
from regiontag_core.ids import digest, new_stamp

TAGS = [f"tag {number}" for number in range(10)]
SMALL, PAGES, TURNS, HITS, WARM_UPS = 100, 40, 9, 48, 2
#: So many proposals a page are asked for, since the small collection has twenty a tag.
PAGE = 5


def plant_proposals(collection: Collection, count: int) -> None:
    """Fills the collection as if `annotate` had run on that many photos, of which the buildings are real."""
    collection.add(REAL_PHOTOS, method="texture-only")
    catalogue, draw, stamp = collection.open(), random.Random(0), new_stamp()
    (root,), made_up = (
        catalogue.roots().places,
        [digest(number) for number in range(count - catalogue.files.count())],
    )
    catalogue.write(File(root, f"{item}.jpg", item, "photo", 1, 0) for item in made_up)
    items, rows = catalogue.files.items(), []
    for item in items:
        near = [Neighbour(other, 0.5, other) for other in draw.sample(items, 4)]
        tags = [Proposal(tag, round(draw.random(), 6), "embedding", near) for tag in draw.sample(TAGS, 2)]
        rows.append(Scored(stamp, "planted", "auto", Answer(item, item, 0, near, tags, draw.random())))
    publish(catalogue.store, rows, stamp)


@contextlib.contextmanager
def api(location: Path) -> Iterator[Callable[..., Any]]:
    with (
        location.with_suffix(".log").open("w") as log,
        served(location, log=log) as address,
        httpx.Client(base_url=f"{address}api/", timeout=None, trust_env=False) as client,
    ):
        yield (
            lambda method, path, **options: client.request(method, path, **options).raise_for_status().json()
        )


def seconds(action: Callable[..., object], *arguments: Any) -> float:
    started = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - started


def report(name: str, pairs: Sequence[Sequence[float]]) -> None:
    base, measured = (1000 * statistics.median(side) for side in zip(*pairs, strict=True))
    print(f"| {name} | {base:,.1f} | {measured:,.1f} | {measured / base:.2f} |", flush=True)


class Grid:
    def __init__(self, stack: contextlib.ExitStack, folder: Path, count: int) -> None:
        self._collection = stack.enter_context(Collection(folder / "collection", broker=""))
        plant_proposals(self._collection, count)
        self._ask = stack.enter_context(api(folder / "collection"))
        self.opening = seconds(self._page, TAGS[0])

    def first_page(self, tag: str) -> float:
        return seconds(self._page, tag)

    def middle_page(self, tag: str) -> float:
        return seconds(self._page, tag, {"after_score": 0.5, "after_id": "0"})

    def page_after_a_decision(self, tag: str) -> float:
        """The decision is made beside the server, as `regiontag accept` would, so no re-scoring starts."""
        best = self._page(tag)[0]["id"]
        self._collection.decide([Decision(best, tag, True)])
        return seconds(self._page, tag)

    def decision_and_next_page(self, tag: str) -> float:
        """Each starts re-scoring 0.6 s later unless another follows, so this comes last."""
        decisions = [{"id": self._page(tag)[0]["id"], "tag": tag, "accepted": True}]
        return seconds(lambda: (self._ask("POST", "decisions", json=decisions), self._page(tag)))

    def command(self, *arguments: object) -> float:
        return timed(*REGIONTAG, *arguments, "--collection", self._collection.location).seconds

    def _page(self, tag: str, after: dict[str, Any] | None = None) -> list[dict[str, Any]]:
        """What the page asks for, less the previews, which would cost both sides the same."""
        self._ask("GET", "proposals/tags")
        items = self._ask("GET", "proposals", params={"tag": tag, "limit": PAGE, **(after or {})})["items"]
        assert items
        return items


def measure_grid(folder: Path, large: int) -> None:
    print(f"| Grid | {SMALL:,} items, ms | {large:,} items, ms | Ratio |\n|---|---:|---:|---:|")
    with contextlib.ExitStack() as stack:
        grids = [Grid(stack, folder / name, count) for name, count in (("small", SMALL), ("large", large))]
        report("Reading new scores, once", [[grid.opening for grid in grids]])
        photo = min(REAL_PHOTOS.iterdir())
        for command in (("accept", photo, "--tag", "word"), ("status",), ("jobs",), ("list", photo)):
            report(f"`{command[0]}`", [[grid.command(*command) for grid in grids] for _ in range(TURNS)])
        for page in (
            Grid.first_page,
            Grid.middle_page,
            Grid.page_after_a_decision,
            Grid.decision_and_next_page,
        ):
            times = [[page(grid, TAGS[turn % len(TAGS)]) for grid in grids] for turn in range(PAGES)]
            report(page.__name__.replace("_", " ").capitalize(), times)


def measure_search(folder: Path, items: int, queries: int) -> None:
    print(f"\n| Search among {items:,} | Python, ms | HTTP, ms | Ratio |\n|---|---:|---:|---:|")
    location, uploads = synthetic_collection(folder, items), list(labelled("buildings", "truth.csv"))
    with Collection(location, broker="", processes=1) as collection:
        ids = [entry.id for entry in collection.entries(REAL_PHOTOS)]
        collection.similar(ids.pop())  # Builds the index, for both copies.
        with api(shutil.copytree(location, folder / "served")) as ask:

            def search(id: str, **query: Any) -> None:
                assert ask("POST", "search", json={"id": id, "top": HITS, **query})["hits"]

            box = (100, 100, 400, 400)
            ways: dict[str, tuple[Sequence[Any], Callable[[Any], object], Callable[[Any], object]]] = {
                "A photo of the collection": (ids, lambda id: collection.similar(id, top=HITS), search),
                "A box on one": (
                    ids,
                    lambda id: collection.similar(id, box=box, top=HITS),
                    lambda id: search(id, box=box),
                ),
                "An upload, with sending it": (
                    uploads,
                    lambda path: collection.search(path, top=HITS),
                    lambda path: search(ask("POST", "uploads", content=path.read_bytes())["id"], upload=True),
                ),
            }
            for name, (asked, *sides) in ways.items():
                times = [[seconds(side, query) for side in sides] for query in asked[: WARM_UPS + queries]]
                report(name, times[WARM_UPS:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=100_000, help="of the larger grid")
    parser.add_argument("--searched", type=int, default=1000, help="items to search among; at least 100")
    parser.add_argument("--queries", type=int, default=15)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measure_grid(Path(scratch), options.items)
        measure_search(Path(scratch, "search"), options.searched, options.queries)


if __name__ == "__main__":
    main()
