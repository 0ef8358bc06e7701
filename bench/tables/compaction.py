"""How fast one broker's cleaner compacts a log, by the line that the cleaner itself logs.

Both systems count the bytes of the segments that a pass goes through, and all of the pass's time.
"""

import functools
import os
import random
import re
import subprocess
import uuid
from collections.abc import Iterator
from dataclasses import dataclass

from bench.arena import Arena
from bench.rows import MEGABYTE, Row
from bench.sides import TOPIC_PREFIX, Side
from local_cluster.node import ClusterError, wait_until

WARM_SECONDS = 30
SEGMENT_BYTES = 64 << 20
CLEANING_SECONDS = 300
RECORDS_PER_WRITE = 10_000
VALUE_COUNT = 4096

BALLAST_LINE = r"{topic}-0 is cleaned up to offset \d+: (\d+) bytes read in .* \(([\d.]+) MB/s\)"
KAFKA_LINE = r"cleaned log {topic}-0 .*\s+([\d,.]+) MB of log processed in .* \(([\d,.]+) MB/sec\)"
KAFKA_MEGABYTE = 1 << 20


@dataclass(frozen=True)
class Shape:
    """Each record has one of `keys` keys, at random."""

    codec: str = "none"
    value_bytes: int = 100
    records: int = 3_000_000
    keys: int = 300_000


SHAPES = {
    "Values of 100 B": Shape(),
    "The same with lz4": Shape(codec="lz4"),
    "Values of 1,000 B": Shape(value_bytes=1000, records=400_000, keys=40_000),
}


@functools.cache
def values(size: int) -> list[bytes]:
    """Words from a small stock, which lz4 takes to about half."""
    dice = random.Random(size)
    words = [dice.randbytes(5).hex().encode() for _ in range(300)]
    return [b" ".join(dice.choices(words, k=size // 10 + 1))[:size] for _ in range(VALUE_COUNT)]


def lines(shape: Shape) -> Iterator[bytes]:
    """The same for every side and run."""
    dice = random.Random(1)
    stock = values(shape.value_bytes)
    for _ in range(shape.records // RECORDS_PER_WRITE):
        keys = dice.choices(range(shape.keys), k=RECORDS_PER_WRITE)
        pairs = zip(keys, dice.choices(stock, k=RECORDS_PER_WRITE), strict=True)
        yield b"".join([b"user-%011d:%b\n" % pair for pair in pairs])


def fill(side: Side, topic: str, shape: Shape) -> None:
    command = ["kcat", "-P", "-b", side.servers, "-t", topic, "-K:"]
    command += ["-z", shape.codec, "-X", "batch.size=65536", "-X", "linger.ms=100"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as kcat:
        assert kcat.stdin
        kcat.stdin.writelines(lines(shape))
    if kcat.returncode != 0:
        raise ClusterError(f"{side.name} did not take the records")


def logged_rate(side: Side, topic: str) -> float | None:
    for broker in side.cluster.with_role("broker"):
        text = broker.log.read_text(errors="replace")
        if ours := re.search(BALLAST_LINE.format(topic=topic), text):
            return float(ours[2])
        if theirs := re.search(KAFKA_LINE.format(topic=topic), text):
            return float(theirs[2].replace(",", "")) * KAFKA_MEGABYTE / MEGABYTE
    return None


def compact(side: Side, shape: Shape) -> float:
    """MB/s of one pass over all closed segments of a new topic, which has one replica."""
    topic = f"{TOPIC_PREFIX}compaction-{uuid.uuid4().hex[:8]}"
    settings = ["cleanup.policy=delete", f"segment.bytes={SEGMENT_BYTES}"]
    counts = ["--partitions=1", "--replication-factor=1"]
    side.administer("topic", "create", topic, *counts, *(f"--set={each}" for each in settings))
    try:
        fill(side, topic, shape)
        os.sync()
        side.administer("topic", "alter", topic, "--set=cleanup.policy=compact")
        wait_until(lambda: logged_rate(side, topic) is not None, CLEANING_SECONDS, 0.5)
        rate = logged_rate(side, topic)
    finally:
        side.administer("topic", "delete", topic)
    if rate is None:
        raise ClusterError(f"{side.name} has not compacted {topic}")
    return rate


def measure(arena: Arena) -> Iterator[Row | str]:
    shapes = {label: shape for label, shape in SHAPES.items() if arena.wants(label)}
    arena.warm(lambda side: [compact(side, shape) for shape in shapes.values()], WARM_SECONDS)
    for label, shape in shapes.items():
        yield Row(label, "MB/s", *arena.alternate(label, functools.partial(compact, shape=shape)))
