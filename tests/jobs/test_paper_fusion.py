import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from regiontag_core.arrays import best
from regiontag_core.learning import paper


def combined(*cues):
    scores = np.array(cues, np.float32).T
    return paper.contributions(scores, np.array([paper.moments(cue) for cue in scores.T])).sum(axis=1)


def test_equation_5_adds_z_scores():
    # Texture has mean 2 and deviation 1; keypoints have mean 0.25 and deviation 0.25.
    assert combined([1, 1, 3, 3], [0, 0.5, 0, 0.5]).tolist() == [-2, 0, 0, 2]


def test_a_cue_that_does_not_vary_adds_nothing():
    assert combined([0, 0], [1, 3]).tolist() == [-1, 1]
    assert combined([5], [0.2]).tolist() == [0]


def test_a_sample_stands_for_the_references_outside_a_shortlist():
    # One true match among four references that match nothing: the sample alone would have no deviation.
    assert paper.moments(np.array([5, 0]), np.array([1, 4])).tolist() == [1, 2]
    assert paper.moments(np.array([5, 0, 0, 0, 0])).tolist() == [1, 2]


def test_a_lone_cue_keeps_its_own_scale():
    assert combined([0.25, 0.5]).tolist() == [0.25, 0.5]


def test_a_tag_scores_the_sum_of_the_neighbours_that_carry_it():
    voted = paper.vote([4, 3, 2, 1], [["sea"], ["sky", "sun"], ["sky"], ["sun"]])
    assert voted == [("sky", 5, [1, 2]), ("sea", 4, [0]), ("sun", 4, [1, 3])]


@given(arrays(np.float32, st.integers(0, 30), elements=st.integers(0, 4)), st.integers(1, 40))
def test_best_is_a_stable_sort_cut_short(scores, count):
    assert (
        best(scores, count).tolist() == sorted(range(len(scores)), key=lambda place: -scores[place])[:count]
    )
