"""Uploaded queries. The latest few are held in memory, and are a file only while a search reads one."""

import contextlib
import io
import tempfile
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from regiontag_core.errors import RegiontagError
from regiontag_core.ids import item_of
from regiontag_core.inputs import Box, Input
from regiontag_core.media.identity import content_id
from regiontag_core.media.images import decode_picture
from regiontag_core.vision.picture import Picture

_MOST_HELD = 4


@dataclass(frozen=True)
class Upload:
    id: str
    content: bytes
    size: tuple[int, int]
    #: By picture id: the whole of it, and the boxes that have been searched for.
    parts: dict[str, Box | None] = field(default_factory=dict)


class Uploads:
    def __init__(self) -> None:
        self._held: dict[str, Upload] = {}
        self._holding = threading.Lock()

    def add(self, content: bytes) -> Upload:
        size, id = decode_picture(io.BytesIO(content)).original_size, content_id(io.BytesIO(content))
        with self._holding:
            upload = self._held.get(id) or Upload(id, content, size, {id: None})
            others = [each for each in self._held.values() if each.id != upload.id]
            self._held = {each.id: each for each in [*others, upload][-_MOST_HELD:]}
        return upload

    def picture(self, id: str) -> Picture | None:
        """The upload, or the part of one, that a picture id names."""
        upload = next((each for each in self._held.values() if id in each.parts), None)
        return decode_picture(io.BytesIO(upload.content), upload.parts[id]) if upload else None

    @contextlib.contextmanager
    def as_file(self, id: str, box: Box | None) -> Iterator[Path]:
        """The upload as a file. Afterwards that is gone."""
        if not (upload := self._held.get(id)):
            raise RegiontagError("the server no longer holds this upload; choose the picture again")
        upload.parts[Input(item_of(id), False, 0, box=box).id] = box
        with tempfile.TemporaryDirectory(prefix="regiontag-") as folder:
            path = Path(folder, "upload")
            path.write_bytes(upload.content)
            yield path
