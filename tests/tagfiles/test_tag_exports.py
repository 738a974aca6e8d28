import csv
import io
import json
import shutil

import av
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from regiontag.tagfiles.exiftool_table import plan_row, write_exiftool_table
from regiontag.tagfiles.export_record import ExportRecord
from regiontag.tagfiles.fields import KeywordEdit
from regiontag.tagfiles.keywords import read_embedded
from regiontag.tagfiles.tables import read_tag_table
from regiontag.tagfiles.webvtt import write_webvtt
from regiontag.tagfiles.writers import spreadsheet_safe, write_csv, write_jsonl, write_parquet
from regiontag_core.tag_names import merge_tags

SHOT = ExportRecord("/v.mp4", ["cat", "=1"], [("sea, blue", 0.5)], ["dog"], 0.0, 1.2)


def text_of(write, records):
    out = io.StringIO()
    write(records, out)
    return out.getvalue()


def exiftool_table(paths, tags):
    rows = []
    for path in paths:
        with open(path, "rb") as stream:
            rows.append(plan_row(str(path), read_embedded(stream), KeywordEdit(tags)))
    return text_of(write_exiftool_table, filter(None, rows))


def test_csv():
    assert list(csv.reader(io.StringIO(text_of(write_csv, [SHOT])))) == [
        ["path", "tags", "proposed", "scores", "rejected", "start", "end"],
        ["/v.mp4", "cat; '=1", '"sea, blue"', "0.500", "dog", "0.000", "1.200"],
    ]


@pytest.mark.parametrize("text", ["=1", "+1", "-1", "@a", "\tx", " =1", "'=1"])
def test_formulas_are_guarded(text):
    assert spreadsheet_safe(text) == f"'{text}"
    assert spreadsheet_safe(f"a{text}") == f"a{text}"


@pytest.mark.parametrize("write", [write_csv, write_jsonl])
@given(
    st.lists(st.lists(st.text("a\"',;=[]|/\\ #&)D猫", max_size=5), max_size=3).map(merge_tags), min_size=1)
)
def test_tags_read_back_and_proposals_do_not(tmp_path_factory, write, tag_lists):
    table = tmp_path_factory.getbasetemp() / "export"
    records = [
        ExportRecord(str(table.with_name(f"a, {number}.jpg")), tags, [("new", 0.5)], ["no"])
        for number, tags in enumerate(tag_lists)
    ]
    table.write_text(text_of(write, records), encoding="utf-8")
    assert [(row.path, row.tags, row.rejected) for row in read_tag_table(table)] == [
        (record.path, record.tags, ["no"]) for record in records
    ]


def test_parquet_holds_what_json_lines_holds(tmp_path):
    with open(tmp_path / "out", "wb") as out:
        write_parquet(iter([SHOT, ExportRecord("/\udcff.jpg", [])]), out)
    shot, photo = pq.read_table(tmp_path / "out").to_pylist()
    assert shot == json.loads(text_of(write_jsonl, [SHOT]))
    assert shot["proposed"] == [{"tag": "sea, blue", "score": 0.5}]
    assert (photo["path"], photo["start"]) == ("/\\udcff.jpg", None)


def test_json_lines_keeps_a_name_that_is_not_utf_8():
    line = text_of(write_jsonl, [ExportRecord("/\udcff.jpg", [])]).encode()
    assert json.loads(line)["path"] == "/\udcff.jpg"


def test_webvtt():
    shots = [
        ExportRecord("/v.mp4", ["<b> --> &"], start=3599.9996, end=3661.5),
        ExportRecord("/v.mp4", [], start=1.2, end=3.0),
        SHOT,
    ]
    text = text_of(write_webvtt, shots)
    assert text == (
        "WEBVTT\n\n00:00:00.000 --> 00:00:01.200\ncat; =1; sea, blue\n\n"
        "01:00:00.000 --> 01:01:01.500\n&lt;b&gt; --&gt; &amp;\n"
    )
    with av.open(io.BytesIO(text.encode())) as subtitles:
        assert [cue.pts for cue in subtitles.demux() if cue.size] == [0, 3_600_000]


def test_exiftool_applies_the_table_and_loses_nothing(data, tmp_path, exiftool, exiftool_reads, awkward_tags):
    folder = tmp_path / "Föto, s"
    folder.mkdir()
    for sample in (
        "albums/nature/prairie_falcon.jpg",
        "metadata/tags/picasa.jpg",
        "metadata/faces/portrait.jpg",
    ):
        shutil.copyfile(data / "files/immich" / sample, folder / sample.rpartition("/")[2])
    Image.new("RGB", (8, 8)).save(folder / "plain.jpg")
    exiftool("-overwrite_original", "-HierarchicalSubject+=Other Keywords", folder / "prairie_falcon.jpg")
    fields = ["-Subject", "-HierarchicalSubject", "-TagsList", "-Keywords", "-RegionName", folder]
    before = exiftool_reads(*fields)
    table = tmp_path / "table.csv"
    table.write_text(exiftool_table(before, awkward_tags), encoding="utf-8")

    exiftool(f"-csv={table}", "-sep", "||", "-overwrite_original", "-r", folder)

    after = exiftool_reads(*fields)
    for row in read_tag_table(table):
        old, new = before[row.path], after[row.path]
        assert all(set(entries) <= set(new[name]) for name, entries in old.items())
        assert {*awkward_tags} <= set(new["HierarchicalSubject"])
        assert {tag.replace("|", "/") for tag in awkward_tags} <= set(new["TagsList"])
        assert {"Paris, France", "猫", "=1+1", *old.get("Keywords", [])} <= set(new["Subject"])
        with open(row.path, "rb") as stream:
            assert read_embedded(stream).fields().tags() == row.tags
    assert len(exiftool_table(before, awkward_tags).splitlines()) == 1


@pytest.mark.parametrize(
    ("tags", "written"), [(["=1", "cat"], ["cat", "=1"]), (["-5", "@me"], ["-5", "@me"])]
)
def test_no_cell_of_the_exiftool_table_is_a_formula(tmp_path, exiftool, exiftool_reads, tags, written):
    photo, table = tmp_path / "a.jpg", tmp_path / "table.csv"
    Image.new("RGB", (8, 8)).save(photo)
    table.write_text(exiftool_table([photo], tags))
    assert not any(
        cell.startswith(tuple("=+-@")) for row in csv.reader(table.read_text().splitlines()) for cell in row
    )
    exiftool(f"-csv={table}", "-sep", "||", photo)
    assert exiftool_reads("-Subject", photo) == {str(photo): {"Subject": written}}
