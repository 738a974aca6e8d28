"""How a list of tags is written in one cell of a table, and read from it."""

import re
from collections.abc import Iterable

EXIFTOOL_SEPARATOR = "||"
"""No tag contains it, since no level of a tag is empty."""

_FORMULA = r"[\t\r]|\s*[=+\-@＝＋－＠]"
# Text that already looks guarded is guarded again, so that the guard can always be taken off.
_NEEDS_GUARD = re.compile(rf"'*(?:{_FORMULA})")
_QUOTED = r'"(?:[^"]|"")*"'
# A semicolon between tags, as against the eyes of `;)` or the end of `&amp;`.
_NO_SEPARATOR = r";-?[()](?!\w)|(?<!\S);-?[DPp](?!\w)|&#?\w+;"
_NEEDS_QUOTES = re.compile(r'[;,]|^["\[]|&#?\w+$')


def spreadsheet_safe(text: str) -> str:
    """`text`, behind an apostrophe if a spreadsheet would take it for a formula."""
    return f"'{text}" if _NEEDS_GUARD.match(text) else text


def unguarded(text: str) -> str:
    """The inverse of `spreadsheet_safe`."""
    return text[1:] if text.startswith("'") and _NEEDS_GUARD.match(text) else text


def join_tags(tags: Iterable[str]) -> str:
    """`cat; "Paris, France"; '=1`: a cell that is safe in a spreadsheet and that `split_tags` reads."""
    safe = map(spreadsheet_safe, tags)
    return "; ".join('"' + tag.replace('"', '""') + '"' if _NEEDS_QUOTES.search(tag) else tag for tag in safe)


def separator_in(cell: str) -> str:
    """What the cell shows to stand between tags: a semicolon, else a comma, else nothing."""
    if ";" not in cell and "," not in cell:
        return ""
    if _is_list(cell):
        return ""
    plain = re.sub(rf"{_QUOTED}|{_NO_SEPARATOR}", "", cell)
    return ";" if ";" in plain else "," if "," in plain else ""


def split_tags(cell: str, separators: str) -> list[str]:
    """The tags in `cell`, split at line breaks and at each of `separators`, except within quotes."""
    if _is_list(cell):
        return [double or single for double, single in re.findall(r""""([^"]*)"|'([^']*)'""", cell)]
    ends = rf"{separators}\r\n"
    items = re.findall(rf" *({_QUOTED}) *(?=[{ends}]|\Z)|((?:{_NO_SEPARATOR}|[^{ends}])+)", cell)
    return [unguarded(quoted[1:-1].replace('""', '"') or plain.strip()) for quoted, plain in items]


def _is_list(cell: str) -> bool:
    """As pandas writes one."""
    return re.fullmatch(r"""\[\s*(["'].*["']\s*)?\]""", cell, re.DOTALL) is not None
