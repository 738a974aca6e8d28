"""Which of a file's keyword fields hold which entry. A set of fields is a mask of bits."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from enum import IntEnum
from itertools import islice

from regiontag.tagfiles.fields import KeywordFields
from regiontag.tagfiles.keywords import Embedded
from regiontag_core.tag_names import (
    MAX_TAGS_A_PICTURE,
    branches_of,
    clean_tag,
    leaf_of,
    tag_key,
    within_limits,
)

#: Each cleaned entry, with the fields that hold it. The bits are part of the store's format.
Entries = dict[str, int]

_SUBJECT, _HIERARCHY, _TAGS_LIST = 1, 2, 4


class Place(IntEnum):
    """Where XMP is kept, and the first bit of its three fields."""

    FILE = 0
    #: `photo.jpg.xmp`
    OWN_SIDECAR = 3
    #: `photo.xmp`, whose name fits every file of that stem.
    SHARED_SIDECAR = 6

    @property
    def fields(self) -> int:
        return (_SUBJECT | _HIERARCHY | _TAGS_LIST) << self


IPTC, WINDOWS = 1 << 9, 1 << 10
EMBEDDED = Place.FILE.fields | IPTC | WINDOWS
SIDECARS = (Place.OWN_SIDECAR, Place.SHARED_SIDECAR)
#: The fields that hold a tag's levels as single words.
FLAT = sum(_SUBJECT << place for place in Place) | IPTC | WINDOWS
TAGS_LISTS = sum(_TAGS_LIST << place for place in Place)


def xmp_entries(place: Place, fields: KeywordFields, known: Iterable[str]) -> list[tuple[str, int]]:
    """`known` are tags that show which slashes are part of a name."""
    lists = {_HIERARCHY: fields.piped, _TAGS_LIST: fields.slashed_tags(known), _SUBJECT: fields.flat}
    return [(entry, field << place) for field, entries in lists.items() for entry in entries]


def embedded_entries(embedded: Embedded, known: Iterable[str]) -> list[tuple[str, int]]:
    return [
        *xmp_entries(Place.FILE, embedded.xmp or KeywordFields(), known),
        *((keyword, IPTC) for keyword in (embedded.iptc.keywords() if embedded.iptc else ())),
        *((keyword, WINDOWS) for keyword in embedded.windows),
    ]


def gathered(held: Iterable[tuple[str, int]]) -> Entries:
    """Joins the spellings of an entry, and leaves out what is past the limits on keywords."""
    spellings: dict[str, str] = {}
    entries: Entries = {}
    for text, fields in held:
        if fields and within_limits(text) and (key := tag_key(text)):
            entry = spellings.get(key) or spellings.setdefault(key, clean_tag(text))
            entries[entry] = entries.get(entry, 0) | fields
    return dict(islice(entries.items(), MAX_TAGS_A_PICTURE))


def only(entries: Mapping[str, int], fields: int) -> Entries:
    return {entry: mask & fields for entry, mask in entries.items() if mask & fields}


class Holdings:
    def __init__(self, entries: Mapping[str, int]) -> None:
        self.by_key = {tag_key(entry): fields for entry, fields in entries.items()}
        self._branches: dict[str, int] = defaultdict(int)
        for key, fields in self.by_key.items():
            for branch in branches_of(key):
                self._branches[branch] |= fields

    def exactly(self, tag: str) -> int:
        return self.by_key.get(tag_key(tag), 0)

    def whole(self, tag: str) -> int:
        """The fields that have the tag, or one in its branch."""
        return self.exactly(tag) | self._branches.get(tag_key(tag), 0)

    def showing(self, tag: str) -> int:
        """The fields in which a manager shows the tag: whole, or by its leaf in a flat field."""
        return self.whole(tag) | self.exactly(leaf_of(tag)) & FLAT
