"""Deletes what no item and no job needs. It never touches a record of the catalogue, nor a source.

A job that finds an intermediate object gone makes it again, so a race with a running job costs only time.
"""

import contextlib
import math
import shutil
import time
from collections.abc import Collection, Iterable
from dataclasses import replace

from regiontag_core import layout
from regiontag_core.cues import CUES, models_of
from regiontag_core.ids import ItemId, JobId
from regiontag_core.models.pinned import TEXT_MODELS
from regiontag_core.models.sharing import MODELS, model_key
from regiontag_core.store.base import OPEN, SEARCHES, Store
from regiontag_core.store.folder import SCRATCH
from regiontag_core.store.pack_table import PackTable
from regiontag_core.store.packs import ORIGINAL, ORIGINALS, PACKS
from regiontag_core.user_cache import index_cache
from regiontag_orchestrator.jobs import JOBS, JobEntry, Jobs
from regiontag_orchestrator.manifest import LISTS, RESULTS, Manifest
from regiontag_orchestrator.references import covering, find_learnt

#: All that it may delete from.
FOLDERS = (PACKS, ORIGINALS, LISTS, RESULTS, SEARCHES, JOBS, MODELS, SCRATCH)
#: After each job, so many of the latest are looked at. Of those that are superseded, half stay on record.
_RECENT = 20
_LASTING = (ORIGINAL, "descriptor/", layout.KEYFRAME, layout.PREVIEW, layout.TEXT)
_OF_INDEXES = ("snapshot/", "members/", layout.LEARNT, layout.SHARD)

Job = tuple[JobEntry, Manifest]


def erase_search(store: Store, search: str, jobs: Iterable[JobId]) -> None:
    """The marker goes before the listing, so that a task that is still running takes back what it writes."""
    for job in jobs:
        Jobs(store).forget(job)
    store.delete([f"{SEARCHES}/{search}/{OPEN}"])
    store.delete(store.keys(f"{SEARCHES}/{search}"))


def erase_items(packs: PackTable, items: Collection[ItemId], snapshot: str | None) -> None:
    """Writes the packs that held anything of the items again, without it. Their index shards go whole."""
    packs.refresh()
    gone, jobs = _with_keyframes(packs, items), Jobs(packs.store)
    kept = _index_parts(packs, [snapshot], None, avoiding=gone)
    # Other pictures' matches hold a blend of their references' embeddings.
    blended = (layout.MATCH, layout.CALIBRATION) if kept != _index_parts(packs, [snapshot], None) else ()
    packs.sweep(
        lambda kind, name: (
            name in kept
            if kind.startswith(_OF_INDEXES)
            else name not in gone and not kind.startswith(blended)
        ),
        math.inf,
        erase=True,
    )
    for entry in jobs.entries():
        own, finish = packs.with_folder(f"{RESULTS}/{entry.id}"), jobs.ending(entry.id)
        if finish and (answered := own.held(finish.answers, gone)):
            jobs.finish(entry.id, replace(finish, count=finish.count - len(answered)))
        own.sweep(lambda _, name: name not in gone, math.inf, erase=True)
    _empty_index_cache(packs.store)


def drop_superseded(packs: PackTable, snapshot: str | None) -> None:
    """After a job: the answers of commands that have been run again since, and what only they needed."""
    jobs, finished, kept, superseded = Jobs(packs.store), set(), [], 0
    entries = jobs.entries()
    for entry, manifest in jobs.manifests(
        [each for n, each in enumerate(entries) if n < _RECENT or each.unfinished]
    ):
        if entry.unfinished or manifest.request not in finished:
            kept.append((entry, manifest))
        else:
            jobs.drop_answers(entry.id)
            if (superseded := superseded + 1) > _RECENT // 2:
                jobs.forget(entry.id)
        if entry.state == "finished":
            finished.add(manifest.request)
    _sweep(packs, kept, snapshot, None, time.time())


def collect_garbage(
    packs: PackTable,
    items: Collection[ItemId],
    snapshot: str | None,
    scoring: Collection[JobId],
    grace: float,
) -> None:
    """Deletes what is older than `grace` seconds. `scoring` are the jobs behind the latest proposals."""
    store, jobs, old, kept = packs.store, Jobs(packs.store), time.time() - grace, []
    for entry, manifest in jobs.manifests():
        # A search that waits was killed, unless it was detached, so nobody will read its answer.
        killed = (
            entry.state == "waiting"
            and manifest.search
            and not store.find_json(f"{manifest.folder}/{OPEN}", bool)
        )
        if entry.submitted >= old or entry.id in scoring or (entry.unfinished and not killed):
            kept.append((entry, manifest))
        else:
            jobs.forget(entry.id)
    # A search that is still uploading has no job yet, but something new in its folder.
    found = [each for folder in (SEARCHES, RESULTS, JOBS) for each in store.objects(folder)]
    used = {each.key.rpartition("/")[0] for each in found if each.modified >= old}
    used.update(folder for entry, manifest in kept for folder in (manifest.folder, f"{JOBS}/{entry.id}"))
    store.delete(each.key for each in found if each.key.rpartition("/")[0] not in used)
    before = _sweep(packs, kept, snapshot, items, old)
    models = set(map(model_key, (*models_of(CUES), *TEXT_MODELS)))
    found = [each for folder in (MODELS, SCRATCH) for each in store.objects(folder)]
    store.delete(each.key for each in found if each.modified < before and each.key not in models)
    _empty_index_cache(store)


def _sweep(
    packs: PackTable, jobs: list[Job], snapshot: str | None, items: Collection[ItemId] | None, before: float
) -> float:
    """With `items`, also all that is of no item or of an earlier version. Returns the age that it spared."""
    store = packs.store
    before = min([before, *(entry.submitted for entry, _ in jobs if entry.state == "running")])
    waiting = [manifest for entry, manifest in jobs if entry.unfinished]
    lists = {key for manifest in waiting for key in manifest.lists}
    store.delete(
        each.key for each in list(store.objects(LISTS)) if each.modified < before and each.key not in lists
    )
    # Each method's next job starts from the matches of its last.
    latest = {m.request.preset: m for entry, m in reversed(jobs) if m.proposes and not entry.unfinished}
    used = [each for each in (*waiting, *latest.values()) if each.labels]
    matches = tuple(kind for m in used for kind in (f"{layout.MATCH}{m.group}/", m.calibration))
    packs.refresh()
    pictures = None if items is None else _with_keyframes(packs, items)
    indexes = _index_parts(
        packs, [snapshot, *(each.snapshot.id for each in waiting if each.snapshot)], pictures
    )
    current = (ORIGINAL, layout.PREVIEW, layout.KEYFRAME, layout.VIDEO, layout.FAILURE.kind, layout.MATCH)
    of_cues = tuple(kind(cue) for cue in CUES for kind in (layout.descriptor, layout.pair_scores))

    def is_wanted(kind: str, name: str) -> bool:
        if kind.startswith(_OF_INDEXES):
            return name in indexes
        if kind.startswith((layout.MATCH, layout.CALIBRATION)) and not kind.startswith(matches):
            return False
        return (
            pictures is None
            or kind.startswith((layout.CALIBRATION, layout.TEXT))
            or (name in pictures and kind.startswith(current + of_cues))
        )

    packs.sweep(is_wanted, before, erase=items is not None, lasting=_LASTING if items is None else ())
    return before


def _index_parts(
    packs: PackTable, snapshots: list[str | None], pictures: set[str] | None, avoiding: Collection[str] = ()
) -> set[str]:
    """The names of the snapshots, of what was learnt from them, and of the shards that a job would use."""
    names = set(filter(None, snapshots))
    for snapshot in list(names):
        for cue, learnt in find_learnt(packs, snapshot, list(CUES)).items():
            names.add(learnt.name)
            names.update(
                each.name
                for each in covering(packs, cue, learnt.name, pictures)
                if each.members.isdisjoint(avoiding)
            )
    return names


def _with_keyframes(packs: PackTable, items: Collection[ItemId]) -> set[str]:
    shots = (shot for video in packs.notes(layout.SHOTS, items).values() for shot in video)
    return {*items, *(keyframe for shot in shots for keyframe in shot.keyframes)}


def _empty_index_cache(store: Store) -> None:
    with contextlib.suppress(OSError):
        shutil.rmtree(index_cache(store.location))
