import base64
import errno
import io
import struct
import zlib

import cv2
import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from regiontag_core.errors import Outage, RegiontagError, UnreadableFile
from regiontag_core.media import colour
from regiontag_core.media.images import decode_picture, encode_keyframe, encode_preview
from regiontag_core.media.kinds import kind_of
from regiontag_core.vision.picture import Picture

QUADRANTS = np.array([[[200, 40, 40], [40, 180, 60]], [[50, 60, 200], [220, 210, 90]]], np.uint8)
CARD = QUADRANTS.repeat(32, 0).repeat(48, 1)
FORMATS = ["JPEG", "PNG", "TIFF", "WEBP", "GIF", "BMP", "AVIF", "HEIF", "JXL"]


def saved(pixels, format_name, **options):
    if format_name == "JXL":
        return bytes(imagecodecs.jpegxl_encode(pixels, **options))
    image = Image.fromarray(pixels) if isinstance(pixels, np.ndarray) else pixels
    stream = io.BytesIO()
    if format_name == "HEIF":
        pillow_heif.from_pillow(image).save(stream, **options)
    else:
        image.save(stream, format_name, **options)
    return stream.getvalue()


def tiff(samples, **options):
    stream = io.BytesIO()
    tifffile.imwrite(stream, samples, **options)
    return stream.getvalue()


def decoded(content, box=None):
    return decode_picture(io.BytesIO(content), box)


def difference(first, second):
    assert first.shape == second.shape
    return np.abs(first.astype(int) - second).mean()


def exif(orientation):
    block = Image.Exif()
    block[0x0112] = orientation
    return block.tobytes()


def turned(pixels, orientation):
    """Pillow's reading of the orientation is the reference."""
    image = Image.fromarray(pixels)
    image.info["exif"] = exif(orientation)
    return np.asarray(ImageOps.exif_transpose(image))


@pytest.fixture(scope="module")
def cards():
    return {format_name: saved(CARD, format_name) for format_name in FORMATS}


def test_every_sample_decodes(data):
    paths = [path for path in (data / "files").rglob("*") if kind_of(path.name) in ("photo", "raw")]
    assert len(paths) > 100
    for path in paths:
        picture = decoded(path.read_bytes())
        assert picture.rgb.dtype == np.uint8 and picture.rgb.shape[2] == 3 and picture.rgb.flags.c_contiguous
        assert min(768, max(picture.original_size)) <= max(picture.rgb.shape[:2]) <= 1024, path


@pytest.mark.parametrize("format_name", FORMATS)
def test_formats_give_the_same_picture(cards, format_name):
    picture = decoded(cards[format_name])
    assert picture.original_size == (96, 64)
    assert difference(picture.rgb, CARD) < 4


@pytest.mark.parametrize("format_name", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientations_and_boxes_within_them(format_name, orientation):
    content, expected = saved(CARD, format_name, exif=exif(orientation)), turned(CARD, orientation)
    picture = decoded(content)
    assert picture.original_size == expected.shape[1::-1]
    assert difference(picture.rgb, expected) < 4
    assert np.array_equal(decoded(content, (5, 20, 50, 31)).rgb, picture.rgb[20:51, 5:55])


def test_heic_is_turned_once():
    assert difference(decoded(saved(CARD, "HEIF", exif=exif(6))).rgb, turned(CARD, 6)) < 4


def test_a_p3_profile_and_p3_code_points_agree(data):
    path = data / "files/photoprism/Iceland-P3.jpg"
    stored = np.asarray(Image.open(path))
    expected = colour.code_points_to_srgb(stored, colour.DISPLAY_P3_PRIMARIES, colour.SRGB_TRANSFER)
    assert difference(stored, expected) > 4
    assert difference(decoded(path.read_bytes()).rgb, expected) < 0.5


def test_srgb_profiles_change_nothing(data):
    path = data / "files/photoprism/Iceland-sRGB.jpg"
    assert np.array_equal(decoded(path.read_bytes()).rgb, Image.open(path))


def test_code_points_are_read_from_heic_and_jpeg_xl():
    expected = colour.code_points_to_srgb(CARD, colour.BT2020_PRIMARIES, colour.PQ)
    heic = saved(
        CARD, "HEIF", color_primaries=9, transfer_characteristics=16, matrix_coefficients=9, chroma=444
    )
    assert difference(decoded(heic).rgb, expected) < 4
    # The card, from `cjxl -d 0 -x color_space=RGB_D65_202_Rel_PeQ`.
    jpeg_xl = base64.b64decode(
        "/woPBRCQR484HAAAAAACCAIBANwASyg31h+8V1AwBUbUv/sxxv135wWCAAAOlg"
        "FwIoVG2C0NkNj+BAisd/4vRgEGelvCsrRd3CidQw=="
    )
    assert np.array_equal(decoded(jpeg_xl).rgb, expected)


@pytest.mark.parametrize("bits", [10, 16])
def test_deep_jpeg_xl(bits):
    # imagecodecs marks deep samples as linear light, in which 21.6% is sRGB's 128.
    samples = np.full((8, 8, 3), 0.216 * 2**bits, np.uint16)
    assert (decoded(saved(samples, "JXL", bitspersample=bits, usecontainer=True)).rgb == 128).all()


def test_a_broken_profile_is_passed_over():
    assert np.array_equal(decoded(saved(CARD, "PNG", icc_profile=b"nonsense" * 30)).rgb, CARD)


def test_code_points_by_hand():
    def converted(rgb, primaries, transfer):
        return colour.code_points_to_srgb(np.array([[rgb]], np.uint8), primaries, transfer)[0, 0]

    # sRGB's red is (234, 51, 35) in Display P3. Diffuse white is 58% in PQ and 75% in HLG.
    assert converted([234, 51, 35], 12, 13) == pytest.approx([255, 0, 0], abs=3)
    assert converted([148] * 3, 9, colour.PQ) == pytest.approx([231] * 3, abs=2)
    assert converted([191] * 3, 9, colour.HLG) == pytest.approx([231] * 3, abs=2)
    assert converted([55] * 3, 1, colour.LINEAR) == pytest.approx([128] * 3, abs=1)


@pytest.mark.parametrize("format_name", ["PNG", "TIFF", "JXL"])
def test_transparency_lies_on_white(format_name):
    pixels = np.array([[[0, 0, 0, 0], [0, 100, 0, 128], [9, 8, 7, 255]]], np.uint8)
    assert decoded(saved(pixels, format_name)).rgb.tolist() == [[[255] * 3, [127, 177, 127], [9, 8, 7]]]
    grey = np.ascontiguousarray(pixels[..., 2:])
    assert decoded(saved(grey, format_name)).rgb[0, :, 0].tolist() == [255, 127, 7]


@pytest.mark.parametrize(
    "encode",
    [
        lambda: saved(Image.fromarray(CARD).convert("CMYK"), "JPEG"),
        lambda: saved(Image.fromarray(CARD).convert("CMYK"), "TIFF"),
        lambda: saved(Image.fromarray(CARD).convert("LAB"), "TIFF"),
        lambda: saved(Image.fromarray(CARD).quantize(), "PNG"),
        lambda: saved(CARD, "JPEG", progressive=True),
        lambda: saved(CARD, "MPO", save_all=True, append_images=[Image.new("RGB", (96, 64))]),
        lambda: bytes(imagecodecs.png_encode(CARD.astype(np.uint16) * 257)),
        lambda: tiff(CARD.astype(np.uint16) * 257, compression="zlib"),
        lambda: tiff(np.moveaxis(CARD, 2, 0).astype(np.uint16) * 257, photometric="rgb", planarconfig=2),
        lambda: tiff(CARD.astype(np.float32) / 255, photometric="rgb", compression="zlib", predictor=True),
        lambda: tiff(CARD, bigtiff=True, tile=(32, 32)),
        lambda: saved(CARD, "JXL", distance=1.0),
        lambda: bytes(imagecodecs.jpegxl_encode_jpeg(saved(CARD, "JPEG"))),
    ],
)
def test_variants_give_the_same_picture(encode):
    assert difference(decoded(encode()).rgb, CARD) < 4


@pytest.mark.parametrize(
    ("samples", "expected"),
    [
        (np.array([[0, 25700, 51400]], np.uint16), [0, 100, 200]),
        (np.array([[300, 400, 555]], np.uint16), [0, 100, 255]),
        (np.array([[0, 0.4, np.nan]], np.float32), [0, 102, 0]),
        (np.array([[-50, 50, 205]], np.float32), [0, 100, 255]),
    ],
)
def test_deep_greys(samples, expected):
    assert decoded(tiff(samples)).rgb[0, :, 0].tolist() == expected


def test_raw_gives_its_preview_and_not_its_thumbnail(data):
    content = (data / "files/photoprism/examples/canon_eos_6d.dng").read_bytes()
    assert max(Image.open(io.BytesIO(content)).size) <= 256
    assert decoded(content).rgb.shape == (683, 1024, 3)


def test_raw_without_a_preview_is_developed_upright():
    sensor = np.zeros((64, 96), np.uint16)
    sensor[:, :48] = 30000
    tags = [(50706, "B", 4, (1, 4, 0, 0)), (33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]
    picture = decoded(tiff(sensor, photometric="cfa", extratags=[*tags, (274, "H", 1, 6)]))
    assert picture.original_size == (64, 96)
    assert picture.rgb[:20].min() > 200 and picture.rgb[-20:].max() < 20


@pytest.mark.parametrize(
    ("size", "shape"), [((1, 1), (1, 1)), ((9000, 3), (1, 1024)), ((2500, 2001), (820, 1024))]
)
def test_sizes(size, shape):
    picture = decoded(saved(Image.new("RGB", size, (10, 20, 30)), "BMP"))
    assert (picture.original_size, picture.rgb.shape[:2]) == (size, shape)
    assert (picture.rgb == (10, 20, 30)).all()


def test_a_box_is_decoded_finer_than_the_whole():
    content = saved(cv2.resize(CARD, (3200, 2000), interpolation=cv2.INTER_NEAREST), "JPEG")
    assert decoded(content).rgb.shape == (500, 800, 3)
    assert difference(decoded(content, (1552, 968, 96, 64)).rgb, CARD) < 4
    assert decoded(content, (1600, 0, 1600, 1000)).rgb.shape == (500, 800, 3)


def test_boxes_are_clipped_or_refused(cards):
    assert np.array_equal(decoded(cards["PNG"], (-10, 40, 30, 99)).rgb, CARD[40:, :20])
    for box in [(96, 0, 5, 5), (-9, 0, 9, 5), (3, 3, 0, 5)]:
        with pytest.raises(RegiontagError, match="96 × 64") as raised:
            decoded(cards["JPEG"], box)
        assert not isinstance(raised.value, UnreadableFile)


def test_huge_pictures_are_refused_from_their_headers(cards):
    header = b"IHDR" + struct.pack(">II5B", 20000, 20000, 8, 2, 0, 0, 0)
    png = cards["PNG"][:12] + header + struct.pack(">I", zlib.crc32(header)) + cards["PNG"][33:]
    jpeg = cards["JPEG"].replace(struct.pack(">BHH", 8, 64, 96), struct.pack(">BHH", 8, 20000, 20000))
    # Not in eighths; a height of 18 bits; square; all else default.
    jpeg_xl = b"\xff\x0a" + (2 << 1 | 19999 << 3 | 1 << 21 | 1 << 24).to_bytes(4, "little")
    for content in (png, jpeg, jpeg_xl):
        with pytest.raises(UnreadableFile, match="20,000 × 20,000"):
            decoded(content)


@pytest.mark.parametrize("format_name", ["PNG", "TIFF", "BMP"])
@pytest.mark.parametrize("size", [(1, 1_000_001), (1_000_001, 1)])
def test_extreme_shapes_are_refused(format_name, size):
    with pytest.raises(UnreadableFile, match="limit for a side is 1,000,000"):
        decoded(saved(Image.new("L", size), format_name))


def test_a_tile_far_larger_than_its_picture_is_refused():
    content = tiff(CARD, tile=(48, 48), compression="zlib")
    for tag in (322, 323):
        content = content.replace(struct.pack("<HHII", tag, 4, 1, 48), struct.pack("<HHII", tag, 4, 1, 25600))
    with pytest.raises(UnreadableFile, match=r"needs 2\.0 GB"):
        decoded(content)


@pytest.mark.parametrize("shape", [(3, 9000), (9000, 3), (63, 90_000), (90_000, 63)])
def test_all_of_a_thin_picture_counts(shape):
    pixels = np.zeros(shape, np.uint8)
    lying = pixels if shape[0] < shape[1] else pixels.T
    lying[len(lying) * 2 // 3 :, : max(shape) // 2] = 240
    assert decoded(saved(pixels, "BMP")).rgb[..., 0].ravel().tolist() == [80] * 512 + [0] * 512


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "empty"), (b"hello", "not a picture"), (b"%!PS-Adobe-3.0", "not a picture")]
)
def test_other_content_is_unreadable(content, cause):
    with pytest.raises(UnreadableFile, match=cause):
        decoded(content)


@pytest.mark.parametrize("format_name", FORMATS)
def test_truncated_files_are_unreadable(format_name):
    content = saved(np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8), format_name)
    for length in (20, len(content) // 2, len(content) * 9 // 10):
        with pytest.raises(UnreadableFile):
            decoded(content[:length])


@pytest.mark.parametrize("format_name", FORMATS)
@given(position=st.floats(0, 0.99), byte=st.integers(0, 255))
def test_a_damaged_byte_gives_a_picture_or_a_clear_error(cards, format_name, position, byte):
    content = bytearray(cards[format_name])
    content[int(position * len(content))] = byte
    try:
        assert decoded(content).rgb.shape[2] == 3
    except UnreadableFile as error:
        assert str(error).startswith(("the ", "this "))


@pytest.mark.parametrize("format_name", FORMATS)
@pytest.mark.parametrize("failure", [Outage("the bucket is down"), OSError(errno.EIO, "I/O error")])
def test_a_failing_source_is_not_blamed_on_the_file(cards, format_name, failure):
    class Failing(io.BytesIO):
        def read(self, size=-1):
            content = super().read(size)
            if self.tell() > len(cards[format_name]) // 2:
                raise failure
            return content

    with pytest.raises(type(failure)) as raised:
        decode_picture(Failing(cards[format_name]))
    assert raised.value is failure


def test_previews_and_keyframes():
    picture = Picture(CARD.repeat(8, 0).repeat(8, 1))
    preview = Image.open(io.BytesIO(encode_preview(picture)))
    assert (preview.size, [name for name, _ in preview.applist]) == ((512, 341), ["APP0", "COM"])
    assert difference(decoded(encode_keyframe(picture)).rgb, picture.rgb) < 1
