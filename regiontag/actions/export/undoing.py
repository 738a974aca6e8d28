"""Puts the sidecars back as they were before the latest export."""

import contextlib
import os
from collections.abc import Container, Iterator
from pathlib import Path
from typing import NamedTuple

from regiontag.actions.export.edits import record_plans
from regiontag.actions.export.journal import Entry, Journal, sidecar_plan
from regiontag.catalogue.catalogue import Catalogue
from regiontag.catalogue.rows import Exported, File
from regiontag.catalogue.scanning.scan import catch_up
from regiontag.records import Failure, Results
from regiontag.tagfiles.history import Plan
from regiontag.tagfiles.holdings import Place
from regiontag.tagfiles.namesakes import folded, stem_of
from regiontag.tagfiles.sidecars import content_of, write_sidecar
from regiontag_core.durable import explained
from regiontag_core.errors import RegiontagError


class _Lost(RegiontagError):
    """The sidecar can never be put back, so its entry goes."""


class _Step(NamedTuple):
    entry: Entry
    #: Where the two are now, and what the sidecar holds.
    photo: str
    sidecar: Path
    content: bytes | None


def undo_sidecars(catalogue: Catalogue) -> Results[str]:
    """What fails for a passing cause stays in the journal, so the next undo goes on with the same export."""
    journal = Journal.latest(catalogue.store)
    if journal is None:
        raise RegiontagError("there is no written sidecar export to undo")
    exported = {entry.photo for _, entries in journal.pages() for entry in entries}
    restored: Results[str] = Results()
    photos: dict[str, None] = {}
    finder = _Finder(catalogue, exported)
    for page, entries in journal.pages():
        steps, waiting = [], []
        for entry in entries:
            try:
                steps.append(finder.step(entry))
            except RegiontagError as error:
                restored.failures.append(Failure(entry.sidecar, str(error)))
                waiting += [] if isinstance(error, _Lost) else [entry]
        known = [(file, step.entry) for step in steps if (file := finder.known_as(step))]
        record_plans(catalogue, [(file.path, _plan(file, entry)) for file, entry in known])
        marks: list[Exported] = []
        for entry, _, sidecar, content in steps:
            try:
                if content != entry.content_before:
                    write_sidecar(sidecar, content, entry.content_before)
                restored.append(str(sidecar))
                marks += entry.marks
            except RegiontagError as error:
                restored.failures.append(Failure(str(sidecar), str(error)))
                waiting.append(entry)
        catalogue.write(gone=marks)
        if len(waiting) < len(entries):
            journal.save(page, waiting)
        photos |= dict.fromkeys(file.path for file, _ in known)
    catch_up(catalogue, photos)
    return restored


def _plan(file: File, entry: Entry) -> Plan:
    plan = sidecar_plan(_place(entry), entry.content_before, file.history)
    return plan._replace(own=entry.own, exported=entry.exported, remnants=entry.remnants)


def _place(entry: Entry) -> Place:
    return Place.OWN_SIDECAR if folded(entry.sidecar[:-4]) == folded(entry.photo) else Place.SHARED_SIDECAR


class _Finder:
    """Finds an exported photo and its sidecar, wherever they have been moved since."""

    def __init__(self, catalogue: Catalogue, exported: Container[str]) -> None:
        self._files, self._roots, self._exported = catalogue.files, catalogue.roots(), exported

    def step(self, entry: Entry) -> _Step:
        steps = []
        for photo in self._places(entry):
            sidecar = _sidecar_beside(photo, entry)
            with explained("read", sidecar):
                steps.append(_Step(entry, photo, sidecar, content_of(sidecar)))
            if entry.is_as_written(steps[-1].content):
                return steps[-1]
        beside_photo = next((step for step in steps if os.path.exists(step.photo)), None)
        if beside_photo and beside_photo.content == entry.content_before:
            return beside_photo
        if beside_photo or any(step.content for step in steps):
            raise _Lost("was edited or removed after the export, so it was left alone")
        if not self._files.get(self._recorded(entry)):
            raise _Lost("was left alone, since its photo is no longer in the collection")
        raise RegiontagError(
            "cannot be found. Plug its drive in or `add` its new place and undo again, or `remove` its photo"
        )

    def known_as(self, step: _Step) -> File | None:
        """The photo in the catalogue, where it has its old path if no scan has seen it move."""
        return self._files.get(step.photo) or self._files.get(self._recorded(step.entry))

    def _recorded(self, entry: Entry) -> str:
        return self._roots.path(entry.root, entry.relative) if entry.root else entry.photo

    def _places(self, entry: Entry) -> Iterator[str]:
        yield (recorded := self._recorded(entry))
        if os.path.exists(recorded):
            return
        item = self._files.latest_version(entry.item)
        yield from (
            file.path
            for file in self._files.with_items([item]).get(item, ())
            if file.path not in self._exported
        )
        yield from _after_renaming(Path(recorded), entry.folder)


def _sidecar_beside(photo: str, entry: Entry) -> Path:
    if os.path.basename(photo) == os.path.basename(entry.photo):
        return Path(photo).with_name(os.path.basename(entry.sidecar))
    return Path((photo if _place(entry) == Place.OWN_SIDECAR else stem_of(photo)) + entry.sidecar[-4:])


def _after_renaming(photo: Path, inode: int) -> Iterator[str]:
    """The photo's path if one folder above it was renamed. The inode tells its folder from a backup."""
    above = next((parent for parent in photo.parents if parent.is_dir()), photo.parent)
    below = photo.relative_to(above).parts[1:]
    for sibling in above.iterdir() if below and os.access(above, os.R_OK) else ():
        with contextlib.suppress(OSError):
            if inode and sibling.joinpath(*below).parent.stat().st_ino == inode:
                yield str(sibling.joinpath(*below))
