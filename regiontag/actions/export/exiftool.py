"""Exports through exiftool, which the user runs on the table."""

import logging
import os
from collections.abc import Sequence

from regiontag.actions.export.destinations import Destination, text_output
from regiontag.actions.export.edits import FileEdit, record_plans
from regiontag.catalogue.catalogue import Catalogue
from regiontag.tagfiles.exiftool_table import ExiftoolRow, plan_row, write_exiftool_table
from regiontag.tagfiles.history import Plan
from regiontag.tagfiles.holdings import EMBEDDED, embedded_entries, gathered
from regiontag_core.errors import RegiontagError
from regiontag_core.tag_names import apart_from

log = logging.getLogger("regiontag")

_CARRY_IPTC = (".jpg", ".jpeg", ".tif", ".tiff", ".dng")


def export_for_exiftool(
    catalogue: Catalogue, edits: Sequence[FileEdit], out: Destination, manager: str | None
) -> int:
    """A row for each file that changes."""
    rows, plans = [], []
    for edit in edits:
        with_iptc = manager == "photoprism" and os.path.splitext(edit.file.path)[1].lower() in _CARRY_IPTC
        try:
            row = plan_row(edit.file.path, edit.embedded(), edit.keywords, with_iptc=with_iptc)
        except RegiontagError as error:
            if edit.is_news:
                log.warning("%s has no row: it %s", edit.file.path, error)
            continue
        if row:
            rows.append(row)
            plans.append((edit.file.path, _plan(edit, row)))
            if row.is_partial:
                log.warning(
                    "A field of %s is left as it is, since exiftool would split a keyword at its bars",
                    edit.file.path,
                )
    record_plans(catalogue, plans)
    with text_output(out) as stream:
        write_exiftool_table(rows, stream)
    if removing := sum(1 for row in rows if row.removed):
        log.info("Files that lose a rejected or removed keyword: %s", f"{removing:,}")
    return len(rows)


def _plan(edit: FileEdit, row: ExiftoolRow) -> Plan:
    entries = gathered(embedded_entries(row.after, [*edit.file.history.entries, *row.added]))
    return Plan(
        EMBEDDED, entries, exported=apart_from(row.added, edit.file.history.own), instance=row.after.instance
    )
