"""Accepted and rejected tags."""

import math
from collections.abc import Iterable, Sequence

from regiontag.library.library import Library
from regiontag.library.scanning import catch_up
from regiontag.library.tag_changes import TagChanges
from regiontag.library.tags import by_picture, tag_record_key
from regiontag.records import Annotation, Decision
from regiontag.tagfiles.names import checked_tag, tag_key
from regiontag_core.errors import RegiontagError
from regiontag_core.methods import find_method
from regiontag_core.store.inputs import item_of


def decide(library: Library, decisions: Iterable[Decision]) -> list[Decision]:
    """Records all the decisions or none, and returns those that would undo them."""
    asked = [Decision(each.id, checked_tag(each.tag), each.accepted) for each in decisions]
    files = library.files
    known = by_picture(library.catalogue, "decisions", files)
    for decision in asked:
        if tag_record_key(decision.id, decision.tag) not in known and not _is_known(library, decision.id):
            raise RegiontagError(f"the collection has no photo or shot {decision.id}")
    items = {files.picture_of(library.latest_version(item_of(each.id))) for each in asked}
    catch_up(library, [path for item in items for path in files.all_paths(item)])
    files = library.files
    known, changes, undo = by_picture(library.catalogue, "decisions", files), TagChanges(library, files), {}
    for decision in asked:
        item = library.latest_version(item_of(decision.id))
        subject = item + decision.id[32:] if files.picture_of(item) == item else files.picture_of(item)
        key = tag_record_key(subject, decision.tag)
        changes.decide(subject, decision.tag, decision.accepted)
        undo[key] = Decision(subject, decision.tag, known[key][1] if key in known else None)
    changes.write()
    return list(undo.values())


def subjects_of(library: Library, paths: Iterable[str], at: float | None) -> list[str]:
    """The files' items, or their shots at a time."""
    items = library.files.items(paths)
    if at is None:
        return items
    shots = [
        shot.subject for item in items for shot in library.shots(item) if _covers(shot.start, shot.end, at)
    ]
    if not shots:
        raise RegiontagError(f"no shot of these files covers {at:g} s")
    return shots


def among_proposals(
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
        if (not wanted or tag_key(proposed.tag) in wanted) and _covers(each.start, each.end, at)
    ]


def require_score(score: float | None, methods: Iterable[str] = ()) -> None:
    """`--below 50` would take every proposal. Only the papers' methods have scores above 1."""
    if score is None:
        return
    if math.isnan(score):
        raise RegiontagError("a score must be a number")
    if score > 1 and all(find_method(method).fusion == "evidence" for method in methods):
        hint = f"; for {score:g}%, give {score / 100:g}" if score <= 100 else ""
        raise RegiontagError(f"a score is a probability from 0 to 1, not {score:g}{hint}")


def all_decisions(library: Library) -> list[Decision]:
    """Also those whose picture is not in the collection now, but not those that an edit has handed on."""
    files = library.files
    handed_on = {*library.successors, *files.stands_for} - files.paths_of.keys()
    return [
        Decision(key.partition("\t")[0], *value)
        for key, value in by_picture(library.catalogue, "decisions", files).items()
        if key[:32] not in handed_on
    ]


def _is_known(library: Library, subject: str) -> bool:
    item = item_of(subject)
    is_there = library.files.has(library.latest_version(item))
    return is_there and (subject == item or library.times(subject)[0] is not None)


def _covers(start: float | None, end: float | None, time: float | None) -> bool:
    return time is None or (start is not None and end is not None and start <= time < end)
