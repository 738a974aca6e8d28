"""How `auto` grows: from 600 to 6,000 real photos, and from 6,000 to 100,000 synthesised items.

python -m benchmarks.growth --work FOLDER [real] [synthetic]
"""

import argparse
import csv
import shutil
import statistics
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks.datasets import DATA, labelled
from benchmarks.synthetic import scratch_copy, synthetic_collection
from benchmarks.whole_process import REGIONTAG, print_table, quickest, timed
from regiontag import Collection
from regiontag_core import layout


def real(work: Path) -> Iterator[tuple[str, str]]:
    """Samples of corel1k and corel5k together, in which nine photos in ten are tagged."""
    photos = list((labelled("corel1k") | labelled("corel5k") | labelled("corel5k", "truth.csv")).items())
    seconds = {}
    for step in (10, 1):
        shutil.rmtree(folder := work / f"real-{step}", ignore_errors=True)
        (folder / "photos").mkdir(parents=True)
        with (folder / "tags.csv").open("w", newline="") as table:
            rows = csv.writer(table)
            rows.writerow(("path", "tags"))
            for number, (path, tags) in enumerate(photos[::step]):
                shutil.copyfile(path, folder / f"photos/{number}.jpg")
                rows.writerow((f"photos/{number}.jpg", "; ".join(tags) if number % 10 else ""))
        command = (*REGIONTAG, "annotate", "photos", "--tags", "tags.csv", "--collection", "collection")
        run, count = timed(*command, cwd=folder), len(photos[::step])
        seconds[step] = run.seconds / count
        yield f"First run on {count:,} photos", f"{run.seconds:.1f} s, {1000 * seconds[step]:.1f} ms a photo"
    yield "Growth of the time a photo", f"{seconds[1] / seconds[10]:.2f}x"
    for path in sorted((DATA / "horses" / "photos").iterdir())[:10]:
        shutil.copyfile(path, folder / f"photos/new-{path.name}")
    again = timed(*command, cwd=folder).seconds
    yield (
        "The same command after adding 10 photos",
        f"{again:.2f} s, {again / run.seconds:.1%} of the first run",
    )


def synthetic(work: Path, items: int) -> dict[str, str]:
    folder = work / f"synthetic-{items}"
    location, found = synthetic_collection(folder, items), {}
    queries = sorted((DATA / "covers" / "untagged").iterdir())
    stage_started: dict[str, float] = {}

    def note(progress) -> None:
        stage_started.setdefault(progress.stage, time.perf_counter())

    scratch = scratch_copy(location)
    with Collection(scratch, broker="", progress=note) as collection:
        found["First search, which builds the indexes"] = (folder / "made").read_text()
        times = []
        for query in queries[1:24]:
            started = time.perf_counter()
            collection.search(query)
            times.append(time.perf_counter() - started)
        found["Warm search of a new 1,024 px photo"] = f"{1000 * statistics.median(times[3:]):.0f} ms"
        stage_started.clear()
        collection.annotate(queries[24], tags=folder / "tags.csv")
        found["Fitting, with every item tagged"] = f"{stage_started['reduce'] - stage_started['match']:.1f} s"
        own, *workers = map(_peak, _processes())
        found["Peak memory of the caller; of a worker"] = f"{own:,.0f} MB; {max(workers):,.0f} MB"
    with Collection(scratch, broker="") as collection:
        collection.add(queries[25:])
        # Reading the new photos is left out, and loading the indexes is counted.
        before = _bytes_read()
        started = time.perf_counter()
        annotated = len(collection.annotate(queries[25:]))
        found[f"Tagging {annotated} described photos in fresh processes"] = (
            f"{time.perf_counter() - started:.1f} s"
        )
        found["Bytes read for each of those"] = f"{(_bytes_read() - before).total() / annotated / 1e6:.2f} MB"
        packs, real = collection.open().packs, collection.open().files.leads_under([str(DATA)])
        size = sum(
            at.length
            for cue in ("embedding", "geometry")
            for at in packs.locate(layout.descriptor(cue), real).values()
        )
        found["Descriptors of a real camera photo"] = f"{size / len(real) / 1e3:.0f} KB"
    rescan = quickest(3, *REGIONTAG, "add", folder / "photos", "--collection", location)
    find = quickest(3, "find", folder / "photos", "-type", "f", "-printf", "%s %T@ %p\\n")
    found["Unchanged rescan with `add`"] = f"{rescan:.2f} s, {rescan / find:.1f}x `find`"
    return found


def _processes() -> list[psutil.Process]:
    return [psutil.Process(), *psutil.Process().children()]


def _bytes_read() -> Counter[int]:
    return Counter({process.pid: process.io_counters().read_chars for process in _processes()})


def _peak(process: psutil.Process) -> float:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--items", type=int, nargs="+", default=[6_000, 100_000])
    parser.add_argument("parts", nargs="*", default=["real", "synthetic"])
    options = parser.parse_args()
    if "real" in options.parts:
        print_table(("Work", "Result"), real(options.work.resolve()))
    if "synthetic" in options.parts:
        columns = [synthetic(options.work.resolve(), items) for items in options.items]
        header = ("Work", *(f"{items:,} items" for items in options.items))
        print_table(header, ([name, *(column[name] for column in columns)] for name in columns[0]))
