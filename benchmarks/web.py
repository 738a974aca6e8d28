"""A page of the review grid in a large collection against a small one, and HTTP search against Python's.

Both sides of each ratio take turns in one run, and each figure is a median. The grid's collections have
made-up file records and scores: ten tags, and two proposals a photo. The search runs on two copies of one
collection, with one process each, and no query is asked twice.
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
from regiontag import Collection, Decision
from regiontag.catalogue.roots import Roots
from regiontag.catalogue.rows import File
from regiontag_core.store import layout
from regiontag_orchestrator.manifest import Finish, Manifest
from regiontag_workers.task import output_key

TAGS = [f"tag {number}" for number in range(10)]
SMALL, RECORDS_A_RESULT, PAGES, HITS, WARM_UPS = 1000, 1000, 40, 48, 2


def plant_proposals(collection: Collection, folder: Path, count: int) -> None:
    """Fills the collection as if `annotate` had run on that many photos."""
    library, work = collection.open(create=True)
    draw, items = random.Random(0), [layout.digest(number) for number in range(count)]
    roots = Roots(library.catalogue)
    roots.map("photos", str(folder))
    files = {f"photos/{item}.jpg": list(File(item, "photo", 1, 0)) for item in items}
    library.write({**roots.changes, "files": files})
    results = []
    for first in range(0, count, RECORDS_A_RESULT):
        records = {}
        for item in items[first : first + RECORDS_A_RESULT]:
            near = [[other, other, 0.5] for other in draw.sample(items, 4)]
            tags = [[tag, round(draw.random(), 6), "embedding", near] for tag in draw.sample(TAGS, 2)]
            records[item] = {"subject": item, "tags": tags, "hits": near, "teaches": draw.random()}
        results.append(layout.digest(first))
        library.store.put_json(output_key("reduce", results[-1]), records)
    job = work.jobs.submit(Manifest("annotate", "auto", "sift", work.inputs.of_items(items)))
    work.jobs.finish(job, Finish(results))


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
        plant_proposals(self._collection, folder, count)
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

    def _page(self, tag: str, after: dict[str, Any] | None = None) -> list[dict[str, Any]]:
        """What the page asks for, less the previews, which would cost both sides the same."""
        self._ask("GET", "proposals/tags")
        items = self._ask("GET", "proposals", params={"tag": tag, **(after or {})})["items"]
        assert len(items) == 60
        return items


def measure_grid(folder: Path, large: int) -> None:
    print(f"| Grid | {SMALL:,} items, ms | {large:,} items, ms | Ratio |\n|---|---:|---:|---:|")
    with contextlib.ExitStack() as stack:
        grids = [Grid(stack, folder / name, count) for name, count in (("small", SMALL), ("large", large))]
        for page in (Grid.first_page, Grid.middle_page, Grid.page_after_a_decision):
            times = [[page(grid, TAGS[turn % len(TAGS)]) for grid in grids] for turn in range(PAGES)]
            report(page.__name__.replace("_", " ").capitalize(), times)
        report("Reading new scores, once", [[grid.opening for grid in grids]])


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
