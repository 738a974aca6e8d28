"""Exports into XMP sidecars."""

import io
import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from regiontag.actions.export.edits import FileEdit, file_edits, record_plans
from regiontag.actions.export.journal import Entry, Journal, sidecar_plan
from regiontag.actions.export.selection import Selection
from regiontag.catalogue.catalogue import Catalogue
from regiontag.catalogue.rows import Exported
from regiontag.catalogue.scanning.scan import catch_up
from regiontag.catalogue.scanning.sidecar_finder import SidecarFinder
from regiontag.records import Failure, Results
from regiontag.tagfiles.fields import KeywordFields
from regiontag.tagfiles.holdings import EMBEDDED, Holdings, Place
from regiontag.tagfiles.keywords import read_sidecar
from regiontag.tagfiles.namesakes import stem_of
from regiontag.tagfiles.sidecars import SidecarChange, content_of, plan_sidecar, write_sidecar
from regiontag_core.errors import RegiontagError
from regiontag_core.tag_names import apart_from

log = logging.getLogger("regiontag")

_PAGE = 200


class _Write(NamedTuple):
    edit: FileEdit
    place: Place
    change: SidecarChange


def export_sidecars(
    catalogue: Catalogue, selection: Selection, manager: str | None, write: bool
) -> Results[SidecarChange]:
    edits, finder = file_edits(catalogue, selection)
    done: Results[SidecarChange] = Results()
    journal, made = Journal.begin(catalogue.store), []
    for start in range(0, len(edits), _PAGE):
        planned = []
        for edit in edits[start : start + _PAGE]:
            try:
                planned += _plan(edit, finder, manager)
            except RegiontagError as error:
                done.failures += [Failure(edit.file.path, str(error))] if edit.is_news else []
        made += _write(catalogue, journal, start, planned, done.failures) if write and planned else planned
    if write:
        catch_up(catalogue, dict.fromkeys(each.edit.file.path for each in made))
    done += (each.change for each in made)
    _say_what_sidecars_cannot_do(edits, made, manager)
    return done


def _plan(edit: FileEdit, finder: SidecarFinder, manager: str | None) -> list[_Write]:
    """Every sidecar that the file has is kept current, and the one that the manager reads is made."""
    embedded = edit.embedded().fields()
    existing = {place: Path(path) for place, path in finder.of(edit.file.path).paths.items()}
    targets = dict(existing)
    if (
        manager == "lightroom"
        and finder.would_own_shared(edit.file.path)
        and stem_of(edit.file.path) != edit.file.path
    ):
        targets.setdefault(Place.SHARED_SIDECAR, Path(f"{stem_of(edit.file.path)}.xmp"))
    if manager in ("darktable", "digikam") or not targets:
        targets.setdefault(Place.OWN_SIDECAR, Path(f"{edit.file.path}.xmp"))
    writes = []
    for place, path in targets.items():
        elsewhere = next((_fields(other) for other in existing.values() if other != path), KeywordFields())
        if change := plan_sidecar(path, edit.keywords, embedded, elsewhere, ordered=manager == "photoprism"):
            writes.append(_Write(edit, place, change))
    return writes


def _fields(sidecar: Path) -> KeywordFields:
    try:
        return read_sidecar(io.BytesIO(content_of(sidecar) or b"")).fields
    except (OSError, RegiontagError):  # Its own plan names the cause.
        return KeywordFields()


def _write(
    catalogue: Catalogue, journal: Journal, page: int, planned: list[_Write], failures: list[Failure]
) -> list[_Write]:
    """Plans and journal come first, so an export that is cut short can be undone, and makes no voter."""
    plans = []
    for edit, place, change in planned:
        plan = sidecar_plan(place, change.after, edit.file.history)
        plans.append(
            (edit.file.path, plan._replace(exported=apart_from(change.added, edit.file.history.own)))
        )
    marks = record_plans(catalogue, plans)
    entries = [Entry.of(edit, place, change, marks[edit.file.path]) for edit, place, change in planned]
    journal.save(page, entries)
    made, failed = [], []
    for each, entry in zip(planned, entries, strict=True):
        try:
            write_sidecar(each.change.path, each.change.before, each.change.after)
            made.append((each, entry))
        except RegiontagError as error:
            failures.append(Failure(each.edit.file.path, str(error)))
            failed.append(each)
    if failed:
        journal.save(page, [entry for _, entry in made])
        untouched = marks.keys() - {each.edit.file.path for each, _ in made}
        _forget_plans(catalogue, failed, [key for path in untouched for key in marks[path]])
    return [each for each, _ in made]


def _forget_plans(catalogue: Catalogue, failed: Sequence[_Write], marks: list[Exported]) -> None:
    files = catalogue.files.at(each.edit.file.path for each in failed)
    for (file, _), place, _ in failed:
        history = files[file.path].history
        files[file.path] = files[file.path]._replace(
            history=replace(history, plans=[plan for plan in history.plans if plan.fields != place.fields])
        )
    catalogue.write(files.values(), marks)


def _say_what_sidecars_cannot_do(
    edits: Sequence[FileEdit], made: Sequence[_Write], manager: str | None
) -> None:
    inside = sum(
        any(
            held & EMBEDDED for held in map(Holdings(edit.file.history.entries).exactly, edit.keywords.remove)
        )
        for edit in edits
        if edit.keywords.remove
    )
    if inside:
        log.warning(
            "Files that still have a rejected or removed keyword inside them: %s. "
            "`--format exiftool` takes it out there.",
            f"{inside:,}",
        )
    if manager == "lightroom":
        kinds = {each.edit.file.path: each.edit.file.kind for each in made}
        unread = sum(
            kind != "raw" or os.path.splitext(path)[1].lower() == ".dng" for path, kind in kinds.items()
        )
        if unread:
            log.warning(
                "Lightroom keeps the keywords of %s of these files inside them; use `--format exiftool`.",
                f"{unread:,}",
            )
    elif manager == "darktable" and (new := sum(1 for each in made if each.change.before is None)):
        log.warning(
            "Sidecars that are new: %s. If darktable has edits of those photos, have it write their sidecars "
            "first: keeping a sidecar without edits discards them.",
            f"{new:,}",
        )
