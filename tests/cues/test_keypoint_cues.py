import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import data as samples

from regiontag_core.cues import load_cue
from regiontag_core.cues.keypoints import SIFT_MASKED, SIFT_WHOLE
from regiontag_core.vision.picture import Picture

NAMES = ["sift-masked", "sift-whole", "surf-masked", "surf-whole"]


def on_a_line(*values):
    frames = np.array([[value / 128, 0, 0, 0] for value in values], np.float16).reshape(-1, 4)
    return {"frames": frames, "descriptors": np.array(values, np.uint8).reshape(-1, 1)}


def test_equation_4():
    # 0 matches 1 and 40 matches 41. 80 and 120 are nearest to 41 too, which is taken.
    query, other = on_a_line(0, 40, 80, 120), on_a_line(1, 41)
    assert SIFT_MASKED.compare(query, other).tolist() == [[2 / 4, 2], [2 / 2, 2]]
    links = SIFT_MASKED.links(query, other, {})
    assert links.score == 0.5
    assert (links.lines * 128).tolist() == [[0, 0, 1, 0], [40, 0, 41, 0]]


@given(st.lists(st.integers(0, 127), max_size=12), st.lists(st.integers(0, 127), max_size=12))
def test_the_second_row_is_the_swapped_pair(first, second):
    result = SIFT_MASKED.compare(on_a_line(*first), on_a_line(*second))
    np.testing.assert_array_equal(result[::-1], SIFT_MASKED.compare(on_a_line(*second), on_a_line(*first)))
    assert (result[:, 1] <= min(len(first), len(second))).all()


@pytest.mark.parametrize("name", NAMES)
def test_a_crop_finds_its_photo(name):
    cue = load_cue(name)
    photos = [Picture(photo).reduced(256) for photo in (samples.coffee(), samples.astronaut())]
    blanks = [np.zeros((1, 1, 3), np.uint8), np.full((40, 300, 3), 90, np.uint8)]
    described = [cue.describe(Picture(pixels)) for pixels in photos + blanks]
    query = cue.describe(Picture(photos[1][16:, 16:].copy()))
    learnt = cue.learn(described, 4)
    scanned = cue.scan([cue.probe(query, learnt)], cue.index(described, learnt), learnt)[0]
    assert scanned.argmax() == 1
    coffee, astronaut, *nothing = (cue.compare(query, other)[0, 0] for other in described)
    assert coffee < 0.1 < 0.3 < astronaut
    assert nothing == [0, 0]


def test_a_mask_drops_the_keypoints_of_grass():
    pixels = np.dstack([samples.grass()[:256, :384]] * 3)
    pixels[:128, :128] = samples.astronaut()[::4, ::4]
    masked, whole = (cue.evidence(Picture(pixels)) for cue in (SIFT_MASKED, SIFT_WHOLE))
    assert 0 < len(masked.kept) < len(whole.kept) / 2 < len(masked.dropped)
    assert len(whole.dropped) == 0


def test_surf_names_its_extra_when_mahotas_is_absent():
    script = (
        "import sys, numpy; sys.modules['mahotas'] = None\n"
        "from regiontag_core.vision.surf import detect_surf\n"
        "detect_surf(numpy.zeros((9, 9), 'uint8'), limit=1)"
    )
    stderr = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert "RegiontagError: SURF keypoints need the extra `surf`" in stderr
