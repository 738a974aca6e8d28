"""The picture track of AVI, MPEG and other files in which a time can be neither trusted nor sought.

Times come from a `Clock` that has seen every packet before. A survey reads the file once, without decoding,
and notes landmarks, from which a window can go on with the same clock.
"""

import heapq
from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import chain
from typing import NamedTuple, cast

import av
from av.container import Flags, InputContainer

from regiontag_core.media.video_clock import Clock, Landmark, Timing, decoding_timestamp
from regiontag_core.media.video_track import VideoTrack
from regiontag_core.vision.picture import Picture

_LANDMARK_SPACING = 2.0
# Where a format allows timestamps to jump, FFmpeg's own tool takes 10 s for a jump. In the others a gap is
# a picture that stays, as in a screen recording, unless it is so long that it must be damage.
_LONGEST_GAP, _LONGEST_STILL = 10.0, 3600.0
# These say when each frame is shown. Elsewhere FFmpeg guesses it, and only the decoder's order is sure.
_FORMATS_WITH_SHOWN_TIMES, _CODECS_WITH_SHOWN_TIMES = ("mpegts", "flv"), ("h264", "hevc")
# These have no index of key frames, but their packets can be found from any byte.
_SOUGHT_BY_BYTE = ("mpegts", "mpeg", "mpegvideo", "flv")
# The most frames that are shown before one which was decoded before them.
_DEEPEST_REORDERING = 16
_MICROSECOND = 1e-6


class _Sent(NamedTuple):
    """What is known of a packet that went to the decoder."""

    timing: Timing
    is_key: bool
    #: When the latest key frame, up to this packet, is decoded.
    group_time: float


class SurveyedTrack(VideoTrack):
    def __init__(self, container: InputContainer) -> None:
        super().__init__(container)
        # FFmpeg would make up missing times from later packets, even across a jump.
        container.flags &= ~cast(int, Flags.gen_pts.value)
        self._format = container.format.name
        may_jump = av.format.Flags.ts_discont in av.format.Flags(container.format.flags)
        after_sound = (self._track.start_time or 0) * self._tick - (container.start_time or 0) / av.time_base
        self._clock = Clock(
            self._tick,
            1 / self.frame_rate,
            _LONGEST_GAP if may_jump else _LONGEST_STILL,
            start=round(after_sound, 4) if 0 < after_sound <= _LONGEST_GAP else 0.0,
        )
        self._unread = self._packets()
        self._reached = 0.0

    def skip_towards(self, time: float, landmarks: Sequence[Landmark]) -> bool:
        """Goes to the last landmark before `time`. If that is missed, the track is of no further use."""
        number = bisect_right(landmarks, time, key=lambda landmark: landmark.time) - 1
        if number < 1:
            return True
        # Seeking is inexact, and parsers need a run-up.
        run_up, landmark = landmarks[number - 1 : number + 1]
        with suppress(av.FFmpegError):
            if self._format in _SOUGHT_BY_BYTE or self._lacks_index(landmark):
                self._container.seek(run_up.position, unsupported_byte_offset=True)
            else:
                self._container.seek(run_up.timestamp, stream=self._track)
        packet = next((each for each in self._unread if (each.pos or 0) >= landmark.position), None)
        if packet is None or (packet.pos, packet.size) != (landmark.position, landmark.size):
            return False
        packet.is_keyframe = True
        self._clock.resume(landmark)
        self._unread = chain([packet], self._unread)
        return True

    def _lacks_index(self, landmark: Landmark) -> bool:
        """An AVI's index is at its end, so a recording that was broken off has none."""
        index = self._track.index_entries
        return self._format == "avi" and (not len(index) or index[-1].timestamp < landmark.timestamp)

    def survey(self, known: Sequence[Landmark], most_bytes: int) -> tuple[list[Landmark], bool]:
        """`known` and the landmarks in about the next `most_bytes`, and whether the file ended there."""
        landmarks = list(known)
        reached = known[-1].position if known else -1
        limit = reached + most_bytes
        for packet, timing in self._timed_packets():
            # Only the first packet at a position can be found again by it.
            if packet.pos is None or packet.pos <= reached:
                continue
            reached, timestamp = packet.pos, decoding_timestamp(packet)
            is_due = not landmarks or timing.decoded >= landmarks[-1].time + _LANDMARK_SPACING
            if is_due and packet.is_keyframe and timestamp is not None:
                landmarks.append(self._clock.landmark(reached, packet.size, timestamp))
                if reached > limit:
                    return landmarks, False
        return landmarks, True

    def duration(self) -> float:
        """Measured by reading the remaining packets, which uses up the track."""
        deque(self._timed_packets(), maxlen=0)
        return round(self._reached, 6)

    def bit_rate(self, duration: float) -> float:
        """MPEG states only a ceiling, and AVCHD nothing."""
        return 8 * (self._container.size or 0) / duration

    def end_of(self, item: av.VideoFrame | av.Packet) -> float:
        return round(((item.pts or 0) + (item.duration or 0)) * _MICROSECOND, 6)

    def frames(self, start: float, end: float) -> Iterator[tuple[float, av.VideoFrame]]:
        """A window begins and ends with a frame that both the file and the decoder call a key frame."""
        begun, latest = start <= 0, 0.0
        for frame, sent, shown in _with_times_in_order(self._decoded(start, end)):
            is_key = sent.is_key and frame.key_frame
            if not begun and sent.group_time >= end:
                return
            begun = begun or is_key
            if begun:
                latest = max(latest, shown)
                if is_key and sent.timing.decoded >= end:
                    self.next_key_time = min(self.next_key_time, latest)
                frame.pts = round(latest / _MICROSECOND)
                frame.duration = round(sent.timing.duration / _MICROSECOND)
                yield latest, frame

    def _timed_packets(self) -> Iterator[tuple[av.Packet, Timing]]:
        has_shown_times = (
            self._format in _FORMATS_WITH_SHOWN_TIMES and self.codec.name in _CODECS_WITH_SHOWN_TIMES
        )
        for packet in self._unread:
            if not has_shown_times:
                packet.dts, packet.pts = decoding_timestamp(packet), None
            timing = self._clock.read(packet)
            self._reached = max(self._reached, timing.shown + timing.duration)
            yield packet, timing

    def _decoded(self, start: float, end: float) -> Iterator[tuple[av.VideoFrame, _Sent]]:
        """From the first key packet in [start, end) onwards; from the very first packet if `start` is 0."""
        sent: list[_Sent] = []
        group_time = 0.0

        def decode(packet: av.Packet | None) -> Iterator[tuple[av.VideoFrame, _Sent]]:
            return (
                (frame, sent[-1 if frame.pts is None else frame.pts]) for frame in self._frames_of(packet)
            )

        for packet, timing in self._timed_packets():
            group_time = timing.decoded if packet.is_keyframe else group_time
            if not sent and start > 0:
                if group_time >= end:
                    return
                if group_time < start:
                    continue
            # The decoder copies this number to the packet's frame.
            packet.pts, packet.dts = len(sent), None
            sent.append(_Sent(timing, packet.is_keyframe, group_time))
            yield from decode(packet)
        yield from decode(None)

    def picture(self, frame: av.VideoFrame) -> Picture:
        return super().picture(_deinterlaced(frame) if frame.interlaced_frame else frame)


def _with_times_in_order(
    decoded: Iterable[tuple[av.VideoFrame, _Sent]],
) -> Iterator[tuple[av.VideoFrame, _Sent, float]]:
    """Frames leave the decoder in the order they are shown, so each takes the earliest time still free."""
    waiting: deque[tuple[av.VideoFrame, _Sent]] = deque()
    times: list[float] = []
    for frame, sent in decoded:
        waiting.append((frame, sent))
        heapq.heappush(times, sent.timing.shown)
        if len(waiting) > _DEEPEST_REORDERING:
            yield *waiting.popleft(), heapq.heappop(times)
    for frame, sent in waiting:
        yield frame, sent, heapq.heappop(times)


def _deinterlaced(frame: av.VideoFrame) -> av.VideoFrame:
    """Without the comb that two fields make of whatever moved between them."""
    graph = av.filter.Graph()
    graph.threads = 1
    source = graph.add_buffer(
        width=frame.width, height=frame.height, format=frame.format, time_base=Fraction(1, 1_000_000)
    )
    graph.link_nodes(source, graph.add("yadif"), graph.add("buffersink")).configure()
    graph.vpush(frame)
    graph.vpush(None)
    return graph.vpull()
