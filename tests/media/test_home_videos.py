"""The containers of camcorders, discs and old software."""

import io
import math
from collections import defaultdict
from fractions import Fraction
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from regiontag_core.media.video import probe_video, scan_window, survey_video
from tests.media.home_videos import recording, scene, scenes, without_timestamps

FRAMES = scenes(37, 48, 61, 25)
BORDERS = np.array([0, 37, 85, 146, 171]) / 25
# Grain makes each frame fill packets of its own, as a camera's do.
GRAINY = [
    np.clip(pixels + np.random.default_rng(number).integers(-9, 10, (64, 96, 1)), 0, 255).astype(np.uint8)
    for number, pixels in enumerate(FRAMES)
]
OPEN_GROUPS = {"x264-params": "open-gop=1:b-adapt=0:bframes=3"}
AVCHD = {"mpegts_m2ts_mode": "1", "output_ts_offset": "5000"}


def joined(container, codec, muxing=None, **options):
    return recording(GRAINY[:85], container, codec, **options) + recording(
        GRAINY[85:], container, codec, muxing=muxing, **options
    )


MAKERS = {
    "mjpeg.AVI": lambda: recording(FRAMES, "avi", "mjpeg", sound="mp2"),
    "xvid.avi": lambda: recording(GRAINY, "avi", "mpeg4", bf="2"),
    "h264.avi": lambda: recording(GRAINY, "avi", "libx264", **OPEN_GROUPS),
    "no index.avi": lambda: recording(GRAINY, "avi", "msmpeg4").rpartition(b"idx1")[0],
    "avchd.MTS": lambda: recording(GRAINY, "mpegts", "libx264", muxing=AVCHD, flags="+ildct", **OPEN_GROUPS),
    "clock wraps.ts": lambda: recording(GRAINY, "mpegts", "libx264", muxing={"output_ts_offset": "95440"}),
    "few timestamps.ts": lambda: without_timestamps(recording(GRAINY, "mpegts", "libx264")),
    "clock restarts.m2ts": lambda: joined("mpegts", "libx264"),
    "clock leaps.TOD": lambda: joined("mpegts", "mpeg2video", {"output_ts_offset": "900"}, bf="2"),
    "clock restarts.VOB": lambda: joined("dvd", "mpeg2video", bf="2", qmax="2"),
    "camcorder.MOD": lambda: recording(GRAINY, "vob", "mpeg2video", bf="2", qmax="2", sound="ac3"),
    "few timestamps.mpg": lambda: recording(FRAMES, "mpeg", "mpeg1video", bf="2"),
    "bare.m2v": lambda: recording(GRAINY, "mpeg2video", "mpeg2video", bf="2"),
    "holiday.wmv": lambda: recording(GRAINY, "asf", "wmv2", qmax="2"),
    "web.flv": lambda: recording(GRAINY, "flv", "flv"),
    "screen.ogv": lambda: recording(FRAMES, "ogg", "libvpx"),
    "studio.mxf": lambda: recording(GRAINY, "mxf", "mpeg2video", bf="2"),
}


@cache
def made(name):
    return MAKERS[name]()


def surveyed(content, most_bytes):
    landmarks, finished = [], False
    while not finished:
        landmarks, finished = survey_video(io.BytesIO(content), landmarks, most_bytes)
    return landmarks


def borders(content, window, landmarks=()):
    stream = io.BytesIO(content)
    count = math.ceil(probe_video(stream, landmarks).duration / window)
    scans = [
        scan_window(stream, number * window, (number + 1) * window, landmarks) for number in range(count)
    ]
    return [0, *(cut for scan in scans for cut in scan.cuts), max(scan.end for scan in scans)]


def only_picture(content):
    ((_, picture),) = scan_window(io.BytesIO(content), 0, 60).keyframes
    return picture


def test_a_library_of_home_videos_gives_their_shots_and_skips_look_alikes(collection, tmp_path):
    folder = tmp_path / "library"
    folder.mkdir()
    files = {name: made(name) for name in MAKERS}
    tape = scenes(8, 8, size=(720, 576))
    files |= {"tape.dv": recording(tape, "dv", "dvvideo"), "tape.avi": recording(tape, "avi", "dvvideo")}
    others = {
        "song.wma": recording([], "asf", None, sound="wmav2"),
        "song.asf": recording([], "asf", None, sound="wmav2"),
        "song.wav": recording([], "wav", None, sound="pcm_s16le"),
        "song.ogg": recording([], "ogg", None, sound="libopus"),
        "song.mka": recording([], "matroska", None, sound="mp2"),
        "memo.m4a": recording([], "mp4", None, sound="aac"),
        "radio.ts": recording([], "mpegts", None, sound="mp2"),
        "sound.mxf": recording([], "mxf_opatom", None, sound="pcm_s16le"),
        "subtitles.sub": b"\0\0\1\xba\x44\0\4\0\4\1\1\x89\xc3\xf8\0\0\1\xbd" + bytes(2030),
        "app.ts": b"Graph.draw();\n" * 400,
        "module.mts": b"export const answer = 42;\n",
        "empty.ts": b"",
        "go.mod": b"module example.org/photos\n\ngo 1.22\n",
        "tune.mod": bytes(1080) + b"M.K." + bytes(3000),
        "flat.dat": b"G\x10\x10\x10" * 2000,
    }
    for name, content in (files | others).items():
        (folder / name).write_bytes(content)

    added = collection.add(folder, method="whole-curvelet")

    assert added.failures == []
    assert added.skipped == {"not a picture or video": len(others)}
    shots = defaultdict(list)
    for entry in collection.entries():
        assert entry.status == "ready"
        shots[Path(entry.path).name].append(entry)
    assert shots.keys() == files.keys()
    for name, entries in shots.items():
        expected = [0, 0.32, 0.64] if name.startswith("tape") else BORDERS
        found = [*(entry.start for entry in entries), entries[-1].end]
        assert found == pytest.approx(expected, abs=0.02), name


@pytest.mark.parametrize("name", MAKERS)
def test_shots_do_not_depend_on_the_window_or_on_landmarks(name):
    content = made(name)
    whole = borders(content, 60)
    assert whole == pytest.approx(BORDERS, abs=0.02)
    assert borders(content, 0.3, surveyed(content, 1)) == whole
    assert borders(content, 0.96, surveyed(content, len(content))) == whole
    assert borders(content, 2.5) == whole


@pytest.mark.parametrize(("container", "codec"), [("mpeg", "mpeg2video"), ("asf", "wmv2")])
def test_a_coarse_key_frame_is_not_a_cut(data, container, codec):
    for number in (76, 99):
        photos = [
            Image.open(data / f"corel1k/tagged/{each}.jpg").resize((352, 288)) for each in (number, 950)
        ]
        content = recording([np.asarray(photo) for photo in photos for _ in range(30)], container, codec)
        assert borders(content, 60) == pytest.approx([0, 1.2, 2.4], abs=0.05)


def test_a_landmark_that_is_missed_costs_only_time():
    content = made("avchd.MTS")
    astray = [landmark._replace(position=landmark.position + 1) for landmark in surveyed(content, 1)]
    assert borders(content, 1, astray) == pytest.approx(BORDERS)


def test_a_window_reads_little_of_a_long_recording():
    class Counting(io.BytesIO):
        count = 0

        def read(self, size=-1):
            content = super().read(size)
            self.count += len(content)
            return content

    content = made("clock restarts.m2ts") * 60
    stream, start = Counting(content), 59 * BORDERS[-1]
    scan = scan_window(stream, start + 0.5, start + 4, surveyed(content, len(content)))
    assert scan.cuts == pytest.approx(start + BORDERS[1:3])
    assert stream.count < len(content) / 5


def test_a_recording_too_long_for_one_task_is_surveyed_by_several(collection, tmp_path):
    parts = [recording(scenes(60, first=seed), "dvd", "mpeg2video") for seed in range(3)]
    with open(tmp_path / "long.vob", "wb") as file:
        for part in parts:
            file.write(part)
            for _ in range(4200 if part is parts[0] else 0):  # 275 MB of padding packets, left as holes.
                file.write(b"\0\0\1\xbe\xff\xff")
                file.seek(0xFFFF, io.SEEK_CUR)
    collection.add(tmp_path / "long.vob", method="whole-curvelet")
    assert [entry.start for entry in collection.entries()] == pytest.approx([0, 2.4, 4.8], abs=0.05)


def test_ntsc_times_do_not_drift():
    content = recording(FRAMES, "mpegts", "libx264", rate=Fraction(30000, 1001))
    assert borders(content, 1, surveyed(content, 1)) == pytest.approx(BORDERS * 25 * 1001 / 30000, abs=1e-3)


@pytest.mark.parametrize(("container", "codec"), [("avi", "mjpeg"), ("flv", "libx264"), ("asf", "wmv2")])
def test_a_picture_that_stays_keeps_its_time(container, codec):
    numbers = [number + 500 * (number >= 37) for number in range(len(FRAMES))]
    content = recording(FRAMES, container, codec, numbers=numbers)
    assert borders(content, 4, surveyed(content, 1))[1:] == pytest.approx(BORDERS[1:] + 20, abs=0.02)


@pytest.mark.parametrize("name", ["xvid.avi", "avchd.MTS", "camcorder.MOD", "holiday.wmv", "web.flv"])
def test_a_recording_that_was_broken_off_gives_what_it_has(name):
    content = made(name)[: len(made(name)) * 7 // 10]
    *starts, end = borders(content, 1, surveyed(content, 1))
    assert starts == pytest.approx(BORDERS[:3], abs=0.02)
    assert 4 < end < 5.6


def test_interlaced_movement_leaves_no_comb():
    fields = scene(0)
    fields[1::2] = np.roll(fields, 12, axis=1)[1::2]
    picture = only_picture(recording([fields] * 9, "mpegts", "libx264", flags="+ildct", crf="8"))

    def comb(pixels):
        return np.abs(np.diff(pixels.astype(int), 2, axis=0)).mean()

    assert comb(picture.rgb) < comb(fields) / 10


def test_a_tape_s_pixels_are_made_square():
    assert only_picture(recording(scenes(2, size=(720, 576)), "avi", "dvvideo")).original_size == (768, 576)


def test_playlists_under_a_video_s_name_are_not_followed(collection, tmp_path):
    folder, target = tmp_path / "library", tmp_path / "library" / "target.ts"
    folder.mkdir()
    target.write_bytes(made("avchd.MTS"))
    playlists = {
        "hls.m2ts": f"#EXTM3U\n#EXT-X-TARGETDURATION:7\n#EXTINF:7,\n{target}\n#EXT-X-ENDLIST\n",
        "concat.avi": "ffconcat version 1.0\nfile target.ts\n",
        "asx.wmv": f'<asx version="3.0"><entry><ref href="{target}"/></entry></asx>',
    }
    for name, text in playlists.items():
        (folder / name).write_text(text)
    added = collection.add([folder / name for name in playlists], method="whole-curvelet")
    assert ["not an MP4" in failure.cause for failure in added.failures] == [True] * 3
