import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st
from regiontag.actions.review.proposal_index import ProposalIndex

from benchmarks.web import plant_proposals
from regiontag import Decision, RegiontagError
from regiontag.actions.review.rescoring import Rescorer

SCORES = {"a": {"Cat": 0.9, "dog": 0.2}, "b": {"Cat": 0.5}, "v@0": {"Cat": 0.5}, "v@1200": {"Cat": 0.7}}


def index_of(scores, items=("a", "b", "v")):
    return ProposalIndex({id: {"tags": list(tags.items())} for id, tags in scores.items()}, items)


def test_proposals_are_ranked_and_the_threshold_is_inclusive():
    index = index_of(SCORES)
    assert [id for _, id in index.ranks("CAT")] == ["a", "v@1200", "b", "v@0"]
    assert [index.count_above("cat", score) for score in (1, 0.9, 0.51, 0.5)] == [0, 1, 2, 4]
    assert index.ranks("bird") == [] and index_of(SCORES, items=("b",)).ranks("cat") == [(-0.5, "b")]


@given(st.lists(st.sets(st.tuples(st.sampled_from([*SCORES, "v", "gone"]), st.sampled_from(["cat", "dog"])))))
def test_following_decisions_equals_filtering_afresh(tables):
    index = index_of(SCORES)
    for decided in tables:
        index.follow({f"{id}\t{tag}" for id, tag in decided})
        for tag in ("Cat", "dog"):
            assert index.ranks(tag) == sorted(
                (-tags[tag], id)
                for id, tags in SCORES.items()
                if tag in tags and not {(id, tag.lower()), (id[0], tag.lower())} & decided
            )


def test_decisions_do_not_shift_the_pages(collection, tmp_path):
    plant_proposals(collection, tmp_path, 100)
    review = collection.review()
    everything = review.proposals("tag 3").items
    first = review.proposals("tag 3", limit=5)
    collection.decide(Decision(each.id, "tag 3", True) for each in first.items)
    second = review.proposals("tag 3", after=(first.items[-1].score, first.items[-1].id), limit=5)
    assert first.items + second.items == everything[:10] and second.total == len(everything) - 5
    assert [each.score for each in everything] == sorted((each.score for each in everything), reverse=True)


def test_requests_during_a_job_are_served_by_one_more_and_failures_are_kept():
    started, go_on, runs = threading.Event(), threading.Event(), []

    def rescore():
        runs.append(len(runs))
        started.set()
        go_on.wait()
        if len(runs) == 2:
            raise RegiontagError("the disk is full")

    rescorer = Rescorer(rescore)
    rescorer.request()
    started.wait()
    for _ in range(3):
        rescorer.request()
    go_on.set()
    with pytest.raises(RegiontagError, match="disk is full"):
        rescorer.wait()
    assert runs == [0, 1] and not rescorer.busy
