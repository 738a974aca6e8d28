import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import calibration
from sklearn import metrics as reference
from sklearn.preprocessing import MultiLabelBinarizer

from regiontag.actions.evaluate import measures

rankings = st.lists(st.booleans(), min_size=1, max_size=60).filter(any).map(np.array)
tag_lists = st.lists(st.sampled_from("abcdef"), unique=True)
photos = st.lists(st.tuples(tag_lists.filter(bool), tag_lists), min_size=1, max_size=20)


def test_first_papers_precision_counts_the_first_n_tags_and_its_recall_all_four():
    truths = [["sea", "sky"], ["cat"]]
    returned = [["sky", "dog", "sea", "car"], ["dog", "car", "sea", "sky", "cat"]]
    # Of three true tags, only "sky" is early enough; "sea" is among the four; "cat" comes fifth.
    assert measures.paper_precision_recall(truths, returned) == (1 / 3, 2 / 3)


def test_f_is_that_of_the_first_papers_table():
    assert measures.f_measure(0.8206, 0.8655) == pytest.approx(0.8425, abs=1e-4)
    assert measures.f_measure(0, 0) == 0


@given(photos)
def test_per_tag_measures_and_the_second_papers_f_agree_with_scikit_learn(pairs):
    truths, returned = zip(*pairs, strict=True)
    counts, matrix = (
        measures.tag_counts(truths, returned),
        MultiLabelBinarizer(classes=list("abcdef")).fit([]),
    )
    # Eq. 19's α is scikit-learn's β².
    expected = reference.precision_recall_fscore_support(
        matrix.transform(truths), matrix.transform(returned), beta=measures.ALPHA**0.5, zero_division=0
    )
    assert set(counts) == set().union(*truths)
    for tag, (carried, proposed, right) in counts.items():
        precision, recall = measures.share(right, proposed), right / carried
        ours = [precision, recall, measures.f_measure(precision, recall, measures.ALPHA), carried]
        assert ours == pytest.approx([each["abcdef".index(tag)] for each in expected])


def test_a_ranking_by_hand():
    relevant = np.array([True, False, False, True, True])  # Precisions 1, 2/4 and 3/5.
    assert measures.average_precision(relevant) == pytest.approx(0.7)
    curve = measures.interpolated_precision(relevant)
    assert curve.tolist() == [1.0] * 34 + [0.6] * 67
    assert measures.curve_area(curve) == pytest.approx(1 / 3 + 2 / 3 * 0.6, abs=0.005)


@given(rankings)
def test_average_precision_and_the_curve_agree_with_scikit_learn(relevant):
    scores = -np.arange(len(relevant))
    assert measures.average_precision(relevant) == pytest.approx(
        reference.average_precision_score(relevant, scores)
    )
    precisions, recalls, _ = reference.precision_recall_curve(relevant, scores)
    expected = [precisions[:-1][recalls[:-1] >= level].max() for level in measures.RECALL_LEVELS]
    curve = measures.interpolated_precision(relevant)
    assert curve == pytest.approx(expected)
    assert measures.curve_area(curve) == pytest.approx(reference.auc(measures.RECALL_LEVELS, expected))


def test_calibration_error_by_hand():
    scores, right = np.array([0.95, 0.95, 0.55, 0.55]), np.array([True, False, True, False])
    assert measures.calibration_error(scores, right) == pytest.approx((0.45 + 0.05) / 2)
    assert measures.calibration_error(scores[:0], right[:0]) == 0


def test_reliability_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    scores = np.append(random.random(300), [0, 0.5, 1])
    right = random.random(len(scores)) < scores
    counts, stated, observed = measures.reliability(scores, right).T
    assert counts.sum() == len(scores)
    assert np.allclose((observed, stated), calibration.calibration_curve(right, scores, n_bins=10))
