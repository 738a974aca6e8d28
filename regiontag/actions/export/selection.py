"""What an export says about each photo and shot."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from regiontag.actions.annotate import stored_annotations
from regiontag.actions.decide import require_score
from regiontag.actions.listing import known_files
from regiontag.catalogue.catalogue import Catalogue
from regiontag.catalogue.files import leads_of
from regiontag.catalogue.rows import File
from regiontag.tagfiles.export_record import ExportRecord
from regiontag_core.errors import RegiontagError

log = logging.getLogger("regiontag")


@dataclass(frozen=True)
class Selection:
    paths: Sequence[str]
    #: Whether open proposals go too, and from which score.
    proposed: bool
    min_score: float | None

    def records(self, catalogue: Catalogue) -> Iterator[tuple[File, list[ExportRecord]]]:
        """Each file, with a record for the photo or for each shot."""
        if self.min_score is not None and not self.proposed:
            raise RegiontagError("--min-score goes with --proposed")
        files = known_files(catalogue, self.paths)
        found = stored_annotations(catalogue, files, self.min_score)
        require_score(self.min_score, {each.method for each in found})
        if not self.proposed and (count := sum(len(each.tags) for each in found)):
            log.info("%s unreviewed proposals are left out; --proposed includes them", f"{count:,}")
        proposed = {each.id: [(tag.tag, tag.score) for tag in each.tags] for each in found if self.proposed}
        taggings, several = catalogue.tags().of(leads_of(files)), catalogue.files.with_several_files()
        for file, subjects in catalogue.subjects(files):
            yield (
                file,
                [
                    ExportRecord(
                        path,
                        taggings[id].kept_in(file) if file.lead in several else list(taggings[id].kept),
                        proposed.get(id, []),
                        list(taggings[id].rejected),
                        start,
                        end,
                    )
                    for path, id, _, start, end in subjects
                ],
            )
