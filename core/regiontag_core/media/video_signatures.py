"""Tells videos by their first bytes, in containers that may as well hold only sound or subtitles."""

import re

# Each is the container's signature, and then the mention of a picture track.
_VIDEO_HEADS = {
    "AVI": rb"RIFF....AVI[ X\x19].*?strh....(?:vids|iavs)",
    "Video CD": rb"RIFF....CDXAfmt ",
    # A video packet, or a system header that counts at least one video stream.
    "MPEG program stream": rb"\0{2,}\x01\xba.*?\0\0\x01(?:[\xe0-\xef]|\xbb.{6}[^\x20\x60\xa0\xe0])",
    "MPEG video": rb"\0\0\x01\xb3",
    "ASF": rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11.*?\xc0\xef\x19\xbc\x4d\x5b\xcf\x11",
    "DV": rb"\x1f\x07\0[\x3f\xbf]",
    "FLV": rb"FLV\x01[\x01\x05]",
    "Ogg": rb"OggS\0\x02.*?(?:\x80theora|OVP80|\x01video)",
    # The label of an essence container that is neither wave audio nor a list of others.
    "MXF": rb"\x06\x0e\+4\x02\x05\x01\x01.*?\x06\x0e\+4\x04\x01\x01.\x0d\x01\x03\x01\x02[^\x06\x7f]",
    "RealMedia": rb"\.RMF\0.*?VIDO",
}
_VIDEO_HEAD = re.compile(b"|".join(_VIDEO_HEADS.values()), re.DOTALL)

# A transport stream's packets have 188 bytes. AVCHD adds a time to each, and some receivers a checksum.
_PACKET_SPACINGS = 188, 192, 204
_PACKET_HEADER = re.compile(rb"G..[\x10-\x3f]", re.DOTALL)
_FEWEST_PACKETS = 4
_VIDEO_PACKET = re.compile(rb"\0\0\x01[\xe0-\xef]")
# MPEG-1, MPEG-2, MPEG-4, H.264, HEVC, VVC and VC-1.
_VIDEO_STREAM_TYPES = {0x01, 0x02, 0x10, 0x1B, 0x24, 0x33, 0xEA}


def starts_a_video(head: bytes) -> bool:
    if _VIDEO_HEAD.match(head):
        return True
    packets = _transport_packets(head)
    # A recording may start long before its first list of streams. Only such a list shows it to be radio.
    types = {stream_type for packet in packets for stream_type in _listed_stream_types(packet)}
    return bool(packets and (not types or types & _VIDEO_STREAM_TYPES or _VIDEO_PACKET.search(head)))


def _transport_packets(head: bytes) -> list[bytes]:
    """None unless the bytes are a transport stream, which may start in the middle of a packet."""
    for spacing in _PACKET_SPACINGS:
        for first in _PACKET_HEADER.finditer(head, 0, spacing + 4):
            packets = [head[start : start + 188] for start in range(first.start(), len(head) - 187, spacing)]
            headers = {packet[:4] for packet in packets}
            # Headers count their packets, so equal ones are some other file's repeated pattern.
            if (
                len(packets) >= _FEWEST_PACKETS
                and len(headers) > 1
                and all(map(_PACKET_HEADER.match, headers))
            ):
                return packets
    return []


def _listed_stream_types(packet: bytes) -> list[int]:
    """Those of a programme map table that starts the packet's payload and ends within it."""
    is_table = packet[1] & 0x40 and packet[3] >> 4 == 1 and packet[4:6] == b"\0\x02"

    def length_at(position: int) -> int:
        return int.from_bytes(packet[position : position + 2]) & 0x0FFF

    types, position, checksum = [], 17 + length_at(15), 4 + length_at(6)
    while is_table and position < checksum <= len(packet):
        types.append(packet[position])
        position += 5 + length_at(position + 3)
    return types
