"""A video's picture track: its frames by the times that the file states, and a frame as a Picture."""

import math
import struct
from collections.abc import Iterator
from contextlib import suppress

import av
from av.container import InputContainer
from av.sidedata.sidedata import Type as SideDataType
from av.video.reformatter import VideoReformatter

from regiontag_core.errors import UnreadableFile
from regiontag_core.media.colour import code_points_to_srgb
from regiontag_core.media.raster import orientation_of_turns, upright, upright_size, working_size
from regiontag_core.vision.picture import Picture

_LARGEST_FRAME = 8192 * 4320
_LONGEST_CREDIBLE_SECONDS = 24 * 3600
# How FFmpeg reports damaged data. Its older decoders and demuxers return -1 or EINVAL for it.
_DAMAGE = (av.InvalidDataError, av.EOFError, av.PermissionError, av.ArgumentError, av.PatchWelcomeError)


class VideoTrack:
    """Times are seconds from the start of the file, as a player shows them."""

    def __init__(self, container: InputContainer) -> None:
        tracks = [
            track
            for track in container.streams.video
            if not track.disposition & av.stream.Disposition.attached_pic
        ]
        if not tracks:
            held = "sound but no pictures" if container.streams.audio else "no pictures"
            raise UnreadableFile(f"the file has {held}")
        self._container = container
        self._track = max(tracks, key=lambda track: bool(track.disposition & av.stream.Disposition.default))
        self.codec = self._track.codec_context
        if self.codec is None:
            raise UnreadableFile("the video's codec is not one that FFmpeg decodes")
        if self.codec.width * self.codec.height > _LARGEST_FRAME:
            raise UnreadableFile(
                f"the video has {self.codec.width} × {self.codec.height} pixels, and the limit is 8K"
            )
        self.codec.thread_count = 1
        self.codec.options = {"max_pixels": str(2 * _LARGEST_FRAME)}
        self.frame_rate = float(self._track.average_rate or self._track.guessed_rate or 30)
        self._tick = float(self._track.time_base or 0)
        self._origin = max(container.start_time or 0, 0) / av.time_base
        self._orientation: int | None = None
        self._scaler = VideoReformatter()
        # The time of the first key frame at or after the `end` given to `frames`, once it has been read.
        self.next_key_time = math.inf

    def time(self, timestamp: int) -> float:
        return round(timestamp * self._tick - self._origin, 6)

    def bit_rate(self, duration: float) -> float:
        """Bits a second, or 0 if the file does not say."""
        return self.codec.bit_rate or 0

    def end_of(self, item: av.VideoFrame | av.Packet) -> float:
        """When a frame stops being shown."""
        shown = item.duration * self._tick if item.duration else 1 / self.frame_rate
        return round(self.time(item.pts or 0) + shown, 6)

    def duration(self) -> float:
        """As stated, or else measured by reading the packets, which uses up the track."""
        if self._track.duration:
            stated = self.time((self._track.start_time or 0) + self._track.duration)
        else:
            stated = (self._container.duration or 0) / av.time_base
        if 0 < stated <= _LONGEST_CREDIBLE_SECONDS:
            return stated
        return max((self.end_of(packet) for packet in self._packets()), default=0.0)

    def frames(self, start: float, end: float) -> Iterator[tuple[float, av.VideoFrame]]:
        """Frames from the first key frame in [start, end) onwards; from the very first if `start` is 0."""
        first_time = 0.0 if start <= 0 else math.inf
        if start > 1:
            # Some indexes go by decoding time, which runs a little ahead. If there is none, read on.
            with suppress(av.FFmpegError):
                self._container.seek(int((start - 1 + self._origin) / self._tick), stream=self._track)
        for packet in self._packets():
            if packet.is_keyframe and packet.pts is not None:
                time = self.time(packet.pts)
                if time >= end:
                    if first_time == math.inf:
                        return
                    self.next_key_time = min(self.next_key_time, time)
                elif time >= start:
                    first_time = min(first_time, time)
            if first_time < math.inf:
                yield from self._decode(packet, first_time)
        if first_time < math.inf:
            yield from self._decode(None, first_time)

    def _packets(self) -> Iterator[av.Packet]:
        """Up to the end of the file, or to where it was cut short."""
        # PyAV may raise IndexError after the last packet if a stream began late, as a DVD's subtitles do.
        with suppress(*_DAMAGE, IndexError):
            yield from (packet for packet in self._container.demux(self._track) if packet.size)

    def _decode(self, packet: av.Packet | None, first_time: float) -> Iterator[tuple[float, av.VideoFrame]]:
        for frame in self._frames_of(packet):
            if frame.pts is not None and (time := self.time(frame.pts)) >= first_time:
                yield time, frame

    def _frames_of(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        try:
            return self.codec.decode(packet)
        except _DAMAGE:
            return []  # Players also carry on after a damaged packet.

    def picture(self, frame: av.VideoFrame) -> Picture:
        """The frame as a player shows it, at working size."""
        if self._orientation is None:
            self._orientation = _orientation(frame)
        aspect = self._track.sample_aspect_ratio or 1
        shown = max(1, round(frame.width * aspect)), frame.height
        width, height = working_size(shown)
        scaled = self._scaler.reformat(frame, width, height, "rgb24", interpolation="AREA", threads=1)
        rgb = code_points_to_srgb(scaled.to_ndarray(), frame.color_primaries, frame.color_trc)
        return Picture(upright(rgb, self._orientation), upright_size(shown, self._orientation))


def _orientation(frame: av.VideoFrame) -> int:
    """The display matrix shows the stored point (x, y) at (a x + c y, b x + d y)."""
    matrix = frame.side_data.get(SideDataType.DISPLAYMATRIX)
    if matrix is None:
        return 1
    a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
    if abs(b) > abs(a):
        return orientation_of_turns(True, c < 0, b < 0)
    return orientation_of_turns(False, a < 0, d < 0)
