"""A flaw that costs no pixels is passed over, and one that does is reported."""

import io
import shutil
import struct
import subprocess
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from regiontag_core.errors import UnreadableFile
from regiontag_core.media.images import decode_picture

PHOTO = Image.fromarray(np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8))
TURNED = Image.Exif()
TURNED[0x0112] = 6


def saved(format_name, image=PHOTO, **options):
    stream = io.BytesIO()
    image.save(stream, format_name, exif=TURNED, **options)
    return stream.getvalue()


def pixels(content):
    return decode_picture(io.BytesIO(content)).rgb


JPEGS = {
    "baseline": saved("JPEG"),
    "progressive": saved("JPEG", progressive=True),
    "restarts": saved("JPEG", restart_marker_blocks=2),
    "progressive with restarts": saved("JPEG", progressive=True, restart_marker_blocks=2),
    "grey": saved("JPEG", PHOTO.convert("L"), progressive=True),
    "CMYK": saved("JPEG", PHOTO.convert("CMYK")),
}
ENDINGS = {
    "nothing": b"",
    "half a marker": b"\xff",
    "zeros": bytes(999),
    "erased flash": b"\xff" * 999,
    "a maker's trailer": b"\0\0\1\n\x0e\0\0\0Image_UTC_Data1600000000000SEFHk\0\0\0SEFT",
    "a motion photo's video": b"\0\0\0\x18ftypmp42" + np.random.default_rng(1).bytes(9000),
    "another view": JPEGS["baseline"],
}


@pytest.mark.parametrize("kind", JPEGS)
@pytest.mark.parametrize("ending", ENDINGS)
def test_a_jpeg_needs_no_end_marker(kind, ending):
    assert np.array_equal(pixels(JPEGS[kind][:-2] + ENDINGS[ending]), pixels(JPEGS[kind]))


def test_zeros_that_code_a_plain_area_are_not_padding():
    plain = Image.new("L", (272, 264), 30)
    plain.paste(PHOTO.convert("L").crop((0, 0, 8, 8)))
    content = saved("JPEG", plain, optimize=True)
    assert content[:-2].endswith(bytes(100))
    assert np.array_equal(pixels(content[:-2]), pixels(content))
    with pytest.raises(UnreadableFile, match="cut short"):
        pixels(content[:-50])


@pytest.mark.parametrize("kind", JPEGS)
@given(share=st.floats(0.01, 0.95), ending=st.sampled_from(["nothing", "zeros", "erased flash"]))
def test_a_jpeg_that_lacks_pixels_fails(kind, share, ending):
    content = JPEGS[kind]
    with pytest.raises(UnreadableFile, match="cut short"):
        pixels(content[: int(share * len(content))] + ENDINGS[ending])


@pytest.mark.parametrize("kind", ["progressive", "restarts", "progressive with restarts"])
def test_a_jpeg_cut_at_a_marker_fails(kind):
    content = JPEGS[kind]
    markers = [at for at in range(20, len(content) - 2) if content[at] == 0xFF and content[at + 1] >= 0xC0]
    assert len(markers) > 10
    for position in markers:
        with pytest.raises(UnreadableFile, match="cut short"):
            pixels(content[:position])


@pytest.mark.parametrize(
    "flaw",
    [
        b"stray\xff\x05bytes",
        b"\xff\xd8",
        b"\xff\xe0\0\x06JFIF",
        b"\xff\xee\0\x07Adobe",
        b"\xff\xe2\0\x0eICC_PROFILE\0",
        b"\xff\xed\0\x16Photoshop 3.0\x008BIM\4\4",
    ],
)
def test_malformed_jpeg_metadata_is_passed_over(flaw):
    content = JPEGS["baseline"]
    assert np.array_equal(pixels(content[:20] + flaw + content[20:]), pixels(content))


def chunk(name, body, error=0):
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body) ^ error)


def test_a_png_needs_only_its_pixels():
    content = saved("PNG")
    flaws = [chunk(b"tEXt", b"a\0b", error=1), chunk(b"iCCP", b"a\0\1b"), chunk(b"pHYs", b"a")]
    endings = [b"", bytes(50), chunk(b"tEXt", b"a\0" + b"b" * 99)[:40]]
    for flawed in [
        *(content[:33] + flaw + content[33:] for flaw in flaws),
        *(content[:-12] + ending for ending in endings),
    ]:
        assert np.array_equal(pixels(flawed), pixels(content))


def test_a_webp_may_be_cut_in_its_metadata():
    content = saved("WEBP", xmp=b"x" * 100)
    assert np.array_equal(pixels(content[:-30]), pixels(content))


@pytest.mark.skipif(not shutil.which("exiftool"), reason="needs exiftool")
def test_a_panorama_is_ready_and_stays_one_picture_when_tagged(collection, tmp_path):
    folder = tmp_path / "photos"
    folder.mkdir()
    (folder / "panorama.jpg").write_bytes(JPEGS["baseline"][:-2])
    (folder / "broken-off.jpg").write_bytes(JPEGS["baseline"][:-400])
    collection.add(folder, method="whole-curvelet")
    broken, panorama = sorted(collection.entries(), key=lambda entry: entry.path)
    assert (broken.status, panorama.status) == ("failed", "ready")
    assert "cut short" in broken.cause

    subprocess.run(["exiftool", "-q", "-XMP:Subject=sea", folder / "panorama.jpg"], check=True)
    collection.add(folder, method="whole-curvelet")
    (tagged,) = collection.entries(folder / "panorama.jpg")
    assert (tagged.id, tagged.status, tagged.tags) == (panorama.id, "ready", ["sea"])
