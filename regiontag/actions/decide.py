"""Accepted, rejected and ignored tags."""

import math
from collections.abc import Iterable, Sequence

from regiontag.actions.annotate import stored_annotations
from regiontag.actions.listing import known_files
from regiontag.catalogue.catalogue import Catalogue, Subject
from regiontag.catalogue.changes import Changes
from regiontag.catalogue.files import leads_of
from regiontag.catalogue.rows import Decided, Edited, Ignored
from regiontag.catalogue.scanning.scan import catch_up_quickly
from regiontag.catalogue.tags import with_companions
from regiontag.records import Annotation, Decision
from regiontag_core.errors import RegiontagError
from regiontag_core.ids import SubjectId, in_item, item_of
from regiontag_core.methods import CONFIDENT, METHODS
from regiontag_core.tag_names import checked_tag, tag_key


def decide(catalogue: Catalogue, decisions: Iterable[Decision]) -> list[Decision]:
    """Records all the decisions or none, and returns those that would undo them."""
    asked = [(SubjectId(each.id), checked_tag(each.tag), each.accepted) for each in decisions]
    ids = {id for id, _, _ in asked}
    now = _current(catalogue, ids)
    files, earlier = catalogue.files.led_by(map(item_of, now.values())), Changes(catalogue)
    shots = {
        shot.id
        for video in catalogue.shots(item_of(id) for id in ids if id != item_of(id)).values()
        for shot in video
    }
    for id, tag, _ in asked:
        if (
            not (item_of(now[id]) in files and (id == item_of(id) or id in shots))
            and earlier.verdict(id, tag) is None
        ):
            raise RegiontagError(f"the collection has no photo or shot {id}")
    catch_up_quickly(catalogue, (file for own in files.values() for file in own))
    now = _current(catalogue, ids)
    changes = Changes(catalogue, map(item_of, now.values()))
    undo = {
        (now[id], tag_key(tag)): Decision(now[id], tag, changes.verdict(now[id], tag)) for id, tag, _ in asked
    }
    for id, tag, accepted in asked:
        changes.decide(now[id], tag, accepted)
    changes.write()
    return list(undo.values())


def settle(
    catalogue: Catalogue,
    accepted: bool | None,
    paths: Sequence[str],
    tags: Sequence[str],
    above: float | None,
    below: float | None,
    at: float | None,
) -> list[Decision]:
    """Decides the `tags` of the files, or those of their proposals that score so."""
    if thresholds := [each for each in (above, below) if each is not None]:
        # Weak proposals, which `annotate` does not print, are decided only by a threshold among them.
        least = -math.inf if any(0 < each <= CONFIDENT for each in thresholds) else None
        chosen = _by_score(
            stored_annotations(catalogue, known_files(catalogue, paths), least), tags, above, below, at
        )
    elif paths and tags:
        catch_up_quickly(catalogue, known_files(catalogue, paths))  # A path may hold another picture by now.
        chosen = [(subject, tag) for subject in _subjects(catalogue, paths, at) for tag in tags]
    else:
        raise RegiontagError("name files and --tag, or choose proposals with --above or --below")
    decisions = [Decision(subject, tag, accepted) for subject, tag in dict.fromkeys(chosen)]
    decide(catalogue, decisions)
    return decisions


def require_score(score: float | None, methods: Iterable[str] = ()) -> None:
    """`--below 50` would take every proposal. Only the papers' methods have scores above 1."""
    if score is None:
        return
    if math.isnan(score):
        raise RegiontagError("a score must be a number")
    if score > 1 and all(METHODS[method].calibrated for method in methods):
        hint = f"; for {score:g}%, give {score / 100:g}" if score <= 100 else ""
        raise RegiontagError(f"a score is a probability from 0 to 1, not {score:g}{hint}")


def all_decisions(catalogue: Catalogue) -> list[Decision]:
    """Also those whose picture is not in the collection now, but not those that an edit has handed on."""
    leads = catalogue.files.leads()
    handed_on = {*leads, *(edit.earlier for edit in catalogue.db.select(Edited))}
    handed_on.difference_update(catalogue.files.items(handed_on))
    rows = sorted(with_companions(catalogue.db.numbered(Decided, "TRUE"), leads))
    return [
        Decision(row.subject, row.tag, row.accepted)
        for _, row in rows
        if item_of(row.subject) not in handed_on
    ]


def change_ignored(catalogue: Catalogue, add: Iterable[str], remove: Iterable[str]) -> list[str]:
    changes = [
        (checked_tag(tag), listed)
        for tags, listed in ((add, True), (remove, False))
        for tag in tags
        if tag.strip()
    ]
    catalogue.write(Ignored(tag_key(tag), tag, listed) for tag, listed in changes)
    return list(catalogue.tags().ignore_list)


def covers(shown: Subject | Annotation, time: float | None) -> bool:
    return time is None or (
        shown.start is not None and shown.end is not None and shown.start <= time < shown.end
    )


def _current(catalogue: Catalogue, ids: set[SubjectId]) -> dict[SubjectId, SubjectId]:
    """What each is called now, after edits and after its pairing with a photo."""
    there, now = set(catalogue.files.items(set(map(item_of, ids)))), {id: id for id in ids}
    for id in (id for id in ids if item_of(id) not in there):
        item = catalogue.files.latest_version(item_of(id))
        lead = catalogue.files.lead_of(item) or item
        now[id] = in_item(id, item) if lead == item else lead
    return now


def _subjects(catalogue: Catalogue, paths: Sequence[str], at: float | None) -> Sequence[str]:
    """The files' items, or their shots at a time."""
    files = known_files(catalogue, paths)
    if at is None:
        return leads_of(files)
    if not (shots := [shot.id for _, own in catalogue.subjects(files) for shot in own if covers(shot, at)]):
        raise RegiontagError(f"no shot of these files covers {at:g} s")
    return shots


def _by_score(
    proposals: Sequence[Annotation],
    tags: Iterable[str],
    above: float | None,
    below: float | None,
    at: float | None,
) -> list[tuple[str, str]]:
    """The subject and tag of each proposal that scores so. No `tags` means any."""
    for score in (above, below):
        require_score(score, {each.method for each in proposals})
    wanted = set(map(tag_key, tags))
    return [
        (each.id, proposed.tag)
        for each in proposals
        for proposed in each.tags
        if (above is None or proposed.score >= above) and (below is None or proposed.score < below)
        if (not wanted or tag_key(proposed.tag) in wanted) and covers(each, at)
    ]
