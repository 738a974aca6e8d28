"""Times every command, and its Python and HTTP forms, locally and on a cluster, with peak memory.

    python -m benchmarks.commands --work FOLDER [--items 100 6000 100000] [--places local cluster]

The collections are synthesised, and indexed before the clock starts. All items are tagged but 20 and the
real photos. A command is a whole process; a Python or HTTP call is made on an open, warm collection. Each
query is new to the collection. The cluster is Redis and two workers that share the collection's folder.
"""

import argparse
import contextlib
import io
import itertools
import shutil
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import httpx

from benchmarks.datasets import DATA
from benchmarks.rig import Rig, wait_for
from benchmarks.synthetic import REAL_PHOTOS, scratch_copy, synthetic_collection
from benchmarks.whole_process import REGIONTAG, print_table, timed
from deploy.services import Redis, free_port
from regiontag import Collection
from regiontag_workers.broker import Broker

#: These match every item against the collection, so above this size they are jobs to detach, not waits.
_ALL_AGAINST_ALL = 10_000
#: Commands that send no task are the same with a broker.
_ON_WORKERS = ("add 10 photos", "annotate 10 photos", "search", "search --box", "duplicates", "evaluate")
Form = Callable[[], Any] | tuple[Any, ...] | None


def forms(
    collection: Collection, web: httpx.Client, folder: Path, items: int
) -> dict[str, tuple[Form, Form, Form]]:
    """For each piece of work: its command's arguments, its Python call and its HTTP call."""
    fresh = iter(sorted((DATA / "covers" / "untagged").iterdir()))
    photo, other, *_ = sorted(REAL_PHOTOS.iterdir())
    leaving, words = iter(sorted((folder / "photos").glob("000/*"))), (f"word {n}" for n in itertools.count())
    own, others = (collection.entries(each)[0].id for each in (photo, other))

    def ten() -> list[Path]:
        return list(itertools.islice(fresh, 10))

    def search(**options: Any) -> Any:
        upload = web.post("/uploads", content=next(fresh).read_bytes()).json()
        return web.post("/search", json={"id": upload["id"], "upload": True, **options})

    def decide(accepted: bool) -> Any:
        return web.post("/decisions", json=[{"id": own, "tag": next(words), "accepted": accepted}])

    box, report = (100, 100, 400, 400), folder / "explained.png"
    work: dict[str, tuple[Form, Form, Form]] = {
        "add, unchanged": (("add", folder / "photos"), lambda: collection.add(folder / "photos"), None),
        "add 10 photos": (("add", *ten()), lambda: collection.add(ten()), None),
        "annotate 10 photos": (("annotate", *ten()), lambda: collection.annotate(ten()), None),
        "search": (("search", next(fresh)), lambda: collection.search(next(fresh)), search),
        "search --box": (
            ("search", next(fresh), "--box", ",".join(map(str, box))),
            lambda: collection.search(next(fresh), box=box),
            lambda: search(box=box),
        ),
        "list": (("list", "--format", "jsonl"), collection.entries, lambda: web.get("/pictures")),
        "list PATH": (
            ("list", photo),
            lambda: collection.entries(photo),
            lambda: web.get(f"/pictures/{own}"),
        ),
        "explain": (
            ("explain", photo, other, "--output", report),
            lambda: collection.explain(photo, other),
            lambda: web.get("/why", params={"query": own, "other": others}),
        ),
        "export": (
            ("export", "--proposed"),
            lambda: collection.export(io.StringIO(), "csv", proposed=True),
            None,
        ),
        "jobs": (("jobs",), collection.jobs, lambda: web.get("/jobs")),
        "status": (("status",), collection.status, None),
        "results": (("results",), collection.results, None),
        "decisions": (("decisions",), collection.decisions, lambda: web.get("/decisions/backup")),
        "ignore": (("ignore",), collection.ignore, None),
        "duplicates": (("duplicates",), collection.duplicates, lambda: web.post("/duplicates")),
        "evaluate": (
            ("evaluate", "--method", "auto", "--sample", 100),
            lambda: collection.evaluate(methods="auto", sample=100),
            None,
        ),
        "remove": (("remove", next(leaving)), lambda: collection.remove(next(leaving)), None),
        "gc": (("gc",), collection.gc, None),
        "refit": (("refit",), collection.refit, None),
        # Last, since a decision over HTTP starts re-scoring in the background.
        "reject": (("reject", photo, "--tag", "x"), lambda: collection.reject(photo, next(words)), None),
        "accept": (
            ("accept", photo, "--tag", "y"),
            lambda: collection.accept(photo, next(words)),
            lambda: decide(True),
        ),
    }
    if items > _ALL_AGAINST_ALL:
        del work["duplicates"], work["evaluate"]
    return work


def seconds(call: Callable[[], Any]) -> str:
    started = time.perf_counter()
    answer = call()
    if isinstance(answer, httpx.Response):
        answer.raise_for_status()
    return f"{time.perf_counter() - started:.3f}"


@contextlib.contextmanager
def served(folder: Path, location: Path, cluster: bool) -> Iterator[tuple[Rig, str, httpx.Client]]:
    with Rig(folder / "rig", REGIONTAG_COLLECTION=str(location)) as rig, contextlib.ExitStack() as stack:
        if cluster:
            redis = Redis(folder / "rig" / "redis")
            redis.start()
            stack.callback(redis.kill)
            rig.environment |= redis.environment
            rig.run("sources", folder / "photos", DATA)
            for _ in range(2):
                rig.start("worker", "--concurrency", 1, "--source", folder / "photos", "--source", DATA)
            wait_for(lambda: len(Broker(redis.environment["REGIONTAG_BROKER"]).workers()) == 2)
        port = free_port()
        rig.start("serve", "--port", port)
        transport = httpx.HTTPTransport(retries=8)
        with httpx.Client(base_url=f"http://127.0.0.1:{port}/api", timeout=900, transport=transport) as web:
            yield rig, rig.environment.get("REGIONTAG_BROKER", ""), web


def measure(work: Path, items: int, cluster: bool) -> dict[str, str]:
    folder = work / f"synthetic-{items}"
    location, cells = scratch_copy(synthetic_collection(folder, items, untagged=20)), {}
    with (
        served(folder, location, cluster) as (rig, broker, web),
        Collection(location, broker=broker) as collection,
    ):
        collection.annotate(tags=folder / "tags.csv")
        collection.add(folder / "photos")
        for name, (command, python, http) in forms(collection, web, folder, items).items():
            if cluster and name not in _ON_WORKERS:
                continue
            run = timed(*REGIONTAG, *command, settings=rig.environment)
            calls = [call for call in (python, http) if call]
            for call in calls if name not in ("remove", "accept", "reject") else ():
                call()
            cells[name] = " / ".join([f"{run.seconds:.2f} ({run.megabytes:.0f})", *map(seconds, calls)])
    shutil.rmtree(location)
    return cells


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--items", type=int, nargs="+", default=[100, 6_000, 100_000])
    parser.add_argument("--places", nargs="+", choices=["local", "cluster"], default=["local", "cluster"])
    options = parser.parse_args()
    for place in options.places:
        columns = [measure(options.work.resolve(), items, place == "cluster") for items in options.items]
        print(f"{place.capitalize()}: seconds for the command (MB of its largest process) / Python / HTTP\n")
        header = ("Work", *(f"{items:,} items" for items in options.items))
        print_table(header, ([name, *(column.get(name, "") for column in columns)] for name in columns[0]))
