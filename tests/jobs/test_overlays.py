"""What every photo shares is no evidence, while an object that two photos show still is."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

from benchmarks.overlay_art import stamp
from regiontag import Collection

#: In search, verified matches score from here on.
VERIFIED = 0.7
DESIGN = 3


def save(photo, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    photo.save(path, quality=90)
    return path


def corel(data, number, side=640):
    return ImageOps.contain(Image.open(data / f"corel1k/tagged/{number}.jpg"), (side, side))


def cover(data, name):
    return ImageOps.contain(Image.open(data / "covers" / name).convert("RGB"), (800, 800))


def matched(collection, first, second):
    return collection.explain(first, second, method="auto").pairs[0].links["keypoints"]


@pytest.mark.parametrize("kind", ["logo", "fixed-size logo", "moving logo", "frame", "strip", "channel"])
def test_two_photos_do_not_match_by_their_overlay(collection, data, tmp_path, kind):
    bus = save(stamp(corel(data, 310, 800), kind, DESIGN, 1), tmp_path / "bus.jpg")
    horse = save(stamp(corel(data, 710), kind, DESIGN, 5), tmp_path / "horse.jpg")
    links = matched(collection, bus, horse)
    assert (links.score, links.lines) == (0, [])


def test_a_logo_turned_with_its_photo_is_an_overlay(collection, data, tmp_path):
    bus, horse = (stamp(corel(data, number), "logo", DESIGN, 0) for number in (310, 710))
    upright = horse.transpose(Image.Transpose.ROTATE_90)
    assert matched(collection, save(bus, tmp_path / "a.jpg"), save(upright, tmp_path / "b.jpg")).score == 0


def test_only_the_objects_matches_are_drawn(collection, data, tmp_path):
    other, shot = (
        save(stamp(cover(data, name), "frame", DESIGN, 0), tmp_path / name)
        for name in ("untagged/palm-003.jpg", "untagged/canon-003.jpg")
    )
    explanation = collection.explain(shot, other, method="auto")
    links, layers = explanation.pairs[0].links["keypoints"], explanation.layers
    places = np.array(links.lines)[:, :2] / (layers.width, layers.height)
    assert links.score > 0.5 and np.abs(places - 0.5).max() < 0.42


@pytest.fixture(scope="module")
def studio(data, tmp_path_factory):
    """Every photo has one frame: 24 scenes in four classes, and a cover. Queries are left outside."""
    folder = tmp_path_factory.mktemp("studio")
    classes = {"bus": 300, "dinosaur": 400, "flower": 600, "horse": 700}
    photos = {
        f"{tag}/{first + n}": corel(data, first + n) for tag, first in classes.items() for n in range(6)
    }
    photos["cover/scan"] = cover(data, "tagged/003.jpg")
    for name, photo in photos.items():
        save(stamp(photo, "frame", DESIGN, 0), folder / f"photos/{name}.jpg")
    with Collection(folder / "collection", processes=1) as collection:
        collection.add(folder / "photos", folder_tags=True)
        yield collection


def test_framed_photos_get_the_tags_of_what_they_show(studio, data, tmp_path):
    expected = {320: ["bus"], 620: ["flower"], 720: ["horse"], 120: [], 220: [], 820: [], 920: []}
    files = [save(stamp(corel(data, n), "frame", DESIGN, 0), tmp_path / f"{n}.jpg") for n in expected]
    together = studio.annotate(files)
    assert {int(Path(each.path).stem): [tag.tag for tag in each.tags] for each in together} == expected
    assert {tag.cue for each in together for tag in each.tags} == {"embedding"}
    assert studio.annotate(files[2])[0] == next(each for each in together if each.path == str(files[2]))
    studio.remove(files)


def test_a_frame_does_not_crowd_an_object_out_of_the_shortlist(studio, data, tmp_path):
    small = cover(data, "tagged/003.jpg").reduce(3).convert("RGBA").rotate(12, Image.BICUBIC, expand=True)
    clutter = corel(data, 330)
    clutter.paste(small, (200, 70), small)
    (found,) = studio.search(save(stamp(clutter, "frame", DESIGN, 0), tmp_path / "shot.jpg"))
    assert [Path(hit.path).name for hit in found.results if hit.score >= VERIFIED] == ["scan.jpg"]


@pytest.mark.parametrize(
    ("kind", "box"), [(None, None), ("centre logo", None), ("frame", None), ("frame", (150, 90, 330, 250))]
)
def test_a_copy_or_a_box_finds_its_original_alone(studio, data, tmp_path, kind, box):
    photo = corel(data, 302)
    query = save(stamp(photo, kind, DESIGN, 0) if kind else photo, tmp_path / "copy.jpg")
    (found,) = studio.search(query, box=box)
    assert [Path(hit.path).name for hit in found.results if hit.score >= VERIFIED] == ["302.jpg"]


def test_fronts_in_one_style_do_not_match(collection, data):
    """Two wings with windows of one design, on which up to 15 of some 110 matches agree."""
    folder = data / "buildings"
    assert matched(collection, folder / "tagged/obj9_2.jpg", folder / "tagged/obj7_3.jpg").score < 0.3
    # Other views of one building: with few matches, and from nearly the same spot in other light.
    assert matched(collection, folder / "untagged/obj14_t1.jpg", folder / "tagged/obj14_1.jpg").score >= 0.5
    for view in (folder / f"tagged/obj19_{number}.jpg" for number in (1, 2, 3)):
        assert matched(collection, folder / "untagged/obj19_t1.jpg", view).score > 0.85


@pytest.mark.parametrize("exhaustive", [False, True])
def test_a_plain_border_does_not_make_photos_alike(collection, data, tmp_path, exhaustive):
    def likeness(name, draw):
        photos = [save(draw(corel(data, n, 256)), tmp_path / name / f"{n}.jpg") for n in range(30, 1000, 100)]
        (found,) = collection.search(photos[0], within=photos[1:], exhaustive=exhaustive)
        return np.mean([hit.score for hit in found.results])

    plain = likeness("plain", lambda photo: photo)
    assert likeness("mounted", lambda photo: ImageOps.expand(photo, 16, "white")) < plain + 0.01
