"""Reads users' files, of which a bad one never stops a job."""

import contextlib
import io
import logging
from collections.abc import Iterator
from typing import BinaryIO

from regiontag_core import layout
from regiontag_core.errors import RegiontagError, UnreadableFile
from regiontag_core.media.identity import content_id
from regiontag_core.media.images import decode_picture, decode_preview, encode_preview
from regiontag_core.vision.picture import Picture
from regiontag_workers.task import Original
from regiontag_workers.workspace import Workspace

log = logging.getLogger(__name__)


@contextlib.contextmanager
def isolated(workspace: Workspace, original: Original, *, for_good: bool = True) -> Iterator[None]:
    """Notes the file as unusable if the block fails. Unless it may be back next time, that is `for_good`."""
    try:
        yield
    except OSError as error:
        workspace.unusable[original.id] = f"cannot be read: {error.strerror or error}"
    except UnreadableFile as error:
        workspace.unusable[original.id] = str(error)
        if for_good:
            workspace.pack.note(layout.FAILURE, original.id, str(error))
    except (RegiontagError, MemoryError):
        raise
    except Exception as error:
        log.debug("describing %s failed", original.id, exc_info=True)
        workspace.unusable[original.id] = f"cannot be described: {type(error).__name__}: {error}"


@contextlib.contextmanager
def as_added(workspace: Workspace, original: Original) -> Iterator[BinaryIO]:
    """The file from its start. Raises `OSError` if its bytes are not the ones that were added."""
    file = workspace.input(original)
    with workspace.open(original) as stream:
        # Hashing a whole video again for each window would cost more than decoding it.
        if stream.seek(0, io.SEEK_END) != file.size if file.video else content_id(stream) != file.item:
            if file.source is not None or original.stored is None:
                raise OSError(0, "it changed after it was added; add it again")
            workspace.store.delete([original.stored.key] * (not original.stored.length))
            raise OSError(0, "its copy in the store was damaged; add the file again")
        stream.seek(0)
        yield stream


def decoded(workspace: Workspace, original: Original) -> Picture:
    """Also makes its preview, if it has none."""
    with as_added(workspace, original) if original.page else workspace.open(original) as stream:
        picture = decode_picture(stream, workspace.input(original).box if original.page else None)
    if original.preview is None:
        workspace.pack.add(layout.PREVIEW, original.id, encode_preview(picture))
    return picture


def preview(workspace: Workspace, original: Original) -> Picture:
    """With the size of its original."""
    assert original.preview is not None
    return decode_preview(workspace.read(original.preview))
