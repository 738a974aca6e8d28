"""Getting tags out."""

import logging
from typing import TYPE_CHECKING, Literal, TextIO

from regiontag.api.connection import PathName, Paths
from regiontag.api.decisions import DecisionMethods
from regiontag.library.scanning import catch_up
from regiontag.records import Results
from regiontag.tagfiles.managers import Manager, checked_manager

if TYPE_CHECKING:
    from regiontag.tagfiles.records import ExportRecord
    from regiontag.tagfiles.sidecars import SidecarChange

log = logging.getLogger("regiontag")

TableFormat = Literal["csv", "jsonl", "parquet", "exiftool", "vtt"]


class ExportMethods(DecisionMethods):
    def export(
        self,
        out: PathName | TextIO,
        format: TableFormat,
        paths: Paths = (),
        *,
        proposed: bool = False,
        manager: Manager | None = None,
    ) -> int:
        """Writes existing and accepted tags, with unreviewed proposals on request. Returns the row count."""
        from regiontag.exporting.destinations import require_replaceable
        from regiontag.exporting.edits import file_edits
        from regiontag.exporting.exiftool import export_for_exiftool
        from regiontag.exporting.tables import write_table

        (library, _), named = self.open(), checked_manager(manager)
        require_replaceable(library, out)
        if format != "exiftool":
            return write_table(self._export_records(paths, proposed), format, out)
        catch_up(library, self._known(library, paths))
        return export_for_exiftool(
            library, file_edits(library, self._export_records(paths, proposed)), out, named
        )

    def export_sidecars(
        self,
        paths: Paths = (),
        *,
        proposed: bool = False,
        write: bool = False,
        manager: Manager | None = None,
    ) -> "Results[SidecarChange]":
        """The changes to XMP sidecars that an export makes. They are made only with `write`."""
        from regiontag.exporting.edits import file_edits
        from regiontag.exporting.sidecars import export_sidecars

        (library, _), named = self.open(), checked_manager(manager)
        scan = catch_up(library, self._known(library, paths))
        edits = file_edits(library, self._export_records(paths, proposed))
        return export_sidecars(library, edits, scan.sidecars, named, write)

    def undo_export(self) -> Results[str]:
        """Puts the sidecars back as they were before the latest written export."""
        from regiontag.exporting.undoing import undo_sidecars

        return undo_sidecars(self.open()[0])

    def _export_records(self, paths: Paths, proposed: bool) -> "list[ExportRecord]":
        from regiontag.exporting.tables import export_records

        library, _ = self.open()
        proposals = self.proposals(paths)
        if not proposed and (count := sum(len(each.tags) for each in proposals)):
            log.info("%s unreviewed proposals are left out; --proposed includes them", f"{count:,}")
        return export_records(library, self._known(library, paths), proposals if proposed else [])
