from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from skimage import data as samples

from regiontag_core.arrays import best
from regiontag_core.cues.geometry import GEOMETRY, pack, strength, unpack
from regiontag_core.vision.picture import Picture

PHOTO = samples.astronaut()


def describe(pixels):
    return GEOMETRY.describe(Picture(np.ascontiguousarray(pixels)))


def reencoded(pixels, quality):
    return cv2.imdecode(
        cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], cv2.IMREAD_COLOR
    )


def warped(*rows):
    return cv2.warpPerspective(PHOTO, np.array(rows, float), (512, 512), borderMode=cv2.BORDER_REPLICATE)


def with_a_passer_by():
    return cv2.rectangle(PHOTO.copy(), (380, 300), (440, 420), (0, 200, 0), cv2.FILLED)


@pytest.fixture(scope="module")
def original():
    return describe(PHOTO)


def test_strength_by_hand():
    assert [strength(support) for support in (0, 8, 10, 14, 26)] == [0, 0, 0.25, 0.5, 0.75]
    assert (np.diff(np.float32([strength(support) for support in range(8, 1501)])) > 0).all()


def test_packing_keeps_the_four_high_bits():
    values = np.arange(128, dtype=np.uint8)[None]
    np.testing.assert_array_equal(unpack(pack(values)), values // 8 * 8)


COPIES = {
    "copy": PHOTO,
    "re-encode": reencoded(PHOTO, 30),
    "resize": cv2.resize(PHOTO, (200, 200), interpolation=cv2.INTER_AREA),
    "crop": PHOTO[40:330, 90:400],
}
OTHER_SHOTS = {
    "moved camera": warped((1, 0, 9), (0, 1, 4), (0, 0, 1)),
    "other view": warped((0.5, -0.3, 200), (0.4, 0.6, 0), (0.0005, 0, 1)),
    "fixed camera": with_a_passer_by(),
}


def test_only_copies_and_blank_pictures_of_one_colour_are_duplicates(collection, tmp_path):
    blanks = {
        "red": np.full((90, 120, 3), (200, 0, 0), np.uint8),
        "small red": np.full((45, 60, 3), (200, 0, 0), np.uint8),
        "green": np.full((90, 120, 3), (0, 102, 0), np.uint8),
    }

    def groups_after_adding(pictures):
        for name, pixels in pictures.items():
            Image.fromarray(pixels).save(tmp_path / f"{name}.png")
        collection.add(tmp_path)
        return [{Path(file.path).stem for file in group} for group in collection.duplicates()]

    assert groups_after_adding(COPIES | blanks) == [set(COPIES), {"red", "small red"}]
    # The crop is as much a part of the moved camera's view, so it is now the duplicate of neither.
    assert groups_after_adding(OTHER_SHOTS) == [set(COPIES) - {"crop"}, {"red", "small red"}]


@pytest.mark.parametrize("name", COPIES | OTHER_SHOTS)
def test_the_same_scene_is_sure(original, name):
    other = describe((COPIES | OTHER_SHOTS)[name])
    result = GEOMETRY.compare(original, other)
    assert result[0, 0] > 0.5
    np.testing.assert_array_equal(result[::-1], GEOMETRY.compare(other, original))


def test_links_run_from_the_query_to_the_other(original):
    crop = describe(PHOTO[:256, 128:384])
    forward, backward = GEOMETRY.links(original, crop, {}), GEOMETRY.links(crop, original, {})
    np.testing.assert_allclose(forward.lines[:, :2], forward.lines[:, 2:] / 2 + (0.25, 0), atol=0.012)
    np.testing.assert_array_equal(backward.lines, forward.lines[:, [2, 3, 0, 1]])
    assert forward.score == pytest.approx(GEOMETRY.compare(original, crop)[0, 0])


def test_unrelated_photos_with_one_watermark_do_not_match():
    first, second = (
        describe(cv2.putText(photo[:400, :512].copy(), "(c) Studio 54", (370, 385), 0, 0.7, (255,) * 3, 2))
        for photo in (PHOTO, samples.coffee())
    )
    assert GEOMETRY.compare(first, second)[0, 0] == 0


def test_pages_in_one_font_do_not_match():
    random = np.random.default_rng(0)
    pages = np.full((2, 600, 600, 3), 255, np.uint8)
    for page in pages:
        for y in range(40, 600, 34):
            words = random.choice(["the", "work", "shall", "licence", "of", "any", "notice", "form"], 9)
            cv2.putText(page, " ".join(words), (20, y), 0, 0.8, (0, 0, 0), 2)
    first, second = map(describe, pages)
    assert GEOMETRY.compare(first, second)[0, 0] == 0
    assert GEOMETRY.compare(first, describe(reencoded(pages[0], 70)))[0, 0] > 0.5


def test_blank_pictures_match_nothing(original):
    red, green = (describe(np.full((90, 120, 3), colour, np.uint8)) for colour in [(200, 0, 0), (0, 102, 0)])
    for other in (green, original, describe(PHOTO[:1, :1]), describe(PHOTO[:1])):
        assert not GEOMETRY.compare(red, other).any()


def shortlist(scanned):
    rows = best(scanned, GEOMETRY.depth)
    return rows[: GEOMETRY.shortlist(scanned[rows], len(scanned))]


def test_shortlist_takes_what_stands_out():
    scanned = np.full(1000, 2, np.float32)
    assert shortlist(scanned).tolist() == []
    scanned[[5, 7]] = 7, 40
    assert shortlist(scanned).tolist() == [7, 5]
    assert shortlist(np.maximum(scanned, 6)).tolist() == [7]  # clutter hides the weaker one
    assert len(shortlist(np.full(1000, 90, np.float32))) == 20  # a long burst is not noise
    assert shortlist(np.zeros(1, np.float32)).tolist() == [0]


def test_a_busy_square_photo_stays_under_120_kb():
    described = describe(np.tile(PHOTO, (2, 2, 1)))
    assert len(described["frames"]) == 1500
    assert sum(array.nbytes for array in described.values()) <= 120_000


def test_a_phone_shot_finds_its_cover(data):
    def read(path):
        return describe(cv2.imread(str(data / "covers" / path), cv2.IMREAD_COLOR_RGB))

    covers, shot = (
        [read(f"tagged/{number:03}.jpg") for number in range(1, 13)],
        read("untagged/canon-003.jpg"),
    )
    learnt = GEOMETRY.learn(covers, len(covers))
    scanned = GEOMETRY.scan([GEOMETRY.probe(shot, learnt)], GEOMETRY.index(covers, learnt), learnt)[0]
    assert shortlist(scanned)[0] == 2
    assert np.flatnonzero([GEOMETRY.compare(shot, cover)[0, 0] for cover in covers]).tolist() == [2]
