"""What words earn, through the commands. Each set is tagged with built-in weights fitted without it.

python -m benchmarks.words --work FOLDER [tagging] [captions] [starter] [previews]

`captions` needs REGIONTAG_PEER_PYTHON.
"""

import argparse
import csv
import json
import os
import shutil
import subprocess
from pathlib import Path
from statistics import fmean

import numpy as np
import pyarrow.parquet

from benchmarks.accuracy import show
from benchmarks.datasets import DATA, labelled
from benchmarks.embedded import captions
from benchmarks.tag_weights import nonsense
from benchmarks.whole_process import PEERS, REGIONTAG
from benchmarks.workbench import Labelled, Workbench
from regiontag_core.vision.embedding_vectors import to_unit

#: Model-labelled: which of the starter tags that were proposed for 200 of flickr's photos are right.
STARTER_VERDICTS = Path(__file__).with_name("starter_verdicts.csv")


def first_right(records: list[dict], truth: Labelled, known: set[str]) -> float:
    """Among the photos that have a tag which can be proposed."""
    first = {Path(each["path"]): [tag["tag"] for tag in each["tags"][:1]] for each in records}
    return fmean(any(tag in tags for tag in first[path]) for path, tags in truth.items() if known & set(tags))


def renamed(photos: Labelled, names: dict[str, str]) -> Labelled:
    return {path: [names.get(tag, tag) for tag in tags] for path, tags in photos.items()}


def tagging(bench: Workbench) -> None:
    def row(name: str) -> list[object]:
        tagged, truth = labelled(name), labelled(name, "truth.csv")
        tags = sorted({tag for own in tagged.values() for tag in own})

        def right(examples: Labelled, names: dict[str, str], *options: object, method: str = "auto") -> float:
            collection = bench.collection(renamed(examples, names) | {path: [] for path in truth}, method)
            records = bench.run(collection, "annotate", "--top", 1, "--method", method, *options)
            return first_right(records, renamed(truth, names), {names.get(tag, tag) for tag in tags})

        bench.leave_out(name)
        (vocabulary := bench.folder / "vocabulary.txt").write_text("\n".join(tags))
        figures = [right(tagged, {}), right({}, {}, "--vocabulary", vocabulary)]
        figures += [
            right(tagged, dict(zip(tags, nonsense(len(tags), 1), strict=True))),
            right(tagged, {}, method="fast"),
        ]
        bench.leave_out(name, trusting=False)
        return [name, *figures[:3], right(tagged, {}), figures[3]]

    header = ["Set", "Names and examples", "Names alone", "Nonsense names", "Examples alone", "`fast`"]
    show("First tag right, %", header, map(row, ("flickr", "caltech", "grocery")))


def embeddings(collection: Path, out: Path) -> dict[Path, np.ndarray]:
    options = ("--format", "embeddings", "--method", "auto", "-o", out, "--collection", collection)
    subprocess.run([*REGIONTAG, "export", *options], check=True)
    return {Path(each["path"]): each["vector"] for each in pyarrow.parquet.read_table(out).to_pylist()}


def caption_search(bench: Workbench) -> None:
    photos = captions()
    asked = [(" ".join(text.split()), path) for path, own in photos.items() for text in own]
    collection = bench.collection({path: [] for path in photos})
    records = bench.run(collection, "search", "--top", 1, *(f"--text={text}" for text, _ in asked))
    found = {each["query"]: each for each in records}
    if not (result := bench.folder / "float32.npz").exists():
        (question := bench.folder / "asked.json").write_text(
            json.dumps({"paths": list(map(str, photos)), "texts": [text for text, _ in asked]})
        )
        peer = (os.environ["REGIONTAG_PEER_PYTHON"], PEERS / "siglip_float32.py")
        subprocess.run([*peer, question, result], check=True)
    published, paths = np.load(result), list(photos)
    theirs = (to_unit(published["texts"]) @ to_unit(published["pictures"]).T).argmax(axis=1)
    ours = embeddings(collection, bench.folder / "embeddings.parquet")
    agreement = ([ours[path] for path in paths] * to_unit(published["pictures"])).sum(axis=1)
    row = [
        fmean(Path(found[text]["results"][0]["path"]) == path for text, path in asked),
        fmean(paths[place] == path for place, (_, path) in zip(theirs, asked, strict=True)),
        fmean(each["fits"] for each in records),
        f"{agreement.mean():.3f}",
    ]
    show(
        "A caption's photo comes first, %",
        ["`search --text`", "float32", "Said to fit", "Pictures' cosine"],
        [row],
    )


def starter(bench: Workbench) -> None:
    bench.leave_out("flickr")
    photos = {path: [] for path in sorted((DATA / "flickr").glob("*tagged/*"))}
    records = bench.run(bench.collection(photos), "annotate", "--starter")
    proposed = {Path(each["path"]).name: [tag["tag"] for tag in each["tags"]] for each in records}
    with STARTER_VERDICTS.open(newline="", encoding="utf-8") as table:
        verdicts = [
            (tag in row["right"].split("; "), tag in row["wrong"].split("; "))
            for row in csv.DictReader(table)
            for tag in proposed[row["photo"]]
        ]
    right, wrong = map(sum, zip(*verdicts, strict=True))
    row = [
        fmean(map(bool, proposed.values())),
        len(verdicts),
        right / len(verdicts),
        len(verdicts) - right - wrong,
    ]
    show("Starter tags on flickr, %", ["Photos with one", "Tags of 200 photos", "Right", "Not judged"], [row])


def previews(bench: Workbench) -> None:
    def right(name: str, first_method: str) -> float:
        shutil.rmtree(scratch := bench.folder / "previews", ignore_errors=True)
        photos = shutil.copytree(DATA / name, scratch / "photos")
        bench.run(scratch / "collection", "add", photos, "--method", first_method)
        shutil.rmtree(photos)
        vectors = embeddings(scratch / "collection", scratch / "embeddings.parquet")
        tagged, truth = labelled(name), labelled(name, "truth.csv")
        known, asked = (
            np.array([vectors[photos / path.relative_to(DATA / name)] for path in each])
            for each in (tagged, truth)
        )
        tags, nearest = list(tagged.values()), (asked @ known.T).argmax(axis=1)
        return fmean(
            tags[place] == own for place, own in zip(nearest, truth.values(), strict=True) if own in tags
        )

    rows = ([name, right(name, "auto"), right(name, "fast")] for name in ("covers", "buildings", "grocery"))
    show("The nearest embedding has the right tag, %", ["Set", "From originals", "From previews"], rows)


if __name__ == "__main__":
    sections = {"tagging": tagging, "captions": caption_search, "starter": starter, "previews": previews}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("sections", nargs="*", default=list(sections))
    options = parser.parse_args()
    for section in options.sections:
        sections[section](Workbench(options.work))
