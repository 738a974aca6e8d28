"""Two Celery workers, Redis and MinIO, with nothing going wrong."""

import dataclasses
import json
import shutil

import pytest
from PIL import Image, ImageOps

from benchmarks.rig import Cluster, wait_for
from regiontag import Collection
from regiontag_core.inputs import Input
from regiontag_core.media.identity import content_id
from regiontag_core.sources import registration
from regiontag_core.store import s3
from regiontag_core.store.opening import open_store
from regiontag_core.user_cache import cache_folder
from regiontag_orchestrator.cluster import ClusterExecutor
from regiontag_orchestrator.references import put_list
from regiontag_workers.task import ExtractTask, Original
from tests import stored


@pytest.fixture(scope="module")
def two_workers(tmp_path_factory, minio, injector, photos):
    """They have no model and no way to the hub. They see the photos' folder under another name."""
    folder = tmp_path_factory.mktemp("two-workers")
    shutil.copytree(photos.folder, folder / "mount")
    isolated = {
        "REGIONTAG_CACHE": str(folder / "cache"),
        "REGIONTAG_MODEL_DIR": str(folder / "no-model"),
        "NUMBA_CACHE_DIR": str(cache_folder("compiled")),
    }
    with Cluster(folder, minio, **injector.environment) as rig:
        for _ in range(2):
            rig.worker("--source", f"{photos.folder}={folder / 'mount'}", **isolated)
        rig.wait_for_workers(2)
        yield rig


@pytest.fixture
def cluster(two_workers, faults, monkeypatch):
    for name, value in two_workers.minio.environment.items():
        monkeypatch.setenv(name, value)
    two_workers.new_collection()
    return two_workers


def test_every_kind_of_job_gives_the_local_result(cluster, photos, data, tmp_path):
    video, tags = data / "videos" / "bikes.mp4", photos.folder / "tags.csv"

    def jobs(collection):
        with collection:
            for method in ("region-dependent", "significant-regions", "auto"):
                yield collection.annotate(photos.folder, tags=tags, method=method, top=2)
            yield collection.search(photos.untagged[:2], method="auto")
            yield collection.annotate(video, method="texture-only", top=2)
            yield collection.search(text="a red bus", within=photos.folder, method="auto")

    here = list(jobs(Collection(tmp_path / "collection", processes=1)))
    there = list(jobs(Collection(cluster.collection, broker=cluster.broker.url)))

    assert there == here
    assert [len(results) for results in there[:4]] == [6, 6, 6, 2]
    assert len(there[4]) > 1 and there[4][1].start > 0
    assert not any(results.failures for results in there)
    assert "bus" in there[5][0].results[0].path
    assert len(list((cluster.folder / "cache" / "models").glob("*.model"))) >= 5


def test_workers_verify_duplicates_as_a_local_run_does(cluster, photos, tmp_path):
    mirrored = tmp_path / "mirrored.png"
    ImageOps.mirror(Image.open(photos.untagged[0])).reduce(2).save(mirrored)

    def groups(collection):
        with collection:
            collection.add([*photos.untagged[:2], mirrored])
            return collection.duplicates()

    there = groups(Collection(cluster.collection, broker=cluster.broker.url))
    assert [[file.relation for file in group] for group in there] == [["first", "mirrored"]]
    assert there == groups(Collection(tmp_path / "collection", processes=1))


def test_jobs_and_collections_share_the_workers_without_mixing(cluster, photos, faults, expected, tmp_path):
    held = photos.untagged[0]
    faults.make(held, "wait")
    first = cluster.start(*photos.annotate())
    faults.reached(held)
    # The same photos with other tags, in another collection.
    table = tmp_path / "tags.csv"
    rows = (photos.folder / "tags.csv").read_text().splitlines()[1:]
    table.write_text("\n".join(["path,tags", *(f"{photos.folder}/{row} toy" for row in rows)]))
    other = (*photos.annotate(), "--tags", table, "--collection", f"{cluster.collection}-2")
    second = cluster.start(*other)
    assert faults.reached(held, times=2) != faults.reached(held)
    third = cluster.start(*photos.annotate(), "--top", 1)
    third.says("Describing")
    faults.clear()

    def tags(records):
        return [[(tag["tag"], tag["score"]) for tag in record["tags"]] for record in records]

    assert first.records() == expected
    assert tags(second.records()) == [[(f"{tag} toy", score) for tag, score in row] for row in tags(expected)]
    assert tags(third.records()) == [row[:1] for row in tags(expected)]


def test_a_shared_mount_is_read_in_place(cluster, photos, expected):
    cluster.run("sources", photos.folder)
    annotate = cluster.start(*photos.annotate())
    assert annotate.records() == expected
    assert "Uploading" not in annotate.log
    assert not stored.entries(cluster.collection, "original")


def test_a_registered_prefix_is_read_in_place(cluster, photos, expected, tmp_path):
    bucket = s3.split_url(cluster.collection)[0]
    s3.client().make_bucket(bucket)
    for photo in photos.all:
        s3.client().fput_object(bucket, f"photos/{photo.name}", str(photo))
    source, table = f"s3://{bucket}/photos", tmp_path / "tags.csv"
    rows = (photos.folder / "tags.csv").read_text().splitlines()[1:]
    table.write_text("\n".join(["path,tags", *(f"{source}/{row}" for row in rows)]))

    cluster.run("sources", source)
    found = cluster.records("annotate", source, "--tags", table, "--method", "texture-only", "--top", 2)

    assert json.dumps(found) == json.dumps(expected).replace(str(photos.folder), source)
    assert not stored.entries(cluster.collection, "original")


def test_a_message_cannot_name_a_file_outside_the_store_and_the_sources(cluster, photos, faults, tmp_path):
    private = tmp_path / "private"
    private.mkdir()
    shutil.copyfile(photos.all[0], private / "photo.jpg")
    open_store(str(private / "collection"), create=True)
    with photos.all[0].open("rb") as stream:
        item = content_id(stream)
    bucket = s3.split_url(cluster.collection)[0]
    store = open_store(cluster.collection, create=True)[0]
    s3.client().fput_object(bucket, "private/photo.jpg", str(private / "photo.jpg"))
    (cluster.folder / "mount" / "link").symlink_to(private)
    for source in (str(photos.folder), f"s3://{bucket}/public", str(tmp_path)):
        store.put_json(registration(source), source)

    def extraction(source, relative, page=None):
        page = page or put_list(store, [Input(item, False, 0, source, relative)])
        return ExtractTask(folder="packs", originals=[Original(item, page, None)], cues=("texture",))

    def outcome(task, collection=cluster.collection):
        executor = ClusterExecutor(cluster.broker, collection, "job", "batch")
        executor.send(task)
        ((_, found),) = wait_for(lambda: executor.receive(0.25))
        executor.close()
        return str(dataclasses.asdict(found))

    outside = "outside the registered source"
    assert outside in outcome(extraction(str(photos.folder), f"{'../' * 20}{private}/photo.jpg"))
    assert outside in outcome(extraction(str(photos.folder), "link/photo.jpg"))
    assert outside in outcome(extraction(f"s3://{bucket}/public", "../private/photo.jpg"))
    assert "not a registered source" in outcome(extraction(f"s3://{bucket}/private", "photo.jpg"))
    # Registered in the store, but no worker was started with it.
    assert "may not read the source" in outcome(extraction(str(tmp_path), "private/photo.jpg"))
    assert "may not read the collection" in outcome(extraction(None, ""), str(private / "collection"))
    assert "not a key" in outcome(extraction(None, "", "../../private"))
    assert not faults.decoders(private / "photo.jpg")
    assert not stored.entries(cluster.collection, "preview")

    assert "'state': 'done'" in outcome(extraction(str(photos.folder), photos.all[0].name))
    assert stored.entries(cluster.collection, "preview")
