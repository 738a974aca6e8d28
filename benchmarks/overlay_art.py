"""Signatures, logos, watermarks, frames and camera strips, drawn from a seed and stamped on photos."""

import functools
import random
import string
from collections.abc import Callable

from PIL import Image, ImageDraw, ImageFont

#: Takes the photo's size, the design's seed, and the photo's own seed. Gives an RGBA layer of that size.
Layer = Callable[[tuple[int, int], int, int], Image.Image]
Place = tuple[float, float]

_CORNERS = [(0, 0), (1, 0), (0, 1), (1, 1)]


def stamp(photo: Image.Image, kind: str, design: int, number: int) -> Image.Image:
    """`design` picks the look, which a library's photos share; `number` picks what varies between them."""
    layer = KINDS[kind](photo.size, design, number)
    return Image.alpha_composite(photo.convert("RGBA"), layer).convert("RGB")


def _name(chance: random.Random) -> str:
    return "".join(chance.choices(string.ascii_lowercase, k=chance.randint(5, 8))).title()


def _colour(chance: random.Random) -> tuple[int, ...]:
    return tuple(chance.choice((0, 60, 170, 255)) for _ in range(3))


def _lettering(text: str) -> Image.Image:
    font = ImageFont.load_default(96)
    art = Image.new("RGBA", (round(font.getlength(text)) + 16, 130))
    ImageDraw.Draw(art).text((8, 4), text, "white", font, stroke_width=3, stroke_fill="black")
    return art


def _scatter(draw: ImageDraw.ImageDraw, chance: random.Random, size: tuple[int, int], count: int) -> None:
    for _ in range(count):
        centre = chance.uniform(0, size[0]), chance.uniform(0, size[1]), chance.uniform(9, 36)
        draw.regular_polygon(centre, chance.choice((3, 4, 5, 24)), chance.randrange(360), _colour(chance))


@functools.cache
def _emblem(design: int) -> Image.Image:
    chance = random.Random(design)
    art = Image.new("RGBA", (400, 400), chance.choice(("white", "navy", "black")))
    draw = ImageDraw.Draw(art)
    _scatter(draw, chance, (400, 220), 45)
    for top in (235, 305):
        draw.text((200, top), _name(chance), "orange", ImageFont.load_default(68), "ma", stroke_width=2)
    outline = Image.new("L", art.size)
    ImageDraw.Draw(outline).rounded_rectangle((0, 0, *art.size), chance.choice((20, 120)), 255)
    art.putalpha(outline)
    return art


def _placed(
    size: tuple[int, int], art: Image.Image, width: float, place: Place, opacity: float = 1
) -> Image.Image:
    art = art.resize((round(width), round(width * art.height / art.width)), Image.Resampling.LANCZOS)
    art.putalpha(art.getchannel("A").point(lambda alpha: round(alpha * opacity)))
    layer, margin = Image.new("RGBA", size), 16
    x, y = (margin + round(place[axis] * (size[axis] - art.size[axis] - 2 * margin)) for axis in (0, 1))
    layer.paste(art, (x, y))
    return layer


def _signature(size: tuple[int, int], design: int, number: int) -> Image.Image:
    chance = random.Random(design)
    art = _lettering(f"(c) {_name(chance)} {_name(chance)} Photography 20{chance.randint(10, 25)}")
    return _placed(size, art, chance.uniform(0.55, 0.8) * size[0], (chance.choice((0, 0.5, 1)), 1))


def _logo(size: tuple[int, int], design: int, number: int) -> Image.Image:
    return _placed(size, _emblem(design), 0.24 * max(size), _CORNERS[design % 4])


def _fixed_logo(size: tuple[int, int], design: int, number: int) -> Image.Image:
    return _placed(size, _emblem(design + 100), 220, _CORNERS[(design + 1) % 4], 0.7)


def _moving_logo(size: tuple[int, int], design: int, number: int) -> Image.Image:
    return _placed(size, _emblem(design + 200), 0.33 * min(size), random.Random(number).choice(_CORNERS))


def _centre_logo(size: tuple[int, int], design: int, number: int) -> Image.Image:
    return _placed(size, _emblem(design + 300), 0.45 * min(size), (0.5, 0.5), 0.5)


def _tiled(size: tuple[int, int], design: int, number: int) -> Image.Image:
    chance = random.Random(design)
    art = _lettering(f"{_name(chance)}Stock").rotate(chance.randint(15, 40), expand=True)
    step = max(size) // chance.choice((3, 4))
    tile, layer = _placed((step, step), art, 0.8 * step, (0.5, 0.5), 0.5), Image.new("RGBA", size)
    for x in range(0, size[0], step):
        for y in range(0, size[1], step):
            layer.paste(tile, (x, y))
    return layer


def _frame(size: tuple[int, int], design: int, number: int) -> Image.Image:
    """One drawing, stretched to each photo's shape."""
    chance = random.Random(design)
    art = Image.new("RGBA", (1200, 900), _colour(chance))
    draw = ImageDraw.Draw(art)
    _scatter(draw, chance, art.size, 1100)
    draw.rectangle((90, 80, 1110, 820), (0, 0, 0, 0))
    return art.resize(size)


def _border(size: tuple[int, int], design: int, number: int) -> Image.Image:
    """A mount with one ornament, turned into each corner, and a caption."""
    side = min(size) // 14
    layer = Image.new("RGBA", size, "ivory")
    ImageDraw.Draw(layer).rectangle((side, side, size[0] - side, size[1] - 2 * side), (0, 0, 0, 0))
    for turns, corner in enumerate([(0, 0), (0, 1), (1, 1), (1, 0)]):
        ornament = _emblem(design + 400).crop((40, 0, 260, 220)).rotate(90 * turns)
        layer.alpha_composite(_placed(size, ornament, 2 * side, corner))
    caption = _lettering(f"Studio {_name(random.Random(design))}")
    layer.alpha_composite(_placed(size, caption, 6 * side, (0.5, 1)))
    return layer


def _plain_border(size: tuple[int, int], design: int, number: int) -> Image.Image:
    side, layer = max(size) // 20, Image.new("RGBA", size, ("white", "black")[design % 2])
    ImageDraw.Draw(layer).rectangle((side, side, size[0] - side, size[1] - side), (0, 0, 0, 0))
    return layer


def _strip(size: tuple[int, int], design: int, number: int) -> Image.Image:
    """A trail camera's bars, whose readings change."""
    chance, own = random.Random(design), random.Random(number)
    layer, height = Image.new("RGBA", size), size[0] // 18
    draw, font = ImageDraw.Draw(layer), ImageFont.load_default(0.6 * height)
    when = f"2021/{own.randint(1, 12):02}/{own.randint(1, 28):02} {own.randrange(24)}:{own.randrange(60):02}"
    lines = {size[1] - height: f"{_name(chance).upper()} CAM 01  {own.randint(-9, 30)} C  {when}  GATE"}
    if design % 2:
        lines[0] = f"{_name(chance)} Hyperfire  M {own.randint(1, 3)}/3   {_name(chance)} Forest Survey"
    for top, text in lines.items():
        draw.rectangle((0, top, size[0], top + height), "black")
        draw.text((10, top + height / 2), text, "white", font, "lm")
    return layer


def _channel(size: tuple[int, int], design: int, number: int) -> Image.Image:
    """A television channel's logo, and its banner in the opposite corner."""
    layer = _placed(size, _emblem(design + 500), 0.12 * size[0], (1, 0), 0.8)
    banner = _lettering(f"LIVE  {_name(random.Random(design))} News at {number % 12 + 1}")
    banner = Image.alpha_composite(Image.new("RGBA", banner.size, "darkred"), banner)
    layer.alpha_composite(_placed(size, banner, 0.5 * size[0], (0, 1)))
    return layer


KINDS: dict[str, Layer] = {
    "signature": _signature,
    "logo": _logo,
    "fixed-size logo": _fixed_logo,
    "moving logo": _moving_logo,
    "centre logo": _centre_logo,
    "tiled": _tiled,
    "frame": _frame,
    "border": _border,
    "plain border": _plain_border,
    "strip": _strip,
    "channel": _channel,
}
