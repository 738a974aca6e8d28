"""The keywords that photo managers leave in files and sidecars, field by field and spelt as they are."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import BinaryIO, NamedTuple

from regiontag.tagfiles.containers import metadata_blocks
from regiontag.tagfiles.fields import KeywordFields
from regiontag.tagfiles.iptc import Iptc, read_iptc
from regiontag_core.errors import UnreadableFile
from regiontag_core.tag_names import within_limits

# Most cameras' XMP has none of these, and is then not parsed. The last one marks UTF-16.
_SIGNS_OF_KEYWORDS = (b"ubject", b"TagsList", b"Region", b"PersonInImage", b"InstanceID", b"<\0")
#: darktable's masks make sidecars of a few megabytes.
_MAX_SIDECAR_BYTES = 64 << 20


class Embedded(NamedTuple):
    #: These two are None if the file has no such block.
    xmp: KeywordFields | None = None
    iptc: Iptc | None = None
    windows: Sequence[str] = ()
    #: The names of face regions and of the persons shown. Managers often repeat them as keywords.
    people: Sequence[str] = ()
    #: The XMP's `InstanceID`.
    instance: str = ""

    def fields(self) -> KeywordFields:
        """All its keywords in XMP's terms."""
        older = filter(str.strip, [*(self.iptc.keywords() if self.iptc else ()), *self.windows])
        return (self.xmp or KeywordFields()).followed_by(KeywordFields(list(older)))


class Sidecar(NamedTuple):
    fields: KeywordFields
    lists_keywords: bool
    people: Sequence[str] = ()


def read_embedded(stream: BinaryIO, known: Iterable[str] = ()) -> Embedded:
    """The keywords in a seekable picture or video. Damaged metadata gives what could be read.

    `known` are the photo's keywords from elsewhere, by which poor copies in IPTC are recognised.
    """
    blocks = metadata_blocks(stream)
    packets = [data for kind, data in blocks if kind == "xmp"]
    xmp, people, instance = KeywordFields(), [], ""
    for data in packets:
        if any(sign in data for sign in _SIGNS_OF_KEYWORDS):
            from regiontag.tagfiles.xmp import XmpDocument

            with suppress(UnreadableFile):
                document = XmpDocument(data, salvage=True)
                xmp, instance = xmp.followed_by(document.fields()), instance or document.instance()
                people += document.people()
    records = [data for kind, data in blocks if kind == "iptc" and data]
    iptc = read_iptc(records, filter(within_limits, [*known, *xmp.piped, *xmp.flat])) if records else None
    windows = ";".join(data.decode("utf-16-le", "ignore") for kind, data in blocks if kind == "windows")
    words = windows.replace("\0", "").split(";") if windows else []
    return Embedded(xmp if packets else None, iptc, words, people, instance)


def read_sidecar(stream: BinaryIO) -> Sidecar:
    """Raises UnreadableFile if it is broken."""
    from regiontag.tagfiles.xmp import XmpDocument

    document = XmpDocument(sidecar_content(stream))
    return Sidecar(document.fields(), document.lists_keywords(), document.people())


def sidecar_content(stream: BinaryIO) -> bytes:
    content = stream.read(_MAX_SIDECAR_BYTES + 1)
    if len(content) > _MAX_SIDECAR_BYTES:
        raise UnreadableFile(f"larger than a sidecar's limit of {_MAX_SIDECAR_BYTES >> 20} MiB")
    return content
