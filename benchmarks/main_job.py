"""The main job on a cold collection, against the transformers script, both as whole processes on all cores.

python -m benchmarks.main_job --work FOLDER [--method fast] [caltech] [corel1k] [camera] [corel5k] [waits]
"""

import argparse
import csv
import functools
import shutil
import sys
import timeit
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.datasets import DATA, labelled
from benchmarks.embedded import captions
from benchmarks.whole_process import REGIONTAG, Run, peer_script, print_table, quickest, timed
from regiontag import Collection

Truth = dict[Path, list[str]]
_MEGAPIXELS = (2, 5, 8, 12)


def corel1k(folder: Path) -> tuple[Path, Truth]:
    """Every other photo is tagged."""
    photos = list(labelled("corel1k").items())
    return _lay_out(
        folder,
        dict(photos[::2]),
        dict(photos[1::2]),
        lambda source, target, _: shutil.copyfile(source, target),
    )


def camera(folder: Path) -> tuple[Path, Truth]:
    """buildings and covers at 2, 5, 8 and 12 MP in turn. Grain gives them a camera's bytes a pixel."""
    grain = np.random.default_rng(0).normal(0, 3, (4200, 4200, 1)).astype(np.int16)

    def enlarge(source: Path, target: Path, number: int) -> None:
        photo = cv2.imread(str(source))
        scale = (_MEGAPIXELS[number % len(_MEGAPIXELS)] * 1e6 / (photo.size / 3)) ** 0.5
        large = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)[:4200, :4200]
        noisy = (large + grain[: large.shape[0], : large.shape[1]]).clip(0, 255).astype(np.uint8)
        cv2.imwrite(str(target), noisy, [cv2.IMWRITE_JPEG_QUALITY, 93])

    tagged = labelled("buildings") | labelled("covers")
    return _lay_out(
        folder, tagged, labelled("buildings", "truth.csv") | labelled("covers", "truth.csv"), enlarge
    )


def _lay_out(folder: Path, tagged: Truth, untagged: Truth, write) -> tuple[Path, Truth]:
    placed: dict[str, Truth] = {"tagged": {}, "untagged": {}}
    for part, photos in (("tagged", tagged), ("untagged", untagged)):
        (folder / part).mkdir(parents=True, exist_ok=True)
        for number, (source, tags) in enumerate(photos.items()):
            if not (target := folder / part / f"{number}.jpg").exists():
                write(source, target, number)
            placed[part][target] = tags
    with (folder / "tags.csv").open("w", newline="") as table:
        csv.writer(table).writerows(
            [("path", "tags"), *((path, "; ".join(tags)) for path, tags in placed["tagged"].items())]
        )
    return folder, placed["untagged"]


def annotate(work: Path, name: str, folder: Path, method: str) -> Run:
    shutil.rmtree(collection := work / f"{name}-collection", ignore_errors=True)
    options = ("--method", method, "--top", 5, "--format", "jsonl", "--collection", collection)
    return timed(*REGIONTAG, "annotate", folder / "untagged", "--tags", folder / "tags.csv", *options)


def first_tag_right(run: Run, truth: Truth) -> str:
    first = {Path(each["path"]): [tag["tag"] for tag in each["tags"][:1]] for each in run.records}
    return f"{np.mean([any(tag in tags for tag in first[path]) for path, tags in truth.items()]):.1%}"


def compare(work: Path, names: list[str], method: str) -> Iterator[list[object]]:
    for name in names:
        if lay_out := {"corel1k": corel1k, "camera": camera}.get(name):
            folder, truth = lay_out(work / name)
        else:
            folder, truth = DATA / name, labelled(name, "truth.csv")
        ours = annotate(work, name, folder, method)
        peer = peer_script(method, folder / "tags.csv", folder / "untagged")
        files = list(folder.glob("*tagged/*"))
        size = f"{len(files):,} photos of {np.mean([file.stat().st_size for file in files]) / 1e3:,.0f} KB"
        times = (f"{run.seconds:.1f} s, {run.megabytes:.0f} MB" for run in (peer, ours))
        yield [
            name,
            size,
            *times,
            f"{peer.seconds / ours.seconds:.2f}x",
            first_tag_right(peer, truth),
        ]


def waits(work: Path) -> Iterator[list[object]]:
    """Needs corel1k's collection, by `auto`."""
    bare, help_text = quickest(9, sys.executable, "-c", "import typer"), quickest(9, *REGIONTAG, "--help")
    yield [
        "`--help`",
        f"{help_text:.3f} s",
        "Python and `import typer`",
        f"{bare:.3f} s",
        f"{help_text / bare:.2f}",
    ]
    (one := work / "one" / "untagged").mkdir(parents=True, exist_ok=True)
    (table := one.parent / "tags.csv").write_text("path,tags\nuntagged/0.jpg,photo\n")
    queries = sorted((DATA / "fullsize").iterdir())
    shutil.copyfile(queries[0], one / "0.jpg")
    script = min(peer_script("auto", table, one).seconds for _ in range(3))
    # Each query is new, so nothing about it is stored. The first also indexes the untagged photos.
    search = min(
        timed(*REGIONTAG, "search", each, "--collection", work / "corel1k-collection").seconds
        for each in queries[:4]
    )
    yield [
        "One-off `search` of a 5 MP photo in 1,000",
        f"{search:.2f} s",
        "The script on one photo",
        f"{script:.2f} s",
        f"{search / script:.2f}",
    ]
    with Collection(work / "corel1k-collection", broker="") as collection:

        def median(ask, asked: list) -> float:
            ask(asked[0])
            return float(
                np.median([timeit.timeit(functools.partial(ask, each), number=1) for each in asked[1:]])
            )

        photos = list(captions().items())[:41]
        by_photo = median(collection.search, [path for path, _ in photos])
        by_text = median(lambda text: collection.search(text=text), [own[0] for _, own in photos])
    yield [
        "Warm search by text",
        f"{by_text:.3f} s",
        "By a 320 px photo",
        f"{by_photo:.3f} s",
        f"{by_text / by_photo:.2f}",
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("parts", nargs="*", default=["caltech", "corel1k", "camera", "waits"])
    parser.add_argument("--method", choices=["auto", "fast"], default="auto")
    options = parser.parse_args()
    if sets := [part for part in options.parts if part != "waits"]:
        header = ("Set", "Size", "Script", "regiontag", "Speed", "Script's first tag right")
        print_table(header, compare(options.work.resolve(), sets, options.method))
    if "waits" in options.parts:
        print_table(("Wait", "Time", "Peer", "Time", "Ratio"), waits(options.work.resolve()))
