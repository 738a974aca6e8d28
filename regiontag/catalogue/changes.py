"""Gathers changes to pictures' tags and decisions, and writes them in one step."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TypeVar, get_args

from regiontag.catalogue.catalogue import Catalogue
from regiontag.catalogue.rows import Decided, Dropped, Edited, Exported, Given, ItemRow
from regiontag.tagfiles.history import Change
from regiontag_core.ids import ItemId, SubjectId, in_item, item_of
from regiontag_core.tag_names import tag_key

Kind = TypeVar("Kind", Given, Decided, Dropped, Exported)
_Key = tuple[type, str, str]


class Changes:
    """A companion may have rows from before it was paired. A change to its lead covers those too."""

    def __init__(self, catalogue: Catalogue, items: Iterable[ItemId] = ()) -> None:
        """The rows of the `items` are read at once, and those of any other when they are needed."""
        self._catalogue = catalogue
        self._held: dict[ItemId, dict[_Key, ItemRow]] = {}
        self._companions: dict[ItemId, list[ItemId]] = defaultdict(list)
        self._stored: dict[_Key, ItemRow] = {}
        self._changed: dict[_Key, ItemRow | None] = {}
        #: Rows of other tables, to write and to delete in the same step.
        self.rows: list[tuple[object, ...]] = []
        self.gone: list[tuple[object, ...]] = []
        self._load(set(filter(None, items)))

    def write(self) -> None:
        # A decision that is made again still overrules another writer's.
        rows = [
            row
            for key, row in self._changed.items()
            if row and (isinstance(row, Decided) or row != self._stored.get(key))
        ]
        gone = [
            self._stored[key] for key, row in self._changed.items() if row is None and key in self._stored
        ]
        self._catalogue.write([*self.rows, *rows], [*self.gone, *gone])

    def of(self, kind: type[Kind], item: ItemId) -> list[Kind]:
        """The rows of the item and its shots, as they are now."""
        return [row for row in self._rows(item).values() if isinstance(row, kind)]

    def get(self, kind: type[Kind], subject: SubjectId, key: str) -> Kind | None:
        row = self._rows(item_of(subject)).get((kind, subject, key))
        return row if isinstance(row, kind) else None

    def put(self, row: ItemRow) -> None:
        self._rows(item_of(row.subject))[_key(row)] = self._changed[_key(row)] = row

    def delete(self, row: ItemRow | None) -> None:
        if row:
            self._rows(item_of(row.subject)).pop(_key(row), None)
            self._changed[_key(row)] = None

    def verdict(self, subject: SubjectId, tag: str) -> bool | None:
        """The decision about this very subject."""
        subjects = self._with_companions(item_of(subject)) if subject == item_of(subject) else [subject]
        found = (self.get(Decided, each, tag_key(tag)) for each in subjects)
        return next((row.accepted for row in found if row), None)

    def decide(self, subject: SubjectId, tag: str, accepted: bool | None) -> None:
        item, was_accepted = item_of(subject), self.verdict(subject, tag)
        for companion in self._with_companions(item)[1:] if subject == item else ():
            self._withdraw(companion, tag, (True, False))
        row = Decided(subject, tag_key(tag), tag, bool(accepted))
        (self.delete if accepted is None else self.put)(row)
        if was_accepted and accepted is None:
            self.take_back(item, tag)

    def take_back(self, item: ItemId, tag: str) -> None:
        """The picture has lost a tag here, so exports take it out of the files that they put it in."""
        self.put(self.get(Dropped, item, tag_key(tag)) or Dropped(item, tag_key(tag), in_manager=False))

    def give_again(self, item: ItemId, tag: str) -> None:
        """The user has stated the tag anew, which ends an earlier removal."""
        for each in self._with_companions(item):
            self.delete(self.get(Dropped, each, tag_key(tag)))

    def follow_manager(self, item: ItemId, change: Change) -> None:
        """A keyword that was removed or typed in a manager overrules what was decided here before."""
        for each in self._with_companions(item) if any(change) else ():
            for tag in change.removed:
                self._withdraw(each, tag, (True,))
                self.put(Dropped(each, tag_key(tag), in_manager=True))
            for tag in change.typed:
                self._withdraw(each, tag, (False,))
        for tag in change.typed:
            self.give_again(item, tag)

    def hand_on(self, old: ItemId, new: ItemId) -> None:
        """Gives an item's tags and decisions to its edit.

        The edit loses those that it had if it was there before, as after an edit that was undone.
        """
        self.gone += self._catalogue.db.select(
            Edited, "earlier = ?", new
        )  # Its versions must not form a ring.
        self.rows.append(Edited(new, old))
        self.forget_item(new)
        for row in list(self._rows(old).values()):
            self.put(row._replace(subject=in_item(row.subject, new)))

    def part(self, lead: ItemId, companion: ItemId) -> None:
        """Two files that are no longer one picture both keep all that the pair had."""
        for row in [*self._rows(companion).values(), *self._rows(lead).values()]:
            self.put(row._replace(subject=lead))
            self.put(row._replace(subject=companion))

    def forget_item(self, item: ItemId) -> None:
        """The marks of exports stay, or proposals in a file would vote if it were added again."""
        for row in list(self._rows(item).values()):
            self.delete(None if isinstance(row, Exported) else row)

    def _withdraw(self, item: ItemId, tag: str, verdicts: tuple[bool, ...]) -> None:
        """Takes back such decisions on the item and its shots."""
        for row in self.of(Decided, item):
            self.delete(row if row.key == tag_key(tag) and row.accepted in verdicts else None)

    def _with_companions(self, item: ItemId) -> list[ItemId]:
        self._rows(item)
        return [item, *self._companions.get(item, ())]

    def _rows(self, item: ItemId) -> dict[_Key, ItemRow]:
        if item not in self._held:
            self._load({item})
        return self._held[item]

    def _load(self, items: set[ItemId]) -> None:
        files = self._catalogue.files
        leads = files.leads(items)
        for companion in leads.keys() - files.items(leads):  # Not one that is a picture of its own elsewhere.
            self._companions[leads[companion]].append(companion)
        self._held |= {item: {} for item in items}
        for kind in get_args(ItemRow):
            for _, row in self._catalogue.db.about(kind, items):
                self._held[item_of(row.subject)][_key(row)] = self._stored[_key(row)] = row


def _key(row: ItemRow) -> _Key:
    return type(row), row[0], row[1]
