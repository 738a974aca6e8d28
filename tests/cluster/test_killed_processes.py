"""Each process is killed while a task is held in the middle of decoding a photo."""

import os
import signal

from benchmarks.rig import is_running, wait_for


def test_a_killed_child_and_workers_that_die_join_and_leave(cluster, photos, faults, expected):
    held = photos.untagged[0]
    faults.make(held, "wait")
    first = cluster.worker()
    annotate = cluster.start(*photos.annotate())
    os.kill(faults.reached(held), signal.SIGKILL)

    replacement = faults.reached(held, times=2)
    children = first.descendants()
    assert replacement in [child.pid for child in children]
    first.kill()
    wait_for(lambda: not any(map(is_running, children)), "the orphans to end")

    second = cluster.worker()
    faults.reached(held, times=3)
    second.terminate()
    third = cluster.worker()
    faults.clear()

    assert second.wait() == 0
    assert annotate.records() == expected
    assert len(faults.decoders(held)) == 3, "a worker that is asked to leave finishes its task"
    third.says('"task": "reduce"')
    assert len(cluster.broker.workers()) == 1


def test_coordinators_take_over_from_a_killed_command_and_from_each_other(cluster, photos, faults, expected):
    held = photos.untagged[0]
    faults.make(held, "wait")
    cluster.worker()
    annotate = cluster.start(*photos.annotate())
    faults.reached(held)
    # They hear of the collection through the broker alone.
    coordinators = [cluster.start("coordinator", REGIONTAG_COLLECTION="") for _ in range(2)]
    for coordinator in coordinators:
        coordinator.says("coordinator started")
    annotate.kill()

    driving = wait_for(lambda: [each for each in coordinators if "stage started" in each.log])[0]
    driving.kill()
    (survivor,) = set(coordinators) - {driving}
    faults.clear()

    assert "is finished" in cluster.run("status", "--watch")
    assert cluster.records("results") == expected
    survivor.says("job finished")
    survivor.terminate()
    survivor.output()


def test_two_drivers_of_one_job_do_no_harm(cluster, photos, faults, expected):
    held = photos.untagged[0]
    faults.make(held, "wait")
    cluster.worker()
    job = cluster.run(*photos.annotate(), "--detach").strip()
    standby = cluster.start("coordinator")
    faults.reached(held)
    # These two never step aside.
    drivers = [cluster.start("coordinator", "--job", job), cluster.start(*photos.annotate())]
    standby.says("has another driver")
    drivers[1].says("Describing")
    faults.clear()

    assert drivers[1].records() == expected
    drivers[0].output()
    assert cluster.records("results", job) == expected


def test_ctrl_c_and_kill_leave_no_process_behind_and_lose_nothing(local, photos, faults, expected):
    def interrupted(held, how):
        faults.make(held, "wait")
        annotate = local.start(*photos.annotate())
        faults.reached(held)
        children = annotate.descendants()
        os.killpg(annotate.pid, how)
        wait_for(lambda: not any(map(is_running, children)), "the children to end")
        faults.clear()
        assert children
        return annotate

    # Fifteen photos make two tasks, the untagged ones first. A task stores all its work or none.
    first = interrupted(photos.untagged[0], signal.SIGINT)
    first.output(code=130)
    assert "Finished work is kept" in first.log
    interrupted(photos.all[0], signal.SIGKILL)

    assert local.start(*photos.annotate()).records() == expected
    assert [len(faults.decoders(photo)) for photo in (photos.all[0], *photos.untagged)] == [
        2,
        2,
        1,
        1,
        1,
        1,
        1,
    ]
