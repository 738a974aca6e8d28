"""Groups of files that hold the same picture, as the files are now."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from regiontag.actions.dispatch import Dispatcher, Ended, failed_files
from regiontag.actions.drafts import Draft, draft
from regiontag.actions.grouping import Verdicts, group
from regiontag.actions.listing import statuses
from regiontag.catalogue.catalogue import Catalogue
from regiontag.catalogue.files import leads_of
from regiontag.catalogue.rows import File
from regiontag.catalogue.scanning.scan import Scan
from regiontag.records import Duplicate, Failure, Results
from regiontag_core import sources
from regiontag_core.media.identity import content_id
from regiontag_core.verdicts import Compared, Verdict
from regiontag_orchestrator.manifest import Request

_MISSING = "not compared: it is missing, or its drive is not plugged in"
_CHANGED = "not compared: it has changed; run `regiontag duplicates` again"
_HIDDEN = "not compared: it has changed but kept its size and time; `touch` it to have it scanned"
_NEW = "not compared: it was not there for this job; run `regiontag duplicates` again"


def draft_duplicates(dispatcher: Dispatcher, request: Request) -> Draft:
    """Scans changed files again, and leaves out missing ones. Videos are duplicates only as exact copies."""
    catalogue = dispatcher.catalogue
    there = statuses(catalogue, files := catalogue.files.under())
    if changed := [file.path for file in files if file.path in there and _looks_changed(file, there)]:
        Scan(catalogue, dispatcher.report).run([], changed)
        files = catalogue.files.under()
    photos = leads_of(
        file
        for file in files
        if file.kind != "video" and file.path in there and not (file.error or file.is_companion)
    )
    return draft(catalogue, dispatcher.uploader, request, photos, photos)


def present_groups(catalogue: Catalogue, ended: Ended) -> Results[list[Duplicate]]:
    """Its `failures` are all the files that were not compared."""
    compared, files = (
        ended.answers(Compared),
        [file for file in catalogue.files.under() if not file.is_companion],
    )
    causes = {
        each.path: each.cause for each in failed_files(catalogue, ended.manifest, ended.finish.unusable)
    }
    there, present = statuses(catalogue, files), {}
    for file in files:
        if file.path not in there or file.error:
            causes[file.path] = file.error if file.path in there else _MISSING
        else:
            present[file.path] = file
            if file.kind != "video" and file.item not in compared:
                causes.setdefault(file.path, _NEW)
    # An editor can keep a file's size and time, so each file that is called a duplicate is read.
    unread, read = {path for path, file in present.items() if _looks_changed(file, there)}, set[str]()
    while True:
        groups = list(_groups(catalogue, compared, present.values()))
        unread = unread.union(file.path for members in groups for file in members) - read
        if not (stale := dict(_no_longer_as_scanned(map(present.__getitem__, unread), there))):
            break
        causes |= stale
        read |= unread
        present = {path: file for path, file in present.items() if path not in stale}
    groups.sort(key=lambda members: members[0].path)
    return Results(groups, (Failure(*each) for each in sorted(causes.items())))


def _looks_changed(file: File, there: Mapping[str, tuple[int, int]]) -> bool:
    return bool(file.error) or there[file.path] != (file.size, file.modified)


def _no_longer_as_scanned(
    files: Iterable[File], there: Mapping[str, tuple[int, int]]
) -> Iterator[tuple[str, str]]:
    for file in files:
        try:
            with sources.open_original(file.path) as stream:
                if content_id(stream) != file.item:
                    yield file.path, _CHANGED if _looks_changed(file, there) else _HIDDEN
        except OSError as error:
            yield file.path, f"cannot be read: {error.strerror or error}"


def _groups(
    catalogue: Catalogue, compared: Mapping[str, Compared], files: Iterable[File]
) -> Iterator[list[Duplicate]]:
    verdicts: dict[str, dict[str, Verdict]] = defaultdict(dict)
    for larger, each in compared.items():
        for smaller, verdict in each.verdicts.items():
            verdicts[larger][smaller], verdicts[smaller][larger] = verdict, verdict.reversed()
    pixels = defaultdict(int, {item: each.width * each.height for item, each in compared.items()})
    copies: dict[str, list[File]] = defaultdict(list)
    for file in sorted(files, key=lambda file: (-pixels[file.item], -file.size, file.path)):
        copies[file.item].append(file)
    for items in group({item: pixels[item] for item in copies}, verdicts):
        if len(members := [file for item in items for file in _without_links(copies[item])]) > 1:
            yield list(_described(catalogue, members, compared, verdicts))


def _without_links(files: list[File]) -> list[File]:
    """Whoever keeps one file of a group must still have the photo, so a file stands for its links."""
    if len(files) == 1:
        return files
    targets = {file.path: os.path.realpath(file.path) for file in files}
    kept = {targets[path]: path for path in sorted(targets, key=lambda path: path == targets[path])}
    return [file for file in files if kept[targets[file.path]] == file.path]


def _described(
    catalogue: Catalogue, members: list[File], compared: Mapping[str, Compared], verdicts: Verdicts
) -> Iterator[Duplicate]:
    first, pictures = (
        members[0].item,
        {file.path: own[0].picture for file, own in catalogue.subjects(members)},
    )
    against_first = [Verdict(0) if file.item == first else verdicts[first][file.item] for file in members[1:]]
    for place, (file, verdict) in enumerate(zip(members, [min(against_first), *against_first], strict=True)):
        relation = "first" if not place else "identical" if file.item == first else _relation(verdict)
        width, height = (found.width, found.height) if (found := compared.get(file.item)) else (None, None)
        score = round(1 - verdict.difference / 2, 4)
        yield Duplicate(
            file.path, score, file.item, pictures[file.path], relation=relation, width=width, height=height
        )


def _relation(verdict: Verdict) -> str:
    edits = {
        "cropped": verdict.coverage < 1,
        "uncropped": verdict.coverage > 1,
        "turned": verdict.turned,
        "mirrored": verdict.mirrored,
    }
    return ", ".join(word for word, applies in edits.items() if applies) or "copy"
