"""Each picture's tags, from its files, from tag tables and from decisions."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Set
from functools import cached_property
from typing import Any

from regiontag.library.files import Files
from regiontag.tagfiles.names import DEFAULT_IGNORED, among, apart_from, is_ignored, tag_key, unique_tags
from regiontag_core.store.catalogue import Catalogue
from regiontag_core.store.inputs import item_of

#: Tables whose keys start with an item or one of its shots. A tab follows, and then an origin or a tag.
ITEM_TABLES = ("tags", "listed", "decisions", "exported", "dropped")
#: In `dropped`: removed in a manager, which also overrules tables and folders; or taken back here.
REMOVED, WITHDRAWN = "removed", "withdrawn"
#: Origins in `tags`. One that ends in OWN repeats some file's own tags, which are not for its copies.
FOLDERS, OWN = "folders", ":own"
_ORIGINS_OF_ONE_FILE = (FOLDERS, OWN, "export", "moved")
#: On the ignore list, this stands for the names of a photo's face regions.
FACES = "<faces>"


def tag_record_key(subject: str, tag: str) -> str:
    return f"{subject}\t{tag_key(tag)}"


def ignore_list(catalogue: Catalogue) -> list[str]:
    patterns = {tag_key(pattern): (pattern, True) for pattern in (*DEFAULT_IGNORED, FACES)}
    return [pattern for pattern, listed in (patterns | dict(catalogue.table("ignore"))).values() if listed]


def by_picture(catalogue: Catalogue, table: str, files: Files) -> Mapping[str, Any]:
    """An item table in which a companion's records count for its picture, unless that has its own."""
    records, stands_for = catalogue.table(table), files.stands_for
    inherited = {
        stands_for[key[:32]] + key[key.index("\t") :]: value
        for key, value in (records.items() if stands_for else ())
        if key[:32] in stands_for
    }
    return inherited | dict(records) if inherited else records


def settled_keys(catalogue: Catalogue, files: Files) -> Set[str]:
    removed = {key for key, how in by_picture(catalogue, "dropped", files).items() if how == REMOVED}
    decided = by_picture(catalogue, "decisions", files).keys()
    return decided | removed if removed else decided


class Tags:
    def __init__(self, catalogue: Catalogue, files: Files) -> None:
        self._patterns = tuple(ignore_list(catalogue))
        self._spellings: dict[str, str] = {}
        self._ignored: dict[str, bool] = {}
        self._own: dict[str, list[str]] = {}
        self._given: dict[str, dict[str, list[str]]] = defaultdict(dict)
        self._imported: dict[str, list[str]] = defaultdict(list)
        self._people: dict[str, set[str]] = defaultdict(set)
        self._decisions: dict[str, dict[str, bool]] = defaultdict(dict)
        self._files, self._dropped = files, by_picture(catalogue, "dropped", files)
        histories, exported = catalogue.table("keywords"), catalogue.table("exported")
        for path, file in files.media.items():
            if file.keywords or file.people:
                item = files.item(path)
                # A proposal that was exported into the file is still only a proposal.
                if (history := histories.get(files.keys[path])) is not None:
                    self._own[path] = history.get("own", [])
                else:
                    self._own[path] = [
                        tag
                        for tag in file.keywords
                        if not any(tag_record_key(each, tag) in exported for each in (item, file.item))
                    ]
                self._imported[item] += self._own[path]
                self._people[item].update(map(tag_key, file.people))
        for key, tags in by_picture(catalogue, "tags", files).items():
            subject, _, origin = key.partition("\t")
            if self._dropped:
                tags = [
                    tag for tag in tags if self._dropped.get(tag_record_key(item_of(subject), tag)) != REMOVED
                ]
            self._given[subject][origin] = tags
            self._imported[subject] += tags
        for subject, tags in self._imported.items():
            self._imported[subject] = list(dict.fromkeys(map(self.spelt, tags)))
        for key, (tag, accepted) in by_picture(catalogue, "decisions", files).items():
            self._decisions[key.partition("\t")[0]][self.spelt(tag)] = accepted

    def spelt(self, tag: str) -> str:
        """The tag in the first spelling that the collection met."""
        return self._spellings.setdefault(tag_key(tag), tag)

    def imported(self, subject: str) -> list[str]:
        """From the picture's files, tables and folders. A shot has its video's as well as its own."""
        whole = self._imported.get(item_of(subject), [])
        return (
            whole if subject == item_of(subject) else unique_tags([*whole, *self._imported.get(subject, ())])
        )

    def own(self, path: str) -> list[str]:
        """The keywords that the user gave this one file, and the tags of the folders that it lies in."""
        folders = self._given.get(self._files.item(path), {}).get(FOLDERS, ())
        return [*self._own.get(path, ()), *(folders and among(folders, re.split(r"[/\\]", path)))]

    def decided(self, subject: str, accepted: bool) -> list[str]:
        """A decision about a shot overrides one about its video."""
        decisions = self._decisions.get(item_of(subject), {}) | self._decisions.get(subject, {})
        return [tag for tag, verdict in decisions.items() if verdict == accepted]

    def kept(self, subject: str) -> list[str]:
        """The existing tags, ignored ones too, and the accepted ones, less the rejected ones."""
        return self._as_decided(subject, self.imported(subject))

    def kept_in(self, path: str, subject: str) -> list[str]:
        """`kept` for an export of one of the picture's files: without the others' keywords and folders."""
        paths = self._files.all_paths(item_of(subject))
        if len(paths) < 2:
            return self.kept(subject)
        tags = self.own(path)
        for each in dict.fromkeys((item_of(subject), subject)):
            for origin, given in self._given.get(each, {}).items():
                if not origin.endswith(_ORIGINS_OF_ONE_FILE):
                    tags += given
        return self._as_decided(subject, among(self.imported(subject), tags))

    def was_dropped(self, item: str, tag: str) -> bool:
        return tag_record_key(item, tag) in self._dropped

    def voting(self, subject: str) -> list[str]:
        return [tag for tag in self.kept(subject) if not self.is_ignored(tag)]

    def is_ignored(self, tag: str) -> bool:
        if tag not in self._ignored:
            is_name = FACES in self._patterns and tag_key(tag).rpartition("|")[2] in self._names
            self._ignored[tag] = is_name or is_ignored(tag, self._patterns)
        return self._ignored[tag]

    def carriers(self, tag: str) -> set[str]:
        """The items that have the tag, or one in its branch, themselves or on a shot."""
        branch = f"{tag_key(tag)}|"
        subjects = self._imported.keys() | self._decisions.keys()
        return {
            item_of(subject)
            for subject in subjects
            for own in self.kept(subject)
            if f"{tag_key(own)}|".startswith(branch)
        }

    def has_imported(self, item: str) -> bool:
        return not all(map(self.is_ignored, self.imported(item)))

    @cached_property
    def labels(self) -> dict[str, tuple[list[str], list[str]]]:
        """The voting and the rejected tags of each subject that has either."""
        subjects: Iterable[str] = sorted(self._imported.keys() | self._decisions.keys())
        labels = {
            subject: (self.voting(subject), self.decided(subject, False))
            for subject in subjects
            if item_of(subject) in self._files.paths_of
        }
        return {subject: both for subject, both in labels.items() if any(both)}

    def _as_decided(self, subject: str, tags: list[str]) -> list[str]:
        if subject not in self._decisions and item_of(subject) not in self._decisions:
            return tags
        return apart_from(unique_tags([*tags, *self.decided(subject, True)]), self.decided(subject, False))

    @cached_property
    def _names(self) -> set[str]:
        """A name on one photo's face is a name on every photo."""
        return set().union(*self._people.values())
