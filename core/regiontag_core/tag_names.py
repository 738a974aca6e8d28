"""How tags are spelt and compared. A tag is a string whose hierarchy levels are joined by `|`."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import NewType

from regiontag_core.errors import RegiontagError

#: Equal for tags that differ only in case or Unicode form.
TagKey = NewType("TagKey", str)

LEVEL_SEPARATOR = "|"
ANY_YEAR = "<year>"
#: Far above any real keyword. The work on a tag grows with the square of its depth.
MAX_TAG_LENGTH, MAX_TAG_LEVELS = 1000, 32
MAX_TAGS_A_PICTURE = 5000
TAG_LIMITS = f"a tag has 1 to {MAX_TAG_LENGTH:,} characters and at most {MAX_TAG_LEVELS} levels"

_BOOKKEEPING = ("darktable", "_Digikam_Internal_Tags_", "_Digikam_root_tag_")
_PEOPLE_BRANCHES = (
    *("People", "Person", "Persons", "Faces", "Who", "Personen", "Leute", "Personnes", "Personas", "Gente"),
    *("Persone", "Pessoas", "Mensen", "Personer", "Ihmiset", "Osoby", "Ludzie", "Lidé", "Emberek", "Kişiler"),
    *("Люди", "人物", "사람"),
)
# `People|*` spares the plain keyword "people", which says what a picture shows and names nobody.
DEFAULT_IGNORED: tuple[str, ...] = (*_BOOKKEEPING, ANY_YEAR, *(f"{name}|*" for name in _PEOPLE_BRANCHES))

# Terminal colour codes and control characters.
# Joiners (U+200C, U+200D) stay: Persian words and emoji are spelt with them.
_INVISIBLE = re.compile(
    r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\u200b\ud800-\udfff\ufeff\ufffe\uffff]"
)
_YEAR = re.compile(r"(18|19|20)[0-9][0-9]")


def within_limits(text: str) -> bool:
    return len(text) <= MAX_TAG_LENGTH and text.count(LEVEL_SEPARATOR) < MAX_TAG_LEVELS


def checked_tag(text: str) -> str:
    """`clean_tag` for a tag that the user typed."""
    if not (within_limits(text) and (tag := clean_tag(text))):
        raise RegiontagError(TAG_LIMITS)
    return tag


@lru_cache(maxsize=1 << 14)
def clean_tag(text: str) -> str:
    """`text` in NFC, with single spaces, trimmed levels and no control characters; "" if nothing is left."""
    visible = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    levels = (" ".join(level.split()) for level in visible.split(LEVEL_SEPARATOR))
    return LEVEL_SEPARATOR.join(level for level in levels if level)


@lru_cache(maxsize=1 << 16)
def tag_key(tag: str) -> TagKey:
    return TagKey(unicodedata.normalize("NFC", unicodedata.normalize("NFD", clean_tag(tag)).casefold()))


def unique_tags(tags: Iterable[str]) -> list[str]:
    """The cleaned tags in order, each in the first spelling met."""
    by_key: dict[str, str] = {}
    for tag in tags:
        key = tag_key(tag)
        if key and key not in by_key:
            by_key[key] = clean_tag(tag)
    return list(by_key.values())


def merge_tags(tags: Iterable[str]) -> list[str]:
    """`unique_tags` without those that only repeat part of a hierarchical one.

    Photo managers store `Animals|Bird|Falcon` together with `Animals|Bird`, `Animals`, `Bird` and `Falcon`.
    """
    unique = unique_tags(tags)
    repeats = {part for tag in unique if LEVEL_SEPARATOR in tag for part in parts_of(tag) - {tag_key(tag)}}
    return [tag for tag in unique if tag_key(tag) not in repeats]


@lru_cache(maxsize=1 << 14)
def parts_of(tag: str) -> frozenset[str]:
    """The keys of all that managers store for one tag: itself, its branches and its levels."""
    key = tag_key(tag)
    return frozenset([key, *key.split(LEVEL_SEPARATOR), *branches_of(key)])


def leaf_of(tag: str) -> str:
    return tag.rpartition(LEVEL_SEPARATOR)[2]


def apart_from(tags: Iterable[str], others: Iterable[str]) -> list[str]:
    """Those of `tags` that are not among `others` in any spelling."""
    keys = set(map(tag_key, others))
    return [tag for tag in tags if tag_key(tag) not in keys]


def among(tags: Iterable[str], others: Iterable[str]) -> list[str]:
    keys = set(map(tag_key, others))
    return [tag for tag in tags if tag_key(tag) in keys]


def is_ignored(tag: str, patterns: Collection[str]) -> bool:
    """Whether a pattern covers `tag`.

    `Places` covers that tag and its whole branch, `Places|*` only what is below it, and `<year>` any tag
    that is just a year from 1800 to 2099.
    """
    ignored, key = _pattern_keys(tuple(patterns)), tag_key(tag)
    if key in ignored or (ANY_YEAR in ignored and _YEAR.fullmatch(key)):
        return True
    return any(branch in ignored or f"{branch}|*" in ignored for branch in branches_of(key))


def branches_of(tag: str) -> list[str]:
    """`A|B|C` gives `A` and `A|B`."""
    levels = tag.split(LEVEL_SEPARATOR)
    return [LEVEL_SEPARATOR.join(levels[:depth]) for depth in range(1, len(levels))]


@lru_cache(maxsize=16)
def _pattern_keys(patterns: tuple[str, ...]) -> frozenset[str]:
    return frozenset(map(tag_key, patterns))
