import os
import subprocess
import sys

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.datasets import labelled
from regiontag_core.cues.embedding import EMBEDDING
from regiontag_core.errors import ModelUnavailable
from regiontag_core.models.base import WEIGHTS
from regiontag_core.models.pinned import DINOV2
from regiontag_core.vision.dinov2 import PATCH_BUDGET, cut_patches, patch_grid, position_mix
from regiontag_core.vision.dinov2_graph import quantise_columns
from regiontag_core.vision.embedding_vectors import CONTENT, to_unit
from regiontag_core.vision.picture import Picture


def similarity(first, second):
    return EMBEDDING.links(first, second, {}).score


def test_grids_by_hand():
    assert [patch_grid(*size) for size in [(768, 1024), (384, 256), (9, 9), (1, 1024)]] == [
        (10, 13),
        (14, 9),
        (11, 11),
        (6, 21),
    ]


@given(st.integers(1, 1024), st.integers(1, 1024))
def test_grids_nearly_fill_the_budget(height, width):
    assert 0.8 * PATCH_BUDGET <= np.prod(patch_grid(height, width)) <= PATCH_BUDGET


def test_patches_are_squares_of_the_picture():
    pixels = np.arange(28 * 42 * 3).reshape(28, 42, 3)
    assert np.array_equal(cut_patches(pixels)[1, 2], pixels[14:, 28:].ravel())


def test_positions_are_unchanged_at_the_trained_size():
    assert np.array_equal(position_mix(37), np.eye(37))
    assert position_mix(9).sum(axis=1) == pytest.approx(1)


def test_two_weight_products_fit_sixteen_bits():
    matrix = np.random.default_rng(0).normal(size=(50, 4)) * [1, 1000, 1e-3, 0]
    integers, scales = quantise_columns(matrix)
    assert 2 * 255 * int(np.abs(integers).max()) < 2**15
    assert np.all(np.abs(integers * scales - matrix) <= scales / 2)


def test_photos_of_a_class_are_most_alike(data):
    table = labelled("corel1k")
    paths = [
        path for name in ("bus", "horse", "flower") for path in [p for p in table if table[p] == [name]][:2]
    ]
    described = [EMBEDDING.describe(Picture(cv2.imread(path, cv2.IMREAD_COLOR_RGB))) for path in paths]
    scores = EMBEDDING.scan(
        [EMBEDDING.probe(each, {}) for each in described], EMBEDDING.index(described, {}), {}
    )
    same = np.arange(6)[:, None] // 2 == np.arange(6) // 2
    assert scores[same].min() > 0.4 > 0.3 > scores[~same].max()


@pytest.mark.parametrize("shape", [(1, 1, 3), (1, 1024, 3), (1024, 3, 3)])
def test_any_picture_gets_the_same_descriptor_twice(shape):
    picture = Picture(np.random.default_rng(0).integers(0, 256, shape, np.uint8))
    first, second = EMBEDDING.describe(picture), EMBEDDING.describe(picture)
    assert all(np.array_equal(first[name], second[name]) for name in first)
    assert similarity(first, second) == pytest.approx(1)


@given(st.integers(1, 19))
def test_scores_are_cosines_however_the_index_is_sharded(cut):
    random = np.random.default_rng(cut)
    shapes = {"tokens": (2, 384), "look": 384, "colours": 192}
    described = [
        {name: random.integers(-127, 128, shape, np.int8) for name, shape in shapes.items()}
        for _ in range(20)
    ]
    probes, shard = [EMBEDDING.probe(each, {}) for each in described[:3]], EMBEDDING.index(described, {})
    whole = EMBEDDING.scan(probes, shard, {})
    parts = [
        EMBEDDING.scan(probes[1:2], EMBEDDING.index(part, {}), {})
        for part in (described[:cut], described[cut:])
    ]
    assert np.array_equal(np.hstack(parts), whole[1:2])
    units = to_unit(shard["vectors"][:, CONTENT])
    assert whole == pytest.approx(units[:3] @ units.T, abs=1e-5)


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("REGIONTAG_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("REGIONTAG_MODEL_DIR", str(tmp_path))
    return tmp_path


def test_missing_or_wrong_weights_are_refused_with_the_alternatives(empty_cache):
    with pytest.raises(ModelUnavailable, match=r"cannot be read.*region-dependent.*significant-regions"):
        DINOV2.file()
    (empty_cache / WEIGHTS).write_bytes(b"other weights")
    with pytest.raises(ModelUnavailable, match="SHA-256"):
        DINOV2.file()
    assert not DINOV2.path.exists()


def test_an_installed_model_needs_no_weights(empty_cache):
    DINOV2.install(b"built elsewhere")
    assert DINOV2.file().read_bytes() == b"built elsewhere"
    assert list(DINOV2.path.parent.iterdir()) == [DINOV2.path]


def test_a_failed_download_is_explained_and_importing_is_light(tmp_path):
    script = (
        "import sys; from regiontag_core.models.pinned import DINOV2;"
        "print({'numpy', 'onnx', 'onnxruntime', 'huggingface_hub'} & set(sys.modules)); DINOV2.file()"
    )
    folders = {"REGIONTAG_CACHE": str(tmp_path), "HF_HUB_CACHE": str(tmp_path), "REGIONTAG_MODEL_DIR": ""}
    environment = os.environ | folders | {"HF_HUB_OFFLINE": "1"}
    result = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert result.stdout.strip() == "set()"
    assert "ModelUnavailable: The method needs the DINOv2 model, but the download failed" in result.stderr
