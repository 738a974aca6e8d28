"""Redis and MinIO fail while a task is held in the middle of decoding a photo."""

import base64
import json
import time

from benchmarks.rig import wait_for
from regiontag_workers.broker import QUEUES


def test_redis_restarted_empty(cluster, photos, faults, expected):
    held = photos.untagged[0]
    faults.make(held, "wait")
    cluster.worker()
    annotate = cluster.start(*photos.annotate())
    faults.reached(held)
    wait_for(lambda: cluster.broker.queue_depths()["batch"], "a task that will be lost")
    cluster.redis.kill()
    faults.clear()
    annotate.says("cannot be reached")
    cluster.redis.start()

    assert annotate.records() == expected
    assert not any(cluster.redis.secret in command.log for command in cluster.commands)


def test_minio_away_for_30_seconds(cluster, photos, faults, expected):
    held = photos.untagged[0]
    faults.make(held, "wait")
    cluster.worker()
    annotate = cluster.start(*photos.annotate(), "--strict")
    faults.reached(held)
    cluster.minio.kill()
    back = time.monotonic() + 30
    try:
        faults.clear()
        annotate.says(f"{cluster.collection} cannot be reached")
        time.sleep(max(0, back - time.monotonic()))
    finally:
        cluster.minio.start()

    assert annotate.records() == expected
    assert not any(cluster.minio.secret in command.log for command in cluster.commands)


def test_messages_are_plain_json_and_may_be_delivered_twice(cluster, photos, faults, expected):
    annotate = cluster.start(*photos.annotate())
    annotate.says("no live worker")
    redis, queue = cluster.broker.redis, QUEUES["batch"]
    wait_for(lambda: redis.llen(queue) == 2, "a full window")
    first, second = map(json.loads, redis.lrange(queue, 0, -1))
    for message in (first, second):
        body = json.loads(base64.b64decode(message["body"]))
        assert message["content-type"] == "application/json"
        assert body[0][0] == cluster.collection
        for private in (cluster.redis.secret, cluster.minio.secret, str(photos.folder)):
            assert private not in json.dumps([message, body])
    # One comes again as it was; the other under a new ticket, so that it is computed twice.
    second["headers"]["id"] += "0"
    for message in (first, second):
        message["properties"]["delivery_tag"] += "0"
        redis.lpush(queue, json.dumps(message))
    worker = cluster.worker()

    assert annotate.records() == expected
    twice = [photo for photo in photos.all if len(faults.decoders(photo)) == 2]
    assert len(twice) == len(json.loads(json.loads(base64.b64decode(second["body"]))[0][3])["originals"])
    assert all(json.loads(line)["level"] for line in worker.log.splitlines())
    assert cluster.redis.secret not in worker.log and cluster.minio.secret not in worker.log
