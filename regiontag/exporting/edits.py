"""What an export changes in each file's keywords, whichever way it gets there."""

import itertools
from collections.abc import Iterable
from typing import NamedTuple

from regiontag.library.library import Library
from regiontag.library.tags import tag_record_key
from regiontag.tagfiles.fields import KeywordEdit
from regiontag.tagfiles.history import History, Plan
from regiontag.tagfiles.holdings import Holdings
from regiontag.tagfiles.keywords import Embedded, read_embedded
from regiontag.tagfiles.names import LEVEL_SEPARATOR, among, apart_from, unique_tags
from regiontag.tagfiles.records import ExportRecord
from regiontag_core.errors import RegiontagError
from regiontag_core.media.skipping import package_around
from regiontag_core.store.opening import in_bucket


class FileEdit(NamedTuple):
    path: str
    keywords: KeywordEdit
    history: History

    @property
    def is_news(self) -> bool:
        """False if the file had all of it at the last scan. Then it is no failure that it cannot be read."""
        return bool(self.keywords.remove) or not all(
            map(Holdings(self.history.entries).whole, self.keywords.add)
        )

    def embedded(self) -> Embedded:
        """As the file has them now."""
        if package := package_around(self.path):
            raise RegiontagError(f"lies in {package}, where nothing is written")
        try:
            with open(self.path, "rb") as stream:
                return read_embedded(stream, self.history.entries)
        except FileNotFoundError:
            raise RegiontagError("is missing") from None
        except OSError as error:
            raise RegiontagError(f"cannot be read: {error.strerror}") from error


def file_edits(library: Library, records: Iterable[ExportRecord]) -> list[FileEdit]:
    """For each file on this machine that is to gain or lose a keyword. A video has all its shots' tags."""
    files, tags, edits = library.files, library.tags, []
    for path, group in itertools.groupby(records, key=lambda record: record.path):
        shots, history = list(group), library.history(path)
        wanted = unique_tags(tag for shot in shots for tag in shot.keywords)
        # Managers keep a Live Photo's keywords with its photo.
        is_clip = path in files.companions and files.media[path].kind == "video"
        held = Holdings(history.entries)
        add = [] if is_clip else apart_from(wanted, filter(held.whole, history.own))
        rejected = [tag for tag in shots[0].rejected if all(tag in shot.rejected for shot in shots)]
        withdrawn = (tag for tag in history.exported if tags.was_dropped(files.item(path), tag))
        remove = apart_from([*among(history.keywords, rejected), *withdrawn, *history.remnants], wanted)
        if (add or remove) and not in_bucket(path):
            keywords = KeywordEdit(add, unique_tags(remove), apart_from(history.keywords, remove))
            edits.append(FileEdit(path, keywords, history))
    return edits


def record_plans(library: Library, plans: Iterable[tuple[str, Plan]]) -> dict[str, list[str]]:
    """Notes what is about to be written into each path's keywords, so that it never becomes the user's own.

    Exported tags are also marked for the picture, since a copy of the file takes them along. Returns the
    keys of each path's new marks.
    """
    files, known = library.files, library.catalogue.table("exported")
    histories: dict[str, History] = {}
    marks: dict[str, dict[str, str]] = {}
    for path, plan in plans:
        history = histories[path] = (histories.get(path) or library.history(path)).planning(plan)
        # Some managers keep only the levels of a hierarchy, as flat keywords.
        names = (name for tag in plan.exported for name in (tag, *tag.split(LEVEL_SEPARATOR)))
        keys = {tag_record_key(files.media[path].item, name): name for name in apart_from(names, history.own)}
        marks.setdefault(path, {}).update({key: name for key, name in keys.items() if key not in known})
    library.write(
        {
            "keywords": {files.keys[path]: history.to_json() for path, history in histories.items()},
            "exported": {key: name for each in marks.values() for key, name in each.items()},
        }
    )
    return {path: list(each) for path, each in marks.items()}
