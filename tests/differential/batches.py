"""Record batches: building them, good and bad, and taking them apart."""

import gzip
import struct

from tests.differential.codec import Reader, varint

CODECS = ("none", "gzip", "snappy", "lz4", "zstd")
LOG_APPEND_TIME, TRANSACTIONAL, CONTROL = 8, 16, 32

# What follows the CRC.
HEADER = {
    "attributes": "h",
    "last_offset_delta": "i",
    "base_timestamp": "q",
    "max_timestamp": "q",
    "producer_id": "q",
    "producer_epoch": "h",
    "base_sequence": "i",
    "record_count": "i",
}


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    return crc ^ 0xFFFFFFFF


def zigzag(number):
    return varint(number << 1 ^ number >> 63)


def sized(data):
    return zigzag(-1) if data is None else zigzag(len(data)) + data


def compress(codec, data):
    """Python has only gzip. The others are given one literal, which every decoder must take."""
    size = len(data)
    if codec == "snappy":
        return varint(size) + struct.pack("<BH", 61 << 2, size - 1) + data
    if codec == "lz4":
        return bytes.fromhex("04224d18604082") + struct.pack("<I", size | 1 << 31) + data + bytes(4)
    if codec == "zstd":
        return bytes.fromhex("28b52ffd0038") + (size << 3 | 1).to_bytes(3, "little") + data
    return gzip.compress(data, mtime=0) if codec == "gzip" else data


def record(offset_delta, time_delta=0, key=b"key", value=b"value"):
    headers = zigzag(1) + sized(b"header") + sized(None)
    deltas = zigzag(time_delta) + zigzag(offset_delta)
    return sized(b"\0" + deltas + sized(key) + sized(value) + headers)


def batch(times, codec="none", flags=0, payload=None, magic=2, **overrides):
    """A record for each of `times`. `payload` replaces their bytes, and `overrides` fields."""
    plain = b"".join(record(index, time - times[0]) for index, time in enumerate(times))
    header = {
        "attributes": CODECS.index(codec) | flags,
        "last_offset_delta": len(times) - 1,
        "base_timestamp": times[0],
        "max_timestamp": max(times),
        "producer_id": -1,
        "producer_epoch": -1,
        "base_sequence": -1,
        "record_count": len(times),
    } | overrides
    body = struct.pack(">" + "".join(HEADER.values()), *header.values())
    body += compress(codec, plain) if payload is None else payload
    return struct.pack(">qiibI", 0, len(body) + 9, -1, magic, crc32c(body)) + body


def take_apart(data):
    """The whole batches. A server may send the start of one more, which clients drop."""
    batches = []
    reader = Reader(data)
    while reader.left >= 12:
        base_offset, size = reader.number("q"), reader.number("i")
        if size > reader.left:
            break
        inner = Reader(whole := reader.take(size))
        fields = {"base_offset": base_offset, "leader_epoch": inner.number("i")}
        fields["magic"] = inner.number("b")
        fields["has_good_crc"] = inner.number("I") == crc32c(whole[9:])
        fields |= {name: inner.number(form) for name, form in HEADER.items()}
        payload = inner.take(inner.left)
        is_gzip = fields["attributes"] & 7 == CODECS.index("gzip")
        batches.append(fields | {"payload": gzip.decompress(payload) if is_gzip else payload})
    return batches
