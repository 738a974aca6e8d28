"""Reads a file with its sidecars, for a scan."""

import logging
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from regiontag.catalogue.rows import File
from regiontag.catalogue.scanning.inspecting import identify, unreadable
from regiontag.tagfiles import holdings
from regiontag.tagfiles.history import History, Reading
from regiontag.tagfiles.holdings import Place
from regiontag.tagfiles.keywords import Embedded, Sidecar, read_embedded, read_sidecar
from regiontag_core import sources
from regiontag_core.errors import UnreadableFile
from regiontag_core.tag_names import MAX_TAGS_A_PICTURE, TAG_LIMITS, unique_tags, within_limits

log = logging.getLogger("regiontag")

#: In place of its sidecars' stamp, this has a file read again by the next scan.
UNREAD = "unread"


class Sidecars(NamedTuple):
    paths: Mapping[Place, str]
    #: Changes whenever a sidecar that the file might have does.
    stamp: str = ""
    owns_shared: bool | None = None


class Found(NamedTuple):
    #: Its keywords have yet to be worked out from the reading.
    file: File
    reading: Reading = Reading({}, 0)
    owns_shared: bool | None = None


def read_file(path: str, status: tuple[int, int], sidecars: Sidecars, before: File | None) -> Found:
    history = before.history if before else History()
    read = {place: _sidecar(sidecar) for place, sidecar in sidecars.paths.items()}
    intact = {place: sidecar for place, sidecar in read.items() if sidecar}
    known = [*history.entries, *(entry for plan in history.plans for entry in plan.entries)]
    known += (tag for sidecar in intact.values() for tag in (*sidecar.fields.piped, *sidecar.fields.flat))
    try:
        with sources.open_original(path) as stream:
            # Hashing a large video again for its sidecar's sake would be most of the scan.
            unchanged = (
                before and before.item and not before.error and (before.size, before.modified) == status
            )
            file = before if before and unchanged else identify(stream, path, *status)
            embedded = read_embedded(stream, known) if file.item else Embedded()
    except OSError as error:
        return Found(unreadable(path, *status, error))
    if not file.item:
        return Found(file)
    # A broken sidecar may be half saved. What it said before stands.
    broken = sum(place.fields for place in read.keys() - intact.keys())
    people = [*embedded.people, *(name for sidecar in intact.values() for name in sidecar.people)]
    people += before.people if before and broken else ()
    file = file._replace(
        sidecars=UNREAD if broken else sidecars.stamp, people=unique_tags(filter(within_limits, people))
    )
    entries = _entries(path, embedded, intact, known, holdings.only(history.entries, broken))
    present = sum(place.fields for place in intact) | (holdings.IPTC if embedded.iptc else 0)
    # exiftool deletes a packet with its last keyword. An editor that saves new pixels may just drop it.
    if embedded.xmp is not None or before is None or before.item == file.item:
        present |= Place.FILE.fields | holdings.WINDOWS
    listing = sum(place.fields for place, sidecar in intact.items() if sidecar.lists_keywords)
    reading = Reading(entries, present, listing | history.listing & broken, embedded.instance)
    return Found(file, reading, sidecars.owns_shared)


def _sidecar(path: str) -> Sidecar | None:
    try:
        with sources.open_original(path) as stream:
            return read_sidecar(stream)
    except (OSError, UnreadableFile) as error:
        log.warning("%s was passed over: %s", path, getattr(error, "strerror", None) or error)
        return None


def _entries(
    path: str,
    embedded: Embedded,
    sidecars: Mapping[Place, Sidecar],
    known: Sequence[str],
    standing: holdings.Entries,
) -> holdings.Entries:
    held = holdings.embedded_entries(embedded, known)
    for place, sidecar in sidecars.items():
        held += holdings.xmp_entries(place, sidecar.fields, known)
    entries = holdings.gathered([*held, *standing.items()])
    if not all(within_limits(entry) for entry, _ in held):
        log.warning("A keyword of %s was passed over: %s", path, TAG_LIMITS)
    if len(entries) == MAX_TAGS_A_PICTURE:
        log.warning("Only the first %s keywords of %s are read", f"{MAX_TAGS_A_PICTURE:,}", path)
    return entries
