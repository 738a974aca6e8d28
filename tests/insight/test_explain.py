import io
import json
import shutil

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from hypothesis.strategies import integers
from PIL import Image

from regiontag import RegiontagError
from regiontag.actions.explain.layers import outline_areas
from tests.support import run

METHOD = "region-dependent"


def test_an_area_by_hand():
    labels = np.zeros((10, 20), np.uint8)
    labels[2:7, 10:15] = 1
    (area,) = outline_areas(labels, (1, 0.5))
    assert (area.rank, area.share, area.anchor, area.centre) == (1, 0.125, [0.625, 0.225], [0.625, 0.225])
    corners = [[0.5, 0.1], [0.5, 0.35], [0.75, 0.1], [0.75, 0.35]]
    assert np.allclose(sorted(area.polygons[0]), corners, atol=0.007)


@given(arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=12), elements=integers(0, 3)))
def test_a_label_lies_in_its_own_area(labels):
    areas = outline_areas(labels, labels.shape[::-1])
    assert [labels[int(area.anchor[1]), int(area.anchor[0])] for area in areas] == sorted(
        set(labels.flat) - {0}
    )


def test_lines_join_a_picture_to_the_same_places_in_its_crop(collection, library, tmp_path):
    whole = library / "tagged" / "bus-0.jpg"
    cv2.imwrite(str(tmp_path / "crop.png"), cv2.imread(str(whole))[16:, 64:])
    explanation = collection.explain(whole, tmp_path / "crop.png", method="keypoints-only")
    lines = np.array(explanation.pairs[0].links["keypoints"].lines)
    shifts = lines[:, :2] * 384 - lines[:, 2:] * 320
    assert len(lines) > 50 and np.allclose(np.median(shifts, axis=0), (64, 16), atol=0.5)
    assert Image.open(io.BytesIO(explanation.png())).size == explanation.image.size


def test_a_score_is_the_collections_once_it_has_learnt(collection, library):
    collection.add(library / "tagged", method="significant-regions")
    first, second, *_ = collection.entries()
    assert (
        "texture and regions are scaled by these two"
        in collection.explain(first.path, second.path).pairs[0].notes[0]
    )
    hit = collection.similar(first.id, method="significant-regions")[0].results[0]
    layers = json.loads(json.dumps(collection.explain(first.path, hit.path).pairs[0].to_json()))
    assert layers["links"]["regions"]["score"] == pytest.approx(hit.score, abs=1e-5)
    assert layers["links"]["regions"]["lines"][0][:2] in [
        each["anchor"] for each in layers["query"]["regions"]
    ]
    assert "regions" not in layers["notes"][0]


def test_a_tag_is_drawn_from_previews_when_the_originals_are_gone(collection, library):
    tag, table = "恐竜 ديناصور 🦕", library / "tags.csv"
    table.write_text(table.read_text().replace(",dinosaur", f",{tag}"), "utf-8")
    query = library / "untagged" / "dinosaur-3.jpg"
    proposed = collection.annotate(query, tags=table, top=1)[0].tags[0]
    shutil.rmtree(library)
    explanation = collection.explain(query, tag=tag)
    assert explanation.paths == [str(query), *(hit.path for hit in proposed.support)]
    assert explanation.summary[0] == f"Why dinosaur-3.jpg (preview) may be “{tag}”"
    assert [links.cue for links in explanation.pairs[0].links.values()] == [
        "fast-embedding"
    ] and proposed.cue == "embedding"
    assert collection.explain(query).layers.regions
    with pytest.raises(RegiontagError, match=f"which are: {tag}"):
        collection.explain(query, tag="teapot")


def test_a_time_picks_the_same_shot_inside_and_outside_the_collection(collection, data):
    video = data / "videos" / "bikes.mp4"
    outside = collection.explain(video, at=4, method="texture-only")
    collection.add(video, method="texture-only")
    inside, first = (collection.explain(video, at=at, method="texture-only") for at in (4, None))

    def difference(other):
        return np.abs(np.asarray(inside.image, float) - np.asarray(other.image)[: inside.image.height]).mean()

    assert difference(outside) < 5 < difference(first)
    with pytest.raises(RegiontagError, match=r"ends at 10\.0 s"):
        collection.explain(video, at=60)


@pytest.mark.parametrize("size", [(1, 1), (900, 2), (3, 700)])
def test_blank_slivers_are_drawn(collection, tmp_path, size):
    Image.new("L", size, 90).save(path := tmp_path / "blank.png")
    assert "0 kept" in collection.explain(path).summary[-1]
    assert collection.explain(path, path, method=METHOD).pairs[0].links["keypoints"].lines == []


def test_only_an_earlier_explanation_is_ever_replaced(collection, library, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.new("RGB", (8, 8)).save(own := tmp_path / "bus-0-explained.png")
    before, photo = own.read_bytes(), library / "tagged" / "bus-0.jpg"
    explanation = collection.explain(photo, method="texture-only")
    assert explanation.save() == explanation.save() == str(tmp_path / "bus-0-explained-2.png")
    of_explanation = collection.explain("bus-0-explained-2.png", method="texture-only")
    for drawn, target in [
        (explanation, own),
        (explanation, photo),
        (of_explanation, "bus-0-explained-2.png"),
    ]:
        with pytest.raises(RegiontagError):
            drawn.save(target)
    assert own.read_bytes() == before


def test_bad_requests_are_refused(collection, library):
    photo = library / "tagged" / "bus-0.jpg"
    (library / "cut.jpg").write_bytes(photo.read_bytes()[:100])
    for arguments, options, message in [
        ([library / "gone.jpg"], {}, "is not a file"),
        ([library / "tags.csv"], {}, "not a picture"),
        ([library / "cut.jpg"], {}, r"cut\.jpg: .*damaged"),
        ([photo], {"at": 2}, "no video is given"),
        ([photo, photo], {"tag": "bus"}, "for one picture"),
        ([photo], {"tag": "bus"}, "there is no collection"),
    ]:
        with pytest.raises(RegiontagError, match=message):
            collection.explain(*arguments, **options)


def test_the_command_needs_no_collection_and_creates_none(library, tmp_path):
    (here := tmp_path / "here").mkdir()
    done = run("explain", library / "tagged" / "horse-0.jpg", cwd=here)
    assert (
        [str(each) for each in here.iterdir()]
        == [done.stdout.strip()]
        == [str(here / "horse-0-explained.png")]
    )
    assert "dropped as texture" in done.stderr
