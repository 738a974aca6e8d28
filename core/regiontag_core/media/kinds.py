"""What kind of file a name, or its first bytes, stand for."""

import re
from typing import Literal

from regiontag_core.media.video_signatures import starts_a_video

Kind = Literal["photo", "raw", "video", "sidecar"]

HEAD_BYTES = 4096
_SIGNATURE_BYTES = 64

_EXTENSIONS: dict[Kind, str] = {
    "photo": "jpg jpeg jpe jfif mpo png apng tif tiff webp gif bmp heic heif hif avif jxl",
    "raw": "3fr arw cr2 cr3 crw dcr dng erf fff iiq kdc mef mos mrw nef nrw orf pef raf rw2 rwl sr2 srf srw",
    "video": "mp4 m4v mov qt 3gp 3g2 f4v mkv webm "
    "avi divx m2ts m2t mpg mpeg mpe m1v m2v vob vro wmv dv flv ogv",
    "sidecar": "xmp",
}
_KINDS = {extension: kind for kind, extensions in _EXTENSIONS.items() for extension in extensions.split()}
# Videos share these with TypeScript, Go modules, music and much else, so they claim no kind.
_SHARED_EXTENSIONS = {"ts", "mts", "mod", "tod", "dat", "dif", "asf", "ogg", "ogm", "mxf", "rm", "rmvb"}
# Sound in a container whose first bytes may be the same as a video's.
_SOUND_EXTENSIONS = {"m4a", "m4b", "m4p", "m4r", "f4a", "3ga", "aac", "aax", "mka", "weba"}

# The first match wins. Many formats share the "ftyp" box of MP4, and differ in the brands it lists.
_SIGNATURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "WebP": rb"RIFF....WEBP",
    "GIF": rb"GIF8[79]a",
    "BMP": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "JXL": rb"\xff\x0a|\0\0\0\x0cJXL \r\n\x87\n",
    "RAW": rb"II\*\0....CR\x02|IIR[OS]|MMOR|IIU\0|FUJIFILMCCD-RAW|\0MRM|II....HEAPCCDR|....ftypcrx ",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "AVIF": rb"....ftyp(?:....)*?avi[fs]",
    "HEIF": rb"....ftyp(?:hei[cxms]|hev[cxms]|mif[12]|msf1)",
    "audio": rb"....ftyp(?:M4[ABP]|F4[AB]) ",
    "video": rb"....(?:ftyp|moov|mdat)|\0\0\0\x08wide|\x1a\x45\xdf\xa3",
}
_SIGNATURE = re.compile(
    b"|".join(b"(?P<%b>%b)" % (name.encode(), pattern) for name, pattern in _SIGNATURES.items()), re.DOTALL
)


def kind_of(name: str) -> Kind | None:
    """The kind that a file name's extension claims, in any case."""
    return _KINDS.get(_extension(name))


def may_be_video(name: str) -> bool:
    """Whether videos have this extension, even if other files do too."""
    return kind_of(name) == "video" or _extension(name) in _SHARED_EXTENSIONS


def is_sound(name: str) -> bool:
    """Whether the extension says that a file which `sniff` takes for a video holds only sound."""
    return _extension(name) in _SOUND_EXTENSIONS


def _extension(name: str) -> str:
    _, dot, extension = name.rpartition(".")
    return extension.lower() if dot else ""


def format_of(head: bytes) -> str | None:
    """The format that starts with these bytes. Most camera RAW files start as a TIFF does."""
    if match := _SIGNATURE.match(head[:_SIGNATURE_BYTES]):
        return match.lastgroup
    return "video" if starts_a_video(head[:HEAD_BYTES]) else None


def sniff(head: bytes) -> Literal["photo", "video"] | None:
    """The kind of a file by its first `HEAD_BYTES`. Camera RAW counts as a photo."""
    found = format_of(head)
    if found in (None, "audio"):
        return None
    return "video" if found == "video" else "photo"
