"""The table that `exiftool -csv=` writes into the photos themselves."""

import os
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TextIO

from regiontag.tagfiles.cells import EXIFTOOL_SEPARATOR, spreadsheet_safe
from regiontag.tagfiles.columns import EXIFTOOL_HEADER
from regiontag.tagfiles.fields import KeywordEdit, KeywordFields
from regiontag.tagfiles.iptc import Iptc
from regiontag.tagfiles.keywords import Embedded
from regiontag_core.ids import digest
from regiontag_core.tag_names import apart_from, tag_key

_FURTHER_COLUMNS = ["IPTC:Keywords", "IPTC:CodedCharacterSet", "EXIF:XPKeywords", "XMP-xmpMM:InstanceID"]
#: exiftool passes over an empty cell. This one deletes its field if it is named as `MissingTagValue`, and
#: leaves a blank entry if not.
_EMPTIED = " "
_NEEDS_QUOTES = re.compile(r'[",\r\n]|\A \Z')


class ExiftoolRow(NamedTuple):
    path: str
    before: Embedded
    after: Embedded
    added: list[str]
    removed: list[str]
    #: It has a keyword that exiftool would split, so that keyword's field is left as it is.
    is_partial: bool


def plan_row(
    path: str, before: Embedded, edit: KeywordEdit, *, with_iptc: bool = False
) -> ExiftoolRow | None:
    """What the file's fields become; None if they have the edit already. exiftool replaces whole fields.

    IPTC and Windows keywords are kept in step where the file has them. `with_iptc` adds IPTC elsewhere too.
    """
    shown, xmp = before.fields(), before.xmp or KeywordFields()
    added, removed = shown.without(edit).lacking(edit.add), shown.removed_by(edit)
    if not (added or removed):
        return None
    wanted = shown.without(edit).with_tags(added)
    fields = KeywordFields(
        *(
            [entry for entry in new if _survives_splitting(entry)] if _can_be_written(old) else old
            for old, new in zip(xmp, wanted, strict=True)
        )
    )
    words, iptc = edit.removed_words(), before.iptc
    if (with_iptc or (iptc and iptc.entries)) and _can_be_written(iptc.entries if iptc else ()):
        iptc = _edited_iptc(iptc or Iptc({}), words, wanted.flat)
    windows = [word for word in before.windows if tag_key(word) not in words]
    after = before._replace(xmp=fields, iptc=iptc, windows=windows)
    if _cells(after, before) == _cells(before, before):
        return None
    # A scan knows by this that the table was applied, also if the keywords were edited after that.
    instance = f"xmp.iid:{digest(path, before.instance, _cells(after, before))}"
    is_partial = not all(map(_can_be_written, xmp))
    return ExiftoolRow(path, before, after._replace(instance=instance), added, removed, is_partial)


def write_exiftool_table(rows: Iterable[ExiftoolRow], out: TextIO) -> None:
    out.write(",".join([*EXIFTOOL_HEADER, *_FURTHER_COLUMNS]) + "\n")
    for row in rows:
        # exiftool spells paths with forward slashes on every system.
        cells = [row.path.replace(os.sep, "/"), *_cells(row.after, row.before), row.after.instance]
        out.write(",".join(map(_quoted, cells)) + "\n")


def _edited_iptc(iptc: Iptc, removed: set[str], flat: Sequence[str]) -> Iptc:
    """Adobe's programs prefer IPTC that another program has changed, so it gets every word."""
    kept = Iptc(
        {entry: words for entry, words in iptc.entries.items() if removed.isdisjoint(map(tag_key, words))}
    )
    new = (
        word
        for word in apart_from(flat, kept.keywords())
        if iptc.can_hold(word) and _survives_splitting(word)
    )
    return iptc._replace(entries=kept.entries | {word: [word] for word in new})


def _cells(after: Embedded, before: Embedded) -> list[str]:
    xmp = zip(after.xmp or KeywordFields(), before.xmp or KeywordFields(), strict=True)
    cells = [_cell(new) if (new or old) and _can_be_written(new) else "" for new, old in xmp]
    iptc, old_iptc = after.iptc or Iptc({}), before.iptc or Iptc({})
    if iptc.entries == old_iptc.entries:
        cells += ["", ""]
    else:
        cells += [_cell(iptc.entries), "UTF8" if iptc.may_be_utf_8 else ""]
    return [*cells, "" if list(after.windows) == list(before.windows) else _cell(after.windows, ";")]


def _can_be_written(entries: Iterable[str]) -> bool:
    return all(map(_survives_splitting, entries))


def _survives_splitting(entry: str) -> bool:
    return EXIFTOOL_SEPARATOR not in entry and not entry.endswith("|")


def _cell(entries: Iterable[str], separator: str = EXIFTOOL_SEPARATOR) -> str:
    """exiftool would keep a guarding apostrophe, so a formula is made harmless by never coming first."""
    cell = separator.join(sorted(filter(str.strip, entries), key=_is_formula))
    # If one has to, a space makes the cell text. exiftool drops it, unless the cell is in quotes.
    return f" {cell}" if _is_formula(cell) else cell or _EMPTIED


def _is_formula(text: str) -> bool:
    return not text.startswith("'") and spreadsheet_safe(text) != text


def _quoted(cell: str) -> str:
    """The csv module would not quote a lone space, and exiftool would then drop it."""
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell
