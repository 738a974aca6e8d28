"""The three XMP keyword fields, and how tags map to and from them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from regiontag_core.tag_names import (
    LEVEL_SEPARATOR,
    apart_from,
    clean_tag,
    leaf_of,
    merge_tags,
    parts_of,
    tag_key,
    unique_tags,
    within_limits,
)


class KeywordEdit(NamedTuple):
    """What an export asks of one file's keywords."""

    #: Tags that it should have, besides its own.
    add: Sequence[str] = ()
    remove: Sequence[str] = ()
    #: Its keywords that stay.
    keep: Sequence[str] = ()

    def removed_words(self) -> set[str]:
        """The keys to take out of a flat field: the removed tags' levels, unless another tag needs them."""
        needed = {part for tag in (*self.keep, *self.add) for part in parts_of(tag)}
        return {part for tag in self.remove for part in parts_of(tag)} - needed


class KeywordFields(NamedTuple):
    """The entries of each field, spelt as in the file."""

    flat: Sequence[str] = ()
    """dc:subject: single words."""
    piped: Sequence[str] = ()
    """lr:hierarchicalSubject: `Animals|Bird`."""
    slashed: Sequence[str] = ()
    """digiKam:TagsList: `Animals/Bird`."""

    def tags(self) -> list[str]:
        return merge_tags(filter(within_limits, [*self.piped, *self.slashed_tags(), *self.flat]))

    def slashed_tags(self, known: Iterable[str] = ()) -> list[str]:
        """Each slashed entry as a tag. A slash is a level unless a tag has it in its name, as "AC/DC" has."""
        if not self.slashed:
            return []
        spelt = filter(within_limits, (*self.flat, *self.piped, *known))
        names = {tag_key(_with_slashes(tag)): tag for tag in spelt if "/" in tag}
        paths = (entry.replace("/", LEVEL_SEPARATOR) for entry in self.slashed)
        return [
            names.get(tag_key(entry), path) if within_limits(entry) else path
            for entry, path in zip(self.slashed, paths, strict=True)
        ]

    def followed_by(self, more: "KeywordFields") -> "KeywordFields":
        return KeywordFields(*(_extended(ours, theirs) for ours, theirs in zip(self, more, strict=True)))

    def without(self, edit: KeywordEdit) -> "KeywordFields":
        """Less the tags that the edit removes."""
        paths, words = set(map(tag_key, edit.remove)), edit.removed_words()
        slashed = zip(self.slashed, self.slashed_tags([*edit.keep, *edit.remove]), strict=True)
        return KeywordFields(
            [entry for entry in self.flat if tag_key(entry) not in words],
            [entry for entry in self.piped if tag_key(entry) not in paths],
            [entry for entry, tag in slashed if tag_key(tag) not in paths],
        )

    def removed_by(self, edit: KeywordEdit) -> list[str]:
        """Those of the edit's removed tags of which the fields show something."""
        lost = [apart_from(old, new) for old, new in zip(self, self.without(edit), strict=True)]
        paths = {
            *map(tag_key, lost[1]),
            *map(tag_key, KeywordFields(slashed=lost[2]).slashed_tags(edit.remove)),
        }
        words = set(map(tag_key, lost[0]))
        return [tag for tag in edit.remove if tag_key(tag) in paths or not words.isdisjoint(parts_of(tag))]

    def lacking(self, tags: Iterable[str]) -> list[str]:
        """Those of the tags that no field has, as such or as part of a longer one."""
        present = self.tags()
        return apart_from(merge_tags([*present, *tags]), present)

    def with_tags(self, new: Sequence[str]) -> "KeywordFields":
        """Each field with the new tags, and with those of the other two.

        A manager reads one field and ignores the rest, so a field with only the new tags would hide the old.
        """
        old = self.tags()
        spellings = {tag_key(entry): entry for entry in (*self.flat, *self.piped) if within_limits(entry)}
        paths = [*(spellings.get(tag_key(tag), tag) for tag in old), *new]
        # A manager may be set to leave branches out of dc:subject.
        words = [leaf_of(tag) if self.flat else tag for tag in apart_from(old, self.flat)]
        levels = (level for tag in (*words, *new) for level in tag.split(LEVEL_SEPARATOR))
        slashed = apart_from(paths, self.slashed_tags())
        return self.followed_by(KeywordFields(unique_tags(levels), paths, list(map(_with_slashes, slashed))))


def _with_slashes(tag: str) -> str:
    """Bars that are not set as levels are, as in `this || that`, are the user's own spelling."""
    return tag.replace(LEVEL_SEPARATOR, "/") if tag == clean_tag(tag) else tag


def _extended(entries: Sequence[str], more: Iterable[str]) -> list[str]:
    new: dict[str, str] = {}
    for entry in apart_from(more, entries):
        new.setdefault(tag_key(entry), entry)
    return [*entries, *new.values()]
