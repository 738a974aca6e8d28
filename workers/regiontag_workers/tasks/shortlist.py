"""Finds the pairs that may be duplicates, from stored descriptors alone. `verify.py` decides."""

import functools
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from regiontag_core.arrays import Arrays, best
from regiontag_core.cues.geometry import GEOMETRY, mirror_image, thumbnail, unpacked
from regiontag_core.ids import item_of
from regiontag_core.index.references import fingerprints
from regiontag_core.store.base import Store
from regiontag_core.store.packs import Location, Note, read_parts
from regiontag_core.vision import placement
from regiontag_core.vision.placement import Placement
from regiontag_workers.originals import preview
from regiontag_workers.task import OutlineTask, Pair, Shortlisted, ShortlistTask
from regiontag_workers.tasks.match import probes
from regiontag_workers.workspace import Workspace

#: A crop with few keypoints may not stand out in their index, but it is among the nearest embeddings.
_NEAREST_EMBEDDINGS = 3
#: Signatures this near look alike, and this many of the nearest are tried.
_ALIKE = 0.2 * placement.SIGNATURE_LENGTH
_NEAREST_ALIKE = 12
#: However many copies there are, each must meet the one that leads their group. So the largest look-alikes
#: are tried too, and the largest pictures with this share of the best keypoint score.
_LARGEST, _STRONG = 2, 0.5
#: A picture is matched both as it is and mirrored unless the index favours one way by this factor.
_CLEAR_LEAD = 1.2
_BLOCK = 4096


class _Outline(NamedTuple):
    """Of one photo, or with a row for each."""

    signature: np.ndarray
    #: Width, height and bytes.
    sizes: np.ndarray


def outline(workspace: Workspace, task: OutlineTask) -> None:
    workspace.fetch([each.preview for each in task.originals if each.preview])
    for original, descriptor in zip(task.originals, workspace.streamed(task.descriptors), strict=True):
        sizes = np.array([*preview(workspace, original).original_size, workspace.input(original).size])
        found = _Outline(placement.signature(thumbnail(descriptor)), sizes)
        workspace.put(task.output, original.id, found._asdict())


def shortlist(workspace: Workspace, task: ShortlistTask) -> None:
    (gallery, references), (content, keypoints) = (
        workspace.gallery(task.batch.gallery),
        task.batch.preset.cues,
    )
    (signatures, sizes), ranks = _outlines(workspace.store, task.outlines)
    rows = references.rows(fingerprints([query.picture for query in task.batch.queries]))
    by_content, index = (workspace.index(cue, gallery.indexes[cue]) for cue in (content, keypoints))
    nearest = by_content.search(
        probes(workspace, task.batch, content, by_content), _NEAREST_EMBEDDINGS, references
    )
    described, all_distances = (
        workspace.arrays(task.batch.descriptors[keypoints]),
        _distances(signatures[rows], signatures),
    )
    for query, row, own, near, distances in zip(
        task.batch.queries, rows, described, nearest, all_distances, strict=True
    ):
        plain, mirrored = (
            index.scores(index.probe(each, query.id), references) for each in (own, mirror_image(own))
        )
        others = references.other_rows(query.id)
        alike = others[_alike(distances[others], ranks[others])]
        matched = np.union1d(
            near.rows, others[_worth_matching(np.maximum(plain, mirrored)[others], ranks[others])]
        )
        pairs = []
        for other in np.union1d(alike, matched):
            pair = sorted((row, other), key=lambda each: -ranks[each])
            ways = _likely_ways(plain[other], mirrored[other]) if other in matched else []
            first, second = workspace.arrays([gallery.paired[each] for each in pair])
            if found := _placements(first, second, other in alike, ways):
                larger, smaller = (item_of(gallery.pictures[each]) for each in pair)
                pairs.append(Pair(larger, smaller, list(found)))
        width, height, _ = sizes[row].tolist()
        workspace.pack.note(Note(task.output, Shortlisted), query.picture, Shortlisted(width, height, pairs))


def _alike(distances: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    near = np.flatnonzero(distances <= _ALIKE)
    return near[np.union1d(best(-distances[near], _NEAREST_ALIKE), best(ranks[near], _LARGEST))]


def _worth_matching(scores: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """By the scores of the keypoints' index."""
    places = best(scores, GEOMETRY.depth)
    if not (count := GEOMETRY.shortlist(scores[places], len(scores))):
        return places[:0]
    strong = np.flatnonzero(scores >= _STRONG * scores.max())
    return np.concatenate([places[:count], strong[best(ranks[strong], _LARGEST)]])


@functools.lru_cache(maxsize=1)
def _outlines(store: Store, key: str) -> tuple[_Outline, np.ndarray]:
    """Of all the references, with their ranks by pixels and then bytes."""
    parts = read_parts(store, store.get_json(key, list[Location]))
    outlines = _Outline(
        *map(np.stack, zip(*(_Outline(**safetensors.numpy.load(part)) for part in parts), strict=True))
    )
    width, height, length = outlines.sizes.T
    return outlines, np.argsort(np.lexsort((length, width * height)))


def _distances(queries: np.ndarray, signatures: np.ndarray) -> np.ndarray:
    """Whole numbers are exact in float64, so a distance does not depend on the batch."""
    own, blocks = queries.astype(np.float64), []
    for start in range(0, len(signatures), _BLOCK):
        block = signatures[start : start + _BLOCK].astype(np.float64)
        blocks.append((own**2).sum(axis=1)[:, None] + np.einsum("ij,ij->i", block, block) - 2 * own @ block.T)
    return np.sqrt(np.hstack(blocks))


def _likely_ways(plain: float, mirrored: float) -> list[bool]:
    """Whether to mirror, for each try."""
    return [False] * int(mirrored <= _CLEAR_LEAD * plain) + [True] * int(plain < _CLEAR_LEAD * mirrored)


def _placements(first: Arrays, second: Arrays, alike: bool, ways: list[bool]) -> list[Placement]:
    found = placement.whole_placements(first, second) if alike else []
    if ways:
        first, second = unpacked(first), unpacked(second)
    for mirrored in ways:
        guess = placement.matched_placement(first, second, mirrored)
        if guess and not any(guess.is_near(other) for other in found):
            found.append(guess)
    return found
