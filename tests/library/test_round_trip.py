"""Tags go out to a photo manager's files, and come back."""

import csv
import json
import shutil

import pytest

CHEAP = {"method": "texture-only"}


@pytest.fixture
def reviewed(collection, library, exiftool):
    exiftool(
        "-overwrite_original", "-subject=2019", "-iptc:keywords=2020", library / "untagged/dinosaur-4.jpg"
    )
    exiftool("-overwrite_original", "-hierarchicalsubject=Animals|Reptile", library / "tagged/dinosaur-0.jpg")
    collection.annotate(library, tags=library / "tags.csv", **CHEAP)
    collection.accept(library / "untagged/dinosaur-3.jpg", "dinosaur")
    collection.reject(library / "untagged/horse-3.jpg", "bus")
    return collection


def state(collection):
    entries = [(each.path, each.id, sorted(each.tags), sorted(each.ignored)) for each in collection.entries()]
    return entries, collection.decisions()


def keywords(exiftool, path):
    (fields,) = json.loads(
        exiftool("-json", "-sep", "||", "-subject", "-hierarchicalsubject", "-tagslist", path)
    )
    return {
        name: set(str(fields.get(name, "")).split("||"))
        for name in ("Subject", "HierarchicalSubject", "TagsList")
    }


def test_proposals_applied_with_exiftool_change_nothing_here(reviewed, library, exiftool, stages, tmp_path):
    before = state(reviewed)
    reviewed.export(tmp_path / "keywords.csv", "exiftool", proposed=True)
    exiftool(
        "-overwrite_original", f"-csv={tmp_path / 'keywords.csv'}", "-sep", "||", "-ext", "jpg", "-r", library
    )
    written = keywords(exiftool, library / "untagged/dinosaur-4.jpg")
    assert {"2019", "dinosaur", "Reptile"} <= written["Subject"] and "Animals/Reptile" in written["TagsList"]
    stages.clear()
    assert reviewed.add(library, **CHEAP).changed == 15 and "extract" not in stages
    assert state(reviewed) == before
    reviewed.accept(library / "untagged/dinosaur-4.jpg", "dinosaur")
    assert reviewed.entries(library / "untagged/dinosaur-4.jpg")[0].tags == ["dinosaur"]


def test_sidecars_are_shown_then_written_then_undone(reviewed, library, exiftool, data):
    history = shutil.copyfile(data / "files/darktable/exposure.xmp", library / "untagged/dinosaur-3.jpg.xmp")
    reviewed.add(library, **CHEAP)
    files, before = {path: path.read_bytes() for path in library.rglob("*.*")}, state(reviewed)
    shown = reviewed.export_sidecars()
    assert {path: path.read_bytes() for path in library.rglob("*.*")} == files
    assert (
        reviewed.export_sidecars(write=True) == shown and not (library / "untagged/horse-4.jpg.xmp").exists()
    )
    assert all("dinosaur" in field for field in keywords(exiftool, history).values())
    assert (
        history.read_text().count("darktable:operation")
        == files[history].decode().count("darktable:operation")
        > 0
    )
    reviewed.export_sidecars(write=True, proposed=True)
    assert "horse" in keywords(exiftool, library / "untagged/horse-4.jpg.xmp")["Subject"]
    reviewed.add(library, **CHEAP)
    assert state(reviewed) == before
    reviewed.undo_export(), reviewed.undo_export()
    assert {path: path.read_bytes() for path in library.rglob("*.*")} == files


def test_accepting_above_a_score_reaches_every_table(reviewed, library, tmp_path):
    import pyarrow.parquet

    scores = sorted(tag.score for each in reviewed.proposals() for tag in each.tags)
    assert len(reviewed.accept(above=scores[-3])) == 3
    assert sorted(tag.score for each in reviewed.proposals() for tag in each.tags) == scores[:-3]
    for format in ("csv", "jsonl", "parquet"):
        assert reviewed.export(tmp_path / f"tags.{format}", format) == 15
    expected = {each.path: set(each.tags + each.ignored) for each in reviewed.entries()}
    lines = map(json.loads, (tmp_path / "tags.jsonl").read_text().splitlines())
    for rows in (lines, pyarrow.parquet.read_table(tmp_path / "tags.parquet").to_pylist()):
        assert {row["path"]: set(row["tags"]) for row in rows} == expected
    rows = csv.DictReader((tmp_path / "tags.csv").read_text("utf-8-sig").splitlines())
    assert {row["path"]: set(filter(None, row["tags"].split("; "))) for row in rows} == expected


def test_exported_proposals_do_not_vote_after_a_removal_but_typed_ones_do_after_an_undo(
    reviewed, library, exiftool
):
    photo = library / "untagged/horse-4.jpg"
    reviewed.export_sidecars(photo, write=True, proposed=True)
    reviewed.remove(photo)
    reviewed.add(library, **CHEAP)
    assert reviewed.entries(photo)[0].tags == []
    reviewed.undo_export()
    assert reviewed.entries(photo)[0].tags == []
    exiftool("-overwrite_original", "-subject=horse", photo)
    reviewed.add(library, **CHEAP)
    assert reviewed.entries(photo)[0].tags == ["horse"]


def test_an_ignored_tag_is_no_longer_a_proposal(reviewed):
    reviewed.ignore("horse")
    accepted = {decision.tag for decision in reviewed.accept(above=-99)}
    assert "dinosaur" in accepted and "horse" not in accepted
