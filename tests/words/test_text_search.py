"""`search --text`, and the embeddings that it searches."""

import shutil
from pathlib import Path

import numpy as np
import psutil
import pyarrow.parquet
import pytest

from regiontag import Collection, RegiontagError
from regiontag_core.vision.siglip import embed_text
from tests.support import run


@pytest.fixture(scope="module")
def searched(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("searched")
    for name, first in {"bus": 300, "flower": 600, "horse": 700}.items():
        (folder / "photos" / name).mkdir(parents=True)
        for number in range(3):
            shutil.copyfile(
                data / f"corel1k/tagged/{first + number}.jpg", folder / f"photos/{name}/{number}.jpg"
            )
    shutil.copyfile(data / "videos/bikes.mp4", folder / "photos/bikes.mp4")
    with Collection(folder / "collection", processes=1) as collection:
        collection.add(folder / "photos", folder_tags=True, method="auto")
        yield collection, folder / "photos"


def folders(result):
    return [Path(hit.path).parent.name for hit in result.results]


def test_texts_in_several_languages_find_photos_and_shots(searched):
    texts = [
        "Horses in a field",
        "zwei Pferde",
        "лошади",
        "马",
        "un autobus",
        "a parked bicycle",
        "a wedding cake",
    ]
    *horses, bus, bicycle, cake = found = searched[0].search(text=texts, top=3)
    assert [each.query for each in found] == texts
    assert all(folders(each) == ["horse"] * 3 for each in horses) and folders(bus)[0] == "bus"
    assert bicycle.results[0].path.endswith("bikes.mp4") and bicycle.results[0].start > 5
    assert horses[0].fits and bus.fits and not cake.fits
    assert all(each.results == sorted(each.results, key=lambda hit: -hit.score) for each in found)
    assert searched[0].search(text="马", top=3) == [horses[3]]


def test_a_tag_or_a_folder_limits_a_text_search(searched):
    collection, photos = searched
    assert folders(collection.search(text="a horse", tag="flower")[0]) == ["flower"] * 3
    assert folders(collection.search(text="a horse", within=photos / "bus")[0]) == ["bus"] * 3
    (nothing,) = collection.search(text="a horse", tag="unused")
    assert (nothing.results, nothing.fits) == ([], False)


def test_the_command_says_when_nothing_fits_and_keeps_no_text(searched):
    collection, photos = searched
    done = run(
        "search", "--text", "a horse", "--text", "my dentist", "--collection", collection.location, cwd=photos
    )
    assert "Nothing fits “my dentist” well" in done.stderr and "“a horse”" not in done.stderr
    job = collection.search(text="my dentist", detach=True).job
    collection.drive(job)
    assert collection.results(job)[0].query == "my dentist"
    stored = (path for path in Path(collection.location).rglob("*") if path.is_file())
    assert not any(b"dentist" in path.read_bytes() for path in stored)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "search for pictures or for a --text"),
        ({"text": " "}, "not empty"),
        ({"text": "dog", "box": (0, 0, 9, 9)}, "a box needs a picture"),
        ({"text": "dog", "queries": __file__}, "search for pictures or"),
        ({"text": "dog", "method": "fast"}, "needs the method auto"),
        ({"text": "dog " * 300}, "at most 1,000 characters"),
        ({"text": "caf\udce9"}, "not valid Unicode"),
    ],
)
def test_a_bad_text_search_is_refused(collection, options, message):
    with pytest.raises(RegiontagError, match=message):
        collection.search(**options)


def test_only_a_process_that_reads_text_maps_the_table_of_tokens(collection, library):
    def reads_text():
        (worker,) = set(psutil.Process().children()) - others
        return any("siglip2-tokens" in each.path for each in worker.memory_maps())

    others = set(psutil.Process().children())
    collection.annotate(library / "untagged/bus-3.jpg")
    collection.search(library / "untagged/bus-4.jpg")
    assert not reads_text()
    collection.search(text="a bus")
    assert reads_text()


def test_embeddings_are_exported_for_photos_and_shots(searched, tmp_path):
    collection, photos = searched
    run(
        "export",
        "--format",
        "embeddings",
        "-o",
        "e.parquet",
        "--collection",
        collection.location,
        cwd=tmp_path,
    )
    rows, found = pyarrow.parquet.read_table(tmp_path / "e.parquet").to_pylist(), collection.embeddings()
    assert [(each["path"], each["id"], each["start"]) for each in rows] == [
        (each.path, each.id, each.start) for each in collection.entries()
    ]
    vectors = np.array([each["vector"] for each in rows])
    assert np.array_equal(vectors, [each.vector for each in found]) and len(vectors) == 9 + 6
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert "flower" in rows[(vectors @ embed_text("a flower")).argmax()]["path"]
    with pytest.raises(RegiontagError, match="a picture, video or sidecar"):
        collection.export(photos / "bus/0.jpg", "embeddings")
    with pytest.raises(RegiontagError, match="has no embedding"):
        collection.embeddings(method="texture-only")


def test_work_without_a_choice_of_method_uses_the_one_last_used(collection, library, stages):
    collection.annotate(library, tags=library / "tags.csv", method="fast")
    stages.clear()
    assert {each.method for each in collection.rescore()} == {"fast"}
    assert (
        collection.duplicates() == [] and collection.review().offered() and len(collection.embeddings()) == 15
    )
    assert "extract" not in stages
