import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from regiontag_core.learning import ranking
from regiontag_core.learning.neighbourhood import Gathered
from regiontag_core.learning.ranking import tail_scores, text_scores
from regiontag_core.vision.embedding_vectors import to_bytes


def rank_hits(query, vectors, strength):
    return ranking.rank_hits(Gathered.of(query, None, vectors, strength, 0).similarities, strength)


def at(*degrees):
    """Vectors in a plane, so that a cosine is that of the angle between two of them."""
    return to_bytes(np.column_stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))]))


def test_copies_then_matches_by_strength_then_look_alikes():
    scores = rank_hits(at(0)[0], at(25, 80, 5, 85, 60), np.array([0, 0.6, 0.7, 0.9, 0]))
    assert np.argsort(-scores).tolist() == [2, 3, 1, 0, 4]


def test_an_unverified_look_alike_is_no_copy_beside_a_verified_match():
    assert rank_hits(at(0)[0], at(5, 60), np.array([0, 0.8])).argmax() == 1
    assert rank_hits(at(0)[0], at(5, 60), np.zeros(2))[0] > 0.9


def test_diffusion_prefers_the_querys_own_cluster_to_a_nearer_photo_of_another():
    own, other = np.linspace(20, 45, 60), np.linspace(-40, -80, 60)
    scores = rank_hits(at(0)[0], at(*own, *other), np.zeros(120))
    assert scores[:60].min() > scores[60:].max()


@given(st.integers(0, 40), st.integers(0, 99))
def test_scores_are_at_most_one_and_above_the_tail(count, seed):
    random = np.random.default_rng(seed)
    vectors = random.integers(-1, 2, (count + 1, 3)).astype(np.int8)
    scores = rank_hits(vectors[0], vectors[1:], random.choice([0, 0, 0.3, 0.5, 1], count))
    tail = tail_scores(np.array([-1, 0.2, 1]))
    assert (scores.shape, scores.dtype) == ((count,), np.float32)
    assert 0 <= tail[0] < tail[1] < tail[2]
    assert np.all((scores > tail[2]) & (scores <= 1))


def test_a_picture_that_other_words_fit_better_fits_a_text_less():
    assert text_scores(np.array([10, 10, 12]), np.array([12, 16, 16])).round(2).tolist() == [0.5, 0.12, 0.5]
