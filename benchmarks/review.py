"""Five rounds of simulated review through the Python API, of the photos that it offers and of random ones.

The simulated reviewer gives each photo its true tags, and rejects the wrong ones among its proposals.
Accuracy is the first paper's precision: the share of true tags among as many of the best proposals. It is
measured on held-out photos, which are never in the collection and are the same for both ways of choosing.
"""

import argparse
import csv
import random
import statistics
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.datasets import labelled
from benchmarks.workbench import link_described
from regiontag import Collection, Decision, ProposedTag
from regiontag.actions.evaluate.trials import ask_blind
from regiontag.actions.queries import Queries
from regiontag.catalogue.scanning.inspecting import read_queries
from regiontag_orchestrator.manifest import Request

ROUNDS = 5
#: Proposals below this are not worth a reviewer's click.
SHOWN_FROM = 0.5
Truth = dict[str, list[str]]


@dataclass(frozen=True)
class Split:
    tagged: Truth
    pool: Truth
    held_out: Truth


def _shuffled(name: str, table: str, seed: int) -> list[tuple[str, list[str]]]:
    photos = [(str(path), tags) for path, tags in labelled(name, table).items() if tags]
    return random.Random(seed).sample(photos, len(photos))


def corel1k(seed: int, scale: float) -> Split:
    photos = _shuffled("corel1k", "tags.csv", seed)
    tagged = dict({tags[0]: (path, tags) for path, tags in photos}.values())
    rest, half = [each for each in photos if each[0] not in tagged], round(495 * scale)
    return Split(tagged, dict(rest[:half]), dict(rest[-half:]))


def corel5k(seed: int, scale: float) -> Split:
    """Every other photo is held out: the test set's 499 alone cannot tell differences of a point apart."""
    photos, test = _shuffled("corel5k", "tags.csv", seed), _shuffled("corel5k", "truth.csv", seed)
    tagged, pool, rest = photos[:500], photos[-2000:], test + photos[500:-2000]
    return Split(*(dict(part[: round(len(part) * scale)]) for part in (tagged, pool, rest)))


def accuracy(collection: Collection, held_out: Truth) -> float:
    files, _ = read_queries(list(held_out))
    most = max(map(len, held_out.values()))
    with Queries(dispatcher := collection.dispatcher()) as held:
        answers = ask_blind(dispatcher, held, Request("annotate", "auto", top=most, blind=True), files)
    ranked = {answer.id: [each.tag for each in answer.tags] for answer in answers}
    right = sum(
        len(set(ranked[file.item][: len(held_out[file.path])]) & set(held_out[file.path])) for file in files
    )
    return 100 * right / sum(map(len, held_out.values()))


def offered_rounds(collection: Collection, split: Split, batch: int) -> Iterator[list[Decision]]:
    review = collection.review()
    for _ in range(ROUNDS):
        collection.rescore()
        yield [
            decision
            for each in review.offered(batch)
            for decision in _answers(each.id, each.proposals, split.pool[each.path])
        ]


def random_rounds(collection: Collection, split: Split, batch: int) -> Iterator[list[Decision]]:
    """The pool is in random order already."""
    for first in range(0, ROUNDS * batch, batch):
        yield [
            decision
            for each in collection.annotate(list(split.pool)[first : first + batch])
            for decision in _answers(each.id, each.tags, split.pool[each.path])
        ]


def _answers(id: str, proposals: list[ProposedTag], truth: list[str]) -> list[Decision]:
    shown = [each.tag for each in proposals if each.score >= SHOWN_FROM]
    return [Decision(id, tag, tag in truth) for tag in dict.fromkeys([*truth, *shown])]


def simulate(folder: Path, split: Split, batch: int, described: Path | None) -> list[float]:
    """Accuracy at the start, after random photos, and after offered ones."""
    with Collection(folder / "collection", broker="") as collection:
        collection.open(create=True)
        if described:
            link_described(described, folder / "collection")
        with (folder / "tags.csv").open("w", newline="", encoding="utf-8") as table:
            rows = [(path, "; ".join(tags)) for path, tags in split.tagged.items()]
            csv.writer(table).writerows([("path", "tags"), *rows])
        collection.add(list(split.pool), tags=folder / "tags.csv")
        figures = [accuracy(collection, split.held_out)]
        for rounds in (random_rounds, offered_rounds):
            undo = [each for made in rounds(collection, split, batch) for each in collection.decide(made)]
            figures.append(accuracy(collection, split.held_out))
            collection.decide(reversed(undo))
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--described", type=Path, help="a collection whose descriptors and previews to link")
    parser.add_argument("--seeds", type=int, nargs=2, default=(3, 3), metavar=("COREL1K", "COREL5K"))
    parser.add_argument("--scale", type=float, default=1.0, help="of the numbers of photos")
    options = parser.parse_args()
    starts: list[tuple[str, Callable[[int, float], Split], int]] = [
        ("corel1k, one a class", corel1k, 10),
        ("corel5k, 500", corel5k, 50),
    ]
    print("| Start | Photos a round | Seeds | Before, % | Random, % | Offered, % | Gain over random |")
    print("|---|---:|---:|---:|---:|---:|---|")
    # Hard links need the same file system.
    with tempfile.TemporaryDirectory(dir=options.described and options.described.resolve().parent) as scratch:
        described = options.described
        for (name, splitter, photos), seeds in zip(starts, options.seeds, strict=True):
            batch, runs = max(1, round(photos * options.scale)), []
            for seed in range(seeds):
                folder = Path(scratch, f"{splitter.__name__}-{seed}")
                runs.append(simulate(folder, splitter(seed, options.scale), batch, described))
                described = folder / "collection"
            if runs:
                means = " | ".join(f"{statistics.mean(column):.1f}" for column in zip(*runs, strict=True))
                gains = ", ".join(f"{offered - chance:+.1f}" for _, chance, offered in runs)
                print(f"| {name} | {batch} | {seeds} | {means} | {gains} |", flush=True)


if __name__ == "__main__":
    main()
