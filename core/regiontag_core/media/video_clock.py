"""Steady times for packets whose timestamps may be missing, start anywhere, or jump."""

from typing import NamedTuple

import av

# Timestamps may step back this far and still be the same recording. FFmpeg's own tool allows the same.
_LONGEST_STEP_BACK = 0.1


class Landmark(NamedTuple):
    """A key frame's packet, with all that a `Clock` needs to go on from there."""

    position: int
    size: int
    timestamp: int
    time: float
    delay: float | None


class Timing(NamedTuple):
    """In seconds. `decoded` is steady in the file's order, and `shown` is in the order of a player."""

    decoded: float
    shown: float
    duration: float


class Clock:
    """Follows the decoding timestamps, counts frames where they are missing, and closes their jumps.

    A gap of up to `longest_gap` seconds is a picture that stays. A longer one, or a step back, is where
    another recording was joined on.
    """

    def __init__(self, tick: float, frame_duration: float, longest_gap: float, start: float) -> None:
        self._tick, self._frame_duration, self._longest_gap = tick, frame_duration, longest_gap
        self._time = self._next_time = start
        # Both are of the current recording: a time less its timestamp, and how long its first frame waits
        # between being decoded and being shown.
        self._offset: float | None = None
        self._delay: float | None = None

    def landmark(self, position: int, size: int, timestamp: int) -> Landmark:
        """For the packet that was read last."""
        return Landmark(position, size, timestamp, self._time, self._delay)

    def resume(self, landmark: Landmark) -> None:
        """The next packet is the landmark's."""
        self._time = self._next_time = landmark.time
        self._offset, self._delay = None, landmark.delay

    def read(self, packet: av.Packet) -> Timing:
        """Takes each packet in the file's order."""
        time, timestamp = self._next_time, decoding_timestamp(packet)
        if timestamp is not None:
            stated = timestamp * self._tick
            if self._offset is None:
                self._offset = time - stated
            elif self._time - _LONGEST_STEP_BACK <= stated + self._offset <= time + self._longest_gap:
                time = stated + self._offset
            else:
                self._offset, self._delay = time - stated, None
        shown = time
        if packet.pts is not None and timestamp is not None:
            wait = (packet.pts - timestamp) * self._tick
            if 0 <= wait <= self._longest_gap:
                self._delay = wait if self._delay is None else self._delay
                shown += wait - self._delay
        duration = min((packet.duration or 0) * self._tick or self._frame_duration, self._longest_gap)
        self._time, self._next_time = time, time + duration
        return Timing(round(time, 6), round(shown, 6), duration)


def decoding_timestamp(packet: av.Packet) -> int | None:
    return packet.pts if packet.dts is None else packet.dts
