"""Each sidecar as it was before an export. An export is a folder of pages; the last by name is newest."""

import base64
import hashlib
import io
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from regiontag.actions.export.edits import FileEdit
from regiontag.catalogue.rows import NO_ITEM, Exported
from regiontag.tagfiles.history import History, Plan
from regiontag.tagfiles.holdings import Place, gathered, xmp_entries
from regiontag.tagfiles.keywords import read_sidecar
from regiontag.tagfiles.sidecars import SidecarChange
from regiontag_core.ids import ItemId
from regiontag_core.store.base import Store, name_of

_JOURNALS = "exports"


@dataclass(frozen=True)
class Entry:
    sidecar: str
    #: Its content in Base64, or None if the export made it; and the SHA-256 of what the export wrote.
    before: str | None
    after: str
    photo: str
    #: Those that the export added to the catalogue.
    marks: Sequence[Exported]
    #: These find the photo again after a move: its key in the catalogue, its item, and its folder's inode.
    root: str = ""
    relative: str = ""
    item: ItemId = NO_ITEM
    folder: int = 0
    #: What the sidecar's keywords were to the file before, as in a `Plan`.
    own: Sequence[str] = ()
    exported: Sequence[str] = ()
    remnants: Sequence[str] = ()

    @classmethod
    def of(cls, edit: FileEdit, place: Place, change: SidecarChange, marks: list[Exported]) -> Self:
        before = None if change.before is None else base64.b64encode(change.before).decode()
        back = edit.file.history.reversal(place.fields)
        clues = edit.file.root, edit.file.relative, edit.file.item, change.path.parent.stat().st_ino
        return cls(
            str(change.path),
            before,
            _digest(change.after),
            edit.file.path,
            marks,
            *clues,
            back.own,
            back.exported,
            back.remnants,
        )

    @property
    def content_before(self) -> bytes | None:
        return None if self.before is None else base64.b64decode(self.before)

    def is_as_written(self, content: bytes | None) -> bool:
        return content is not None and _digest(content) == self.after


class Journal:
    def __init__(self, store: Store, folder: str) -> None:
        self._store, self._folder = store, folder

    @classmethod
    def latest(cls, store: Store) -> Self | None:
        last = max(store.keys(_JOURNALS), default=None)
        return cls(store, last.rpartition("/")[0]) if last else None

    @classmethod
    def begin(cls, store: Store) -> Self:
        """It sorts after every other, also if the clock has been set back."""
        latest = cls.latest(store)
        after = int(latest._folder.rpartition("/")[2], 16) + 1 if latest else 0
        return cls(store, f"{_JOURNALS}/{max(time.time_ns(), after):016x}")

    def pages(self) -> Iterator[tuple[int, list[Entry]]]:
        for key in sorted(self._store.keys(self._folder)):
            yield (
                int(name_of(key)),
                self._store.get_precious(key, list[Entry], "leave its sidecars as they are"),
            )

    def save(self, page: int, entries: Sequence[Entry]) -> None:
        key = f"{self._folder}/{page:09}.json"
        if entries:
            self._store.put_json(key, entries, durable=True)
        else:
            self._store.delete([key])


def sidecar_plan(place: Place, content: bytes | None, history: History) -> Plan:
    """The plan for giving a sidecar that content, or none."""
    if content is None:
        return Plan(place.fields, {})
    fields = read_sidecar(io.BytesIO(content)).fields
    return Plan(place.fields, gathered(xmp_entries(place, fields, history.entries)))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
