"""A slow line, a full bucket, a limited user and an object that cannot be read."""

import io
from pathlib import Path

import pytest

from regiontag import Collection, RegiontagError
from regiontag_core.store import s3
from tests import stored
from tests.store.servers import administrator, limited_user, slow_line

CHEAP = {"method": "texture-only"}


def put(url, content, **options):
    s3.client().put_object(*s3.split_url(url), io.BytesIO(content), len(content), **options)


def use(monkeypatch, settings):
    for name, value in settings.items():
        monkeypatch.setenv(name, value)


def test_a_25_mb_file_is_uploaded_at_24_megabits_a_second(bucket, minio, library, monkeypatch):
    photo = library / "tagged/bus-0.jpg"
    photo.write_bytes(photo.read_bytes().ljust(25_000_000, b"\0"))
    with Collection(f"{bucket}/slow", processes=1) as collection:
        collection.add(library / "tagged/bus-1.jpg", **CHEAP)  # Its process keeps the fast line.
        with slow_line(minio, 3_000_000) as endpoint:
            monkeypatch.setenv("AWS_ENDPOINT_URL", endpoint)
            assert not collection.add(photo, **CHEAP).failures
            assert [entry.status for entry in collection.entries()] == ["ready", "ready"]


def test_a_user_limited_to_prefixes_adds_all_but_the_unreadable_objects(bucket, minio, library, monkeypatch):
    s3.client().make_bucket(s3.split_url(bucket)[0])
    for number in range(4):
        put(f"{bucket}/photos/{number}.jpg", (library / f"tagged/bus-{number % 3}.jpg").read_bytes())
    put(f"{bucket}/photos/0.xmp", b"<x/>")
    put(f"{bucket}/photos/4.jpg", b"not gzip", metadata={"Content-Encoding": "gzip"})
    denied = [f"{bucket}/photos/3.jpg", f"{bucket}/photos/0.xmp"]
    use(monkeypatch, limited_user(minio, [f"{bucket}/photos", f"{bucket}/tags"], denied))

    with Collection(f"{bucket}/tags", processes=1) as collection:
        failures = {each.path: each.cause for each in collection.add(f"{bucket}/photos", **CHEAP).failures}
        assert [entry.status for entry in collection.entries()] == ["ready"] * 3 + ["failed"] * 2
    assert failures.keys() == {denied[0], f"{bucket}/photos/4.jpg"} and "AccessDenied" in failures[denied[0]]
    with pytest.raises(RegiontagError, match="AccessDenied"):
        Collection(f"{bucket}/other").add(library, **CHEAP)


def test_an_object_that_becomes_unreadable_after_its_scan_fails_alone(
    bucket, minio, library, tmp_path, monkeypatch, caplog
):
    s3.client().make_bucket(s3.split_url(bucket)[0])
    for number in range(2):
        put(f"{bucket}/photos/{number}.jpg", (library / f"tagged/bus-{number}.jpg").read_bytes())
    keys = limited_user(minio, [f"{bucket}/photos", f"{bucket}/tags"], [denied := f"{bucket}/photos/0.jpg"])
    # One is read by the task, and the other as it is uploaded.
    locations = [tmp_path / "collection", f"{bucket}/tags"]
    for location in locations:
        with Collection(location, processes=1) as collection:
            collection.add(f"{bucket}/photos", **CHEAP)
    stored.lose(locations[1], "original")
    use(monkeypatch, keys)
    for location in locations:
        with Collection(location, processes=1) as collection:
            (failure,) = collection.add(f"{bucket}/photos", method="whole-curvelet").failures
            assert failure.path == denied
            assert "AccessDenied" in (failure.cause if isinstance(location, Path) else caplog.text)


def test_gc_makes_room_in_a_full_bucket(bucket, minio, library):
    with Collection(f"{bucket}/tags", processes=1) as collection:
        collection.annotate(library, tags=library / "tags.csv", **CHEAP)
        collection.add(library, method="whole-curvelet")
        proposals = collection.proposals()
        administrator(minio).bucket_quota_set(s3.split_url(bucket)[0], 1)
        with pytest.raises(RegiontagError, match="is full"):
            collection.accept(library / "untagged/bus-3.jpg", "bus")
        assert collection.gc(grace=0).bytes > 0
        assert collection.proposals() == proposals
