import io

import numpy as np
import pytest

from deploy.services import free_port
from regiontag_core.errors import MissingObject, Outage, RegiontagError
from regiontag_core.store.opening import MARKER, NoCollection, open_store


def test_objects_are_written_listed_and_deleted(store):
    store.put("a/b/one", b"1")
    store.put("a/two", b"")
    store.put("ab/three", b"333")
    assert (store.get("a/b/one"), store.get("a/two"), store.open("a/two").read()) == (b"1", b"", b"")
    assert sorted((each.key, each.size) for each in store.objects("a")) == [("a/b/one", 1), ("a/two", 0)]
    store.delete(["a/two", "never/there"])
    assert (store.exists("a/two"), list(store.keys("a")), list(store.keys("none"))) == (
        False,
        ["a/b/one"],
        [],
    )
    with pytest.raises(MissingObject):
        store.get("a/two")


def test_a_listing_goes_past_its_first_page(store):
    keys = {f"things/{number:04x}" for number in range(1100)}
    for key in keys:
        store.put(key, b"")
    assert set(store.keys("things")) == keys


def test_a_range_is_read_as_far_as_the_object_goes(store):
    store.put("digits", b"0123456789")
    ranges = [(2, 3), (8, 5), (4, 0), (10, 1), (50, 5)]
    assert [store.get("digits", *each) for each in ranges] == [b"234", b"89", b"456789", b"", b""]


def test_a_large_object_can_be_read_anywhere(store):
    data = np.random.default_rng(0).bytes(40 << 20)
    store.upload("video", io.BytesIO(data), len(data))
    with store.open("video") as stream:
        assert stream.seek(0, io.SEEK_END) == len(data)
        for start in (39 << 20, (32 << 20) - 5, 3):
            stream.seek(start)
            assert stream.read(100) == data[start : start + 100]
        assert stream.read() == data[103:]


@pytest.mark.parametrize("key", ["../outside", "/etc/hostname", "a/../../b", "a//b", "", "a\\b"])
def test_a_key_cannot_leave_the_store(store, key):
    with pytest.raises(RegiontagError, match="not a key"):
        store.get(key)


def test_a_newer_format_is_refused(store):
    store.put_json(MARKER, {"format": 99})
    with pytest.raises(RegiontagError, match="format 99"):
        open_store(store.location)


def test_opening_creates_nothing(tmp_path, bucket):
    for location in (str(tmp_path / "none"), f"{bucket}/none"):
        with pytest.raises(NoCollection):
            open_store(location)
    assert not (tmp_path / "none").exists()


def test_a_collection_is_not_made_among_the_users_own_files(tmp_path, bucket):
    (tmp_path / "originals").mkdir()
    open_store(f"{bucket}/first", create=True)
    for location in (str(tmp_path), bucket):
        with pytest.raises(RegiontagError, match="of its own"):
            open_store(location, create=True)


def test_a_wrong_secret_is_an_error_and_a_silent_server_an_outage(bucket, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "not-the-secret")
    with pytest.raises(RegiontagError, match="refused") as refusal:
        open_store(bucket, create=True)
    assert "not-the-secret" not in str(refusal.value)
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    with pytest.raises(Outage):
        open_store(bucket)
