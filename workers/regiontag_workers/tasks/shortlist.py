"""Finds the pairs that may be duplicates, from stored descriptors alone. `verify.py` decides."""

import numpy as np

from regiontag_core.arrays import Arrays
from regiontag_core.cues.geometry import GEOMETRY, pack, unpack
from regiontag_core.store.inputs import Input
from regiontag_core.vision import placement
from regiontag_core.vision.placement import Placement
from regiontag_workers.originals import Unusable, preview
from regiontag_workers.references import fingerprints
from regiontag_workers.scanning import Index, best
from regiontag_workers.task import Task, output_key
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


def outline(workspace: Workspace, task: Task) -> None:
    """Each picture's signature, and its width, height and bytes."""
    signatures = [
        placement.signature(each["thumbnail"]) for each in workspace.descriptors("geometry", task.ids)
    ]
    sizes = [_sizes(workspace, workspace.input(task.spec["page"], unit)) for unit in task.ids]
    workspace.put(
        task.output,
        {"members": fingerprints(task.ids), "signatures": np.stack(signatures), "sizes": np.array(sizes)},
    )


def _sizes(workspace: Workspace, file: Input) -> tuple[int, ...]:
    try:
        return *preview(workspace, file).original_size, file.size
    except Unusable:  # Neither preview nor file: `verify` names it, if it is in any pair.
        return 0, 0, file.size


def shortlist(workspace: Workspace, task: Task) -> None:
    """Stores each query's `size`, and its `pairs`: the larger picture, the smaller, and its placements."""
    references = workspace.references(task.spec["references"])
    signatures, sizes, ranks = workspace.remember(
        ("outlines", task.spec["outlines"]), lambda: _outlines(workspace, task)
    )
    rows = references.rows(fingerprints(task.ids))
    keypoints = Index(workspace, task, "geometry")
    scans = zip(
        keypoints.scan(),
        keypoints.scan_for([_mirrored(each) for each in workspace.descriptors("geometry", task.ids)]),
        Index(workspace, task, "embedding").scan(),
        _distances(signatures[rows], signatures),
        strict=True,
    )
    records = {}
    for query, row, (plain, mirrored, content, distances) in zip(task.ids, rows, scans, strict=True):
        others = references.others(query)
        alike = others[_alike(distances[others], ranks[others])]
        matched = others[_worth_matching(np.maximum(plain, mirrored)[others], content[others], ranks[others])]
        pairs = []
        for other in np.union1d(alike, matched):
            pair = [references.units[each] for each in sorted((row, other), key=lambda each: -ranks[each])]
            ways = _likely_ways(plain[other], mirrored[other]) if other in matched else []
            first, second = workspace.descriptors("geometry", pair)
            if found := _placements(first, second, other in alike, ways):
                pairs.append([*pair, found])
        records[query] = {"size": sizes[row, :2].tolist(), "pairs": pairs}
    workspace.store.put_json(task.output, records)


def _alike(distances: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    near = np.flatnonzero(distances <= _ALIKE)
    return near[np.union1d(best(-distances[near], _NEAREST_ALIKE), best(ranks[near], _LARGEST))]


def _worth_matching(keypoints: np.ndarray, content: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    chosen = best(content, _NEAREST_EMBEDDINGS)
    if len(keypoints) and len(listed := GEOMETRY.shortlist(keypoints)):
        strong = np.flatnonzero(keypoints >= _STRONG * keypoints.max())
        chosen = np.concatenate([chosen, listed, strong[best(ranks[strong], _LARGEST)]])
    return np.unique(chosen)


def _outlines(workspace: Workspace, task: Task) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each reference's signature, its sizes, and its rank by pixels and then bytes."""
    parts = [
        workspace.store.get_arrays(output_key("outline", digest))
        for digest in workspace.listed(task.spec["outlines"])
    ]
    members, signatures, sizes = (
        np.concatenate([part[name] for part in parts]) for name in ("members", "signatures", "sizes")
    )
    by_id = np.argsort(members)
    width, height, length = sizes[by_id].T
    return signatures[by_id], sizes[by_id], np.argsort(np.lexsort((length, width * height)))


def _distances(queries: np.ndarray, signatures: np.ndarray) -> np.ndarray:
    """Whole numbers are exact in float64, so a distance does not depend on the batch."""
    own, blocks = queries.astype(np.float64), []
    for start in range(0, len(signatures), _BLOCK):
        block = signatures[start : start + _BLOCK].astype(np.float64)
        blocks.append((own**2).sum(axis=1)[:, None] + np.einsum("ij,ij->i", block, block) - 2 * own @ block.T)
    return np.sqrt(np.hstack(blocks))


def _mirrored(descriptor: Arrays) -> Arrays:
    """For the index, which does not read the keypoints' positions."""
    return descriptor | {"descriptors": pack(placement.mirrored_sift(unpack(descriptor["descriptors"])))}


def _likely_ways(plain: float, mirrored: float) -> list[bool]:
    """Whether to mirror, for each try."""
    return [False] * int(mirrored <= _CLEAR_LEAD * plain) + [True] * int(plain < _CLEAR_LEAD * mirrored)


def _placements(first: Arrays, second: Arrays, alike: bool, ways: list[bool]) -> list[Placement]:
    found = placement.whole_placements(first, second) if alike else []
    if ways:
        first, second = (each | {"descriptors": unpack(each["descriptors"])} for each in (first, second))
    for mirrored in ways:
        guess = placement.matched_placement(first, second, mirrored)
        if guess and not any(guess.is_near(other) for other in found):
            found.append(guess)
    return found
