"""What an operator does with jobs, and what they are told."""

import psutil

from benchmarks.rig import is_running, wait_for
from regiontag import Collection


def test_a_detached_job_is_cancelled_and_resumed_without_a_broker(local, photos, faults, expected):
    held = photos.all[0]  # Not in the first batch, so there is a rate to show.
    faults.make(held, "wait")
    job = local.run(*photos.annotate(), "--detach").strip()
    child = psutil.Process(faults.reached(held))
    driver = child.parent()
    watch = local.start("status", job[:6], "--watch")
    watch.says("a second")
    early = local.start("results")
    early.output(code=1)
    assert f"job {job} is running" in early.log

    local.run("cancel", job)
    assert "is cancelled" in watch.output(code=1)
    wait_for(lambda: not is_running(child) and not is_running(driver), "the job's processes to end")
    faults.clear()

    assert local.run("retry", job, "--detach").strip() == job
    assert "is finished" in local.run("status", "--watch")
    assert [(each["id"], each["state"]) for each in local.records("jobs")] == [(job, "finished")]
    assert local.records("results", job) == expected
    again = [photo for photo in photos.all if len(faults.decoders(photo)) > 1]
    assert held in again and len(again) <= 7, "only the second of two tasks is done again"


def test_a_detached_job_says_what_it_waits_for_and_survives_gc(cluster, photos, faults, expected):
    detached = cluster.start(*photos.annotate(), "--detach")
    job = detached.output().strip()
    assert "no live worker" in detached.log and "no live coordinator" in detached.log

    stranger = cluster.worker(INJECTED_VERSION="0.0.1")
    coordinator = cluster.start("coordinator")
    watch = cluster.start("status", "--watch")
    watch.says("is refused: it runs regiontag 0.0.1")
    assert "no live worker" in watch.log

    held = photos.untagged[2]
    faults.make(held, "wait")
    cluster.worker()
    faults.reached(held)
    cluster.run("gc", "--grace", 0)
    cluster.run("cancel", job)
    coordinator.says("was cancelled")
    watch.output(code=1)
    cluster.run("retry", "--detach")
    faults.clear()

    cluster.run("status", "--watch")
    assert cluster.records("results") == expected
    assert "task ended" not in stranger.log


def test_a_worker_that_is_set_up_wrongly_stops_a_job_only_if_it_is_alone(cluster, photos, faults, expected):
    wrong = cluster.worker(AWS_SECRET_ACCESS_KEY="not-the-secret")
    cluster.wait_for_workers(1)
    annotate = cluster.start(*photos.annotate())
    annotate.output(code=1)
    assert "the S3 server refused" in annotate.log and "(on regiontag-" in annotate.log
    assert "is failed: the S3 server refused" in cluster.run("status")

    cluster.worker()
    cluster.wait_for_workers(2)
    refusals = wrong.log.count('"refused"')
    faults.make(photos.untagged[0], "wait")
    retry = cluster.start("retry", "--format", "jsonl")
    retry.says("Describing")
    wait_for(lambda: wrong.log.count('"refused"') > refusals)
    faults.clear()
    assert retry.records() == expected


def test_a_search_goes_ahead_of_the_waiting_tasks_of_a_long_job(cluster, photos, faults, data):
    search = ("search", photos.all[0], "--in", photos.folder, "--method", "texture-only", "--format", "jsonl")
    cluster.worker()
    (found,) = cluster.start(*search).records()

    many = sorted((data / "corel5k" / "untagged").iterdir())[:100]
    for photo in many:
        faults.make(photo, "wait")
    long_job = cluster.start(
        "add", *many, "--method", "texture-only", "--collection", f"{cluster.collection}-2"
    )
    (held,) = wait_for(lambda: [photo for photo in many if faults.decoders(photo)])
    wait_for(lambda: cluster.broker.queue_depths()["batch"])
    searching = cluster.start(*search, "--top", 3)
    # It waits for the task in progress, and not for the one that was queued before it.
    wait_for(lambda: cluster.broker.queue_depths()["search"])
    faults.clear(*many[many.index(held) :][:32])
    assert searching.records()[0]["results"] == found["results"][:3]
    assert long_job.poll() is None


def test_two_commands_that_write_tags_at_once_keep_both_sets(local, photos, faults, tmp_path):
    held = photos.all[0]
    faults.make(held, "wait")
    commands = []
    for word in ("first", "second"):
        table = tmp_path / f"{word}.csv"
        table.write_text("\n".join(["path,tags", *(f"{photo},{word}" for photo in photos.all)]))
        commands.append(local.start("add", photos.folder, "--tags", table, "--method", "texture-only"))
    faults.reached(held, times=2)
    commands += [local.start("accept", photos.folder, "--tag", word) for word in ("third", "fourth")]
    faults.clear()
    for command in commands:
        command.output()

    with Collection(local.folder / ".regiontag") as collection:
        tags = [sorted(entry.tags) for entry in collection.entries()]
    assert tags == [["first", "fourth", "second", "third"]] * len(photos.all)
