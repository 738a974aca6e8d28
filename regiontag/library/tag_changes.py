"""Gathers changes to pictures' tags and decisions, and writes them in one step."""

from collections import defaultdict
from typing import Any

from regiontag.library.files import Files
from regiontag.library.library import Library
from regiontag.library.tags import ITEM_TABLES, REMOVED, WITHDRAWN, tag_record_key
from regiontag.tagfiles.history import Change
from regiontag.tagfiles.names import tag_key
from regiontag_core.store.inputs import item_of


class TagChanges:
    """A companion may have records from before it was paired. A change to its picture covers those too."""

    def __init__(self, library: Library, files: Files) -> None:
        self._library, self._files = library, files
        self._by_item: dict[str, dict[str, dict[str, Any]]] = {}
        self.tables: dict[str, dict[str, Any]] = defaultdict(dict)

    def write(self) -> None:
        for table in ITEM_TABLES:
            known = self._library.catalogue.table(table)
            self.tables[table] = {
                key: value
                for key, value in self.tables[table].items()
                # A decision that is made again still overrules another writer's.
                if known.get(key) != value or (table == "decisions" and value)
            }
        self._library.write(self.tables)

    def decide(self, subject: str, tag: str, accepted: bool | None) -> None:
        key, item = tag_record_key(subject, tag), item_of(subject)
        was_accepted = (self._get("decisions", key) or (tag, False))[1]
        if subject == item:
            for companion in self._companions(item):
                was_accepted |= True in self._withdraw(companion, tag, (True, False))
        self._set("decisions", key, None if accepted is None else [tag, accepted])
        if was_accepted and accepted is None:
            self.take_back(item, tag)

    def take_back(self, item: str, tag: str) -> None:
        """The picture has lost a tag here, so exports take it out of the files that they put it in."""
        key = tag_record_key(item, tag)
        self._set("dropped", key, self._get("dropped", key) or WITHDRAWN)

    def give_again(self, item: str, tag: str) -> None:
        """The user has stated the tag anew, which ends an earlier removal."""
        for each in (item, *self._companions(item)):
            if self._get("dropped", tag_record_key(each, tag)):
                self._set("dropped", tag_record_key(each, tag), None)

    def follow_manager(self, item: str, change: Change) -> None:
        """A keyword that was removed or typed in a manager overrules what was decided here before."""
        for each in (item, *self._companions(item)) if any(change) else ():
            for tag in change.removed:
                self._withdraw(each, tag, (True,))
                self._set("dropped", tag_record_key(each, tag), REMOVED)
            for tag in change.typed:
                self._withdraw(each, tag, (False,))
        for tag in change.typed:
            self.give_again(item, tag)

    def hand_on(self, old: str, new: str) -> None:
        """Gives an item's tags and decisions to its edit.

        The edit loses those that it had if it was there before, as after an edit that was undone.
        """
        if later := self._library.successors.get(new):  # Its versions must not form a ring.
            self.tables["edited"][later] = None
        self.tables["edited"][new] = old
        self.forget_item(new)
        for table in ITEM_TABLES:
            for key, value in self._records(table, old).items():
                self._set(table, new + key[32:], value)

    def part(self, picture: str, companion: str) -> None:
        """Two files that are no longer one picture both keep all that the pair had."""
        for table in ITEM_TABLES:
            records = self._records(table, companion) | self._records(table, picture)
            for key, value in records.items():
                for item in (picture, companion):
                    self._set(table, item + key[key.index("\t") :], value)

    def forget_file(self, key: str) -> None:
        self.tables["files"][key] = None
        if key in self._library.catalogue.table("keywords"):
            self.tables["keywords"][key] = None

    def forget_item(self, item: str) -> None:
        """The marks of exports stay, or proposals in a file would vote if it were added again."""
        for table in ITEM_TABLES:
            for key in self._records(table, item) if table != "exported" else ():
                self._set(table, key, None)

    def _companions(self, item: str) -> list[str]:
        """Their items, except one that is also a picture of its own elsewhere."""
        items = (self._files.media[path].item for path in self._files.companions_of.get(item, ()))
        return [each for each in items if each not in self._files.paths_of]

    def _withdraw(self, item: str, tag: str, verdicts: tuple[bool, ...]) -> list[bool]:
        """Takes back such decisions on the item and its shots, and returns their verdicts."""
        ending = f"\t{tag_key(tag)}"
        found = {
            key: accepted
            for key, (_, accepted) in self._records("decisions", item).items()
            if key.endswith(ending) and accepted in verdicts
        }
        for key in found:
            self._set("decisions", key, None)
        return list(found.values())

    def _get(self, table: str, key: str) -> Any:
        return self.tables[table].get(key, self._library.catalogue.table(table).get(key))

    def _set(self, table: str, key: str, value: Any) -> None:
        self.tables[table][key] = value
        if table in self._by_item:
            self._by_item[table][key[:32]][key] = value

    def _records(self, table: str, item: str) -> dict[str, Any]:
        return {key: value for key, value in self._index(table)[item].items() if value is not None}

    def _index(self, table: str) -> dict[str, dict[str, Any]]:
        """Built only when needed, since it takes a pass over the whole table."""
        if table not in self._by_item:
            self._by_item[table] = defaultdict(dict)
            for key, value in (*self._library.catalogue.table(table).items(), *self.tables[table].items()):
                self._by_item[table][key[:32]][key] = value
        return self._by_item[table]
