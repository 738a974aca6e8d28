"""Copies found, and different pictures grouped, in a made-up library.

    python -m benchmarks.duplicates FOLDER [--tuning]

The library is kept in FOLDER for the next run. The settings were chosen on `--tuning`, which has other
photos and other pages.
"""

import argparse
import os
import random
import tempfile
from collections import Counter
from itertools import combinations
from pathlib import Path

from benchmarks.datasets import DATA
from benchmarks.lookalikes import make_library
from regiontag import Collection


def photos(tuning: bool) -> list[Path]:
    sets = ("buildings/tagged", "corel1k/tagged") if tuning else ("covers/untagged", "flickr/untagged")
    chance = random.Random(0)
    return [path for name in sets for path in chance.sample(sorted((DATA / name).rglob("*.jpg")), 25)]


def picture(path: str | Path) -> str:
    return Path(path).name.partition("~")[0]


def kind(path: str | Path) -> str:
    return Path(path).name.rpartition("~")[0].rpartition("-")[0]


def edit(path: str | Path) -> str:
    return Path(path).stem.partition("~")[2]


def report(files: list[Path], groups: list[list[str]]) -> None:
    """A copy is found if it shares a group with its original. A group is false if it holds two pictures."""
    found = {
        Path(path).name
        for group in groups
        for path in group
        if any(picture(other) == picture(path) and edit(other) == "original" for other in group)
    }
    copies = [path for path in files if edit(path) != "original"]
    false = [group for group in groups if len(set(map(picture, group))) > 1]
    for name, label in (("Kind", kind), ("Edit", edit)):
        print(f"\n| {name} | Copies found | Of |\n|---|---|---|")
        hits = Counter(label(path) for path in copies if path.name in found)
        for each, count in sorted(Counter(map(label, copies)).items()):
            print(f"| {each} | {hits[each]} | {count} |")
    pairs = sum(picture(one) != picture(other) for group in false for one, other in combinations(group, 2))
    print(f"\n{len(files)} files; {sum(path.name in found for path in copies)} of {len(copies)} copies found")
    print(f"{len(false)} of {len(groups)} groups are false, with {pairs} pairs of different pictures")
    for group in false:
        print("  ", ", ".join(Path(path).name for path in group))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tuning", action="store_true")
    arguments = parser.parse_args()
    library = arguments.folder / ("tuning" if arguments.tuning else "held-out")
    if not library.exists():
        make_library(library, photos(arguments.tuning), 1 if arguments.tuning else 100)
    with tempfile.TemporaryDirectory() as location:
        with Collection(location, processes=1) as collection:
            collection.add(library)
        before = sum(os.times()[:4])
        with Collection(location, processes=1) as collection:
            groups = [[hit.path for hit in group] for group in collection.duplicates()]
        seconds = sum(os.times()[:4]) - before
    report(sorted(library.iterdir()), groups)
    print(f"{seconds:.0f} s of processor time")


if __name__ == "__main__":
    main()
