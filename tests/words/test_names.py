"""`auto`, with the real model: what a tag's name adds, and tags that have no example."""

import shutil
from pathlib import Path

import pytest

from benchmarks.datasets import labelled
from regiontag import Collection, RegiontagError
from tests.support import records, run


def proposed(annotations):
    return {Path(each.path).stem: [tag.tag for tag in each.tags] for each in annotations}


def with_tag(annotations, tag):
    return sorted(name for name, tags in proposed(annotations).items() if tag in tags)


def test_one_example_and_a_name_tag_flickr_photos_and_nonsense_names_fall_back(collection, data, tmp_path):
    """The guard of `auto`'s accuracy. The built-in weights have seen these photos."""
    examples, truth = labelled("flickr"), dict(list(labelled("flickr", "truth.csv").items())[:90])

    def first_right(name):
        rows = (f"{path},{name(tags[0])}" for path, tags in examples.items())
        (table := tmp_path / "tags.csv").write_text("\n".join(["path,tags", *rows]))
        found = collection.annotate(truth, tags=table, top=1)
        right = [each.tags[0] for each in found if each.tags[0].tag in map(name, truth[Path(each.path)])]
        return len(right) / len(truth), sum(each.cue == "name" for each in right)

    named, by_name = first_right(str)
    assert named >= 0.86 and by_name > 30
    unnamed, by_name = first_right(lambda tag: f"Zorbak {sum(tag.encode()) * len(tag)}{ord(tag[0])}")
    assert 0.6 <= unnamed < named - 0.1 and by_name <= 2


@pytest.mark.parametrize("name", ["Biscuit", "Mustang"])
def test_a_name_that_means_something_else_does_not_draw_those_photos(collection, library, name):
    collection.add(library)
    collection.accept(sorted(library.glob("tagged/bus-*")), name)
    found = collection.annotate()
    assert with_tag(found, name) == ["bus-3", "bus-4"]
    assert {tag for tags in proposed(found).values() for tag in tags} == {name}


def test_an_untagged_library_gets_starter_tags_which_stay_on_and_yield_to_its_own(
    collection, library, stages
):
    found = collection.annotate(library)
    assert with_tag(found, "Animals|Horse") == [f"horse-{number}" for number in range(5)]
    assert all(proposed(found)[f"bus-{number}"][0] == "Vehicles|Bus" for number in range(5))
    assert "read" not in stages and collection.proposals() == found
    assert (
        "the tag's name: the picture fits the words “Horse”"
        in (collection.explain(library / "untagged/horse-3.jpg", tag="animals|horse").summary[1])
    )

    collection.accept(library / "tagged/horse-0.jpg", "Animals|Horse")
    collection.accept(library / "tagged/bus-0.jpg", "bus")
    collection.reject(library / "tagged/dinosaur-0.jpg", "Animals|Dinosaur")
    later = collection.annotate()
    assert len(with_tag(later, "Animals|Horse")) == len(with_tag(later, "bus")) == 4
    assert not with_tag(later, "Vehicles|Bus")
    assert len(with_tag(later, "Animals|Dinosaur")) < len(with_tag(found, "Animals|Dinosaur")) - 1

    collection.annotate(starter=False)
    assert {tag for tags in proposed(collection.annotate()).values() for tag in tags} == {
        "Animals|Horse",
        "bus",
    }


def test_no_animal_is_a_starter_tag_for_portraits(collection, data):
    found = collection.annotate(
        [data / f"corel1k/tagged/{number}.jpg" for number in (16, 30, 74, 92, 99)], min_score=0.1
    )
    assert all(each.tags and not any(tag.tag.startswith("Animals") for tag in each.tags) for each in found)


def test_a_library_with_tags_gets_starter_tags_only_on_request(collection, library):
    assert proposed(collection.annotate(library, tags=library / "tags.csv"))["bus-3"] == ["bus"]
    found = proposed(collection.annotate(starter=True, top=3))
    assert found["bus-3"][0] == "bus" and "|" in found["bus-3"][1]


def test_a_vocabulary_is_kept_and_each_name_is_read_once(collection, library, stages):
    found = collection.annotate(library, vocabulary={"Rex": "a dinosaur", "Pferd": None, "piano": None})
    assert [len(with_tag(found, tag)) for tag in ("Rex", "Pferd", "piano")] == [5, 5, 0]
    assert proposed(found)["bus-0"] == [] and stages["read"] == 6
    assert {(tag.cue, len(tag.support)) for each in found for tag in each.tags} == {("name", 0)}

    stages.clear()
    collection.add_tags("Coach", means="a bus")
    collection.add_tags("rex")
    collection.remove_tags("PIANO")
    collection.gc(grace=0)
    assert with_tag(collection.annotate(), "Coach") == [f"bus-{number}" for number in range(5)]
    assert stages["read"] == 2 and "extract" not in stages
    assert [(each.tag, each.means) for each in collection.tags()] == [
        ("Coach", "a bus"),
        ("Pferd", None),
        ("Rex", "a dinosaur"),
    ]

    collection.accept(library / "tagged/horse-0.jpg", ["PFERD", "meadow"])
    assert len(with_tag(collection.annotate(), "meadow")) > 0
    only = collection.annotate(only_vocabulary=True, starter=True)
    assert {tag for tags in proposed(only).values() for tag in tags} == {"Coach", "PFERD", "Rex"}
    assert len(with_tag(only, "PFERD")) == 4


def test_the_commands_for_a_vocabulary(library):
    (library / "words.csv").write_text("Tag;Description\n=Rex;a dinosaur\n")
    run("tags", "add", "Coach", "--means", "a bus", cwd=library)
    found = records("annotate", "untagged", "--vocabulary", "words.csv", "--only-vocabulary", cwd=library)
    assert [[tag["tag"] for tag in each["tags"]] for each in found] == [["Coach"]] * 2 + [["=Rex"]] * 2 + [
        []
    ] * 2
    run("tags", "remove", "coach", cwd=library)
    assert run("tags", "--format", "csv", cwd=library).stdout.splitlines()[1:] == ["'=Rex,0,True,a dinosaur"]
    assert "not in the vocabulary" in run("tags", "remove", "coach", cwd=library, code=1).stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vocabulary": ["dog"], "method": "fast"}, "needs the method auto"),
        ({"starter": True, "method": "texture-only"}, "needs the method auto"),
        ({"vocabulary": "absent.txt"}, "cannot read the vocabulary"),
        ({"vocabulary": {"dog": "x" * 1001}}, "at most 1,000 characters"),
        ({"vocabulary": [" "]}, "a tag has 1 to"),
    ],
)
def test_a_bad_vocabulary_creates_nothing(collection, library, options, message):
    with pytest.raises(RegiontagError, match=message):
        collection.annotate(library, **options)
    assert not Path(collection.location).exists()


def test_a_collection_of_fast_is_described_for_auto_from_previews_where_they_serve(
    data, tmp_path, monkeypatch
):
    (photos := tmp_path / "photos").mkdir()
    for name, source in {"large": "buildings/tagged/obj1_1.jpg", "small": "corel1k/tagged/700.jpg"}.items():
        shutil.copyfile(data / source, photos / f"{name}.jpg")

    def vectors(name, first_method, unplugged):
        with Collection(tmp_path / name, processes=1) as collection:
            collection.add(photos, method=first_method)
            moved = photos.rename(tmp_path / "away") if unplugged else photos
            found = collection.embeddings(method="auto")
            moved.rename(photos)
        assert not found.failures
        return [each.vector for each in found]

    large, small = vectors("fresh", "auto", False)
    there, gone = vectors("there", "fast", False), vectors("gone", "fast", True)
    assert (there[0] == gone[0]).all() and 0.9 < there[0] @ large < 0.9999
    assert (there[1] == small).all() and 0.9 < gone[1] @ small < 0.9999
