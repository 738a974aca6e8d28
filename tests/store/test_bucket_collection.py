from regiontag import Collection
from regiontag_core.store import s3
from regiontag_core.user_cache import collection_cache
from tests import stored

METHOD = {"method": "texture-only"}


def test_a_bucket_has_the_layout_and_the_results_of_a_folder(library, bucket, tmp_path, caplog):
    caplog.set_level("INFO", "regiontag")
    found = []
    for location in (tmp_path / "collection", f"{bucket}/photos"):
        with Collection(location) as collection:
            annotations = collection.annotate(library, tags=library / "tags.csv", **METHOD)
            derived = {
                each[:2]
                for _, each in stored.entries(location)
                if each.kind.startswith(("descriptor", "preview", "learnt"))
            }
            found.append((annotations, derived))
            assert len(stored.entries(location, "original")) == (15 if str(location).startswith("s3:") else 0)
    assert len(found[0][0]) == 6 and found[0] == found[1]
    assert caplog.text.count("Files to upload") == 1 and ": 15 (0." in caplog.text


def test_photos_in_a_bucket_are_added_with_their_sidecars(library, bucket, tmp_path, data):
    name = bucket.removeprefix("s3://")
    s3.client().make_bucket(name)
    for photo in library.glob("*/*.jpg"):
        s3.client().fput_object(name, f"my photos/{photo.name}", str(photo))
    s3.client().fput_object(name, "my photos/bus-0.xmp", str(data / "files/photoprism/ladybug.xmp"))
    s3.client().fput_object(name, "my photos/@eaDir/bus-0.jpg", str(library / "tagged/bus-0.jpg"))
    with Collection(tmp_path / "collection") as collection:
        assert collection.add(f"{bucket}/my photos", **METHOD).new == 15
        assert collection.add(f"{bucket}/my photos/", **METHOD).unchanged == 15
        s3.client().remove_object(name, "my photos/bus-1.jpg")
        first, second, *rest = collection.entries()
    assert (first.path, first.status, bool(first.tags)) == (f"{bucket}/my photos/bus-0.jpg", "ready", True)
    assert second.status == "missing" and {each.status for each in rest} == {"ready"}


def test_buckets_of_one_name_on_two_servers_have_separate_working_copies(monkeypatch, tmp_path):
    def folders(server):
        monkeypatch.setenv("AWS_ENDPOINT_URL", server)
        return collection_cache("s3://photos/tags"), collection_cache(str(tmp_path))

    first, second = folders("http://127.0.0.1:9000"), folders("http://127.0.0.1:9001")
    assert first[0] != second[0] and first[1] == second[1]
