"""The keywords of an IPTC-IIM block."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from regiontag_core.tag_names import LEVEL_SEPARATOR

_CHARACTER_SET, _KEYWORD = b"\x01\x5a", b"\x02\x19"
_UTF_8 = b"\x1b%G"
_KEYWORD_BYTES = 64
_JOINER = re.compile(rb" *[,;] *")


class Iptc(NamedTuple):
    #: Each entry, with the keywords that it stands for: itself, or those of which it is a poor copy.
    entries: dict[str, list[str]]
    #: False if its other text is in an undeclared Latin, which declaring UTF-8 would garble.
    may_be_utf_8: bool = True

    def keywords(self) -> list[str]:
        return [keyword for keywords in self.entries.values() for keyword in keywords]

    def can_hold(self, keyword: str) -> bool:
        encoding = "utf-8" if self.may_be_utf_8 else "cp1252"
        coded = keyword.encode(encoding, "replace")
        return len(coded) <= _KEYWORD_BYTES and coded.decode(encoding) == keyword


def read_iptc(blocks: Iterable[bytes], known: Iterable[str]) -> Iptc:
    """`known` are the photo's other keywords. An entry may be a cut, lossy or joined copy of some."""
    datasets = [dataset for block in blocks for dataset in _datasets(block)]
    originals = {
        keyword.encode(encoding, "replace")[:_KEYWORD_BYTES]: keyword
        for tag in known
        for keyword in (tag, *tag.split(LEVEL_SEPARATOR))
        for encoding in ("cp1252", "utf-8")
    }
    declared = (_CHARACTER_SET, _UTF_8) in datasets
    entries = {
        _decoded(value, declared): _copied(value, originals) or [_decoded(value, declared)]
        for name, value in datasets
        if name == _KEYWORD
    }
    others = (value for name, value in datasets if name != _KEYWORD)
    return Iptc(entries, declared or all(map(_is_utf_8, others)))


def _copied(entry: bytes, originals: dict[bytes, str]) -> list[str]:
    """Some versions of darktable wrote all keywords into one entry, which is then cut at its limit."""
    if entry in originals:
        return [originals[entry]]
    parts = _JOINER.split(entry)
    if len(entry) == _KEYWORD_BYTES and len(parts) > 1 and parts[-1] not in originals:
        parts.pop()
    return [originals[part] for part in parts] if all(part in originals for part in parts) else []


def _datasets(block: bytes) -> Iterator[tuple[bytes, bytes]]:
    position = 0
    while block.startswith(b"\x1c", position):
        start, size = position + 5, int.from_bytes(block[position + 3 : position + 5])
        if size & 0x8000:  # the size of the size
            digits = size & 0x7FFF
            start, size = start + digits, int.from_bytes(block[start : start + digits])
        if start + size > len(block):
            return
        yield block[position + 1 : position + 3], block[start : start + size]
        position = start + size


def _is_utf_8(value: bytes) -> bool:
    return value.decode("utf-8", "ignore").encode() == value


def _decoded(keyword: bytes, declared_utf_8: bool) -> str:
    """The Metadata Working Group's rule: undeclared text is UTF-8 if it is valid as such, else Latin."""
    return keyword.decode("utf-8" if declared_utf_8 or _is_utf_8(keyword) else "cp1252", "ignore")
