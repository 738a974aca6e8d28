"""Scratch collections that are driven through the command line, and that describe a tagged photo once."""

import csv
import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import regiontag_core
from benchmarks.tag_weights import fitted
from regiontag.tagfiles.cells import join_tags
from regiontag_core.learning.odds import WEIGHTS_FILE
from regiontag_core.store.folder import FolderStore
from regiontag_core.store.packs import PACKS, read_header

Labelled = dict[Path, list[str]]


def link_described(source: Path, target: Path) -> None:
    """Descriptors are named by the photos' content, so any collection can use another's packs of them."""
    store = FolderStore(str(source))
    (target / PACKS).mkdir(exist_ok=True)
    for key in store.keys(PACKS):
        if not (target / key).exists() and any(
            each.kind.startswith("descriptor/") for each in read_header(store, key)[0]
        ):
            os.link(source / key, target / key)


class Workbench:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.shared = self.folder / "shared"
        for part in (self.shared, self.folder / "tables", self.folder / "empty"):
            part.mkdir(parents=True, exist_ok=True)
        self._weights, self._environment = "", dict(os.environ)

    def leave_out(self, name: str, *, trusting: bool = True) -> None:
        """Later commands run a copy of the code whose built-in weights were fitted without that set.

        Unless it is `trusting`, no name of a tag with examples counts.
        """
        self._weights = f"without-{name[:5]}" + "-or-names" * (not trusting)
        if not (copy := self.folder / "code" / self._weights).exists():
            weights = fitted(name)
            if not trusting:
                weights["embedding"]["trust"]["constant"] = -1000
            shutil.copytree(Path(regiontag_core.__file__).parent, copy / "regiontag_core")
            (copy / "regiontag_core" / "learning" / WEIGHTS_FILE.name).write_text(json.dumps(weights))
        self._environment["PYTHONPATH"] = str(copy)

    def table(self, photos: Labelled) -> Path:
        rows = [(str(path), join_tags(tags)) for path, tags in photos.items()]
        path = self.folder / "tables" / f"{hashlib.sha256(repr(rows).encode()).hexdigest()[:12]}.csv"
        with path.open("w", newline="", encoding="utf-8") as table:
            csv.writer(table).writerows([("path", "tags"), *rows])
        return path

    def collection(self, photos: Labelled, method: str = "auto") -> Path:
        """One that holds just these photos and tags. It is named after them, so a later run finds it."""
        table = self.table(photos)
        collection, nothing = (
            self.folder / "collections" / f"{table.stem}{self._weights}",
            self.folder / "empty",
        )
        if not collection.exists():
            self.run(collection, "add", nothing, "--method", method)
        link_described(self.shared, collection)
        self.run(collection, "add", nothing, "--tags", table, "--method", method)
        link_described(collection, self.shared)
        return collection

    def run(self, collection: Path, *arguments: object) -> list[Any]:
        """The command's JSON Lines. Its progress goes to standard error."""
        command = [sys.executable, "-m", "regiontag", *map(str, arguments), "--strict", "--format", "jsonl"]
        done = subprocess.run(
            [*command, "--collection", collection], stdout=subprocess.PIPE, env=self._environment, check=True
        )
        return [json.loads(line) for line in done.stdout.splitlines()]

    def evaluate(self, collection: Path, task: str, method: str, *options: object) -> dict[str, Any]:
        (scores,) = self.run(collection, "evaluate", "--task", task, "--method", method, *options)
        return scores[task]

    def tagging(self, tagged: Labelled, truth: Labelled, method: str = "auto") -> dict[str, Any]:
        return self.evaluate(
            self.collection(tagged, method), "annotate", method, "--truth", self.table(truth)
        )
