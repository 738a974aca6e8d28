"""Times a command as the user waits for it: a whole process, from start to exit."""

import json
import os
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

REGIONTAG = (sys.executable, "-m", "regiontag")
PEERS = Path(__file__).parent / "peers"
# A small process of its own, since a child's peak memory starts at its parent's.
_STOPWATCH = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.spawnvp(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print("", time.perf_counter() - started, usage.ru_maxrss, file=sys.stderr)
sys.exit(bool(status))
"""


class Run(NamedTuple):
    seconds: float
    #: Of its largest process.
    megabytes: float
    output: str

    @property
    def records(self) -> list[Any]:
        return [json.loads(line) for line in self.output.splitlines()]


def timed(*arguments: object, settings: Mapping[str, str] | None = None, cwd: Path | None = None) -> Run:
    environment = {**os.environ, "REGIONTAG_BROKER": "", **(settings or {})}
    command = [sys.executable, "-S", "-c", _STOPWATCH, *map(str, arguments)]
    done = subprocess.run(command, env=environment, cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{arguments} failed:\n{done.stderr[-3000:]}")
    seconds, kilobytes = map(float, done.stderr.split()[-2:])
    return Run(seconds, kilobytes / 1024, done.stdout)


def quickest(runs: int, *arguments: object) -> float:
    return min(timed(*arguments).seconds for _ in range(runs))


def peer_script(method: str, table: Path, folder: Path) -> Run:
    """With the method's model. REGIONTAG_PEER_PYTHON has torch, transformers and Pillow."""
    script = {"auto": "siglip_script.py", "fast": "dinov2_script.py"}[method]
    return timed(os.environ["REGIONTAG_PEER_PYTHON"], PEERS / script, table, folder)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()
