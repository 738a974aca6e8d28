import io
import shutil
import struct
import subprocess
import sys

import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, PngImagePlugin

from regiontag.tagfiles.keywords import read_embedded, read_sidecar
from regiontag_core.errors import UnreadableFile


def packet(body):
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        '<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/"'
        f' xmlns:r="http://www.metadataworkinggroup.com/schemas/regions/">{body}'
        "</rdf:Description></rdf:RDF></x:xmpmeta>"
    ).encode()


def subject(*tags):
    return packet(
        f"<dc:subject><rdf:Bag>{''.join(f'<rdf:li>{t}</rdf:li>' for t in tags)}</rdf:Bag></dc:subject>"
    )


def picture(kind, **options):
    stream = io.BytesIO()
    Image.new("RGB", (16, 16), "teal").save(stream, kind, **options)
    return stream.getvalue()


def with_iptc(jpeg, *keywords):
    records = b"".join(b"\x1c\x02\x19" + struct.pack(">H", len(word)) + word for word in keywords)
    segment = b"Photoshop 3.0\08BIM\x04\x04\0\0" + struct.pack(">I", len(records)) + records
    return jpeg[:2] + b"\xff\xed" + struct.pack(">H", len(segment) + 2) + segment + jpeg[2:]


def tags_of(content):
    return read_embedded(io.BytesIO(content)).fields().tags()


def test_every_sample_agrees_with_exiftool(data, exiftool_reads):
    flat = ["XMP-dc:Subject", "IPTC:Keywords", "XPKeywords", "HierarchicalSubject", "TagsList"]
    faces = ["RegionName", "RegionPersonDisplayName", "PersonInImage", "ImageRegionPersonInImage"]
    found = exiftool_reads("-r", "-ext", "*", *(f"-{name}" for name in flat + faces), data / "files")
    tagged = 0
    for path, fields in found.items():
        with open(path, "rb") as stream:
            ours = read_sidecar(stream) if path.endswith(".xmp") else read_embedded(stream)
        tags = (ours.fields if path.endswith(".xmp") else ours.fields()).tags()
        paths = {
            *fields.get("HierarchicalSubject", []),
            *(t.replace("/", "|") for t in fields.get("TagsList", [])),
        }
        words = {word for name in ("Subject", "Keywords", "XPKeywords") for word in fields.get(name, [])}
        levels = {level for tag in paths for level in tag.split("|")}
        assert set(tags) == paths | (words - levels), path
        assert set(map(str.strip, ours.people)) - {""} == {
            person for name in faces for person in fields.get(name, [])
        }, path
        tagged += bool(tags)
    assert len(found) > 150
    assert tagged > 20


@pytest.fixture(scope="module")
def formats(data, exiftool, tmp_path_factory):
    """A file of each format, given XMP, IPTC and Windows keywords by exiftool."""
    folder = tmp_path_factory.mktemp("formats")
    for kind in ("jpeg", "png", "tiff", "webp", "gif", "avif"):
        (folder / f"a.{kind}").write_bytes(picture(kind))
    pillow_heif.from_pillow(Image.new("RGB", (16, 16))).save(folder / "a.heic")
    shutil.copyfile(data / "files/photoprism/examples/canon_eos_6d.dng", folder / "a.dng")
    shutil.copyfile(data / "videos/bikes.mp4", folder / "a.mp4")
    # The container is real; the code stream is only its signature, which is all that metadata tools look at.
    jxl = b"\0\0\0\x0cJXL \r\n\x87\n\0\0\0\x14ftypjxl \0\0\0\0jxl \0\0\0\x18jxlc\xff\x0a" + bytes(14)
    (folder / "a.jxl").write_bytes(jxl)
    keywords = ["-HierarchicalSubject=動物|猫", "-IPTC:Keywords=Köln", "-XPKeywords=żółw;sea"]
    exiftool("-overwrite_original", "-m", *keywords, folder)
    return folder


@pytest.mark.parametrize(
    ("kinds", "tags"),
    [
        ("jpeg png tiff dng", {"動物|猫", "Köln", "żółw", "sea"}),
        ("webp heic avif jxl", {"動物|猫", "żółw", "sea"}),
        ("gif mp4", {"動物|猫"}),
    ],
)
def test_formats(formats, kinds, tags):
    for kind in kinds.split():
        assert set(tags_of((formats / f"a.{kind}").read_bytes())) == tags, kind


@given(st.randoms(use_true_random=False))
def test_damaged_files_never_raise(formats, random):
    for kind in ("jpeg", "png", "tiff", "webp", "gif", "avif", "heic", "jxl"):
        content = bytearray((formats / f"a.{kind}").read_bytes())
        for _ in range(4):
            content[random.randrange(min(len(content), 700))] = random.choice([0, 1, 127, 255])
        assert all(tags_of(content)) and all(tags_of(content[: random.randrange(len(content))]))


def test_raw_with_its_keywords_in_the_preview():
    raf = b"FUJIFILMCCD-RAW ".ljust(84, b"\0") + struct.pack(">I", 88) + picture("jpeg", xmp=subject("cat"))
    assert tags_of(raf) == ["cat"]


def test_big_tiff_and_compressed_png_text():
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", subject("cat").decode(), zip=True)
    assert tags_of(picture("png", pnginfo=text)) == ["cat"]
    assert tags_of(picture("tiff", big_tiff=True, tiffinfo={700: subject("cat")})) == ["cat"]


def test_xmp_that_overflows_a_jpeg_segment(tmp_path, exiftool):
    tags = [f"{number}{'x' * 700}" for number in range(100)]
    (tmp_path / "a.jpg").write_bytes(picture("jpeg"))
    (tmp_path / "a.xmp").write_bytes(subject(*tags))
    exiftool("-tagsfromfile", tmp_path / "a.xmp", "-xmp:all", tmp_path / "a.jpg")
    assert tags_of((tmp_path / "a.jpg").read_bytes()) == tags


def test_the_size_of_the_picture_does_not_matter():
    jpeg = bytearray(picture("jpeg", xmp=subject("cat")))
    struct.pack_into(">HH", jpeg, jpeg.index(b"\xff\xc0") + 5, 30000, 30000)
    assert tags_of(jpeg) == ["cat"]


def test_undeclared_iptc_is_utf_8_or_latin():
    assert tags_of(with_iptc(picture("jpeg"), "Köln".encode(), "Zürich".encode("cp1252"))) == [
        "Köln",
        "Zürich",
    ]


def test_cut_and_lossy_iptc_copies_are_not_new_tags():
    jpeg = picture("jpeg", xmp=subject("x" * 70, "Łódź"))
    assert tags_of(with_iptc(jpeg, b"x" * 64, b"?\xf3d?", b"sea")) == ["x" * 70, "Łódź", "sea"]


def test_damage_in_one_block_spares_the_rest():
    cut = subject("cat", "dog").partition(b"</rdf:Bag>")[0]
    jpeg = picture("jpeg", xmp=cut, exif=b"Exif\0\0II*\0\xff\xff\xff\x7f")
    assert tags_of(with_iptc(jpeg, b"sea")) == ["cat", "dog", "sea"]


def test_padded_xmp():
    assert tags_of(picture("jpeg", xmp=b"\n" + subject("cat") + b"  \0\0")) == ["cat"]


def test_only_face_regions_name_people():
    regions = (
        '<rdf:li r:Name="Ann" r:Type="Face"/><rdf:li><rdf:Description r:Name="Rex" r:Type="Pet"/></rdf:li>'
        '<rdf:li rdf:parseType="Resource"><r:Name>Bo</r:Name></rdf:li>'
    )
    body = f"<r:Regions><r:RegionList><rdf:Bag>{regions}</rdf:Bag></r:RegionList></r:Regions>"
    assert read_sidecar(io.BytesIO(packet(body))).people == ["Ann", "Bo"]


@pytest.mark.parametrize("content", [b"", b"<html/>", subject("cat")[:-20], b"\xff\xd8\xff"])
def test_a_broken_sidecar_is_refused(content):
    with pytest.raises(UnreadableFile):
        read_sidecar(io.BytesIO(content))


def test_entities_are_not_expanded(tmp_path):
    (tmp_path / "note").write_text("private")
    content = f'<!DOCTYPE x [<!ENTITY e SYSTEM "{(tmp_path / "note").as_uri()}">]>'.encode() + subject("&e;")
    with pytest.raises(UnreadableFile, match="DOCTYPE"):
        read_sidecar(io.BytesIO(content))
    assert tags_of(picture("jpeg", xmp=content)) == []


def test_importing_loads_no_large_library():
    modules = ", ".join(f"regiontag.tagfiles.{m}" for m in ("keywords", "tables", "writers", "sidecars"))
    check = f"import sys, {modules}; sys.exit(bool({{'lxml', 'PIL', 'pyarrow'}} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
