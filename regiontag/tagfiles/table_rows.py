"""Splits a tag table's text into rows: CSV or TSV with any layout, or JSON."""

import csv
import json
import os
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from regiontag.tagfiles.cells import EXIFTOOL_SEPARATOR, unguarded
from regiontag.tagfiles.columns import EXIFTOOL_HEADER, Columns, find_columns

#: A parsed row takes many times the memory of its text.
_MAX_ROW = 1_000_000
_USUAL_ROW = 4096
_TOO_LONG = f"this row is longer than {_MAX_ROW:,} characters. Give each photo a row of its own."
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n|\Z)")
_DELIMITERS = ",\t;|"
_ROWS_ABOVE_DATA = 50
_EXTENSION = r"\.(?:[A-Za-z][A-Za-z0-9]{1,3}|3gp|3fr)"
_FILE_NAME = re.compile(rf".*{_EXTENSION}", re.DOTALL)
_JSON_GAP = re.compile(r"(?:[\s,\[\]]|(?:#|//).*)*+")
_ADD_HEADER = "Start the table with a header that names a `path` column and a `tags` column."


#: Text that is still to be split, or a ready list of tags.
Cell = str | tuple[str, ...]


class Row(NamedTuple):
    line: int
    path: str
    cells: tuple[tuple[str, Cell], ...]
    """Each tag column's name, with its cell."""
    rejected: Cell | None = None
    start: str = ""


class BadLine(Exception):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"line {line}: {problem}")


def rows_of(text: str) -> Iterator[Row]:
    return _json_rows(text) if re.match(rf'{_JSON_GAP.pattern}\{{\s*["\']', text) else _delimited_rows(text)


def _named_file(line: int, columns: Columns, values: list[Any]) -> str:
    name = values[columns.path]
    if not isinstance(name, str) or not name.strip():
        raise BadLine(line, "this row names no file. Give every row its path.")
    folder = "" if columns.folder is None else values[columns.folder]
    return f"{folder}/{name}" if folder and not os.path.isabs(name) else name


def _json_rows(text: str) -> Iterator[Row]:
    for line, entry in _json_values(text):
        if not isinstance(entry, dict):
            raise BadLine(line, 'expected an object such as {"path": "a.jpg", "tags": ["cat"]}.')
        # Writers leave the key out for a photo without tags.
        columns = find_columns(tuple(entry)) or find_columns((*entry, "tags"))
        if columns is None:
            raise BadLine(line, f'no "path" among the keys {", ".join(entry)}. Add or rename one.')
        values = [*entry.values(), None]
        cells = [(name, values[index]) for index, name in columns.tags.items() if values[index] is not None]
        yield Row(
            line,
            _named_file(line, columns, values),
            tuple((name, _json_cell(line, cell)) for name, cell in cells),
            None if columns.rejected is None else _json_cell(line, values[columns.rejected]),
            "" if columns.start is None else str(values[columns.start] or ""),
        )


def _json_values(text: str) -> Iterator[tuple[int, Any]]:
    """Each value with its line, whether they follow one another or stand in an array, as exiftool's do."""
    decoder = json.JSONDecoder(parse_int=str, parse_float=str)
    line, start, end = 1, 0, 0
    while (match := _JSON_GAP.match(text, end)) and match.end() < len(text):
        line, start = line + text.count("\n", start, match.end()), match.end()
        try:
            try:
                value, length = decoder.raw_decode(text[start : start + _USUAL_ROW])
            except json.JSONDecodeError:
                value, length = decoder.raw_decode(text[start : start + _MAX_ROW])
        except (json.JSONDecodeError, RecursionError) as error:
            if len(text) > start + _MAX_ROW and text.find("}", start, start + _MAX_ROW) < 0:
                raise BadLine(line, _TOO_LONG) from error
            cause = getattr(error, "msg", "nested too deeply")
            raise BadLine(line, f"not valid JSON ({cause}). Mend or remove this record.") from error
        end = start + length
        yield line, value


def _json_cell(line: int, value: Any) -> Cell:
    if isinstance(value, str):
        return value
    items = value if isinstance(value, list) else [value]
    tags = [item.get("tag", item.get("name", item)) if isinstance(item, dict) else item for item in items]
    if not all(tag is None or isinstance(tag, str) for tag in tags):
        raise BadLine(line, f'{json.dumps(value)[:60]} is not a list of tags. Write them as ["cat", "dog"].')
    return tuple(tag for tag in tags if tag)


def _lines(text: str) -> Iterator[str]:
    """A StringIO would hold four bytes for each character."""
    for number, match in enumerate(_LINE.finditer(text), 1):
        if match.end() - match.start() > _MAX_ROW:
            raise BadLine(number, _TOO_LONG)
        yield match[0]


def records(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, each with the line on which it starts."""
    reader = csv.reader(_lines(text), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for record in reader:
            if any(cells := [cell.strip() for cell in record]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise BadLine(line, f"not a row of a table ({error}). Check that its quotes are closed.") from error


def _layout(text: str) -> tuple[str, int, list[str], Columns]:
    """The delimiter, the first line of data, the header and its meaning."""
    top = text[:100_000]
    for delimiter in _DELIMITERS:
        for line, cells in islice(records(top, delimiter), _ROWS_ABOVE_DATA):
            if columns := find_columns(tuple(cells)):
                return delimiter, line + 1, cells, columns
    if first_file := re.search(rf'{_EXTENSION}"? *([,\t;])', top):
        above: list[str] = []
        for line, cells in islice(records(top, first_file[1]), _ROWS_ABOVE_DATA):
            if len(cells) > 1 and _FILE_NAME.fullmatch(cells[0]):
                if sum(map(bool, above)) > 2:
                    raise BadLine(line - 1, f"which of {', '.join(above)} holds the tags? {_ADD_HEADER}")
                return first_file[1], line, [], Columns(0, None, {1: "tags"})
            above = cells
    raise BadLine(1, f"found no column of files with a column of tags. {_ADD_HEADER}")


def _delimited_rows(text: str) -> Iterator[Row]:
    delimiter, first_line, header, columns = _layout(text)
    width = max((index + 1 for index, name in enumerate(header) if name), default=2)
    swallowed_row = re.compile(rf'[\r\n].*{_EXTENSION}"? *{re.escape(delimiter)}')
    from_exiftool_export = header[: len(EXIFTOOL_HEADER)] == EXIFTOOL_HEADER
    if from_exiftool_export:  # Its further columns only repeat these.
        columns = find_columns(tuple(EXIFTOOL_HEADER)) or columns
    for line, cells in records(text, delimiter):
        if line < first_line or cells == header or _is_comment(cells):
            continue
        if any(("\n" in cell or "\r" in cell) and swallowed_row.search(cell) for cell in cells):
            raise BadLine(line, "a quote opens here and runs into the next rows. Close or remove it.")
        cells += [""] * (width - len(cells))
        if any(cells[width:]):
            cells[width - 1] = _overflowing_tags(line, cells, width, columns, delimiter)
        yield Row(
            line,
            unguarded(_named_file(line, columns, cells)),
            tuple(
                (
                    name,
                    tuple(cells[index].split(EXIFTOOL_SEPARATOR)) if from_exiftool_export else cells[index],
                )
                for index, name in columns.tags.items()
            ),
            None if columns.rejected is None else cells[columns.rejected],
            "" if columns.start is None else cells[columns.start],
        )


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("#") and not any(map(_FILE_NAME.fullmatch, cells))


def _overflowing_tags(line: int, cells: list[str], width: int, columns: Columns, delimiter: str) -> str:
    """The last cell of a row such as `a.jpg,cat,dog`, whose tags were typed without quotes."""
    tags = [cell for cell in cells[width - 1 :] if cell]
    has_score = any(re.fullmatch(r"\d*[.,]\d+", tag) for tag in tags)
    if width - 1 not in columns.tags or has_score or not _FILE_NAME.fullmatch(cells[columns.path]):
        raise BadLine(
            line,
            f"{width - 1 + len(tags)} cells where {width} were expected. Name every column in a header, "
            f"and put quotes around a cell that contains {delimiter!r}.",
        )
    return (", " if delimiter == "," else "; ").join(tags)
