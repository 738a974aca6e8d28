"""Groups of files that hold the same picture."""

import os

from regiontag.library.library import Library
from regiontag.presenting import Stored
from regiontag.records import Hit, Results
from regiontag_core import sources


def compared_items(library: Library) -> list[str]:
    """The photos that a job compares. Videos are duplicates only as exact copies."""
    files = library.files
    return files.items(path for path, file in files.media.items() if file.kind != "video")


def duplicate_groups(library: Library, records: dict[str, Stored]) -> Results[list[Hit]]:
    """Each group's largest file comes first. A score is the strength of the file's best link."""
    files = library.files
    groups = {item: {item} for item in files.paths_of}
    scores: dict[str, float] = {}
    for item, record in records.items():
        for other, _, score in record["hits"]:
            if item in groups and other in groups:
                scores.update({each: max(score, scores.get(each, 0.0)) for each in (item, other)})
                small, large = sorted((groups[item], groups[other]), key=len)
                large |= small
                groups.update(dict.fromkeys(small, large))
    found = [
        [
            Hit(
                path,
                1.0 if len(files.paths_of[item]) > 1 else scores.get(item, 1.0),
                item,
                _picture(library, item),
            )
            for item in group
            for path in files.paths_of[item]
        ]
        for group in {id(group): group for group in groups.values()}.values()
        if len(group) > 1 or len(files.paths_of[min(group)]) > 1
    ]
    ordered = (
        sorted(_distinct_files(group), key=lambda hit: (-files.media[hit.path].size, hit.path))
        for group in found
    )
    return Results(sorted((group for group in ordered if len(group) > 1), key=lambda group: group[0].path))


def _picture(library: Library, item: str) -> str:
    files = library.files
    shots = library.shots(item) if files.media[files.paths_of[item][0]].kind == "video" else []
    return shots[0].keyframes[0] if shots else item


def _distinct_files(hits: list[Hit]) -> list[Hit]:
    """Whoever keeps one file of a group must still have the photo, so links and missing files are out."""
    present = (hit for hit in hits if sources.file_status(hit.path))
    by_target = {
        os.path.realpath(hit.path): hit
        for hit in sorted(present, key=lambda hit: hit.path == os.path.realpath(hit.path))
    }
    return list(by_target.values())
