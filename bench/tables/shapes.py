"""Produce workloads that lie between and beyond the five, to show that those are no lucky spots."""

import functools
from collections.abc import Iterator

from bench import limits
from bench.arena import Arena
from bench.rows import MEGABYTE, Part, Row
from bench.sides import Side
from bench.workloads import DURABILITIES, Workload

# The lowest of the five workloads' targets for default against default.
TARGET = 2


def shape(
    partitions: int, batches: int, records: int, size: int, connections: int, in_flight: int = 5
) -> Workload:
    name = (
        f"{partitions:,} partitions, {batches} of {records} x {size:,} B,"
        f" {connections} x {in_flight} in flight"
    )
    return Workload(name, partitions, batches, records, size, connections, in_flight)


SHAPES = (
    shape(3, 1, 1, 900_000, 2),
    shape(6, 2, 500, 60, 2),
    shape(24, 1, 90, 700, 8, in_flight=1),
    shape(30, 10, 100, 1500, 1),
    shape(48, 16, 5, 400, 3, in_flight=2),
    shape(120, 1, 8, 512, 200, in_flight=1),
    shape(240, 80, 12, 1000, 1),
)

# Each group changes one figure. The batch sizes straddle the thresholds of docs/storage.md.
SWEEP = (
    *(shape(12, 1, records, 1024, 4, 1) for records in (4, 16, 56, 72, 120, 136, 480, 520, 1000)),
    *(shape(partitions, 1, 64, 1024, partitions // 3, 2) for partitions in (3, 12, 48, 192, 768)),
    *(shape(partitions, partitions // 3, 15, 1024, 1) for partitions in (3, 30, 90, 300, 900)),
    *(shape(12, 1, 1, 1024, connections, 1) for connections in (1, 10, 100, 1000)),
    *(shape(12, 4, 15, 1024, 1, in_flight) for in_flight in (1, 2, 20, 100)),
    *(shape(12, 1, 100_000 // size, size, 4) for size in (10, 100, 10_000)),
)

KEY = (
    "A shape is its partitions, the batches of a request and their records, and the connections to"
    " each leader with their requests in flight."
)


def rate_by_default(side: Side, workload: Workload, seconds: float) -> float:
    return workload.rate(workload.run(side, "sync" if side.is_ours else "relaxed", seconds).totals)


def measure(arena: Arena) -> Iterator[Part]:
    seconds = arena.options.seconds * limits.RUN_SHARE
    disk = limits.disk_rate(arena)
    yield f"Ballast's default (synced) against Kafka's (not). {KEY}"
    for workload in SHAPES:
        if arena.wants(workload.name):
            run = functools.partial(rate_by_default, workload=workload, seconds=seconds)
            ours, theirs = arena.alternate(workload.name, run)
            target = limits.synced_target(TARGET, workload, disk)
            columns = limits.columns(ours, limits.bare_rate(arena, workload, "sync"))
            yield Row(workload.name, workload.unit, ours, theirs, target, columns=columns)
    yield limits.explain_disk(disk)


def sweep(arena: Arena) -> Iterator[Part]:
    """One short run of each, to find cliffs."""
    yield KEY
    for durability in DURABILITIES:
        for workload in SWEEP:
            if arena.wants(label := f"{workload.name}, {durability}"):
                seconds = arena.options.seconds * limits.RUN_SHARE
                run = functools.partial(workload.run, durability=durability, seconds=seconds)
                (usage,), _ = arena.alternate(label, run, [arena.ours], rounds=1)
                columns = {"Cores": usage.server_cores, "MB": usage.memory_bytes / MEGABYTE}
                yield Row(label, workload.unit, [workload.rate(usage.totals)], columns=columns)
