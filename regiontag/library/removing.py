"""Takes files out of the collection. The files themselves are never touched."""

from collections.abc import Sequence

from regiontag.library.library import Library
from regiontag.library.tag_changes import TagChanges
from regiontag_orchestrator.cleaning import erase_items


def remove_paths(library: Library, paths: Sequence[str]) -> None:
    """An item goes with its last path, and takes its tags, decisions, descriptors and previews along."""
    files, leaving = library.files, set(paths)
    staying = {file.item for path, file in files.media.items() if path not in leaving}
    items = {files.media[path].item for path in leaving} - staying
    items |= {earlier for item in items for earlier in library.versions(item)} - staying
    changes = TagChanges(library, files)
    for companion, photo in files.companions.items():
        if (companion in leaving) != (photo in leaving):
            changes.part(files.media[photo].item, files.media[companion].item)
    for path in leaving:
        changes.forget_file(files.keys[path])
    for item in items:
        changes.forget_item(item)
    changes.write()
    if items:
        erase_items(library.store, items)
