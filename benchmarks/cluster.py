"""The cluster's throughput against the local pool's, on equal cores, and two workers against one.

Each row is a whole `annotate` with `auto` into a new collection, on warm processes. Redis, MinIO and the
submitting command share the workers' two cores. Traffic is all that crossed the loopback interface.

Usage: python -m benchmarks.cluster [--small 240] [--large 120]
"""

import argparse
import itertools
import os
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from benchmarks.rig import Cluster, sample_photos, whole_cluster
from regiontag import Collection
from regiontag_core.cues import models_of
from regiontag_core.methods import METHODS
from regiontag_core.models.pinned import TEXT_MODELS
from regiontag_core.models.sharing import publish_model

LOCAL, ONE, TWO = "Local pool, 2 processes", "1 worker, uploading", "2 workers, uploading"
IN_PLACE = "2 workers, shared mount"
TURNS = 5


class Run(NamedTuple):
    seconds: float
    traffic: int
    annotations: list[Any]
    #: The processor time of Redis and MinIO.
    server_seconds: float = 0.0


def traffic() -> int:
    return psutil.net_io_counters(pernic=True)["lo"].bytes_sent


def server_seconds(cluster: Cluster) -> float:
    servers = (service.process for service in (cluster.redis, cluster.minio))
    return sum(sum(psutil.Process(server.pid).cpu_times()[:2]) for server in servers if server)


def annotate(collection: Collection, photos: Path) -> Run:
    started, before = time.perf_counter(), traffic()
    found = collection.annotate(photos, tags=photos / "tags.csv")
    return Run(time.perf_counter() - started, traffic() - before, found)


def locally(folder: Path, photos: Path, warm_up: Path) -> Run:
    """A pool belongs to one collection, which is emptied again once the pool is warm."""
    with Collection(tempfile.mkdtemp(dir=folder), broker="", processes=2) as collection:
        annotate(collection, warm_up)
        collection.remove(warm_up)
        return annotate(collection, photos)


def on_workers(cluster: Cluster, photos: Path, in_place: bool = False) -> Run:
    with Collection(cluster.new_collection(), broker=cluster.broker.url) as collection:
        for model in (
            *models_of(METHODS["auto"].cues),
            *TEXT_MODELS,
        ):  # Once a collection, whatever its size.
            publish_model(collection.open(create=True).store, model, lambda *_: None)
        collection.sources([photos] if in_place else [])
        before = server_seconds(cluster)
        return annotate(collection, photos)._replace(server_seconds=server_seconds(cluster) - before)


def measure(folder: Path, sets: dict[str, Path], warm_up: Path) -> dict[str, dict[str, Run]]:
    """The set-ups take turns, since a machine's speed drifts, and each gives its median run."""
    runs = {name: {setup: [] for setup in (LOCAL, ONE, TWO, IN_PLACE)} for name in sets}
    with whole_cluster(folder / "cluster") as cluster:
        for count in (1, 2):
            worker = cluster.worker("--source", folder)
            cluster.wait_for_workers(count)
            while '"task": "match"' not in worker.log:
                on_workers(cluster, warm_up)
            for _, (name, photos) in itertools.product(range(TURNS), sets.items()):
                runs[name][ONE if count == 1 else TWO].append(on_workers(cluster, photos))
                if count == 2:
                    runs[name][LOCAL].append(locally(folder, photos, warm_up))
                    runs[name][IN_PLACE].append(on_workers(cluster, photos, in_place=True))
    return {
        name: {
            setup: sorted(each, key=lambda run: run.seconds)[TURNS // 2] for setup, each in runs[name].items()
        }
        for name in sets
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", type=int, default=240, help="photos of 384 x 256")
    parser.add_argument("--large", type=int, default=120, help="photos of 1,024 px")
    options = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        sets = {
            "384 px": sample_photos(folder / "small", ["corel1k"], options.small),
            "1,024 px": sample_photos(folder / "large", ["buildings", "covers"], options.large),
        }
        counts = {size: len(list(photos.glob("*.jpg"))) for size, photos in sets.items()}
        runs = measure(folder, sets, sample_photos(folder / "warm-up", ["corel5k"], 12))
    print(
        "| Photos | Run on | Photos a second | Of the local pool (target 90%) | Against one worker "
        "(target 1.7) | kB moved a photo | Servers' share of the two cores | Same result |\n"
        + "|---" * 8
        + "|"
    )
    for size, by_setup in runs.items():
        for setup, run in by_setup.items():
            print(
                f"| {counts[size]} of {size} | {setup} | {counts[size] / run.seconds:.1f} "
                f"| {by_setup[LOCAL].seconds / run.seconds:.0%} | {by_setup[ONE].seconds / run.seconds:.2f} "
                f"| {run.traffic / counts[size] / 1e3:.0f} | {run.server_seconds / run.seconds / 2:.0%} "
                f"| {'yes' if run.annotations == by_setup[LOCAL].annotations else 'NO'} |"
            )


if __name__ == "__main__":
    main()
