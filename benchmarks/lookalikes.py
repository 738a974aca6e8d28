"""Makes up a library of true copies, and of pictures that only look like copies.

A file is called `KIND-NUMBER.VARIANT~EDIT.EXTENSION`. Files that agree up to the `~` are one picture.
"""

import io
import random
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont

Turn = Image.Transpose
WORDS = "meter reading account period supply notice balance customer payment service annual revised".split()  # noqa: SIM905
#: Each kind of page: its size in pixels, the height of its print, and its lines.
PAGES = {
    "invoice": ((1240, 1754), 24, 22),
    "small print": ((2480, 3508), 26, 50),
    "screenshot": ((1440, 900), 13, 30),
    "slide": ((1280, 720), 34, 6),
    "receipt": ((576, 1300), 20, 26),
    "near-blank page": ((1240, 1754), 22, 1),
}


def page(kind: str, seed: int, variant: int) -> Image.Image:
    """The variants of one seed differ in a single digit."""
    size, height, lines = PAGES[kind]
    chance, image = random.Random(seed), Image.new("RGB", size, "white")
    draw, margin = ImageDraw.Draw(image), size[0] // 12
    if lines > 1:
        colour = tuple(chance.randrange(140) for _ in range(3))
        draw.rectangle((0, 0, size[0], size[1] // 12), colour)
        title = " ".join(chance.sample(WORDS, 3)).title()
        draw.text((margin, size[1] // 50), title, "white", ImageFont.load_default(min(size) // 20))
    changed, digits = chance.randrange(lines), chance.sample("0123456789", 10)
    for line in range(lines):
        digit = digits[variant] if line == changed else 4
        amount = f"{chance.randrange(10, 99)}{digit}.{chance.randrange(10, 99)}"
        top, font = size[1] * (0.14 + 0.8 * line / lines), ImageFont.load_default(height)
        draw.text((margin, top), " ".join(chance.choices(WORDS, k=3)), "black", font)
        draw.text((size[0] * 0.75, top), amount, "black", font)
    return image


def noisy(image: Image.Image, seed: int, deviation: float) -> Image.Image:
    noise = np.random.default_rng(seed).normal(0, deviation, (image.height, image.width, 1))
    return Image.fromarray((np.asarray(image) + noise).clip(0, 255).astype(np.uint8))


def photographed(paper: Image.Image, table: Image.Image, seed: int) -> Image.Image:
    """As from a copy stand: the paper lies alike in every shot."""
    scene = table.resize((1200, 1600), Image.Resampling.BICUBIC)
    paper = ImageEnhance.Brightness(paper).enhance(0.85).convert("RGBA")
    paper = paper.rotate(3, Image.Resampling.BICUBIC, expand=True)
    scene.paste(paper, (280, 120), paper)
    return noisy(scene.filter(ImageFilter.GaussianBlur(0.8)), seed, 3)


def burst_frame(photo: Image.Image, seed: int, variant: int) -> Image.Image:
    """From a tripod. A patch of 3% of the long side is somewhere else in each frame."""
    chance, frame, side = random.Random(seed * 10 + variant), photo.copy(), max(photo.size) * 3 // 100
    x, y, to_x, to_y = (chance.randrange(length - side) for length in photo.size * 2)
    frame.paste(photo.crop((x, y, x + side, y + side)), (to_x, to_y))
    return noisy(frame, seed * 10 + variant, 2)


def with_strip(photo: Image.Image) -> Image.Image:
    image = photo.resize((900, 600), Image.Resampling.BICUBIC)
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 540, 900, 600), "black")
    draw.text((15, 552), "TRAILCAM 01  12 C  2021/06/04  NORTH GATE", "white", ImageFont.load_default(32))
    return image


def low_texture(seed: int) -> Image.Image:
    """Like a sky, or fog."""
    colours = np.random.default_rng(seed).normal((120, 150, 200), 18, (3, 4, 3)).clip(0, 255)
    return Image.fromarray(colours.astype(np.uint8)).resize((900, 600), Image.Resampling.BICUBIC)


def scaled(image: Image.Image, factor: float, kernel: int = Image.Resampling.LANCZOS) -> Image.Image:
    return image.resize((round(image.width * factor), round(image.height * factor)), kernel)


def cropped(image: Image.Image, *shares: float) -> Image.Image:
    left, top, right, bottom = (round(a * b) for a, b in zip(shares, image.size * 2, strict=True))
    return image.crop((left, top, right, bottom))


def compressed(image: Image.Image, quality: int) -> Image.Image:
    stream = io.BytesIO()
    image.save(stream, "JPEG", quality=quality)
    return Image.open(stream)


#: Each edit that leaves a picture the same, with the extension that it is saved under.
EDITS: dict[str, tuple[str, Callable[[Image.Image], Image.Image]]] = {
    "resized to 67%": ("jpg", lambda image: scaled(image, 0.67)),
    "resized to 40%": ("jpg", lambda image: scaled(image, 0.4, Image.Resampling.BILINEAR)),
    "160 px thumbnail": ("jpg", lambda image: scaled(image, 160 / max(image.size))),
    "JPEG quality 25": ("png", lambda image: compressed(image, 25)),
    "WebP": ("webp", lambda image: image),
    "GIF": ("gif", lambda image: image),
    "cropped": ("jpg", lambda image: cropped(image, 0.05, 0.1, 0.9, 0.8)),
    "cropped and resized": ("jpg", lambda image: scaled(cropped(image, 0, 0.03, 0.85, 0.95), 0.7)),
    "turned": ("jpg", lambda image: image.transpose(Turn.ROTATE_90)),
    "turned and resized": ("jpg", lambda image: scaled(image, 0.6).transpose(Turn.ROTATE_180)),
    "mirrored": ("jpg", lambda image: image.transpose(Turn.FLIP_LEFT_RIGHT)),
    "mirrored, turned, resized": ("jpg", lambda image: scaled(image, 0.6).transpose(Turn.TRANSVERSE)),
    "mirrored and cropped": (
        "jpg",
        lambda image: cropped(image, 0, 0.1, 0.9, 1).transpose(Turn.FLIP_TOP_BOTTOM),
    ),
    "brighter": ("jpg", lambda image: ImageEnhance.Brightness(image).enhance(1.1)),
    "more contrast": ("jpg", lambda image: ImageEnhance.Contrast(image).enhance(1.15)),
    "more colour": ("jpg", lambda image: ImageEnhance.Color(image).enhance(1.25)),
    "sharpened": ("jpg", lambda image: image.filter(ImageFilter.UnsharpMask(2, 80))),
    "softened": ("jpg", lambda image: image.filter(ImageFilter.GaussianBlur(1))),
}


def pictures(photos: Sequence[Path], seed: int) -> Iterator[tuple[str, Image.Image, int]]:
    """Each distinct picture's name and pixels, and the number of copies to make of it."""
    unused = (Image.open(path).convert("RGB") for path in photos)
    for number in range(seed, seed + 2):
        table, scene = next(unused), next(unused)
        for variant in range(3):
            copies = 2 * (variant == 0) + (variant == 1)
            for place, kind in enumerate(PAGES):
                yield f"{kind}-{number}.{variant}", page(kind, 10 * number + place, variant), copies
            scan = page("invoice", 10 * number + 8, variant).filter(ImageFilter.GaussianBlur(0.7))
            yield f"scan-{number}.{variant}", noisy(scan, variant, 5), copies
            receipt = page("receipt", 10 * number + 9, variant)
            yield f"photographed receipt-{number}.{variant}", photographed(receipt, table, variant), copies
            yield f"burst-{number}.{variant}", burst_frame(scene, number, variant), copies
            yield f"camera strip-{number}.{variant}", with_strip(next(unused)), copies
            yield f"low texture-{number}.{variant}", low_texture(10 * number + variant), copies
    for number, photo in enumerate(unused):
        yield f"photo-{number}.0", photo, 3


def make_library(folder: Path, photos: Sequence[Path], seed: int) -> None:
    folder.mkdir(parents=True)
    chance, edits = random.Random(seed), list[str]()
    for name, image, copies in pictures(photos, seed):
        lossless = name.partition("-")[0] in PAGES
        image.save(folder / f"{name}~original.{'png' if lossless else 'jpg'}", quality=92, compress_level=1)
        for _ in range(copies):
            edits = edits or chance.sample(list(EDITS), len(EDITS))
            extension, edit = EDITS[label := edits.pop()]
            edit(image).save(folder / f"{name}~{label}.{extension}", quality=80, compress_level=1)
