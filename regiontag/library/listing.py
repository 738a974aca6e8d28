"""Each file's state."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence

from regiontag.library.library import Library
from regiontag.library.roots import Roots
from regiontag.records import Entry
from regiontag_core import sources
from regiontag_core.store import layout
from regiontag_core.store.base import fanned
from regiontag_core.store.opening import in_bucket


def list_entries(library: Library, paths: Sequence[str]) -> Iterator[Entry]:
    files, tags, store = library.files, library.tags, library.store
    # Each item's subjects, with the picture that shows each.
    parts = {item: [(item, item)] for item in files.items(paths)}
    for item in parts:
        if files.media[files.paths_of[item][0]].kind == "video":
            parts[item] = [(shot.subject, shot.keyframes[0]) for shot in library.shots(item)] or parts[item]
    undescribed = store.lacking(layout.PREVIEWS, (picture for each in parts.values() for _, picture in each))
    failed = parts.keys() - store.lacking(layout.FAILURES, parts)
    causes = {item: (store.find_json(fanned(layout.FAILURES, item)) or {}).get("cause") for item in failed}
    in_buckets = _objects_present(library) if any(map(in_bucket, paths)) else set()
    for path in sorted(paths):
        item, there = files.item(path), path in in_buckets or os.path.exists(path)
        cause = causes.get(item) or files.media[path].error or None
        for subject, picture in parts.get(item, [("", "")]):
            yield Entry(
                path,
                "missing"
                if not there
                else "failed"
                if cause
                else "pending"
                if picture in undescribed
                else "ready",
                tags.voting(subject),
                [tag for tag in tags.kept(subject) if tags.is_ignored(tag)],
                subject,
                picture,
                cause,
                *library.times(subject),
            )


def _objects_present(library: Library) -> set[str]:
    prefixes = filter(in_bucket, Roots(library.catalogue).places.values())
    return {
        sources.join(prefix, name)
        for prefix in prefixes
        for name, _, _ in sources.list_files(prefix, Counter())
    }
