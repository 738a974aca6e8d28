"""What the cues see and match, as plain numbers. Positions are in units of a picture's long side."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import cv2
import numpy as np
import safetensors.numpy

from regiontag.catalogue.catalogue import Catalogue
from regiontag_core import layout
from regiontag_core.arrays import Arrays
from regiontag_core.cues import CUES, Drawing, load_cue, models_of
from regiontag_core.models.sharing import obtain_model
from regiontag_core.store.pack_table import PackTable
from regiontag_core.vision.picture import Picture
from regiontag_orchestrator.references import find_learnt

Rows = list[list[float]]

#: With an embedding, one cue of each kind.
OVERVIEW = ("geometry", "texture", "regions")
_EMBEDDINGS = [cue for cue, entry in CUES.items() if entry.drawn_as == "embedding"]


@dataclass(frozen=True)
class Area:
    #: From 1.
    rank: int
    #: Its share of the picture.
    share: float
    #: Its centre of mass, and the point deepest inside it, where its label goes and its lines end.
    centre: list[float]
    anchor: list[float]
    #: Closed rings of x and y. Holes are rings too, so fill by the even-odd rule.
    polygons: list[Rows]


@dataclass(frozen=True)
class PictureLayers:
    #: One of the two is 1.
    width: float
    height: float
    texture: list[Area] = field(default_factory=list)
    regions: list[Area] = field(default_factory=list)
    #: x, y and radius of the keypoints that are used, and of those that the texture areas hide.
    kept: Rows = field(default_factory=list)
    dropped: Rows = field(default_factory=list)


@dataclass(frozen=True)
class CueLinks:
    cue: str
    score: float
    #: x and y in the query, then x and y in the other picture.
    lines: Rows


@dataclass(frozen=True)
class PairLayers:
    query: PictureLayers
    other: PictureLayers
    links: dict[Drawing, CueLinks]
    #: Sentences on where a score is not the one that the collection would give.
    notes: list[str]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


class Viewed:
    """A picture, with the descriptors that a collection holds for it."""

    def __init__(self, picture: Picture, packs: PackTable | None = None, id: str = "") -> None:
        self.picture, self._packs, self._id = picture, packs, id
        self._descriptors: dict[str, Arrays] = {}

    def stored(self, cue: str) -> Arrays | None:
        if (
            cue not in self._descriptors
            and self._packs
            and (data := self._packs.read(layout.descriptor(cue), self._id))
        ):
            self._descriptors[cue] = safetensors.numpy.load(data)
        return self._descriptors.get(cue)

    def descriptor(self, cue: str) -> Arrays:
        if self.stored(cue) is None:
            if self._packs and (model := CUES[cue].model):
                obtain_model(self._packs.store, model)
            self._descriptors[cue] = load_cue(cue).describe(self.picture)
        return self._descriptors[cue]


def kind_of(cue: str) -> Drawing:
    return CUES[cue].drawn_as


def overview_cues(pictures: Sequence[Viewed]) -> tuple[list[str], list[str]]:
    """One cue of each kind that needs no download, and a note if there is no such embedding."""
    stored = [cue for cue in _EMBEDDINGS if all(each.stored(cue) for each in pictures)]
    at_hand = [cue for cue in _EMBEDDINGS if all(model.path.is_file() for model in models_of([cue]))]
    embedding = [*stored, *at_hand][:1]
    note = "The embedding is left out: its model is fetched when the method auto is first used."
    return [*OVERVIEW, *embedding], [] if embedding else [note]


def learnt_by(catalogue: Catalogue | None, cues: Sequence[str]) -> dict[str, Arrays]:
    """What the collection's snapshot holds for those of the cues whose scores depend on it."""
    if not (
        catalogue and (snapshot := catalogue.snapshot_id()) and (scaled := list(filter(_is_scaled, cues)))
    ):
        return {}
    catalogue.packs.refresh()
    stored = {
        cue: catalogue.packs.read(layout.LEARNT, each.name)
        for cue, each in find_learnt(catalogue.packs, snapshot, scaled).items()
    }
    return {cue: safetensors.numpy.load(data) for cue, data in stored.items() if data}


def compare(query: Viewed, other: Viewed, cues: Sequence[str], learnt: dict[str, Arrays]) -> PairLayers:
    """`cues` has at most one of each kind."""
    sides = picture_layers(query, cues), picture_layers(other, cues)
    links: dict[Drawing, CueLinks] = {}
    unscaled = [cue for cue in cues if _is_scaled(cue) and cue not in learnt]
    for name in cues:
        cue, both = load_cue(name), [query.descriptor(name), other.descriptor(name)]
        found = cue.links(both[0], both[1], cue.learn(both, 2) if name in unscaled else learnt.get(name, {}))
        kind, lines = kind_of(name), found.lines
        if _is_scaled(name):
            ends = zip(np.hsplit(lines, 2), sides, strict=True)
            lines = np.hstack([_anchors(centres, getattr(side, kind)) for centres, side in ends])
        links[kind] = CueLinks(name, round(found.score, 6), _rows(lines))
    note = f"Scores by {' and '.join(unscaled)} are scaled by these two pictures alone, not by a collection."
    return PairLayers(*sides, links, [note] * bool(unscaled))


def picture_layers(viewed: Viewed, cues: Sequence[str]) -> PictureLayers:
    height, width = viewed.picture.rgb.shape[:2]
    size = (width / max(width, height), height / max(width, height))
    found: dict[str, Any] = {}
    for name in cues:
        kind, evidence = kind_of(name), load_cue(name).evidence(viewed.picture)
        if kind == "keypoints":
            # A preview has other keypoints than its original, and the lines end at the original's.
            found["kept"] = _rows(viewed.descriptor(name)["frames"][:, :3] * np.array([1, 1, 0.5]))
            found["dropped"] = _rows(evidence.dropped)
        if evidence.areas is not None:
            found["regions" if kind == "regions" else "texture"] = outline_areas(evidence.areas, size)
    return PictureLayers(*size, **found)


def outline_areas(labels: np.ndarray, size: tuple[float, float]) -> list[Area]:
    """The areas 1, 2, … of (h, w) `labels`, stretched over a picture of `size` (width, height)."""
    scale = np.array(size) / labels.shape[::-1]
    areas = []
    for rank in np.unique(labels[labels > 0]).tolist():
        mask = (labels == rank).view(np.uint8)
        # Contours run through pixel centres. At four times the size they follow the pixels' edges closely.
        fine = cv2.resize(mask, None, fx=4, fy=4, interpolation=cv2.INTER_NEAREST)
        rings = cv2.findContours(fine, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
        corners = (cv2.approxPolyDP(ring, 3, True)[:, 0] for ring in rings)
        polygons = [_rows((ring + 0.5) / 4 * scale) for ring in corners if len(ring) >= 3]
        depth = cv2.distanceTransform(np.pad(mask, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
        deepest = np.argwhere(depth == depth.max())
        anchor = (deepest[len(deepest) // 2, ::-1] + 0.5) * scale
        centre = (np.argwhere(mask).mean(axis=0)[::-1] + 0.5) * scale
        points = _rows(np.array([centre, anchor]))
        areas.append(Area(rank, round(float(mask.mean()), 4), points[0], points[1], polygons))
    return areas


def _anchors(centres: np.ndarray, areas: Sequence[Area]) -> np.ndarray:
    """(n, 2) anchors of the areas with those (n, 2) centres, which can lie outside their areas."""
    if not areas:
        return centres
    distances = np.linalg.norm(centres[:, None] - np.array([area.centre for area in areas]), axis=2)
    return np.array([area.anchor for area in areas])[distances.argmin(axis=1)]


def _is_scaled(cue: str) -> bool:
    return kind_of(cue) in ("texture", "regions")


def _rows(array: np.ndarray) -> Rows:
    return array.astype(np.float64).round(4).tolist()
