"""Plans, writes and undoes changes to XMP sidecars."""

from dataclasses import dataclass
from pathlib import Path

from regiontag.tagfiles.fields import KeywordEdit, KeywordFields
from regiontag.tagfiles.keywords import sidecar_content
from regiontag_core.durable import explained, replacing, sync_folder
from regiontag_core.errors import RegiontagError, UnreadableFile


@dataclass(frozen=True)
class SidecarChange:
    path: Path
    added: list[str]
    before: bytes | None
    """None if the sidecar is new."""
    after: bytes
    removed: list[str]


def plan_sidecar(
    path: Path, edit: KeywordEdit, embedded: KeywordFields, elsewhere: KeywordFields, *, ordered: bool = False
) -> SidecarChange | None:
    """What to write so that a manager that reads the sidecar sees the edit; None if it sees that already.

    Managers show the `embedded` keywords until a sidecar lists some, and then only the sidecar's. So one
    that is written also gets those, and the ones that the file has `elsewhere`. `ordered` is for PhotoPrism.
    """
    from regiontag.tagfiles.xmp import EMPTY_DOCUMENT, XmpDocument

    try:
        with explained("read", path):
            before = content_of(path)
        document = XmpDocument(EMPTY_DOCUMENT if before is None else before)
    except UnreadableFile as error:
        raise UnreadableFile(f"{path} was left alone: it is {error}. Mend it or move it away.") from error
    shown = document.fields() if document.lists_keywords() else embedded
    added, removed = shown.without(edit).lacking(edit.add), shown.removed_by(edit)
    if not (added or removed):
        return None
    staying = shown.followed_by(embedded).followed_by(elsewhere).without(edit)
    document.set_fields(staying.with_tags(added))
    if ordered:
        document.order_subjects()
    return SidecarChange(path, added, before, document.to_bytes(), removed)


def write_sidecar(path: Path, expected: bytes | None, content: bytes | None) -> None:
    """Replaces the sidecar whole, or deletes it for None, unless it has changed from what is `expected`."""
    with explained("write", path):
        if content_of(path) != expected:
            raise RegiontagError(f"{path} changed meanwhile and was left alone. Try again.")
        if content is None:
            path.unlink()
            sync_folder(path.parent)
        else:
            with replacing(path) as stream:
                stream.write(content)


def content_of(path: Path) -> bytes | None:
    if not path.exists():
        return None
    with path.open("rb") as stream:
        return sidecar_content(stream)
