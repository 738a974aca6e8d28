"""Copies of PNG and WebP files without the flaws that cost no pixels, which viewers also pass over."""

import struct
import zlib

_PNG_PIXEL_CHUNKS = {b"IHDR", b"PLTE", b"IDAT"}
_PNG_APPEARANCE_CHUNKS = {b"tRNS", b"cICP", b"eXIf", b"iTXt"}


def mended_png(content: bytes) -> bytes:
    """With only the chunks that affect the picture, less the optional ones that fail their checksum."""
    kept, position = [content[:8]], 8
    while position + 8 <= len(content):
        length, name = struct.unpack_from(">I4s", content, position)
        chunk = content[position : position + 12 + length]
        is_profile = name == b"iCCP" and chunk[8:].partition(b"\0")[2].startswith(b"\0")
        is_intact = zlib.crc32(chunk[4:-4]) == int.from_bytes(chunk[-4:])
        if name in _PNG_PIXEL_CHUNKS or (is_intact and (is_profile or name in _PNG_APPEARANCE_CHUNKS)):
            kept.append(chunk)
        position += len(chunk)
    return b"".join(kept)


def mended_webp(content: bytes) -> bytes:
    """Up to its last whole chunk. Metadata follows the pixels, so a cut may have taken only that."""
    end = 12
    while end + 8 <= len(content):
        (length,) = struct.unpack_from("<I", content, end + 4)
        if end + 8 + length > len(content):
            break
        end += 8 + length + length % 2
    return b"RIFF" + struct.pack("<I", end - 8) + content[8:end].ljust(end - 8, b"\0")
