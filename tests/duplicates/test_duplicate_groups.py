"""Which files are called duplicates, and how they are described."""

import csv
import io
import os
import shutil
from pathlib import Path

import pytest
from PIL import Image, ImageDraw, ImageFont

from benchmarks import lookalikes
from benchmarks.lookalikes import Turn, cropped, page, scaled
from regiontag import Collection
from tests import stored
from tests.support import records, run

TURNS = {
    Turn.ROTATE_90: "turned",
    Turn.ROTATE_180: "turned",
    Turn.ROTATE_270: "turned",
    Turn.FLIP_LEFT_RIGHT: "mirrored",
    Turn.FLIP_TOP_BOTTOM: "mirrored",
    Turn.TRANSPOSE: "turned, mirrored",
    Turn.TRANSVERSE: "turned, mirrored",
}
FORMS = ("small print", "screenshot", "near-blank page", "photographed", "burst", "strip", "blank", "pages")


def corel(data, number):
    return Image.open(data / f"corel1k/tagged/{number}.jpg")


def names(groups):
    return sorted(sorted(Path(file.path).name for file in group) for group in groups)


def lookalike_pairs(data, variant):
    yield from ((kind, page(kind, 7, variant)) for kind in ("small print", "screenshot", "near-blank page"))
    yield "photographed", lookalikes.photographed(page("receipt", 7, variant), corel(data, 900), variant)
    yield "burst", lookalikes.burst_frame(corel(data, 210), 7, variant)
    yield "strip", lookalikes.with_strip(corel(data, 700 + variant))
    blank = Image.new("RGB", (600, 800), "white")
    ImageDraw.Draw(blank).text((90, 300), "paid" * variant, (215, 215, 215), ImageFont.load_default(30))
    yield "blank", blank


@pytest.fixture(scope="module")
def found(data, tmp_path_factory):
    """The folder of a collection, and its groups."""
    folder = tmp_path_factory.mktemp("duplicates")
    photos = folder / "photos"
    photos.mkdir()

    def save(name, image, **options):
        image.save(photos / name, compress_level=1, **options)

    for variant in (0, 1):
        for kind, image in lookalike_pairs(data, variant):
            save(f"{kind}-{variant}.{'jpg' if kind == 'photographed' else 'png'}", image)
        save(
            f"pages-{variant}.tif",
            corel(data, 500),
            save_all=True,
            append_images=[corel(data, 600 + variant)],
        )
        save(f"chain-invoice-{variant}.png", page("invoice", 3, variant))
    save("chain-invoice-0-small.jpg", scaled(page("invoice", 3, 0), 0.67))
    save("chain-thumbnail.jpg", scaled(page("invoice", 3, 0), 0.08))
    shutil.copyfile(photos / "chain-thumbnail.jpg", photos / "chain-thumbnail-twin.jpg")
    # This one has more pixels than the invoices that it fits.
    save("chain-letterhead.png", scaled(cropped(page("invoice", 3, 0), 0, 0, 1, 0.2), 2.4))
    bus, sky = corel(data, 300), lookalikes.low_texture(7)
    save("bus.jpg", bus, quality=90)
    shutil.copyfile(photos / "bus.jpg", photos / "bus~twin.jpg")
    save("bus~heavy.bmp", scaled(bus, 0.8))
    save("bus~crop.jpg", cropped(bus, 0.1, 0.1, 0.9, 1).transpose(Turn.FLIP_LEFT_RIGHT))
    for turn in TURNS:
        save(f"bus~{turn.name}.jpg", scaled(bus, 0.7).transpose(turn))
    save("sky.jpg", sky)
    save("sky~turned.jpg", scaled(sky, 0.3).transpose(Turn.TRANSPOSE))
    save("another sky.jpg", lookalikes.low_texture(8))
    for size in ((1, 1), (2, 2), (700, 1), (1400, 2)):
        save(f"speck-{size[0]}.png", Image.new("RGB", size, "red"))
    with Collection(folder / ".regiontag", processes=1) as collection:
        collection.add(photos)
        return folder, collection.duplicates()


def group_of(groups, name):
    by_name = ({Path(file.path).name: file for file in group} for group in groups)
    return next((group for group in by_name if name in group), {})


@pytest.mark.parametrize("kind", FORMS)
def test_pictures_that_differ_in_one_detail_are_no_duplicates(found, kind):
    folder, groups = found
    assert len(list(folder.glob(f"photos/{kind}-*"))) == 2 and not groups.failures
    assert [name for group in names(groups) for name in group if name.startswith(kind)] == []


def test_a_thumbnail_or_a_letterhead_does_not_chain_two_invoices(found):
    assert "chain-thumbnail-twin.jpg" in group_of(found[1], "chain-thumbnail.jpg")
    assert "chain-invoice-0-small.jpg" in group_of(found[1], "chain-invoice-0.png")
    assert not {"chain-invoice-0.png", "chain-invoice-0-small.jpg"} & set(
        group_of(found[1], "chain-invoice-1.png")
    )


def test_every_turn_and_mirror_is_found_and_named(found):
    assert {name: file.relation for name, file in group_of(found[1], "bus.jpg").items()} == {
        "bus.jpg": "first",
        "bus~twin.jpg": "identical",
        "bus~heavy.bmp": "copy",
        "bus~crop.jpg": "cropped, mirrored",
        **{f"bus~{turn.name}.jpg": relation for turn, relation in TURNS.items()},
    }
    assert list(group_of(found[1], "sky.jpg")) == ["sky.jpg", "sky~turned.jpg"]


def test_most_pixels_come_first_and_not_most_bytes(found):
    group = group_of(found[1], "bus.jpg")
    assert os.path.getsize(group["bus~heavy.bmp"].path) > os.path.getsize(group["bus.jpg"].path)
    assert next(iter(group)) == "bus.jpg"
    pixels = [file.width * file.height for file in group.values()]
    assert pixels == sorted(pixels, reverse=True) and pixels[0] == 384 * 256


def test_every_format_gives_the_relation(found):
    folder, groups = found
    expected = [(file.path, file.relation) for group in groups for file in group]
    printed = records("duplicates", cwd=folder)
    assert [(file["path"], file["relation"]) for group in printed for file in group["files"]] == expected
    header, *rows = csv.reader(io.StringIO(run("duplicates", "--format", "csv", cwd=folder).stdout))
    assert header == ["group", "path", "score", "relation"]
    assert [(row[1], row[3]) for row in rows] == expected
    (line,) = (line for line in run("duplicates", cwd=folder).stdout.splitlines() if "sky~turned" in line)
    assert line.split()[2:] == ["180", "×", "270", "turned,", "mirrored"]


@pytest.fixture
def twins(collection, data, tmp_path):
    """A folder with two identical files and a smaller copy, all added."""
    folder = tmp_path / "drive"
    folder.mkdir()
    for name in ("a.bmp", "b.bmp"):
        corel(data, 300).save(folder / name)
    scaled(corel(data, 300), 0.7).save(folder / "small.jpg")
    collection.add(folder)
    return folder


def test_a_changed_file_is_judged_as_it_is_now(collection, twins, data, stages):
    before = collection.duplicates()
    assert names(before) == [["a.bmp", "b.bmp", "small.jpg"]]

    corel(data, 700).save(twins / "b.bmp")
    later = collection.results(before.job)
    assert names(later) == [["a.bmp", "small.jpg"]]
    assert [(Path(each.path).name, "has changed" in each.cause) for each in later.failures] == [
        ("b.bmp", True)
    ]

    stages.clear()
    again = collection.duplicates()
    assert names(again) == [["a.bmp", "small.jpg"]] and not again.failures
    assert stages["extract"] == 1 and "verify" not in stages


def test_an_edit_that_keeps_size_and_time_is_noticed(collection, twins):
    status = (twins / "b.bmp").stat()
    edited = Image.open(twins / "a.bmp")
    edited.paste("black", (100, 100, 160, 160))
    edited.save(twins / "b.bmp")
    os.utime(twins / "b.bmp", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert (twins / "b.bmp").stat().st_size == status.st_size
    groups = collection.duplicates()
    assert names(groups) == [["a.bmp", "small.jpg"]]
    assert [Path(each.path).name for each in groups.failures] == ["b.bmp"]


def test_an_unplugged_drive_is_named(collection, twins, tmp_path):
    twins.rename(tmp_path / "unplugged")
    groups = collection.duplicates()
    assert not groups
    assert [Path(each.path).name for each in groups.failures] == ["a.bmp", "b.bmp", "small.jpg"]
    said = run("duplicates", "--collection", collection.location, cwd=tmp_path).stderr
    assert "No duplicates" not in said and f"{twins / 'a.bmp'}: not compared: it is missing" in said

    (tmp_path / "unplugged").rename(twins)
    stored.lose(collection.location, "preview")  # Those are made again from the files.
    (group,) = collection.duplicates()
    assert {Path(file.path).name: file.width for file in group} == {
        "a.bmp": 384,
        "b.bmp": 384,
        "small.jpg": 269,
    }
