"""Reads a photo of the collection: its file, or its preview."""

import contextlib
from collections.abc import Iterator
from typing import BinaryIO

from regiontag_core.errors import MissingObject, UnreadableFile
from regiontag_core.media.identity import content_id
from regiontag_core.media.images import decode_picture, decode_preview, encode_preview
from regiontag_core.store import layout
from regiontag_core.store.base import fanned
from regiontag_core.store.inputs import Input
from regiontag_core.vision.picture import Picture
from regiontag_workers.tasks.files import changed
from regiontag_workers.workspace import Workspace


class Unusable(Exception):
    """Its arguments are the item and the cause."""


@contextlib.contextmanager
def as_added(workspace: Workspace, file: Input) -> Iterator[BinaryIO]:
    """The file from its start. Raises `OSError` if its bytes are not the ones that were added."""
    with workspace.open(file) as stream:
        if content_id(stream) != file.item:
            raise changed(workspace.store, file)
        stream.seek(0)
        yield stream


@contextlib.contextmanager
def opened(workspace: Workspace, file: Input) -> Iterator[BinaryIO]:
    """`as_added`, where any failure to read or decode becomes `Unusable`."""
    try:
        with as_added(workspace, file) as stream:
            yield stream
    except OSError as error:
        raise Unusable(file.item, f"cannot be read: {error.strerror or error}") from None
    except UnreadableFile as error:
        raise Unusable(file.item, str(error)) from None


def preview(workspace: Workspace, file: Input) -> Picture:
    """With the size of its original. One that is lost or damaged is made again."""
    key = fanned(layout.PREVIEWS, file.item)
    with contextlib.suppress(MissingObject, UnreadableFile):
        return decode_preview(workspace.store.get(key))
    with opened(workspace, file) as stream:
        jpeg = encode_preview(decode_picture(stream))
    workspace.store.put(key, jpeg)
    return decode_preview(jpeg)
