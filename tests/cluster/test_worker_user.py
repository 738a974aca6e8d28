"""The MinIO user that `regiontag grant` makes, and that the deployments give workers and coordinators."""

import io
import secrets

import pytest
from minio import Minio
from minio.credentials import StaticProvider
from minio.error import MinioAdminException, S3Error
from minio.minioadmin import MinioAdmin

from benchmarks.rig import wait_for
from regiontag import Collection, RegiontagError


def proposed(records):
    return [[(tag["tag"], tag["score"]) for tag in record["tags"]] for record in records]


def test_it_runs_a_job_and_can_do_nothing_else(cluster, photos, expected, monkeypatch):
    name, password = f"worker-{secrets.token_hex(4)}", secrets.token_hex(20)
    cluster.environment["REGIONTAG_WORKER_USER"] = name
    for _ in range(2):  # A deployment does so at each start.
        cluster.run("grant", REGIONTAG_WORKER_PASSWORD=password)
    host, bucket = f"{cluster.minio.host}:{cluster.minio.port}", cluster.collection.split("/")[2]
    root = Minio(host, cluster.minio.user, cluster.minio.secret, secure=False)
    for path in photos.folder.iterdir():
        root.fput_object(bucket, f"photos/{path.name}", str(path))
    root.fput_object(bucket, "tags-private/a.jpg", str(photos.all[0]))
    keys, source = {"AWS_ACCESS_KEY_ID": name, "AWS_SECRET_ACCESS_KEY": password}, f"s3://{bucket}/photos"
    cluster.worker(**keys)
    cluster.start("coordinator", **keys)

    for setting in cluster.minio.environment.items():
        monkeypatch.setenv(*setting)
    operator = Collection(cluster.collection, broker=cluster.broker.url)
    options = {"tags": photos.folder / "tags.csv", "method": "texture-only", "top": 2}
    operator.sources(source)
    with pytest.raises(RegiontagError, match=f"`regiontag sources {source}` allows it"):
        operator.add(source, method="texture-only")
    monkeypatch.setenv("REGIONTAG_WORKER_USER", name)
    operator.sources(source)
    assert not operator.add(source, method="texture-only").failures
    job = operator.annotate(photos.folder, **options, detach=True).job
    wait_for(lambda: operator.status(job).state == "finished", "the coordinator to finish the job")
    assert proposed(cluster.records("results", job)) == proposed(expected)

    user, photo = Minio(host, name, password, secure=False), f"photos/{photos.all[0].name}"

    def assert_denied(*attempts):
        for attempt in attempts:
            with pytest.raises(S3Error, match="AccessDenied"):
                attempt()

    assert_denied(
        lambda: user.get_object(bucket, "tags-private/a.jpg"),
        lambda: list(user.list_objects(bucket)),
        lambda: list(user.list_objects(bucket, "tags", recursive=True)),
        lambda: user.put_object(bucket, "elsewhere", io.BytesIO(), 0),
        lambda: user.put_object(bucket, photo, io.BytesIO(), 0),
        lambda: user.remove_object(bucket, photo),
        lambda: user.make_bucket(f"{bucket}-more"),
        lambda: user.delete_bucket_policy(bucket),
    )
    admin = MinioAdmin(endpoint=host, credentials=StaticProvider(name, password), secure=False)
    for attempt in (
        admin.user_list,
        lambda: admin.user_add(name, secrets.token_hex(8)),
        lambda: admin.policy_set("readwrite", user=name),
        admin.add_service_account,
    ):
        with pytest.raises(MinioAdminException, match="AccessDenied"):
            attempt()

    assert user.stat_object(bucket, photo).size
    operator.sources(remove=source)
    cluster.run("grant", "--revoke")
    assert_denied(lambda: user.get_object(bucket, photo), lambda: list(user.list_objects(bucket, "tags/")))
