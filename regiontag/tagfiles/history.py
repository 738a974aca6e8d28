"""Follows a file's keywords from scan to scan, so that what the user last did wins.

Each manager updates only its own fields. The union of all fields would therefore bring back every keyword
that was removed, so a keyword that leaves any field is gone, and what the other fields keep is a remnant.
"""

import functools
import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import NamedTuple, Self

from regiontag.tagfiles.holdings import (
    EMBEDDED,
    FLAT,
    SIDECARS,
    TAGS_LISTS,
    Entries,
    Holdings,
    Place,
    gathered,
    only,
)
from regiontag_core.tag_names import among, apart_from, merge_tags, parts_of, tag_key, unique_tags

#: An exiftool table may be applied much later, or never.
_PLANS_KEPT = 6


class Reading(NamedTuple):
    """What a scan found in a file and its sidecars."""

    entries: Entries
    #: The fields whose block or sidecar is there. A deleted sidecar says nothing about its keywords.
    present: int
    #: The fields of the sidecars that list keywords, even if none.
    listing: int = 0
    #: The embedded XMP's `InstanceID`.
    instance: str = ""


class Plan(NamedTuple):
    """A write of ours, recorded before it happens, so that a scan never takes it for the user's."""

    #: The fields that it replaces, and their entries after it.
    fields: int
    entries: Entries
    #: The keywords that it brings: the file's own, those that only an export put there, and remnants.
    own: Sequence[str] = ()
    exported: Sequence[str] = ()
    remnants: Sequence[str] = ()
    #: The embedded `InstanceID` after it.
    instance: str = ""
    #: It is the way back from an applied table, as by `exiftool -restore_original`.
    reverts: bool = False


class Change(NamedTuple):
    """What the user did in a manager."""

    removed: Sequence[str] = ()
    typed: Sequence[str] = ()


@dataclass(frozen=True)
class History:
    entries: Entries = field(default_factory=dict)
    #: The keywords that the user gave the file, and those that an export put there. Only the first vote.
    own: Sequence[str] = ()
    exported: Sequence[str] = ()
    #: Tags that count as exported if they turn up: those of a sidecar that has been moved away, for example.
    expected: Sequence[str] = ()
    #: Removed keywords, with the fields that still show something of them.
    remnants: Entries = field(default_factory=dict)
    plans: Sequence[Plan] = ()
    listing: int = 0
    instance: str = ""
    #: Whether `photo.xmp` is this file's or a namesake's; None if there is none.
    owns_shared: bool | None = None

    def to_json(self) -> dict[str, object]:
        """Without the fields that are empty."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        return {name: value for name, value in values.items() if value or value is False}

    @property
    def keywords(self) -> list[str]:
        return [*self.own, *self.exported]

    def planning(self, plan: Plan) -> Self:
        """A sidecar is written at once, so an earlier plan for it came to nothing."""
        others = [
            each
            for each in self.plans
            if (each.instance != plan.instance if each.fields & EMBEDDED else each.fields != plan.fields)
        ]
        return replace(self, plans=[*others, plan][-_PLANS_KEPT:])

    def reversal(self, places: int) -> Plan:
        """The plan that puts the fields back as they are now."""
        entries = only(self.entries, places)
        own, exported = (among(tags, entries) for tags in (self.own, self.exported))
        remnants = [tag for tag, left in self.remnants.items() if left & places]
        return Plan(places, entries, own, exported, remnants, self.instance, reverts=bool(places & EMBEDDED))

    def following(self, reading: Reading, *, moved: bool = False) -> tuple[Self, Change]:
        """The history after a scan. A file that has `moved` keeps the keywords of a sidecar left behind."""
        history, written = self, 0
        newest_first = self.plans[::-1]
        for plan in sorted(newest_first, key=lambda plan: plan.instance != reading.instance):
            if not plan.fields & written and self._was_written(plan, reading):
                history, written = history._after_plan(plan), written | plan.fields
        return history._after_user(reading, moved)

    def _was_written(self, plan: Plan, reading: Reading) -> bool:
        """The user may have edited the keywords since, so equal fields are only one of the signs."""
        now = Holdings(only(reading.entries, plan.fields))
        is_equal = now.by_key == Holdings(plan.entries).by_key
        if plan.fields & EMBEDDED:
            if plan.reverts:
                return is_equal and plan.instance == reading.instance != self.instance
            if reading.instance == plan.instance:
                return True
            if reading.instance == self.instance:
                return is_equal
        # Adobe's programs replace the InstanceID, but leave digiKam's field alone.
        was = Holdings(self.entries)
        gained = [now.whole(tag) & ~was.whole(tag) & TAGS_LISTS for tag in plan.exported]
        return is_equal or (bool(gained) and all(gained))

    def _after_plan(self, plan: Plan) -> Self:
        entries = gathered([*only(self.entries, ~plan.fields).items(), *plan.entries.items()])
        was, now = Holdings(self.entries), Holdings(entries)

        def staying(tags: Iterable[str]) -> list[str]:
            return [tag for tag in unique_tags(tags) if now.whole(tag) or not was.showing(tag)]

        own = staying([*self.own, *apart_from(plan.own, self.remnants)])
        exported = staying(apart_from([*self.exported, *plan.exported], own))
        remnants = dict(self.remnants)
        for tag in plan.remnants:
            remnants[tag] = remnants.get(tag, 0) | plan.fields
        plans = [each for each in self.plans if each != plan]
        if plan.fields & EMBEDDED and not plan.reverts:
            plans.append(self.reversal(plan.fields))
        return replace(
            self,
            entries=entries,
            own=own,
            exported=exported,
            expected=(),
            remnants=remnants,
            plans=plans[-_PLANS_KEPT:],
            listing=self.listing | plan.fields & ~EMBEDDED,
            instance=plan.instance if plan.fields & EMBEDDED else self.instance,
        )

    def _after_user(self, reading: Reading, moved: bool) -> tuple[Self, Change]:
        was, now = Holdings(self.entries), Holdings(reading.entries)
        omitted = self._omitted_by_new_sidecars(reading, was, now)
        removed, vanished = [], []
        for tag in self.keywords:
            lost = was.showing(tag) & ~now.showing(tag)
            if tag in omitted or (lost & reading.present and not now.exactly(tag) & ~was.exactly(tag)):
                removed.append(tag)
            elif lost and not now.whole(tag):
                vanished.append(tag)
        own = apart_from(self.own, removed if moved else [*removed, *vanished])
        exported = apart_from(self.exported, [*removed, *vanished])
        # The user's own levels stay where the user left them. Those that an export added go with their tag.
        remnants = self.remnants | {
            tag: now.showing(tag) | (FLAT if tag in self.exported else 0) for tag in removed
        }
        new = _unexplained(reading.entries, [*own, *exported], remnants, was)
        expected = [*self.expected, *among(vanished, self.exported)]
        typed = apart_from(new, expected)
        own, exported = merge_tags([*own, *typed]) if typed else own, [*exported, *among(new, expected)]
        after = replace(
            self,
            entries=reading.entries,
            own=own,
            exported=exported,
            expected=apart_from(expected, exported),
            remnants=_still_there(remnants, [*own, *exported], now),
            listing=reading.listing,
            instance=reading.instance,
        )
        return after, Change(removed, [tag for tag in typed if now.exactly(tag) & ~was.exactly(tag)])

    def _omitted_by_new_sidecars(self, reading: Reading, was: Holdings, now: Holdings) -> set[str]:
        """A manager's first sidecar is its whole list, so it can drop a keyword that is still embedded.

        A sidecar with only new words may come from a tool that never read the file, and drops nothing.
        Managers read just one field, so only a keyword that was in all the file's XMP fields can be dropped.
        """
        omitted: set[str] = set()
        filled = _union(self.entries.values()) & Place.FILE.fields or _union(self.entries.values()) & EMBEDDED
        for place in SIDECARS:
            if filled and reading.listing & ~self.listing & place.fields:
                seen = {tag for tag in self.keywords if was.showing(tag) & filled == filled}
                repeated = {tag for tag in seen if now.showing(tag) & place.fields}
                if repeated or not only(reading.entries, place.fields):
                    omitted |= seen - repeated
        return omitted


def _unexplained(entries: Entries, keywords: Sequence[str], remnants: Entries, was: Holdings) -> list[str]:
    """The tags among the entries that are part of no keyword, and no remnant."""
    explained = {part for tag in keywords for part in parts_of(tag)}
    stale: dict[str, int] = {}
    for tag, left in remnants.items():
        for part in parts_of(tag):
            stale[part] = stale.get(part, 0) | left & was.exactly(part)
    return merge_tags(
        entry
        for entry, held in entries.items()
        if tag_key(entry) not in explained and held & ~stale.get(tag_key(entry), 0)
    )


def _still_there(remnants: Entries, keywords: Sequence[str], now: Holdings) -> Entries:
    needed = {part for tag in keywords for part in parts_of(tag)} if remnants else set()
    left = {
        tag: remnants[tag] & (now.exactly(tag) & ~FLAT | _union(map(now.exactly, parts_of(tag) - needed)))
        for tag in apart_from(remnants, keywords)
    }
    return {tag: held for tag, held in left.items() if held}


def _union(masks: Iterable[int]) -> int:
    return functools.reduce(operator.or_, masks, 0)
