import io
import math
from fractions import Fraction
from itertools import pairwise

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from regiontag_core.errors import Outage, UnreadableFile
from regiontag_core.media.shots import Stretch, join_windows
from regiontag_core.media.video import probe_video, scan_window


def scene(seed):
    coarse = np.random.default_rng(seed).integers(0, 256, (4, 6, 3), np.uint8)
    return cv2.resize(coarse, (96, 64), interpolation=cv2.INTER_CUBIC)


A, B, C = map(scene, range(3))
BLACK = np.zeros_like(A)


def film(frames, container="mp4", codec="libx264", times=None, group=10, prepare=None, options=None):
    """25 frames a second, unless `times` gives each frame's."""
    stream = io.BytesIO()
    with av.open(stream, "w", container, options=options or {}) as output:
        track = output.add_stream(codec, 25, {"g": str(group), "sc_threshold": "0"}, width=96, height=64)
        track.codec_context.time_base = Fraction(1, 1000)
        track.codec_context.thread_count = 1
        if codec == "mpeg4":
            track.bit_rate = 10**7
        if prepare:
            prepare(track)
        for number, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame.pts, frame.time_base = (
                round(1000 * (times[number] if times else number / 25)),
                Fraction(1, 1000),
            )
            output.mux(track.encode(frame))
        output.mux(track.encode())
    return stream.getvalue()


def split(content, window=None):
    """The shots, and the pictures by time."""
    stream = io.BytesIO(content)
    info = probe_video(stream)
    window = window or info.window
    scans = [
        scan_window(stream, number * window, (number + 1) * window)
        for number in range(math.ceil(info.duration / window))
    ]
    cuts = [cut for scan in scans for cut in scan.cuts]
    assert len(cuts) == len(set(cuts))
    pictures = dict(keyframe for scan in scans for keyframe in scan.keyframes)
    return join_windows(cuts, list(pictures), max(scan.end for scan in scans)), pictures


def starts(shots):
    return [shot.start for shot in shots]


def shows(picture, pixels):
    return picture.rgb.shape == pixels.shape and np.abs(picture.rgb.astype(int) - pixels).mean() < 10


def faded(pixels, gains):
    return [(pixels * gain).astype(np.uint8) for gain in gains]


@pytest.mark.parametrize("window", [None, 3.04, 1.2, 0.5])
def test_bikes_has_six_shots(data, window):
    shots, _ = split((data / "videos/bikes.mp4").read_bytes(), window)
    assert [round(25 * start) for start in starts(shots)] == [0, 30, 76, 137, 187, 242]
    assert shots[-1].end == 10


@pytest.mark.parametrize(
    ("container", "codec"),
    [("mp4", "libx264"), ("mov", "mpeg4"), ("matroska", "libx264"), ("webm", "libvpx"), ("mp4", "libx265")],
)
def test_containers_and_codecs(container, codec):
    shots, pictures = split(film([A] * 20 + [B] * 23 + [C] * 17, container, codec), 0.7)
    assert starts(shots) == pytest.approx([0, 0.8, 1.72])
    assert shots[-1].end == pytest.approx(2.4, abs=0.05)
    for shot, pixels in zip(shots, (A, B, C), strict=True):
        assert all(shows(pictures[time], pixels) for time in shot.keyframes)


@given(cut=st.integers(8, 32), group=st.sampled_from([1, 2, 5, 10, 99]), window=st.floats(0.1, 1))
def test_a_cut_is_found_once_wherever_the_borders_fall(cut, group, window):
    shots, _ = split(film([A] * cut + [B] * (40 - cut), group=group), window)
    assert starts(shots) == pytest.approx([0, cut / 25])


def test_long_shots_get_several_keyframes():
    (shot,), _ = split(film([A] * 400))
    assert len(shot.keyframes) == 3


@pytest.mark.parametrize("window", [None, 0.4])
def test_fades_part_shots_and_give_no_keyframes(window):
    ramp = np.linspace(0, 1, 25)
    frames = [BLACK] * 20 + faded(A, ramp) + [A] * 15 + faded(A, ramp[::-1]) + [BLACK] * 20 + faded(B, ramp)
    shots, pictures = split(film(frames + [B] * 15), window)
    assert starts(shots) == pytest.approx([0, 4.3], abs=0.15)
    for shot, pixels in zip(shots, (A, B), strict=True):
        assert all(shows(pictures[time], pixels) for time in shot.keyframes)


def test_a_flash_is_not_a_cut():
    assert len(split(film([A] * 20 + [cv2.add(A, (150, 150, 150, 0))] + [A] * 20))[0]) == 1


def test_an_all_black_video_has_one_shot():
    assert split(film([BLACK] * 50), 0.5)[0] == [Stretch(0, 2, [0])]


@pytest.mark.parametrize("count", [1, 2, 7])
def test_sub_second_videos(count):
    (shot,), pictures = split(film([A] * count))
    assert 0 < shot.end <= count / 25 + 0.01
    assert shows(pictures[shot.keyframes[0]], A)


def test_variable_frame_rate():
    times = np.cumsum([0] + [0.02] * 20 + [0.5] * 10 + [0.04] * 19).tolist()
    shots, _ = split(film([A] * 25 + [B] * 15 + [C] * 10, "matroska", times=times), 1)
    assert starts(shots) == pytest.approx([0, times[25], times[40]])


@pytest.mark.parametrize("quarter_turns", range(4))
@pytest.mark.parametrize("mirrored", [False, True])
def test_rotation_and_mirroring(quarter_turns, mirrored):
    content = film(
        [A] * 5, prepare=lambda track: track.set_display_rotation(90 * quarter_turns, hflip=mirrored)
    )
    (picture,) = split(content)[1].values()
    expected = np.rot90(A, quarter_turns)
    assert shows(picture, expected[:, ::-1] if mirrored else expected)
    assert picture.original_size == expected.shape[1::-1]


def test_wide_pixels_are_made_square():
    content = film(
        [A] * 5, prepare=lambda track: setattr(track.codec_context, "sample_aspect_ratio", Fraction(2))
    )
    (picture,) = split(content)[1].values()
    assert shows(picture, cv2.resize(A, (192, 64)))


def test_webm_that_states_no_duration():
    content = film([A] * 40 + [B] * 40, "webm", "libvpx", options={"live": "1"})
    assert av.open(io.BytesIO(content)).duration is None
    assert probe_video(io.BytesIO(content)).duration == pytest.approx(3.2)
    assert starts(split(content, 0.6)[0]) == [0, 1.6]


@pytest.mark.parametrize(
    ("container", "options"), [("matroska", {}), ("mp4", {"movflags": "frag_keyframe+empty_moov"})]
)
def test_a_truncated_video_gives_what_it_has(container, options):
    content = film([A] * 50 + [B] * 50 + [C] * 50, container, options=options)
    shots, _ = split(content[: len(content) * 6 // 10], 1)
    assert starts(shots) == pytest.approx([0, 2], abs=0.1)
    assert 2.5 < shots[-1].end < 4


def test_unusable_files_say_why(tmp_path):
    sound = io.BytesIO()
    with av.open(sound, "w", "mp4") as output:
        track = output.add_stream("aac", 8000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 4096), np.float32), "fltp", "mono")
        frame.sample_rate = 8000
        output.mux([*track.encode(frame), *track.encode()])
    whole = film([A] * 50)
    (tmp_path / "other.mp4").write_bytes(whole)
    causes = {
        b"": "empty",
        sound.getvalue(): "sound but no pictures",
        whole[: len(whole) // 2]: "cut short",
        f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{tmp_path}/other.mp4\n".encode(): "not an MP4",
        b"ffconcat version 1.0\nfile other.mp4\n": "not an MP4",
    }
    for content, cause in causes.items():
        with pytest.raises(UnreadableFile, match=cause):
            probe_video(io.BytesIO(content))


@pytest.mark.parametrize("reads", [0, 1, 3, 10])
def test_an_outage_is_not_taken_for_the_end_of_the_video(data, reads):
    class Failing(io.BytesIO):
        left = reads

        def read(self, size=-1):
            self.left -= 1
            if self.left < 0:
                raise Outage("the bucket is down")
            return super().read(size)

    with pytest.raises(Outage):
        scan_window(Failing((data / "videos/bikes.mp4").read_bytes()), 0, 10)


def test_joining_by_hand():
    # Black until 2 and from 5 to 6, with a flicker at 8.
    assert join_windows([6, 2, 5, 8, 8.1], [0, 3, 4, 7, 8.05, 9], 10) == [
        Stretch(0, 6, [3, 4]),
        Stretch(6, 8.1, [7]),
        Stretch(8.1, 10, [9]),
    ]


@given(st.lists(st.floats(0, 10)), st.lists(st.floats(0, 10), min_size=1))
def test_shots_tile_the_video_and_hold_their_keyframes(cuts, times):
    shots = join_windows(cuts, times, 10)
    assert (shots[0].start, shots[-1].end) == (0, 10)
    assert all(first.end == second.start for first, second in pairwise(shots))
    assert all(shot.start <= min(shot.keyframes) <= max(shot.keyframes) <= shot.end for shot in shots)
