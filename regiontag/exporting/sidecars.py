"""Exports into XMP sidecars."""

import io
import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from regiontag.exporting.edits import FileEdit, record_plans
from regiontag.exporting.journal import Entry, Journal, sidecar_plan
from regiontag.library.library import Library
from regiontag.library.scanning import catch_up
from regiontag.library.sidecar_finder import SidecarFinder
from regiontag.records import Failure, Results
from regiontag.tagfiles.fields import KeywordFields
from regiontag.tagfiles.holdings import EMBEDDED, Holdings, Place
from regiontag.tagfiles.keywords import read_sidecar
from regiontag.tagfiles.names import apart_from
from regiontag.tagfiles.namesakes import stem_of
from regiontag.tagfiles.sidecars import SidecarChange, content_of, plan_sidecar, write_sidecar
from regiontag_core.errors import RegiontagError

log = logging.getLogger("regiontag")

_PAGE = 200


class _Write(NamedTuple):
    edit: FileEdit
    place: Place
    change: SidecarChange


def export_sidecars(
    library: Library, edits: Sequence[FileEdit], finder: SidecarFinder, manager: str | None, write: bool
) -> Results[SidecarChange]:
    done: Results[SidecarChange] = Results()
    journal, made = Journal.begin(library.store), []
    for start in range(0, len(edits), _PAGE):
        planned = []
        for edit in edits[start : start + _PAGE]:
            try:
                planned += _plan(edit, finder, manager)
            except RegiontagError as error:
                done.failures += [Failure(edit.path, str(error))] if edit.is_news else []
        made += _write(library, journal, start, planned, done.failures) if write and planned else planned
    if write:
        catch_up(library, dict.fromkeys(each.edit.path for each in made))
    done += (each.change for each in made)
    _say_what_sidecars_cannot_do(library, edits, made, manager)
    return done


def _plan(edit: FileEdit, finder: SidecarFinder, manager: str | None) -> list[_Write]:
    """Every sidecar that the file has is kept current, and the one that the manager reads is made."""
    embedded = edit.embedded().fields()
    existing = {place: Path(path) for place, path in finder.of(edit.path).paths.items()}
    targets = dict(existing)
    if manager == "lightroom" and finder.would_own_shared(edit.path) and stem_of(edit.path) != edit.path:
        targets.setdefault(Place.SHARED_SIDECAR, Path(f"{stem_of(edit.path)}.xmp"))
    if manager in ("darktable", "digikam") or not targets:
        targets.setdefault(Place.OWN_SIDECAR, Path(f"{edit.path}.xmp"))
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
    library: Library, journal: Journal, page: int, planned: list[_Write], failures: list[Failure]
) -> list[_Write]:
    """Plans and journal come first, so an export that is cut short can be undone, and makes no voter."""
    plans = []
    for edit, place, change in planned:
        plan = sidecar_plan(place, change.after, edit.history)
        plans.append((edit.path, plan._replace(exported=apart_from(change.added, edit.history.own))))
    marks = record_plans(library, plans)
    entries = [Entry.of(library, edit, place, change, marks[edit.path]) for edit, place, change in planned]
    journal.save(page, entries)
    made, failed = [], []
    for each, entry in zip(planned, entries, strict=True):
        try:
            write_sidecar(each.change.path, each.change.before, each.change.after)
            made.append((each, entry))
        except RegiontagError as error:
            failures.append(Failure(each.edit.path, str(error)))
            failed.append(each)
    if failed:
        journal.save(page, [entry for _, entry in made])
        untouched = marks.keys() - {each.edit.path for each, _ in made}
        _forget_plans(library, failed, [key for path in untouched for key in marks[path]])
    return [each for each, _ in made]


def _forget_plans(library: Library, failed: Sequence[_Write], marks: list[str]) -> None:
    histories = {each.edit.path: library.history(each.edit.path) for each in failed}
    for edit, place, _ in failed:
        history = histories[edit.path]
        histories[edit.path] = replace(
            history, plans=[plan for plan in history.plans if plan.fields != place.fields]
        )
    stored = {library.files.keys[path]: history.to_json() for path, history in histories.items()}
    library.write({"keywords": stored, "exported": dict.fromkeys(marks)})


def _say_what_sidecars_cannot_do(
    library: Library, edits: Sequence[FileEdit], made: Sequence[_Write], manager: str | None
) -> None:
    inside = sum(
        any(held & EMBEDDED for held in map(Holdings(edit.history.entries).exactly, edit.keywords.remove))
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
        paths = {each.edit.path for each in made}
        unread = sum(
            library.files.media[path].kind != "raw" or os.path.splitext(path)[1].lower() == ".dng"
            for path in paths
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
