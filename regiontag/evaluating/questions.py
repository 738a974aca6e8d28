"""Chooses the photos that an evaluation asks about, and keeps their true tags."""

from collections.abc import Iterable
from pathlib import Path

from regiontag.evaluating.records import Shown
from regiontag.library.files import File
from regiontag.library.inspecting import read_queries
from regiontag.library.library import Library
from regiontag.records import Failure
from regiontag.tagfiles.names import tag_key
from regiontag.tagfiles.tables import read_tag_table
from regiontag_core import sources
from regiontag_core.errors import RegiontagError
from regiontag_core.store.inputs import item_of


class Questions:
    """The collection's tagged photos or, with `truth`, the photos in that table. Nothing is written."""

    def __init__(self, library: Library, truth: str | None) -> None:
        self._library = library
        self.failures: list[Failure] = []
        self.notes: list[str] = []
        #: The pictures that a report will show.
        self.pictured: set[str] = set()
        labels, media = library.tags.labels, library.files.media
        self._spellings = {tag_key(tag): tag for tags, _ in labels.values() for tag in tags}
        paths = {item: library.path(item) for item, (tags, _) in labels.items() if tags}
        tagged = {item: path for item, path in paths.items() if path and media[path].kind != "video"}
        #: The true tags of each photo that has any.
        self.tags = {item: labels[item][0] for item in tagged}
        self._files = self._read_truth(truth) if truth else {i: (p, media[p]) for i, p in tagged.items()}
        #: Ids are hashes, so the first ones are a random sample, and the same one on every machine.
        self.asked = sorted(self._files)
        #: Only a photo whose tags are known can be judged as a hit.
        self.searched = sorted(self.tags.keys() & library.files.paths_of.keys())

    def files(self, items: Iterable[str]) -> dict[str, File]:
        return dict(self._files[item] for item in items)

    def shown(self, subject: str, picture: str) -> Shown:
        self.pictured.add(picture)
        path = self._files[subject][0] if subject in self._files else self._library.path(item_of(subject))
        return Shown(path or "", picture, self.tags.get(subject) or self._library.tags.voting(subject))

    def _read_truth(self, truth: str) -> dict[str, tuple[str, File]]:
        files: dict[str, tuple[str, File]] = {}
        stated: dict[str, list[str]] = {}
        passed_over = 0
        for row in read_tag_table(Path(truth)):
            spelt = (self._spellings.setdefault(tag_key(tag), tag) for tag in row.tags)
            tags = [tag for tag in spelt if not self._library.tags.is_ignored(tag)]
            found = self._find(row.path)
            if found is None:
                self.failures.append(Failure(row.path, f"line {row.line} of {truth} names no readable photo"))
            elif found[1].kind == "video" or not tags:
                passed_over += 1
            else:
                files.setdefault(found[1].item, found)
                stated.setdefault(found[1].item, []).extend(tags)
        if not files:
            raise RegiontagError(f"{truth} names no readable photo with a tag; paths are relative to it")
        if passed_over:
            self.notes.append(f"Rows of the truth table that are videos or have no tag: {passed_over:,}.")
        self.tags |= {item: list(dict.fromkeys(tags)) for item, tags in stated.items()}
        return files

    def _find(self, path: str) -> tuple[str, File] | None:
        """The collection's own record where it has one, so that a missing original is no obstacle."""
        files = self._library.files
        path = files.companions.get(path, path)
        status, known = sources.file_status(path), files.media.get(path)
        if known and known.item and status in (None, (known.size, known.modified)):
            return path, known
        return next(iter(read_queries([path])[0].items()), None) if status else None
