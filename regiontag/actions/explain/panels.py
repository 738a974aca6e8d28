"""Draws layers over their pictures."""

from collections.abc import Sequence

import cv2
import numpy as np

from regiontag.actions.explain.layers import Area, CueLinks, PictureLayers, Rows
from regiontag.actions.explain.sheet import PAPER, Colour, Panel
from regiontag_core.cues import Drawing

#: By rank. Colour-blind readers can tell them apart, and each area is numbered as well.
_RANKS = ((240, 228, 66), (86, 180, 233), (230, 120, 190), (0, 200, 140), (230, 130, 0), (0, 114, 178))
_KEPT, _DROPPED, _MATCH, _DARK = (255, 235, 60), (255, 70, 160), (0, 235, 255), (20, 20, 20)
_GAP, _TINT = 16, 0.3
#: More lines than this hide the pictures.
_MOST_LINES = 60
#: OpenCV takes positions between pixels as integers with this many fractional bits.
_SHIFT = 4

HEADINGS: dict[Drawing, str] = {
    "texture": "Texture areas",
    "regions": "Significant regions",
    "keypoints": "Keypoints",
    "embedding": "Whole pictures",
}


class Canvas:
    """A picture fitted to `room` (width, height), drawn on in units of its long side."""

    def __init__(self, rgb: np.ndarray, room: tuple[int, int]) -> None:
        scale = min(room[0] / rgb.shape[1], room[1] / rgb.shape[0])
        size = (max(1, round(rgb.shape[1] * scale)), max(1, round(rgb.shape[0] * scale)))
        self.pixels = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
        self.side = max(size)

    def dim(self, brightness: float) -> None:
        self.pixels = cv2.convertScaleAbs(self.pixels, alpha=brightness)

    def areas(self, areas: Sequence[Area]) -> None:
        """Whatever lies outside them is dimmed."""
        plain = self.pixels
        self.dim(0.5 if areas else 1)
        rings = [[_fixed(np.array(ring) * self.side) for ring in area.polygons] for area in areas]
        for area, outline in reversed(list(zip(areas, rings, strict=True))):
            inside = cv2.fillPoly(np.zeros(plain.shape[:2], np.uint8), outline, 1, shift=_SHIFT) > 0
            self.pixels[inside] = (1 - _TINT) * plain[inside] + _TINT * np.array(_colour(area))
            cv2.polylines(self.pixels, outline, True, _colour(area), 2, cv2.LINE_AA, _SHIFT)

    def circles(self, circles: Rows, colour: Colour, *, sized: bool = True) -> None:
        for x, y, radius in _fixed(np.reshape(circles, (-1, 3)) * self.side).tolist():
            size = int(np.clip(radius, 1.5 * 2**_SHIFT, 40 << _SHIFT)) if sized else 1 << _SHIFT
            cv2.circle(self.pixels, (x, y), size, colour, 1 if sized else -1, cv2.LINE_AA, _SHIFT)


def seen_panel(kind: Drawing, rgb: np.ndarray, layers: PictureLayers) -> Panel:
    canvas = Canvas(rgb, (600, 640))
    if kind == "keypoints":
        canvas.dim(0.7)
        canvas.circles(layers.dropped, _DROPPED)
        canvas.circles(layers.kept, _KEPT)
        counts = [
            (_KEPT, f"{len(layers.kept):,} kept"),
            (_DROPPED, f"{len(layers.dropped):,} dropped as texture"),
        ]
        return Panel(HEADINGS[kind], canvas.pixels, counts)
    areas = getattr(layers, kind)
    canvas.areas(areas)
    _number(canvas.pixels, areas, canvas.side)
    legend = [(_colour(area), f"{area.rank}: {area.share:.0%} of the picture") for area in areas]
    return Panel(
        HEADINGS[kind] + ", by rank" * (kind == "regions"), canvas.pixels, legend or [(None, "None found")]
    )


def matched_panel(
    heading: str,
    kind: Drawing,
    links: CueLinks,
    sides: Sequence[tuple[np.ndarray, PictureLayers]],
    room: tuple[int, int],
) -> Panel:
    """Two pictures side by side, each fitted to `room`, with lines between what matches."""
    left, right = canvases = [Canvas(rgb, room) for rgb, _ in sides]
    for canvas, (_, layers) in zip(canvases, sides, strict=True):
        if kind == "keypoints":
            canvas.dim(0.8)
            canvas.circles(layers.kept, _KEPT, sized=False)
        else:
            canvas.areas(getattr(layers, kind))
    offset = left.pixels.shape[1] + _GAP
    pixels = np.full(
        (max(len(left.pixels), len(right.pixels)), offset + right.pixels.shape[1], 3), PAPER, np.uint8
    )
    pixels[: len(left.pixels), : offset - _GAP] = left.pixels
    pixels[: len(right.pixels), offset:] = right.pixels
    count = len(links.lines)
    drawn = np.reshape(links.lines, (-1, 4))[np.linspace(0, count - 1, min(count, _MOST_LINES)).astype(int)]
    ends = _fixed(drawn * np.repeat([left.side, right.side], 2) + (0, 0, offset, 0)).reshape(-1, 2, 2)
    _join(pixels, ends, bold=kind != "keypoints")
    if kind != "keypoints":
        _number(pixels, getattr(sides[0][1], kind), left.side)
        _number(pixels[:, offset:], getattr(sides[1][1], kind), right.side)
    return Panel(heading, pixels, _match_legend(kind, count, [len(layers.kept) for _, layers in sides]))


def _number(pixels: np.ndarray, areas: Sequence[Area], side: int) -> None:
    for area in areas:
        x, y = np.rint(np.array(area.anchor) * side).astype(int).tolist()
        cv2.circle(pixels, (x, y), 13, _DARK, -1, cv2.LINE_AA)
        cv2.circle(pixels, (x, y), 12, _colour(area), -1, cv2.LINE_AA)
        (width, height), _ = cv2.getTextSize(str(area.rank), cv2.FONT_HERSHEY_SIMPLEX, 0.55, 1)
        corner = (x - width // 2, y + height // 2 - 1)
        cv2.putText(pixels, str(area.rank), corner, cv2.FONT_HERSHEY_SIMPLEX, 0.55, _DARK, 1, cv2.LINE_AA)


def _join(pixels: np.ndarray, ends: np.ndarray, bold: bool) -> None:
    for colour, thickness in ((_DARK, 4), (_MATCH, 2)) if bold else ((_MATCH, 1),):
        cv2.polylines(pixels, list(ends), False, colour, thickness, cv2.LINE_AA, _SHIFT)
        for end in ends.reshape(-1, 2).tolist():
            cv2.circle(pixels, end, (2 + thickness // 2 + bold) << _SHIFT, colour, -1, cv2.LINE_AA, _SHIFT)


def _match_legend(kind: Drawing, count: int, keypoints: list[int]) -> list[tuple[Colour | None, str]]:
    if kind == "keypoints":
        matches = f"{count:,} matched" + f", {_MOST_LINES} drawn" * (count > _MOST_LINES)
        return [(_KEPT, "{:,} and {:,} keypoints".format(*keypoints)), (_MATCH, matches)]
    if not count:
        return [(None, "One of the pictures has no such area")]
    return [
        (_MATCH, "Each area on the left, and its best match" if kind == "texture" else "The most alike pair")
    ]


def _colour(area: Area) -> Colour:
    return _RANKS[(area.rank - 1) % len(_RANKS)]


def _fixed(pixels: np.ndarray) -> np.ndarray:
    return np.rint(pixels * 2**_SHIFT).astype(np.int32)
