"""Adds paths, with tags from a table or from folder names, and describes what is new."""

import logging
from collections.abc import Sequence

from regiontag.actions.dispatch import Dispatcher
from regiontag.actions.drafts import Draft, draft
from regiontag.actions.tag_table import TagTable, import_table
from regiontag.catalogue.catalogue import Catalogue
from regiontag.catalogue.changes import Changes
from regiontag.catalogue.files import FILE_TABLES, leads_of
from regiontag.catalogue.scanning.lineage import with_folder_tags
from regiontag.catalogue.scanning.scan import Scan
from regiontag.records import Added
from regiontag_core import layout, sources
from regiontag_core.ids import ItemId, digest
from regiontag_orchestrator.driver import OnProgress
from regiontag_orchestrator.manifest import Request

log = logging.getLogger("regiontag")

#: A request names the folders of a table's files, in place of more files than this.
_MOST_NAMED = 1000


def add_paths(
    catalogue: Catalogue,
    report: OnProgress,
    paths: Sequence[str],
    table: TagTable | None,
    folder_tags: bool,
    exclude: Sequence[str],
    include: Sequence[str],
) -> Added:
    """A file that the table names is added too, wherever it lies."""
    named = [row.path for row in table.rows] if table else ()
    added = Scan(catalogue, report).run(paths, named, exclude=exclude, include=include)
    if folder_tags:
        _set_folder_tags(catalogue, paths)
    if table:
        import_table(catalogue, table, added)
    counts = {name: getattr(added, name) for name in ("new", "changed", "moved", "unchanged", "missing")}
    skipped = [f"skipped {count:,}: {reason}" for reason, count in added.skipped.items()]
    found = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count) or "none"
    log.info("Files: %s", "; ".join([found, *skipped]))
    return added


def scope_with(table: TagTable | None, paths: Sequence[str]) -> tuple[str, ...]:
    folders = tuple(map(sources.prefix, paths))
    named = [row.path for row in table.rows if not row.path.startswith(folders)] if table else []
    return (
        *paths,
        *dict.fromkeys(named if len(named) <= _MOST_NAMED else (sources.split(path)[0] for path in named)),
    )


def draft_add(dispatcher: Dispatcher, request: Request) -> Draft:
    """What is described already is left out, so an unchanged library needs no planning."""
    catalogue, db = dispatcher.catalogue, dispatcher.catalogue.db
    dispatcher.uploader.provide_under(request.scope)
    kinds, packs = (
        list(map(layout.descriptor, request.preset.cues)),
        sorted(each.key for each in catalogue.packs.refresh()),
    )
    state = digest(request.scope, kinds, packs, db.version(*FILE_TABLES))
    items = db.remembered("undescribed", state, list[ItemId], lambda: undescribed(catalogue, request))
    return draft(catalogue, dispatcher.uploader, request, items)


def undescribed(catalogue: Catalogue, request: Request) -> list[ItemId]:
    packs, items = catalogue.packs, catalogue.files.leads_under(request.scope)
    keyframes = {
        video: [each for shot in shots for each in shot.keyframes]
        for video, shots in packs.notes(layout.SHOTS).items()
    }
    wanted = [*items, *(each for own in keyframes.values() for each in own)]
    described = set.intersection(*(packs.held(layout.descriptor(cue), wanted) for cue in request.preset.cues))
    described.update(video for video, own in keyframes.items() if described.issuperset(own))
    return [item for item in items if item not in described]


def _set_folder_tags(catalogue: Catalogue, folders: Sequence[str]) -> None:
    """A file keeps the tags of folders further out, which an earlier command gave it."""
    files, names = {}, dict[str, list[str]]()
    for folder in folders:
        for file in catalogue.files.under([folder]):
            files[file.path] = file
            names.setdefault(file.path, [*file.folders]).extend(
                (sources.relative_to(file.path, folder) or "").split("/")[:-1]
            )
    changes = Changes(catalogue, leads_of(files.values()))
    for path, file in files.items():
        if file.item and (tagged := with_folder_tags(changes, file, names[path])) != file:
            changes.rows.append(tagged)
    changes.write()
