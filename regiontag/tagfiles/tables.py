"""Reads the user's table of tags: CSV, TSV or JSON Lines, with a row a photo or a row a tag."""

import functools
import os
import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from regiontag.tagfiles.cells import separator_in, split_tags
from regiontag.tagfiles.columns import ONE_TAG_NAMES
from regiontag.tagfiles.fields import KeywordFields
from regiontag.tagfiles.table_rows import BadLine, Cell, Row, rows_of
from regiontag_core.errors import RegiontagError
from regiontag_core.tag_names import MAX_TAGS_A_PICTURE, TAG_LIMITS, unique_tags, within_limits

MAX_TABLE_BYTES = 100_000_000
_CODE_FENCE = re.compile(r"^```\w*(?=\r?$)", re.MULTILINE)
#: What decoding makes of a byte that is not UTF-8. Only a file's name may have one.
STRAY_BYTE = re.compile("[\udc80-\udcff]")
_SAVE_AS_TEXT = 'Save the table as "CSV UTF-8".'
NOT_UTF_8 = f"this is not UTF-8 text. {_SAVE_AS_TEXT}"
_TOO_MANY = f"this picture has more than {MAX_TAGS_A_PICTURE:,} tags. Check which column holds the paths."
_NOT_TEXT = {
    b"PK\x03\x04": "a spreadsheet (xlsx, ods or Numbers)",
    b"\xd0\xcf\x11\xe0": "an Excel workbook (xls)",
    b"PAR1": "a Parquet file",
}

_Cells = tuple[tuple[str, Cell], ...]


class TagRow(NamedTuple):
    """All that a table says about one file, or one shot."""

    line: int
    path: str
    """Absolute with links unresolved, or an `s3://` address, which a Path would garble."""
    tags: list[str]
    rejected: list[str] | None = None
    """None if the table has no such column."""
    start: float | None = None


def read_tag_table(path: Path) -> list[TagRow]:
    """The files in the table's order, each with the line that first names it. One may have no tags."""
    try:
        files = _by_file(rows_of(read_text(path, "tag table")))
        at_commas = _commas_separate(files.values())
        tags_in = functools.lru_cache(1 << 16)(functools.partial(_tags, at_commas=at_commas))
        folder, rows = os.path.abspath(path.parent), []
        for (name, start), contents in files.items():
            first, tags, rejected = min(contents.values()), list[str](), None
            for (cells, refused), line in contents.items():
                try:
                    tags += tags_in(cells)
                    if refused is not None:
                        rejected = [*(rejected or ()), *tags_in((("tags", refused),))]
                except ValueError as error:
                    raise BadLine(line, str(error)) from None
                if max(len(tags), len(rejected or ())) > MAX_TAGS_A_PICTURE:
                    raise BadLine(line, _TOO_MANY)
            file = _absolute(name, folder)
            # An export of ours may also name a file that has gone since.
            if rejected is None and STRAY_BYTE.search(name) and not os.path.lexists(file):
                raise BadLine(first, NOT_UTF_8)
            tags = unique_tags(tags) if len(contents) > 1 else tags
            rows.append(TagRow(first, file, tags, rejected, _seconds(first, start)))
        return rows
    except BadLine as error:
        raise RegiontagError(f"{path}, {error}") from error
    except OSError as error:
        raise RegiontagError(f"cannot read the tag table {path}: {error.strerror}") from error


def looks_like_tag_table(head: bytes) -> bool:
    try:
        return any(row.cells for row in islice(rows_of(head.decode("utf-8-sig", "replace")), 1))
    except BadLine:
        return False


def read_text(path: Path, what: str) -> str:
    with path.open("rb") as stream:
        data = stream.read(MAX_TABLE_BYTES + 1)
    if kind := _NOT_TEXT.get(data[:4]):
        raise RegiontagError(f"the {what} {path} is {kind}, not text. {_SAVE_AS_TEXT}")
    if len(data) > MAX_TABLE_BYTES:
        raise RegiontagError(
            f"the {what} {path} is larger than {MAX_TABLE_BYTES // 10**6} MB. Split it and add each part."
        )
    text = data.decode("utf-8-sig", "surrogateescape")
    if (nul := text.find("\0")) >= 0:
        problem = (
            NOT_UTF_8
            if STRAY_BYTE.match(text)
            else f"a NUL character, which text does not have. {_SAVE_AS_TEXT}"
        )
        raise BadLine(text.count("\n", 0, nul) + 1, problem)
    return _CODE_FENCE.sub("", text)


def _by_file(rows: Iterable[Row]) -> dict[tuple[str, str], dict[tuple[_Cells, Cell | None], int]]:
    """For each name and start, its distinct rows with their lines. Equal rows share their memory."""
    files: dict[tuple[str, str], dict[tuple[_Cells, Cell | None], int]] = {}
    shared = functools.lru_cache(1 << 16)(lambda content: content)
    repeats = Counter[str]()
    for row in rows:
        contents = files.setdefault((row.path, row.start), {})
        contents.setdefault(content := shared((row.cells, row.rejected)), row.line)
        repeats[row.path] += contents[content] != row.line
        if len(contents) > MAX_TAGS_A_PICTURE or repeats[row.path] > 10 * MAX_TAGS_A_PICTURE:
            raise BadLine(row.line, _TOO_MANY)
    if files and not any(cells for contents in files.values() for cells, _ in contents):
        first = min(next(iter(files.values())).values())
        raise BadLine(first, 'no record has "tags". Give the key that holds them this name.')
    return files


def _commas_separate(files: Iterable[dict[tuple[_Cells, Cell | None], int]]) -> bool:
    """Where lists are made with semicolons, "Paris, France" is one tag. A stray one decides nothing."""
    counts, lines = Counter[str](), dict[str, int]()
    for contents in files:
        for (cells, _), line in contents.items():
            for name, cell in cells:
                if isinstance(cell, str) and name not in ONE_TAG_NAMES and (separator := separator_in(cell)):
                    counts[separator] += 1
                    lines.setdefault(separator, line)
    if 0 < counts[";"] < counts[","]:
        raise BadLine(
            lines[";"],
            f"a semicolon stands between tags here, but line {lines[',']} and most others have commas. "
            "Use one of the two throughout, or name the column `tag` if the commas are part of the tags.",
        )
    return not counts[";"]


def _tags(cells: _Cells, at_commas: bool) -> list[str]:
    """Raises ValueError with what is wrong."""
    fields: dict[str, list[str]] = {"hierarchicalsubject": [], "tagslist": [], "flat": []}
    for name, cell in cells:
        separators = ";," if at_commas and name not in ONE_TAG_NAMES else ";"
        fields.get(name, fields["flat"]).extend(
            split_tags(cell, separators) if isinstance(cell, str) else cell
        )
    keywords = KeywordFields(fields["flat"], fields["hierarchicalsubject"], fields["tagslist"])
    for tag in (*keywords.flat, *keywords.piped, *keywords.slashed_tags()):
        if not within_limits(tag):
            raise ValueError(f"{TAG_LIMITS}. Shorten the one that starts with {tag[:30]!r}.")
        if STRAY_BYTE.search(tag):
            raise ValueError(NOT_UTF_8)
    return keywords.tags()


def _seconds(line: int, start: str) -> float | None:
    """A spreadsheet may have put its decimal comma in."""
    if start and not re.fullmatch(r"\d{1,9}([.,]\d*)?([eE][+-]?0?\d)?", start):
        raise BadLine(line, f"the start {start[:30]!r} is not a number of seconds.")
    return float(start.replace(",", ".")) if start else None


def _absolute(name: str, folder: str) -> str:
    if name.startswith("s3://"):
        return name
    if name.startswith("file://"):
        from urllib.request import url2pathname

        name = url2pathname(name.removeprefix("file://").removeprefix("localhost"))
    if "\\" in name and not os.path.lexists(os.path.join(folder, name)):
        name = name.replace("\\", "/")
    if re.match(r"[A-Za-z]:/", name):  # absolute, even where there are no drives
        return os.path.normpath(name)
    return os.path.normpath(os.path.join(folder, os.path.expanduser(name) if name[:2] == "~/" else name))
