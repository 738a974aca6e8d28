import io
import os
import shutil
import sys
from pathlib import Path

import httpx
import pytest
from PIL import Image

from benchmarks.rig import wait_for
from benchmarks.serving import served
from deploy.services import Minio
from regiontag import Collection
from tests import stored


def names(hits):
    return [Path(hit["path"]).name for hit in hits]


def test_decisions_teach_reach_export_and_extract_nothing(site):
    descriptors, jobs = (
        stored.entries(site.collection.location, "descriptor"),
        len(site.get("jobs", limit=500)),
    )
    site.post("decisions", [{"id": site.id("dinosaur-0.jpg"), "tag": "dinosaur", "accepted": True}])
    site.settle()
    assert set(site.proposed("Dinosaur")[:2]) == {"dinosaur-1.jpg", "dinosaur-2.jpg"}

    site.post("decisions", [{"id": site.id("dinosaur-1.jpg"), "tag": "dinosaur", "accepted": False}])
    assert "dinosaur-1.jpg" not in site.proposed("dinosaur")
    site.settle()
    assert "dinosaur-1.jpg" not in site.proposed("dinosaur")
    assert stored.entries(site.collection.location, "descriptor") == descriptors
    assert len(site.get("jobs", limit=500)) <= jobs + 1
    table = io.StringIO()
    site.collection.export(table, "csv")
    assert "dinosaur-0.jpg,dinosaur" in table.getvalue() and "dinosaur-1.jpg,dinosaur" not in table.getvalue()


def test_the_decisions_of_the_command_line_are_the_same_ones_and_can_be_backed_up(site):
    site.collection.reject(site.photos / "bus-2.jpg", "bus")
    assert "bus-2.jpg" not in site.proposed("bus")
    backup = site.client.get("api/decisions/backup").content
    site.collection.withdraw(site.photos / "bus-2.jpg", "bus")
    assert "bus-2.jpg" in site.proposed("bus")
    assert site.client.post("api/decisions/restore", content=b"\xff not a backup").status_code == 400
    assert site.client.post("api/decisions/restore", content=backup).json() == {"count": 1}
    assert site.decided() == {("bus-2.jpg", "bus"): False}


def test_the_offered_pictures_are_the_unfamiliar_ones_and_are_offered_once(site):
    offered = site.get("offered", limit=3)
    assert sum(name.startswith("dinosaur") for name in names(offered)) == 1
    assert not any(name.startswith("bus") for name in names(offered))
    site.collection.reject(offered[0]["path"], "bus")
    assert offered[0]["id"] not in [each["id"] for each in site.get("offered", limit=50)]


def test_search_gives_what_python_gives(site):
    hits = site.post("search", {"id": site.id("bus-2.jpg"), "top": 5})["hits"]
    expected = site.collection.similar(site.id("bus-2.jpg"), top=5)[0].results
    assert [(hit["path"], hit["score"]) for hit in hits] == [(hit.path, hit.score) for hit in expected]


def test_a_rotated_upload_is_upright_and_leaves_nothing_behind(site):
    exif = Image.Exif()
    exif[0x0112] = 6
    sideways = io.BytesIO()
    Image.open(site.photos / "pair.jpg").rotate(90, expand=True).save(sideways, "JPEG", exif=exif)
    upload = site.client.post("api/uploads", content=sideways.getvalue()).json()
    assert (upload["width"], upload["height"]) == (1536, 512)
    found = site.post("search", {"id": upload["id"], "upload": True, "box": [0, 0, 768, 512], "top": 2})
    assert set(names(found["hits"])) == {"bus-0.jpg", "pair.jpg"}
    assert Image.open(io.BytesIO(site.client.get(f"api/previews/{found['picture']}").content)).size == (
        512,
        341,
    )
    everywhere = (stored.entries(site.collection.location, "", folder) for folder in ("packs", "searches"))
    left = [
        each
        for found_there in everywhere
        for _, each in found_there
        if each.name in (upload["id"], found["picture"])
    ]
    assert left == [] and not list(site.scratch.glob("regiontag*"))


def test_a_shot_has_its_times_and_its_video(site):
    shots = site.get("pictures", name="BIKES")["items"]
    assert [shot["start"] for shot in shots[:3]] == pytest.approx([0, 1.2, 3.04])
    part = site.client.get(f"api/videos/{shots[1]['id']}", headers={"Range": "bytes=0-99"})
    assert (part.status_code, part.content) == (206, (site.photos / "bikes.mp4").read_bytes()[:100])


def test_failed_files_have_their_causes(site):
    [failure] = site.get("failures")
    assert names([failure]) == ["broken.jpg"] and "not a picture" in failure["cause"]


@pytest.mark.parametrize(
    ("path", "body", "status", "words"),
    [
        ("search", {"method": "magic"}, 400, "no method"),
        ("search", {"box": [0, 0, 0, 0]}, 422, "box"),
        ("search", {"box": [5000, 5000, 10, 10]}, 400, "box"),
        ("search", {"upload": True}, 400, "no longer holds"),
        ("search", {"id": "0" * 32}, 400, "no photo"),
        ("uploads", {}, 400, "not a picture"),
    ],
)
def test_bad_requests_are_told_why(site, path, body, status, words):
    refusal = site.client.post(f"api/{path}", json={"id": site.id("bus-0.jpg")} | body)
    assert refusal.status_code == status and words in refusal.json()["detail"]


def test_every_route_is_described(site):
    operations = [each for path in site.get("openapi.json")["paths"].values() for each in path.values()]
    assert {"search", "decide", "why"} <= {each["operationId"] for each in operations}
    assert all(each["description"] for each in operations)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_bucket_is_served_with_a_name_that_is_not_unicode(data, tmp_path, monkeypatch):
    photos = tmp_path / "photos"
    photos.mkdir()
    for number, name in enumerate((b"caf\xe9.jpg", b"tagged.jpg")):
        shutil.copyfile(data / f"corel1k/tagged/{400 + number}.jpg", photos / os.fsdecode(name))
    minio = Minio(tmp_path / "minio")
    minio.start()
    try:
        for name, value in minio.environment.items():
            monkeypatch.setenv(name, value)
        with Collection("s3://photos/web", processes=1) as collection:
            collection.add(photos)
            tagged = collection.entries(photos / "tagged.jpg")[0].id
            with (
                served(collection.location) as address,
                httpx.Client(base_url=f"{address}api", timeout=120) as api,
            ):
                api.post("decisions", json=[{"id": tagged, "tag": "dinosaur", "accepted": True}])
                [proposal] = wait_for(
                    lambda: api.get("proposals", params={"tag": "dinosaur"}).json()["items"]
                )
                assert names([proposal]) == ["caf\ufffd.jpg"]
                assert api.get(f"previews/{proposal['picture']}/size").json() == {"width": 384, "height": 256}
                upload = api.post("uploads", content=(data / "corel1k/tagged/402.jpg").read_bytes()).json()
                assert len(api.post("search", json={"id": upload["id"], "upload": True}).json()["hits"]) == 2
            assert len(stored.entries(collection.location, "original")) == 2
    finally:
        minio.kill()
