"""Reads a vocabulary: a tag on each line, or a table with a `description` column."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from regiontag.tagfiles.cells import unguarded
from regiontag.tagfiles.columns import plain_name
from regiontag.tagfiles.table_rows import BadLine, records
from regiontag.tagfiles.tables import NOT_UTF_8, STRAY_BYTE, read_text
from regiontag_core.errors import RegiontagError
from regiontag_core.tag_names import TAG_LIMITS, clean_tag, within_limits
from regiontag_core.words.wording import MAX_TEXT_LENGTH, MAX_WORDS

_TAG_COLUMNS = ("tag", "tags", "tagname", "keyword", "keywords", "name", "word", "words", "label", "term")
_MEANING_COLUMNS = ("description", "descriptions", "means", "meaning")
_DELIMITERS, _ROWS_ABOVE_DATA = ",\t;", 50
_BULLET = re.compile(r"(?:[-*•]|\d{1,5}[.)]) +")
_ONE_A_LINE = "Put one tag on each line, or start with the header `tag,description`."


def read_vocabulary(path: Path) -> dict[str, str]:
    """Each tag, with what it means or else nothing."""
    words: dict[str, str] = {}
    try:
        for count, (line, tag, means) in enumerate(_rows(read_text(path, "vocabulary"))):
            if count == MAX_WORDS:
                raise BadLine(line, f"a vocabulary has at most {MAX_WORDS:,} tags.")
            if STRAY_BYTE.search(tag + means):
                raise BadLine(line, NOT_UTF_8)
            if not (within_limits(tag) and clean_tag(tag)) or len(means) > MAX_TEXT_LENGTH:
                raise BadLine(
                    line, f"{TAG_LIMITS}, and a description at most {MAX_TEXT_LENGTH:,} characters."
                )
            words[clean_tag(tag)] = means or words.get(clean_tag(tag), "")
    except BadLine as error:
        raise RegiontagError(f"{path}, {error}") from error
    except OSError as error:
        raise RegiontagError(f"cannot read the vocabulary {path}: {error.strerror}") from error
    if not words:
        raise RegiontagError(f"the vocabulary {path} has no tag. {_ONE_A_LINE}")
    return words


def _rows(text: str) -> Iterator[tuple[int, str, str]]:
    for delimiter in _DELIMITERS:
        for line, cells in islice(records(text[:100_000], delimiter), _ROWS_ABOVE_DATA):
            names = list(map(plain_name, cells))
            tag, means = (
                next((names.index(name) for name in wanted if name in names), None)
                for wanted in (_TAG_COLUMNS, _MEANING_COLUMNS)
            )
            if means is not None and sum(map(bool, cells)) > 1:
                others = (place for place, name in enumerate(names) if name and place != means)
                return _table(text, delimiter, line, cells, next(others, 0) if tag is None else tag, means)
    return _list(text)


def _table(
    text: str, delimiter: str, header_line: int, header: list[str], tag: int, means: int
) -> Iterator[tuple[int, str, str]]:
    is_unclosed = text.count('"') % 2
    width = max(place for place, name in enumerate(header, 1) if name)
    for line, cells in records(text, delimiter):
        if line <= header_line or cells == header or _is_comment(cells[0]):
            continue
        cells += [""] * (width - len(cells))
        if beyond := list(filter(None, cells[width:])):
            if means != width - 1:
                raise BadLine(line, f"more cells than columns. Put quotes around a cell with {delimiter!r}.")
            cells[means] = ", ".join([cells[means], *beyond])
        if "\n" in cells[tag] or ("\n" in cells[means] and is_unclosed):
            raise BadLine(line, "a quote opens here and runs into the next rows. Close or remove it.")
        yield line, unguarded(cells[tag]), " ".join(unguarded(cells[means]).split())


def _list(text: str) -> Iterator[tuple[int, str, str]]:
    """A spreadsheet leaves quotes and empty cells, and people add bullets, a heading and comments."""
    lines = ((number, line.strip(f"{_DELIMITERS} ")) for number, line in enumerate(text.splitlines(), 1))
    rows = list(
        islice(((number, line) for number, line in lines if line and not _is_comment(line)), MAX_WORDS + 9)
    )
    headings = [
        place for place, (_, line) in enumerate(rows[:3]) if plain_name(line) in ("tag", "tags", "keywords")
    ]
    rows = [
        (number, line) for number, line in rows[max(headings, default=-1) + 1 :] if not line.endswith(":")
    ]
    unquoted = [(number, re.sub(r'^"([^"]|"")*"$', "", line)) for number, line in rows]
    several = [number for number, line in unquoted if re.search("[,;\t]", line)]
    # "Paris, France" among plain words is one tag. Where most lines are like it, they are a table's rows.
    if 2 * len(several) > len(rows) or any("\t" in line for _, line in unquoted):
        raise BadLine(several[0], f"this line has several cells. {_ONE_A_LINE}")
    for (number, line), (_, bare) in zip(rows, unquoted, strict=True):
        tag = line if bare else line[1:-1].replace('""', '"')
        yield number, unguarded(tag[bullet.end() :] if (bullet := _BULLET.match(tag)) else tag), ""


def _is_comment(text: str) -> bool:
    """A hashtag is none."""
    return bool(re.match(r"#+(\s|$)|//", text))
