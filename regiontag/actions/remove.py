"""Takes files out of the collection, and deletes what nothing needs. No original is touched."""

from collections.abc import Sequence

from regiontag.catalogue.catalogue import Catalogue
from regiontag.catalogue.changes import Changes
from regiontag.catalogue.files import leads_of
from regiontag.catalogue.rows import File
from regiontag.records import Cleaned
from regiontag_core.answers import PROPOSALS
from regiontag_core.store.log import GRACE_SECONDS
from regiontag_orchestrator.gc import FOLDERS, collect_garbage, erase_items


def remove_files(catalogue: Catalogue, leaving: Sequence[File]) -> None:
    """An item goes with its last path, and takes its tags, decisions, descriptors and previews along."""
    files, paths = catalogue.files, {file.path for file in leaving}
    versions = {file.item: files.versions(file.item) for file in leaving if file.item}
    held = files.with_items({item for own in versions.values() for item in own})
    staying = {item for item in held if any(file.path not in paths for file in held[item])}
    items = {earlier for item in versions.keys() - staying for earlier in versions[item]} - staying
    changes = Changes(catalogue, items)
    for companion in (
        file for own in files.led_by(leads_of(leaving)).values() for file in own if file.is_companion
    ):
        if (photo := files.photo_beside(companion)) and (companion.path in paths) != (photo.path in paths):
            changes.part(photo.item, companion.item)
    for item in items:
        changes.forget_item(item)
    changes.gone += leaving
    changes.write()
    if items:
        catalogue.proposals.compact(erasing=items)
        erase_items(catalogue.packs, items, catalogue.snapshot_id())


def clean(catalogue: Catalogue, grace: float) -> Cleaned:
    def sizes() -> dict[str, int]:
        return {
            each.key: each.size
            for folder in (*FOLDERS, PROPOSALS)
            for each in catalogue.store.objects(folder)
        }

    before = sizes()
    catalogue.proposals.compact()
    collect_garbage(
        catalogue.packs, catalogue.files.items(), catalogue.snapshot_id(), catalogue.proposals.jobs(), grace
    )
    after = sizes()
    catalogue.compact(max(grace, GRACE_SECONDS))  # Last, since it needs room.
    return Cleaned(len(before.keys() - after.keys()), max(0, sum(before.values()) - sum(after.values())))
