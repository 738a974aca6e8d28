"""Servers that answer, but not with what was asked for."""

import contextlib
import re
import socket
from urllib.parse import urlsplit

import urllib3

from benchmarks.rig import Cluster, wait_for
from deploy.services import Minio
from regiontag_core.store import s3
from regiontag_workers.broker import Broker
from tests.store.servers import limited_user


class OneAtATime(Minio):
    settings = (*Minio.settings, ("MINIO_API_REQUESTS_MAX", "1"))

    @contextlib.contextmanager
    def occupied(self, bucket):
        """An upload that never ends holds the one request that it serves."""
        url = urlsplit(s3.client().presigned_put_object(bucket, "endless"))
        request = f"PUT {url.path}?{url.query} HTTP/1.1\r\nHost: {url.netloc}\r\nContent-Length: 9\r\n\r\n"
        with contextlib.ExitStack() as uploads:

            def is_busy():
                uploads.enter_context(socket.create_connection((self.host, self.port))).sendall(
                    request.encode()
                )
                return urllib3.request("GET", f"http://{url.netloc}/{bucket}", retries=False).status == 429

            wait_for(is_busy, "MinIO to be busy")
            yield


def test_a_busy_minio_is_waited_out(tmp_path, photos, faults, expected, monkeypatch):
    minio = OneAtATime(tmp_path / "minio")
    minio.start()
    for setting in minio.environment.items():
        monkeypatch.setenv(*setting)
    try:
        with Cluster(tmp_path / "cluster", minio, **faults.environment) as cluster:
            s3.client().make_bucket(bucket := s3.split_url(cluster.collection)[0])
            faults.make(photos.untagged[0], "wait")
            worker = cluster.worker()
            with minio.occupied(bucket):
                annotate = cluster.start(*photos.annotate(), "--strict")
                annotate.says("is busy")
            faults.reached(photos.untagged[0])
            with minio.occupied(bucket):
                faults.clear()
                worker.says("is busy: TooManyRequests")
            assert annotate.records() == expected
    finally:
        minio.kill()


def test_health_fails_while_a_worker_cannot_use_the_store(cluster, tmp_path):
    cluster.run("sources", tmp_path)
    cluster.worker()
    cluster.wait_for_workers(1)
    assert "is live" in cluster.run("health") and "is live" in cluster.run("health", "worker")
    keys = limited_user(cluster.minio, [f"{cluster.collection}-other"])
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        cluster.worker(AWS_ENDPOINT_URL=f"http://127.0.0.1:{not_listening.getsockname()[1]}")
        cluster.worker(**keys, REGIONTAG_COLLECTION="")
        cluster.wait_for_workers(3)
        health = cluster.start("health")
        assert health.output(code=1).count("Worker regiontag-") == 1
        assert len(re.findall(r"worker regiontag-\S+ cannot use the store", health.log)) == 2
        assert "cannot be reached" in health.log and "AccessDenied" in health.log
        cluster.run("health", "worker", code=1, REGIONTAG_COLLECTION="")


def test_redis_out_of_memory_is_named_and_waited_out(cluster, photos):
    cluster.broker.redis.config_set("maxmemory", 1)
    annotate = cluster.start(*photos.annotate())
    annotate.says("maxmemory")
    cluster.broker.redis.config_set("maxmemory", 0)
    wait_for(lambda: cluster.broker.queue_depths()["batch"], "the job to go on")
    assert "cannot be reached" not in annotate.log


def test_holding_a_job_needs_nothing_that_redis_6_lacks(cluster):
    other, redis = Broker(cluster.broker.url), cluster.broker.redis
    redis.config_set("slowlog-log-slower-than", 0)
    holds = [each.hold_job("c", "job", take_over=False) for each in (other, cluster.broker, other)]
    assert holds == [True, False, True]
    sent = [str(entry["command"]) for entry in redis.slowlog_get(-1)]
    assert any(" NX" in line for line in sent) and not any(" NX" in line and " GET" in line for line in sent)


def test_a_lasting_error_reply_stops_the_command_and_is_quoted(cluster, photos):
    annotate = cluster.start(*photos.annotate(), REGIONTAG_BROKER=f"{cluster.broker.url[:-1]}99")
    annotate.output(code=1)
    assert "answered: DB index is out of range" in annotate.log and cluster.redis.secret not in annotate.log
