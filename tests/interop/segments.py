"""What a replica has stored, read from its files with no code of Ballast's."""

import contextlib
import os
import struct
from typing import NamedTuple

CODECS = ("none", "gzip", "snappy", "lz4", "zstd")

# Length, CRC, attributes and record count. The length counts from the end of its own field.
HEADER = struct.Struct(">8x i 5x I h 34x i")
LENGTH_END = 12


class Batch(NamedTuple):
    crc: int
    codec: str
    record_count: int
    size: int


def segment_files(broker, topic):
    """Those of partition 0."""
    try:
        return sorted((broker.data / f"{topic}-0").glob("*.log"))
    except FileNotFoundError:
        return []


def batches_in(path):
    """The broker may append to the file meanwhile, trim the zeroes at its end, or delete it."""
    with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
        position, end = 0, path.stat().st_size
        while len(header := os.pread(file.fileno(), HEADER.size, position)) == HEADER.size:
            length, crc, attributes, record_count = HEADER.unpack(header)
            position += LENGTH_END + length
            if length == 0 or position > end:
                return
            yield Batch(crc, CODECS[attributes & 7], record_count, LENGTH_END + length)


def stored_batches(broker, topic):
    """Those whose writing has finished."""
    return [batch for path in segment_files(broker, topic) for batch in batches_in(path)]


def stored_record_counts(stage, topic):
    """Of each broker."""
    return [
        sum(batch.record_count for batch in stored_batches(broker, topic))
        for broker in stage.brokers
    ]
