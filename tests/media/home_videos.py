"""Makes small videos in the containers that cameras and old software write."""

import io
from fractions import Fraction

import av
import cv2
import numpy as np

SIZE = 96, 64


def scene(seed, size=SIZE):
    coarse = np.random.default_rng(seed).integers(0, 256, (4, 6, 3), np.uint8)
    return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)


def scenes(*lengths, first=0, size=SIZE):
    return [pixels for seed, count in enumerate(lengths, first) for pixels in [scene(seed, size)] * count]


def recording(frames, container, codec, *, rate=25, numbers=None, sound=None, muxing=None, **options):
    """`numbers` are the frames' timestamps, counted in frames. `sound` is a codec for a silent track."""
    stream = io.BytesIO()
    with av.open(stream, "w", container, options=muxing or {}) as output:
        if frames:
            options = {"g": "12", "sc_threshold": "0" if codec == "libx264" else "1000000000"} | options
            height, width = frames[0].shape[:2]
            track = output.add_stream(codec, rate, options, width=width, height=height)
            track.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
            track.codec_context.thread_count = 1
        if sound:
            audio = output.add_stream(sound, 48000, layout="mono")
            audio.bit_rate = 64000
        for number, pixels in zip(numbers or range(len(frames)), frames, strict=True):
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame.pts, frame.time_base = number, 1 / Fraction(rate)
            output.mux(track.encode(frame))
        if frames:
            output.mux(track.encode())
        if sound:
            samples = np.zeros((1, round(48000 * (len(frames) or 25) / rate)), np.float32)
            silence = av.AudioFrame.from_ndarray(samples, "fltp", "mono")
            silence.sample_rate, silence.pts = 48000, 0
            output.mux([*audio.encode(silence), *audio.encode()])
    return stream.getvalue()


def without_timestamps(transport_stream):
    """Only key frames keep theirs. The others' become stuffing."""
    content = bytearray(transport_stream)
    for start in range(0, len(content), 188):
        header = content.find(b"\0\0\1\xe0", start, start + 188)
        is_key = content[start + 3] & 0x20 and content[start + 4] and content[start + 5] & 0x40
        if content[start + 1] & 0x40 and header >= 0 and not is_key:
            length = content[header + 8]
            content[header + 7] = 0
            content[header + 9 : header + 9 + length] = b"\xff" * length
    return bytes(content)
