"""From format 1, in a folder and in a bucket, whatever happens meanwhile."""

import itertools
import json
import secrets
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from regiontag import Collection, RegiontagError
from regiontag_core import layout
from regiontag_core.store import s3
from regiontag_core.store.bucket import BucketStore
from regiontag_core.store.folder import FolderStore
from tests import stored
from tests.support import COMMAND, clean_environment


def unpacked(folder):
    with tarfile.open(Path(__file__).parent / "format-1-later.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "collection"


def state(location):
    """All that a user can ask of it without its photos, and the keys that are left of format 1."""
    with Collection(location) as collection:
        store, jobs = collection.open().store, collection.jobs()
        return {
            "entries": collection.entries(),
            "proposals": collection.proposals(),
            "decisions": collection.decisions(),
            "places": (collection.roots(), collection.ignore()),
            "jobs": [(job.id, job.kind, job.state) for job in jobs],
            "results": {job.kind: collection.results(job.id) for job in jobs},
            "derived": sorted({entry[:2] for _, entry in stored.entries(location)}),
            "journals": [store.get(key) for key in store.keys("exports")],
            "left": [
                key
                for folder in ("catalogue", "previews", "descriptors", "index", "jobs", "lists", "searches")
                for key in store.keys(folder)
                if "." not in key.rpartition("/")[2]
            ],
        }


@pytest.fixture(scope="module")
def calm(tmp_path_factory):
    return state(unpacked(tmp_path_factory.mktemp("calm")))


def test_the_last_results_and_all_that_needs_a_file_are_kept(calm, tmp_path):
    assert [kind for _, kind, _ in calm["jobs"]] == ["annotate", "search", "duplicates", "add"]
    assert calm["results"]["annotate"] == calm["proposals"] and not calm["left"]
    (found,) = calm["results"]["search"]
    assert Path(found.query).name == "cat-3.jpg" and len(found.results) == 6
    kinds = [kind for kind, _ in calm["derived"]]
    assert [
        kinds.count(kind) for kind in (layout.PREVIEW, layout.descriptor("geometry"), layout.KEYFRAME)
    ] == [7, 7, 2]
    stages = set()
    with Collection(
        unpacked(tmp_path), processes=1, progress=lambda each: stages.add(each.stage)
    ) as collection:
        assert {each.status for each in collection.entries()} == {"missing"}
        # The embeddings are of another model, and are made again from the previews.
        again = collection.annotate(method="auto")
        assert not again.failures and "shots" not in stages
        assert [(each.path, each.start) for each in again] == [
            (each.path, each.start) for each in calm["proposals"]
        ]
        assert [{tag.tag for tag in each.tags} for each in again] == [
            {tag.tag for tag in each.tags} for each in calm["proposals"]
        ]
        (tmp_path / "photos/drafts").mkdir()
        shutil.copyfile(tmp_path / "photos/cat-1.jpg", tmp_path / "photos/drafts/cat.jpg")
        assert collection.add(tmp_path / "photos").skipped["excluded by drafts"] == 1


class Killed(BaseException):
    pass


def test_a_kill_before_any_write_or_deletion_loses_nothing(calm, tmp_path, monkeypatch):
    def step():
        if next(steps) == last:
            raise Killed

    put, delete = FolderStore.put, FolderStore.delete
    monkeypatch.setattr(FolderStore, "put", lambda *given, **options: step() or put(*given, **options))
    monkeypatch.setattr(
        FolderStore, "delete", lambda store, keys: [step() or delete(store, [key]) for key in keys]
    )
    for last in itertools.chain(range(22), itertools.count(22, 7)):
        location, steps = unpacked(tmp_path / str(last)), itertools.count()
        try:
            Collection(location).open()
        except Killed:
            assert state(location) == calm, last
        else:
            break
    assert last > 60


def test_a_slow_command_undoes_nothing_that_was_done_after_the_upgrade(calm, tmp_path, monkeypatch):
    def overtaken(store, key, data, **options):
        if key.startswith(folder) and not ahead:
            ahead.append(other := Collection(location))
            other.withdraw("/example/photos/cat-3.jpg", "Animals|cat")
        put(store, key, data, **options)

    put = FolderStore.put
    monkeypatch.setattr(FolderStore, "put", overtaken)
    for folder in ("catalogue", "packs", "proposals", "jobs"):
        location, ahead = unpacked(tmp_path / folder), []
        found = state(location)
        assert (
            len(found["decisions"]) == len(calm["decisions"]) - 1 and found["proposals"] == calm["proposals"]
        )


def test_commands_that_meet_in_a_bucket_all_succeed(calm, tmp_path, minio, monkeypatch):
    for setting in minio.environment.items():
        monkeypatch.setenv(*setting)
    (store := BucketStore(f"s3://old-{secrets.token_hex(4)}/tags")).make_bucket()
    folder = unpacked(tmp_path)
    for path in sorted(
        (path for path in folder.rglob("*") if path.is_file()), key=lambda path: path.stat().st_mtime
    ):
        s3.client().fput_object(
            *s3.split_url(f"{store.location}/{path.relative_to(folder).as_posix()}"), str(path)
        )
    command, environment = (
        [*COMMAND, "decisions", "--collection", store.location],
        clean_environment(**minio.environment),
    )
    for each in [subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) for _ in range(3)]:
        assert len(each.communicate()[0].splitlines()) == 3 and each.returncode == 0
    found = state(store.location)
    assert found | {"jobs": sorted(found["jobs"])} == calm | {"jobs": sorted(calm["jobs"])}


def test_a_damaged_segment_stops_the_upgrade_before_anything_changes(tmp_path):
    folder = unpacked(tmp_path)
    max((folder / "catalogue").iterdir()).write_text("{")
    before = sorted(folder.rglob("*"))
    with pytest.raises(RegiontagError, match=r"catalogue/\w+ is damaged"):
        Collection(folder).entries()
    assert sorted(folder.rglob("*")) == before
    assert json.loads((folder / "regiontag-collection.json").read_text()) == {"format": 1}
