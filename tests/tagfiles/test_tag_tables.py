import pytest

from regiontag.tagfiles import tables
from regiontag.tagfiles.tables import read_tag_table
from regiontag_core.errors import RegiontagError


@pytest.fixture
def read(tmp_path):
    def read_text(text):
        (tmp_path / "table").write_bytes(text.encode() if isinstance(text, str) else text)
        return read_tag_table(tmp_path / "table")

    return read_text


@pytest.mark.parametrize(
    "text",
    [
        "path,tags\nx/a.jpg,cat; sea\nb.jpg,Tiere|Bär\n",
        "\ufeffPATH;Tags\r\nx\\a.jpg;cat; sea\r\n;\r\n./b.jpg;Tiere|Bär\r\n",
        'My photos,\n\nKeywords , File name\r"cat, sea", x/a.jpg\rTiere|Bär,b.jpg',
        "sep=;\nfile;tag\nx/a.jpg;cat\nb.jpg;Tiere|Bär\nfile;tag\nx/a.jpg;sea\n# the end\n",
        "x/a.jpg\tcat\tsea\nb.jpg\tTiere|Bär\n",
        "Bild,Motiv\nx/a.jpg,cat,sea\nb.jpg,Tiere|Bär\n",
        "id,folder,filename,tag 1,tag 2\n1,x,a.jpg,cat,sea\n2,,b.jpg,Tiere|Bär\n",
        'SourceFile,XMP:Subject,TagsList\nx/a.jpg,"cat, sea",\nb.jpg,"Tiere, Bär",Tiere/Bär\n',
        ",image,labels\n0,x/a.jpg,\"['cat', 'sea']\"\n1,b.jpg,['Tiere|Bär']\n",
        'path,tags\nx/a.jpg,"cat\nsea"\nb.jpg,Tiere|Bär\n',
        '{"path": "x/a.jpg", "tags": ["cat", "sea"]}\n\n{"File": "b.jpg", "tag": "Tiere|Bär"}\n',
        '{"path": "x/a.jpg", "tags": [{"tag": "cat", "score": 0.9}, {"tag": "sea", "score": 0.5}]}\n'
        '{"path": "b.jpg", "tags": [{"tag": "Tiere|Bär", "score": 1}], "neighbours": [{"path": "c.jpg"}]}',
        '[{\n"SourceFile": "x/a.jpg",\n"Subject": ["cat", "sea"]\n},\n'
        '{"SourceFile": "b.jpg", "Subject": "Tiere|Bär"}]',
        "```csv\npath,tags\nx/a.jpg,cat; sea\nb.jpg,\x1b[32mTiere|Bär\x1b[0m\n```\n",
        '```json\n// mine\n{"path": "x/a.jpg", "tags": "cat; sea"}\n'
        '{"path": "b.jpg", "tag": "Tiere|Bär"}\n```',
    ],
)
def test_one_table_in_many_forms(read, tmp_path, text):
    pairs = {(row.path, tag) for row in read(text) for tag in row.tags}
    a, b = str(tmp_path / "x" / "a.jpg"), str(tmp_path / "b.jpg")
    assert pairs == {(a, "cat"), (a, "sea"), (b, "Tiere|Bär")}


def test_rows_keep_their_lines(read):
    rows = read('Title\npath,tags\n\na.jpg,"cat\nsea"\nb.jpg,\n')
    assert [(row.line, row.tags) for row in rows] == [(4, ["cat", "sea"]), (6, [])]
    rows = read('\n{"path": "a.jpg", "tags": [2019, null]}\n\n{"path": "b.jpg"}')
    assert [(row.line, row.tags) for row in rows] == [(2, ["2019"]), (4, [])]


@pytest.mark.parametrize(
    "text",
    [
        'path,tags\na.jpg,"Paris, France"\nb.jpg,cat; sea',
        'path,tag\na.jpg,"Paris, France"',
        '{"path": "a.jpg", "tags": ["Paris, France"]}',
    ],
)
def test_a_comma_can_be_part_of_a_tag(read, text):
    assert read(text)[0].tags == ["Paris, France"]


@pytest.mark.parametrize("odd", ["wink ;)", "sad ;-(", "R&amp;D"])
def test_a_semicolon_that_separates_nothing_changes_no_row(read, odd):
    rows = read(f'path,tags\na.jpg,"cat, sea"\nb.jpg,{odd}\nc.jpg,"dog, {odd}"\n')
    assert [row.tags for row in rows] == [["cat", "sea"], [odd], ["dog", odd]]


def test_rows_that_repeat_themselves_are_one(read):
    assert [(row.line, row.tags) for row in read("path,tags\n" + "a.jpg,cat\na.jpg,sea\n" * 9000)] == [
        (2, ["cat", "sea"])
    ]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: "path,tag\n" + "".join(f"a.jpg,t{n}\n" for n in range(6000)), "line 5002: .* 5,000 tags"),
        (lambda: "path,tag\n" + "a.jpg,t\n" * 60_000, "line 50003: .* 5,000 tags"),
        (lambda: "path,tags\na.jpg" + ",t" * 600_000, "line 2: this row is longer"),
        (lambda: '{"path": "a.jpg", "tags": [' + '"t",' * 600_000 + '"t"]}', "line 1: this row is longer"),
    ],
)
def test_too_much_for_one_picture_is_refused(read, make, message):
    with pytest.raises(RegiontagError, match=message):
        read(make())


def test_absolute_paths_and_addresses(read, tmp_path):
    far = tmp_path.parent / "far away.jpg"
    rows = read(f"path,tags\ns3://b/x//a.jpg,a\n{far},b\n{far.as_uri()},c\n../far away.jpg,d\n")
    assert [row.path for row in rows] == ["s3://b/x//a.jpg", str(far), str(far), str(far)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('path,tags\na.jpg,"a, b"\nb.jpg,"c, d"\nc.jpg,e; f', "line 4: a semicolon .* line 2"),
        ("path,tags\nBär.jpg,cat".encode("cp1252"), "line 2: this is not UTF-8"),
        ("", "line 1: found no column"),
        ("path\na.jpg\n", "line 1: found no column"),
        ("path,tags\na.jpg,cat\n,sea\n", "line 3: this row names no file"),
        ('path,tags\na.jpg,"cat\nb.jpg,sea\n', "line 2: a quote opens"),
        ("path,tags\nme, you.jpg,cat\n", "line 2: 3 cells where 2"),
        ("path,tags,note\na.jpg,cat,sea,nice\n", "line 2: 4 cells where 3"),
        ("a.jpg,cat,0.93\n", "line 1: 3 cells where 2"),
        ("path,place,animal\na.jpg,sea,cat\n", "line 1: which of path, place, animal"),
        ("path,tags\na.jpg,Bär".encode("cp1252"), "line 2: this is not UTF-8"),
        ("path,tags\na.jpg,cat".encode("utf-16"), "line 1: this is not UTF-8"),
        ('{"path": "a.jpg"}\n{"path": "b.jpg", "ta', "line 2: not valid JSON"),
        ("path,tags\na.jpg,c\0at", "line 2: a NUL character"),
        ('{"url": "a.jpg", "tags": []}', 'line 1: no "path"'),
        ('{"path": "a.jpg", "tags": {"cat": 1}}', "line 1: .* is not a list of tags"),
        ('{"path": "a.jpg", "motifs": ["cat"]}', 'line 1: no record has "tags"'),
    ],
)
def test_errors_name_line_and_cause(read, text, message):
    with pytest.raises(RegiontagError, match=message):
        read(text)


def test_missing_and_oversized_tables(tmp_path):
    with pytest.raises(RegiontagError, match="cannot read"):
        read_tag_table(tmp_path / "table")
    with open(tmp_path / "table", "wb") as stream:
        stream.truncate(tables.MAX_TABLE_BYTES + 1)
    with pytest.raises(RegiontagError, match="larger than 100 MB"):
        read_tag_table(tmp_path / "table")
