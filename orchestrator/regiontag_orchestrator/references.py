"""Plans what makes a job's references ready for matching: what the cues learn, and the index shards."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from typing import NamedTuple

from regiontag_core import layout
from regiontag_core.encoding import to_json
from regiontag_core.errors import MissingObject
from regiontag_core.ids import PictureId, digest, digest_bytes, inherited
from regiontag_core.inputs import Label, Labelling, Query
from regiontag_core.methods import Preset
from regiontag_core.store.base import Store
from regiontag_core.store.pack_table import PackTable
from regiontag_core.store.packs import PACKS, Location
from regiontag_orchestrator.describing import Describer
from regiontag_orchestrator.manifest import LISTS, SNAPSHOT_SAMPLE, Manifest, Snapshot
from regiontag_orchestrator.runner import StageRunner
from regiontag_workers.task import Gallery, IndexTask, LearnTask, Named, StoredIndex

SHARD_SIZE = 2048
#: Each addition makes a small shard. Past this many, they are built again as one.
_SMALL_SHARDS = 8


@dataclass(frozen=True)
class Corpus:
    """A job's references. Later queries in this process reuse it."""

    #: A digest of all that a match depends on but its query.
    id: str
    #: The key of its `Gallery`, which also depends on where things are.
    gallery: str
    pictures: list[PictureId]
    #: The tagged ones.
    voters: list[Query]
    #: Those that have only rejections.
    witnesses: list[Query]
    #: The cues that it is indexed by, or compared with.
    preset: Preset
    exhaustive: bool
    #: The most that any of its indexes has.
    shards: int
    #: Inputs that gave no picture, with the cause.
    unusable: dict[str, str]


def listed(value: object, folder: str = LISTS) -> tuple[str, bytes]:
    """A list's key, which is a digest, and its content."""
    data = to_json(value).encode()
    return f"{folder}/{digest_bytes(data)}.json", data


def put_list(store: Store, value: object) -> str:
    key, data = listed(value)
    store.put(key, data)
    return key


def located(packs: PackTable, kind: str, names: Sequence[str]) -> list[Location]:
    """Of parts that an earlier stage has made."""
    found = packs.locate(kind, names)
    if lost := [name for name in names if name not in found]:
        raise MissingObject(f"{kind}/{lost[0]}")
    return [found[name] for name in names]


def find_learnt(packs: PackTable, snapshot: str, cues: Sequence[str]) -> dict[str, Named]:
    """What each cue has learnt, for those that have."""
    names = {cue: name for cue in cues if (name := packs.note(layout.snapshot(cue), snapshot))}
    found = packs.locate(layout.LEARNT, names.values())
    return {cue: Named(name, found[name]) for cue, name in names.items() if name in found}


class Shard(NamedTuple):
    name: str
    members: set[str]


def covering(packs: PackTable, cue: str, learnt: str, wanted: Set[str] | None) -> Iterator[Shard]:
    """The stored shards, largest first, that each add one of the `wanted` pictures, or else any."""
    shards, seen = packs.notes(layout.members(cue, learnt)), set[str]()
    for name in sorted(packs.held(layout.SHARD, shards), key=lambda name: (-len(shards[name]), name)):
        if (added := set[str](shards[name]) - seen) and (wanted is None or added & wanted):
            seen |= added
            yield Shard(name, set(shards[name]))


def prepare(manifest: Manifest, runner: StageRunner, describer: Describer, sample: Sequence[str]) -> Corpus:
    """`sample` are the described pages that a cue may have to learn from."""
    packs, preset = runner.packs, manifest.request.preset
    references, unusable = describer.queries(manifest.references)
    references = voters = sorted(references)
    if manifest.labels:
        labelling = packs.store.get_json(manifest.labels, Labelling)
        labels = {each: inherited(labelling, each.id) or Label() for each in references}
        voters = [each for each in references if labels[each].tags]
        with_rejections = bool(voters or manifest.words) and preset.calibrated
        references = [
            each for each, (tags, rejected) in labels.items() if tags or (with_rejections and rejected)
        ]
    pictures = [each.picture for each in references]
    preset = preset if pictures else preset.by_content()
    exhaustive = bool(preset.pair_cue) and (
        manifest.request.exhaustive or len(pictures) <= preset.exhaustive_up_to
    )
    if not (pictures or manifest.words) or not manifest.snapshot:
        return Corpus("", "", [], [], [], preset, exhaustive, 0, unusable)
    cues = [cue for cue in preset.cues if not (exhaustive and cue == preset.pair_cue)]
    chosen = sorted(each.picture for each in describer.queries(sample)[0]) or pictures
    learnt = _learn(runner, manifest.snapshot, cues, chosen[:SNAPSHOT_SAMPLE])
    shots = {each.picture: each.id for each in references if each.id != str(each.picture)}
    rejecting = sorted(set(references).difference(voters))
    witnesses = [each.picture for each in rejecting]
    indexes = _cover(runner, learnt, pictures)
    paired = located(packs, layout.descriptor(preset.pair_cue), pictures) if preset.pair_cue else []
    versions = [(layout.index_name(cue), cue in learnt and learnt[cue].name) for cue in preset.cues]
    return Corpus(
        digest(pictures, shots, witnesses, versions, preset.module, layout.FUSION_VERSION),
        put_list(packs.store, Gallery(pictures, shots, witnesses, indexes, paired)),
        pictures,
        voters,
        rejecting,
        preset,
        exhaustive,
        max((len(index.shards) for index in indexes.values()), default=0),
        unusable,
    )


def _learn(
    runner: StageRunner, snapshot: Snapshot, cues: list[str], sample: list[PictureId]
) -> dict[str, Named]:
    packs, size = runner.packs, max(snapshot.collection_size, len(sample))  # One video can be many pictures.
    tasks = [
        LearnTask(
            folder=PACKS,
            cue=cue,
            snapshot=snapshot.id,
            collection_size=size,
            sample=located(packs, layout.descriptor(cue), sample),
        )
        for cue in sorted(cues - find_learnt(packs, snapshot.id, cues).keys())
    ]
    runner.run("learn", len(tasks), tasks)
    if len(learnt := find_learnt(packs, snapshot.id, cues)) < len(cues):
        raise MissingObject(f"{layout.LEARNT}/{snapshot.id}")
    return learnt


def _cover(
    runner: StageRunner, learnt: dict[str, Named], pictures: list[PictureId]
) -> dict[str, StoredIndex]:
    """Builds shards for the pictures that are in none."""
    packs, shards, tasks = runner.packs, dict[str, list[str]](), []
    for cue, vocabulary in learnt.items():
        stored = list(covering(packs, cue, vocabulary.name, set(pictures)))
        large = [each for each in stored if len(each.members) >= SHARD_SIZE // 2]
        kept = large if len(stored) - len(large) >= _SMALL_SHARDS else stored
        shards[cue] = [each.name for each in kept]
        new = list(set(pictures).difference(*(each.members for each in kept)))
        # In the order of their packs, so that a task reads few ranges.
        rows = sorted(zip(located(packs, layout.descriptor(cue), new), new, strict=True))
        count = -(-len(rows) // SHARD_SIZE)
        for number in range(count):
            descriptors, members = map(
                list, zip(*rows[number * len(rows) // count : (number + 1) * len(rows) // count], strict=True)
            )
            shards[cue].append(name := digest(layout.members(cue, vocabulary.name).kind, members))
            tasks.append(
                IndexTask(
                    folder=PACKS,
                    cue=cue,
                    learnt=vocabulary,
                    shard=name,
                    members=members,
                    descriptors=descriptors,
                )
            )
    runner.run("index", len(tasks), tasks)
    return {
        cue: StoredIndex(learnt[cue], list(map(Named, names, located(packs, layout.SHARD, names))))
        for cue, names in shards.items()
    }
