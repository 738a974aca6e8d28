"""Upgrades a collection of format 1. Nothing else knows that format.

Format 2 is written beside it under other keys, then the marker is changed, and only then is anything deleted.
So a kill loses nothing. Two commands may do it at once: both write the same, and the slower one stops when it
sees the new marker.
"""

import contextlib
import itertools
import json
import logging
import os
import re
import shutil
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import msgspec
import safetensors.numpy

from regiontag.catalogue import rows
from regiontag.catalogue.database import logged
from regiontag.tagfiles.history import History
from regiontag.tagfiles.namesakes import folded, stem_of
from regiontag_core import layout
from regiontag_core.answers import Answer, Neighbour, Proposal, Scored, by_subject, publish
from regiontag_core.encoding import to_json
from regiontag_core.errors import MissingObject, RegiontagError
from regiontag_core.ids import JobId, PictureId, Stamp, SubjectId, digest, item_of
from regiontag_core.media.kinds import may_be_video
from regiontag_core.methods import WEAKEST
from regiontag_core.models.sharing import MODELS
from regiontag_core.store import log
from regiontag_core.store.base import MARKER, OPEN, SEARCHES, Store
from regiontag_core.store.folder import FolderStore
from regiontag_core.store.opening import FORMAT, Marker, read_marker
from regiontag_core.store.packs import PACKS, Note, Pack, intact
from regiontag_core.tag_names import among, apart_from, tag_key
from regiontag_core.verdicts import Compared
from regiontag_orchestrator.jobs import JOBS, Jobs
from regiontag_orchestrator.manifest import LISTS, RESULTS, Asked, Finish, Manifest, Request

notices = logging.getLogger("regiontag")

#: Earlier than any stamp of format 2, so a slow migration overrules nothing.
_FIRST = Stamp("0" * 28)
_PACKED = ("previews", "descriptors", "keyframes", "videos", "failures", "snapshots", "learnt")
_JOURNALS = "exports"
_MADE_AGAIN = ("index", "pairs", "matches")
#: Both formats use these folders, and only format 2 gives its keys such an ending.
_SHARED = (log.CATALOGUE, _JOURNALS, JOBS, LISTS, RESULTS, SEARCHES, MODELS)
_ENDINGS = (".json", ".pack", ".onnx")
_NAMES_A_PACK, _READERS = 128, 8
#: The end of an id that belonged to one search.
_PRIVATE = "5ea2c40fee"
_ANSWERS = "answer/migrated"

Tables = Mapping[str, dict[str, Any]]


class _Overtaken(Exception):
    """Another command has finished the upgrade."""


def migrate(store: Store) -> None:
    with contextlib.suppress(_Overtaken):
        _require_format_1(store)
        notices.info("Upgrading %s to format %d. This happens once.", store.location, FORMAT)
        segment = log.Write(_FIRST, logged(_rows(_tables(store))))
        _require_format_1(store)
        log.append(store, segment)
        _move_journals(store)
        _pack_derived(store)
        _move_jobs(store)
        _require_format_1(store)
        store.put_json(MARKER, Marker(FORMAT, leftovers=True), durable=True)
    if read_marker(store).leftovers:
        for folder in (*_PACKED, *_MADE_AGAIN, *_SHARED):
            store.delete(
                key for key in _old_keys(store, folder) if folder != SEARCHES or not _is_new_search(key)
            )
        for folder in (*_PACKED, *_MADE_AGAIN) if isinstance(store, FolderStore) else ():
            shutil.rmtree(os.path.join(store.location, folder), ignore_errors=True)
        store.put_json(MARKER, Marker(FORMAT), durable=True)


def _require_format_1(store: Store) -> None:
    """After reading, it shows that nothing had been deleted yet."""
    if read_marker(store).format != 1:
        raise _Overtaken


def _old_keys(store: Store, folder: str) -> list[str]:
    return sorted(key for key in store.keys(folder) if not key.endswith(_ENDINGS))


def _is_new_search(key: str) -> bool:
    return len(key.split("/")[1]) != 8


def _read(store: Store, key: str) -> bytes | None:
    with contextlib.suppress(MissingObject):
        return store.get(key)
    return None


def _read_json(store: Store, key: str) -> Any:
    """None for one that is lost or damaged."""
    with contextlib.suppress(ValueError):
        return json.loads(_read(store, key) or b"")


def _fanned(folder: str, name: str) -> str:
    return (
        f"{SEARCHES}/{name[14:22]}/{folder}.{name}"
        if name.endswith(_PRIVATE)
        else f"{folder}/{name[:2]}/{name}"
    )


def _tables(store: Store) -> Tables:
    writes, replaced = [], set[str]()
    for key in sorted(
        _old_keys(store, log.CATALOGUE), key=lambda key: (key.endswith("-compacted"), key), reverse=True
    ):
        if key in replaced:
            continue
        if (segment := _read_json(store, key)) is None:
            _require_format_1(store)
            raise RegiontagError(
                f"{store.location}/{key} is damaged. Restore it from a backup, or delete it to "
                "go on without the tags and decisions that it held."
            )
        replaced.update(segment["replaces"])
        writes += segment["writes"]
    tables: dict[str, dict[str, Any]] = defaultdict(dict)
    for _, changes in sorted(writes, key=lambda write: write[0]):
        for name, records in changes.items():
            tables[name].update(records)
            for key in [key for key, value in records.items() if value is None]:
                del tables[name][key]
    return tables


def _rows(tables: Tables) -> Iterator[tuple[object, ...]]:
    def split(table: str) -> Iterator[tuple[Any, Any, Any]]:
        return ((*key.partition("\t")[::2], value) for key, value in tables[table].items())

    yield from (rows.Root(*each) for each in tables["roots"].items())
    yield from (rows.Mount(*each) for each in split("mounts"))
    yield from _files(tables)
    given: dict[tuple[str, str], dict[str, list[str]]] = defaultdict(dict)
    for subject, origin, tags in split("tags"):
        if origin != "folders":
            is_of_one_file = origin.endswith(":own") or origin in ("export", "moved")
            given[subject, origin.removesuffix(":own")]["repeats" if is_of_one_file else "tags"] = tags
    for subject, origin, tags in split("listed"):
        given[subject, origin]["rejected"] = tags
    yield from (
        rows.Given(SubjectId(subject), origin, **fields) for (subject, origin), fields in given.items()
    )
    yield from (rows.Decided(subject, key, *value) for subject, key, value in split("decisions"))
    yield from (rows.Dropped(item, key, how == "removed") for item, key, how in split("dropped"))
    yield from (rows.Exported(*each) for each in split("exported"))
    yield from (rows.Live(*each) for each in split("live"))
    yield from (rows.Edited(item_of(item), earlier) for item, earlier in tables["edited"].items())
    yield from (rows.Replaced(item_of(item)) for item in tables["replaced"])
    for item, clues in tables["awaited"].items():
        yield rows.Awaited(item_of(item), **{name: clue for name, clue in clues.items() if clue})
    for folder, _, pattern in (key.rpartition("\t") for key in tables["excluded"]):
        yield rows.Excluded(folder.partition("/")[0], folder.partition("/")[2], pattern)
    yield from (rows.Ignored(tag_key(key), *value) for key, value in tables["ignore"].items())
    yield from map(rows.Source, tables["sources"])
    yield from (rows.Sample(name, **taken) for name, taken in tables["snapshot"].items())


def _files(tables: Tables) -> Iterator[rows.File]:
    namesakes, folders_on_paths = defaultdict(set), defaultdict[str, list[str]](list)
    for key, (item, *_) in tables["files"].items():
        namesakes[folded(stem_of(key))].add(item)
        folders_on_paths[item] += _folders(tables, key)
    for key, record in tables["files"].items():
        item, kind, size, modified, sidecars, keywords, people, error, *dates = record
        if kind == rows.OTHER and sidecars != "no home video" and may_be_video(key):
            continue  # It was judged before AVI and MPEG were read, and the next scan judges it again.
        history = msgspec.convert(tables["keywords"].get(key, {}), History)
        if unplaced := bool(keywords) and key not in tables["keywords"]:
            marks = [
                f"{each}\t{tag_key(tag)}" for each in namesakes[folded(stem_of(key))] for tag in keywords
            ]
            exported = among(
                keywords, (tables["exported"][mark] for mark in marks if mark in tables["exported"])
            )
            history = History(own=apart_from(keywords, exported), exported=exported)
        # The tag of a folder that none of the item's files lies in stays, until the folders are read again.
        names = tables["tags"].get(f"{item}\tfolders", ())
        folders = [*among(names, _folders(tables, key)), *apart_from(names, folders_on_paths[item])]
        root, _, relative = key.partition("/")
        sidecars = "" if kind == rows.OTHER else sidecars
        file = rows.File(root, relative, item, kind, size, modified, sidecars, error, people, *dates)
        yield file._replace(folders=folders, history=history, unplaced=unplaced)


def _folders(tables: Tables, key: str) -> list[str]:
    return re.split(r"[/\\]", f"{tables['roots'].get(key.partition('/')[0], '')}/{key.partition('/')[2]}")[
        :-1
    ]


def _move_journals(store: Store) -> None:
    for key in _old_keys(store, _JOURNALS):
        content, entries = _read(store, key), _read_json(store, key)
        for entry in entries or ():
            entry["marks"] = [mark.split("\t") for mark in entry["marks"]]
            entry["root"], _, entry["relative"] = entry.pop("key", "").partition("/")
            entry["item"] = entry.get("item") or next((item for item, _ in entry["marks"]), "")
        _require_format_1(store)
        # A damaged page is the user's to deal with, as it was before.
        store.put(f"{key}.json", to_json(entries).encode() if entries else content or b"", durable=True)


def _pack_derived(store: Store) -> None:
    """A pack is named after what it holds, so a second try goes on where the first was killed."""
    by_name = defaultdict(list)
    for key in (key for folder in _PACKED for key in _old_keys(store, folder)):
        by_name[key.rpartition("/")[2][:32]].append(key)
    names, written = sorted(by_name), set(store.keys(PACKS))
    with ThreadPoolExecutor(_READERS) as readers:
        for start in range(0, len(names), _NAMES_A_PACK):
            if start and not start % (100 * _NAMES_A_PACK):
                notices.info("Upgraded %s of %s pictures", f"{start:,}", f"{len(names):,}")
            keys = [key for name in names[start : start + _NAMES_A_PACK] for key in by_name[name]]
            if (target := f"{PACKS}/{_FIRST[:16]}{digest(keys)[:12]}.pack") in written:
                continue
            pack = Pack()
            for key, data in zip(keys, readers.map(lambda key: _read(store, key), keys), strict=True):
                with contextlib.suppress(ValueError):  # What is damaged is made again.
                    _add_to(pack, key, data or b"")
            _require_format_1(store)
            if pack.size:
                store.put(target, pack.to_bytes(), durable=True)


def _add_to(pack: Pack, key: str, data: bytes) -> None:
    (folder, version, *_), (name, _, part) = key.split("/"), key.rpartition("/")[2].partition("-")
    if folder in ("descriptors", "keyframes", "learnt") and not intact(data):
        return
    if folder == "descriptors":
        pack.add(f"descriptor/{version}", name, data[:-4])
    elif folder == "keyframes":
        pack.add(f"keyframe/{version}", name, safetensors.numpy.load(data[:-4])["jpeg"].tobytes())
    elif folder == "learnt":
        pack.add(layout.LEARNT, name, data[:-4])
    elif folder == "previews" and data.endswith(b"\xff\xd9"):  # It had no checksum, but a JPEG ends so.
        pack.add(f"preview/{version}", name, data)
    elif folder == "snapshots":
        pack.add(f"snapshot/{part}", name, to_json(json.loads(data)))
    elif folder == "failures":
        pack.add(f"failure/{version}", name, to_json(json.loads(data)["cause"]))
    elif folder == "videos":
        value = json.loads(data)
        text = to_json(list(value.values()) if isinstance(value, dict) else value)
        pack.add(
            f"video/{version}/{'lengths' if part == 'info' else part}",
            name,
            text.encode() if part == "landmarks" else text,
        )


def _move_jobs(store: Store) -> None:
    """Keeps the latest job of each command, and each subject's latest proposals."""
    files, jobs = defaultdict[str, dict[str, float]](dict), Jobs(store)
    for each in store.objects(JOBS):
        files[each.key.split("/")[1]][each.key.rpartition("/")[2]] = each.modified
    newest_first = sorted(
        (job for job in files if "manifest" in files[job]), key=lambda job: -files[job]["manifest"]
    )
    kept: dict[tuple[Request, bool], tuple[Manifest, Finish | None, str | None]] = {}
    scored: dict[SubjectId, Scored] = {}
    for age, job in enumerate(newest_first):
        old, ended = (_read_json(store, f"{JOBS}/{job}/{name}") for name in ("manifest", "finished"))
        if not old or old.get("blind") or (old["kind"] == "search" and not ended):
            continue
        asked = _read_json(store, _fanned(LISTS, old["request"])) or {} if old.get("request") else {}
        manifest = replace(_manifest(JobId(job), old, asked), stamp=Stamp(f"{len(newest_first) - age:028x}"))
        is_latest = (manifest.request, bool(ended)) not in kept
        items = _items(store, old["queries"]) if manifest.proposes and ended else []
        if not is_latest and set(items) <= set(map(item_of, scored)):
            continue
        answers, is_whole = (
            _answers(store, ended, asked.get("ordinary_ids", {}), items) if ended else ({}, False)
        )
        preset = manifest.request.preset
        for answer in by_subject(
            replace(each, tags=preset.kept(each.tags)) for each in answers.values() if manifest.proposes
        ):
            scored.setdefault(answer.id, Scored(manifest.stamp, manifest.id, preset.name, answer))
        if is_latest:
            # A count that the answers do not reach has them made again when they are asked for.
            finish = ended and Finish(
                _ANSWERS,
                len(answers) + (not is_whole),
                ended["unusable"],
                ended["references"],
                ended["shortlisted"],
            )
            kept[manifest.request, bool(ended)] = manifest, finish, _read_json(store, f"{JOBS}/{job}/failed")
            _put_answers(store, manifest, answers)
    _require_format_1(store)
    publish(store, list(scored.values()), _FIRST)
    for manifest, finish, cause in reversed(kept.values()):
        _require_format_1(store)
        if "manifest.json" not in files[manifest.id] or (finish and not jobs.ending(manifest.id)):
            time.sleep(0.01)  # Jobs are ordered by the store's clock.
            # Its ending comes first, or a coordinator would take it up.
            ending = (
                ("finished", finish)
                if finish
                else ("failed", cause or "the collection was upgraded; `regiontag retry` resumes it")
            )
            store.put_json(f"{JOBS}/{manifest.id}/{ending[0]}.json", ending[1], durable=True)
            store.put_json(f"{JOBS}/{manifest.id}/manifest.json", manifest, durable=True)


def _manifest(job: JobId, old: dict[str, Any], asked: dict[str, Any]) -> Manifest:
    ordinary = asked.get("ordinary_ids", {})
    request = Request(
        old["kind"],
        old["method"],
        old["keypoints"],
        tuple(asked.get("scope", ())),
        "unimported" if old["min_score"] == WEAKEST and not asked.get("scope") else "untagged",
        old["top"],
        old["min_score"],
        old["exhaustive"],
        asked.get("tag"),
        tuple(
            Asked(path, ordinary.get(item, item), ordinary.get(name, name))
            for path, item, name in asked.get("queries", ())
        ),
    )
    return Manifest(
        request,
        [],
        search=job if old["kind"] == "search" else None,
        id=job,
        cluster=old["cluster"],
    )


def _items(store: Store, pages: Iterable[str]) -> list[str]:
    return [row[0] for page in pages for row in _read_json(store, _fanned(LISTS, page)) or ()]


def _answers(
    store: Store, ended: dict[str, Any], ordinary: dict[str, str], items: list[str]
) -> tuple[dict[str, Any], bool]:
    """By picture, and whether they are all there. `items` get blank ones if nothing was matched."""
    pages = [_read_json(store, _fanned(RESULTS, name)) for name in ended["results"]]
    answers: dict[str, Any] = {}
    for item in (item for item in items if not pages and item not in ended["unusable"]):
        shots = _read_json(store, f"{_fanned('videos/v1', item)}-shots") or [(item, 0, 0, [item])]
        answers |= {keyframes[0]: Answer(keyframes[0], subject) for subject, _, _, keyframes in shots}
    for number, (picture, record) in enumerate(
        itertools.chain.from_iterable(page.items() for page in pages if page)
    ):
        picture, item = PictureId(ordinary.get(picture) or picture), item_of(record["subject"])
        if "verdicts" in record:
            answers[picture] = Compared(record["size"][0], record["size"][1], record["verdicts"])
        else:
            tags = [
                Proposal(tag, score, cue, _neighbours(support))
                for tag, score, cue, support in record.get("tags", ())
            ]
            subject = SubjectId(ordinary.get(item, item) + record["subject"][32:])
            answers[picture] = Answer(
                picture,
                subject,
                number,
                _neighbours(record["hits"]),
                tags,
                record.get("teaches", 0.0),
                record.get("nearest", 0.0),
            )
    return answers, None not in pages


def _neighbours(hits: list[list[Any]]) -> list[Neighbour]:
    return [Neighbour(subject, score, picture) for subject, picture, score in hits]


def _put_answers(store: Store, manifest: Manifest, answers: dict[str, Any]) -> None:
    pack = Pack()
    for picture, answer in answers.items():
        # Before duplicates were verified, their answers were those of a search.
        if isinstance(answer, Compared) == (manifest.request.kind == "duplicates"):
            pack.note(Note(_ANSWERS, object), picture, answer)
    _require_format_1(store)
    if manifest.search:
        store.put_json(f"{manifest.folder}/{OPEN}", True)
    if pack.size:
        store.put(f"{manifest.folder}/{_FIRST}.pack", pack.to_bytes(), durable=True)
