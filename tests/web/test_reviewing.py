import shutil
import threading
from pathlib import Path

import pytest

from regiontag import Decision, RegiontagError
from regiontag.actions.review.rescoring import Rescorer

CHEAP = {"method": "texture-only"}


@pytest.fixture
def review(collection, library):
    """With the first paper's scores. Decisions go through the collection, so nothing is scored again."""
    collection.annotate(library, tags=library / "tags.csv", include_tagged=True, **CHEAP)
    return collection.review()


def test_proposals_are_ranked_and_decisions_do_not_shift_the_pages(collection, review):
    everything, first = review.proposals("Horse").items, review.proposals("horse", limit=2)
    scores = [each.score for each in everything]
    assert len(scores) > 4 and scores == sorted(scores, reverse=True)
    assert [review.count_above("horse", score) for score in (scores[0] + 1e-6, scores[0], scores[2])] == [
        0,
        1,
        3,
    ]
    collection.decide(Decision(each.id, "horse", True) for each in first.items)
    second = review.proposals("horse", after=(first.items[-1].score, first.items[-1].id), limit=2)
    assert first.items + second.items == everything[:4] and second.total == len(everything) - 2
    assert review.proposals("bird").items == []


def test_an_ignored_tag_leaves_the_page_at_once_and_is_not_accepted_in_bulk(collection, review):
    before = review.waiting()
    collection.ignore("horse")
    assert (
        [each.tag for each in review.waiting()] == [each.tag for each in review.tags()] == ["bus", "dinosaur"]
    )
    assert review.proposals("horse").total == review.count_above("horse", 0) == 0
    assert review.decide_by_score("horse", True, 0, above=True) == [] == collection.decisions()
    collection.ignore(remove="horse")
    assert review.waiting() == before


def test_a_filter_by_a_tag_gives_the_shots_that_have_it(collection, library, data):
    video = shutil.copy(data / "videos/bikes.mp4", library)
    collection.add(library, **CHEAP)
    collection.accept(video, "cyclist", at=4)
    collection.accept(video, "street")
    collection.reject(video, "street", at=0)
    for tag, frames in (("cyclist", [76]), ("street", [30, 76, 137, 187, 242])):
        (found,) = collection.search(library / "tagged/bus-0.jpg", tag=tag, **CHEAP)
        for shots in (collection.review().pictures(tag=tag).items, found.results):
            assert sorted(round(shot.start * 25) for shot in shots) == frames


def test_an_upload_does_not_hold_up_a_review(collection, review, library, data, monkeypatch):
    def slowly(path):
        started.set()
        assert answered.wait(60)
        return open(path, "rb")

    started, answered = threading.Event(), threading.Event()
    monkeypatch.setattr(collection.dispatcher().uploader, "_copies", True)
    monkeypatch.setattr("regiontag.actions.uploading.sources.open_original", slowly)
    job = threading.Thread(target=collection.annotate, kwargs=CHEAP)
    job.start()
    assert started.wait(60)
    best = review.proposals("bus").items[0]
    collection.decide([Decision(best.id, "bus", True)])
    assert Path(best.path).name not in [Path(each.path).name for each in review.proposals("bus").items]
    assert job.is_alive()
    answered.set()
    job.join()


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
