"""What the user last did wins, in a manager or here."""

import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from regiontag import Collection
from tests import managers
from tests.managers import CHEAP, apply_table, changes, exiftool_rows, fields, save, snapshot, tags_of
from tests.support import run

NOTHING = {"flat": [], "piped": [], "slashed": []}


@pytest.mark.parametrize("manager", managers.MANAGERS)
@pytest.mark.parametrize("source", ["accepted", "table", "folder"])
def test_a_tag_renamed_in_a_manager_is_never_written_back(collection, photos, manager, source):
    (photos / "cat").mkdir()
    photo, sidecar = (photos / "a.jpg").rename(photos / "cat/a.jpg"), photos / "cat/a.jpg.xmp"
    (photos / "tags.csv").write_text("path,tags\ncat/a.jpg,cat\n")
    options = {"table": {"tags": photos / "tags.csv"}, "folder": {"folder_tags": True}}.get(source, {})
    collection.add(photos, **options, **CHEAP)
    if source == "accepted":
        collection.accept(photo, "cat")
    assert changes(collection, write=True) == {"a.jpg.xmp": (["cat"], [])}
    save(sidecar, "Pets|Kitten", manager=manager)
    for _ in range(2):
        collection.add(photos, **options, **CHEAP)
        assert tags_of(collection)["a.jpg"] == ["Pets|Kitten"] and not collection.decisions()
        collection.export_sidecars(write=True)
        assert fields(sidecar) == {
            "flat": ["Pets", "Kitten"],
            "piped": ["Pets|Kitten"],
            "slashed": ["Pets/Kitten"],
        }
    collection.accept(photo, "cat")
    assert changes(collection) == {"a.jpg.xmp": (["cat"], [])}


def test_the_later_of_an_edit_and_a_decision_wins_though_no_scan_lay_between(collection, photos):
    photo, sidecar = photos / "a.jpg", photos / "a.jpg.xmp"
    save(sidecar, "old")
    collection.add(photos, **CHEAP)
    collection.reject(photo, "typed later")
    save(sidecar, "typed earlier")
    collection.accept(photo, "old")
    collection.reject(photo, "typed earlier")
    save(sidecar, "typed earlier", "typed later")
    assert changes(collection) == {"a.jpg.xmp": (["old"], ["typed earlier"])}
    assert tags_of(collection)["a.jpg"] == ["old", "typed later"]


@pytest.mark.parametrize("sidecar_comes_later", [False, True])
def test_a_sidecar_drops_a_keyword_that_is_still_embedded(collection, photos, exiftool, sidecar_comes_later):
    exiftool("-overwrite_original", "-subject=sea", "-subject=Ann", photos / "a.jpg", photos / "b.jpg")
    if not sidecar_comes_later:
        save(photos / "a.jpg.xmp", "sea", "Ann", manager="immich")
    collection.add(photos, **CHEAP)
    save(photos / "a.jpg.xmp", "sea", manager="immich")
    save(photos / "b.jpg.xmp", "only a new word", manager="immich")
    collection.add(photos, **CHEAP)
    assert tags_of(collection) == {"a.jpg": ["sea"], "b.jpg": ["Ann", "only a new word", "sea"], "c.jpg": []}
    collection.accept(photos / "a.jpg", "sand")
    collection.export_sidecars(write=True)
    assert fields(photos / "a.jpg.xmp") == dict.fromkeys(NOTHING, ["sea", "sand"])  # noqa: RUF024


def test_losing_a_whole_sidecar_or_block_removes_no_decision_and_no_other_keyword(
    collection, photos, exiftool
):
    words = ["-subject=sea", "-subject=sand", "-iptc:keywords=sea", "-iptc:keywords=sand"]
    exiftool("-overwrite_original", *words, photos / "a.jpg")
    collection.add(photos, **CHEAP)
    collection.accept(photos / "a.jpg", "cat")
    collection.export_sidecars(write=True)
    (photos / "a.jpg.xmp").unlink()
    exiftool("-overwrite_original", "-iptc:all=", photos / "a.jpg")
    assert changes(collection) == {"a.jpg.xmp": (["cat"], [])}
    assert tags_of(collection)["a.jpg"] == ["cat", "sand", "sea"]


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (["-subject=", "-hierarchicalsubject=", "-tagslist="], []),
        (["-subject=kitten", "-hierarchicalsubject=kitten", "-tagslist=kitten"], ["kitten"]),
        (["-subject=kitten", "-hierarchicalsubject=kitten", "-instanceid=xmp.iid:lightroom"], ["kitten"]),
        (["-tagslist="], []),
        (["-rating=5"], ["Pets|Cat"]),
    ],
)
def test_an_edit_after_an_exiftool_table_wins_though_no_scan_saw_the_table_applied(
    collection, photos, exiftool, tmp_path, edit, expected
):
    collection.add(photos, **CHEAP)
    collection.accept([photos / "a.jpg", photos / "b.jpg"], "Pets|Cat")
    collection.export(tmp_path / "table.csv", "exiftool")
    apply_table(tmp_path / "table.csv", photos / "a.jpg")
    exiftool(*edit, photos / "a.jpg")
    exiftool("-subject=new", "-hierarchicalsubject=new", "-tagslist=new", photos / "b.jpg")
    collection.add(photos, **CHEAP)
    assert tags_of(collection) == {"a.jpg": expected, "b.jpg": ["Pets|Cat", "new"], "c.jpg": []}


def test_exiftool_takes_a_rejected_keyword_out_of_every_field_and_can_go_back(
    collection, photos, exiftool, exiftool_reads, tmp_path
):
    names = ["-Subject", "-HierarchicalSubject", "-TagsList", "-Keywords", "-XPKeywords", "-City"]
    everywhere = ["-subject=Ann", "-iptc:keywords=Ann", "-tagslist=Ann", "-iptc:city=Köln"]
    exiftool("-overwrite_original", *everywhere, "-xpkeywords=Ann", photos / "a.jpg")
    exiftool(
        "-overwrite_original", *everywhere, "-iptc:keywords=Bär", "-xpkeywords=Ann;sea", photos / "b.jpg"
    )
    collection.add(photos, **CHEAP)
    collection.reject([photos / "a.jpg", photos / "b.jpg"], "Ann")
    collection.accept(photos / "b.jpg", "猫")
    before = tags_of(collection), collection.decisions()
    assert collection.export(tmp_path / "table.csv", "exiftool") == 2
    apply_table(tmp_path / "table.csv", photos)
    found = exiftool_reads(*names, photos / "a.jpg", photos / "b.jpg")
    assert found[str(photos / "a.jpg")] == {"City": ["Köln"]}
    assert found[str(photos / "b.jpg")] == {
        **{name: ["Bär", "sea", "猫"] for name in ("Subject", "HierarchicalSubject", "TagsList")},
        "Keywords": ["Bär", "sea"],
        "XPKeywords": ["sea"],
        "City": ["Köln"],
    }
    assert exiftool_rows(collection) == [] and (tags_of(collection), collection.decisions()) == before
    exiftool("-restore_original", photos)
    assert exiftool_rows(collection) == ["a.jpg", "b.jpg"]
    assert (tags_of(collection), collection.decisions()) == before


def test_rejected_tags_are_shown_taken_out_and_put_back(photos, tmp_path):
    (photos / "Italy").mkdir()
    (photos / "b.jpg").rename(photos / "Italy/b.jpg")
    save(photos / "a.jpg.xmp", "Animals|Dog", "Animals|Cat", "sea")
    run("add", photos, "--folder-tags", "--method", "texture-only", cwd=tmp_path)
    run("reject", photos / "a.jpg", photos / "Italy", "--tag", "animals|dog", "--tag", "Italy", cwd=tmp_path)
    rows = [line.split(",")[1] for line in run("export", cwd=tmp_path).stdout.splitlines()]
    assert rows == ["tags", "", "Animals|Cat; sea", ""]
    before = snapshot(photos)
    assert run("export", "--format", "xmp", cwd=tmp_path).stdout == f"{photos / 'a.jpg.xmp'}: - Animals|Dog\n"
    run("export", "--format", "xmp", "--write", cwd=tmp_path)
    assert fields(photos / "a.jpg.xmp") == {
        "flat": ["Animals", "Cat", "sea"],
        "piped": ["Animals|Cat", "sea"],
        "slashed": ["Animals/Cat", "sea"],
    }
    run("export", "--undo", cwd=tmp_path)
    assert snapshot(photos) == before
    with Collection(tmp_path / ".regiontag") as collection:
        assert tags_of(collection)["a.jpg"] == ["Animals|Cat", "sea"]
        collection.withdraw(photos / "a.jpg", "Animals|Dog")
        assert tags_of(collection)["a.jpg"] == ["Animals|Cat", "Animals|Dog", "sea"]


def test_a_tag_that_is_taken_back_here_leaves_the_file_that_an_export_put_it_in(collection, photos):
    (photos / "tags.csv").write_text("path,tags\nb.jpg,bus\n")
    save(photos / "a.jpg.xmp", "Bird")
    collection.add(photos, tags=photos / "tags.csv", **CHEAP)
    collection.accept(photos / "a.jpg", "Animals|Bird")
    collection.export_sidecars(write=True)
    collection.withdraw(photos / "a.jpg", "Animals|Bird")
    (photos / "tags.csv").write_text("path,tags\nb.jpg,coach\n")
    collection.add(photos, tags=photos / "tags.csv", **CHEAP)
    assert changes(collection, write=True) == {
        "a.jpg.xmp": ([], ["Animals|Bird"]),
        "b.jpg.xmp": (["coach"], ["bus"]),
    }
    assert fields(photos / "a.jpg.xmp") == dict.fromkeys(NOTHING, ["Bird"])  # noqa: RUF024
    collection.remove(photos / "b.jpg")
    collection.add(photos, **CHEAP)
    assert changes(collection) == {}


def test_a_proposal_that_was_deleted_in_a_manager_is_not_exported_again(collection, library):
    collection.annotate(library, tags=library / "tags.csv")
    photo = library / "untagged/dinosaur-3.jpg"
    assert changes(collection, paths=photo, proposed=True, write=True) == {
        f"{photo.name}.xmp": (["dinosaur"], [])
    }
    assert changes(collection, paths=photo) == {}
    save(Path(f"{photo}.xmp"), manager="darktable")
    assert changes(collection, paths=photo, proposed=True) == {f"{photo.name}.xmp": ([], ["dinosaur"])}
    assert collection.proposals(photo)[0].tags == []


def test_only_files_that_gain_a_tag_are_touched_and_other_keywords_keep_their_spelling(
    collection, photos, exiftool, exiftool_reads, tmp_path
):
    odd = ["this || that", "two  spaces", "AC/DC"]
    exiftool("-overwrite_original", *(f"-subject={word}" for word in odd), photos / "a.jpg", photos / "b.jpg")
    managers.write(photos / "c.xmp", flat=["only in a sidecar"])
    collection.add(photos, **CHEAP)
    assert changes(collection) == {} and exiftool_rows(collection) == []
    collection.accept(photos / "a.jpg", "sea")
    assert changes(collection, write=True) == {"a.jpg.xmp": (["sea"], [])}
    assert fields(photos / "a.jpg.xmp") == dict.fromkeys(NOTHING, [*odd, "sea"])  # noqa: RUF024
    assert collection.export(tmp_path / "table.csv", "exiftool") == 1
    apply_table(tmp_path / "table.csv", photos / "a.jpg")
    (found,) = exiftool_reads("-Subject", "-HierarchicalSubject", photos / "a.jpg").values()
    assert found == {"Subject": odd, "HierarchicalSubject": [*odd[1:], "sea"]}
    assert changes(collection) == {} and exiftool_rows(collection) == []


def test_a_files_own_keywords_and_folders_never_reach_its_copy(collection, photos, exiftool, data, tmp_path):
    for folder in ("Smith", "public"):
        (photos / folder).mkdir()
    original, copy = (photos / "a.jpg").rename(photos / "Smith/a.jpg"), photos / "public/copy.jpg"
    shutil.copyfile(original, copy)
    shutil.copyfile(data / "files/photoprism/examples/canon_eos_6d.dng", photos / "public/copy.dng")
    exiftool("-overwrite_original", "-subject=12 Elm Street", "-hierarchicalsubject=People|Ann", original)
    collection.add(photos, folder_tags=True, **CHEAP)
    collection.accept(copy, "bus")
    collection.export(tmp_path / "all.csv", "csv")
    collection.add([], tags=tmp_path / "all.csv", **CHEAP)
    collection.export_sidecars(write=True)
    collection.export(tmp_path / "table.csv", "exiftool")
    written = [Path(f"{copy}.xmp").read_text(), (photos / "public/copy.dng.xmp").read_text()]
    written += (line for line in (tmp_path / "table.csv").read_text().splitlines() if "copy" in line)
    assert len(written) == 4 and all(
        "bus" in text and "Elm" not in text and "Ann" not in text for text in written
    )
    assert "Smith" not in "".join(written)


def test_a_shared_sidecar_belongs_to_one_file_for_good(collection, library, data):
    folder = library / "untagged"
    shutil.copyfile(data / "videos/bigbuckbunny.mp4", folder / "dinosaur-3.mov")
    Image.open(data / "corel1k/tagged/5.jpg").save(folder / "dinosaur-3.png")
    save(folder / "dinosaur-3.xmp", "2019")
    collection.annotate(library, tags=library / "tags.csv")
    written = changes(collection, paths=folder / "dinosaur-3.jpg", proposed=True, write=True)
    assert written == {"dinosaur-3.xmp": (["dinosaur"], [])}
    for _ in range(2):
        collection.add(library, **CHEAP)
        found = {Path(each.path).name: each.tags + each.ignored for each in collection.entries(folder)}
        assert found["dinosaur-3.mov"] == found["dinosaur-3.png"] == []
        assert found.get("dinosaur-3.jpg", ["2019"]) == ["2019"]
        (folder / "dinosaur-3.jpg").exists() and (folder / "dinosaur-3.jpg").rename(library / "moved.jpg")
        (folder / "dinosaur-3.xmp").touch()


def test_a_sidecar_or_a_raw_file_goes_only_with_its_own_folder_and_name(collection, photos, data):
    for folder, name in (("Trip", "a"), ("trip", "b")):
        (photos / folder).mkdir()
        (photos / f"{name}.jpg").rename(photos / folder / "1.jpg")
    shutil.copyfile(data / "corel1k/tagged/5.jpg", photos / "C.jpg")
    shutil.copyfile(data / "files/photoprism/examples/canon_eos_6d.dng", photos / "Trip/1.dng")
    save(photos / "Trip/1.jpg.xmp", "Rome")
    save(photos / "C.jpg.xmp", "Oslo")
    collection.add(photos, **CHEAP)
    tagged = {
        str(Path(each.path).relative_to(photos)): each.tags for each in collection.entries() if each.tags
    }
    assert tagged == {"C.jpg": ["Oslo"], "Trip/1.dng": ["Rome"], "Trip/1.jpg": ["Rome"]}


@pytest.mark.parametrize(
    ("manager", "existing", "written"),
    [
        (None, [], ["a.dng.xmp"]),
        (None, ["a.xmp"], ["a.xmp"]),
        (None, ["a.xmp", "a.dng.xmp"], ["a.dng.xmp", "a.xmp"]),
        ("digikam", ["a.xmp"], ["a.dng.xmp", "a.xmp"]),
        ("darktable", ["a.xmp"], ["a.dng.xmp", "a.xmp"]),
        ("lightroom", [], ["a.xmp"]),
        ("Lightroom", ["a.dng.xmp"], ["a.dng.xmp", "a.xmp"]),
    ],
)
def test_the_named_managers_sidecar_is_made_and_every_other_kept_current(
    collection, photos, data, manager, existing, written
):
    shutil.copyfile(data / "files/photoprism/examples/canon_eos_6d.dng", photos / "a.dng")
    for name in existing:
        save(photos / name, "old")
    collection.add(photos, **CHEAP)
    collection.accept(photos / "a.dng", "sea")
    assert sorted(changes(collection, manager=manager, write=True)) == sorted([*written, "a.jpg.xmp"])
    assert all(fields(photos / name)["piped"] == ["old"] * bool(existing) + ["sea"] for name in written)
    assert fields(photos / "a.jpg.xmp")["piped"] == ["sea"] and changes(collection, manager=manager) == {}


def test_photoprism_gets_an_ordered_subject_and_iptc(collection, photos, exiftool_reads, tmp_path):
    collection.add(photos, **CHEAP)
    collection.accept(photos / "a.jpg", "動物|猫")
    (change,) = collection.export_sidecars(manager="photoprism")
    assert change.after.partition(b"<dc:subject")[2].split()[1] == b"<rdf:Seq>"
    collection.export(tmp_path / "table.csv", "exiftool", manager="photoprism")
    apply_table(tmp_path / "table.csv", photos / "a.jpg")
    assert [*exiftool_reads("-IPTC:Keywords", photos / "a.jpg").values()] == [{"Keywords": ["動物", "猫"]}]
    collection.withdraw(photos / "a.jpg", "動物|猫")
    assert tags_of(collection)["a.jpg"] == []


TAGS = st.sampled_from(["sea", "Animals|Cat", "Animals|Dog", "Places|Oslo|Harbour"])
STEPS = st.one_of(
    st.tuples(st.sampled_from(["accept", "reject"]), TAGS),
    st.tuples(st.sampled_from(list(managers.MANAGERS)), TAGS),
    st.tuples(st.sampled_from(["export", "export and undo", "add"]), st.none()),
)


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(STEPS, min_size=6, max_size=14))
def test_after_any_steps_the_tags_are_those_that_the_user_last_gave(collection, tmp_path, steps):
    """A manager's step flips one tag in the list that it shows. Each such save is then scanned."""
    folder = Path(tempfile.mkdtemp(dir=tmp_path))
    photo, sidecar, expected = folder / "a.png", folder / "a.png.xmp", set()
    Image.frombytes("L", (len(folder.name), 1), folder.name.encode()).save(photo)
    collection.add(photo, **CHEAP)
    for step, tag in steps:
        if step in ("accept", "reject"):
            getattr(collection, step)(photo, tag)
            expected = expected | {tag} if step == "accept" else expected - {tag}
        elif step in managers.MANAGERS:
            collection.export_sidecars(photo, write=True)
            field = "piped" if step == "darktable" else "slashed"
            shown = {entry.replace("/", "|") for entry in fields(sidecar)[field]}
            in_some = {
                entry.replace("/", "|") for entry in fields(sidecar)["piped"] + fields(sidecar)["slashed"]
            }
            save(sidecar, *sorted(shown ^ {tag}), manager=step)
            expected = expected - {tag} if tag in shown else expected | {tag}
            expected -= in_some - shown - {tag} if step == "digikam" else set()
        elif step == "add":
            collection.add(photo, **CHEAP)
        elif collection.export_sidecars(photo, write=True) and step != "export":
            collection.undo_export()
    collection.export_sidecars(photo, write=True)
    assert set(collection.entries(photo)[0].tags) == expected
    assert changes(collection, paths=photo) == {}
    final = fields(sidecar)
    assert {*final["piped"], *(entry.replace("/", "|") for entry in final["slashed"])} == expected
    assert set(final["flat"]) <= {level for tag in expected for level in tag.split("|")}
