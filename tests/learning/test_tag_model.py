import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from regiontag_core.learning.evidence import Crowd
from regiontag_core.learning.labels import Labels
from regiontag_core.learning.logistic import fit_logistic, sigmoid
from regiontag_core.learning.neighbourhood import Gathered, centred, neighbourhood
from regiontag_core.learning.odds import built_in
from regiontag_core.learning.review import choose_for_review
from regiontag_core.learning.tag_model import TagModel, teaching_value
from regiontag_core.methods import CONFIDENT
from regiontag_core.vision.embedding_vectors import CONTENT, OUTLOOK, cosines, to_bytes

WIDTH = 1344


def photo(subject, shot, alike=0.7):
    """A vector whose cosine to other shots of the subject is about `alike`, and to other subjects about 0."""
    common, own = (
        np.random.default_rng(seed).normal(size=WIDTH) for seed in ([0, subject], [1, subject, shot])
    )
    vector = alike**0.5 * common + (1 - alike) ** 0.5 * own
    vector[OUTLOOK] = 2 + vector[OUTLOOK] / 2  # As DINOv2's are, all are nearly parallel.
    return to_bytes(vector)


class Library:
    def __init__(self, vectors, tags, rejected=None, matches=None):
        """`matches` gives, for a row, the strengths of its verified matches by row."""
        self.vectors = np.array(vectors, np.int8).reshape(-1, WIDTH)
        self.voters = np.array([bool(own) for own in tags], bool)
        self.labels = Labels.of(tags, rejected or [[]] * len(tags))
        held_out = [
            (row, self.around(vector, (matches or {}).get(row), held_out=True))
            for row, vector in enumerate(self.vectors)
        ]
        weights = built_in("fast-embedding")
        (fitted := TagModel(weights, self.labels, Crowd.of(self.vectors[:, CONTENT]), None)).fit(held_out)
        self.model = TagModel.load(weights, self.labels, fitted.stored())

    def around(self, query, matches=None, held_out=False):
        rows = np.arange(len(self.vectors))
        strength = np.array([(matches or {}).get(row, 0) for row in rows], np.float32)
        found = Gathered.of(query, rows, self.vectors, strength, 0)
        return neighbourhood(found, self.voters, rows[:0], held_out=held_out)

    def propose(self, query, matches=None):
        return self.model.propose(self.around(query, matches))

    def confident(self, query, matches=None):
        return [each.tag for each in self.propose(query, matches) if each.score >= CONFIDENT]

    def score(self, tag, query, matches=None):
        return next(each.score for each in self.propose(query, matches) if each.tag == tag)


def subjects(count, shots):
    pairs = [(subject, shot) for subject in range(count) for shot in range(shots)]
    return [photo(*pair) for pair in pairs], [[f"s{subject}"] for subject, _ in pairs]


def test_labels_by_hand():
    labels = Labels.of([["sky", "sea", "sky"], [], ["sea", "cat"]], [[], ["sky", "unused"], ["cat"]])
    assert labels.names == ("sea", "sky")
    assert labels.counts.tolist() == [2, 1]
    assert [each.tolist() for each in labels.carried.pairs(np.array([2, 1, 0]))] == [[0, 2, 2], [0, 0, 1]]
    assert labels.rejected[1].tolist() == [1]


def test_first_carriers_by_hand():
    labels = Labels.of([["b"], ["a", "b"], ["b"], []], [[]] * 4, ["c"])
    assert labels.first_carriers(2).tolist() == [[1, -1], [0, 1], [-1, -1]]


def test_cosines_about_a_centre_are_those_of_the_moved_vectors():
    vectors, members = np.random.default_rng(0).normal(1, 1, (6, 9)), np.arange(6) > 1
    moved = vectors - vectors[members].sum(axis=0) / (4 + 2)
    moved /= np.linalg.norm(moved, axis=1, keepdims=True)
    assert centred(vectors @ vectors.T, members, few=2) == pytest.approx(moved @ moved.T, abs=1e-6)


def test_copies_share_one_weight():
    query, copy, (others, tags) = photo(0, 0), photo(0, 1), subjects(60, 1)
    alone, together = (
        Library([copy] * count + others[1:], [["a"]] * count + tags[1:]).around(query).weight[:count].sum()
        for count in (1, 9)
    )
    assert 0.9 * alone < together < 1.2 * alone


def test_held_out_photos_lose_their_copies_and_rejections_do_not_vote():
    library = Library([photo(1, 0), photo(0, 0), photo(0, 1)], [["a"], ["b"], []])
    assert library.around(photo(0, 0)).rows.tolist() == [1, 2, 0]
    held_out = library.around(photo(0, 0), held_out=True)
    assert held_out.rows.tolist() == [2, 0]
    assert held_out.weight[0] == 0 < held_out.weight[1]


@pytest.mark.parametrize(("count", "shots"), [(1, 1), (1, 20), (10, 1), (10, 3)])
def test_known_subjects_are_tagged_and_unknown_ones_are_not(count, shots):
    library = Library(*subjects(count, shots))
    assert library.confident(photo(0, 99)) == ["s0"]
    assert library.confident(photo(77, 0)) == []
    best = library.propose(photo(0, 99))[0]
    assert best.cue == "embedding"
    assert len(best.supporters) == min(shots, 4)
    assert max(best.supporters) < shots


def test_one_example_teaches_a_tag_beside_common_ones():
    vectors, tags = subjects(3, 20)
    assert Library([*vectors, photo(9, 0)], [*tags, ["new"]]).confident(photo(9, 1)) == ["new"]


def test_no_references_give_no_tags():
    assert Library([], []).propose(photo(0, 0)) == []
    assert Library([photo(0, 1)], [[]], [["a"]]).propose(photo(0, 0)) == []


def test_the_strongest_verified_match_decides():
    library = Library(*subjects(20, 1))
    best = library.propose(photo(0, 9), {7: 0.62, 0: 0.45})[0]
    assert (best.tag, best.cue, best.supporters) == ("s7", "geometry", [7])
    assert best.score > 0.9
    assert library.confident(photo(0, 9), {7: 0.6}) == ["s7"]
    assert library.confident(photo(0, 9), {7: 0.1}) == ["s0"]


def test_between_two_sure_matches_that_look_alike_the_embedding_chooses():
    siblings = [to_bytes(1.5 * photo(7, row, 0.95) + photo(row // 4, row, 0.9)) for row in range(9)]
    (others, tags), query = subjects(6, 2), to_bytes(1.5 * photo(7, 99, 0.95) + photo(0, 99, 0.9))
    library = Library(siblings[:8] + others[4:], [["milk"]] * 4 + [["cream"]] * 4 + tags[4:])
    assert library.propose(query, {5: 0.9, 1: 0.8})[0].tag == "milk"
    assert library.propose(query, {5: 0.9})[0].tag == "cream"
    assert library.propose(photo(50, 0), {5: 0.9, 1: 0.8})[0].tag == "cream"


def test_two_strong_matches_pass_on_the_tags_of_both():
    library = Library([photo(0, 0), photo(0, 1), photo(1, 0)], [["cat"], ["Tom"], ["dog"]])
    assert library.confident(photo(0, 2), {0: 0.97, 1: 0.95}) == ["cat", "Tom"]


def test_a_tag_that_does_not_follow_matches_is_not_passed_on():
    # Each building was shot by day and by night: its name follows a match, and the hour does not.
    vectors = [photo(row % 2, row) for row in range(40)]
    tags = [[f"building{row // 2}", "night" if row % 2 else "day"] for row in range(40)]
    library = Library(vectors, tags, matches={row: {row ^ 1: 0.8} for row in range(40)})
    assert sorted(library.confident(photo(1, 99), {6: 0.8})) == ["building3", "night"]


def test_a_rejection_counts_for_more_than_a_missing_tag():
    vectors, tags = subjects(3, 5)
    query = photo(0, 99)
    look_alike = to_bytes(query + 0.6 * photo(50, 0))
    missing = Library([*vectors, look_alike], [*tags, ["other"]])
    rejected = Library([*vectors, look_alike], [*tags, []], [[]] * 15 + [["s0"]])
    assert rejected.score("s0", query) < min(missing.score("s0", query), CONFIDENT)
    assert rejected.confident(photo(0, 98)) == ["s0"]


def test_a_rejection_on_a_stronger_match_overrules_a_match():
    library = Library([photo(0, 0), photo(1, 0)], [["a"], []], [[], ["a"]])
    assert library.confident(photo(2, 0), {0: 0.7, 1: 0.6}) == ["a"]
    assert library.confident(photo(2, 0), {0: 0.7, 1: 0.9}) == []


def test_fitting_finds_that_a_tag_is_given_at_random():
    vectors, tags = subjects(4, 30)
    tags = [[*own, "favourite"] if row % 3 == 0 else own for row, own in enumerate(tags)]
    library = Library(vectors, tags)
    assert np.mean([library.score("favourite", photo(1, 100 + shot)) for shot in range(20)]) == pytest.approx(
        1 / 3, abs=0.1
    )


TAGS = st.lists(st.sampled_from("abcd"), max_size=3)


@given(
    st.lists(
        st.tuples(st.integers(0, 2), st.integers(0, 2), TAGS, TAGS, st.floats(0, 1, width=32)), max_size=10
    )
)
def test_proposals_are_ordered_probabilities_with_carriers_behind_them(references):
    tags, rejected = [each[2] for each in references], [each[3] for each in references]
    matches = {row: each[4] for row, each in enumerate(references)}
    library = Library(
        [photo(*each[:2]) for each in references], tags, rejected, dict.fromkeys(matches, matches)
    )
    proposals = library.propose(photo(0, 0), matches)
    scores = [each.score for each in proposals]
    assert scores == sorted(scores, reverse=True)
    assert {each.tag for each in proposals} == set(library.labels.names)
    for each in proposals:
        assert 0 <= each.score <= 1
        assert each.supporters
        assert all(each.tag in tags[row] for row in each.supporters)


def test_logistic_regression_recovers_a_rate_from_a_wrong_prior():
    right = np.arange(1000) < 250
    weights = fit_logistic(np.ones((1000, 1)), right, np.array([12.0]), np.array([1e-3]))
    assert sigmoid(weights)[0] == pytest.approx(0.25, abs=1e-3)


def test_unknown_photos_teach_more_than_known_ones_and_copies_teach_nothing():
    library = Library(*subjects(3, 3))
    unknown, known, copy = (
        teaching_value(library.propose(query), library.around(query))
        for query in (photo(9, 0), photo(0, 9), photo(0, 0))
    )
    assert unknown > 0.9 > 0.2 > known > copy == pytest.approx(0, abs=1e-4)
    assert teaching_value([], Library([], []).around(photo(0, 0))) == 1


def test_review_offers_one_photo_of_each_doubtful_subject_largest_first():
    shown = [0] * 3 + [1] * 6 + [2] + [3] * 9
    vectors = np.array([photo(subject, shot, alike=0.9) for shot, subject in enumerate(shown)])[:, CONTENT]
    vectors = cosines(vectors, vectors)
    values = np.where(np.array(shown) == 3, 0.01, 1)
    picks = choose_for_review(values, np.full(len(shown), 0.2), vectors, 99)
    assert [shown[pick] for pick in picks[:3]] == [1, 0, 2]
    assert sorted(picks) == list(range(len(shown)))
    assert choose_for_review(values[:0], values[:0], vectors[:0, :0], 5) == []
