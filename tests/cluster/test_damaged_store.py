"""A full disk or a truncated object gives a clear error or a recomputation, never a wrong result."""

import shutil
import subprocess
import sys

import pytest

from regiontag import Collection
from regiontag_core.errors import RegiontagError
from tests import stored

#: The kind that is damaged, and those that are lost so that the next job has to read it.
READ_AGAIN = {"descriptor": ["shard", "match"], "shard": ["match"], "learnt": ["match"], "match": []}


def truncate(folder):
    objects = [path for path in folder.rglob("*") if path.is_file()]
    assert objects
    for path in objects:
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    return objects


@pytest.fixture
def store(undisturbed, local):
    """A copy of a collection whose job has finished."""
    return shutil.copytree(undisturbed[0], local.folder / ".regiontag")


@pytest.mark.parametrize("kind", READ_AGAIN)
def test_a_damaged_part_is_made_again(kind, store, local, photos, expected):
    for other in READ_AGAIN[kind]:
        stored.lose(store, other)
    shutil.rmtree(store / "results")
    stored.damage(store, kind)
    assert local.start(*photos.annotate()).records() == expected


@pytest.mark.parametrize("folder", ["packs", "results", "jobs", "proposals"])
def test_a_truncated_object_is_made_again(folder, store, local, photos, expected):
    truncate(store / folder)
    # `results` reads the finished job's own objects, where `annotate` would write them anew.
    command = ("results", "--format", "jsonl") if folder == "results" else photos.annotate()
    assert local.start(*command).records() == expected
    assert [each.path for each in Collection(store).proposals()] == [each["path"] for each in expected]


def test_export_starts_no_job_for_damaged_proposals(store, local):
    truncate(store / "proposals")
    jobs, export = local.records("jobs"), local.start("export", "--proposed", "--format", "jsonl")
    assert not any(record["proposed"] for record in export.records()) and "damaged" in export.log
    assert local.records("jobs") == jobs


def test_a_retry_mends_a_truncated_list(cluster, photos, expected):
    cluster.environment["REGIONTAG_COLLECTION"] = str(store := cluster.folder / "collection")
    cluster.run(*photos.annotate(), "--detach")
    truncate(store / "lists")
    cluster.worker()
    assert cluster.records("retry") == expected


def test_a_truncated_catalogue_is_an_error(store, photos):
    truncate(store / "catalogue")
    with Collection(store) as collection, pytest.raises(RegiontagError, match=r"catalogue/.* is damaged"):
        collection.annotate(photos.folder, method="texture-only")


def test_a_truncated_original_is_named_and_uploaded_again(cluster, photos, expected, same_snapshot):
    store = cluster.folder / "collection"
    cluster.environment["REGIONTAG_COLLECTION"] = same_snapshot(store)
    job = cluster.run(*photos.annotate(), "--detach").strip()
    photo = photos.untagged[0]
    stored.damage(store, "original", Collection(store).entries(photo)[0].id)
    cluster.worker()
    retry = cluster.start("retry", job, "--strict")
    retry.output(code=1)
    assert (
        f"{photo}: cannot be read: its copy is not in the store" in retry.log and "1 file could" in retry.log
    )
    assert cluster.start(*photos.annotate()).records() == expected


def test_a_full_disk(local, photos, expected, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    local.environment["REGIONTAG_COLLECTION"] = str(disk)
    mount = ["mount", "-t", "tmpfs", "-o", "size=128k", "tmpfs", disk]
    mounted = sys.platform == "linux" and subprocess.run(mount, capture_output=True).returncode == 0
    try:
        # Where mounting is not allowed, a limit on the size of files fails writes in the same way.
        wrapper = () if mounted else ("bash", "-c", 'ulimit -f 8; exec "$@"', "bash")
        annotate = local.start(*photos.annotate(), wrapper=wrapper, PYTHONDONTWRITEBYTECODE="1")
        assert not annotate.output(code=1)
        assert f"cannot write to the collection {disk}" in annotate.log
        assert not list((disk / "scratch").iterdir())
        if mounted:
            subprocess.run(["mount", "-o", "remount,size=16m", disk], check=True)
        assert local.start(*photos.annotate()).records() == expected
    finally:
        if mounted:
            subprocess.run(["umount", "--lazy", disk], check=True)
