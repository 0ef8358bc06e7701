"""Half an hour of steady load with retention at work: does anything creep?"""

import contextlib
import statistics
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bench.arena import Arena, describe, progress
from bench.live import LiveTraffic
from bench.report import grid
from bench.rows import MEGABYTE, Part, Row, at_most, figure
from bench.sides import BALLAST, Side, open_files

RECORDS_PER_SECOND = 10_000
LINGER_MS = 1
RECORD_BYTES = 1024
PARTITIONS = 12

WINDOWS = 30
WINDOW_LENGTH = 20  # In runs' lengths, so a minute by default. Records are kept for one window.
SEGMENTS_PER_WINDOW = 6
CHECKS_PER_WINDOW = 30

FILLING_WINDOWS = 3  # Until the tail and the logs are full, growth is no drift.
COMPARED_WINDOWS = 7


@dataclass(frozen=True)
class Gauge:
    name: str
    unit: str
    allowance: float  # The growth that is put down to noise.


GAUGES = (
    Gauge("p50", "ms", 0.1),
    Gauge("p99", "ms", 0.25),
    Gauge("Memory", "MB", 0.03),
    Gauge("Open files", "", 0.05),
    Gauge("Disk", "MB", 0.1),
)


def disk_bytes(side: Side) -> int:
    total = 0
    for node in side.cluster.nodes:
        for path in node.data.rglob("*"):
            with contextlib.suppress(FileNotFoundError):
                total += path.stat().st_blocks * 512
    return total


def read_gauges(side: Side, live: LiveTraffic) -> dict[str, float]:
    latencies = live.window()
    for node in side.cluster.nodes:
        node.check_alive()
    return {
        "p50": latencies.p50,
        "p99": latencies.p99,
        "Memory": side.memory_bytes() / MEGABYTE,
        "Open files": sum(len([*open_files(process.pid)]) for process in side.processes()),
        "Disk": disk_bytes(side) / MEGABYTE,
    }


def watch_windows(arena: Arena, seconds: float) -> Iterator[dict[str, float]]:
    segment_bytes = seconds * RECORDS_PER_SECOND * RECORD_BYTES / PARTITIONS / SEGMENTS_PER_WINDOW
    topic_settings = [f"retention.ms={seconds * 1000:.0f}", f"segment.bytes={segment_bytes:.0f}"]
    settings = [f"log.retention.check.interval.ms={seconds * 1000 / CHECKS_PER_WINDOW:.0f}"]
    with (
        arena.cluster(BALLAST, settings) as side,
        LiveTraffic(arena.build, side.port, RECORDS_PER_SECOND, LINGER_MS, topic_settings) as live,
    ):
        for number in range(1, WINDOWS + 1):
            time.sleep(seconds)
            gauges = read_gauges(side, live)
            progress(f"window {number} of {WINDOWS}: {describe(gauges)}")
            yield gauges


def compare(gauge: Gauge, values: Sequence[float]) -> Row:
    first = statistics.median(values[FILLING_WINDOWS:][:COMPARED_WINDOWS])
    last = values[-COMPARED_WINDOWS:]
    return Row(
        f"{gauge.name} in the last windows",
        gauge.unit,
        last,
        target=at_most(first * (1 + gauge.allowance), f"at most {gauge.allowance:.0%} more"),
        less_is_better=True,
        columns={"In the first": first, "Change": f"{statistics.median(last) / first - 1:+.1%}"},
    )


def measure(arena: Arena) -> Iterator[Part]:
    seconds = WINDOW_LENGTH * arena.options.seconds
    windows = list(watch_windows(arena, seconds))
    for gauge in GAUGES:
        yield compare(gauge, [window[gauge.name] for window in windows])
    yield (
        f"{WINDOWS} windows of {seconds:g} s at {RECORDS_PER_SECOND:,} records of 1 KiB a second."
        f" Medians of the last {COMPARED_WINDOWS} are compared with those of the first"
        f" {COMPARED_WINDOWS} after {FILLING_WINDOWS} in which the logs fill."
    )
    yield grid(
        [
            {"Window": str(number)}
            | {f"{g.name}, {g.unit}".removesuffix(", "): figure(window[g.name]) for g in GAUGES}
            for number, window in enumerate(windows, start=1)
        ]
    )
