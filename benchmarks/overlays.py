"""Tags and search with a signature, logo, watermark, frame or camera strip on the photos, and without.

The settings were chosen on `--design 1`, on flickr's photos and on covers 1 to 25, which are left out here.
The buildings without an overlay were seen too.
"""

import argparse
import random
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from PIL import Image

from benchmarks.accuracy import by_class, of_each_class, show, without
from benchmarks.datasets import labelled
from benchmarks.overlay_art import KINDS, stamp
from benchmarks.workbench import Labelled, Workbench
from regiontag import Collection

UNTAGGED_CLASSES = ("africa", "food")
LONG_SIDES = (640, 800, 1024, 1200)


class Overlays:
    def __init__(self, options: argparse.Namespace) -> None:
        self._bench, self._design = Workbench(options.work), options.design
        self._kinds = ["none", *(options.kinds or KINDS)]

    def scenes(self) -> None:
        self._bench.leave_out("corel1k")
        photos = of_each_class(labelled("corel1k"), 6)
        tagged = of_each_class(photos, 3)
        tagged = {path: tags for path, tags in tagged.items() if tags[0] not in UNTAGGED_CLASSES}

        def rows() -> Iterator[list[object]]:
            for kind in self._kinds:
                cells: list[object] = [kind]
                for step in (1, 3):
                    files = self._stamped(photos, kind, step, resized=True)
                    cells += self._measure(files, tagged, without(photos, tagged))
                yield cells

        header = ["Overlay", "Right", "Wrong", "mAP", "On a third: right", "Wrong", "mAP"]
        show("corel1k: 24 tagged photos and 36 others, 12 of them of untagged classes", header, rows())

    def objects(self) -> None:
        self._bench.leave_out("covers")

        def is_reported(tags: list[str]) -> bool:
            return int(tags[0].split()[1]) > 25

        tagged = {path: tags for path, tags in labelled("covers").items() if is_reported(tags)}
        shots = {path: tags for path, tags in labelled("covers", "truth.csv").items() if is_reported(tags)}
        tagged |= of_each_class(labelled("buildings"), 1)
        truth = of_each_class(shots, 1) | labelled("buildings", "truth.csv")
        rows = (
            [kind, *self._measure(self._stamped(tagged | truth, kind, 1, resized=False), tagged, truth)]
            for kind in self._kinds
        )
        show("25 covers and 25 buildings, one example each", ["Overlay", "Right", "Wrong", "mAP"], rows)

    def strangers(self) -> None:
        """Not for the covers, whose shots often show a part of the next cover in the pile."""
        groups, truth = list(by_class(labelled("buildings")).values()), labelled("buildings", "truth.csv")
        cues: Counter[str] = Counter()
        for fold in range(3):
            left_out = {path: tags for each in groups[fold::3] for path, tags in each.items()}
            asked = [path for path, tags in truth.items() if tags in left_out.values()]
            collection = self._bench.collection(without(labelled("buildings"), left_out))
            records = self._bench.run(collection, "annotate", *asked)
            cues.update(tag["cue"] for each in records for tag in each["tags"])
        header = ["Queries", "Tags from a match", "From the embedding"]
        row = [len(truth), cues["geometry"], cues["embedding"] + cues["name"]]
        show("Buildings whose own examples are left out", header, [row])

    def _stamped(self, photos: Labelled, kind: str, step: int, *, resized: bool) -> dict[Path, Path]:
        """Each photo's stand-in, of which every `step`th has the overlay."""
        files = {}
        for number, path in enumerate(photos):
            drawn = kind if number % step == 0 else "none"
            file = self._bench.folder / f"{drawn}-{self._design}" / path.parents[1].name / path.name
            if not file.exists():
                photo = Image.open(path).convert("RGB")
                if resized:
                    scale = random.Random(number).choice(LONG_SIDES) / max(photo.size)
                    photo = photo.resize((round(scale * photo.width), round(scale * photo.height)))
                file.parent.mkdir(parents=True, exist_ok=True)
                (photo if drawn == "none" else stamp(photo, drawn, self._design, number)).save(
                    file, quality=90
                )
            files[path] = file
        return files

    def _measure(self, files: dict[Path, Path], tagged: Labelled, truth: Labelled) -> list[object]:
        """The right and wrong tags proposed by default, and the mAP of searching the tagged photos."""
        examples, asked = ({files[path]: tags for path, tags in each.items()} for each in (tagged, truth))
        known = [path for path, tags in asked.items() if tags in examples.values()]
        with Collection(self._bench.collection(examples)) as collection:
            found = collection.search(known, within=list(examples), top=len(examples))
            proposed = collection.annotate(list(asked))
        right = [tag.tag in asked[Path(each.path)] for each in proposed for tag in each.tags]
        precisions = []
        for each in found:
            wanted = asked[Path(each.query)]
            ranks = [at for at, hit in enumerate(each.results, 1) if examples[Path(hit.path)] == wanted]
            precisions.append(fmean(count / rank for count, rank in enumerate(ranks, 1)))
        return [sum(right), right.count(False), fmean(precisions)]


def main() -> None:
    sections = ("scenes", "objects", "strangers")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, required=True, help="keeps the stamped photos and their results")
    parser.add_argument("--design", type=int, default=2, help="the seed of the overlays' look")
    parser.add_argument("--kinds", nargs="+", choices=KINDS)
    parser.add_argument("--sections", nargs="+", choices=sections, default=sections)
    options = parser.parse_args()
    overlays = Overlays(options)
    for section in options.sections:
        getattr(overlays, section)()


if __name__ == "__main__":
    main()
