"""A query leaves the store with the answer, and takes nothing else along."""

import os
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.rig import wait_for
from regiontag import Collection, RegiontagError
from regiontag_core.store import s3

CHEAP = {"method": "texture-only"}
PAIRED = {"method": "keypoints-only"}


def contents(location):
    """The names of the objects, but for the catalogue, which `gc` compacts."""
    if str(location).startswith("s3://"):
        bucket, prefix = s3.split_url(location)
        return {each.object_name for each in s3.client().list_objects(bucket, prefix, recursive=True)}
    return {path for path in location.rglob("*") if path.is_file() and path.parent.name != "catalogue"}


@pytest.fixture
def query(data, tmp_path):
    return shutil.copyfile(data / "corel1k/tagged/420.jpg", tmp_path / "query.jpg")


@pytest.fixture(scope="module")
def searched(photos, minio):
    """A collection that has its indexes, and its place: a bucket, since that gets a copy of each query."""
    location = "s3://searched/tags"
    with pytest.MonkeyPatch.context() as patch:
        for setting in minio.environment.items():
            patch.setenv(*setting)
        with Collection(location, processes=1) as collection:
            collection.add(photos.folder, tags=photos.folder / "tags.csv", **CHEAP)
            for method in (CHEAP, PAIRED):
                collection.search(photos.all[0], **method)
            collection.evaluate(methods="texture-only")
            yield collection, location


def test_nothing_stays_of_a_photo_a_box_a_video_or_a_broken_file(searched, query, photos, data, tmp_path):
    collection, location = searched
    before, broken = contents(location), tmp_path / "broken.jpg"
    broken.write_bytes(query.read_bytes()[:300])
    copy = shutil.copyfile(photos.all[0], tmp_path / "copy.jpg")

    found = collection.search([query, broken], **PAIRED)
    assert len(found[0].results) == 10 and [each.path for each in found.failures] == [str(broken)]
    assert collection.search(query, **PAIRED) == found
    for boxed in (query, photos.all[0]):
        assert collection.search(boxed, box=(10, 10, 200, 200), **CHEAP)[0].results
    assert collection.search(copy, **CHEAP)[0].results[0].path == str(photos.all[0])
    shots = collection.search(data / "videos/bikes.mp4", **CHEAP)
    assert len(shots) > 1 and shots[1].start > 0 and all(shot.results for shot in shots)
    with pytest.raises(RegiontagError, match="broken"):
        collection.search(broken, **CHEAP)
    assert collection.explain(query, photos.all[0], **CHEAP).layers
    assert contents(location) == before and {job.kind for job in collection.jobs()} == {"add"}


def test_simultaneous_searches_with_one_query_all_succeed(searched, query):
    collection, location = searched
    before = contents(location)
    with ThreadPoolExecutor(4) as threads:
        found = list(threads.map(lambda _: collection.search(query, **CHEAP), range(8)))
    assert len(found[0][0].results) == 10 and found == [found[0]] * 8
    assert contents(location) == before


def test_a_truth_tables_photos_leave_the_store_but_not_the_report(searched, query, tmp_path):
    collection, location = searched
    before, truth = contents(location), tmp_path / "truth.csv"
    truth.write_text(f"path,tags\n{query.name},bus\n")  # It is a dinosaur, so the report shows it as a miss.
    evaluation = collection.evaluate(methods="texture-only", truth=truth, task="annotate", top=1)
    assert contents(location) == before
    evaluation.write_report(tmp_path / "report.html")
    (miss,) = evaluation.methods[0].annotate.misses
    assert (tmp_path / "report.html").read_text().count("data:image/jpeg") == 1 + len(miss.nearest)


@pytest.fixture
def store(undisturbed, local, photos):
    """A collection for `local`'s commands."""
    folder = shutil.copytree(undisturbed[0], local.folder / ".regiontag")
    with Collection(folder, processes=1) as collection:
        collection.search(photos.all[0], **CHEAP)
    return folder


def test_a_query_that_is_added_during_its_search_keeps_its_work(store, local, query, faults):
    faults.make(query, "wait")
    search = local.start("search", query, "--method", "texture-only", "--format", "jsonl")
    faults.reached(query)
    with Collection(store, processes=1) as collection:
        collection.add(query, **CHEAP)
        faults.clear()
        assert len(search.records()[0]["results"]) == 10
        assert collection.entries(query)[0].status == "ready"


def test_a_stopped_search_leaves_nothing_and_a_killed_one_nothing_after_gc(store, local, query, faults):
    before = contents(store)
    faults.make(query, "wait")
    for attempt, number in enumerate((signal.SIGTERM, signal.SIGKILL), 1):
        search = local.start("search", query, "--method", "texture-only")
        faults.reached(query, attempt)
        search.send_signal(number)
        assert search.wait() and (contents(store) == before) == (number != signal.SIGKILL)
    for path in contents(store):
        os.utime(path, (time.time() - 7200,) * 2)
    Collection(store).gc()
    assert contents(store) <= before


def test_a_task_that_outlives_its_interrupted_search_leaves_nothing(
    store, photos, query, faults, monkeypatch
):
    def interrupt(_):
        if faults.decoders(query) and not interrupted:
            interrupted.append(True)
            raise KeyboardInterrupt

    for setting in faults.environment.items():
        monkeypatch.setenv(*setting)
    before, interrupted = contents(store), []
    faults.make(query, "wait")
    with Collection(store, processes=1, progress=interrupt) as collection:
        with pytest.raises(KeyboardInterrupt):
            collection.search(query, **CHEAP)
        faults.clear()
        assert collection.search(query, **CHEAP)[0].results  # It waits for the one process.
    assert contents(store) == before


def test_a_detached_search_goes_once_it_is_read_or_by_gc(store, local, query):
    with Collection(store, processes=1) as collection:
        expected, before = collection.search(query, **CHEAP), contents(store)
        read, unread = (collection.search(query, detach=True, **CHEAP).job for _ in range(2))
        wait_for(lambda: all(job.state == "finished" for job in collection.jobs()), "both searches")
        collection.gc()
        assert collection.results(read) == expected
        assert {job.id for job in collection.jobs() if job.kind == "search"} == {unread}
        assert sum(query.name.encode() in path.read_bytes() for path in contents(store) - before) == 2
        collection.gc(grace=0)
    assert contents(store) <= before
