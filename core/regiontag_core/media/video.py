"""Finds a video's cuts and keyframes, one window of time after another."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from typing import BinaryIO, NamedTuple

import av
from av.video.reformatter import VideoReformatter
from scenedetect import FrameTimecode
from scenedetect.detectors import AdaptiveDetector

from regiontag_core.errors import UnreadableFile
from regiontag_core.media.keyframes import Candidate, Glimpse, Stretch
from regiontag_core.media.shots import SHORTEST_SHOT, STAND_IN_TIME
from regiontag_core.media.surveyed_track import SurveyedTrack
from regiontag_core.media.video_clock import Landmark
from regiontag_core.media.video_files import open_track
from regiontag_core.media.video_track import VideoTrack
from regiontag_core.vision.picture import Picture

_KEYFRAME_SPACING = 5.0
_SHORTEST_STRETCH = 1.0
_LEAST_CHANGE = 2.0
# As a share of a frame's contrast. Key frames of starved MPEG and WMV reach 0.17, and cuts start near 0.6.
_LARGEST_REFRESH = 0.3
_GLIMPSE_SIZE = 64, 36
# A cut is judged from the changes between the frames around it, and from nothing earlier.
_FRAMES_AFTER = 2
_FRAMES_BEFORE = _FRAMES_AFTER + 1

# Each is a few seconds of one core's decoding.
_WINDOW_PIXELS = 1.2e9
_WINDOW_BITS = 4e8
_LONGEST_WINDOW = 60.0
_NO_FRAMES = "the video is damaged or cut short (no frame of it can be decoded)"


class VideoInfo(NamedTuple):
    """`window` is the number of seconds that one task should scan."""

    duration: float
    window: float


class WindowScan(NamedTuple):
    """`end` is the last time reached, or 0 if the window had no frames. The largest is the video's end."""

    cuts: list[float]
    keyframes: list[tuple[float, Picture]]
    end: float


class _Moment(NamedTuple):
    frame: av.VideoFrame
    glimpse: Glimpse
    run: Sequence[Glimpse]
    is_cut: bool


def survey_video(stream: BinaryIO, known: Sequence[Landmark], most_bytes: int) -> tuple[list[Landmark], bool]:
    """Reads about `most_bytes` on from the `known` landmarks. Gives all so far, and whether that was the end.

    The functions below give the same results without landmarks, but then read from the start of the file.
    MP4, MOV, MKV and WebM need none.
    """
    with open_track(stream, known, math.inf) as track:
        return track.survey(known, most_bytes) if isinstance(track, SurveyedTrack) else ([], True)


def probe_video(stream: BinaryIO, landmarks: Sequence[Landmark] = ()) -> VideoInfo:
    """Checks that a video can be decoded, and says how to split the work."""
    # The last landmark's frame may be where the file was cut short.
    with open_track(stream, landmarks[:-1], math.inf) as track:
        first = next(track.frames(0, math.inf), None)
        if first is None:
            raise UnreadableFile(_NO_FRAMES)
        frame = first[1]
        duration = max(track.duration(), track.end_of(frame), 1 / track.frame_rate)
        window = min(
            _WINDOW_PIXELS / (frame.width * frame.height * min(track.frame_rate, 240)),
            _WINDOW_BITS / (track.bit_rate(duration) or 1),
            _LONGEST_WINDOW,
        )
        return VideoInfo(duration, max(0.5, round(window, 1)))


def scan_window(stream: BinaryIO, start: float, end: float, landmarks: Sequence[Landmark] = ()) -> WindowScan:
    """The cuts and keyframes of the groups of pictures that begin in [start, end).

    Decoding can begin only at a key frame, so a window's borders move on to the next one, and three frames
    beyond it as a lead-in. Adjoining windows therefore judge each frame exactly once and decode almost none
    twice. Times may lie past `end`, and a window without a key frame is empty.
    """
    cuts: list[float] = []
    keyframes: list[tuple[float, Picture]] = []
    with open_track(stream, landmarks, start) as track:
        stretch: Stretch | None = None
        first_frame = last_frame = None
        shot_began_here = start <= 0
        shot_has_keyframe = False

        def close(finished: Stretch, ends_shot: bool) -> bool:
            """Takes the stretch's keyframe, and says whether its shot now has one."""
            if shot_has_keyframe and ends_shot and finished.end - finished.start < _SHORTEST_STRETCH:
                return True
            chosen: Candidate | None = finished.choose()
            if not chosen and ends_shot and shot_began_here and not shot_has_keyframe:
                chosen = finished.clearest  # The whole shot is a fade.
            if chosen:
                keyframes.append(
                    (max(chosen.glimpse.time, STAND_IN_TIME + 1e-3), track.picture(chosen.frame))
                )
            return shot_has_keyframe or chosen is not None

        for frame, glimpse, run, is_cut in _moments(track, start, end):
            if stretch is None:
                stretch, first_frame = Stretch(glimpse.time), frame
            elif is_cut or glimpse.time - stretch.start >= _KEYFRAME_SPACING:
                shot_has_keyframe = close(stretch, is_cut)
                stretch = Stretch(glimpse.time)
            if is_cut:
                cuts.append(glimpse.time)
                shot_began_here, shot_has_keyframe = True, False
            stretch.add(frame, glimpse, run)
            last_frame = frame

        if stretch is None or first_frame is None or last_frame is None:
            if start <= 0:
                raise UnreadableFile(_NO_FRAMES)
            return WindowScan([], [], 0.0)
        reached, is_last = track.end_of(last_frame), track.next_key_time == math.inf
        # Encoders put key frames at cuts, so a window often ends just inside the next window's first shot.
        if is_last or not (cuts and reached - cuts[-1] < SHORTEST_SHOT):
            close(stretch, is_last)
        if start <= 0 and not keyframes:
            keyframes.append((STAND_IN_TIME, track.picture(first_frame)))
        return WindowScan(cuts, keyframes, reached)


def _moments(track: VideoTrack, start: float, end: float) -> Iterator[_Moment]:
    """The window's own frames, each with its neighbours and with whether a shot starts at it."""
    scaler = VideoReformatter()
    recent: deque[Glimpse] = deque(maxlen=_FRAMES_BEFORE + 1 + _FRAMES_AFTER)
    waiting: deque[tuple[av.VideoFrame, Glimpse]] = deque()
    frames_past_border = 0
    # Not for MP4 and Matroska: decisions name their shots by start times that were found without this test.
    may_refresh = isinstance(track, SurveyedTrack)
    for number, (time, frame) in enumerate(track.frames(start, end)):
        small = scaler.reformat(frame, *_GLIMPSE_SIZE, "bgr24", interpolation="FAST_BILINEAR", threads=1)
        glimpse = Glimpse.of(time, small.to_ndarray())
        if recent:
            glimpse.change = glimpse.distance(recent[-1])
        recent.append(glimpse)
        if number >= _FRAMES_BEFORE or start <= 0:
            waiting.append((frame, glimpse))
        if len(waiting) > _FRAMES_AFTER:
            run = tuple(recent)
            is_cut = len(run) == recent.maxlen and (
                (_jumps(run) and not _is_flash(run) and not (may_refresh and _is_refresh(run)))
                or _leaves_black(run)
            )
            yield _Moment(*waiting.popleft(), run, is_cut)
        frames_past_border += time >= track.next_key_time
        if frames_past_border == _FRAMES_BEFORE + _FRAMES_AFTER:
            return
    if frames_past_border > _FRAMES_BEFORE:
        for _ in range(min(len(waiting), frames_past_border - _FRAMES_BEFORE)):
            waiting.pop()
    for frame, glimpse in waiting:
        yield _Moment(frame, glimpse, tuple(recent), False)


def _jumps(run: Sequence[Glimpse]) -> bool:
    """PySceneDetect's verdict on the frame in the middle of the run."""
    changes = [glimpse.change for glimpse in run[1:]]
    change = changes.pop(_FRAMES_AFTER)
    # The detector wants three times the neighbours' mean change, so 1.5 times their second largest.
    # Asking it only about frames that come near saves most of its cost.
    if change < max(_LEAST_CHANGE, 1.3 * sorted(changes)[-2]):
        return False
    detector = AdaptiveDetector(min_scene_len=0, window_width=_FRAMES_AFTER)
    # It only counts frames, so the rate given to it has no effect.
    verdicts = [detector.process_frame(FrameTimecode(n, 25.0), each.pixels) for n, each in enumerate(run)]
    return bool(verdicts[-1])


def _is_flash(run: Sequence[Glimpse]) -> bool:
    """Whether the picture on one side of the jump comes back on the other."""
    before, after = run[:_FRAMES_BEFORE], run[_FRAMES_BEFORE:]
    return any(3 * earlier.distance(later) < after[0].change for earlier in before for later in after)


def _is_refresh(run: Sequence[Glimpse]) -> bool:
    """Whether the jump is the same picture coded anew, as at each key frame of an old codec short of bits."""
    before, after = run[_FRAMES_BEFORE - 1], run[_FRAMES_BEFORE]
    return after.change < _LARGEST_REFRESH * max(before.contrast, after.contrast)


def _leaves_black(run: Sequence[Glimpse]) -> bool:
    """A fade through black has no jump, but parts two shots all the same."""
    return (
        run[_FRAMES_BEFORE - 1].is_black
        and not any(glimpse.is_black for glimpse in run[_FRAMES_BEFORE:])
        and run[-1].contrast > 1.2 * run[_FRAMES_BEFORE - 1].contrast
    )
