"""Groups of files that hold the same picture, as the files are now."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from regiontag.grouping import Verdicts, group
from regiontag.library.library import Library
from regiontag.library.roots import Roots
from regiontag.library.scanning import Scan
from regiontag.presenting import Stored
from regiontag.records import Duplicate, Failure, Results
from regiontag_core import sources
from regiontag_core.media.identity import content_id
from regiontag_core.store.opening import in_bucket
from regiontag_orchestrator.driver import OnProgress
from regiontag_workers.verdicts import Verdict

_MISSING = "not compared: it is missing, or its drive is not plugged in"
_CHANGED = "not compared: it has changed; run `regiontag duplicates` again"
_HIDDEN = "not compared: it has changed but kept its size and time; `touch` it to have it scanned"
_NEW = "not compared: it was not there for this job; run `regiontag duplicates` again"


def photos_to_compare(library: Library, report: OnProgress) -> list[str]:
    """Scans changed files again, and leaves out missing ones. Videos are duplicates only as exact copies."""
    statuses = _statuses(library)
    if changed := [path for path in statuses if _looks_changed(library, path, statuses[path])]:
        Scan(library, report).run([], changed)
    files = library.files
    usable = (path for path, file in files.media.items() if file.kind != "video" and not file.error)
    return files.items(path for path in usable if path in statuses and path not in files.companions)


def duplicate_groups(
    library: Library, records: dict[str, Stored], failures: Iterable[Failure]
) -> Results[list[Duplicate]]:
    """The groups of a job's `records`, and every file that was not compared, with the job's `failures`."""
    files, statuses = library.files, _statuses(library)
    causes = {failure.path: failure.cause for failure in failures}
    present = []
    for path, file in files.media.items():
        if path in files.companions:
            continue
        if path not in statuses:
            causes[path] = _MISSING
        elif file.error:
            causes[path] = file.error
        else:
            present.append(path)
            if file.kind != "video" and file.item not in records:
                causes.setdefault(path, _NEW)
    # An editor can keep a file's size and time, so each file that is called a duplicate is read.
    unread = {path for path in present if _looks_changed(library, path, statuses[path])}
    read: set[str] = set()
    while True:
        groups = list(_groups(library, records, present))
        unread = unread.union(file.path for members in groups for file in members) - read
        if not (stale := dict(_no_longer_as_scanned(library, unread, statuses))):
            break
        causes |= stale
        read |= unread
        present = [path for path in present if path not in stale]
    groups.sort(key=lambda members: members[0].path)
    return Results(groups, (Failure(*each) for each in sorted(causes.items())))


def _statuses(library: Library) -> dict[str, tuple[int, int]]:
    """The size and time of each file that is there. A bucket is listed, to spare it a request a file."""
    listed = {
        sources.join(place, relative): (size, modified)
        for place in filter(in_bucket, Roots(library.catalogue).places.values())
        for relative, size, modified in sources.list_files(place, Counter())
    }
    found = ((path, listed.get(path) or sources.file_status(path)) for path in library.files.media)
    return {path: status for path, status in found if status}


def _looks_changed(library: Library, path: str, status: tuple[int, int]) -> bool:
    file = library.files.media[path]
    return bool(file.error) or status != (file.size, file.modified)


def _no_longer_as_scanned(
    library: Library, paths: Iterable[str], statuses: dict[str, tuple[int, int]]
) -> Iterator[tuple[str, str]]:
    for path in paths:
        try:
            with sources.open_original(path) as stream:
                item = content_id(stream)
        except OSError as error:
            yield path, f"cannot be read: {error.strerror or error}"
            continue
        if item != library.files.media[path].item:
            yield path, _CHANGED if _looks_changed(library, path, statuses[path]) else _HIDDEN


def _groups(library: Library, records: dict[str, Stored], paths: list[str]) -> Iterator[list[Duplicate]]:
    media = library.files.media
    verdicts: dict[str, dict[str, Verdict]] = defaultdict(dict)
    for larger, record in records.items():
        for smaller, stored in record["verdicts"].items():
            verdicts[larger][smaller] = verdict = Verdict(*stored)
            verdicts[smaller][larger] = verdict.reversed()
    pixels = defaultdict(
        int, {item: record["size"][0] * record["size"][1] for item, record in records.items()}
    )
    paths_of = defaultdict(list)
    for path in sorted(paths, key=lambda path: (-pixels[media[path].item], -media[path].size, path)):
        paths_of[media[path].item].append(path)
    for items in group({item: pixels[item] for item in paths_of}, verdicts):
        members = [(path, item) for item in items for path in _without_links(paths_of[item])]
        if len(members) > 1:
            yield list(_described(library, members, records, verdicts))


def _without_links(paths: list[str]) -> list[str]:
    """Whoever keeps one file of a group must still have the photo, so a file stands for its links."""
    if len(paths) == 1:
        return paths
    targets = {path: os.path.realpath(path) for path in paths}
    kept = {targets[path]: path for path in sorted(paths, key=lambda path: path == targets[path])}
    return [path for path in paths if kept[targets[path]] == path]


def _described(
    library: Library, members: list[tuple[str, str]], records: dict[str, Stored], verdicts: Verdicts
) -> Iterator[Duplicate]:
    first = members[0][1]
    against_first = [Verdict(0) if item == first else verdicts[first][item] for _, item in members[1:]]
    closest = min(against_first)
    for place, ((path, item), verdict) in enumerate(zip(members, [closest, *against_first], strict=True)):
        relation = "first" if not place else "identical" if item == first else _relation(verdict)
        width, height = records[item]["size"] if item in records else (None, None)
        score = round(1 - verdict.difference / 2, 4)
        yield Duplicate(
            path, score, item, _picture(library, item), relation=relation, width=width, height=height
        )


def _relation(verdict: Verdict) -> str:
    edits = {
        "cropped": verdict.coverage < 1,
        "uncropped": verdict.coverage > 1,
        "turned": verdict.turned,
        "mirrored": verdict.mirrored,
    }
    return ", ".join(word for word, applies in edits.items() if applies) or "copy"


def _picture(library: Library, item: str) -> str:
    files = library.files
    shots = library.shots(item) if files.media[files.paths_of[item][0]].kind == "video" else []
    return shots[0].keyframes[0] if shots else item
