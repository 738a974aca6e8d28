"""Verified keypoint matches alone: first hits on covers and buildings among all the other photos."""

import argparse
import timeit
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from benchmarks.datasets import labelled
from regiontag_core import arrays
from regiontag_core.arrays import Arrays
from regiontag_core.cues.geometry import GEOMETRY
from regiontag_core.vision.picture import Picture

SETS = ("covers", "buildings")
SHARD = 2048


def describe(path: Path) -> Arrays:
    return GEOMETRY.describe(Picture(np.asarray(Image.open(path).convert("RGB"))))


def first_hit(query: Arrays, references: list[Arrays], rows: np.ndarray) -> tuple[int | None, float]:
    """The strongest verified reference among `rows`, if any, and its strength."""
    strengths = [GEOMETRY.compare(query, references[row])[0, 0] for row in rows]
    return (rows[np.argmax(strengths)], max(strengths)) if any(strengths) else (None, 0.0)


def report_accuracy(tagged: dict[Path, list[str]], references: list[Arrays], learnt: Arrays) -> None:
    shard, tags = GEOMETRY.index(references, learnt), list(tagged.values())
    print(f"{len(references):,} references. The exhaustive run compares all those of the query's own set.\n")
    print("| Queries | First hit right | Sure (strength ≥ 0.5) | Wrong | Exhaustive hits kept | Shortlist |")
    print("|---|---|---|---|---|---|")
    for name in SETS:
        own_set, truth = labelled(name), labelled(name, "truth.csv")
        own_rows = np.flatnonzero([path in own_set for path in tagged])
        totals = np.zeros(6, int)
        for path, expected in truth.items():
            query = describe(path)
            scanned = GEOMETRY.scan([GEOMETRY.probe(query, learnt)], shard, learnt)[0]
            rows = arrays.best(scanned, GEOMETRY.depth)
            rows = rows[: GEOMETRY.shortlist(scanned[rows], len(scanned))]
            hit, strength = first_hit(query, references, rows)
            best, _ = first_hit(query, references, own_rows)
            right = hit is not None and tags[hit] == expected
            found, kept = best is not None, best is not None and best in rows
            totals += right, right and strength >= 0.5, hit is not None and not right, kept, found, len(rows)
        cells = "{} | {} | {} | {} of {}".format(*totals[:5])
        print(f"| {len(truth)} {name} | {cells} | {totals[5] / len(truth):.1f} |", flush=True)


def report_scale() -> None:
    """100,000 camera photos, synthesised by shuffling the buildings' descriptors and adding noise."""
    photos = [describe(path) for path in labelled("buildings")]
    pool, random = np.concatenate([each["descriptors"] for each in photos]), np.random.default_rng(0)
    shape = (len(pool) // len(photos), pool.shape[1])
    made = [
        photos[0]
        | {"descriptors": random.choice(pool, shape[0]) ^ (random.integers(0, 256, shape, np.uint8) & 0x33)}
        for _ in range(SHARD)
    ]
    learning = timeit.default_timer()
    learnt = GEOMETRY.learn(made[:1024], 100_000)
    learning = timeit.default_timer() - learning
    shard, probe = GEOMETRY.index(made, learnt), GEOMETRY.probe(photos[0], learnt)
    shards = [{name: array.copy() for name, array in shard.items()} for _ in range(100_000 // SHARD + 1)]
    runs = timeit.repeat(lambda: [GEOMETRY.scan([probe], each, learnt) for each in shards], number=1)
    size = sum(array.nbytes for each in shards for array in each.values())
    print("\n| Synthesised photos | Words | Learning, s | Index, MB | One query's scan, ms |")
    print("|---|---|---|---|---|")
    cells = f"{len(learnt['idf']):,} | {learning:.1f} | {size / 1e6:.0f} | {min(runs) * 1000:.0f}"
    print(f"| {len(shards) * SHARD:,} | {cells} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--distractors", type=int, help="use only this many Corel photos")
    count = parser.parse_args().distractors
    cv2.setNumThreads(1)
    corel = labelled("corel1k") | labelled("corel5k") | labelled("corel5k", "truth.csv")
    tagged = labelled("covers") | labelled("buildings") | dict(list(corel.items())[:count])
    references = [describe(path) for path in tagged]
    sample = np.random.default_rng(0).permutation(len(references))[:1024]
    report_accuracy(tagged, references, GEOMETRY.learn([references[i] for i in sample], len(references)))
    report_scale()


if __name__ == "__main__":
    main()
