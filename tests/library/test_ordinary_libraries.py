"""Reused cards, Live Photos, other programs' folders, and tables and keywords as they really come."""

import csv
import os
import shutil
import zipfile
from pathlib import Path

import av
import pillow_heif
import pytest
from PIL import Image, ImageEnhance

from regiontag import Decision, RegiontagError
from tests import managers
from tests.managers import CHEAP, changes, fields, tags_of
from tests.support import records, run

pillow_heif.register_heif_opener()


@pytest.fixture
def corel(data):
    return lambda number: Image.open(data / f"corel1k/tagged/{number}.jpg").convert("RGB")


def film(path, *scenes, frames=20, **metadata):
    with av.open(str(path), "w", options={"movflags": "use_metadata_tags"}) as file:
        file.metadata.update(metadata)
        stream = file.add_stream("libx264", rate=10, width=192, height=128, options={"preset": "ultrafast"})
        for scene in scenes:
            for _ in range(frames):
                file.mux(stream.encode(av.VideoFrame.from_image(scene.resize((192, 128)))))
        file.mux(stream.encode())


def put(path, picture):
    film(path, picture, frames=70) if path.suffix == ".mp4" else picture.save(path)


def test_another_picture_under_an_old_name_gets_no_decisions_but_an_edit_keeps_them(
    collection, tmp_path, corel, data, exiftool
):
    card = tmp_path / "card"
    card.mkdir()
    edits = {
        "tif": lambda photo: photo.crop((60, 30, 330, 230)),
        "heic": lambda photo: ImageEnhance.Brightness(photo.convert("L")).enhance(1.4),
        "mp4": lambda photo: ImageEnhance.Color(photo).enhance(0.5),
        "jpg": lambda photo: photo.rotate(90, expand=True),
    }
    for number, kind in enumerate(edits):
        put(card / f"edited-{number}.{kind}", corel(300 + number))
        put(card / f"reused-{number}.{kind}", corel(700 + number))
    raw = shutil.copyfile(data / "files/photoprism/examples/canon_eos_6d.dng", card / "edited.dng")
    corel(500).save(card / "reused.dng", "TIFF")
    collection.add(card, **CHEAP)
    collection.accept(card, "mine")
    for number, (kind, edit) in enumerate(edits.items()):
        put(card / f"edited-{number}.{kind}", edit(corel(300 + number)))
        put(card / f"reused-{number}.{kind}", corel(710 + number))
    exiftool("-overwrite_original", "-AllDates+=1", raw)
    corel(501).save(card / "reused.dng", "TIFF")
    assert collection.add(card, **CHEAP).changed == 10
    assert tags_of(collection) == {name: ["mine"] * name.startswith("edited") for name in os.listdir(card)}
    assert len(collection.decisions()) == 10


def test_a_live_photo_is_one_picture_and_a_mere_namesake_is_not(collection, library, corel):
    folder, identifier = library / "phone", "3FE08DA1-1F6A-4D0C-9E55-6C7B3A1D2E4F"
    folder.mkdir()
    for name, number in (("live", 310), ("other", 311), ("long", 312)):
        corel(number).save(folder / f"{name}.HEIC")
    note = Image.Exif()
    note.get_ifd(0x8769)[0x927C] = b"Apple iOS\0\0\1MM" + identifier.encode()
    corel(313).save(folder / "panned.JPG", exif=note)
    film(folder / "live.MOV", corel(310).crop((20, 10, 364, 246)))
    film(folder / "other.MOV", corel(314))
    film(folder / "long.MOV", corel(312), frames=80)
    film(folder / "panned.MOV", corel(315), **{"com.apple.quicktime.content.identifier": identifier})
    annotated = collection.annotate(folder, tags=library / "tags.csv", **CHEAP)
    assert {Path(each.path).name for each in annotated} == set(os.listdir(folder)) - {
        "live.MOV",
        "panned.MOV",
    }
    collection.accept(folder / "live.MOV", "London")
    assert {name for name, tags in tags_of(collection).items() if "London" in tags} == {
        "live.HEIC",
        "live.MOV",
    }
    assert changes(collection, paths=folder) == {"live.HEIC.xmp": (["London"], [])}


def test_other_programs_packages_and_caches_are_skipped_and_never_written_to(collection, photos):
    package = photos / "Photos Library.photoslibrary"
    skipped = {
        "Photos Library.photoslibrary/resources": None,
        "album art": ".nomedia",
        "Session/CaptureOne/Cache": None,
        "immich/thumbs": ".immich",
        "build": "CACHEDIR.TAG",
    }
    for folder, marker in (skipped | {"immich/library": ".immich", "Cache": None}).items():
        (photos / folder).mkdir(parents=True)
        shutil.copyfile(photos / "a.jpg", photos / folder / "x.jpg")
        marker and (photos / folder / marker).touch()
    added = collection.add(photos, **CHEAP)
    assert added.new == 5 and any("Apple Photos" in why and "Export" in why for why in added.skipped)
    assert collection.add(package, **CHEAP).new == 0
    assert collection.add([photos / "album art", package / "resources"], **CHEAP).new == 2
    assert collection.add(photos, **CHEAP).missing == 0
    collection.accept(photos / "a.jpg", "bus")
    (failure,) = collection.export_sidecars(write=True).failures
    assert "Apple Photos" in failure.cause and not list(package.rglob("*.xmp"))


def test_exclusions_are_kept_for_later_scans_and_cost_no_decision(photos, tmp_path):
    for folder, name in (("2019/Drafts", "a.jpg"), ("scans", "b.jpg"), ("2019/scans", "c.jpg")):
        (photos / folder).mkdir(parents=True)
        (photos / name).rename(photos / folder / name)

    def listed(*arguments):
        run("add", *arguments, "--method", "texture-only", cwd=tmp_path)
        return {Path(each["path"]).name: each["tags"] for each in records("list", cwd=tmp_path)}

    listed("photos")
    run("accept", "photos/2019/Drafts", "--tag", "bus", cwd=tmp_path)
    assert listed("photos", "--exclude", "draft*", "--exclude", "./photos/scans") == {"c.jpg": []}
    photos.rename(tmp_path / "moved")
    assert listed("moved") == listed("moved/2019") == {"c.jpg": []}
    assert listed("moved", "--include", "draft*") == {"a.jpg": ["bus"], "c.jpg": []}


@pytest.mark.parametrize(
    ("pattern", "left"),
    [
        ("*.JPG", ""),
        ("old [raw]", "c"),
        ("old [raw]/", "c"),
        ("*/x/*", "b"),
        ("**/x/**", "b"),
        ("**/x/a.jpg", "bc"),
        ("x/*", "ab"),
    ],
)
def test_a_pattern_means_what_it_does_elsewhere(collection, photos, pattern, left):
    for folder, name in (("old [raw]/x", "a.jpg"), ("old [raw]", "b.jpg"), ("x", "c.jpg")):
        (photos / folder).mkdir(parents=True, exist_ok=True)
        (photos / name).rename(photos / folder / name)
    collection.add(photos, exclude=pattern, **CHEAP)
    assert "".join(sorted(name[0] for name in tags_of(collection))) == left


def test_iptc_that_joins_the_xmp_keywords_is_no_further_tag(collection, photos, exiftool):
    words = ["sea", "sand", "holiday", "x" * 55]
    exiftool(
        "-overwrite_original",
        "-iptc:keywords=sea,sand,holiday",
        *(f"-subject={w}" for w in words[:3]),
        photos / "a.jpg",
    )
    exiftool(
        "-overwrite_original",
        f"-iptc:keywords={', '.join(words)}",
        *(f"-subject={w}" for w in words),
        photos / "b.jpg",
    )
    exiftool("-overwrite_original", "-iptc:keywords=Paris, France", "-subject=Paris", photos / "c.jpg")
    collection.add(photos, **CHEAP)
    assert tags_of(collection) == {
        "a.jpg": sorted(words[:3]),
        "b.jpg": sorted(words),
        "c.jpg": ["Paris", "Paris, France"],
    }
    exiftool("-overwrite_original", "-subject-=sand", photos / "a.jpg")
    collection.add(photos, **CHEAP)
    assert tags_of(collection)["a.jpg"] == ["holiday", "sea"]


def test_a_keyword_past_the_limits_is_passed_over_or_refused_from_every_source(collection, photos, caplog):
    deep = "|".join(f"l{level}" for level in range(50_000))
    managers.write(photos / "a.jpg.xmp", flat=["sea", "x" * 2000], piped=[deep], slashed=["y/" * 40])
    collection.add(photos, **CHEAP)
    assert tags_of(collection)["a.jpg"] == ["sea"] and "a.jpg was passed over" in caplog.text
    collection.accept(photos / "a.jpg", "sand")
    collection.export_sidecars(write=True)
    assert fields(photos / "a.jpg.xmp")["piped"] == [deep, "sea", "sand"]
    (photos / "tags.csv").write_text(f"path,tags\na.jpg,{deep[:500]}\n")
    for attempt in (
        lambda: collection.add([], tags=photos / "tags.csv"),
        lambda: collection.accept(photos / "a.jpg", deep[:500]),
        lambda: collection.ignore(deep),
    ):
        with pytest.raises(RegiontagError, match="at most 32 levels"):
            attempt()


def edit_table(table, **cells):
    with table.open(encoding="utf-8", newline="") as stream:
        rows = list(csv.DictReader(stream))
    with table.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.DictWriter(stream, rows[0])
        writer.writeheader()
        writer.writerows(row | cells.get(Path(row["path"]).stem, {}) for row in rows)


def test_an_edited_rejected_column_is_applied_once(collection, photos, tmp_path, caplog):
    table = tmp_path / "review.csv"
    collection.add(photos, **CHEAP)
    collection.accept(photos / "a.jpg", ["bus", "red"]), collection.reject(photos / "c.jpg", "cow")
    collection.export(table, "csv")
    edit_table(table, a={"rejected": "red"}, b={"rejected": "dog; cat"}, c={"rejected": ""})
    collection.add([], tags=table, **CHEAP)

    def rejected():
        return {each.tag for each in collection.decisions() if not each.accepted}

    assert rejected() == {"red", "dog", "cat", "cow"} and tags_of(collection)["a.jpg"] == ["bus"]
    assert "Rejections that the `rejected` column" in caplog.text
    collection.accept(photos / "a.jpg", "red")
    edit_table(table, b={"rejected": "dog"}, c={"tags": "cow"})
    collection.add([], tags=table, **CHEAP)
    assert rejected() == {"dog"} and tags_of(collection)["c.jpg"] == ["cow"]


def test_a_shots_tags_read_back_for_that_shot_alone(collection, photos, corel, tmp_path):
    film(photos / "clip.mp4", corel(100), corel(600))
    collection.add(photos, **CHEAP)
    collection.accept(photos / "clip.mp4", "flower", at=3)
    collection.export(tmp_path / "tags.csv", "csv")
    collection.withdraw(photos / "clip.mp4", "flower", at=3)
    collection.add([], tags=tmp_path / "tags.csv", **CHEAP)
    assert [each.tags for each in collection.entries(photos / "clip.mp4")] == [[], ["flower"]]


@pytest.mark.parametrize("format", ["csv", "jsonl", "exiftool"])
def test_an_export_reads_back_when_a_name_is_not_utf_8(collection, photos, tmp_path, format):
    photo = (photos / "a.jpg").rename(photos / os.fsdecode(b"caf\xe9.jpg"))
    collection.add(photos, **CHEAP)
    collection.accept(photo, "café")
    collection.export(tmp_path / "table", format)
    collection.withdraw(photo, "café")
    assert not collection.add([], tags=tmp_path / "table", **CHEAP).failures
    assert tags_of(collection)[photo.name] == ["café"]


def test_a_workbook_is_named_as_such(collection, photos):
    with zipfile.ZipFile(photos / "tags.xlsx", "w") as workbook:
        workbook.writestr("xl/workbook.xml", "<workbook/>")
    with pytest.raises(RegiontagError, match=r"is a spreadsheet \(xlsx.*CSV UTF-8"):
        collection.add(photos, tags=photos / "tags.xlsx")


def test_a_percentage_for_a_score_is_refused_and_decides_nothing(collection, library):
    collection.annotate(library, tags=library / "tags.csv")
    for attempt in (
        lambda: collection.accept(above=90),
        lambda: collection.reject(below=90),
        lambda: collection.annotate(min_score=90),
        lambda: collection.review().decide_by_score("bus", False, 90, above=False),
    ):
        with pytest.raises(RegiontagError, match=r"for 90%, give 0\.9"):
            attempt()
    assert not collection.decisions()


def test_a_decision_goes_to_the_picture_that_was_shown_whatever_became_of_its_file(collection, photos, corel):
    collection.add(photos, **CHEAP)
    shown = [each.id for each in collection.entries()]
    corel(300).reduce(2).save(photos / "a.jpg")
    corel(5).save(photos / "b.jpg")
    collection.decide(Decision(id, "seen", True) for id in shown)
    assert tags_of(collection) == {"a.jpg": ["seen"], "b.jpg": [], "c.jpg": ["seen"]}
