"""Chooses the photos that an evaluation asks about, and keeps their true tags."""

from collections.abc import Iterable
from pathlib import Path

from regiontag.actions.evaluate.scores import Shown
from regiontag.catalogue.catalogue import Catalogue
from regiontag.catalogue.rows import File, Listed
from regiontag.catalogue.scanning.inspecting import read_queries
from regiontag.records import Failure
from regiontag.tagfiles.tables import read_tag_table
from regiontag_core import sources
from regiontag_core.errors import RegiontagError
from regiontag_core.ids import SubjectId, item_of
from regiontag_core.tag_names import tag_key


class Questions:
    """The collection's tagged photos or, with `truth`, the photos in that table. Nothing is written."""

    def __init__(self, catalogue: Catalogue, truth: str | None) -> None:
        self._catalogue, self._tags = catalogue, catalogue.tags()
        self.failures: list[Failure] = []
        self.notes: list[str] = []
        #: The pictures that a report will show.
        self.pictured: set[str] = set()
        labelling = self._tags.labelling()
        self._spellings = {row.key: self._tags.spelt(row.tag) for row in catalogue.db.select(Listed)}
        self._spellings |= {tag_key(tag): tag for tags, _ in labelling.values() for tag in tags}
        voters = catalogue.files.one_each(
            item_of(id) for id, label in labelling.items() if label.tags and id == item_of(id)
        )
        tagged: dict[str, File] = {
            item: file for item, file in sorted(voters.items()) if file.kind != "video"
        }
        #: The true tags of each photo that has any.
        self.tags = {item: list(labelling[item_of(item)].tags) for item in tagged}
        self._files = self._read_truth(truth) if truth else tagged
        #: Ids are hashes, so the first ones are a random sample, and the same one on every machine.
        self.asked = sorted(self._files)
        #: Only a photo whose tags are known can be judged as a hit.
        self.searched = catalogue.files.items(map(item_of, self.tags))

    def files(self, items: Iterable[str]) -> list[File]:
        return [self._files[item] for item in items]

    def shown(self, subject: SubjectId, picture: str) -> Shown:
        self.pictured.add(picture)
        file = self._files.get(subject) or self._catalogue.files.one_each([item_of(subject)]).get(
            item_of(subject), File()
        )
        return Shown(
            file.path,
            picture,
            self.tags.get(subject) or list(self._tags.of([item_of(subject)])[subject].voting),
        )

    def _read_truth(self, truth: str) -> dict[str, File]:
        files: dict[str, File] = {}
        stated: dict[str, list[str]] = {}
        passed_over = 0
        for row in read_tag_table(Path(truth)):
            spelt = (self._spellings.setdefault(tag_key(tag), tag) for tag in row.tags)
            tags = [tag for tag in spelt if not self._tags.is_ignored(tag)]
            found = self._find(row.path)
            if found is None:
                self.failures.append(Failure(row.path, f"line {row.line} of {truth} names no readable photo"))
            elif found.kind == "video" or not tags:
                passed_over += 1
            else:
                files.setdefault(found.item, found)
                stated.setdefault(found.item, []).extend(tags)
        if not files:
            raise RegiontagError(f"{truth} names no readable photo with a tag; paths are relative to it")
        if passed_over:
            self.notes.append(f"Rows of the truth table that are videos or have no tag: {passed_over:,}.")
        self.tags |= {item: list(dict.fromkeys(tags)) for item, tags in stated.items()}
        return files

    def _find(self, path: str) -> File | None:
        """The collection's own record where it has one, so that a missing original is no obstacle."""
        if (known := self._catalogue.files.get(path)) and known.is_companion:
            known = self._catalogue.files.photo_beside(known)
        status = sources.file_status(path := known.path if known else path)
        if known and known.item and status in (None, (known.size, known.modified)):
            return known
        return next(iter(read_queries([path])[0]), None) if status else None
