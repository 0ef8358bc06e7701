"""What a replica has stored, read from its files with no code of Ballast's."""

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


def segment_files(broker, topic, index=0):
    return sorted((broker.data / f"{topic}-{index}").glob("*.log"))


def stored_batches(broker, topic):
    """Those of partition 0 whose writing has finished."""
    batches = []
    for path in segment_files(broker, topic):
        with path.open("rb") as file:
            position, end = 0, path.stat().st_size
            while position + HEADER.size <= end:
                header = os.pread(file.fileno(), HEADER.size, position)
                length, crc, attributes, record_count = HEADER.unpack(header)
                position += LENGTH_END + length
                if length == 0 or position > end:
                    break
                codec = CODECS[attributes & 7]
                batches.append(Batch(crc, codec, record_count, LENGTH_END + length))
    return batches


def stored_record_counts(stage, topic):
    """Of each broker."""
    return [
        sum(batch.record_count for batch in stored_batches(broker, topic))
        for broker in stage.brokers
    ]
