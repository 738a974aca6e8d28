"""Deletes what no item and no job needs. It never touches a record of the catalogue, nor a source.

A job that finds an intermediate object gone makes it again, so a race with a running job costs only time.
"""

import contextlib
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace

from regiontag_core.cues import CUES
from regiontag_core.errors import MissingObject
from regiontag_core.store import layout
from regiontag_core.store.base import Store, Stored
from regiontag_core.store.folder import SCRATCH
from regiontag_core.store.inputs import item_of, read_page, read_shots
from regiontag_core.store.private_ids import (
    SEARCHES,
    derived,
    open_marker,
    search_folder,
    search_of,
    search_of_key,
)
from regiontag_orchestrator.indexing import stored_shards
from regiontag_orchestrator.jobs import JobEntry, Jobs
from regiontag_orchestrator.manifest import Manifest
from regiontag_workers.task import output_folder, output_key

#: Folders whose objects are each about one item or keyframe, and start with its id.
_OF_ONE_UNIT = ("descriptors", "pairs", "previews", "keyframes", "videos", "failures", layout.ORIGINALS)


@dataclass(frozen=True)
class Cleaned:
    objects: int
    bytes: int


def search_of_job(manifest: Manifest) -> str | None:
    return search_of(manifest.request or "")


def erase_search(store: Store, search: str, jobs: Iterable[str]) -> None:
    """The marker goes before the listing, so that a task that is still running takes back what it writes."""
    for job in jobs:
        Jobs(store).forget(job)
    store.delete([open_marker(search)])
    store.delete(list(store.keys(search_folder(search))))


def erase_items(store: Store, items: Collection[str]) -> None:
    """Deletes all that was derived from the items. Only the index shards that held them are built again."""
    units = _with_keyframes(store, items)
    for folder in _OF_ONE_UNIT:
        store.delete([key for key in store.keys(folder) if _unit_of(key) in units])
    for folder in {key.rpartition("/")[0] for key in store.keys("index")}:
        for shard, members in stored_shards(store, folder):
            if not units.isdisjoint(members):
                store.delete([f"{folder}/{shard}", layout.listed(shard)])
    jobs, kept = Jobs(store), set()
    for entry in jobs.entries():
        if finish := jobs.ending(entry.id):
            results = [_without(store, digest, set(items)) for digest in finish.results]
            jobs.finish(entry.id, replace(finish, results=results))
            kept.update(results)
    store.delete([key for key in store.keys(output_folder("reduce")) if _unit_of(key) not in kept])
    store.delete(list(store.keys(output_folder("match"))))


def _without(store: Store, digest: str, items: set[str]) -> str:
    """A reducer's output without the items' own records, stored under a name of its own."""
    records = store.find_json(output_key("reduce", digest)) or {}
    kept = {unit: record for unit, record in records.items() if item_of(record["subject"]) not in items}
    if len(kept) < len(records):
        digest = derived(layout.digest(digest, list(kept)), [digest])
        store.put_json(output_key("reduce", digest), kept)
    return digest


def collect_garbage(store: Store, items: Collection[str], snapshot: str | None, grace: float) -> Cleaned:
    """Deletes what is older than `grace` seconds, and than any unfinished job. It writes nothing."""
    jobs, old = Jobs(store), time.time() - grace
    for entry in jobs.entries():
        if entry.submitted < old and _is_abandoned_search(store, jobs, entry):
            jobs.forget(entry.id)
    entries = jobs.entries()
    cutoff = min([old, *(entry.submitted for entry in entries if entry.unfinished)])
    wanted, lists, results, snapshots = set(items), set[str](), set[str](), {snapshot}
    searches: set[str | None] = set()
    for entry, manifest in _surviving_jobs(store, jobs, entries, cutoff, old):
        searches.add(search := search_of_job(manifest))
        lists.update(manifest.lists)
        results.update(finish.results if (finish := jobs.ending(entry.id)) else ())
        if entry.state != "finished":
            wanted.update(
                name
                # A search's pages may go at any moment, and what it needs is in its own folder.
                for page in ([] if search else manifest.queries)
                for file in read_page(store, page)
                for name in (file.id, file.item)
            )
            snapshots.add(manifest.snapshot.id if manifest.snapshot else None)
    units = _with_keyframes(store, wanted)
    pointers = {layout.snapshot(cue, each): cue for each in snapshots if each for cue in CUES}
    learnt = {cue_key: store.find_json(cue_key) for cue_key in pointers.keys() & set(store.keys("snapshots"))}
    shards = set()
    for pointer, learnt_id in learnt.items():
        folder, uncovered = layout.shards(pointers[pointer], learnt_id), set(units)
        for shard, members in stored_shards(store, folder):
            if not uncovered.isdisjoint(members):
                uncovered.difference_update(members)
                shards.add(f"{folder}/{shard}")
                lists.add(shard)
    current = {layout.PREVIEWS, layout.KEYFRAMES, layout.VIDEOS, layout.FAILURES, layout.ORIGINALS}
    current.update(folder(cue) for cue in CUES for folder in (layout.descriptors, layout.pair_scores))
    keeps: dict[str, Callable[[str], bool]] = {
        **dict.fromkeys(
            _OF_ONE_UNIT, lambda key: key.rsplit("/", 2)[0] in current and _unit_of(key) in units
        ),
        "snapshots": learnt.__contains__,
        "learnt": lambda key: _unit_of(key) in learnt.values(),
        "index": shards.__contains__,
        "models": layout.model().__eq__,
        layout.LISTS: lambda key: _unit_of(key) in lists,
        output_folder("reduce"): lambda key: _unit_of(key) in results,
        output_folder("match"): lambda key: False,
        SCRATCH: lambda key: False,
    }
    doomed: list[Stored] = [
        stored
        for folder, keep in keeps.items()
        for stored in store.objects(folder)
        if stored.modified < cutoff and not keep(stored.key)
    ]
    doomed += _left_by_searches(store, searches, old) + _left_by_jobs(store, old)
    store.delete(stored.key for stored in doomed)
    return Cleaned(len(doomed), sum(stored.size for stored in doomed))


def _surviving_jobs(
    store: Store, jobs: Jobs, entries: list[JobEntry], cutoff: float, old: float
) -> Iterator[tuple[JobEntry, Manifest]]:
    """Forgets the old, ended jobs, except those that hold some item's latest proposals.

    No job reads what a search made, so a search goes once it is `old`, whatever else is unfinished.
    """
    annotated: set[str] = set()
    for entry in entries:
        with contextlib.suppress(MissingObject):
            manifest, latest = jobs.manifest(entry.id), False
            if entry.state == "finished" and manifest.proposes:
                queries = {file.item for page in manifest.queries for file in read_page(store, page)}
                latest = not queries <= annotated
                annotated |= queries
            if latest or entry.unfinished or entry.submitted >= (old if search_of_job(manifest) else cutoff):
                yield entry, manifest
            else:
                jobs.forget(entry.id)


def _is_abandoned_search(store: Store, jobs: Jobs, entry: JobEntry) -> bool:
    """Its command was killed, so nobody will read the answer."""
    with contextlib.suppress(MissingObject):
        if entry.state == "waiting" and (search := search_of_job(jobs.manifest(entry.id))):
            return not (store.find_json(open_marker(search)) or {}).get("detached")
    return False


def _left_by_searches(store: Store, kept: set[str | None], old: float) -> list[Stored]:
    """A search that is still uploading has no job yet, but something new in its folder."""
    found = list(store.objects(SEARCHES))
    kept = kept | {search_of_key(stored.key) for stored in found if stored.modified >= old}
    return [stored for stored in found if search_of_key(stored.key) not in kept]


def _left_by_jobs(store: Store, old: float) -> list[Stored]:
    """A driver may report once more after its job was forgotten."""
    found = {stored: stored.key.rpartition("/")[0] for stored in store.objects(layout.JOBS)}
    known = {job for stored, job in found.items() if stored.key == f"{job}/manifest"}
    return [stored for stored, job in found.items() if job not in known and stored.modified < old]


def _with_keyframes(store: Store, items: Collection[str]) -> set[str]:
    videos = {_unit_of(key) for key in store.keys(layout.VIDEOS)}.intersection(items)
    return {
        unit for item in videos for shot in read_shots(store, item) or () for unit in shot.keyframes
    }.union(items)


def _unit_of(key: str) -> str:
    return key.rpartition("/")[2].partition("-")[0]
