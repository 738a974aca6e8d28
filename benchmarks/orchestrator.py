"""What driving a job costs, apart from its tasks.

The real planner drives an `auto` annotation whose tasks end at once. Then tasks with no
pictures go through Redis and a Celery worker.

Usage: python -m benchmarks.orchestrator [--images 1000000] [--tagged 0.2] [--messages 2000]
"""

import argparse
import contextlib
import resource
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.rig import Rig, wait_for
from deploy.services import Redis
from regiontag_core import layout
from regiontag_core.answers import Answer
from regiontag_core.ids import digest
from regiontag_core.inputs import Input
from regiontag_core.store.base import Store
from regiontag_core.store.opening import open_store
from regiontag_core.store.pack_table import PackTable
from regiontag_core.store.packs import PACKS, Note, Pack
from regiontag_orchestrator.executor import Executor
from regiontag_orchestrator.manifest import Manifest, Request, Snapshot
from regiontag_orchestrator.plan import Plan
from regiontag_orchestrator.references import put_list
from regiontag_orchestrator.runner import StageRunner
from regiontag_workers import task as tasks
from regiontag_workers.broker import Broker
from regiontag_workers.task import Outcome, Task

PAGE = 1024


class IdleExecutor(Executor):
    """As wide as a hundred hosts of sixteen cores. Its packs have a byte for each part."""

    slots, window = 1600, 3200

    def __init__(self, store: Store) -> None:
        self._store, self._out, self.sent = store, list[tuple[Task, Outcome]](), Counter[str]()
        self.seconds = 0.0

    def send(self, task: Task) -> None:
        started, pack = time.perf_counter(), Pack()
        match task:
            case tasks.ExtractTask():
                parts = [(layout.descriptor(cue), each.id) for each in task.originals for cue in task.cues]
            case tasks.LearnTask():
                parts = [(layout.LEARNT, digest(task.cue))]
                pack.note(layout.snapshot(task.cue), task.snapshot, digest(task.cue))
            case tasks.IndexTask():
                parts = [(layout.SHARD, task.shard)]
            case tasks.CalibrateTask():
                parts = [(task.output, task.name)]
            case tasks.ReduceTask():
                parts = []
                for query in task.batch.queries:
                    pack.note(Note(task.output, Answer), query.picture, Answer(*query))
            case _:
                parts = [(task.output, query.picture) for query in task.batch.queries]
        for kind, name in parts:
            pack.add(kind, name, b"0")
        self._out.append((task, Outcome("done", pack=pack.write(self._store, task.folder))))
        self.sent[task.kind] += 1
        self.seconds += time.perf_counter() - started

    def receive(self, timeout: float) -> list[tuple[Task, Outcome]]:
        ended, self._out = self._out, []
        return ended


def annotation(store: Store, images: int, tagged: int) -> Manifest:
    def pages(numbers: range) -> list[str]:
        return [
            put_list(store, [Input(digest(n), False, 0) for n in numbers[at : at + PAGE]])
            for at in range(0, len(numbers), PAGE)
        ]

    labels = put_list(store, {digest(n): [[f"tag {n % 500}"], []] for n in range(tagged)})
    queries, references = pages(range(tagged, images)), pages(range(tagged))
    snapshot = Snapshot(digest("snapshot"), references[:1], images)
    return Manifest(Request("annotate", "auto"), queries, references, labels, snapshot=snapshot, id="idle")


def plan(folder: Path, images: int, tagged: int) -> dict[str, str]:
    store = open_store(str(folder), create=True)[0]
    manifest, executor = annotation(store, images, tagged), IdleExecutor(store)
    started = time.perf_counter()
    packs = PackTable(store, manifest.folder, PackTable(store))
    Plan(manifest, StageRunner(packs, executor, lambda _: None), {}).run()
    seconds = time.perf_counter() - started - executor.seconds
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {
        "Images (tagged)": f"{images:,} ({tagged:,})",
        "Tasks": ", ".join(f"{count:,} {kind}" for kind, count in executor.sent.items()),
        "Seconds, planning included": f"{seconds:.1f}",
        "Tasks a second": f"{executor.sent.total() / seconds:,.0f}",
        "Peak memory, MB (target: under 500)": f"{peak / 1e6:.0f}",
    }


def send(folder: Path, messages: int) -> dict[str, str]:
    from regiontag_orchestrator.cluster import ClusterExecutor

    store, redis = open_store(str(folder / "collection"), create=True)[0], Redis(folder / "redis")
    with Rig(folder, **redis.environment) as rig, contextlib.ExitStack() as stack:
        redis.start()
        stack.callback(redis.kill)
        broker = Broker(redis.environment["REGIONTAG_BROKER"])
        rig.start("worker", "--concurrency", 2, "--collection", store.location)
        wait_for(broker.workers)
        runner = StageRunner(
            PackTable(store), ClusterExecutor(broker, store.location, "idle", "batch"), lambda _: None
        )
        for count in (20, messages):  # The first few wait for the processes to start.
            started, own = time.perf_counter(), time.process_time()
            runner.run(
                "extract",
                count,
                (tasks.ExtractTask(folder=PACKS, originals=[], cues=("texture",)) for _ in range(count)),
            )
        seconds, own = time.perf_counter() - started, time.process_time() - own
    return {
        "Tasks a second through Redis and one worker of two processes": f"{messages / seconds:,.0f}",
        "The same, a second of the orchestrator's own processor time": f"{messages / own:,.0f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=1_000_000)
    parser.add_argument("--tagged", type=float, default=0.2)
    parser.add_argument("--messages", type=int, default=2000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as planned, tempfile.TemporaryDirectory() as sent:
        rows = plan(Path(planned), options.images, round(options.images * options.tagged))
        rows |= send(Path(sent), options.messages)
    print(
        "| Measure | Value |\n|---|---|", *(f"| {name} | {value} |" for name, value in rows.items()), sep="\n"
    )


if __name__ == "__main__":
    main()
