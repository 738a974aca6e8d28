"""The tags that need no example, and the words that a job is given."""

import logging
from collections.abc import Iterable, Mapping

from regiontag.catalogue.catalogue import Catalogue
from regiontag.catalogue.rows import Listed, Setting
from regiontag.records import Tag
from regiontag_core.errors import RegiontagError
from regiontag_core.inputs import Labelling
from regiontag_core.tag_names import TagKey, checked_tag, leaf_of, tag_key
from regiontag_core.words.starter import starter_tags
from regiontag_core.words.wording import MAX_TEXT_LENGTH, MAX_WORDS, Word, Wording, texts_for

log = logging.getLogger("regiontag")

_STARTER = "starter"


def checked_text(text: str) -> str:
    """For a description or a search that the user typed."""
    if len(text) > MAX_TEXT_LENGTH:
        raise RegiontagError(
            f"a text has at most {MAX_TEXT_LENGTH:,} characters; the model reads about 50 words"
        )
    if text != text.encode(errors="replace").decode():
        raise RegiontagError("the text is not valid Unicode; set the terminal to UTF-8")
    return " ".join(text.split())


def checked_words(words: Mapping[str, str | None]) -> list[tuple[str, str | None]]:
    return [(checked_tag(tag), means and checked_text(means)) for tag, means in words.items()]


def list_words(catalogue: Catalogue, words: Iterable[tuple[str, str | None]]) -> None:
    """Adds to the vocabulary. A tag whose meaning is None keeps the one that it has."""
    known = {row.key: row for row in catalogue.db.select(Listed)}
    listed, tags = dict(known), catalogue.tags()
    for tag, means in words:
        earlier = listed.get(key := tag_key(tag), Listed(key, tag))
        listed[key] = earlier if means is None else earlier._replace(means=means)
        if tags.is_ignored(tag):
            log.warning("%s is on the ignore list, and is not proposed; see `regiontag ignore`", tag)
    if len(listed) > MAX_WORDS:
        raise RegiontagError(
            f"a vocabulary has at most {MAX_WORDS:,} tags, and this would make {len(listed):,}"
        )
    catalogue.write(row for key, row in listed.items() if known.get(key) != row)


def unlist_words(catalogue: Catalogue, tags: Iterable[str]) -> None:
    known = {row.key: row for row in catalogue.db.select(Listed)}
    if unknown := [tag for tag in tags if tag_key(tag) not in known]:
        raise RegiontagError(
            f"{unknown[0]} is not in the vocabulary; `regiontag ignore` silences any other tag"
        )
    catalogue.write(gone=(known[tag_key(tag)] for tag in tags))


def all_tags(catalogue: Catalogue) -> list[Tag]:
    """Those that pictures have, and the vocabulary's."""
    tags = catalogue.tags()
    counts, listed = tags.counts(), {tags.spelt(row.tag): row.means for row in catalogue.db.select(Listed)}
    return [
        Tag(tag, counts.get(tag, 0), tag in listed, listed.get(tag) or None)
        for tag in sorted({*counts, *listed}, key=tag_key)
    ]


def meaning_of(catalogue: Catalogue, tag: str) -> str:
    """What the vocabulary, or else the starter list, says that it means."""
    listed = catalogue.db.select(Listed, "key = ?", key := tag_key(tag))
    return (listed[0].means if listed else "") or _starter_meanings().get(key, "")


def switch_starter(catalogue: Catalogue, on: bool) -> None:
    catalogue.change(Setting(_STARTER, "on" if on else "off"))


def settle_starter(catalogue: Catalogue) -> None:
    """Unless the user has said, the first run decides: they are for a collection with no word of its own."""
    if catalogue.setting(_STARTER) is None and catalogue.files.count():
        switch_starter(catalogue, on := not (catalogue.tags().voters() or catalogue.db.select(Listed)))
        if on:
            log.info("No picture has a tag, so the starter vocabulary is switched on; --no-starter ends that")


def wording_of(catalogue: Catalogue, labelling: Labelling, *, with_starter: bool) -> Wording | None:
    """None if there is no tag to propose."""
    tags, general = catalogue.tags(), _starter_meanings()
    listed = {
        tags.spelt(row.tag): row.means for row in catalogue.db.select(Listed) if not tags.is_ignored(row.tag)
    }
    own = sorted({tag for label in labelling.values() for tag in label.tags}.union(listed))
    words = [
        Word(tag, texts_for(tag, listed.get(tag) or general.get(tag_key(tag), "")), tag in listed)
        for tag in own
    ]
    starter = {}
    if with_starter and catalogue.setting(_STARTER) == "on":
        # The user's "dog" takes the place of "Animals|Dog".
        spelt, taken = {tag_key(tag): tag for tag in own}, {leaf_of(tag_key(tag)) for tag in own}
        starter = {
            spelt.get(key) or tags.spelt(tag): place
            for place, (tag, key) in enumerate(zip(starter_tags(), general, strict=True))
            if key in spelt or not (leaf_of(key) in taken or tags.is_ignored(tag))
        }
    return Wording(words, starter) if words or starter else None


def _starter_meanings() -> dict[TagKey, str]:
    return {tag_key(tag): means for tag, means in starter_tags().items()}
