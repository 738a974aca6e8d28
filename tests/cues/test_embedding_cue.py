import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.datasets import labelled
from regiontag_core.cues.embedding import DINO, SIGLIP
from regiontag_core.vision.dinov2 import PATCH_BUDGET, patch_grid, position_mix
from regiontag_core.vision.embedding_vectors import CONTENT, to_unit
from regiontag_core.vision.picture import Picture, cut_patches

both = pytest.mark.parametrize("cue", [SIGLIP, DINO], ids=["siglip", "dinov2"])


def test_grids_by_hand():
    assert [patch_grid(*size) for size in [(768, 1024), (384, 256), (9, 9), (1, 1024)]] == [
        (11, 15),
        (15, 11),
        (13, 13),
        (7, 24),
    ]


@given(st.integers(1, 1024), st.integers(1, 1024))
def test_grids_nearly_fill_the_budget(height, width):
    assert 0.8 * PATCH_BUDGET <= np.prod(patch_grid(height, width)) <= PATCH_BUDGET


def test_patches_are_squares_of_the_picture():
    pixels = np.arange(28 * 42 * 3).reshape(28, 42, 3)
    assert np.array_equal(cut_patches(pixels, 14)[1, 2], pixels[14:, 28:].ravel())


def test_positions_are_unchanged_at_the_trained_size():
    assert np.array_equal(position_mix(37), np.eye(37))
    assert position_mix(9).sum(axis=1) == pytest.approx(1)


@both
def test_photos_of_a_class_are_most_alike(data, cue):
    table = labelled("corel1k")
    paths = [
        path for name in ("bus", "horse", "flower") for path in [p for p in table if table[p] == [name]][:2]
    ]
    described = [cue.describe(Picture(cv2.imread(path, cv2.IMREAD_COLOR_RGB))) for path in paths]
    scores = cue.scan([cue.probe(each, {}) for each in described], cue.index(described, {}), {})
    same = np.arange(6)[:, None] // 2 == np.arange(6) // 2
    assert scores[same].min() > 0.4 > scores[~same].max() and np.median(scores[~same]) < 0.15


@pytest.mark.parametrize("shape", [(1, 1, 3), (1, 1024, 3), (1024, 3, 3)])
@both
def test_any_picture_gets_the_same_descriptor_twice(shape, cue):
    picture = Picture(np.random.default_rng(0).integers(0, 256, shape, np.uint8))
    first, second = cue.describe(picture), cue.describe(picture)
    assert all(np.array_equal(first[name], second[name]) for name in first)
    assert cue.links(first, second, {}).score == pytest.approx(1)


@given(st.integers(1, 19))
def test_scores_are_cosines_however_the_index_is_sharded(cut):
    cue, random = DINO, np.random.default_rng(cut)
    shapes = {"content": 768, "look": 384, "colours": 192}
    described = [
        {name: random.integers(-127, 128, shape, np.int8) for name, shape in shapes.items()}
        for _ in range(20)
    ]
    probes, shard = [cue.probe(each, {}) for each in described[:3]], cue.index(described, {})
    whole = cue.scan(probes, shard, {})
    parts = [cue.scan(probes[1:2], cue.index(part, {}), {}) for part in (described[:cut], described[cut:])]
    assert np.array_equal(np.hstack(parts), whole[1:2])
    units = to_unit(shard["vectors"][:, CONTENT])
    assert whole == pytest.approx((units[:3] @ units.T + 0.05) / 1.05, abs=1e-5)
