"""Lays out panels under a title, with their headings and legends."""

import contextlib
import functools
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

Colour = tuple[int, int, int]
Font = ImageFont.FreeTypeFont | ImageFont.ImageFont

PAPER = (255, 255, 255)
_INK, _FAINT = (29, 35, 42), (86, 97, 109)
_MARGIN, _HEADING, _LINE, _NARROWEST_PANEL, _NARROWEST = 24, 30, 24, 340, 860
#: Fonts of Linux, macOS and Windows, with the widest choice of scripts last. Pillow's own has only Latin.
_FONT_FILES = (
    *("DejaVuSans.ttf", "Helvetica.ttc", "segoeui.ttf"),
    *("NotoSansCJK-Regular.ttc", "Arial Unicode.ttf", "msyh.ttc", "malgun.ttf", "Nirmala.ttc"),
)


class Panel(NamedTuple):
    heading: str
    pixels: np.ndarray
    #: Short texts, each behind a spot of its colour if it has one.
    legend: Sequence[tuple[Colour | None, str]] = ()


def lay_out(title: str, remarks: Sequence[str], panels: Sequence[Panel], columns: int) -> Image.Image:
    columns = min(columns, len(panels))
    rows = [panels[start : start + columns] for start in range(0, len(panels), columns)]
    widths = [
        max(_NARROWEST_PANEL, *(panel.pixels.shape[1] for panel in panels[column::columns]))
        for column in range(columns)
    ]
    width = max(_NARROWEST, sum(widths) + _MARGIN * (columns + 1))
    # Drawn on a sheet that is surely tall enough, and then cut.
    height = 100 + _LINE * len(remarks) + sum(max(len(panel.pixels) for panel in row) + 200 for row in rows)
    sheet = Image.new("RGB", (width, height), PAPER)
    pen = ImageDraw.Draw(sheet)
    _write(pen, (_MARGIN, _MARGIN), title, 24, _INK, width - 2 * _MARGIN)
    top = _MARGIN + 38
    for remark in remarks:
        _write(pen, (_MARGIN, top), remark, 15, _FAINT, width - 2 * _MARGIN)
        top += _LINE
    for row in rows:
        left, bottoms = _MARGIN, []
        for panel, room in zip(row, widths, strict=False):
            bottoms.append(_place(sheet, panel, left, top + 14, room))
            left += room + _MARGIN
        top = max(bottoms)
    return sheet.crop((0, 0, width, top + _MARGIN // 2))


def _place(sheet: Image.Image, panel: Panel, left: int, top: int, room: int) -> int:
    """Returns the bottom of what it drew."""
    pen = ImageDraw.Draw(sheet)
    _write(pen, (left, top), panel.heading, 18, _INK, room)
    sheet.paste(Image.fromarray(panel.pixels), (left, top + _HEADING))
    x, y = left, top + _HEADING + len(panel.pixels) + 8
    for colour, text in panel.legend:
        indent = 18 if colour else 0
        if x > left and x + indent + _font_for(text, 15).getlength(text) > left + room:
            x, y = left, y + _LINE
        if colour:
            pen.rounded_rectangle((x, y + 3, x + 12, y + 15), 3, colour, _FAINT)
        x += indent + _write(pen, (x + indent, y), text, 15, _FAINT, room - indent) + 18
    return y + _LINE * bool(panel.legend)


def _write(
    pen: ImageDraw.ImageDraw, at: tuple[int, int], text: str, size: int, ink: Colour, room: int
) -> int:
    """One line, which loses its middle if it is too long. Returns its width."""
    line = text = "".join("?" if unicodedata.category(each) in ("Cc", "Cs") else each for each in text)
    font, kept = _font_for(text, size), min(len(text) // 2, 150)
    while font.getlength(line) > room and kept:
        line, kept = f"{text[:kept]}…{text[-kept:]}", kept - 1
    pen.text(at, line, ink, font)
    return round(font.getlength(line))


def _font_for(text: str, size: int) -> Font:
    """The first font that lacks the fewest of the text's characters."""
    rare = {each for each in text if not each.isascii()}
    return min(
        _fonts(size), key=lambda font: sum(_glyph(font, each) == _glyph(font, "\uffff") for each in rare)
    )


def _glyph(font: Font, character: str) -> bytes:
    return bytes(font.getmask(character))


@functools.cache
def _fonts(size: int) -> list[Font]:
    return [*(ImageFont.truetype(path, size) for path in _installed_fonts()), ImageFont.load_default(size)]


@functools.cache
def _installed_fonts() -> list[str]:
    paths = []
    for name in _FONT_FILES:
        with contextlib.suppress(OSError):
            paths.append(str(ImageFont.truetype(name).path))
    return paths
