"""What an export changes in each file's keywords, whichever way it gets there."""

from collections.abc import Sequence
from typing import NamedTuple

from regiontag.actions.export.selection import Selection
from regiontag.actions.listing import known_files
from regiontag.catalogue.catalogue import Catalogue
from regiontag.catalogue.changes import Changes
from regiontag.catalogue.rows import Dropped, Exported, File
from regiontag.catalogue.scanning.scan import catch_up
from regiontag.catalogue.scanning.sidecar_finder import SidecarFinder
from regiontag.catalogue.tags import with_companions
from regiontag.tagfiles.fields import KeywordEdit
from regiontag.tagfiles.history import Plan
from regiontag.tagfiles.holdings import Holdings
from regiontag.tagfiles.keywords import Embedded, read_embedded
from regiontag_core.errors import RegiontagError
from regiontag_core.media.skipping import package_around
from regiontag_core.store.opening import in_bucket
from regiontag_core.tag_names import LEVEL_SEPARATOR, among, apart_from, tag_key, unique_tags


class FileEdit(NamedTuple):
    file: File
    keywords: KeywordEdit

    @property
    def is_news(self) -> bool:
        """False if the file had all of it at the last scan. Then it is no failure that it cannot be read."""
        return bool(self.keywords.remove) or not all(
            map(Holdings(self.file.history.entries).whole, self.keywords.add)
        )

    def embedded(self) -> Embedded:
        """As the file has them now."""
        if package := package_around(self.file.path):
            raise RegiontagError(f"lies in {package}, where nothing is written")
        try:
            with open(self.file.path, "rb") as stream:
                return read_embedded(stream, self.file.history.entries)
        except FileNotFoundError:
            raise RegiontagError("is missing") from None
        except OSError as error:
            raise RegiontagError(f"cannot be read: {error.strerror}") from error


def file_edits(catalogue: Catalogue, selection: Selection) -> tuple[list[FileEdit], SidecarFinder]:
    """For each file on this machine that is to gain or lose a keyword. A video has all its shots' tags."""
    scan, edits = catch_up(catalogue, (file.path for file in known_files(catalogue, selection.paths))), []
    dropped = {
        row[:2] for _, row in with_companions(catalogue.db.numbered(Dropped, "TRUE"), catalogue.files.leads())
    }
    for file, shots in selection.records(catalogue):
        history, wanted = file.history, unique_tags(tag for shot in shots for tag in shot.keywords)
        # Managers keep a Live Photo's keywords with its photo.
        add = (
            []
            if file.is_live_clip
            else apart_from(wanted, filter(Holdings(history.entries).whole, history.own))
        )
        rejected = [tag for tag in shots[0].rejected if all(tag in shot.rejected for shot in shots)]
        withdrawn = (tag for tag in history.exported if (file.lead, tag_key(tag)) in dropped)
        remove = apart_from([*among(history.keywords, rejected), *withdrawn, *history.remnants], wanted)
        if (add or remove) and not in_bucket(file.path):
            edits.append(
                FileEdit(file, KeywordEdit(add, unique_tags(remove), apart_from(history.keywords, remove)))
            )
    return edits, scan.sidecars


def record_plans(catalogue: Catalogue, plans: Sequence[tuple[str, Plan]]) -> dict[str, list[Exported]]:
    """Notes what is about to be written into each path's keywords, so that it never becomes the user's own.

    Exported tags are also marked for the picture, since a copy of the file takes them along. Returns each
    path's new marks.
    """
    files = catalogue.files.at(path for path, _ in plans)
    changes, marks = (
        Changes(catalogue, (file.item for file in files.values())),
        {path: list[Exported]() for path in files},
    )
    for path, plan in plans:
        file = files[path] = files[path]._replace(history=files[path].history.planning(plan))
        # Some managers keep only the levels of a hierarchy, as flat keywords.
        names = apart_from(
            (name for tag in plan.exported for name in (tag, *tag.split(LEVEL_SEPARATOR))), file.history.own
        )
        marks[path] += [
            Exported(file.item, tag_key(name), name)
            for name in names
            if not changes.get(Exported, file.item, tag_key(name))
        ]
    catalogue.write([*files.values(), *(mark for own in marks.values() for mark in own)])
    return marks
