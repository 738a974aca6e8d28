"""Undo and backups can be trusted, also when the disk, the clock or the user slips."""

import contextlib
import io
import json
import os
import shutil
import subprocess
import time

import pytest

from regiontag import Collection, RegiontagError
from tests.managers import CHEAP, fields, save, snapshot, tags_of
from tests.support import COMMAND, clean_environment, run


@pytest.fixture
def exported(tmp_path, photos):
    """After two exports: "first" for a.jpg and b.jpg, then "second" for a.jpg."""
    with Collection(tmp_path / ".regiontag", processes=1) as collection:
        collection.add(photos, **CHEAP)
        for paths, tag in (([photos / "a.jpg", photos / "b.jpg"], "first"), ([photos / "a.jpg"], "second")):
            collection.accept(paths, tag)
            collection.export_sidecars(write=True)
        yield collection


@contextlib.contextmanager
def read_only(folder):
    """Permissions do not hold root back, but a read-only mount does."""
    if os.geteuid():
        folder.chmod(0o555)
        yield
        folder.chmod(0o755)
        return
    if subprocess.run(["mount", "--bind", "-o", "ro", folder, folder], capture_output=True).returncode:
        pytest.skip("root may not mount here")
    try:
        yield
    finally:
        subprocess.run(["umount", folder], check=True)


def on_a_full_disk(*arguments, cwd):
    limited = ["sh", "-c", 'trap "" XFSZ; ulimit -f 0; exec "$@"', "sh", *COMMAND, *map(str, arguments)]
    return subprocess.run(limited, cwd=cwd, env=clean_environment(), capture_output=True, text=True)


def piped(folder):
    return [fields(folder / f"{name}.jpg.xmp")["piped"] for name in "ab"]


def test_writes_that_fail_exit_with_1_and_leave_the_journal_as_it_was(exported, photos, tmp_path):
    exported.accept(photos / "c.jpg", "third")
    with read_only(photos):
        assert "c.jpg" in run("export", "--format", "xmp", "--write", cwd=tmp_path, code=1).stderr
        assert "a.jpg.xmp" in run("export", "--undo", cwd=tmp_path, code=1).stderr
    exported.withdraw(photos / "a.jpg", "second")
    assert tags_of(exported) == {"a.jpg": ["first"], "b.jpg": ["first"], "c.jpg": ["third"]}
    run("export", "--undo", cwd=tmp_path)
    assert piped(photos) == [["first"], ["first"]]


def test_the_last_export_is_undone_though_the_clock_was_set_back(exported, photos, monkeypatch):
    exported.accept(photos / "b.jpg", "third")
    with monkeypatch.context() as patch:
        patch.setattr(time, "time_ns", lambda: 10**18)
        exported.export_sidecars(write=True)
    assert exported.undo_export() == [str(photos / "b.jpg.xmp")]
    assert piped(photos) == [["first", "second"], ["first"]]


@pytest.mark.parametrize("scanned", [False, True])
def test_undo_follows_a_renamed_folder_and_spares_its_backup(exported, photos, scanned):
    backup = shutil.copytree(photos, photos.with_name("a backup"))
    renamed = photos.rename(photos.with_name("renamed"))
    if scanned:
        exported.add(renamed, **CHEAP)
    assert exported.undo_export() == [str(renamed / "a.jpg.xmp")]
    assert not exported.undo_export().failures and sorted(os.listdir(renamed)) == ["a.jpg", "b.jpg", "c.jpg"]
    assert piped(backup) == [["first", "second"], ["first"]]
    exported.add(renamed, **CHEAP)
    assert tags_of(exported)["a.jpg"] == ["first", "second"]


def test_undo_follows_a_photo_that_moved_and_waits_for_one_that_is_away(exported, photos, tmp_path):
    (photos / "best").mkdir()
    for suffix in ("jpg", "jpg.xmp"):
        (photos / f"a.{suffix}").rename(photos / f"best/bus.{suffix}")
        (photos / f"b.{suffix}").rename(tmp_path / f"b.{suffix}")
    exported.add(photos, **CHEAP)
    assert exported.undo_export() == [str(photos / "best/bus.jpg.xmp")]
    for _ in range(2):
        (failure,) = exported.undo_export().failures
        assert "`remove` its photo" in failure.cause and not (photos / "best/bus.jpg.xmp").exists()
    exported.remove(photos / "b.jpg")
    exported.undo_export()
    with pytest.raises(RegiontagError, match="no written sidecar export"):
        exported.undo_export()


def test_a_sidecar_that_was_edited_since_is_left_alone(exported, photos):
    save(photos / "a.jpg.xmp", "mine")
    (failure,) = exported.undo_export().failures
    assert "edited" in failure.cause and piped(photos) == [["mine"], ["first"]]


def test_a_good_backup_or_export_outlives_a_full_disk_and_an_empty_collection(exported, photos, tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    commands = [
        ("decisions", "--backup", out / "backup.jsonl"),
        ("export", "-o", out / "export.csv"),
        ("export", "--format", "parquet", "-o", out / "export.parquet"),
    ]
    exported.back_up_decisions(out / "backup.jsonl")
    exported.export(out / "export.csv", "csv"), exported.export(out / "export.parquet", "parquet")
    good = snapshot(out)
    for command in commands:
        failed = on_a_full_disk(*command, cwd=tmp_path)
        assert failed.returncode == 1 and f"cannot write {command[-1]}" in failed.stderr
    with Collection(tmp_path / "empty") as empty:
        empty.add(photos, **CHEAP)
        with pytest.raises(RegiontagError, match="has no decisions"):
            empty.back_up_decisions(out / "backup.jsonl")
    assert snapshot(out) == good
    assert exported.back_up_decisions(out / "backup.jsonl") == exported.export(out / "export.csv", "csv") == 3


def test_no_output_replaces_a_table_of_the_users_or_a_backup(exported, photos, tmp_path):
    (photos / "never added.csv").write_text("file;keywords;note\na.jpg;bus;from Ann\n")
    exported.export(photos / "edited export.csv", "csv")
    exported.add([], tags=photos / "edited export.csv", **CHEAP)
    (tmp_path / "link.csv").symlink_to(photos / "edited export.csv")
    exported.back_up_decisions(photos / "backup.jsonl")
    before = snapshot(photos)
    targets = [photos / "never added.csv", photos / "edited export.csv", tmp_path / "link.csv"]
    for target in (*targets, photos / "backup.jsonl", tmp_path / ".regiontag/regiontag-collection.json"):
        for format in ("csv", "parquet", "exiftool"):
            with pytest.raises(RegiontagError, match="choose another"):
                exported.export(target, format)
    with pytest.raises(RegiontagError, match="choose another"):
        exported.back_up_decisions(targets[0])
    assert snapshot(photos) == before


def backup(collection):
    out = io.StringIO()
    collection.back_up_decisions(out)
    return out.getvalue().splitlines()


def test_a_raw_files_decisions_stay_listed_when_its_jpeg_comes_and_goes(collection, photos, data, tmp_path):
    raw = shutil.copyfile(data / "files/photoprism/examples/canon_eos_6d.dng", photos / "raw.dng")
    collection.add(photos, **CHEAP)
    collection.accept(raw, ["kept", "withdrawn", "overruled"])
    jpeg = shutil.copyfile(data / "corel1k/tagged/5.jpg", photos / "raw.jpg")
    collection.add(photos, **CHEAP)
    assert len(collection.decisions()) == len(backup(collection)) == 3
    collection.withdraw(jpeg, "withdrawn"), collection.reject(jpeg, "overruled")
    assert {(each.tag, each.accepted) for each in collection.decisions()} == {
        ("kept", True),
        ("overruled", False),
    }
    with Collection(tmp_path / "only the raw") as fresh:
        fresh.add(raw, **CHEAP)
        fresh.restore_decisions(backup(collection))
        assert tags_of(fresh) == {"raw.dng": ["kept"]}
    collection.accept(jpeg, "of the pair")
    jpeg.rename(photos / "elsewhere.jpg")
    collection.add(photos, **CHEAP)
    assert tags_of(collection)["raw.dng"] == tags_of(collection)["elsewhere.jpg"] == ["kept", "of the pair"]


def test_restored_decisions_that_wait_for_their_picture_are_in_the_next_backup(exported, photos, tmp_path):
    with Collection(tmp_path / "fresh") as fresh:
        fresh.add(photos / "c.jpg", **CHEAP)
        fresh.restore_decisions(backup(exported))
        assert backup(fresh) == backup(exported) and len(fresh.decisions()) == 3
        fresh.add(photos, **CHEAP)
        assert tags_of(fresh) == tags_of(exported)


def test_a_backup_does_not_tag_another_photo_under_the_old_name(collection, photos, data, tmp_path):
    shutil.copyfile(data / "files/exif-samples/jpg/Canon_40D.jpg", photos / "a.jpg")
    collection.add(photos, **CHEAP)
    collection.accept(photos / "a.jpg", "iguana")
    lines = backup(collection)
    assert json.loads(lines[0])["path"] == str(photos / "a.jpg")
    shutil.copyfile(data / "files/exif-samples/jpg/Pentax_K10D.jpg", photos / "a.jpg")
    with Collection(tmp_path / "fresh") as fresh:
        for each in (collection, fresh):
            each.add(photos, **CHEAP)
            each.restore_decisions(lines)
            assert tags_of(each)["a.jpg"] == [] and len(each.decisions()) == 1


def test_a_missing_photo_fails_an_export_only_if_it_had_something_to_gain(exported, photos):
    (photos / "b.jpg").unlink()
    assert not exported.export_sidecars(write=True).failures
    exported.accept(photos / "b.jpg", "third")
    assert [each.cause for each in exported.export_sidecars(write=True).failures] == ["is missing"]
