"""Scratch collections that are driven through the command line, and that describe a tagged photo once."""

import csv
import hashlib
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from regiontag.tagfiles.cells import join_tags

Labelled = dict[Path, list[str]]

#: Their objects are named by the photos' content, so all collections can share them.
_SHARED = ("descriptors", "previews", "pairs")


class Workbench:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.shared = self.folder / "shared"
        for part in (
            *(self.shared / name for name in _SHARED),
            self.folder / "tables",
            self.folder / "empty",
        ):
            part.mkdir(parents=True, exist_ok=True)

    def table(self, photos: Labelled) -> Path:
        rows = [(str(path), join_tags(tags)) for path, tags in photos.items()]
        path = self.folder / "tables" / f"{hashlib.sha256(repr(rows).encode()).hexdigest()[:12]}.csv"
        with path.open("w", newline="", encoding="utf-8") as table:
            csv.writer(table).writerows([("path", "tags"), *rows])
        return path

    def collection(self, photos: Labelled, method: str = "auto") -> Path:
        """One that holds just these photos and tags. It is named after them, so a later run finds it."""
        table = self.table(photos)
        collection, nothing = self.folder / "collections" / table.stem, self.folder / "empty"
        if not collection.exists():
            self.run(collection, "add", nothing, "--method", method)
        for name in _SHARED:
            if not (collection / name).exists():
                (collection / name).symlink_to(self.shared / name, target_is_directory=True)
        self.run(collection, "add", nothing, "--tags", table, "--method", method)
        return collection

    def run(self, collection: Path, *arguments: object) -> list[Any]:
        """The command's JSON Lines. Its progress goes to standard error."""
        command = [sys.executable, "-m", "regiontag", *map(str, arguments), "--strict", "--format", "jsonl"]
        done = subprocess.run([*command, "--collection", collection], stdout=subprocess.PIPE, check=True)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def evaluate(self, collection: Path, task: str, method: str, *options: object) -> dict[str, Any]:
        (scores,) = self.run(collection, "evaluate", "--task", task, "--method", method, *options)
        return scores[task]

    def tagging(self, tagged: Labelled, truth: Labelled, method: str = "auto") -> dict[str, Any]:
        return self.evaluate(
            self.collection(tagged, method), "annotate", method, "--truth", self.table(truth)
        )
