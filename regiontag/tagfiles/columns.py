"""What the columns of a tag table, or the keys of its JSON objects, stand for."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

EXIFTOOL_HEADER = ["SourceFile", "XMP-dc:Subject", "XMP-lr:HierarchicalSubject", "XMP-digiKam:TagsList"]

# Where a table has several of these, the first in this order counts.
_PATH_NAMES = (
    *("sourcefile", "path", "filepath", "fullpath", "imagepath", "photopath", "originalpath", "relativepath"),
    *("pathname", "filename", "file", "imagefile", "imagename", "image", "photo", "picture", "img", "video"),
    *("paths", "files", "filenames", "images", "photos", "name"),
)
_FOLDER_NAMES = ("directory", "folder", "dir")
# Later groups count only in a table that has none of an earlier one.
_TAG_NAMES = (
    (
        *("tags", "tag", "tagname", "tagnames", "keywords", "keyword", "subject", "subjects"),
        *("hierarchicalsubject", "tagslist", "xpkeywords"),
    ),
    ("labels", "label"),
    ("categories", "category", "classes", "class"),
)
ONE_TAG_NAMES = frozenset({"tag", "tagname", "keyword", "label", "category", "class"})


class Columns(NamedTuple):
    path: int
    folder: int | None
    tags: dict[int, str]
    """The plain name of each column that holds tags."""
    rejected: int | None = None
    start: int | None = None
    """Where a shot starts. Only in a table with `rejected`, which is one of our exports."""


@lru_cache(maxsize=64)
def find_columns(header: tuple[str, ...]) -> Columns | None:
    """The columns that `header` names, if it names both a path and tags."""
    names = [plain_name(name) for name in header]
    path = _first(_PATH_NAMES, names)
    for group in _TAG_NAMES:
        tags = {index: name for index, name in enumerate(names) if name in group}
        if tags and path is not None:
            is_bare_name = "name" in names[path] or names[path] == "file"
            folder = _first(_FOLDER_NAMES, names) if is_bare_name else None
            rejected = _first(("rejected", "rejectedtags"), names)
            return Columns(
                path, folder, tags, rejected, None if rejected is None else _first(("start",), names)
            )
    return None


def plain_name(name: str) -> str:
    """`File name`, `XMP-dc:Subject`, `Tag 2` and `Tags (English):` give filename, subject, tag and tags."""
    unqualified = re.sub(r"\(.*\)", "", name).strip(": ").rpartition(":")[2]
    return "".join(filter(str.isalpha, unqualified.casefold()))


def _first(wanted: Sequence[str], names: Sequence[str]) -> int | None:
    return next((names.index(name) for name in wanted if name in names), None)
