"""Whether a disturbed cluster gives the annotations of an undisturbed local run.

`hosts` runs three workers in network namespaces, and cuts one off for a minute. It needs Linux, root,
iproute2 and nftables, and changes nothing outside a namespace of its own. `random` injects seeded faults.

Usage: python -m benchmarks.chaos hosts [--photos 90] [--cut 60]
       python -m benchmarks.chaos random [--photos 90] [--runs 20] [--first-seed 0]
"""

import argparse
import contextlib
import json
import logging
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import psutil

from benchmarks.datasets import DATA
from benchmarks.rig import Cluster, Command, sample_photos, wait_for, whole_cluster
from regiontag import Collection
from regiontag_core.store.opening import open_store
from regiontag_core.store.packs import ORIGINAL, read_header
from regiontag_workers.broker import QUEUES

METHOD = "region-dependent"
#: An address kept for documentation; the bridge leads nowhere else.
NETWORK = "192.0.2"
#: Until the cut ends the links are slow, so that a small job outlasts it.
LINK_RATE = "400kbit"
FAULTS_A_RUN = 3


class Job:
    def __init__(self, cluster: Cluster, photos: Path) -> None:
        self._collection = Collection(cluster.new_collection(), broker=cluster.broker.url)
        self._id = annotate(self._collection, photos, detach=True).job

    def unfinished(self) -> bool:
        return self._collection.status(self._id).state in ("running", "waiting")

    def gives(self, expected: list[Any]) -> bool:
        while self.unfinished():
            time.sleep(0.5)
        found = self._collection.results(self._id)
        return found == expected and not found.failures


def annotate(collection: Collection, photos: Path, detach: bool = False) -> Any:
    return collection.annotate(photos, tags=photos / "tags.csv", method=METHOD, detach=detach)


def tasks_done(*workers: Command) -> int:
    return sum(worker.log.count('"state": "done"') for worker in workers)


def yes(true: bool) -> str:
    return "yes" if true else "NO"


def shell(*lines: str) -> None:
    for line in lines:
        subprocess.run(line.split(), check=True)


def start_host(cluster: Cluster, number: int, folder: Path) -> Command:
    """Empty file systems hide the photos, the servers' folders and the other hosts' caches from it."""
    host = f"host{number}"
    shell(
        f"ip netns add {host}",
        f"ip link add {host} type veth peer name eth0 netns {host}",
        f"ip link set {host} master bridge0 up",
        f"tc qdisc add dev {host} root tbf rate {LINK_RATE} burst 16kb latency 2s",
        f"ip -n {host} address add {NETWORK}.{10 + number}/24 dev eth0",
        f"ip -n {host} link set eth0 up",
    )
    hide = 'mount -t tmpfs none "$1" && mount -t tmpfs none "$2" && cd "$1" && shift 2 && exec "$@"'
    wrapper = ["ip", "netns", "exec", host, "sh", "-c", hide, "sh", str(folder), str(DATA)]
    cache = folder / "cache"
    return cluster.worker(
        wrapper=wrapper, REGIONTAG_CACHE=str(cache), NUMBA_CACHE_DIR=str(cache / "compiled")
    )


def cut_off_a_host(folder: Path, photos: Path, expected: list[Any], seconds: float) -> bool:
    Path("/run/netns").mkdir(exist_ok=True)
    shell(
        "mount -t tmpfs none /run/netns",
        "ip link set lo up",
        "ip link add bridge0 type bridge",
        f"ip address add {NETWORK}.1/24 dev bridge0",
        "ip link set bridge0 up",
    )
    with whole_cluster(folder / "cluster", f"{NETWORK}.1") as cluster:
        hosts = [start_host(cluster, number, folder) for number in range(3)]
        cluster.start("coordinator")
        cluster.wait_for_workers(3)
        job = Job(cluster, photos)
        wait_for(lambda: tasks_done(hosts[0]), "the first host to finish a task")
        nft = "ip netns exec host0 nft"
        shell(f"{nft} add table inet cut")
        for hook in ("input", "output"):  # Packets vanish, so no connection is told that it has ended.
            shell(f"{nft} add chain inet cut {hook} {{ type filter hook {hook} priority 0 ; policy drop ; }}")
        before = [tasks_done(host) for host in hosts]
        time.sleep(seconds)
        noticed, running = len(cluster.broker.workers()) == 2, job.unfinished()
        during = [tasks_done(host) for host in hosts]
        shell(f"{nft} delete table inet cut", *(f"tc qdisc delete dev host{n} root" for n in range(3)))
        same = job.gives(expected)
        after = [tasks_done(host) for host in hosts]
    print("| Host | Tasks before the cut | During it | After it |\n|---|---|---|---|")
    for number, counts in enumerate(zip(before, during, after, strict=True)):
        name = f"{number + 1}{', cut off' * (not number)}"
        print(f"| {name} | {counts[0]} | {counts[1] - counts[0]} | {counts[2] - counts[1]} |")
    print(f"\nThe loss was noticed: {yes(noticed)}. The job outlasted the cut: {yes(running)}.")
    print(f"Same annotations as the local run: {yes(same)}.")
    return same


class Saboteur:
    """Each public method is a fault, after which the cluster is whole again."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self.random = cluster, random.Random()
        self._workers = [cluster.worker() for _ in range(2)]
        self._coordinator = cluster.start("coordinator")

    def kill_a_child(self) -> None:
        for child in self.random.choice(self._workers).descendants():
            with contextlib.suppress(psutil.NoSuchProcess):
                if "spawn_main" in " ".join(child.cmdline()):
                    child.kill()

    def kill_a_worker(self) -> None:
        self._replace_worker(signal.SIGKILL)

    def dismiss_a_worker(self) -> None:
        self._replace_worker(signal.SIGTERM)

    def freeze_a_worker(self) -> None:
        """For long enough to be given up; then it goes on with a task that another has taken."""
        group = self.random.choice(self._workers).pid
        os.killpg(group, signal.SIGSTOP)
        time.sleep(12)
        os.killpg(group, signal.SIGCONT)

    def kill_the_coordinator(self) -> None:
        self._coordinator.kill()
        self._coordinator = self._cluster.start("coordinator")

    def empty_redis(self) -> None:
        self._restart(self._cluster.redis)

    def restart_minio(self) -> None:
        self._restart(self._cluster.minio)

    def repeat_the_queue(self) -> None:
        redis = self._cluster.broker.redis
        for message in map(json.loads, redis.lrange(QUEUES["batch"], 0, -1)):
            message["headers"]["id"] += "x"
            message["properties"]["delivery_tag"] += "x"
            redis.lpush(QUEUES["batch"], json.dumps(message))

    def truncate_a_pack(self) -> None:
        store = open_store(self._cluster.collection)[0]
        # A copy of a photo that is lost has to be uploaded again, which only a command can do.
        keys = [
            key
            for key in sorted(store.keys("packs"))
            if not any(each.kind == ORIGINAL for each in read_header(store, key)[0])
        ]
        key = self.random.choice(keys)
        store.put(key, store.get(key)[:-10])

    def _replace_worker(self, how: signal.Signals) -> None:
        self._workers.pop(self.random.randrange(2)).send_signal(how)
        self._workers.append(self._cluster.worker())

    def _restart(self, service: Any) -> None:
        service.kill()
        time.sleep(self.random.uniform(0, 4))
        service.start()


def inject_at_random(folder: Path, photos: Path, expected: list[Any], seeds: range) -> bool:
    faults, equal = [name for name in vars(Saboteur) if not name.startswith("_")], 0
    print("| Seed | Faults while the job ran | Same annotations |\n|---|---|---|")
    with whole_cluster(folder / "cluster") as cluster:
        saboteur = Saboteur(cluster)
        for seed in seeds:
            saboteur.random.seed(seed)
            job, injected = Job(cluster, photos), []
            for fault in saboteur.random.sample(faults, FAULTS_A_RUN):
                due = tasks_done(*cluster.commands) + saboteur.random.randint(1, 3)
                wait_for(
                    lambda due=due, job=job: tasks_done(*cluster.commands) >= due or not job.unfinished()
                )
                if job.unfinished():
                    getattr(saboteur, fault)()
                    injected.append(fault.replace("_", " "))
            same = job.gives(expected)
            equal += same
            print(f"| {seed} | {', '.join(injected)} | {yes(same)} |", flush=True)
    print(f"\n{equal} of {len(seeds)} runs equal the local one.")
    return equal == len(seeds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenario", choices=["hosts", "random"])
    parser.add_argument("--photos", type=int)
    parser.add_argument("--cut", type=float, default=60)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    hosts = options.scenario == "hosts"
    if hosts and not os.environ.get("REGIONTAG_CHAOS_UNSHARED"):
        os.environ["REGIONTAG_CHAOS_UNSHARED"] = "1"
        os.execvp("unshare", ["unshare", "--net", "--mount", *sys.orig_argv])
    logging.getLogger("regiontag").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        photos = sample_photos(folder / "photos", ["corel1k"], options.photos or 90)
        with Collection(folder / "local", broker="", processes=1) as local:
            expected = annotate(local, photos)
        if hosts:
            same = cut_off_a_host(folder, photos, expected, options.cut)
        else:
            seeds = range(options.first_seed, options.first_seed + options.runs)
            same = inject_at_random(folder, photos, expected, seeds)
    sys.exit(not same)


if __name__ == "__main__":
    main()
