"""Jobs through the Python API and real local processes."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from PIL import Image

from regiontag import Collection, RegiontagError
from regiontag_core import layout
from regiontag_core.methods import METHODS
from regiontag_orchestrator import references, scoring
from tests import stored

PAPER = {"method": "region-dependent"}


def name(record):
    return Path(record.path).name


def kind(record):
    return name(record).partition("-")[0]


def kept(collection, *kinds):
    """With their places, so that one that is made again differs."""
    return {each for kind in kinds for each in stored.entries(collection.location, kind)}


def test_every_method_tags_and_searches(collection, library):
    for method in METHODS:
        annotations = collection.annotate(library, tags=library / "tags.csv", method=method)
        assert len(annotations) == 6 and all(len(each.neighbours) == 4 for each in annotations), method
        assert [each.tags[0].tag for each in annotations if kind(each) == "dinosaur"] == ["dinosaur"] * 2, (
            method
        )
        (found,) = collection.search(library / "tagged/dinosaur-0.jpg", method=method, top=50)
        scores = [hit.score for hit in found.results]
        assert (
            len(scores) == 14
            and scores == sorted(scores, reverse=True)
            and kind(found.results[0]) == "dinosaur"
        ), method
        assert "dinosaur-0.jpg" not in map(name, found.results)


@pytest.mark.parametrize("method", ["auto", "region-dependent"])
def test_a_second_run_does_nothing_and_new_photos_cost_only_their_own_work(
    collection, library, stages, data, method
):
    first = collection.annotate(library, tags=library / "tags.csv", method=method)
    stages.clear()
    assert collection.annotate(library, tags=library / "tags.csv", method=method) == first and not stages
    before = kept(collection, "descriptor", "shard")
    for number in range(10):
        shutil.copyfile(data / f"corel1k/tagged/{600 + number}.jpg", library / f"untagged/rose-{number}.jpg")
    second = collection.annotate(library, method=method)
    after = kept(collection, "descriptor", "shard")
    assert (
        stages == {"extract": 10, "match": 10, "reduce": 16}
        and before <= after
        and len(after - before) == 2 * 10
    )
    assert [each for each in second if kind(each) != "rose"] == first


@pytest.mark.parametrize(
    ("method", "run"),
    [
        ("auto", ["read", "calibrate", "reduce"]),
        ("fast", ["calibrate", "reduce"]),
        ("region-dependent", ["reduce"]),
    ],
)
def test_a_new_tag_on_a_tagged_photo_matches_nothing_again(collection, library, stages, method, run):
    collection.annotate(library, tags=library / "tags.csv", method=method)
    collection.accept(sorted(library.glob("tagged/dinosaur-*")), "model")
    stages.clear()
    proposed = {tag.tag for each in collection.annotate(method=method) for tag in each.tags}
    assert "model" in proposed and list(stages) == run


@pytest.mark.parametrize("method", ["auto", "region-dependent"])
def test_results_do_not_depend_on_shards_batches_or_the_other_queries(library, tmp_path, monkeypatch, method):
    def annotate(location, *scopes):
        with Collection(tmp_path / location) as opened:
            opened.add(library, tags=library / "tags.csv", method=method)
            return [each for scope in scopes for each in opened.annotate(scope, method=method, top=3)]

    together = annotate("whole", library)
    monkeypatch.setattr(references, "SHARD_SIZE", 2)
    monkeypatch.setattr(scoring, "BLOCK", 2)
    monkeypatch.setattr(scoring, "PART_SHARDS", 2)
    assert annotate("split", *sorted((library / "untagged").iterdir())) == together


def test_exhaustive_in_parts_equals_one_part(library, tmp_path, monkeypatch):
    def search(location):
        with Collection(tmp_path / location, progress=lambda each: stages.add(each.stage)) as opened:
            return opened.search(library, within=library, exhaustive=True, **PAPER)

    stages = set()
    whole = search("whole")
    assert "compare" not in stages
    monkeypatch.setattr(scoring, "PART_SIZE", 4)
    assert search("parts") == whole and "compare" in stages


def test_a_shortlist_compares_fewer_pairs_finds_the_match_and_says_so(
    collection, data, tmp_path, monkeypatch, caplog
):
    """The moments' sample and the shortlist are at most 114 of the 160 references."""
    caplog.set_level("INFO", "regiontag")
    photos, method = sorted((data / "corel5k/untagged").iterdir())[:160], {"method": "keypoints-only"}
    monkeypatch.setitem(METHODS, "keypoints-only", replace(METHODS["keypoints-only"], exhaustive_up_to=100))
    collection.add(photos, **method)
    ids = {entry.id: entry.path for entry in collection.entries()}
    # The highest ids are not in the sample, so only the index can find them.
    sources = [ids[id] for id in sorted(ids)[-4:]]
    for number, path in enumerate(sources):
        Image.open(path).rotate(10).save(tmp_path / f"{number}.png")
    queries = sorted(tmp_path.glob("*.png"))
    shortlisted = collection.search(queries, top=1, **method)
    assert [each.results[0].path for each in shortlisted] == sources and "shortlist only" in caplog.text
    caplog.clear()
    assert collection.search(queries, top=1, exhaustive=True, **method) == shortlisted and not caplog.text
    collection.accept(photos, "any")
    compared = []
    for query, exhaustive in zip(queries, (False, True), strict=False):
        (annotation,) = collection.annotate(query, exhaustive=exhaustive, **method)
        compared.append(
            len(
                safetensors.numpy.load(
                    collection.open().packs.read(layout.pair_scores("sift-whole", 0), annotation.id)
                )["others"]
            )
        )
    assert 64 < compared[0] <= 114 and compared[1] == 160


def test_bad_files_are_named_and_the_job_goes_on(collection, library, stages):
    (library / "untagged/cut.jpg").write_bytes((library / "tagged/bus-0.jpg").read_bytes()[:3000])
    (library / "untagged/empty.png").touch()
    (library / "untagged/text.mp4").write_text("not a video")
    annotations = collection.annotate(library, tags=library / "tags.csv", **PAPER)
    causes = {name(failure): failure.cause for failure in annotations.failures}
    assert (
        len(annotations) == 6
        and causes.keys() == {"cut.jpg", "empty.png", "text.mp4"}
        and all(causes.values())
    )
    assert {name(each): each.cause for each in collection.entries() if each.status == "failed"} == causes
    stages.clear()
    assert collection.annotate(library, **PAPER).failures == annotations.failures and not stages


def test_blank_and_tiny_pictures_and_a_collection_of_one_give_finite_scores(collection, tmp_path):
    (tmp_path / "photos").mkdir()
    for file, size, colour in (
        ("blank", (300, 200), "white"),
        ("dot", (1, 1), "red"),
        ("strip", (3000, 2), "blue"),
    ):
        Image.new("RGB", size, colour).save(tmp_path / f"photos/{file}.png")
    assert collection.search(tmp_path / "photos/dot.png", within=tmp_path / "photos/dot.png")[0].results == []
    assert [each.tags for each in collection.annotate(tmp_path / "photos")] == [[], [], []]
    collection.accept(tmp_path / "photos/blank.png", "paper")
    for method in METHODS:
        annotations = collection.annotate(method=method, include_tagged=True, top=1)
        scores = [
            each.score for annotation in annotations for each in annotation.tags + annotation.neighbours
        ]
        assert len(annotations) == 3 and len(scores) >= 2 and np.isfinite(scores).all(), method
        assert annotations[0].neighbours == []


def test_all_proposes_only_missing_tags_and_a_rejected_tag_stays_away(collection, library):
    collection.add(library, tags=library / "tags.csv")
    collection.accept([library / "tagged/bus-0.jpg", library / "tagged/bus-1.jpg"], "Street")
    collection.reject(library / "untagged/bus-3.jpg", "BUS")
    tags = {
        name(each): [tag.tag for tag in each.tags] for each in collection.annotate(include_tagged=True, top=2)
    }
    assert len(tags) == 15 and tags["bus-2.jpg"][0] == "Street"
    assert not any("bus" in tags[f"bus-{number}.jpg"] for number in range(4)) and "bus" in tags["bus-4.jpg"]


def test_auto_names_its_evidence_and_gives_a_stranger_no_tag(collection, library, data):
    shutil.copyfile(data / "corel1k/tagged/600.jpg", library / "untagged/rose-0.jpg")
    shutil.copyfile(data / "covers/tagged/001.jpg", library / "tagged/cover-0.jpg")
    shot = next(
        line.split(",")[0]
        for line in (data / "covers/truth.csv").read_text().splitlines()
        if line.endswith(",cover 1")
    )
    shutil.copyfile(data / "covers" / shot, library / "untagged/cover-1.jpg")
    collection.add(library, tags=library / "tags.csv")
    collection.accept(library / "tagged/cover-0.jpg", "cover")
    found = {name(each): each.tags for each in collection.annotate()}
    assert found["rose-0.jpg"] == []
    for photo, cue in (("cover-1.jpg", "geometry"), ("horse-4.jpg", "embedding")):
        first = found[photo][0]
        assert (first.tag, first.cue, kind(first.support[0])) == (photo[:-6], cue, photo[:-6])


def test_a_box_finds_what_lies_inside_it(collection, library, tmp_path):
    both = Image.new("RGB", (1536, 512))
    for left, photo in ((0, "bus-0"), (768, "horse-0")):
        both.paste(Image.open(library / f"tagged/{photo}.jpg").resize((768, 512)), (left, 0))
    turned = Image.Exif()
    turned[0x0112] = 6
    both.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "both.jpg", exif=turned)
    for left, photo in ((0, "bus-0.jpg"), (768, "horse-0.jpg")):
        (found,) = collection.search(tmp_path / "both.jpg", within=library, box=(left, 0, 768, 512), top=3)
        assert name(found.results[0]) == photo and {kind(hit) for hit in found.results} == {photo[:-6]}
    with pytest.raises(RegiontagError, match="box"):
        collection.search(tmp_path / "both.jpg", box=(2000, 0, 10, 10))
    assert len(collection.entries()) == 15


def test_search_keeps_to_a_folder_or_a_tag_and_lists_copies(collection, library):
    shutil.copyfile(library / "tagged/bus-0.jpg", library / "untagged/bus-copy.jpg")
    collection.add(library, tags=library / "tags.csv", **PAPER)
    (found,) = collection.search(library / "tagged/bus-0.jpg", within=library / "untagged", top=99, **PAPER)
    assert name(found.results[0]) == "bus-copy.jpg" and len(found.results) == 7
    (found,) = collection.search(library / "tagged/bus-0.jpg", tag="Horse", **PAPER)
    assert sorted(map(name, found.results)) == [f"horse-{number}.jpg" for number in range(3)]


def test_duplicates_are_copies_and_not_other_views(collection, data, tmp_path):
    photos = tmp_path / "photos"
    photos.mkdir()
    for view in ("obj1_1", "obj1_2", "obj2_1", "obj3_1"):
        shutil.copyfile(data / f"buildings/tagged/{view}.jpg", photos / f"{view}.jpg")
    shutil.copyfile(photos / "obj2_1.jpg", photos / "obj2_copy.jpg")
    original = Image.open(photos / "obj1_1.jpg")
    original.reduce(3).save(photos / "small.png")
    original.crop((100, 80, 700, 600)).save(photos / "crop.webp")
    original.save(photos / "rough.jpg", quality=25)
    (photos / "link.jpg").symlink_to(photos / "obj3_1.jpg")
    collection.add(photos)
    groups = sorted(sorted(map(name, group)) for group in collection.duplicates())
    assert groups == [["crop.webp", "obj1_1.jpg", "rough.jpg", "small.png"], ["obj2_1.jpg", "obj2_copy.jpg"]]


def test_a_video_is_tagged_and_found_shot_by_shot(collection, library, data, tmp_path):
    import av

    video = data / "videos/bikes.mp4"
    with av.open(video) as container:
        for number, frame in enumerate(container.decode(video=0)):
            if number in (100, 200):
                frame.to_image().save(library / f"frame-{number}.jpg")
    collection.add([library, video], tags=library / "tags.csv")
    collection.accept(library / "frame-100.jpg", "cyclist")
    shots = collection.annotate(video)
    assert [round(shot.start * 25) for shot in shots] == [0, 30, 76, 137, 187, 242]
    assert shots[2].tags[0].tag == "cyclist" and 0 < shots[0].video_tags["cyclist"] < 1
    assert [each.start for each in collection.entries(video)] == [shot.start for shot in shots]
    (found,) = collection.search(library / "frame-200.jpg", top=20)
    assert (found.results[0].path, found.results[0].start) == (str(video), shots[4].start)
    assert len({hit.id for hit in found.results}) == 20
    assert [each.id for each in collection.accept(video, "street", at=8.0)] == [shots[4].id]
    collection.export(tmp_path / "tags.vtt", "vtt", video)
    assert "00:00:07.480 --> 00:00:09.680\nstreet" in (tmp_path / "tags.vtt").read_text()


def test_the_snapshot_is_renewed_by_doubling_and_by_refit(collection, library, stages):
    def learns(paths):
        stages.clear()
        collection.add(paths, method="texture-only")
        collection.search(library / "tagged/bus-0.jpg", method="texture-only")
        return "learn" in stages

    photos = sorted(library.glob("*/*.jpg"))
    assert [learns(photos[:count]) for count in (5, 9, 10, 15)] == [True, False, True, False]
    collection.refit()
    assert learns(photos)


def test_gc_deletes_superseded_work_and_changes_no_answer(collection, library, stages, data):
    collection.annotate(library, tags=library / "tags.csv", top=1, **PAPER)
    collection.search(data / "corel1k/tagged/5.jpg", **PAPER)
    collection.reject(library / "untagged/bus-3.jpg", "horse")
    latest = collection.annotate(**PAPER)
    assert collection.gc().objects == 0
    assert collection.gc(grace=0).objects > 0
    assert len(kept(collection, "preview")) == 15 and len(collection.jobs()) == 1
    stages.clear()
    assert collection.proposals() == collection.annotate(**PAPER) == latest and not stages
    assert len(collection.decisions()) == 1
