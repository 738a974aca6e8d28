"""Libraries that move, change and go away."""

import io
import os
import shutil
from pathlib import Path

import pytest
from PIL import Image

from regiontag import Collection, RegiontagError
from regiontag_core import sources
from tests import stored

CHEAP = {"method": "texture-only"}
SIDECAR = """<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:subject><rdf:Bag>{}</rdf:Bag></dc:subject>
</rdf:Description></rdf:RDF></x:xmpmeta>"""


def write_sidecar(path, *tags):
    path.write_text(SIDECAR.format("".join(f"<rdf:li>{tag}</rdf:li>" for tag in tags)), encoding="utf-8")


def tags_of(collection):
    return {Path(each.path).name: each.tags for each in collection.entries()}


@pytest.fixture
def added(collection, library, stages):
    collection.add(library, tags=library / "tags.csv", **CHEAP)
    collection.accept(library / "untagged/bus-3.jpg", "red")
    stages.clear()
    return collection


def test_a_rescan_opens_no_file_and_writes_no_record(added, library, monkeypatch):
    segments = set(Path(added.location, "catalogue").iterdir())
    monkeypatch.setattr(sources, "open_original", lambda path: pytest.fail(f"opened {path}"))
    again = added.add(library, **CHEAP)
    assert (again.unchanged, again.new, again.skipped) == (15, 0, {"not a picture or video": 1})
    assert set(Path(added.location, "catalogue").iterdir()) == segments


def test_a_moved_file_keeps_its_work_its_tags_and_its_decisions(added, library, stages):
    write_sidecar(library / "untagged/bus-3.xmp", "London")
    added.add(library, **CHEAP)
    (library / "untagged/bus-3.jpg").rename(library / "Автобус 🚌.JPG")
    assert added.add(library, **CHEAP).moved == 1 and "extract" not in stages
    tags = tags_of(added)
    assert len(tags) == 15 and tags["Автобус 🚌.JPG"] == ["London", "red"]


def test_a_moved_root_is_recognised(added, library, stages):
    moved = library.rename(library.with_name("elsewhere"))
    assert added.add(moved, **CHEAP).unchanged == 15 and not stages
    assert {each.status for each in added.entries(moved)} == {"ready"} and len(added.entries()) == 15
    assert tags_of(added)["bus-3.jpg"] == ["red"]


def test_each_machine_has_its_own_place_for_a_root(added, library, monkeypatch):
    mount = shutil.copytree(library, library.with_name("mount"))
    with monkeypatch.context() as patch, Collection(added.location) as other:
        patch.setenv("REGIONTAG_MACHINE", "other")
        other.roots(dict.fromkeys(other.roots(), mount))
        assert len(other.entries(mount)) == len(other.entries()) == 15
    assert len(added.entries(library)) == 15


def test_an_edit_in_place_is_described_again_and_keeps_tags_and_decisions(added, library, stages):
    for photo in (library / "untagged/bus-3.jpg", library / "tagged/bus-0.jpg"):
        Image.open(photo).crop((10, 10, 300, 200)).save(photo)
    assert added.add(library, **CHEAP).changed == 2 and stages["extract"] == 2
    assert (tags_of(added)["bus-3.jpg"], tags_of(added)["bus-0.jpg"]) == (["red"], ["bus"])


def test_files_that_swap_names_keep_their_own_tags(added, library):
    bus, horse, spare = library / "tagged/bus-0.jpg", library / "tagged/horse-0.jpg", library / "spare"
    bus.rename(spare), horse.rename(bus), spare.rename(horse)
    added.add(library, **CHEAP)
    assert (tags_of(added)["bus-0.jpg"], tags_of(added)["horse-0.jpg"]) == (["horse"], ["bus"])


def test_a_sidecar_is_read_again_when_it_changes_and_a_broken_one_loses_nothing(added, library, stages):
    sidecar = library / "untagged/HORSE-3.JPG.xmp"
    for change, expected in (
        (lambda: write_sidecar(sidecar, "pony"), ["pony"]),
        (lambda: write_sidecar(sidecar, "mare", "HORSE"), ["mare", "horse"]),
        (lambda: sidecar.write_text("<x:xmpmeta"), ["mare", "horse"]),
        (sidecar.unlink, []),
    ):
        change()
        added.add(library, **CHEAP)
        assert [tag.lower() for tag in tags_of(added)["horse-3.jpg"]] == expected
    assert "extract" not in stages and len({tag for tags in tags_of(added).values() for tag in tags}) == 4


@pytest.mark.parametrize("mount_point_stays", [True, False])
def test_an_unplugged_drive_is_missing_and_still_votes(added, library, tmp_path, data, mount_point_stays):
    library.rename(tmp_path / "unplugged")
    if mount_point_stays:
        library.mkdir()
    assert added.add(library, **CHEAP).missing == 15
    assert [each.status for each in added.entries()] == ["missing"] * 15
    (found,) = added.annotate(data / "corel1k/tagged/410.jpg", **CHEAP)
    assert found.tags[0].tag == "dinosaur"
    (tmp_path / "unplugged").replace(library)
    assert {each.status for each in added.entries()} == {"ready"}


def test_remove_leaves_nothing_of_the_item_and_spares_the_file(added, library):
    photo = library / "untagged/bus-3.jpg"
    added.annotate(method="region-dependent", include_tagged=True)
    (entry,) = added.entries(photo)
    assert added.remove(photo) == 1 and photo.exists()
    found = [
        each for folder in ("packs", "results") for _, each in stored.entries(added.location, "", folder)
    ]
    assert found and entry.id not in {each.name for each in found} and not added.decisions()
    (page,) = Path(added.location).glob("proposals/*")
    assert page.read_text().count('"id":"') == 14 and f'"id":"{entry.id}"' not in page.read_text()
    assert len(added.proposals()) == 14
    (found,) = added.search(photo, method="region-dependent", top=99)
    assert len(found.results) == 14
    added.add(library, **CHEAP)
    assert tags_of(added)["bus-3.jpg"] == []
    with pytest.raises(RegiontagError, match="not in the collection"):
        added.remove(library / "no-such.jpg")


def test_a_copy_has_its_own_record_and_keeps_the_item_alive(added, library):
    shutil.copyfile(library / "tagged/bus-0.jpg", library / "bus-copy.jpg")
    shutil.copyfile(library / "untagged/bus-4.jpg", library / "other-copy.jpg")
    annotations = {Path(each.path).name: each for each in added.annotate(library, **CHEAP)}
    assert (
        annotations["other-copy.jpg"].tags == annotations["bus-4.jpg"].tags
        and "bus-copy.jpg" not in annotations
    )
    added.remove(library / "tagged/bus-0.jpg")
    assert [(each.status, each.tags) for each in added.entries(library / "bus-copy.jpg")] == [
        ("ready", ["bus"])
    ]


def test_a_raw_and_jpeg_pair_votes_once_with_the_tags_of_both(added, library, data, stages):
    shutil.copyfile(data / "files/photoprism/examples/canon_eos_6d.dng", library / "tagged/dinosaur-0.DNG")
    write_sidecar(library / "tagged/dinosaur-0.DNG.xmp", "from the raw")
    annotations = added.annotate(library, top=99, **CHEAP)
    assert "extract" not in stages and "from the raw" in tags_of(added)["dinosaur-0.jpg"]
    assert tags_of(added)["dinosaur-0.DNG"] == tags_of(added)["dinosaur-0.jpg"]
    assert {len(tag.support) for each in annotations for tag in each.tags if tag.tag == "from the raw"} == {1}


def test_ignored_tags_neither_vote_nor_count_as_tagged(added, library):
    write_sidecar(library / "untagged/horse-3.xmp", "2019", "darktable|format|jpg", "People|Ada")
    assert "horse-3.jpg" in {Path(each.path).name for each in added.annotate(library, **CHEAP)}
    assert "Bus" in added.ignore("Bus")
    annotations = added.annotate(**CHEAP)
    assert len(annotations) == 8 and {tag.tag for each in annotations for tag in each.tags} <= {
        "dinosaur",
        "horse",
        "red",
    }
    added.ignore(remove=["bus", "<year>"])
    assert (tags_of(added)["bus-0.jpg"], tags_of(added)["horse-3.jpg"]) == (["bus"], ["2019"])


def test_a_corrected_table_replaces_only_its_own_tags_and_bad_rows_are_named(added, library):
    (library / "more.csv").write_text("path,tags\nTagged/BUS-0.JPG,London\ntagged/nowhere.jpg,x\n")
    (failure,) = added.add([], tags=library / "more.csv", **CHEAP).failures
    assert "line 3" in failure.cause and failure.path.endswith("nowhere.jpg")
    (library / "tags.csv").write_text("path,tags\ntagged/bus-0.jpg,coach\n")
    added.add(library, tags=library / "tags.csv", **CHEAP)
    assert (tags_of(added)["bus-0.jpg"], tags_of(added)["bus-1.jpg"]) == (["coach", "London"], [])


def test_folder_names_are_tags_only_on_request(added, library):
    assert tags_of(added)["horse-3.jpg"] == []
    added.add(library, folder_tags=True, **CHEAP)
    assert tags_of(added)["horse-3.jpg"] == ["untagged"]


def test_odd_names_work_and_our_own_collection_is_skipped(library):
    for odd in ("no extension", "wrong.png", "line\nbreak.jpg", os.fsdecode(b"latin-\xe9.jpg")):
        Image.new("RGB", (40, 30), (len(odd), 0, 0)).save(library / odd, "JPEG")
    with Collection(library / "collection") as collection:
        collection.add(library, **CHEAP)
        assert not collection.add(library, **CHEAP).failures
        assert [each.status for each in collection.entries()] == ["ready"] * 19


def test_decisions_are_undone_backed_up_and_restored(added, library, tmp_path):
    (rejection,) = added.reject(library / "tagged/bus-0.jpg", "bus")
    assert tags_of(added)["bus-0.jpg"] == []
    backup = io.StringIO()
    assert added.back_up_decisions(backup) == 2
    added.withdraw(library / "tagged/bus-0.jpg", "bus")
    assert tags_of(added)["bus-0.jpg"] == ["bus"]
    added.decide(added.decide([rejection]))
    assert rejection not in added.decisions()
    with Collection(tmp_path / "fresh") as fresh:
        fresh.add(library, **CHEAP)
        with pytest.raises(RegiontagError, match="line 3"):
            fresh.restore_decisions([*backup.getvalue().splitlines(), "{}"])
        assert not fresh.decisions()
        assert fresh.restore_decisions(backup.getvalue().splitlines()) == 2 and rejection in fresh.decisions()


def test_another_photo_under_an_old_name_gets_none_of_its_tags(added, library, data):
    (library / "untagged/bus-3.jpg").rename(library / "untagged/zz.jpg")
    shutil.copyfile(data / "corel1k/tagged/5.jpg", library / "untagged/bus-3.jpg")
    shutil.copyfile(data / "files/exif-samples/jpg/Canon_40D.jpg", library / "IMG_0001.JPG")
    added.add(library, **CHEAP)
    assert (tags_of(added)["zz.jpg"], tags_of(added)["bus-3.jpg"]) == (["red"], [])
    added.accept(library / "IMG_0001.JPG", "iguana")
    with Image.open(library / "IMG_0001.JPG") as photo:
        photo.convert("L").save(library / "IMG_0001.JPG", exif=photo.info["exif"])
    added.add(library, **CHEAP)
    assert tags_of(added)["IMG_0001.JPG"] == ["iguana"]
    shutil.copyfile(data / "files/exif-samples/jpg/Pentax_K10D.jpg", library / "IMG_0001.JPG")
    added.add(library, **CHEAP)
    assert tags_of(added)["IMG_0001.JPG"] == []


def test_copies_that_are_edited_apart_both_keep_their_decisions(added, library):
    copy = shutil.copyfile(library / "untagged/bus-3.jpg", library / "copy.jpg")
    added.add(library, **CHEAP)
    for factor, photo in enumerate((copy, library / "untagged/bus-3.jpg"), 2):
        Image.open(photo).reduce(factor).save(photo)
    added.add(library, **CHEAP)
    assert tags_of(added)["copy.jpg"] == tags_of(added)["bus-3.jpg"] == ["red"]


def test_files_that_are_empty_for_a_while_keep_their_own_tags(added, library):
    before = tags_of(added)
    contents = {path: path.read_bytes() for path in library.glob("tagged/*-0.jpg")}
    for path in contents:
        path.write_bytes(b"")
    assert len(added.add(library, **CHEAP).failures) == 3 and tags_of(added) == before
    for path, content in contents.items():
        path.write_bytes(content)
    assert not added.add(library, **CHEAP).failures and tags_of(added) == before


def test_a_raw_file_keeps_the_decisions_of_a_pair_when_its_jpeg_is_removed(added, library, data):
    shutil.copyfile(data / "files/photoprism/examples/canon_eos_6d.dng", library / "untagged/bus-3.dng")
    added.add(library, **CHEAP)
    added.remove(library / "untagged/bus-3.jpg")
    assert tags_of(added)["bus-3.dng"] == ["red"]


def test_a_table_that_moved_with_its_root_still_replaces_its_tags(added, library):
    moved = library.rename(library.with_name("elsewhere"))
    (moved / "tags.csv").write_text("path,tags\ntagged/bus-0.jpg,coach\n")
    added.add(moved, tags=moved / "tags.csv", **CHEAP)
    assert tags_of(added)["bus-0.jpg"] == ["coach"]


def test_slips_cost_neither_a_photo_nor_the_collection(added, library, monkeypatch):
    monkeypatch.chdir(library)
    photo = library / "tagged/bus-0.jpg"
    content = photo.read_bytes()
    for slip in (
        lambda: added.remove(""),
        lambda: added.back_up_decisions(photo),
        lambda: added.export(photo, "csv"),
        lambda: added.export(photo, "parquet"),
    ):
        with pytest.raises(RegiontagError):
            slip()
    assert photo.read_bytes() == content and len(added.entries()) == 15


def test_a_row_that_is_deleted_takes_its_tag_along_and_one_whose_file_moved_does_not(added, library):
    table = library / "tags.csv"
    (library / "tagged/horse-0.jpg").rename(library / "moved.jpg")
    added.export_sidecars(library / "tagged/bus-1.jpg", write=True)
    table.write_text(table.read_text().replace("tagged/bus-1.jpg,bus\n", ""))
    added.add(library, tags=table, **CHEAP)
    assert [tags_of(added)[name] for name in ("bus-0.jpg", "bus-1.jpg", "moved.jpg")] == [
        ["bus"],
        [],
        ["horse"],
    ]
    assert [change.removed for change in added.export_sidecars(library / "tagged/bus-1.jpg")] == [["bus"]]


def test_folder_tags_stay_for_as_long_as_the_photo_lies_in_the_folder(collection, library):
    (rome := library / "Italy/Rome").mkdir(parents=True)
    for number in range(3):
        (library / f"tagged/bus-{number}.jpg").rename(rome / f"bus-{number}.jpg")
    collection.add(library, folder_tags=True, **CHEAP)
    collection.add(library / "Italy", folder_tags=True, **CHEAP)
    (rome / "bus-1.jpg").rename(library / "Italy/bus-1.jpg")
    (rome / "bus-2.jpg").rename(library / "bus-2.jpg")
    collection.add(library, **CHEAP)
    assert [tags_of(collection)[f"bus-{number}.jpg"] for number in range(3)] == [
        ["Italy", "Rome"],
        ["Italy"],
        [],
    ]


def test_a_file_from_beyond_the_range_of_64_bit_times_is_like_any_other(added, library):
    os.utime(photo := library / "untagged/bus-4.jpg", ns=(0, 10**19))
    assert added.add(library, **CHEAP).changed == 1 and added.add(library, **CHEAP).changed == 0
    assert added.entries(photo)[0].status == "ready"
