import io
import os

import pytest
from lxml import etree

from regiontag.tagfiles.fields import KeywordEdit, KeywordFields
from regiontag.tagfiles.keywords import read_sidecar
from regiontag.tagfiles.namesakes import Namesakes
from regiontag.tagfiles.sidecars import plan_sidecar, write_sidecar
from regiontag.tagfiles.xmp import EMPTY_DOCUMENT
from regiontag_core.errors import RegiontagError, UnreadableFile

FIELDS = {"XMP-dc:Subject", "XMP-lr:HierarchicalSubject", "XMP-digiKam:TagsList"}


def plan(sidecar, *tags):
    return plan_sidecar(sidecar, KeywordEdit(tags), KeywordFields(), KeywordFields())


def apply_change(change):
    write_sidecar(change.path, change.before, change.after)


def undo(change):
    write_sidecar(change.path, change.after, change.before)


def tags_in(content):
    return read_sidecar(io.BytesIO(content)).fields.tags()


def without_keywords(content):
    root = etree.fromstring(content)
    etree.strip_elements(root, "{*}subject", "{*}hierarchicalSubject", "{*}TagsList")
    return [(node.tag, dict(node.attrib), (node.text or "").strip()) for node in root.iter()]


def test_a_new_sidecar_has_all_three_fields(tmp_path, exiftool_reads):
    change = plan(tmp_path / "a.jpg.xmp", "Animals|Cat", "sea")
    assert (change.path, change.added, change.before) == (
        tmp_path / "a.jpg.xmp",
        ["Animals|Cat", "sea"],
        None,
    )
    assert not change.path.exists()
    apply_change(change)
    assert exiftool_reads("-xmp:all", change.path)[str(change.path)] == {
        "XMPToolkit": ["regiontag"],
        "Subject": ["Animals", "Cat", "sea"],
        "HierarchicalSubject": ["Animals|Cat", "sea"],
        "TagsList": ["Animals/Cat", "sea"],
    }
    assert plan(change.path, "SEA", "Animals") is None
    undo(change)
    assert os.listdir(tmp_path) == []


def test_every_sample_sidecar_keeps_all_it_had(data, tmp_path, exiftool_reads, awkward_tags):
    changes = []
    for number, sample in enumerate(sorted((data / "files").rglob("*.xmp"))):
        (tmp_path / f"{number}.xmp").write_bytes(sample.read_bytes())
        changes.append(plan(tmp_path / f"{number}.xmp", *awkward_tags))
    assert len(changes) > 10
    everything = ["-G1", "-struct", "-xmp:all", "-ext", "xmp", tmp_path]
    before = exiftool_reads(*everything)
    for change in changes:
        apply_change(change)
    after = exiftool_reads(*everything)
    for change in changes:
        old, new = before[str(change.path)], after[str(change.path)]
        assert all(new[name] == old[name] for name in old.keys() - FIELDS)
        # exiftool cannot read the samples in UTF-16, so the XML is compared too.
        assert without_keywords(change.after) == without_keywords(change.before)
        assert all(new[name][: len(old[name])] == old[name] for name in FIELDS & old.keys())
        tags = [*tags_in(change.before), *awkward_tags]
        assert new["XMP-lr:HierarchicalSubject"] == tags == tags_in(change.after)
        assert new["XMP-digiKam:TagsList"] == [tag.replace("|", "/") for tag in tags]
        undo(change)
        assert change.path.read_bytes() == change.before


def test_darktables_history_is_untouched(data, tmp_path):
    (tmp_path / "a.cr2.xmp").write_bytes((data / "files/darktable/lensfun.xmp").read_bytes())
    change = plan(tmp_path / "a.cr2.xmp", "Folk", "sea")
    old, new = (etree.fromstring(x).find(".//{*}history") for x in (change.before, change.after))
    assert len(old[0]) > 5
    assert etree.tostring(old, with_tail=False) == etree.tostring(new, with_tail=False)
    assert change.added == ["sea"]


@pytest.mark.parametrize("form", [b' dc:subject="cat"/>', b"><dc:subject>cat</dc:subject></rdf:Description>"])
def test_a_single_keyword_becomes_a_list(tmp_path, form):
    content = EMPTY_DOCUMENT.replace(b"/>", b' xmlns:dc="http://purl.org/dc/elements/1.1/"' + form)
    (tmp_path / "a.xmp").write_bytes(content)
    root = etree.fromstring(plan(tmp_path / "a.xmp", "sea").after)
    assert root.xpath("//*[name() = 'dc:subject']/*/*/text() | //@*[name() = 'dc:subject']") == ["cat", "sea"]


def test_the_raw_file_is_the_likeliest_owner_of_a_shared_sidecar():
    names = ["a.b.NEF", "a.b.dng", "a.b.JPG", "a.b.png", "a.b.mov"]
    folder = Namesakes([*names, "a.b.xmp", "a.b.txt", "a.xmp"])
    assert folder.rivals("a.b.png") == names and folder.shared_sidecar("a.b.png") == "a.b.xmp"


def test_a_sidecar_in_another_case_is_found_unless_it_is_another_files():
    folder = Namesakes(["a.jpg", "A.JPG.XMP", "b.jpg", "B.jpg", "B.jpg.xmp", "B.xmp", "B.jpg.png"])
    assert [folder.own_sidecar(name) for name in ("a.jpg", "b.jpg", "B.jpg")] == [
        "A.JPG.XMP",
        None,
        "B.jpg.xmp",
    ]
    assert [folder.shared_sidecar(name) for name in ("b.jpg", "B.jpg", "B.jpg.png")] == [None, "B.xmp", None]


def test_a_broken_sidecar_is_left_alone(tmp_path):
    (tmp_path / "a.xmp").write_bytes(EMPTY_DOCUMENT[:-9])
    with pytest.raises(UnreadableFile, match=r"a\.xmp was left alone"):
        plan(tmp_path / "a.xmp", "sea")


def test_someone_elses_edit_stops_both_writing_and_undoing(tmp_path):
    change = plan(tmp_path / "a.xmp", "sea")
    change.path.write_bytes(EMPTY_DOCUMENT)
    with pytest.raises(RegiontagError, match="changed meanwhile"):
        apply_change(change)
    with pytest.raises(RegiontagError, match="changed meanwhile"):
        undo(change)
    assert change.path.read_bytes() == EMPTY_DOCUMENT


def test_permissions_and_links_stay_and_the_date_moves(tmp_path):
    real = tmp_path / "real"
    real.write_bytes(EMPTY_DOCUMENT)
    real.chmod(0o640)
    os.utime(real, (0, 0))
    (tmp_path / "a.xmp").symlink_to(real)
    apply_change(plan(tmp_path / "a.xmp", "sea"))
    assert tags_in(real.read_bytes()) == ["sea"]
    assert real.stat().st_mode & 0o777 == 0o640
    assert real.stat().st_mtime > 0
    assert sorted(os.listdir(tmp_path)) == ["a.xmp", "real"]
