"""Names a file by its content, leaving out the metadata that photo managers rewrite."""

import hashlib
import io
import re
import struct
import zlib
from collections import defaultdict
from collections.abc import Iterator
from typing import BinaryIO

from regiontag_core.ids import ItemId, item_of
from regiontag_core.media.kinds import HEAD_BYTES, format_of
from regiontag_core.media.orientation import exif_from_png_text, stated_orientation

_BLOCK = 1 << 18
_LARGEST_METADATA = 1 << 24

_PNG_PICTURE_CHUNKS = {b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"cICP", b"acTL", b"fcTL", b"fdAT"}
_WEBP_PICTURE_CHUNKS = {b"VP8 ", b"VP8L", b"ALPH", b"ANIM", b"ANMF", b"ICCP"}
_JPEG_END = re.compile(b"\xff\xd9")  # Three times as fast as bytes.find.
_XMP_SEGMENT = b"http://ns.adobe.com/xap/1.0/\0"

# Pieces of a file, each with the name of the part that it belongs to.
_Parts = Iterator[tuple[bytes, bytes]]


class _Damaged(Exception):
    """The file's structure cannot be followed."""


def content_id(stream: BinaryIO) -> ItemId:
    """32 hex digits of a SHA-256 over a seekable stream.

    For JPEG, PNG and WebP it covers the coded pixels, the colour profile and the orientation. For other
    formats, and for damaged files, it covers every byte.
    """
    stream.seek(0)
    parts = _PART_READERS.get(format_of(stream.read(HEAD_BYTES)) or "")
    if parts:
        try:
            return item_of(_hash_parts(parts(stream)))
        except (_Damaged, struct.error, zlib.error):
            pass
    stream.seek(0)
    digest = hashlib.sha256()
    while block := stream.read(_BLOCK):
        digest.update(block)
    return item_of(digest.hexdigest()[:32])


def _hash_parts(parts: _Parts) -> str:
    """Hashes each part apart, since writers reorder them."""
    digests: defaultdict[bytes, hashlib._Hash] = defaultdict(hashlib.sha256)
    metadata: dict[bytes, bytes] = {}
    for name, piece in parts:
        if name in (b"exif", b"xmp"):
            metadata.setdefault(name, piece)
        else:
            digests[name].update(piece)
    if not digests:
        raise _Damaged
    orientation = stated_orientation(metadata.get(b"exif", b""), metadata.get(b"xmp", b""))
    summary = b"".join(name + digests[name].digest() for name in sorted(digests))
    return hashlib.sha256(bytes([orientation]) + summary).hexdigest()[:32]


def _blocks(stream: BinaryIO, length: int) -> Iterator[bytes]:
    while length > 0:
        block = stream.read(min(length, _BLOCK))
        if not block:
            raise _Damaged
        length -= len(block)
        yield block


def _metadata(stream: BinaryIO, length: int) -> bytes:
    if not 0 <= length <= _LARGEST_METADATA:
        raise _Damaged
    return b"".join(_blocks(stream, length))


def _next_jpeg_marker(stream: BinaryIO) -> int:
    """Passes over padding and stray bytes, as decoders do."""
    previous = b""
    for _ in range(_BLOCK):
        byte = stream.read(1)
        if not byte:
            break
        if previous == b"\xff" and byte not in b"\0\xff":
            return byte[0]
        previous = byte
    raise _Damaged


def _jpeg_parts(stream: BinaryIO) -> _Parts:
    stream.seek(2)
    while (marker := _next_jpeg_marker(stream)) != 0xDA:
        (length,) = struct.unpack(">H", stream.read(2))
        body = _metadata(stream, length - 2)
        if marker < 0xE0:
            yield b"tables", struct.pack(">BH", marker, length) + body
        elif marker == 0xE1 and body.startswith(b"Exif\0\0"):
            yield b"exif", body
        elif marker == 0xE1 and body.startswith(_XMP_SEGMENT):
            yield b"xmp", body
        elif marker == 0xE2 and body.startswith(b"ICC_PROFILE\0"):
            yield b"profile", body[14:]
        elif marker == 0xEE and body.startswith(b"Adobe"):
            yield b"colour transform", body[11:12]
    # What follows the end marker is not the picture: an MPO's other views, a gain map, a maker's trailer.
    last_byte = b""
    while block := stream.read(_BLOCK):
        if marker_found := _JPEG_END.search(last_byte + block):
            yield b"scans", block[: marker_found.end() - len(last_byte)]
            return
        yield b"scans", block
        last_byte = block[-1:]


def _inflate(packed: bytes) -> bytes:
    return zlib.decompressobj().decompress(packed, _LARGEST_METADATA)


def _png_parts(stream: BinaryIO) -> _Parts:
    stream.seek(8)
    while True:
        length, name = struct.unpack(">I4s", stream.read(8))
        if name == b"IEND":
            return
        if name in _PNG_PICTURE_CHUNKS:
            yield from ((name, block) for block in _blocks(stream, length))
        elif name == b"eXIf":
            yield b"exif", _metadata(stream, length)
        elif name in (b"iCCP", b"tEXt", b"zTXt", b"iTXt"):
            keyword, _, body = _metadata(stream, length).partition(b"\0")
            if name == b"iCCP":
                yield name, _png_text(name, body)
            elif keyword == b"XML:com.adobe.xmp":
                yield b"xmp", _png_text(name, body)
            elif keyword == b"Raw profile type exif":
                yield b"exif", exif_from_png_text(_png_text(name, body).decode("latin-1"))
        else:
            stream.seek(length, io.SEEK_CUR)
        stream.read(4)


def _png_text(chunk: bytes, body: bytes) -> bytes:
    """The value in a chunk, given what follows its keyword."""
    if chunk == b"tEXt":
        return body
    if chunk == b"iTXt":
        text = body[2:].split(b"\0", 2)[-1]
        return _inflate(text) if body.startswith(b"\1") else text
    return _inflate(body[1:])


def _webp_parts(stream: BinaryIO) -> _Parts:
    stream.seek(4)
    (riff_length,) = struct.unpack("<I", stream.read(4))
    position = 12
    while position < riff_length + 8:
        stream.seek(position)
        name, length = struct.unpack("<4sI", stream.read(8))
        if name in _WEBP_PICTURE_CHUNKS:
            yield from ((name, block) for block in _blocks(stream, length))
        elif name in (b"EXIF", b"XMP "):
            yield name.strip().lower(), _metadata(stream, length)
        position += 8 + length + length % 2


_PART_READERS = {"JPEG": _jpeg_parts, "PNG": _png_parts, "WebP": _webp_parts}
