"""Proposals are a table. Jobs only add complete scores to it, and superseded work goes by itself."""

import io
import json
import shutil
from pathlib import Path

import pytest

from regiontag import Collection, Decision, RegiontagError
from regiontag_core.answers import Answer, Proposal, Scored, publish
from regiontag_orchestrator.jobs import JobCancelled

CHEAP = {"method": "texture-only"}


def stored_objects(collection):
    return [path.stat().st_size for path in Path(collection.location).rglob("*") if path.is_file()]


def interrupted(collection, work, how=KeyboardInterrupt):
    """Runs `work` on a second connection until its first report, and returns the proposals at that moment."""

    def stop(progress):
        if progress.stage not in ("scan", "upload"):
            during.append(collection.proposals())
            raise how

    during = []
    with Collection(collection.location, processes=1, progress=stop) as other, pytest.raises(how):
        work(other)
    return during[0]


def test_a_job_that_is_run_again_or_interrupted_hides_nothing(collection, library):
    first = collection.annotate(library, tags=library / "tags.csv", **CHEAP)
    shutil.rmtree(Path(collection.location, "results"))
    assert interrupted(collection, lambda other: other.annotate(library, **CHEAP)) == first
    assert collection.status().state != "finished" and collection.proposals() == first and first[0].tags


def test_retry_of_an_older_job_replaces_no_newer_score(collection, library):
    older = collection.annotate(library, tags=library / "tags.csv", **CHEAP)
    newer = collection.annotate(method="whole-curvelet")
    assert collection.retry(older.job) == older != newer == collection.proposals()


def test_retry_then_cancel_keeps_the_proposals_and_the_failed_files(collection, library):
    (library / "cut.jpg").write_bytes((library / "tagged/bus-0.jpg").read_bytes()[:300])
    first = collection.annotate(library, tags=library / "tags.csv", **CHEAP)
    interrupted(collection, lambda other: other.retry(), JobCancelled)
    collection.cancel(first.job)
    status = collection.status()
    assert (status.state, status.failures) == ("cancelled", first.failures) and len(first.failures) == 1
    assert collection.proposals() == first


def test_top_and_min_score_only_choose_what_is_shown(collection, library, data):
    def exported(**options):
        collection.export(table := io.StringIO(), "jsonl", proposed=True, **options)
        return [json.loads(line) for line in table.getvalue().splitlines()]

    shutil.copyfile(data / "corel1k/tagged/600.jpg", rose := library / "untagged/rose-0.jpg")
    usual = collection.annotate(library, tags=library / "tags.csv")
    before, weak = exported(), collection.proposals(min_score=0)
    for options in ({"min_score": 0.999}, {"min_score": 0}, {"top": 1}):
        assert (shown := collection.annotate(**options)) != usual
        assert (collection.proposals(), collection.proposals(min_score=0), exported()) == (
            usual,
            weak,
            before,
        )
    assert (
        shown[-1].tags[0].score < 0.5
        and shown[-1].tags[0].tag in collection.explain(rose, tag=shown[-1].tags[0].tag).summary[0]
    )
    assert exported(min_score=0.999) != before


def test_results_after_an_add_are_the_last_answers_and_an_adds_own_are_its_files(collection, library):
    added = collection.add(library / "tagged", **CHEAP)
    assert collection.results() == collection.entries() and len(collection.results()) == 9
    annotated = collection.annotate(library, tags=library / "tags.csv", **CHEAP)
    collection.add(library, **CHEAP)
    assert collection.results() == annotated and collection.results(added.job) == collection.entries(
        library / "tagged"
    )


def test_rounds_of_review_do_not_grow_the_store_and_an_abandoned_job_stops_nothing(
    collection, data, tmp_path
):
    (photos := tmp_path / "photos").mkdir()
    for number in range(100):
        shutil.copyfile(
            data / f"corel5k/untagged/{sorted((data / 'corel5k/untagged').iterdir())[number].name}",
            photos / f"{number}.jpg",
        )
    collection.add(photos)
    collection.accept([photos / f"{number}.jpg" for number in range(50)], "first")
    oldest = collection.annotate()
    assert len(stored_objects(collection)) <= 100 / 4
    interrupted(collection, lambda other: other.annotate(top=3))
    for path in Path(collection.location).glob("jobs/*/progress.json"):
        path.unlink()  # As it is treated once it is stale.
    sizes = []  # The abandoned job keeps its matches, so the store is at its full size after one round.
    for number in range(50, 62):
        collection.accept(photos / f"{number}.jpg", "second")
        latest = collection.annotate()
        sizes.append(sum(stored_objects(collection)))
    assert max(sizes) < 1.05 * sizes[0] and len(collection.jobs()) <= 13
    with pytest.raises(RegiontagError, match="no job"):
        collection.results(oldest.job)
    assert collection.results(collection.jobs()[1].id) == latest
    assert collection.gc(grace=0).objects and "waiting" in {job.state for job in collection.jobs()}
    assert collection.annotate() == latest


def test_weak_proposals_are_decided_only_by_a_threshold_among_them(collection, library):
    def decided(**threshold):
        made = collection.reject(**threshold)
        collection.decide(Decision(each.id, each.tag, None) for each in made)
        return len(made)

    collection.add(library, **CHEAP)
    catalogue, item = collection.open(), collection.entries()[0].id
    tags = [Proposal(f"tag {score}", score, "embedding", []) for score in (0.9, 0.55, 0.3, 0.15)]
    publish(catalogue.store, [Scored("1", "job", "auto", Answer(item, item, tags=tags))], "")
    assert [decided(above=score) for score in (0, 0.1, 0.2, 0.5, 0.6)] == [2, 4, 3, 2, 1]
    assert [decided(below=score) for score in (0.2, 0.5, 0.6)] == [1, 2, 1]
